/* cuBLAS is column-major, so it is asked for C^T = op(B)^T op(A)^T: our B is its first operand. */
#include "bench/peer.h"

#include "bench/pass.h"
#include "cli.h"

enum { WORKSPACE_BYTES = 64 << 20 };

static int cuda_type(mm67_type type)
{
    static const int types[] = {
        [MM67_F32] = BENCH_CUDA_R_32F,        [MM67_F64] = BENCH_CUDA_R_64F,
        [MM67_F16] = BENCH_CUDA_R_16F,        [MM67_BF16] = BENCH_CUDA_R_16BF,
        [MM67_F8E4M3] = BENCH_CUDA_R_8F_E4M3, [MM67_F8E5M2] = BENCH_CUDA_R_8F_E5M2,
        [MM67_I8] = BENCH_CUDA_R_8I,          [MM67_I32] = BENCH_CUDA_R_32I,
        [MM67_CF32] = BENCH_CUDA_C_32F,       [MM67_CF64] = BENCH_CUDA_C_64F,
    };
    return types[type];
}

/* SPLIT and EMULATED are as accurate as plain FP32 and FP64, so those are their peers. */
struct bench_arithmetic bench_arithmetic_of(const struct bench_type *type)
{
    static const _Alignas(8) float f32[] = {1, 0, 0, 0}; /* serves as complex 1 and 0 too */
    static const _Alignas(16) double f64[] = {1, 0, 0, 0};
    static const int32_t i32[] = {1, 0};

    if (element_real_type(type->input) == MM67_F64)
        return (struct bench_arithmetic){BENCH_CUBLAS_COMPUTE_64F, cuda_type(type->input), f64,
                                         f64 + 2};
    if (type->input == MM67_I8)
        return (struct bench_arithmetic){BENCH_CUBLAS_COMPUTE_32I, BENCH_CUDA_R_32I, i32, i32 + 1};
    int compute = type->precision == MM67_PRECISION_TF32 ? BENCH_CUBLAS_COMPUTE_32F_FAST_TF32
                                                         : BENCH_CUBLAS_COMPUTE_32F;
    return (struct bench_arithmetic){
        compute, type->input == MM67_CF32 ? BENCH_CUDA_C_32F : BENCH_CUDA_R_32F, f32, f32 + 2};
}

int bench_cublas_operation(bool transposed)
{
    return transposed ? BENCH_CUBLAS_OP_T : BENCH_CUBLAS_OP_N;
}

bool bench_peer_gemm(const struct bench_peer *peer, const struct bench_shape *s,
                     const struct bench_operands *x)
{
    struct bench_arithmetic math = bench_arithmetic_of(s->type);
    int in = cuda_type(s->type->input), out = cuda_type(s->output);
    int m = (int)s->m, n = (int)s->n, k = (int)s->k;
    int lda = s->trans_a ? m : k, ldb = s->trans_b ? k : n;
    int op_a = bench_cublas_operation(s->trans_a), op_b = bench_cublas_operation(s->trans_b);

    if (x->pointers)
        return bench_cublas.gemm_pointers(
                   peer->handle, op_b, op_a, n, m, k, math.one, x->pointers + s->batch, in, ldb,
                   x->pointers, in, lda, math.zero, x->pointers + 2 * s->batch, out, n,
                   (int)s->batch, math.compute, BENCH_CUBLAS_GEMM_DEFAULT) == 0;
    if (s->batch == 1)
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

static bool call_matmul(const struct bench_peer *peer, const struct bench_lt_plan *plan, int index,
                        const struct bench_operands *x)
{
    struct bench_arithmetic math = bench_arithmetic_of(peer->product->shape->type);

    return bench_cublas.matmul(peer->lt, plan->operation, math.one, x->b.data, peer->b_layout,
                               x->a.data, peer->a_layout, math.zero, x->c.data, peer->c_layout,
                               x->c.data, peer->c_layout, plan->heuristics[index].algorithm,
                               peer->workspace.data, WORKSPACE_BYTES, peer->rig->stream) == 0;
}

static bool call_pass(const struct bench_peer *peer, const struct bench_operands *x)
{
    const struct bench_product *p = peer->product;
    struct bench_pass pass = {x->c, p->row_scale, p->col_scale, p->bias, p->epilogue.activation};

    return !bench_is_fused(&p->epilogue) || bench_pass_launch(&pass, peer->rig->stream);
}

static bool enqueue_gemm(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    return bench_peer_gemm(peer, peer->product->shape, x) && call_pass(peer, x);
}

static bool enqueue_plain(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    return call_matmul(peer, &peer->plain, self->variant, x) && call_pass(peer, x);
}

static bool enqueue_fused(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct bench_peer *peer = self->state;
    return call_matmul(peer, &peer->fused, self->variant, x);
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

static bool describe_product(struct bench_lt_plan *plan, const struct bench_shape *s)
{
    struct bench_arithmetic math = bench_arithmetic_of(s->type);

    return bench_cublas.operation_create(&plan->operation, math.compute, math.scale_type) == 0 &&
           set_option(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSA,
                      bench_cublas_operation(s->trans_b)) &&
           set_option(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSB,
                      bench_cublas_operation(s->trans_a));
}

/* False for an epilogue that cuBLASLt lacks. Its GELU is the tanh form. */
static bool describe_epilogue(struct bench_lt_plan *plan, const struct bench_product *p)
{
    const struct bench_epilogue *e = &p->epilogue;
    int32_t code = e->bias == BENCH_BIAS_ROW ? BENCH_CUBLASLT_EPILOGUE_BIAS : 0;

    if (e->activation == MM67_ACTIVATION_RELU)
        code |= BENCH_CUBLASLT_EPILOGUE_RELU;
    else if (e->activation == MM67_ACTIVATION_GELU_TANH)
        code |= BENCH_CUBLASLT_EPILOGUE_GELU;
    else if (e->activation != MM67_ACTIVATION_NONE)
        return false;
    return code != 0 && !e->scales && e->bias != BENCH_BIAS_COLUMN &&
           describe_product(plan, p->shape) &&
           set_option(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_EPILOGUE, code) &&
           bench_cublas.operation_set(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                      (const void *)&p->bias.data, sizeof p->bias.data) == 0;
}

static void release(void **object, int (*destroy)(void *))
{
    if (*object)
        destroy(*object);
    *object = NULL;
}

static void forget_product(struct bench_peer *peer)
{
    release(&peer->a_layout, bench_cublas.layout_destroy);
    release(&peer->b_layout, bench_cublas.layout_destroy);
    release(&peer->c_layout, bench_cublas.layout_destroy);
    release(&peer->plain.operation, bench_cublas.operation_destroy);
    release(&peer->fused.operation, bench_cublas.operation_destroy);
}

/* Returns their number, which is 0 for a product that cuBLASLt does not offer. */
static int ask_heuristics(const struct bench_peer *peer, struct bench_lt_plan *plan)
{
    const uint64_t bytes = WORKSPACE_BYTES;
    void *preference;
    int count = 0;

    if (bench_cublas.preference_create(&preference))
        return 0;
    if (bench_cublas.preference_set(preference, BENCH_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                    &bytes, sizeof bytes) ||
        bench_cublas.heuristics(peer->lt, plan->operation, peer->b_layout, peer->a_layout,
                                peer->c_layout, peer->c_layout, preference, BENCH_HEURISTICS,
                                plan->heuristics, &count))
        count = 0;
    bench_cublas.preference_destroy(preference);
    return count;
}

/* Appends a plan's heuristics to `count` contenders, and returns the new count. */
static int enter_plan(struct bench_peer *peer, struct bench_lt_plan *plan, const char *suffix,
                      struct bench_contender *contenders, int count)
{
    int found = ask_heuristics(peer, plan);

    for (int i = 0; i < found; i++) {
        if (plan->heuristics[i].state != 0)
            continue;
        snprintf(peer->names[count], sizeof peer->names[count], "Lt#%d%s", i + 1, suffix);
        contenders[count] = (struct bench_contender){
            .name = peer->names[count],
            .enqueue = plan == &peer->fused ? enqueue_fused : enqueue_plain,
            .state = peer,
            .variant = i,
            .peer = true};
        count++;
    }
    return count;
}

int bench_peer_enter(struct bench_peer *peer, const struct bench_product *p,
                     struct bench_contender *contenders)
{
    const char *suffix = bench_is_fused(&p->epilogue) ? "+pass" : "";
    int count = 1;

    forget_product(peer);
    peer->product = p;
    if (p->shape->operation != BENCH_GEMM) {
        contenders[0] = (struct bench_contender){.name = bench_operation_names[p->shape->operation],
                                                 .enqueue = enqueue_level3,
                                                 .state = peer,
                                                 .peer = true};
        return p->shape->batch == 1; /* it has no strided batches of these */
    }
    snprintf(peer->names[0], sizeof peer->names[0], "%s%s",
             p->shape->pointers ? "Batched" : "GemmEx", suffix);
    contenders[0] = (struct bench_contender){
        .name = peer->names[0], .enqueue = enqueue_gemm, .state = peer, .peer = true};

    if (p->shape->pointers || !make_layout(&peer->a_layout, &p->first.a, p->shape->trans_a) ||
        !make_layout(&peer->b_layout, &p->first.b, p->shape->trans_b) ||
        !make_layout(&peer->c_layout, &p->first.c, false))
        return count;
    if (describe_product(&peer->plain, p->shape))
        count = enter_plan(peer, &peer->plain, suffix, contenders, count);
    if (describe_epilogue(&peer->fused, p))
        count = enter_plan(peer, &peer->fused, "", contenders, count);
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
    release(&peer->lt, bench_cublas.lt_destroy);
    release(&peer->handle, bench_cublas.destroy);
    if (peer->workspace.data)
        mm67_free(peer->rig->ctx, peer->workspace.data);
}
