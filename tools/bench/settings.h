/* What the user asked of mm67 bench, and the modes that do it. */
#ifndef MM67_BENCH_SETTINGS_H
#define MM67_BENCH_SETTINGS_H

#include "bench/race.h"

/* The words of an option that takes a comma-separated list and may be repeated. */
struct bench_words {
    char **items;
    size_t count;
};

struct bench_settings {
    int device;
    struct bench_method method;
    struct bench_words kernels; /* shell patterns */
    uint32_t flags;             /* MM67_FLAG_* */
    const char *cublas;         /* the library's file, or NULL for the usual ones */
    struct bench_epilogue epilogue;
    bool no_peer, ladder, json, back_to_back;
    int draw_count; /* shapes of each class and type; 0 without a draw */
    uint32_t seed;  /* the draw's */

    /* For host operands. */
    uint64_t memory_budget;
    int xt_block; /* 0: search for the best */
    bool with_cpu;
};

/* The modes. Each returns an exit code; `with_cublas` says that bench_cublas is filled. */

/* Times each shape on device operands. */
int bench_products(const struct bench_settings *settings, struct bench_rig *rig,
                   const struct bench_shapes *shapes, bool with_cublas);

/* Times plain calls, the host's share included, with many an m up to each shape's. */
int bench_eager(const struct bench_settings *settings, struct bench_rig *rig,
                const struct bench_shapes *shapes, bool with_cublas);
/* Times each shape on pageable host memory. */
int bench_host(const struct bench_settings *settings, struct bench_rig *rig,
               const struct bench_shapes *shapes, bool with_cublas);
/* Measures what each library costs a program. The driver must not have been started. */
int bench_footprint(const struct bench_settings *settings);

#endif
