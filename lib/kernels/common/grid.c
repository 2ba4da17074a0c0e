#include "kernels/common/grid.h"

#include <math.h>

static const double memory_rate = 24e3; /* bytes a microsecond, for each SM */

static double soft_maximum(double overlap, double a, double b)
{
    const double larger = a > b ? a : b, smaller = a + b - larger;
    return larger + overlap * smaller * smaller / larger;
}

int64_t mm67_resident_ctas(const struct mm67_target *t, int64_t shared_bytes, int64_t most)
{
    const int64_t reserved = 1024; /* by CUDA, for each block */
    return mm67_max(1, mm67_min(most, t->shared_per_sm / (shared_bytes + reserved)));
}

uint32_t mm67_spreading_bytes(const struct mm67_target *t, int64_t shared_bytes, int64_t most,
                              int64_t ctas)
{
    const int64_t per_sm = mm67_ceil_div(ctas, t->sm_count);
    const bool crowds = t->code_arch >= 90 && shared_bytes > 0 &&
                        per_sm < mm67_resident_ctas(t, shared_bytes, most);
    return (uint32_t)(crowds ? t->shared_per_sm / (per_sm + 1) : shared_bytes);
}

struct mm67_grid mm67_grid_of(const struct mm67_cta *cta, const struct mm67_product *x)
{
    const struct mm67_grid_constants *c = &mm67_common_fitted.grids[cta->kind];
    struct mm67_grid g = {c, x->target->sm_count,
                          .resident =
                              mm67_resident_ctas(x->target, cta->shared_bytes, cta->most_per_sm)};
    g.busy = soft_maximum(c->overlap[0], cta->arithmetic, cta->bytes * 0x1p-10 * c->load) /
             cta->efficiency * (1 + cta->unaligned * c->unaligned);
    g.alone = soft_maximum(c->overlap[0], g.busy * (1 + c->starved * 128 / cta->threads),
                           fmax(c->latency / (cta->stages - 1), cta->least_wait));
    g.slices = 0x1p-10 * cta->sliced_bytes * mm67_common_fitted.sliced_kib;
    g.store =
        g.slices + 0x1p-10 * (cta->threads * c->thread + cta->elements * c->store[cta->scattered] *
                                                             (1 + (x->problem.beta != 0)));
    const double larger = x->a.bytes > x->b.bytes ? x->a.bytes : x->b.bytes;
    g.memory =
        ((x->a.bytes + x->b.bytes + cta->reread_bytes + (x->problem.beta != 0) * x->c.bytes) *
             c->read +
         x->c.bytes * (c->write + cta->splits_sectors * mm67_common_fitted.split_stores) +
         larger * c->run_waste / cta->run_bytes) /
        (memory_rate * (double)g.sms);
    return g;
}

/* The more blocks share an SM, the more of their starts overlap. */
double mm67_wave_time(const struct mm67_grid *g, int64_t ctas, double k_blocks)
{
    const double start = g->constants->start;
    return soft_maximum(g->constants->overlap[0],
                        start / (double)ctas + (double)ctas * (k_blocks * g->busy + g->store),
                        start + k_blocks * g->alone + g->store);
}

double mm67_ctas_time(const struct mm67_grid *g, int64_t ctas, double k_blocks)
{
    const int64_t per_sm = mm67_ceil_div(ctas, g->sms);
    const int64_t waves = per_sm / g->resident, rest = per_sm % g->resident;
    return g->constants->filling * (double)mm67_min(ctas, g->sms) / (double)g->sms +
           (waves ? (double)waves * mm67_wave_time(g, g->resident, k_blocks) : 0) +
           (rest ? mm67_wave_time(g, rest, k_blocks) : 0);
}

double mm67_grid_time(const struct mm67_grid *g, double ctas_time)
{
    return g->constants->launch + soft_maximum(g->constants->overlap[1], ctas_time, g->memory);
}
