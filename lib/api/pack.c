/* The entry points that pack 4-bit weights and free them. */
#include "api/pack.h"

#include "api/normalise.h"
#include "api/packed_view.h"
#include "api/view.h"
#include "device/gpu.h"

#include <inttypes.h>

enum { MOST_COLS = 1 << 30 };

static const char *const input_names[MM67_PACK_INPUTS] = {"codes", "scale", "zero"};

static mm67_status check_types(mm67_type format, const mm67_matrix *codes, const mm67_matrix *scale,
                               const mm67_matrix *zero)
{
    const uint32_t reals = MM67_TYPE_BIT(MM67_F16) | MM67_TYPE_BIT(MM67_BF16) |
                           MM67_TYPE_BIT(MM67_F32) | MM67_TYPE_BIT(MM67_F64);
    if (codes->type != MM67_U8)
        return MM67_REFUSE("codes.type is %s; it must be u8, with one code in each byte",
                           mm67_type_name(codes->type));
    if (format == MM67_MXFP4 && scale->type != MM67_U8)
        return MM67_REFUSE("scale.type is %s, but mxfp4 has E8M0 scales, given as u8",
                           mm67_type_name(scale->type));
    if (format == MM67_MXFP4 && zero)
        return MM67_REFUSE("zero is given, but mxfp4 has no zeros");
    if (format == MM67_U4 && !(reals & MM67_TYPE_BIT(scale->type)))
        return MM67_REFUSE("scale.type is %s, but for u4 it must be f16, bf16, f32 or f64",
                           mm67_type_name(scale->type));
    if (zero && zero->type != MM67_U8 && !(reals & MM67_TYPE_BIT(zero->type)))
        return MM67_REFUSE("zero.type is %s; it must be u8, f16, bf16, f32 or f64",
                           mm67_type_name(zero->type));
    return MM67_OK;
}

/* The rows in each group of a scale or a zero; 0 if its shape fits none. Where two sizes give as
 * many groups, which takes k <= 64, there is only one. */
static int32_t group_of(const mm67_matrix *x, int64_t k)
{
    for (int32_t group = MM67_PACKED_K; group >= MM67_PACKED_STEP; group /= 2)
        if (x->rows == 1 || x->rows == mm67_ceil_div(k, group))
            return group;
    return 0;
}

static mm67_status check_groups(const char *name, const mm67_matrix *x, const mm67_matrix *codes)
{
    const int64_t k = codes->rows;
    if (x->cols != codes->cols || !group_of(x, k))
        return MM67_REFUSE("%s is %" PRId64 " x %" PRId64 "; for codes of %" PRId64 " x %" PRId64
                           " it must be %" PRId64 ", %" PRId64 ", %" PRId64 " or 1 x %" PRId64
                           ", for groups of 32, 64, 128 or all rows",
                           name, x->rows, x->cols, k, codes->cols, mm67_ceil_div(k, 32),
                           mm67_ceil_div(k, 64), mm67_ceil_div(k, 128), codes->cols);
    return mm67_check_broadcast(name, x, "codes", codes);
}

static mm67_status validate(mm67_type format, const mm67_matrix *const *inputs)
{
    const mm67_matrix *codes = inputs[0], *scale = inputs[1], *zero = inputs[2];
    if (!MM67_IS_PACKED(format))
        return MM67_REFUSE("format is %d; use MM67_U4 or MM67_MXFP4", format);
    for (int i = 0; i < (zero ? 3 : 2); i++) {
        MM67_TRY(mm67_check_strided(input_names[i], inputs[i]));
        if (inputs[i]->rows > 0 && inputs[i]->cols > 0)
            MM67_TRY(mm67_check_addresses(input_names[i], inputs[i]));
        if (i > 0)
            MM67_TRY(check_groups(input_names[i], inputs[i], codes));
    }
    if (zero && zero->rows != 1 && scale->rows != 1)
        MM67_TRY(mm67_check_equal("zero.rows", zero->rows, "scale.rows", scale->rows));
    if (codes->cols > MOST_COLS)
        return MM67_REFUSE("codes.cols is %" PRId64 ", but the most is %d", codes->cols, MOST_COLS);
    return check_types(format, codes, scale, zero);
}

void mm67_encode_aim(struct mm67_encode_params *job, const mm67_matrix *const *inputs)
{
    struct mm67_operand *const operands[] = {&job->codes, &job->scale, &job->zero};
    for (int i = 0; i < MM67_PACK_INPUTS; i++)
        *operands[i] = mm67_operand_from_view(inputs[i]);
}

static mm67_status encode_on_cpu(struct mm67_encode_params job, const mm67_matrix *const *inputs,
                                 uint32_t *findings)
{
    mm67_encode_aim(&job, inputs);
    for (int i = 0; i < MM67_PACK_INPUTS; i++)
        if (mm67_gpu_check_host_only(
                &(struct mm67_problem){.a = mm67_operand_from_view(inputs[i])}))
            return MM67_REFUSE("%s.data is memory of a GPU but the context has the CPU",
                               input_names[i]);
    for (int64_t matrix = 0; matrix < job.batch; matrix++)
        for (int64_t k_block = 0; k_block * MM67_PACKED_K < job.k; k_block++)
            for (int64_t col = 0; col < job.packing.cols; col++)
                mm67_encode_column(&job, matrix, k_block, col, findings);
    return MM67_OK;
}

/* Allocates the job's output, which is the caller's to free even on failure. */
static mm67_status encode(mm67_context *ctx, struct mm67_encode_params *job,
                          const mm67_matrix *const *inputs, uint32_t *findings, void *stream)
{
    size_t bytes;
    if (__builtin_mul_overflow(mm67_ceil_div(job->k, MM67_PACKED_K),
                               mm67_k_block_bytes(&job->packing), &job->packed.batch_stride) ||
        __builtin_mul_overflow(job->packed.batch_stride, job->batch, &bytes))
        return mm67_fail(MM67_ERROR_MEMORY, "the packed weights would overflow the address space");
    if (bytes == 0)
        return MM67_OK;
    MM67_TRY(mm67_alloc(ctx, &job->packed.data, bytes));
#if MM67_HAVE_CUDA
    if (ctx->gpu)
        return mm67_encode_on_gpu(ctx, *job, inputs, findings, stream);
#endif
    (void)stream;
    return encode_on_cpu(*job, inputs, findings);
}

static int32_t scale_format_of(const uint32_t *findings)
{
    struct mm67_scale_format scales = {.all_f16 = !findings[MM67_FOUND_NO_F16],
                                       .all_bf16 = !findings[MM67_FOUND_NO_BF16]};
    if (findings[MM67_FOUND_SMALL] || findings[MM67_FOUND_LARGE]) {
        scales.least = (int8_t)(127 - (int)findings[MM67_FOUND_SMALL]);
        scales.greatest = (int8_t)((int)findings[MM67_FOUND_LARGE] - 127);
    }
    int32_t format;
    memcpy(&format, &scales, sizeof format);
    return format;
}

/* Few zeros need offsets, and finding out takes a pass anyway. So the first attempt has none. */
static mm67_status encode_compactly(mm67_context *ctx, struct mm67_encode_params *job,
                                    const mm67_matrix *const *inputs, void *stream)
{
    uint32_t findings[MM67_FINDINGS] = {0};
    MM67_TRY(encode(ctx, job, inputs, findings, stream));
    if (findings[MM67_FOUND_CODE] > 15)
        return MM67_REFUSE("codes has an element that is %" PRIu32
                           "; each byte holds one code, from 0 to 15",
                           findings[MM67_FOUND_CODE]);
    job->packing.scale_format = scale_format_of(findings);
    if (!findings[MM67_FOUND_OFFSET])
        return MM67_OK;
    void *const first = job->packed.data;
    job->packed.data = NULL;
    MM67_TRY(mm67_free(ctx, first));
    job->packing.zero_format = MM67_ZEROS_AND_OFFSETS;
    return encode(ctx, job, inputs, findings, stream);
}

static mm67_status pack(mm67_context *ctx, mm67_matrix *packed, mm67_type format,
                        const mm67_matrix *const *inputs, void *stream)
{
    MM67_REQUIRE(packed);
    MM67_TRY(validate(format, inputs));
    const mm67_matrix *codes = inputs[0], *zero = inputs[2];
    const int32_t group = group_of(zero && zero->rows > 1 ? zero : inputs[1], codes->rows);
    struct mm67_encode_params job = {
        .packed = {.type = format},
        .packing = {.group = format == MM67_U4 ? group : MM67_PACKED_K,
                    .cols = mm67_round_up(codes->cols, MM67_PACKED_COLS)},
        .k = codes->rows,
        .n = codes->cols,
        .batch = codes->batch,
        .group = group};
    const mm67_status status = encode_compactly(ctx, &job, inputs, stream);
    if (status != MM67_OK) {
        mm67_free(ctx, job.packed.data);
        return status;
    }
    *packed = mm67_view_of_packed(
        &(struct mm67_problem){
            .n = job.n, .k = job.k, .batch = job.batch, .b = job.packed, .packing = job.packing},
        ctx->device);
    return MM67_OK;
}

mm67_status mm67_pack(mm67_context *ctx, mm67_matrix *packed, mm67_type format,
                      const mm67_matrix *codes, const mm67_matrix *scale, const mm67_matrix *zero,
                      void *stream)
{
    MM67_REQUIRE(ctx);
    return mm67_logged(
        ctx, pack(ctx, packed, format, (const mm67_matrix *const[]){codes, scale, zero}, stream));
}

static mm67_status free_packed(mm67_context *ctx, mm67_matrix *packed)
{
    MM67_REQUIRE(packed);
    if (!packed->data && !packed->type) /* cleared already */
        return MM67_OK;
    MM67_TRY(mm67_check_packed("packed", packed));
    MM67_TRY(mm67_check_packed_device("packed", packed, ctx->device));
    void *const data = packed->data;
    *packed = (mm67_matrix){.data = NULL};
#if MM67_HAVE_CUDA
    if (ctx->gpu)
        return mm67_free_packed_on_gpu(ctx, data);
#endif
    return mm67_free(ctx, data);
}

mm67_status mm67_packed_free(mm67_context *ctx, mm67_matrix *packed)
{
    MM67_REQUIRE(ctx);
    return mm67_logged(ctx, free_packed(ctx, packed));
}
