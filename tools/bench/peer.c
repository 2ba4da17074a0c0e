/* cuBLAS is column-major, so it is asked for C^T = op(B)^T op(A)^T: our B is its first operand. */
#include "bench/peer.h"

#include "cli.h"

enum { WORKSPACE_BYTES = 64 << 20 };

static int cuda_type(mm67_type type)
{
    static const int types[] = {
        [MM67_F32] = BENCH_CUDA_R_32F,        [MM67_F64] = BENCH_CUDA_R_64F,
        [MM67_F16] = BENCH_CUDA_R_16F,        [MM67_BF16] = BENCH_CUDA_R_16BF,
        [MM67_F8E4M3] = BENCH_CUDA_R_8F_E4M3, [MM67_F8E5M2] = BENCH_CUDA_R_8F_E5M2,
        [MM67_I8] = BENCH_CUDA_R_8I,          [MM67_I32] = BENCH_CUDA_R_32I,
    };
    return types[type];
}

struct arithmetic {
    int compute, scale_type;
    const void *one, *zero;
};

/* The split precision is as accurate as plain FP32, so that is its peer. */
static struct arithmetic arithmetic_of(const struct bench_type *type)
{
    static const float f32[] = {1, 0};
    static const double f64[] = {1, 0};
    static const int32_t i32[] = {1, 0};

    if (type->input == MM67_F64)
        return (struct arithmetic){BENCH_CUBLAS_COMPUTE_64F, BENCH_CUDA_R_64F, f64, f64 + 1};
    if (type->input == MM67_I8)
        return (struct arithmetic){BENCH_CUBLAS_COMPUTE_32I, BENCH_CUDA_R_32I, i32, i32 + 1};
    int compute = type->precision == MM67_PRECISION_TF32 ? BENCH_CUBLAS_COMPUTE_32F_FAST_TF32
                                                         : BENCH_CUBLAS_COMPUTE_32F;
    return (struct arithmetic){compute, BENCH_CUDA_R_32F, f32, f32 + 1};
}

static int operation_of(bool transposed)
{
    return transposed ? BENCH_CUBLAS_OP_T : BENCH_CUBLAS_OP_N;
}

static bool enqueue_gemm(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    const struct bench_shape *s = peer->shape;
    struct arithmetic math = arithmetic_of(s->type);
    int in = cuda_type(s->type->input), out = cuda_type(s->type->output);
    int m = (int)s->m, n = (int)s->n, k = (int)s->k;
    int lda = s->trans_a ? m : k, ldb = s->trans_b ? k : n;
    int op_a = operation_of(s->trans_a), op_b = operation_of(s->trans_b);

    if (s->batch == 1)
        return bench_cublas.gemm(peer->handle, op_b, op_a, n, m, k, math.one, x->b.data, in, ldb,
                                 x->a.data, in, lda, math.zero, x->c.data, out, n, math.compute,
                                 BENCH_CUBLAS_GEMM_DEFAULT) == 0;
    return bench_cublas.gemm_batched(peer->handle, op_b, op_a, n, m, k, math.one, x->b.data, in,
                                     ldb, x->b.batch_stride, x->a.data, in, lda, x->a.batch_stride,
                                     math.zero, x->c.data, out, n, x->c.batch_stride, (int)s->batch,
                                     math.compute, BENCH_CUBLAS_GEMM_DEFAULT) == 0;
}

static bool enqueue_matmul(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    struct arithmetic math = arithmetic_of(peer->shape->type);

    return bench_cublas.matmul(peer->lt, peer->operation, math.one, x->b.data, peer->b_layout,
                               x->a.data, peer->a_layout, math.zero, x->c.data, peer->c_layout,
                               x->c.data, peer->c_layout, peer->heuristics[self->variant].algorithm,
                               peer->workspace.data, WORKSPACE_BYTES, peer->rig->stream) == 0;
}

/* The matrix as it lies in memory, read by columns. */
static bool make_layout(void **layout, const mm67_matrix *x, bool transposed)
{
    int64_t rows = transposed ? x->rows : x->cols, cols = transposed ? x->cols : x->rows;
    int32_t batch = (int32_t)x->batch;

    if (bench_cublas.layout_create(layout, cuda_type(x->type), (uint64_t)rows, (uint64_t)cols,
                                   rows))
        return false;
    return batch == 1 ||
           (!bench_cublas.layout_set(*layout, BENCH_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                     sizeof batch) &&
            !bench_cublas.layout_set(*layout, BENCH_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                     &x->batch_stride, sizeof x->batch_stride));
}

static bool set_option(void *operation, int attribute, int32_t value)
{
    return bench_cublas.operation_set(operation, attribute, &value, sizeof value) == 0;
}

static bool describe(struct bench_peer *peer, const struct bench_product *product)
{
    const struct bench_shape *s = product->shape;
    struct arithmetic math = arithmetic_of(s->type);

    return bench_cublas.operation_create(&peer->operation, math.compute, math.scale_type) == 0 &&
           set_option(peer->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSA,
                      operation_of(s->trans_b)) &&
           set_option(peer->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSB,
                      operation_of(s->trans_a)) &&
           make_layout(&peer->a_layout, &product->first.a, s->trans_a) &&
           make_layout(&peer->b_layout, &product->first.b, s->trans_b) &&
           make_layout(&peer->c_layout, &product->first.c, false);
}

static void forget_product(struct bench_peer *peer)
{
    void **layouts[] = {&peer->a_layout, &peer->b_layout, &peer->c_layout};

    for (size_t i = 0; i < CLI_COUNT(layouts); i++) {
        if (*layouts[i])
            bench_cublas.layout_destroy(*layouts[i]);
        *layouts[i] = NULL;
    }
    if (peer->operation)
        bench_cublas.operation_destroy(peer->operation);
    peer->operation = NULL;
}

/* Returns their number, which is 0 for a product that cuBLASLt does not offer. */
static int ask_heuristics(struct bench_peer *peer)
{
    const uint64_t bytes = WORKSPACE_BYTES;
    void *preference;
    int count = 0;

    if (bench_cublas.preference_create(&preference))
        return 0;
    if (bench_cublas.preference_set(preference, BENCH_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                    &bytes, sizeof bytes) ||
        bench_cublas.heuristics(peer->lt, peer->operation, peer->b_layout, peer->a_layout,
                                peer->c_layout, peer->c_layout, preference, BENCH_HEURISTICS,
                                peer->heuristics, &count))
        count = 0;
    bench_cublas.preference_destroy(preference);
    return count;
}

int bench_peer_enter(struct bench_peer *peer, const struct bench_product *product,
                     struct bench_contender *contenders)
{
    static const char *const names[BENCH_HEURISTICS] = {"Lt#1", "Lt#2", "Lt#3", "Lt#4",
                                                        "Lt#5", "Lt#6", "Lt#7", "Lt#8"};
    struct bench_contender entry = {
        .name = "GemmEx", .enqueue = enqueue_gemm, .state = peer, .peer = true};
    int count = 0;

    forget_product(peer);
    peer->shape = product->shape;
    contenders[count++] = entry;

    int found = describe(peer, product) ? ask_heuristics(peer) : 0;
    entry.enqueue = enqueue_matmul;
    for (int i = 0; i < found; i++) {
        entry.name = names[i];
        entry.variant = i;
        if (peer->heuristics[i].state == 0)
            contenders[count++] = entry;
    }
    return count;
}

bool bench_peer_open(struct bench_peer *peer, const struct bench_rig *rig)
{
    *peer = (struct bench_peer){.rig = rig};
    if (!bench_reserve(rig, &peer->workspace, WORKSPACE_BYTES))
        return false;

    /* The workspace comes after the stream, since setting a stream resets it. */
    int status = bench_cublas.create(&peer->handle);
    if (status == 0)
        status = bench_cublas.set_stream(peer->handle, rig->stream);
    if (status == 0)
        status = bench_cublas.set_workspace(peer->handle, peer->workspace.data, WORKSPACE_BYTES);
    if (status == 0)
        status = bench_cublas.version(peer->handle, &peer->version);
    if (status == 0)
        status = bench_cublas.lt_create(&peer->lt);
    if (status != 0)
        cli_note("cannot start cuBLAS: status %d; --no-peer times libmm67 alone", status);
    return status == 0;
}

void bench_peer_close(struct bench_peer *peer)
{
    forget_product(peer);
    if (peer->lt)
        bench_cublas.lt_destroy(peer->lt);
    if (peer->handle)
        bench_cublas.destroy(peer->handle);
    if (peer->workspace.data)
        mm67_free(peer->rig->ctx, peer->workspace.data);
}
