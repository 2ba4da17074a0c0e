/* The policy that the families outside sm90/ share: how to cut a product into blocks
 * (kernels/multistage/params.h), what that costs, and how to start it. */
#ifndef MM67_PLAN_TILED_H
#define MM67_PLAN_TILED_H

#include "device/launch.h"
#include "kernels/multistage/params.h"
#include "kernels/multistage/tiles.def"

/* What a block costs, in microseconds. */
struct mm67_tiled_cost {
    double start;   /* from its launch to its first operands */
    double filling; /* what a grid adds once it has a block for each SM */
    double busy;    /* the SM's time for one step */
    double alone;   /* a step's time when no other block hides its waits */
    double store;
    double add; /* the launch of the kernel that adds pieces */
};

/* The kinds of row that read 16-bit operands as they lie. They have costs of their own
 * (odd_cost.h). */
enum mm67_odd_kind {
    MM67_NOT_ODD,
    MM67_ODD_ALONG_K,
    MM67_ODD_ALONG_N,
    MM67_ODD_MMA,
    MM67_ODD_GATHERING
};

/* A row's variant. */
struct mm67_tiled_row {
    int32_t threads; /* in a block */
    int32_t loaders; /* of those, the threads that only load */
    int32_t teams;   /* tiles in a block */
    int32_t blocks;  /* that an SM's registers hold */
    int32_t stages;  /* steps of k in shared memory; more than 2 need cp.async */
    int32_t stage_bytes;
    enum mm67_odd_kind odd;
    float share;     /* of the SM's peak rate; for an odd row, of its kind's usual rate */
    bool mma;        /* runs on tensor cores */
    bool reorders;   /* its bits are not promised to be those of the invariant rows */
    bool along_k;    /* a skinny row is for an operand whose lines run along k */
    bool short_side; /* tile_m goes along the shorter of m and n */
};

struct mm67_panel mm67_tiled_panel_of(const struct mm67_problem *, bool is_a);

/* The operand that spans the row's tile_n. */
struct mm67_panel mm67_tiled_b_of(const struct mm67_kernel *, const struct mm67_problem *);

int32_t mm67_tiled_shared_bytes(const struct mm67_kernel *, const struct mm67_target *);
const char *mm67_tiled_refusal(const struct mm67_kernel *, const struct mm67_problem *,
                               const struct mm67_target *);
struct mm67_estimate mm67_tiled_estimate(const struct mm67_kernel *, const struct mm67_problem *,
                                         const struct mm67_target *);
mm67_status mm67_tiled_launch(const struct mm67_kernel *, const struct mm67_call *);

/* The same, after repacking the operands that cannot be read 16 bytes at a time. */
struct mm67_estimate mm67_tiled_estimate_repacked(const struct mm67_kernel *,
                                                  const struct mm67_problem *,
                                                  const struct mm67_target *);
mm67_status mm67_tiled_launch_repacked(const struct mm67_kernel *, const struct mm67_call *,
                                       __typeof__(mm67_tiled_launch) *launch);

/* The halves of mm67_tiled_launch, for a kernel whose `argument` holds more than the params. */
struct mm67_multistage_params mm67_tiled_params_of(const struct mm67_kernel *,
                                                   const struct mm67_call *);
mm67_status mm67_tiled_enqueue(const struct mm67_kernel *, const struct mm67_call *,
                               const struct mm67_multistage_params *, const void *argument);

/* The data-centre cards. The rest run FP64 at a 32nd of FP32's rate or less, on any unit. */
bool mm67_has_fast_f64(const struct mm67_target *);

/* The fields of a row that follow from its name and tile, and the declaration that they need. */
#define MM67_TILED_ROW(id, type, m, n, k)                                                          \
    .name = #id, .types = MM67_TYPE_BIT(type), .tile_m = (m), .tile_n = (n), .tile_k = (k),        \
    .entry = MM67_IF_CUDA(&mm67_##id##_entry)
#define MM67_TILED_ENTRY(id, ...) extern struct mm67_entry mm67_##id##_entry;
#define MM67_TILED_ENTRIES(f16, bf16, ...) MM67_TILED_ENTRY(f16, ) MM67_TILED_ENTRY(bf16, )

#endif
