#include "api/pack.h"
#include "device/launch.h"
#include "device/memory.h"
#include "plan/plan.h"

/* Inputs on the host cross in pieces of whole matrices, of about so many codes. */
enum { PIECE = 1 << 28 };

struct pieces {
    int64_t batch;                  /* of each */
    void *copies[MM67_PACK_INPUTS]; /* on the device, for the inputs that are not */
    uint32_t *findings;
};

static mm67_status allocate(struct pieces *pieces, mm67_context *ctx,
                            const mm67_matrix *const *inputs)
{
    for (int i = 0; i < MM67_PACK_INPUTS; i++) {
        const mm67_matrix *x = inputs[i];
        if (x && !mm67_is_device_memory(ctx->gpu, x->data))
            pieces->batch = mm67_min(pieces->batch, mm67_ceil_div(PIECE, x->rows * x->cols));
    }
    for (int i = 0; i < MM67_PACK_INPUTS; i++) {
        const mm67_matrix *x = inputs[i];
        if (x && !mm67_is_device_memory(ctx->gpu, x->data))
            MM67_TRY(mm67_alloc(ctx, &pieces->copies[i],
                                mm67_scratch_bytes(mm67_min(pieces->batch, x->batch), x->rows,
                                                   x->cols, mm67_bytes_of(x->type))));
    }
    return mm67_alloc(ctx, (void **)&pieces->findings, MM67_FINDINGS * sizeof(uint32_t));
}

/* Makes *x those matrices of itself, on the device. */
static mm67_status fetch(mm67_context *ctx, mm67_matrix *x, int64_t first, int64_t count,
                         void *copy, void *stream)
{
    if (x->batch > 1) {
        x->data = (char *)x->data + first * x->batch_stride * mm67_bytes_of(x->type);
        x->batch = count;
    }
    if (!copy)
        return MM67_OK;
    const mm67_matrix from = *x;
    *x = mm67_batched((from.col_stride <= from.row_stride ? mm67_row_major : mm67_col_major)(
                          copy, from.type, from.rows, from.cols),
                      from.batch, from.rows * from.cols);
    return mm67_copy_matrix(ctx, x, &from, stream);
}

static mm67_status encode_pieces(mm67_context *ctx, struct mm67_encode_params job,
                                 const mm67_matrix *const *inputs, const struct pieces *pieces,
                                 void *stream)
{
    job.findings = pieces->findings;
    for (int64_t first = 0; first < inputs[0]->batch; first += job.batch) {
        mm67_matrix views[MM67_PACK_INPUTS];
        job.batch = mm67_min(pieces->batch, inputs[0]->batch - first);
        for (int i = 0; i < MM67_PACK_INPUTS && inputs[i]; i++) {
            views[i] = *inputs[i];
            MM67_TRY(fetch(ctx, &views[i], first, job.batch, pieces->copies[i], stream));
        }
        mm67_encode_aim(
            &job, (const mm67_matrix *const[]){&views[0], &views[1], inputs[2] ? &views[2] : NULL});
        struct mm67_launch launch;
        mm67_launch_start(&launch, NULL);
        mm67_bind_encode(&launch, &job);
        MM67_TRY(mm67_launch(&launch, stream));
        job.packed.data = (char *)job.packed.data + job.batch * job.packed.batch_stride;
    }
    return MM67_OK;
}

static mm67_status encode(mm67_context *ctx, struct mm67_encode_params job,
                          const mm67_matrix *const *inputs, struct pieces *pieces,
                          uint32_t *findings, void *stream)
{
    const size_t bytes = MM67_FINDINGS * sizeof *findings;
    MM67_TRY(allocate(pieces, ctx, inputs));
    MM67_TRY(mm67_gpu_copy(ctx->gpu, pieces->findings, findings, bytes, stream));
    MM67_TRY(encode_pieces(ctx, job, inputs, pieces, stream));
    return mm67_gpu_copy(ctx->gpu, findings, pieces->findings, bytes, stream);
}

mm67_status mm67_encode_on_gpu(mm67_context *ctx, struct mm67_encode_params job,
                               const mm67_matrix *const *inputs, uint32_t *findings, void *stream)
{
    struct pieces pieces = {.batch = job.batch};
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(ctx->gpu->primary, &saved));
    const mm67_status status = encode(ctx, job, inputs, &pieces, findings, stream);
    mm67_primary_leave(ctx->gpu->primary, saved);
    for (int i = 0; i < MM67_PACK_INPUTS; i++)
        mm67_free(ctx, pieces.copies[i]);
    mm67_free(ctx, pieces.findings);
    return status;
}

mm67_status mm67_free_packed_on_gpu(mm67_context *ctx, void *data)
{
    MM67_TRY(mm67_check_fork());
    const enum cudaStreamCaptureMode mode = mm67_relax_capture();
    const mm67_status status = mm67_gpu_free(ctx->gpu, data);
    mm67_restore_capture(mode);
    return status;
}
