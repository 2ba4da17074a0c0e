#include "base/transform.h"

#include "base/structure.h"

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
        {"a", "b", "c", "options.row_scale", "options.col_scale", "options.bias", "c",
         "options.a_scale", "options.b_scale"},
        {"b", "a", "c", "options.col_scale", "options.row_scale", "options.bias", "c"},
    };
    if (p->operation == MM67_COPY)
        return role == MM67_C ? "to" : "from";
    if (p->operation != MM67_GEMM && role == MM67_C)
        return p->operation == MM67_SWAP_ROWS ? "x" : "b";
    if (role == MM67_C && p->addend.data)
        return "options.output";
    const bool is_scale = role == MM67_ROW_SCALE || role == MM67_COL_SCALE;
    return names[p->transposed && !(is_scale && scales_keep_order(p))][role];
}

void mm67_swap_ab(struct mm67_problem *p)
{
    SWAP(int64_t, p->m, p->n);
    SWAP(struct mm67_operand, p->a, p->b);
    SWAP(struct mm67_operand, p->a_scale, p->b_scale);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        *mm67_operand_of(p, role) = mm67_transposed_operand(*mm67_operand_of(p, role));
    SWAP(uint8_t, p->structure[MM67_A], p->structure[MM67_B]);
    for (enum mm67_role role = MM67_A; role <= MM67_C; role++)
        p->structure[role] = mm67_transposed_structure(p->structure[role]);
}

static void transpose(struct mm67_problem *p)
{
    mm67_swap_ab(p);
    if (!scales_keep_order(p))
        SWAP(struct mm67_operand, p->row_scale, p->col_scale);
    p->transposed = !p->transposed;
}

void mm67_orient(struct mm67_problem *p)
{
    if (p->m > 1 && p->n > 1 && p->c.col_stride > p->c.row_stride && p->operation == MM67_GEMM &&
        !MM67_IS_ONE_SIDED(p))
        transpose(p);
}

void mm67_settle(struct mm67_problem *p)
{
    const int64_t whole[MM67_AXES] = {p->batch, p->m, p->n, p->k};
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(p, role);
        if (mm67_rows_in(whole, role) == 1)
            x->row_stride = 0;
        if (mm67_cols_in(whole, role, p) == 1)
            x->col_stride = 0;
        if (p->batch == 1)
            x->batch_stride = 0;
    }
    mm67_orient(p);
}

static bool can_fold(const struct mm67_problem *p)
{
    if (p->batch == 1 || p->b.batch_stride != 0 || p->b_scale.batch_stride != 0 ||
        p->user.kernels || p->group_ends)
        return false;
    if ((p->structure[MM67_A] | p->structure[MM67_B] | p->structure[MM67_C]) & ~MM67_CONJUGATE)
        return false;
    /* It would lengthen the caller's rows, whose bits may depend on their length. */
    if (p->transposed && (p->flags & MM67_FLAG_BATCH_INVARIANT))
        return false;
    /* What varies along a row must not come to vary down a column too. */
    if (p->col_scale.batch_stride != 0 || (p->bias.col_stride != 0 && p->bias.batch_stride != 0))
        return false;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        const struct mm67_operand *x = mm67_operand_of(p, role);
        const bool follows =
            p->m == 1 || (uint64_t)x->batch_stride == (uint64_t)x->row_stride * (uint64_t)p->m;
        if (mm67_row_axis(role) == MM67_AXIS_M && (!follows || mm67_has_pointers(x)))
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
        if (mm67_row_axis(role) == MM67_AXIS_M)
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
    const mm67_progress progress = {.fraction = (double)*done / (double)mm67_c_elements(p),
                                    .first_batch = block.first_batch,
                                    .first_row = block.first_row,
                                    .first_col = block.first_col,
                                    .batch = block.batch,
                                    .rows = block.rows,
                                    .cols = block.cols};
    options->progress(options->progress_user, &progress);
}

struct mm67_problem mm67_partials_of(const struct mm67_problem *p, void *partials)
{
    const int64_t row_stride = mm67_round_up(p->n, MM67_PARTIALS_RUN);
    struct mm67_problem first = *p;
    first.c = (struct mm67_operand){.data = partials,
                                    .row_stride = row_stride,
                                    .col_stride = 1,
                                    .batch_stride = p->group_ends ? 0 : p->m * row_stride,
                                    .type = mm67_types[p->a.type].accumulator,
                                    .memory = MM67_MEMORY_DEVICE};
    first.row_scale = first.col_scale = first.bias = first.addend =
        (struct mm67_operand){.memory = MM67_MEMORY_DEVICE};
    first.user = (struct mm67_user_epilogue){0};
    first.device_alpha = first.device_beta = NULL;
    first.flags &= ~(uint32_t)MM67_FLAG_GATED;
    first.alpha = 1;
    first.beta = 0;
    first.activation = MM67_ACTIVATION_NONE;
    return first;
}

uint64_t mm67_partials_bytes(const struct mm67_problem *p, int64_t splits)
{
    return mm67_scratch_bytes(mm67_c_batch(p) * splits, p->m,
                              mm67_round_up(p->n, MM67_PARTIALS_RUN),
                              mm67_bytes_of(mm67_types[p->a.type].accumulator));
}
