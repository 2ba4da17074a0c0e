/* A level-3 call as one or two calls of libmm67 on host operands, and its completion after a
 * failure. */
#include "blas/view.h"

#include <stdlib.h>

/* ---- Steps ---- */

/* C = alpha A B + beta C; or, with no B, C = alpha A C or its solve. */
struct step {
    enum { PRODUCT, TRMM, TRSM } kind;
    struct mm67_blas_scalar alpha, beta;
    struct mm67_blas_view a, b, c;
};

struct steps {
    int count;
    struct step at[2];
};

/* op(X), which has that many rows and columns. */
static struct mm67_blas_view operand(const struct mm67_blas_call *call, void *data, int64_t leading,
                                     int trans, int64_t rows, int64_t cols)
{
    const bool as_stored = trans == CBLAS_NO_TRANS;
    return mm67_blas_transposed(
        mm67_blas_view(data, call->type, as_stored ? rows : cols, as_stored ? cols : rows, leading),
        trans);
}

static uint32_t triangle_of(const struct mm67_blas_call *call)
{
    return call->lower ? MM67_LOWER : MM67_UPPER;
}

static struct mm67_blas_view square_a(const struct mm67_blas_call *call, uint32_t structure)
{
    const struct mm67_blas_view a =
        mm67_blas_view(call->a, call->type, call->k, call->k, call->lda);
    return mm67_blas_transposed(mm67_blas_structured(a, triangle_of(call) | structure),
                                call->trans_a);
}

static struct step product(const struct mm67_blas_call *call, void *a, int64_t lda, void *b,
                           int64_t ldb, uint32_t c_structure)
{
    const struct mm67_blas_view c =
        mm67_blas_view(call->c, call->type, call->m, call->n, call->ldc);
    return (struct step){PRODUCT,
                         call->alpha,
                         call->beta,
                         operand(call, a, lda, call->trans_a, call->m, call->k),
                         operand(call, b, ldb, call->trans_b, call->k, call->n),
                         mm67_blas_structured(c, c_structure)};
}

/* A on the right is A' on the left of B' and C'. */
static struct step one_sided(const struct mm67_blas_call *call, int kind, uint32_t a_structure)
{
    const int trans = call->right ? CBLAS_TRANS : CBLAS_NO_TRANS;
    return (struct step){
        kind,
        call->alpha,
        call->beta,
        mm67_blas_transposed(square_a(call, a_structure), trans),
        mm67_blas_transposed(mm67_blas_view(call->b, call->type, call->m, call->n, call->ldb),
                             trans),
        mm67_blas_transposed(mm67_blas_view(call->c, call->type, call->m, call->n, call->ldc),
                             trans)};
}

static struct steps update(const struct mm67_blas_call *call, bool rank_2k, bool hermitian)
{
    const bool adds = call->k > 0 && !mm67_blas_equals(call->alpha, 0);
    /* The reference then leaves even the diagonal's imaginary parts. */
    if (!adds && mm67_blas_equals(call->beta, 1))
        return (struct steps){.count = 0};
    const uint32_t structure = triangle_of(call) | (hermitian ? MM67_HERMITIAN : 0);
    if (!rank_2k)
        return (struct steps){1,
                              {product(call, call->a, call->lda, call->a, call->lda, structure)}};
    struct steps steps = {1 + adds,
                          {product(call, call->a, call->lda, call->b, call->ldb, structure),
                           product(call, call->b, call->ldb, call->a, call->lda, structure)}};
    steps.at[1].beta = (struct mm67_blas_scalar){1, 0};
    if (hermitian)
        steps.at[1].alpha.imag = -call->alpha.imag;
    return steps;
}

static struct steps steps_of(const struct mm67_blas_call *call)
{
    const uint32_t diagonal = call->unit ? MM67_UNIT_DIAGONAL : 0;
    switch (call->operation) {
    case MM67_BLAS_GEMM:
        return (struct steps){1, {product(call, call->a, call->lda, call->b, call->ldb, 0)}};
    case MM67_BLAS_GEMMT:
        return (struct steps){
            1, {product(call, call->a, call->lda, call->b, call->ldb, triangle_of(call))}};
    case MM67_BLAS_SYMM:
        return (struct steps){1, {one_sided(call, PRODUCT, MM67_SYMMETRIC)}};
    case MM67_BLAS_HEMM:
        return (struct steps){1, {one_sided(call, PRODUCT, MM67_HERMITIAN)}};
    case MM67_BLAS_TRMM:
        return (struct steps){1, {one_sided(call, TRMM, diagonal)}};
    case MM67_BLAS_TRSM:
        return (struct steps){1, {one_sided(call, TRSM, diagonal)}};
    default:
        return update(call,
                      call->operation == MM67_BLAS_SYR2K || call->operation == MM67_BLAS_HER2K,
                      call->operation == MM67_BLAS_HERK || call->operation == MM67_BLAS_HER2K);
    }
}

static mm67_status run(mm67_context *ctx, const struct step *s, mm67_options options)
{
    options.alpha_imag = s->alpha.imag;
    options.a_structure = s->a.structure;
    if (s->kind == TRMM)
        return mm67_trmm(ctx, s->alpha.real, &s->a.matrix, &s->c.matrix, &options);
    if (s->kind == TRSM) {
        options.precision = mm67_blas_solving_precision(options.precision);
        return mm67_trsm(ctx, s->alpha.real, &s->a.matrix, &s->c.matrix, &options);
    }
    options.beta_imag = s->beta.imag;
    options.b_structure = s->b.structure;
    options.c_structure = s->c.structure;
    return mm67_gemm(ctx, s->alpha.real, &s->a.matrix, &s->b.matrix, s->beta.real, &s->c.matrix,
                     &options);
}

static void run_on_cpu(const struct steps *steps, int first, int end)
{
    for (int i = first; i < end; i++)
        mm67_blas_insist(run(mm67_blas_cpu(), &steps->at[i], (mm67_options)MM67_OPTIONS_INIT));
}

void mm67_blas_level3_on_cpu(const struct mm67_blas_call *call)
{
    const struct steps steps = steps_of(call);
    run_on_cpu(&steps, 0, steps.count);
}

/* ---- After a failure ----
 *
 * Some blocks of C are final and the rest is as it was. An element of a product depends on no other
 * of C, and the blocks of trmm and trsm are whole columns, which do not either. So the blocks are
 * set aside, the whole step is done again elsewhere, and they are put back. */

struct finished {
    mm67_progress *blocks;
    size_t count, capacity;
    bool incomplete; /* memory ran out */
    char *saved;
};

static void note_block(void *user, const mm67_progress *block)
{
    struct finished *f = user;
    if (f->count == f->capacity) {
        mm67_progress *more = reallocarray(f->blocks, 2 * f->capacity + 16, sizeof *more);
        if (!more) {
            f->incomplete = true;
            return;
        }
        f->blocks = more;
        f->capacity = 2 * f->capacity + 16;
    }
    f->blocks[f->count++] = *block;
}

enum action { MEASURE, SET_ASIDE, PUT_BACK };

/* Returns the bytes of all blocks. */
static size_t move_blocks(const struct finished *f, struct mm67_blas_view c, enum action action)
{
    size_t bytes = 0;
    for (const mm67_progress *p = f->blocks; p < f->blocks + f->count; p++) {
        const struct mm67_blas_view block = mm67_blas_block(c, p->first_row, p->first_row + p->rows,
                                                            p->first_col, p->first_col + p->cols);
        const struct mm67_blas_view saved =
            mm67_blas_like(block, action == MEASURE ? NULL : f->saved + bytes, MM67_MEMORY_HOST, 1);
        if (action != MEASURE)
            mm67_blas_copy_on_host(action == PUT_BACK ? block : saved,
                                   action == PUT_BACK ? saved : block, c.structure,
                                   p->first_row - p->first_col);
        bytes += mm67_blas_bytes(saved);
    }
    return bytes;
}

static void complete(const struct mm67_blas_call *call, const struct steps *steps, int failed,
                     struct finished *f)
{
    const struct step *step = &steps->at[failed];
    const bool reads_c = step->kind != PRODUCT || !mm67_blas_equals(step->beta, 0);
    if (failed == 0 && (!reads_c || (f->count == 0 && !f->incomplete))) {
        mm67_blas_forward(call);
        return;
    }
    if (f->incomplete || !(f->saved = malloc(move_blocks(f, step->c, MEASURE) + 1)))
        mm67_blas_abort(mm67_last_error(), "without host memory the result cannot be completed");
    move_blocks(f, step->c, SET_ASIDE);
    /* The BLAS has no routine for half of syr2k. */
    if (steps->count == 1)
        mm67_blas_forward(call);
    else
        run_on_cpu(steps, failed, failed + 1);
    move_blocks(f, step->c, PUT_BACK);
    free(f->saved);
    run_on_cpu(steps, failed + 1, steps->count);
}

mm67_status mm67_blas_level3(mm67_context *ctx, const struct mm67_blas_call *call,
                             int32_t precision)
{
    const struct steps steps = steps_of(call);
    struct finished finished = {.blocks = NULL};
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = precision;
    options.progress = note_block;
    options.progress_user = &finished;
    mm67_status status = MM67_OK;
    for (int i = 0; i < steps.count && status == MM67_OK; i++) {
        finished.count = 0;
        status = run(ctx, &steps.at[i], options);
        if (status != MM67_OK)
            complete(call, &steps, i, &finished);
    }
    free(finished.blocks);
    return status;
}
