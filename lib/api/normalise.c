#include "api/normalise.h"

#include "module/module.h"

#define SWAP(T, x, y)                                                                              \
    do {                                                                                           \
        const T swapped = (x);                                                                     \
        (x) = (y);                                                                                 \
        (y) = swapped;                                                                             \
    } while (0)

/* The scales multiply in turn, so their order shows in the bits. Whether a problem is transposed
 * depends on m, which a batch-invariant one must not show: there row_scale stays the caller's, and
 * may vary along n. */
static bool scales_keep_order(const struct mm67_problem *p)
{
    return p->flags & MM67_FLAG_BATCH_INVARIANT;
}

const char *mm67_role_name(const struct mm67_problem *p, enum mm67_role role)
{
    static const char *const names[2][MM67_ROLES] = {
        {"a", "b", "c", "options.row_scale", "options.col_scale", "options.bias"},
        {"b", "a", "c", "options.col_scale", "options.row_scale", "options.bias"},
    };
    const bool is_scale = role == MM67_ROW_SCALE || role == MM67_COL_SCALE;
    return names[p->transposed && !(is_scale && scales_keep_order(p))][role];
}

static struct mm67_operand operand_from(const mm67_matrix *x)
{
    if (!x)
        return (struct mm67_operand){.memory = MM67_MEMORY_DEVICE};
    return (struct mm67_operand){.data = x->data,
                                 .row_stride = x->rows > 1 ? x->row_stride : 0,
                                 .col_stride = x->cols > 1 ? x->col_stride : 0,
                                 .batch_stride = x->batch > 1 ? x->batch_stride : 0,
                                 .type = x->type,
                                 .memory = x->memory};
}

void mm67_exchange(struct mm67_problem *p)
{
    SWAP(int64_t, p->m, p->n);
    SWAP(struct mm67_operand, p->a, p->b);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(p, role);
        SWAP(int64_t, x->row_stride, x->col_stride);
    }
}

void mm67_transpose(struct mm67_problem *p)
{
    mm67_exchange(p);
    if (!scales_keep_order(p))
        SWAP(struct mm67_operand, p->row_scale, p->col_scale);
    p->transposed = !p->transposed;
}

static void orient(struct mm67_problem *p)
{
    if (p->m > 1 && p->n > 1 && p->c.col_stride > p->c.row_stride)
        mm67_transpose(p);
}

void mm67_settle(struct mm67_problem *p)
{
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(p, role);
        if ((role == MM67_B ? p->k : p->m) == 1)
            x->row_stride = 0;
        if ((role == MM67_A ? p->k : p->n) == 1)
            x->col_stride = 0;
        if (p->batch == 1)
            x->batch_stride = 0;
    }
    orient(p);
}

void mm67_normalise(struct mm67_problem *p, const struct mm67_arguments *call)
{
    const mm67_options *o = &call->options;
    const bool multiplies = mm67_multiplies(call);
    *p = (struct mm67_problem){
        .m = call->c->rows,
        .n = call->c->cols,
        .k = multiplies ? call->a->cols : 0,
        .batch = call->c->batch,
        .a = operand_from(multiplies ? call->a : NULL),
        .b = operand_from(multiplies ? call->b : NULL),
        .c = operand_from(call->c),
        .row_scale = operand_from(multiplies ? o->row_scale : NULL),
        .col_scale = operand_from(multiplies ? o->col_scale : NULL),
        .bias = operand_from(o->bias),
        .alpha = multiplies ? call->alpha : 0,
        .beta = call->beta,
        .activation = o->activation,
        .precision = call->a->type == MM67_F32 ? o->precision : MM67_PRECISION_DEFAULT,
        .flags = o->flags,
        .max_sms = o->max_sms,
        .user = {.kernels = o->epilogue ? o->epilogue->epilogue : NULL, .data = o->epilogue_data},
    };
    p->a.type = p->b.type = call->a->type;
    orient(p);
}

static bool can_fold(const struct mm67_problem *p)
{
    if (p->batch == 1 || p->b.batch_stride != 0 || p->user.kernels)
        return false;
    /* It would lengthen the caller's rows, whose bits may depend on their length. */
    if (p->transposed && (p->flags & MM67_FLAG_BATCH_INVARIANT))
        return false;
    /* What varies along a row must not come to vary down a column too. */
    if (p->col_scale.batch_stride != 0 || (p->bias.col_stride != 0 && p->bias.batch_stride != 0))
        return false;
    for (enum mm67_role role = 0; role < MM67_ROLES && p->m > 1; role++) {
        const struct mm67_operand *x = mm67_operand_of(p, role);
        if (role != MM67_B && (uint64_t)x->batch_stride != (uint64_t)x->row_stride * (uint64_t)p->m)
            return false;
    }
    return true;
}

void mm67_fold_batch(struct mm67_problem *p)
{
    if (!can_fold(p))
        return;
    for (enum mm67_role role = 0; role < MM67_ROLES && p->m == 1; role++) {
        struct mm67_operand *x = mm67_operand_of(p, role);
        if (role != MM67_B)
            x->row_stride = x->batch_stride;
    }
    p->m *= p->batch;
    p->batch = 1;
    mm67_settle(p);
}

void mm67_report_progress(const struct mm67_problem *p, const mm67_options *options,
                          struct mm67_block block, int64_t *done)
{
    if (!options->progress)
        return;
    *done += block.batch * block.rows * block.cols;
    if (p->transposed) {
        SWAP(int64_t, block.first_row, block.first_col);
        SWAP(int64_t, block.rows, block.cols);
    }
    const mm67_progress progress = {.fraction = (double)*done / (double)(p->batch * p->m * p->n),
                                    .first_batch = block.first_batch,
                                    .first_row = block.first_row,
                                    .first_col = block.first_col,
                                    .batch = block.batch,
                                    .rows = block.rows,
                                    .cols = block.cols};
    options->progress(options->progress_user, &progress);
}
