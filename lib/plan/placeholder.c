#include "plan/placeholder.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* Where an address may come from, beside the operands. */
enum { SCRATCH = MM67_ROLES, SCALAR, ENDS, GATE, OFFSET_BITS = sizeof(uintptr_t) * CHAR_BIT - 4 };

static void *placeholder(int source, uint64_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)(((uintptr_t)(source + 1) << OFFSET_BITS) + (uintptr_t)offset);
}

void *mm67_scratch_placeholder(uint64_t offset)
{
    return placeholder(SCRATCH, offset);
}

static int source_of(const void *blank)
{
    return (int)((uintptr_t)blank >> OFFSET_BITS) - 1;
}

static bool is_scratch(const void *blank)
{
    return source_of(blank) == SCRATCH;
}

void mm67_classify_step(struct mm67_product *x, const struct mm67_problem *blank,
                        const struct mm67_target *target)
{
    mm67_classify(x, target);
    x->a.in_scratch = is_scratch(blank->a.data);
    x->b.in_scratch = is_scratch(blank->b.data);
}

static double blank_scalar(double x)
{
    return x == 0 ? 0 : x == 1 ? 1 : NAN;
}

void mm67_placeholders_for(struct mm67_problem *blank, const struct mm67_problem *p)
{
    memset(blank, 0, sizeof *blank);
    blank->m = p->m;
    blank->n = p->n;
    blank->k = p->k;
    blank->batch = p->batch;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(blank, role);
        *x = *mm67_operand_of(p, role);
        x->data = x->data ? placeholder(role, (uintptr_t)x->data % MM67_ALIGNMENT) : NULL;
    }
    blank->alpha = blank_scalar(p->alpha);
    blank->beta = blank_scalar(p->beta);
    blank->device_alpha = p->device_alpha ? placeholder(SCALAR, 0) : NULL;
    blank->device_beta = p->device_beta ? placeholder(SCALAR, 0) : NULL;
    blank->activation = p->activation;
    blank->precision = p->precision;
    blank->flags = p->flags;
    blank->max_sms = p->max_sms;
    blank->gate = p->gate ? placeholder(GATE, 0) : NULL;
    blank->transposed = p->transposed;
    memcpy(blank->structure, p->structure, sizeof p->structure);
    blank->user.kernels = p->user.kernels;
    blank->group_ends = p->group_ends ? placeholder(ENDS, 0) : NULL;
    blank->packing = p->packing;
}

static void *address_of(const void *blank, const struct mm67_problem *p, void *scratch)
{
    const int source = source_of(blank);
    if (source < 0)
        return NULL;
    char *const first = source == SCRATCH ? scratch : mm67_operand_of(p, source)->data;
    return first - (uintptr_t)first % MM67_ALIGNMENT +
           ((uintptr_t)blank - (uintptr_t)placeholder(source, 0));
}

void mm67_placeholders_fill(struct mm67_problem *step, const struct mm67_problem *p, void *scratch)
{
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(step, role);
        x->data = address_of(x->data, p, scratch);
    }
    step->gate = step->gate == placeholder(GATE, 0) ? p->gate : address_of(step->gate, p, scratch);
    step->alpha = isnan(step->alpha) ? p->alpha : step->alpha;
    step->alpha_imag = p->alpha_imag;
    step->beta = isnan(step->beta) ? p->beta : step->beta;
    step->device_alpha = step->device_alpha ? p->device_alpha : NULL;
    step->device_beta = step->device_beta ? p->device_beta : NULL;
    step->group_ends = step->group_ends ? p->group_ends : NULL;
    step->fallbacks = p->fallbacks;
    if (step->user.kernels)
        step->user = p->user;
}
