#include "base/structure.h"

#include <math.h>

unsigned mm67_tied_axes(const struct mm67_problem *p, enum mm67_axis axis)
{
    unsigned tied = 1u << axis;
    for (int pass = 0; pass < 2; pass++) /* a tie may lead to another */
        for (enum mm67_role role = MM67_A; role <= MM67_C; role++) {
            const unsigned sides = 1u << mm67_row_axis(role) | 1u << mm67_col_axis(role);
            if (p->structure[role] & MM67_TRIANGLE && tied & sides)
                tied |= sides;
        }
    return tied;
}

bool mm67_part_is_stored(const struct mm67_part *part, const struct mm67_problem *p)
{
    return MM67_IS_STORED(p->structure[MM67_C], part->first[MM67_AXIS_M], part->first[MM67_AXIS_N]);
}

static void set_scalar(double *real, double *imag, double value)
{
    *real = value;
    *imag = 0;
}

void mm67_drop_product(struct mm67_problem *p)
{
    if (mm67_is_triangular(p)) {
        p->operation = MM67_GEMM;
        p->beta = 0;
    }
    p->k = 0;
    p->a = p->b = (struct mm67_operand){.type = p->a.type, .memory = MM67_MEMORY_DEVICE};
    p->row_scale = p->col_scale = p->a_scale = p->b_scale =
        (struct mm67_operand){.memory = MM67_MEMORY_DEVICE};
    p->structure[MM67_A] = p->structure[MM67_B] = 0;
    set_scalar(&p->alpha, &p->alpha_imag, 0);
    p->device_alpha = NULL;
}

void mm67_accumulate(struct mm67_problem *p)
{
    set_scalar(&p->beta, &p->beta_imag, 1);
    p->device_beta = NULL;
    p->addend = (struct mm67_operand){.memory = MM67_MEMORY_DEVICE};
}

struct mm67_problem mm67_structured_part(const struct mm67_part *part, const struct mm67_problem *p)
{
    struct mm67_problem q = mm67_part_problem(part, p);
    bool is_zero = false;
    for (enum mm67_role role = MM67_A; role <= MM67_C; role++) {
        const int64_t row = part->first[mm67_row_axis(role)];
        const int64_t col = part->first[mm67_col_axis(role)];
        const uint8_t structure = p->structure[role];
        if (row != col)
            q.structure[role] &= MM67_CONJUGATE;
        if (MM67_IS_STORED(structure, row, col))
            continue;
        is_zero |= !(structure & MM67_MIRRORED);
        const struct mm67_operand mirror = mm67_transposed_operand(*mm67_operand_of(p, role));
        *mm67_operand_of(&q, role) =
            mm67_operand_from(&mirror, part->first[MM67_AXIS_BATCH], row, col);
        q.structure[role] ^= structure & MM67_HERMITIAN ? MM67_CONJUGATE : 0;
    }
    if (is_zero)
        mm67_drop_product(&q);
    if (part->at[MM67_AXIS_K] > 0)
        mm67_accumulate(&q);
    return q;
}

bool mm67_changes_nothing(const struct mm67_problem *p)
{
    return p->k == 0 && p->beta == 1 && p->beta_imag == 0 && !p->device_beta && !p->addend.data &&
           !(p->structure[MM67_C] & MM67_HERMITIAN);
}

/* A solve takes the rows of blocks in the order of substitution, each up to the diagonal. A
 * multiply takes the same blocks backwards, and so reads each row of C before it changes. */
struct mm67_block mm67_triangular_block(const struct mm67_problem *p, int64_t edge, int64_t index)
{
    const int64_t place =
        p->operation == MM67_TRSM ? index : mm67_triangular_steps(p, edge) - 1 - index;
    const int64_t i = ((int64_t)sqrt(8 * (double)place + 1) - 1) / 2, j = place - i * (i + 1) / 2;
    const int64_t last = (p->m - 1) / edge;
    const bool lower = p->structure[MM67_A] & MM67_LOWER;
    const int64_t row = (lower ? i : last - i) * edge, col = (lower ? j : last - j) * edge;
    return (struct mm67_block){
        0, row, col, p->batch, mm67_min(edge, p->m - row), mm67_min(edge, p->m - col)};
}

struct mm67_problem mm67_triangular_step(const struct mm67_problem *p, struct mm67_block block)
{
    const int64_t row = block.first_row, col = block.first_col;
    const bool solves = p->operation == MM67_TRSM;
    const bool starts_row = p->structure[MM67_A] & MM67_LOWER ? col == 0 : col + block.cols == p->m;
    struct mm67_problem q = *p;
    q.m = block.rows;
    q.k = block.cols;
    q.a = mm67_operand_from(&p->a, 0, row, col);
    q.c = mm67_operand_from(&p->c, 0, row, 0);
    if (solves && !starts_row) /* the row has had its alpha */
        set_scalar(&q.alpha, &q.alpha_imag, 1);
    if (row == col)
        return q;
    q.operation = MM67_GEMM;
    q.structure[MM67_A] &= MM67_CONJUGATE;
    q.b = mm67_operand_from(&p->c, 0, col, 0);
    if (solves) {
        q.beta = q.alpha;
        q.beta_imag = q.alpha_imag;
        set_scalar(&q.alpha, &q.alpha_imag, -1);
    }
    return q;
}
