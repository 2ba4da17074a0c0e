/* The Hopper kernel's grouped products: their configs and their times. The host does not know the
 * routing, so the model expects rows to be dealt out at random. */
#include "kernels/common/estimate.h"
#include "kernels/sm90/policy.h"

#include <math.h>

/* Tuned on an H100. */
static const double LAUNCH = 4, FIXUP = 2, CYCLES_PER_US = 1750;
static const double DRAM = 3.0e6;       /* bytes a microsecond */
static const double LOAD_BYTE = 0.0205; /* cycles, for one that a block asks of L2 */
static const double K_BLOCK_CYCLES = 60, GAP_CYCLES = 1200;
static const double TAIL =
    0.28; /* of a tile's time at memory's rate, lost as the blocks end apart */
static const double SPARED_WAVE = 0.95, SHARED_SM = 1.02; /* factors */
static const double HARDNESS = 4;                         /* of the soft maximum */

void mm67_sm90_grouped_propose(const struct mm67_kernel *const *kernels, int count,
                               struct mm67_search *search)
{
    const struct mm67_product *x = search->products[0];
    for (int i = 0; i < count; i++) {
        struct mm67_config c = {kernels[i], .cluster_m = 1, .cluster_n = 1, .cluster_k = 1,
                                .split_k = mm67_sm90_needs_pass(kernels[i], x)};
        search->offer(search, &c);
        c.ctas_per_sm = 2;
        search->offer(search, &c);
        c.ctas_per_sm = 0;
        c.stream_k = 1;
        if (!(x->traits & MM67_INVARIANT))
            search->offer(search, &c);
    }
}

struct mm67_cost mm67_sm90_grouped_cost(const struct mm67_config *config,
                                        const struct mm67_product *x)
{
    struct mm67_sm90_setup u;
    if (!mm67_sm90_set_up(&u, config, x))
        return (struct mm67_cost){.impossible = true};
    const struct mm67_kernel *kernel = config->kernel;
    const double m = (double)x->problem.m, groups = (double)x->problem.batch;
    const double active = mm67_expected_matrices(&x->problem);
    const double share = m / active / kernel->tile_m; /* of a tile, that a group's rows fill */
    const double tile_rows = mm67_expected_tile_rows(&x->problem, kernel->tile_m);
    const double waves = tile_rows * u.schedule.tiles_n / x->sms, k = u.schedule.k_blocks;
    const double k_block = fmax(kernel->tile_m * kernel->tile_n / 32.0 + K_BLOCK_CYCLES,
                                (fmin(share + 0.25, 1) * u.a_bytes + u.b_bytes) * LOAD_BYTE);
    /* The last wave is half idle on average, and sharing it fills most of that. */
    const double whole = fmax(waves + 0.5, 1) * k,
                 shared =
                     fmax(waves + 0.1, 1.0 / MM67_SM90_MAX_SHARERS) * k + MM67_SM90_FIXUP_K / 2.0;
    const double own =
        ((config->stream_k ? shared : whole) * k_block + waves * GAP_CYCLES) / CYCLES_PER_US;
    const double memory = (x->a.bytes + x->b.bytes / fmin(m, groups) * active + x->c.bytes +
                           TAIL * fmin(waves, 1) * x->sms * k * u.b_bytes) /
                          DRAM;
    const double time = mm67_soft_maximum((const double[]){own, memory}, 2, HARDNESS);
    /* Two blocks on an SM pay only if they spare it a second wave. */
    const double sharing = u.ctas_per_sm == 1        ? 1
                           : waves > 1 && waves <= 2 ? SPARED_WAVE
                                                     : SHARED_SM;
    return (struct mm67_cost){LAUNCH + config->stream_k * FIXUP + sharing * time,
                              mm67_sm90_workspace(&u), false};
}
