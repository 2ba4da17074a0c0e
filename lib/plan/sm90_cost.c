/* How long a Hopper kernel takes, and so which config it gets. */
#include "plan/sm90.h"

#include "plan/slices.h"

#include <math.h>

static double cost(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                   const struct mm67_sm90_config *c)
{
    const struct mm67_schedule *s = &c->schedule;
    const double a_bytes = mm67_sm90_a_bytes(kernel, p, c->cluster_n),
                 b_bytes = kernel->tile_n * 128.0;
    const double tile = kernel->tile_m * kernel->tile_n;
    const double step = fmax(tile / 32, (a_bytes + b_bytes) / 56) +
                        (a_bytes / c->cluster_n + b_bytes / c->cluster_m) / 500;
    const double waves = (double)mm67_ceil_div(s->whole_tiles, s->clusters);
    double cycles =
        waves * (s->steps * step + 400) + tile / 16 + (c->cluster_m * c->cluster_n > 1 ? 500 : 0);
    if (s->quota)
        cycles +=
            s->quota * step + 2000 + tile / 12 * (double)(1 + mm67_ceil_div(s->steps, s->quota));
    return 2 + cycles / 1600 + (c->slices ? mm67_slices_estimate(p, c->slices).microseconds : 0);
}

double mm67_sm90_choose(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                        const struct mm67_target *target, struct mm67_sm90_config *best)
{
    double least = INFINITY;
    const int sms = mm67_usable_sms(p, target);
    const bool invariant = p->flags & MM67_FLAG_BATCH_INVARIANT;
    for (int shape = 0; shape < (sms > 1 ? 3 : 1); shape++) {
        const int cm = shape == 1 ? 2 : 1, cn = shape == 2 ? 2 : 1, clusters = sms / (cm * cn);
        struct mm67_sm90_config c[3] = {
            mm67_sm90_configure(kernel, p, target, cm, cn, p->c.col_stride > 1)};
        int count = 1;
        const struct mm67_schedule *s = &c[0].schedule;
        const uint32_t rest = s->whole_tiles % clusters;
        if (!invariant && !c[0].slices && rest && s->steps < 1 << 22) {
            c[count] = c[0];
            mm67_sm90_share(&c[count++].schedule, rest,
                            mm67_max(mm67_ceil_div((int64_t)rest * s->steps, clusters),
                                     mm67_ceil_div(s->steps, 6)));
        }
        if (!invariant && s->whole_tiles * 2 <= (uint32_t)clusters)
            c[count++] = mm67_sm90_configure(kernel, p, target, cm, cn, clusters / s->whole_tiles);
        for (int i = 0; i < count; i++) {
            const double time = cost(kernel, p, &c[i]);
            if (time < least) {
                least = time;
                *best = c[i];
            }
        }
    }
    return least;
}
