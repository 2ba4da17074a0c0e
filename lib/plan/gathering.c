/* F16 and BF16 from lines of any alignment, without repacking them
 * (lib/kernels/mma/gathering.cu). */
#include "plan/repack.h"
#include "plan/tiled.h"

#include <math.h>

MM67_GATHERING_TILES(MM67_TILED_ENTRIES)

/* In microseconds, fitted to an H100. A step waits once, and works on each element of its tiles of
 * A and B. A block works on each thread and element of C. Memory is read as if each line of a tile
 * of B had `line_waste` more elements. */
static const struct {
    double launch, add, wait, loaded, thread, stored, scattered, byte, line_waste;
} hopper = {1.14, 1.36, 0.25, 6.03e-5, 2.08e-3, 1.14e-4, 1.15e-3, 7.55e-6, 50.9};

/* So many threads keep an SM busy. */
enum { ENOUGH_THREADS = 256 };

static struct mm67_tiled_cost cost(const struct mm67_kernel *kernel, double elements,
                                   bool exchanged)
{
    const double threads = ((const struct mm67_tiled_row *)kernel->variant)->threads;
    const double busy = hopper.loaded * (kernel->tile_m + kernel->tile_n) * kernel->tile_k;
    return (struct mm67_tiled_cost){
        .busy = busy,
        .alone = hopper.wait + busy * ENOUGH_THREADS / threads,
        .store =
            threads * hopper.thread + elements * (exchanged ? hopper.scattered : hopper.stored),
        .add = hopper.add,
    };
}

#define ROW(id, type, m, n, k, wm, wn, slices, stage_count, block_count)                           \
    {MM67_TILED_ROW(id, type, m, n, k), .min_arch = 80,                                            \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = (m) / (wm) * ((n) / (wn)) * (slices)*32,                                       \
         .teams = 1,                                                                               \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_GATHERING_TILE_BYTES(m, k) + MM67_GATHERING_TILE_BYTES(n, k),         \
         .cost = cost,                                                                             \
         .short_side = (m) < (n),                                                                  \
     }},
#define ROWS(f16, bf16, ...) ROW(f16, MM67_F16, __VA_ARGS__) ROW(bf16, MM67_BF16, __VA_ARGS__)
/* NOLINTNEXTLINE(bugprone-branch-clone): a tile may be as wide as it is deep */
static const struct mm67_kernel kernels[] = {MM67_GATHERING_TILES(ROWS)};

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *t)
{
    if (!mm67_tiled_panel_of(p, true).dense || !mm67_tiled_panel_of(p, false).dense)
        return "needs A and B to have contiguous rows or columns, under 2^24 elements apart";
    return mm67_tiled_refusal(kernel, p, t);
}

/* Other kernels are as fast or faster where nothing would have to be repacked for them. */
static struct mm67_estimate estimate(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                                     const struct mm67_target *t)
{
    const double line = mm67_tiled_b_of(kernel, p).k_major ? kernel->tile_k : kernel->tile_n;
    const double bytes = mm67_traffic_bytes(p) * (1 + hopper.line_waste / line);
    struct mm67_estimate total = mm67_tiled_estimate_blocks(kernel, p, t);
    total.microseconds += hopper.launch + bytes / t->sm_count * hopper.byte;
    if (!mm67_repack_estimate(p, false).workspace)
        total.microseconds = INFINITY;
    return total;
}

const struct mm67_family mm67_gathering_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = refusal,
    .estimate = estimate,
    .launch = mm67_tiled_launch,
};
