/* cuBLASLt is column-major, so our B is its A. */
#include "bench/lt.h"

#include "bench/arithmetic.h"

/* The matrix as it lies in memory, read by columns. */
static bool make_layout(void **layout, const mm67_matrix *x, bool transposed)
{
    const mm67_matrix stored = transposed ? *x : mm67_transposed(*x);
    int32_t batch = (int32_t)x->batch;

    if (bench_cublas.layout_create(layout, bench_cuda_type(x->type), (uint64_t)stored.rows,
                                   (uint64_t)stored.cols, stored.col_stride))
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

static bool set_pointer(void *operation, int attribute, const void *data)
{
    return bench_cublas.operation_set(operation, attribute, (const void *)&data, sizeof data) == 0;
}

static bool describe_product(struct bench_lt_plan *plan, const struct bench_shape *s,
                             const struct bench_operands *x)
{
    struct bench_arithmetic math = bench_arithmetic_of(s->type);

    return make_layout(&plan->a_layout, &x->a, s->trans_a) &&
           make_layout(&plan->b_layout, &x->b, s->trans_b) &&
           make_layout(&plan->c_layout, &x->c, false) &&
           bench_cublas.operation_create(&plan->operation, math.compute, math.scale_type) == 0 &&
           set_option(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSA,
                      bench_cublas_operation(s->trans_b)) &&
           set_option(plan->operation, BENCH_CUBLASLT_MATMUL_DESC_TRANSB,
                      bench_cublas_operation(s->trans_a));
}

static bool point_at_scales(void *operation, const struct bench_operands *x)
{
    return set_pointer(operation, BENCH_CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, x->b_scale.data) &&
           set_pointer(operation, BENCH_CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, x->a_scale.data);
}

/* Its manual gives the scales of a batch no layout. */
static bool describe_scales(void *operation, const struct bench_operands *x)
{
    return x->c.batch == 1 && point_at_scales(operation, x) &&
           set_option(operation, BENCH_CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
                      BENCH_CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F) &&
           set_option(operation, BENCH_CUBLASLT_MATMUL_DESC_B_SCALE_MODE,
                      BENCH_CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
}

/* False for an epilogue that cuBLASLt lacks. Its GELU is the tanh form. */
static bool describe_epilogue(void *operation, const struct bench_product *p)
{
    const struct bench_epilogue *e = &p->epilogue;
    int32_t code = e->bias == BENCH_BIAS_ROW ? BENCH_CUBLASLT_EPILOGUE_BIAS : 0;

    if (e->activation == MM67_ACTIVATION_RELU)
        code |= BENCH_CUBLASLT_EPILOGUE_RELU;
    else if (e->activation == MM67_ACTIVATION_GELU_TANH)
        code |= BENCH_CUBLASLT_EPILOGUE_GELU;
    else if (e->activation != MM67_ACTIVATION_NONE)
        return false;
    return code != 0 && !e->scales && e->bias != BENCH_BIAS_COLUMN && !p->shape->features.gated &&
           set_option(operation, BENCH_CUBLASLT_MATMUL_DESC_EPILOGUE, code) &&
           set_pointer(operation, BENCH_CUBLASLT_MATMUL_DESC_BIAS_POINTER, p->bias.data);
}

static void ask_heuristics(const struct bench_lt *lt, struct bench_lt_plan *plan)
{
    const uint64_t bytes = lt->workspace.bytes;
    void *preference;

    if (bench_cublas.preference_create(&preference))
        return;
    if (bench_cublas.preference_set(preference, BENCH_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                    &bytes, sizeof bytes) ||
        bench_cublas.heuristics(lt->handle, plan->operation, plan->b_layout, plan->a_layout,
                                plan->c_layout, plan->c_layout, preference, BENCH_HEURISTICS,
                                plan->heuristics, &plan->count))
        plan->count = 0;
    bench_cublas.preference_destroy(preference);
}

void bench_lt_plan(const struct bench_lt *lt, struct bench_lt_plan *plan,
                   const struct bench_shape *s, const struct bench_operands *x,
                   const struct bench_product *fused)
{
    if (describe_product(plan, s, x) &&
        (!s->features.scaled || describe_scales(plan->operation, x)) &&
        (!fused || describe_epilogue(plan->operation, fused)))
        ask_heuristics(lt, plan);
}

bool bench_lt_run(const struct bench_lt *lt, const struct bench_lt_plan *plan, int heuristic,
                  const struct bench_shape *s, const struct bench_operands *x)
{
    struct bench_arithmetic math = bench_arithmetic_of(s->type);

    return heuristic < plan->count && plan->heuristics[heuristic].state == 0 &&
           (!s->features.scaled || point_at_scales(plan->operation, x)) &&
           bench_cublas.matmul(lt->handle, plan->operation, math.one, x->b.data, plan->b_layout,
                               x->a.data, plan->a_layout, math.zero, x->c.data, plan->c_layout,
                               x->c.data, plan->c_layout, plan->heuristics[heuristic].algorithm,
                               lt->workspace.data, lt->workspace.bytes, lt->stream) == 0;
}

void bench_lt_forget(struct bench_lt_plan *plan)
{
    bench_cublas_release(&plan->a_layout, bench_cublas.layout_destroy);
    bench_cublas_release(&plan->b_layout, bench_cublas.layout_destroy);
    bench_cublas_release(&plan->c_layout, bench_cublas.layout_destroy);
    bench_cublas_release(&plan->operation, bench_cublas.operation_destroy);
    plan->count = 0;
}
