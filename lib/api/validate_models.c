/* The checks of block scales, gating and groups. */
#include "api/validate.h"
#include "api/view.h"
#include "base/product.h"

#include <inttypes.h>

/* The scales of `operand`, which has one for each `block_rows` x MM67_SCALE_BLOCK elements. */
static mm67_status check_scales(const char *name, const mm67_matrix *x, const char *operand_name,
                                const mm67_matrix *operand, int block_rows)
{
    if (!x)
        return MM67_OK;
    MM67_TRY(mm67_check_strided(name, x));
    if (operand->type != MM67_F8E4M3 && operand->type != MM67_F8E5M2)
        return MM67_REFUSE("%s.type is %s, but %s is for e4m3 and e5m2; other types take "
                           "options.row_scale and col_scale",
                           operand_name, mm67_type_name(operand->type), name);
    if (x->type != MM67_F32)
        return MM67_REFUSE("%s.type is %s; it must be f32", name, mm67_type_name(x->type));
    const int64_t rows = mm67_ceil_div(operand->rows, block_rows),
                  cols = mm67_ceil_div(operand->cols, MM67_SCALE_BLOCK);
    if (x->rows != rows || x->cols != cols)
        return MM67_REFUSE("%s is %" PRId64 " x %" PRId64 "; it must be %" PRId64 " x %" PRId64
                           ", for blocks of %d x %d in %s, which is %" PRId64 " x %" PRId64,
                           name, x->rows, x->cols, rows, cols, block_rows, MM67_SCALE_BLOCK,
                           operand_name, operand->rows, operand->cols);
    return mm67_check_broadcast(name, x, operand_name, operand);
}

mm67_status mm67_check_block_scales(const struct mm67_arguments *call)
{
    MM67_TRY(check_scales("options.a_scale", call->options.a_scale, "a", call->a, 1));
    return check_scales("options.b_scale", call->options.b_scale, "b", call->b, MM67_SCALE_BLOCK);
}

mm67_status mm67_check_gating(const struct mm67_arguments *call)
{
    const int64_t n = call->b->cols;
    if (n % 2)
        return MM67_REFUSE("b.cols is %" PRId64 "; with MM67_FLAG_GATED it must be even", n);
    if (call->c->cols != n / 2)
        return MM67_REFUSE("c.cols is %" PRId64 "; with MM67_FLAG_GATED it must be %" PRId64
                           ", half of b.cols",
                           call->c->cols, n / 2);
    if (call->options.device_beta)
        return MM67_REFUSE("MM67_FLAG_GATED takes no options.device_beta; beta must be 0");
    if (call->beta != 0)
        return MM67_REFUSE("beta is %g; with MM67_FLAG_GATED it must be 0", call->beta);
    return MM67_OK;
}

mm67_status mm67_check_groups(const struct mm67_arguments *call)
{
    if (call->b->batch > MM67_MOST_GROUPS || call->a->rows > MM67_MOST_GROUPED_ROWS)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "b.batch is %" PRId64 " and a.rows %" PRId64
                         ", but options.group_ends takes up to %d groups and %d rows",
                         call->b->batch, call->a->rows, MM67_MOST_GROUPS, MM67_MOST_GROUPED_ROWS);
    if (call->b->batch > MM67_MOST_INVARIANT_GROUPS &&
        call->options.flags & MM67_FLAG_BATCH_INVARIANT)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "b.batch is %" PRId64
                         ", but MM67_FLAG_BATCH_INVARIANT takes up to %d groups",
                         call->b->batch, MM67_MOST_INVARIANT_GROUPS);
    const mm67_matrix *output = call->options.output;
    return output ? mm67_check_group_batch("options.output", output, call, false) : MM67_OK;
}

mm67_status mm67_check_group_batch(const char *name, const mm67_matrix *x,
                                   const struct mm67_arguments *call, bool per_group)
{
    if (x->batch == 1 || (per_group && x->batch == call->b->batch))
        return MM67_OK;
    if (per_group)
        return MM67_REFUSE("%s.batch is %" PRId64
                           "; with options.group_ends it must be 1 or %" PRId64
                           ", a matrix for each group",
                           name, x->batch, call->b->batch);
    return MM67_REFUSE("%s.batch is %" PRId64 "; with options.group_ends it must be 1, a matrix "
                       "with the %" PRId64 " rows of all the groups",
                       name, x->batch, call->a->rows);
}
