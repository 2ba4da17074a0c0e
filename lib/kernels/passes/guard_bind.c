#include "kernels/passes/guard_bind.h"

/* The held lines of a side are also kept to the share of A and B. */
static void lay_out_side(struct mm67_guard_side *x, const struct mm67_problem *p, int64_t count,
                         int64_t length, const struct mm67_guard_terms *terms, char **next)
{
    const int64_t capacity = mm67_ceil_div(
        mm67_min(count, mm67_ceil_div((p->m + p->n) * p->k, length)), terms->rejected_share);
    *x = (struct mm67_guard_side){.count = count, .capacity = (uint32_t)capacity};
    x->lines = mm67_carve(next, mm67_scratch_bytes(1, p->batch, count, sizeof *x->lines));
    x->lengths = mm67_carve(next, mm67_scratch_bytes(1, 1, p->batch, sizeof *x->lengths));
    x->lists = mm67_carve(next, mm67_scratch_bytes(1, p->batch, capacity, sizeof *x->lists));
    if (terms->holds)
        x->held = mm67_carve(next, mm67_scratch_bytes(p->batch, capacity, length, sizeof *x->held));
}

static bool are_coprime(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

void mm67_guard_lay_out(struct mm67_guard *guard, const struct mm67_problem *p,
                        const struct mm67_guard_terms *terms, char **next)
{
    const int64_t k_blocks = mm67_ceil_div(terms->copied_k, MM67_GUARD_K_BLOCK);
    int64_t step = k_blocks * 3 / 8; /* near the golden section, which scatters best */
    while (!are_coprime(step, k_blocks))
        step++;

    *guard = (struct mm67_guard){*p, .jointly = 1, .k_blocks = (uint32_t)k_blocks,
                                 .k_block_step = (uint32_t)step};
    guard->state = mm67_carve(next, MM67_WORKSPACE_ALIGN);
    lay_out_side(&guard->sides[0], p, p->m, p->n, terms, next);
    lay_out_side(&guard->sides[1], p, p->n, p->m, terms, next);
}

struct mm67_geometry mm67_guard_geometry(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t tiles =
        p->batch * mm67_ceil_div(p->m, MM67_GUARD_TILE) * mm67_ceil_div(p->n, MM67_GUARD_TILE);
    return (struct mm67_geometry){
        .grid = {(uint32_t)mm67_min(tiles, (int64_t)MM67_GUARD_BLOCKS * x->sms)},
        .block = {MM67_GUARD_THREADS},
        .overlap = true};
}

struct mm67_geometry mm67_recompute_geometry(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t blocks = mm67_min(p->batch * (mm67_ceil_div(p->m, MM67_RECOMPUTE_WIDTH) +
                                                mm67_ceil_div(p->n, MM67_RECOMPUTE_WIDTH)),
                                    x->sms);
    return (struct mm67_geometry){.grid = {(uint32_t)blocks, (uint32_t)(x->sms / blocks)},
                                  .block = {MM67_RECOMPUTE_THREADS},
                                  .overlap = true};
}
