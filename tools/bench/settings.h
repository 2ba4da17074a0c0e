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
    bool no_peer, ladder, json;
};

/* Times each shape on device operands. Returns an exit code. */
int bench_products(const struct bench_settings *settings, struct bench_rig *rig,
                   const struct bench_shapes *shapes, bool with_cublas);

#endif
