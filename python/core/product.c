#include "product.h"

mm67_status open_context(mm67_context **ctx, int device)
{
    const mm67_status status = mm67_context_create(ctx, device == HOST ? MM67_DEVICE_AUTO : device);
    if (status == MM67_ERROR_FORKED && device == HOST) /* as in a worker of multiprocessing */
        return mm67_context_create(ctx, MM67_DEVICE_CPU);
    return status;
}

static mm67_options options_for(const struct product *p, const mm67_matrix x[OPERAND_COUNT])
{
    const struct layout *layout = &p->broadcast.layout;
    mm67_options o = p->options;
    if (layout->matrices[BIAS].type)
        o.bias = &x[BIAS];
    if (layout->matrices[A_SCALE].type)
        *(layout->in_blocks[A_SCALE] ? &o.a_scale : &o.row_scale) = &x[A_SCALE];
    if (layout->matrices[B_SCALE].type)
        *(layout->in_blocks[B_SCALE] ? &o.b_scale : &o.col_scale) = &x[B_SCALE];
    return o;
}

static mm67_status make_calls(const struct product *p, mm67_context *ctx, const int32_t *ends,
                              bool must_finish)
{
    mm67_status status = MM67_OK;
    for (int64_t call = 0; call < p->broadcast.calls && status == MM67_OK; call++) {
        mm67_matrix x[OPERAND_COUNT];
        broadcast_select(&p->broadcast, call, x);
        mm67_options options = options_for(p, x);
        options.group_ends = ends;
        status = mm67_gemm(ctx, p->alpha, &x[A], &x[B], p->beta, &x[OUT], &options);
    }
    return status == MM67_OK && must_finish ? mm67_wait(ctx, p->options.stream) : status;
}

mm67_status product_run(const struct product *p, mm67_context *ctx, bool must_finish)
{
    if (!p->ends_on_host || mm67_context_device(ctx) == MM67_DEVICE_CPU)
        return make_calls(p, ctx, p->options.group_ends, must_finish);

    /* libmm67 reads the ends on its device, wherever the other operands lie. */
    const size_t bytes = p->broadcast.layout.matrices[B].batch * sizeof(int32_t);
    void *ends;
    mm67_status status = mm67_alloc(ctx, &ends, bytes);
    if (status != MM67_OK)
        return status;
    status = mm67_copy(ctx, ends, p->options.group_ends, bytes, p->options.stream);
    if (status == MM67_OK)
        status = make_calls(p, ctx, ends, true);
    const mm67_status freed = mm67_free(ctx, ends);
    return status == MM67_OK ? freed : status;
}

mm67_status product_query(const struct product *p, mm67_context *ctx, mm67_gemm_info *info)
{
    if (p->broadcast.calls == 0)
        return MM67_OK;
    const mm67_matrix *x = p->broadcast.layout.matrices;
    const mm67_options options = options_for(p, x);
    return mm67_gemm_query(ctx, p->alpha, &x[A], &x[B], p->beta, &x[OUT], &options, info,
                           sizeof *info);
}
