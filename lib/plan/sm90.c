/* The rows of the Hopper family. One kernel serves several types, and has a row for each. */
#include "plan/sm90.h"

#include "device/launch.h"
#include "kernels/sm90/tiles.def"
#include "plan/plan.h"
#include "plan/repack.h"

#define DECLARE(loader, consumer, mma, m, n)                                                       \
    extern struct mm67_entry mm67_sm90_##loader##_##consumer##_##mma##_##m##x##n##_entry;
MM67_SM90_WIDE_TILES(DECLARE)
MM67_SM90_NARROW_TILES(DECLARE)
MM67_SM90_PINGPONG_TILES(DECLARE)
MM67_SM90_INTEGER_TILES(DECLARE)
MM67_SM90_PROMOTED_TILES(DECLARE)

static const struct mm67_sm90_variant any_major = {.step_cost = 1},
                                      alternating = {.alternates = true, .step_cost = 1},
                                      k_major = {.k_major_only = true, .step_cost = 1},
                                      k_major_pingpong = {.k_major_only = true,
                                                          .alternates = true,
                                                          .step_cost = 1},
                                      promoted = {.k_major_only = true, .step_cost = 1.15};

#define BF16(name, m, n, entry)                                                                    \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_BF16), 0, m, n, 64, entry, any_major)
#define F16(name, m, n, entry)                                                                     \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_F16), 0, m, n, 64, entry, any_major)
#define TALL(name, type, n, entry, variant)                                                        \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(type), 0, 128, n, 64, entry, variant)
#define TF32(name, m, n, entry)                                                                    \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_TF32, m, n, 32, entry, k_major)
#define I8(name, m, n, entry)                                                                      \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_I8), 0, m, n, 128, entry, k_major)
#define TF32_TALL(name, n, entry, variant)                                                         \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_TF32, 128, n, 32, entry, variant)
#define I8_ALTERNATING(name, n, entry)                                                             \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_I8), 0, 128, n, 128, entry, k_major_pingpong)
#define F8(name, m, n, entry)                                                                      \
    MM67_SM90_ROW(name, MM67_TYPE_BIT(MM67_F8E4M3) | MM67_TYPE_BIT(MM67_F8E5M2), 0, m, n, 128,     \
                  entry, promoted)

static const struct mm67_kernel kernels[] = {
    TALL("sm90_bf16_128x256x64", MM67_BF16, 256, mm67_sm90_tma_cooperative_direct_128x256_entry,
         any_major),
    BF16("sm90_bf16_128x224x64", 128, 224, mm67_sm90_tma_cooperative_direct_128x224_entry),
    BF16("sm90_bf16_128x208x64", 128, 208, mm67_sm90_tma_cooperative_direct_128x208_entry),
    BF16("sm90_bf16_128x192x64", 128, 192, mm67_sm90_tma_cooperative_direct_128x192_entry),
    BF16("sm90_bf16_128x160x64", 128, 160, mm67_sm90_tma_cooperative_direct_128x160_entry),
    BF16("sm90_bf16_128x144x64", 128, 144, mm67_sm90_tma_cooperative_direct_128x144_entry),
    BF16("sm90_bf16_128x128x64", 128, 128, mm67_sm90_tma_cooperative_direct_128x128_entry),
    BF16("sm90_bf16_128x112x64", 128, 112, mm67_sm90_tma_cooperative_direct_128x112_entry),
    BF16("sm90_bf16_128x96x64", 128, 96, mm67_sm90_tma_cooperative_direct_128x96_entry),
    BF16("sm90_bf16_128x80x64", 128, 80, mm67_sm90_tma_cooperative_direct_128x80_entry),
    BF16("sm90_bf16_128x64x64", 128, 64, mm67_sm90_tma_cooperative_direct_128x64_entry),
    BF16("sm90_bf16_192x192x64", 192, 192, mm67_sm90_tma_blocking_direct_192x192_entry),
    BF16("sm90_bf16_192x160x64", 192, 160, mm67_sm90_tma_blocking_direct_192x160_entry),
    BF16("sm90_bf16_192x144x64", 192, 144, mm67_sm90_tma_blocking_direct_192x144_entry),
    BF16("sm90_bf16_192x112x64", 192, 112, mm67_sm90_tma_blocking_direct_192x112_entry),
    BF16("sm90_bf16_192x96x64", 192, 96, mm67_sm90_tma_blocking_direct_192x96_entry),
    BF16("sm90_bf16_64x192x64", 64, 192, mm67_sm90_tma_cooperative_direct_64x192_entry),
    BF16("sm90_bf16_64x128x64", 64, 128, mm67_sm90_tma_cooperative_direct_64x128_entry),
    BF16("sm90_bf16_64x112x64", 64, 112, mm67_sm90_tma_cooperative_direct_64x112_entry),
    BF16("sm90_bf16_64x96x64", 64, 96, mm67_sm90_tma_cooperative_direct_64x96_entry),
    BF16("sm90_bf16_64x80x64", 64, 80, mm67_sm90_tma_cooperative_direct_64x80_entry),
    BF16("sm90_bf16_64x64x64", 64, 64, mm67_sm90_tma_cooperative_direct_64x64_entry),
    BF16("sm90_bf16_64x48x64", 64, 48, mm67_sm90_tma_cooperative_direct_64x48_entry),
    BF16("sm90_bf16_64x32x64", 64, 32, mm67_sm90_tma_cooperative_direct_64x32_entry),
    TALL("sm90_f16_128x256x64", MM67_F16, 256, mm67_sm90_tma_cooperative_direct_128x256_entry,
         any_major),
    F16("sm90_f16_128x224x64", 128, 224, mm67_sm90_tma_cooperative_direct_128x224_entry),
    F16("sm90_f16_128x208x64", 128, 208, mm67_sm90_tma_cooperative_direct_128x208_entry),
    F16("sm90_f16_128x192x64", 128, 192, mm67_sm90_tma_cooperative_direct_128x192_entry),
    F16("sm90_f16_128x160x64", 128, 160, mm67_sm90_tma_cooperative_direct_128x160_entry),
    F16("sm90_f16_128x144x64", 128, 144, mm67_sm90_tma_cooperative_direct_128x144_entry),
    F16("sm90_f16_128x128x64", 128, 128, mm67_sm90_tma_cooperative_direct_128x128_entry),
    F16("sm90_f16_128x112x64", 128, 112, mm67_sm90_tma_cooperative_direct_128x112_entry),
    F16("sm90_f16_128x96x64", 128, 96, mm67_sm90_tma_cooperative_direct_128x96_entry),
    F16("sm90_f16_128x80x64", 128, 80, mm67_sm90_tma_cooperative_direct_128x80_entry),
    F16("sm90_f16_128x64x64", 128, 64, mm67_sm90_tma_cooperative_direct_128x64_entry),
    F16("sm90_f16_192x192x64", 192, 192, mm67_sm90_tma_blocking_direct_192x192_entry),
    F16("sm90_f16_192x160x64", 192, 160, mm67_sm90_tma_blocking_direct_192x160_entry),
    F16("sm90_f16_192x144x64", 192, 144, mm67_sm90_tma_blocking_direct_192x144_entry),
    F16("sm90_f16_192x112x64", 192, 112, mm67_sm90_tma_blocking_direct_192x112_entry),
    F16("sm90_f16_192x96x64", 192, 96, mm67_sm90_tma_blocking_direct_192x96_entry),
    F16("sm90_f16_64x192x64", 64, 192, mm67_sm90_tma_cooperative_direct_64x192_entry),
    F16("sm90_f16_64x128x64", 64, 128, mm67_sm90_tma_cooperative_direct_64x128_entry),
    F16("sm90_f16_64x112x64", 64, 112, mm67_sm90_tma_cooperative_direct_64x112_entry),
    F16("sm90_f16_64x96x64", 64, 96, mm67_sm90_tma_cooperative_direct_64x96_entry),
    F16("sm90_f16_64x80x64", 64, 80, mm67_sm90_tma_cooperative_direct_64x80_entry),
    F16("sm90_f16_64x64x64", 64, 64, mm67_sm90_tma_cooperative_direct_64x64_entry),
    F16("sm90_f16_64x48x64", 64, 48, mm67_sm90_tma_cooperative_direct_64x48_entry),
    F16("sm90_f16_64x32x64", 64, 32, mm67_sm90_tma_cooperative_direct_64x32_entry),
    TALL("sm90_bf16_128x176x64_pingpong", MM67_BF16, 176,
         mm67_sm90_tma_pingpong_direct_128x176_entry, alternating),
    TALL("sm90_bf16_128x160x64_pingpong", MM67_BF16, 160,
         mm67_sm90_tma_pingpong_direct_128x160_entry, alternating),
    TALL("sm90_bf16_128x144x64_pingpong", MM67_BF16, 144,
         mm67_sm90_tma_pingpong_direct_128x144_entry, alternating),
    TALL("sm90_bf16_128x128x64_pingpong", MM67_BF16, 128,
         mm67_sm90_tma_pingpong_direct_128x128_entry, alternating),
    TALL("sm90_bf16_128x112x64_pingpong", MM67_BF16, 112,
         mm67_sm90_tma_pingpong_direct_128x112_entry, alternating),
    TALL("sm90_bf16_128x96x64_pingpong", MM67_BF16, 96, mm67_sm90_tma_pingpong_direct_128x96_entry,
         alternating),
    TALL("sm90_f16_128x176x64_pingpong", MM67_F16, 176, mm67_sm90_tma_pingpong_direct_128x176_entry,
         alternating),
    TALL("sm90_f16_128x160x64_pingpong", MM67_F16, 160, mm67_sm90_tma_pingpong_direct_128x160_entry,
         alternating),
    TALL("sm90_f16_128x144x64_pingpong", MM67_F16, 144, mm67_sm90_tma_pingpong_direct_128x144_entry,
         alternating),
    TALL("sm90_f16_128x128x64_pingpong", MM67_F16, 128, mm67_sm90_tma_pingpong_direct_128x128_entry,
         alternating),
    TALL("sm90_f16_128x112x64_pingpong", MM67_F16, 112, mm67_sm90_tma_pingpong_direct_128x112_entry,
         alternating),
    TALL("sm90_f16_128x96x64_pingpong", MM67_F16, 96, mm67_sm90_tma_pingpong_direct_128x96_entry,
         alternating),
    TF32_TALL("sm90_tf32_128x256x32", 256, mm67_sm90_tma_cooperative_direct_128x256_entry, k_major),
    TF32("sm90_tf32_128x192x32", 128, 192, mm67_sm90_tma_cooperative_direct_128x192_entry),
    TF32("sm90_tf32_128x128x32", 128, 128, mm67_sm90_tma_cooperative_direct_128x128_entry),
    TF32("sm90_tf32_64x128x32", 64, 128, mm67_sm90_tma_cooperative_direct_64x128_entry),
    TF32("sm90_tf32_64x64x32", 64, 64, mm67_sm90_tma_cooperative_direct_64x64_entry),
    TF32_TALL("sm90_tf32_128x176x32_pingpong", 176, mm67_sm90_tma_pingpong_direct_128x176_entry,
              k_major_pingpong),
    TF32_TALL("sm90_tf32_128x128x32_pingpong", 128, mm67_sm90_tma_pingpong_direct_128x128_entry,
              k_major_pingpong),
    I8("sm90_i8_128x256x128", 128, 256, mm67_sm90_tma_cooperative_integer_128x256_entry),
    I8("sm90_i8_128x128x128", 128, 128, mm67_sm90_tma_cooperative_integer_128x128_entry),
    I8("sm90_i8_64x64x128", 64, 64, mm67_sm90_tma_cooperative_integer_64x64_entry),
    I8_ALTERNATING("sm90_i8_128x128x128_pingpong", 128,
                   mm67_sm90_tma_pingpong_integer_128x128_entry),
    F8("sm90_f8_128x128x128", 128, 128, mm67_sm90_tma_cooperative_promoted_128x128_entry),
    F8("sm90_f8_64x64x128", 64, 64, mm67_sm90_tma_cooperative_promoted_64x64_entry),
};

struct mm67_layout mm67_sm90_layout(const struct mm67_kernel *kernel, const struct mm67_input *x)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const struct mm67_layout layout = mm67_layout_of(x, variant->k_major_only);
    if (variant->shifts && layout.repacked)
        return (struct mm67_layout){.mn_major = x->k_stride != 1, .realigned = true};
    return layout;
}

struct mm67_estimate mm67_sm90_repacking(const struct mm67_kernel *kernel,
                                         const struct mm67_problem *p)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    if (variant->shifts)
        return (struct mm67_estimate){0};
    const struct mm67_estimate alone = mm67_repack_estimate(p, variant->k_major_only);
    return (struct mm67_estimate){mm67_sm90_repack_time(alone.microseconds), alone.workspace};
}

const char *mm67_sm90_refusal(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                              const struct mm67_target *target)
{
    const int64_t limit = MM67_SM90_MAX_SIZE;
    if (p->m > limit || p->n > limit || p->k > limit)
        return "needs m, n and k to be at most 2^30";
    if (p->batch * mm67_ceil_div(p->m, kernel->tile_m) * mm67_ceil_div(p->n, kernel->tile_n) >
        limit / 32)
        return "needs C to have at most 2^25 tiles";
    if (!mm67_sm90_clusters(kernel, p, target,
                            (struct mm67_sm90_cluster){mm67_sm90_least_cluster_m(kernel), 1, 1}))
        return "needs at least 2 SMs";
    return NULL;
}

struct mm67_estimate mm67_sm90_estimate(const struct mm67_kernel *kernel,
                                        const struct mm67_problem *p,
                                        const struct mm67_target *target)
{
    struct mm67_estimate total = mm67_sm90_repacking(kernel, p);
    struct mm67_sm90_config config;
    total.microseconds += mm67_sm90_choose(kernel, p, target, &config);
    total.workspace += mm67_sm90_workspace(kernel, p, &config);
    return total;
}

/* Ranking the configs takes longer than the rest of a call, so it is done once for a remembered
 * plan. */
static struct mm67_sm90_config config_for(const struct mm67_kernel *kernel,
                                          const struct mm67_call *call)
{
    struct mm67_sm90_config config;
    _Static_assert(sizeof config <= sizeof call->notes->bytes, "the notes hold a config");
    if (mm67_notes_read(call->notes, kernel, &config, sizeof config))
        return config;
    mm67_sm90_choose(kernel, call->problem, call->target, &config);
    mm67_notes_write(call->notes, kernel, &config, sizeof config);
    return config;
}

mm67_status mm67_sm90_run(const struct mm67_kernel *kernel, const struct mm67_call *call)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const struct mm67_sm90_config config = config_for(kernel, call);
    if (variant->shifts)
        return mm67_sm90_launch(kernel, call, &config);

    struct mm67_problem aligned = *call->problem;
    char *const copies = (char *)call->workspace + mm67_sm90_workspace(kernel, &aligned, &config);
    const mm67_status status = mm67_repack_launch(call, &aligned, variant->k_major_only, copies);
    if (status != MM67_OK)
        return status;
    struct mm67_call product = *call;
    product.problem = &aligned;
    return mm67_sm90_launch(kernel, &product, &config);
}

const struct mm67_family mm67_sm90_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof *kernels,
    .needs_sm90a = true,
    .persistent = true,
    .invariant = true,
    .fuses_user_epilogue = true,
    .refusal = mm67_sm90_refusal,
    .estimate = mm67_sm90_estimate,
    .launch = mm67_sm90_run,
};
