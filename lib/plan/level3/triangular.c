/* A triangular multiply or solve is two of half the size with a product between them, until the
 * triangle is small enough for substitution. Nearly all the work is then in large products. */
#include "base/error.h"
#include "kernels/passes/substitute.h"
#include "plan/level3/executor.h"

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the problem */
mm67_status mm67_triangular_recipe(struct mm67_executor *x, const struct mm67_problem *p)
{
    if (p->device_alpha) { /* it comes last, where a 0 clears whatever A has caused */
        struct mm67_problem q = *p;
        q.device_alpha = NULL;
        MM67_TRY(mm67_triangular_recipe(x, &q));
        return mm67_execute_pack(x, &(struct mm67_pack_step){p->m, p->n, p->batch, .to = p->c,
                                                             .old = p->c,
                                                             .device_beta = p->device_alpha});
    }
    if (p->m <= MM67_SUBSTITUTE_ROWS)
        return mm67_execute_substitution(x, p);
    const int64_t half = mm67_round_up(mm67_ceil_div(p->m, 2), MM67_SUBSTITUTE_ROWS);
    for (int64_t i = 0; i < mm67_triangular_steps(p, half); i++) {
        const struct mm67_problem step = mm67_triangular_step(p, mm67_triangular_block(p, half, i));
        MM67_TRY(mm67_level3_recipe(x, &step));
    }
    return MM67_OK;
}
