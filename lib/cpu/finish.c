#include "cpu/finish.h"

#include "base/convert.h"
#include "base/transform.h"

#include <math.h>

static double activate(int32_t activation, double x)
{
    const double sqrt_2_over_pi = 0.7978845608028654;
    switch (activation) {
    case MM67_ACTIVATION_RELU:
        return x < 0 ? 0 : x; /* keeps NaN */
    case MM67_ACTIVATION_GELU:
        return x * (0.5 * erfc(-x * M_SQRT1_2));
    case MM67_ACTIVATION_GELU_TANH: /* (1 + tanh(u)) / 2 would cancel for negative x */
        return x / (1 + exp(-2 * sqrt_2_over_pi * x * (1 + 0.044715 * x * x)));
    case MM67_ACTIVATION_SILU:
        return x / (1 + exp(-x));
    default:
        return x;
    }
}

/* An integer, as two's complement keeps it in 32 bits. */
static double wrap(double x)
{
    return (int32_t)(uint32_t)(int64_t)x;
}

/* All that comes before the activation. */
static void scale_and_add(const struct mm67_problem *p, int64_t batch, int64_t row, int64_t col,
                          int64_t count, double *sums, double *scratch)
{
    const bool is_double = p->c.type == MM67_F64;
    const double alpha = is_double ? p->alpha : (float)p->alpha;
    const double beta = is_double ? p->beta : (float)p->beta;
    for (int64_t j = 0; j < count; j++)
        sums[j] = alpha * (p->a.type == MM67_I8 ? wrap(sums[j]) : sums[j]);

    static const enum mm67_role order[] = {MM67_ROW_SCALE, MM67_COL_SCALE, MM67_C, MM67_BIAS};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        const struct mm67_operand *x =
            order[i] == MM67_C && p->addend.data ? &p->addend : mm67_operand_of(p, order[i]);
        if (!x->data || (order[i] == MM67_C && p->beta == 0))
            continue;
        mm67_load_doubles(scratch, mm67_element(x, batch, row, col), x->type, x->col_stride, count);
        const bool scales = order[i] == MM67_ROW_SCALE || order[i] == MM67_COL_SCALE;
        const double weight = order[i] == MM67_C ? beta : 1;
        for (int64_t j = 0; j < count; j++)
            sums[j] = scales ? sums[j] * scratch[j] : sums[j] + weight * scratch[j];
    }
}

void mm67_cpu_finish(const struct mm67_problem *p, int64_t batch, int64_t row, int64_t col,
                     int64_t count, double *sums, double *up, double *scratch)
{
    scale_and_add(p, batch, row, col, count, sums, scratch);
    for (int64_t j = 0; j < count; j++)
        sums[j] = p->c.type == MM67_I32 ? wrap(sums[j]) : activate(p->activation, sums[j]);
    if (up) {
        scale_and_add(p, batch, row, p->n / 2 + col, count, up, scratch);
        for (int64_t j = 0; j < count; j++)
            sums[j] *= up[j];
    }
    mm67_store_doubles(mm67_element(&p->c, batch, row, col), p->c.type, p->c.col_stride, sums,
                       count);
}
