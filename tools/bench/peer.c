/* cuBLAS is column-major, so it is asked for C^T = op(B)^T op(A)^T: our B is its first operand. */
#include "bench/peer.h"

#include "bench/arithmetic.h"
#include "bench/pass.h"
#include "cli.h"

enum { WORKSPACE_BYTES = 64 << 20 };
enum { GEMM_EX = -1 };

bool bench_peer_gemm(const struct bench_peer *peer, const struct bench_shape *s,
                     const struct bench_operands *x)
{
    struct bench_arithmetic math = bench_arithmetic_of(s->type);
    int in = bench_cuda_type(s->type->input), out = bench_cuda_type(s->output);
    int m = (int)x->c.rows, n = (int)s->n, k = (int)s->k;
    int lda = bench_leading(&x->a, s->trans_a), ldb = bench_leading(&x->b, s->trans_b);
    int op_a = bench_cublas_operation(s->trans_a), op_b = bench_cublas_operation(s->trans_b);

    if (x->pointers)
        return bench_cublas.gemm_pointers(
                   peer->handle, op_b, op_a, n, m, k, math.one, x->pointers + s->batch, in, ldb,
                   x->pointers, in, lda, math.zero, x->pointers + 2 * s->batch, out, n,
                   (int)s->batch, math.compute, BENCH_CUBLAS_GEMM_DEFAULT) == 0;
    if (x->c.batch == 1)
        return bench_cublas.gemm(peer->handle, op_b, op_a, n, m, k, math.one, x->b.data, in, ldb,
                                 x->a.data, in, lda, math.zero, x->c.data, out, n, math.compute,
                                 BENCH_CUBLAS_GEMM_DEFAULT) == 0;
    return bench_cublas.gemm_batched(peer->handle, op_b, op_a, n, m, k, math.one, x->b.data, in,
                                     ldb, x->b.batch_stride, x->a.data, in, lda, x->a.batch_stride,
                                     math.zero, x->c.data, out, n, x->c.batch_stride, (int)s->batch,
                                     math.compute, BENCH_CUBLAS_GEMM_DEFAULT) == 0;
}

/* Our lower triangle is its upper one, unless the matrix is stored transposed. Returns a status. */
static int call_level3(void *handle, const struct bench_shape *s, const struct bench_operands *x)
{
    const int complex = element_parts(s->output) == 2,
              wide = element_real_type(s->output) == MM67_F64;
    const int m = (int)s->m, n = (int)s->n, k = (int)s->k;

    if (s->operation == BENCH_TRSM) {
        const _Alignas(16) double f64[] = {bench_solve_alpha(s), 0};
        const _Alignas(8) float f32[] = {(float)f64[0], 0};
        return bench_cublas.trsm[complex][wide](
            handle, s->trans_b ? BENCH_CUBLAS_SIDE_LEFT : BENCH_CUBLAS_SIDE_RIGHT,
            s->trans_a ? BENCH_CUBLAS_FILL_MODE_LOWER : BENCH_CUBLAS_FILL_MODE_UPPER,
            bench_cublas_operation(s->trans_a != s->trans_b), BENCH_CUBLAS_DIAG_NON_UNIT,
            s->trans_b ? m : n, s->trans_b ? n : m, wide ? (const void *)f64 : f32, x->a.data, m,
            x->b.data, s->trans_b ? m : n);
    }
    const struct bench_arithmetic math = bench_arithmetic_of(s->type);
    const bool herk = s->operation == BENCH_HERK;
    const int trans = herk && !s->trans_a ? BENCH_CUBLAS_OP_C : bench_cublas_operation(!s->trans_a);
    return (herk ? bench_cublas.herk : bench_cublas.syrk)[complex][wide](
        handle, BENCH_CUBLAS_FILL_MODE_UPPER, trans, n, k, math.one, x->a.data, s->trans_a ? m : k,
        math.zero, x->c.data, n);
}

/* These routines take TF32 from the handle, where it would affect cublasGemmEx too. */
static bool enqueue_level3(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    const struct bench_shape *s = peer->product->shape;

    if (s->type->precision == MM67_PRECISION_TF32)
        bench_cublas.set_math(peer->handle, BENCH_CUBLAS_TF32_TENSOR_OP_MATH);
    const int status = call_level3(peer->handle, s, x);
    bench_cublas.set_math(peer->handle, BENCH_CUBLAS_DEFAULT_MATH);
    return status == 0;
}

static bool call_pass(const struct bench_peer *peer, const struct bench_operands *x)
{
    const struct bench_product *p = peer->product;
    const struct bench_pass pass = {x->c,         bench_parts_sums(&peer->parts, x),
                                    p->row_scale, p->col_scale,
                                    p->bias,      p->epilogue.activation};

    return !bench_is_fused(&p->epilogue) || bench_pass_launch(&pass, peer->rig->stream);
}

/* The variant is a heuristic, or GEMM_EX. */
static bool enqueue_parts(const struct bench_contender *self, const struct bench_operands *whole)
{
    const struct bench_peer *peer = self->state;
    const struct bench_shape *s = peer->product->shape;

    for (int i = 0; i < peer->parts.count; i++) {
        const struct bench_operands x = bench_part_operands(&peer->parts, i, whole);
        if (self->variant == GEMM_EX
                ? !bench_peer_gemm(peer, s, &x)
                : !bench_lt_run(&peer->lt, &peer->parts.items[i].plan, self->variant, s, &x))
            return false;
    }
    return call_pass(peer, whole);
}

static bool enqueue_grouped(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    return bench_parts_call_grouped(&peer->parts, peer->handle, x) && call_pass(peer, x);
}

static bool enqueue_fused(const struct bench_contender *self, const struct bench_operands *whole)
{
    const struct bench_peer *peer = self->state;
    const struct bench_operands x = bench_part_operands(&peer->parts, 0, whole);

    return bench_lt_run(&peer->lt, &peer->fused, self->variant, peer->product->shape, &x);
}

/* The contenders that are being entered. */
struct entries {
    struct bench_peer *peer;
    struct bench_contender *all;
    int count;
};

/* `routine` is NULL for cuBLASLt. */
static void enter(struct entries *e, const char *routine, int variant,
                  bool (*enqueue)(const struct bench_contender *, const struct bench_operands *))
{
    const struct bench_product *p = e->peer->product;
    const struct bench_features *f = &p->shape->features;
    char *name = e->peer->names[e->count], heuristic[16];

    snprintf(heuristic, sizeof heuristic, "Lt#%d", variant + 1);
    snprintf(name, sizeof e->peer->names[0], "%s%s%s%s", routine ? routine : heuristic,
             f->grouped && enqueue == enqueue_parts ? "-loop" : "", f->packed ? "-16bit" : "",
             bench_is_fused(&p->epilogue) && enqueue != enqueue_fused ? "+pass" : "");
    e->all[e->count++] = (struct bench_contender){
        .name = name, .enqueue = enqueue, .state = e->peer, .variant = variant, .peer = true};
}

static void enter_lt(struct entries *e)
{
    struct bench_peer *peer = e->peer;
    const struct bench_product *p = peer->product;
    const bool grouped = p->shape->features.grouped;

    for (int i = 0; i < peer->parts.count; i++) {
        const struct bench_operands x = bench_part_operands(&peer->parts, i, &p->first);
        bench_lt_plan(&peer->lt, &peer->parts.items[i].plan, p->shape, &x, NULL);
        if (!grouped)
            bench_lt_plan(&peer->lt, &peer->fused, p->shape, &x, p);
    }
    /* Past the first, a heuristic's rank says little about groups of other sizes. */
    for (int i = 0; i < (grouped ? 1 : peer->parts.items[0].plan.count); i++)
        enter(e, NULL, i, enqueue_parts);
    for (int i = 0; i < peer->fused.count; i++)
        enter(e, NULL, i, enqueue_fused);
}

int bench_peer_enter(struct bench_peer *peer, const struct bench_product *p,
                     struct bench_contender *contenders)
{
    const struct bench_shape *s = p->shape;
    struct entries e = {peer, contenders, 0};

    bench_lt_forget(&peer->fused);
    peer->product = p;
    if (s->operation != BENCH_GEMM) {
        if (s->batch == 1) /* it has no strided batches of these */
            enter(&e, bench_operation_names[s->operation], 0, enqueue_level3);
        return e.count;
    }
    if (!bench_parts_make(&peer->parts, p))
        return 0;
    if (!s->features.scaled)
        enter(&e, s->pointers ? "Batched" : "GemmEx", GEMM_EX, enqueue_parts);
    if (!s->features.scaled && s->features.grouped && bench_cublas.gemm_grouped)
        enter(&e, "Grouped", 0, enqueue_grouped);
    if (!s->pointers)
        enter_lt(&e);
    return e.count;
}

bool bench_peer_open(struct bench_peer *peer, const struct bench_rig *rig)
{
    *peer = (struct bench_peer){.rig = rig, .lt.stream = rig->stream};
    if (!bench_reserve(rig, &peer->lt.workspace, WORKSPACE_BYTES))
        return false;

    /* The workspace comes after the stream, since setting a stream resets it. */
    int status = bench_cublas.create(&peer->handle);
    if (status == 0)
        status = bench_cublas.set_stream(peer->handle, rig->stream);
    if (status == 0)
        status = bench_cublas.set_workspace(peer->handle, peer->lt.workspace.data, WORKSPACE_BYTES);
    if (status == 0)
        status = bench_cublas.version(peer->handle, &peer->version);
    if (status == 0)
        status = bench_cublas.lt_create(&peer->lt.handle);
    if (status != 0)
        cli_note("cannot start cuBLAS: status %d; --no-peer times libmm67 alone", status);
    return status == 0;
}

void bench_peer_close(struct bench_peer *peer)
{
    bench_parts_free(&peer->parts, peer->rig);
    bench_lt_forget(&peer->fused);
    bench_cublas_release(&peer->lt.handle, bench_cublas.lt_destroy);
    bench_cublas_release(&peer->handle, bench_cublas.destroy);
    mm67_free(peer->rig->ctx, peer->lt.workspace.data);
}
