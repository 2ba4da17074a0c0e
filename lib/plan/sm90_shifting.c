/* F16 and BF16 on Hopper from rows that are not aligned, without repacking them
 * (lib/kernels/sm90/loader/realign.cuh). */
#include "base/error.h"
#include "device/launch.h"
#include "plan/repack.h"
#include "plan/sm90.h"

extern struct mm67_entry mm67_sm90_realign_blocking_direct_128x192_entry,
    mm67_sm90_realign_cooperative_direct_128x128_entry,
    mm67_sm90_realign_cooperative_direct_128x64_entry,
    mm67_sm90_realign_cooperative_direct_64x128_entry,
    mm67_sm90_realign_cooperative_direct_64x64_entry;

_Static_assert(sizeof(struct mm67_sm90_realign_params) <= 4096, "the most that a kernel may take");

static const struct mm67_sm90_variant shifting = {.shifts = true, .step_cost = 1};

#define ROW(name, type, m, n, entry)                                                               \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(type), 0, m, n, 64, entry, shifting)
static const struct mm67_kernel kernels[] = {
    ROW("sm90_bf16_128x192x64_realign", MM67_BF16, 128, 192,
        mm67_sm90_realign_blocking_direct_128x192_entry),
    ROW("sm90_bf16_128x128x64_realign", MM67_BF16, 128, 128,
        mm67_sm90_realign_cooperative_direct_128x128_entry),
    ROW("sm90_bf16_128x64x64_realign", MM67_BF16, 128, 64,
        mm67_sm90_realign_cooperative_direct_128x64_entry),
    ROW("sm90_bf16_64x128x64_realign", MM67_BF16, 64, 128,
        mm67_sm90_realign_cooperative_direct_64x128_entry),
    ROW("sm90_bf16_64x64x64_realign", MM67_BF16, 64, 64,
        mm67_sm90_realign_cooperative_direct_64x64_entry),
    ROW("sm90_f16_128x192x64_realign", MM67_F16, 128, 192,
        mm67_sm90_realign_blocking_direct_128x192_entry),
    ROW("sm90_f16_128x128x64_realign", MM67_F16, 128, 128,
        mm67_sm90_realign_cooperative_direct_128x128_entry),
    ROW("sm90_f16_128x64x64_realign", MM67_F16, 128, 64,
        mm67_sm90_realign_cooperative_direct_128x64_entry),
    ROW("sm90_f16_64x128x64_realign", MM67_F16, 64, 128,
        mm67_sm90_realign_cooperative_direct_64x128_entry),
    ROW("sm90_f16_64x64x64_realign", MM67_F16, 64, 64,
        mm67_sm90_realign_cooperative_direct_64x64_entry),
};

/* The matrices of a batch must be shifted alike, or else make one tall matrix. */
static bool can_shift(struct mm67_input x, bool mn_major)
{
    const int64_t rows = mn_major ? x.k : x.lines, stride = mn_major ? x.k_stride : x.line_stride;
    if ((mn_major ? x.line_stride : x.k_stride) != 1 || rows < MM67_SM90_CLASSES ||
        !mm67_is_vector_stride(rows, stride, MM67_SM90_CLASSES * x.element_bytes))
        return false;
    return mm67_is_vector_stride(x.batch, x.batch_stride, x.element_bytes) ||
           (x.batch_stride == rows * stride && x.batch <= MM67_SM90_MAX_SIZE / rows);
}

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                           const struct mm67_target *target)
{
    const struct mm67_input a = mm67_input_a(p), b = mm67_input_b(p);
    const struct mm67_layout of_a = mm67_sm90_layout(kernel, &a),
                             of_b = mm67_sm90_layout(kernel, &b);
    if (!of_a.realigned && !of_b.realigned)
        return "needs A or B to have lines that are not aligned to 16 bytes";
    if (of_b.realigned && kernel->tile_n > MM67_SM90_MOST_REALIGNED)
        return "needs B to have lines that are aligned to 16 bytes";
    if ((of_a.realigned && !can_shift(a, of_a.mn_major)) ||
        (of_b.realigned && !can_shift(b, of_b.mn_major)))
        return "needs an operand that is not aligned to have 8 or more contiguous lines, and its "
               "matrices to follow one another or to lie a multiple of 16 bytes apart";
    return mm67_sm90_refusal(kernel, p, target);
}

mm67_status mm67_sm90_map_classes(struct mm67_sm90_realign_params *params, uint32_t operand,
                                  struct mm67_tensor x, int32_t lines)
{
    struct mm67_sm90_input *input = &params->common.inputs[operand];
    const int32_t depth = params->common.block_k;
    const int32_t box_rows = (int32_t)mm67_ceil_div(
        mm67_min(input->mn_major ? depth : lines, x.rows), MM67_SM90_CLASSES);
    const int32_t box_cols = (input->mn_major ? lines : depth) + MM67_TMA_ALIGN / x.element_bytes;
    input->inner.bytes = (uint32_t)(MM67_SM90_CLASSES * box_rows * box_cols * x.element_bytes);
    input->edge = input->inner;
    params->realigned |= 1u << operand;
    params->rows[operand] = (struct mm67_sm90_rows){.first = (uint32_t)(uintptr_t)x.data,
                                                    .pitch = (uint32_t)x.row_stride};
    if (!mm67_is_vector_stride(x.batch, x.batch_stride, 1)) {
        params->rows[operand].of_matrix = (uint32_t)x.rows;
        x.rows *= x.batch;
        x.batch = 1;
        input->batch_mask = 0;
    }
    for (int i = 0; i < MM67_SM90_CLASSES; i++) {
        char *const first = (char *)x.data + i * x.row_stride;
        const int32_t shift = (int32_t)((uintptr_t)first % MM67_TMA_ALIGN);
        struct mm67_tensor part = x;
        part.data = first - shift;
        part.cols += shift / x.element_bytes;
        part.rows = mm67_ceil_div(x.rows - i, MM67_SM90_CLASSES);
        part.row_stride *= MM67_SM90_CLASSES;
        part.swizzle = MM67_SWIZZLE_NONE;
        MM67_TRY(mm67_tensor_map_init(&params->classes[operand][i], &part, box_cols, box_rows));
    }
    return MM67_OK;
}

const struct mm67_family mm67_sm90_shifting_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .needs_sm90a = true,
    .persistent = true,
    .refusal = refusal,
    .estimate = mm67_sm90_estimate,
    .launch = mm67_sm90_run,
};
