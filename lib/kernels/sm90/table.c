/* The family's rows. One kernel holds the main loops of several types, and has a row for each. */
#include "kernels/sm90/policy.h"
#include "kernels/sm90/tiles.def"

/* clang-format off */
#define LISTS(X) \
    MM67_SM90_WIDE_TILES(X) MM67_SM90_NARROW_TILES(X) MM67_SM90_PINGPONG_TILES(X) \
    MM67_SM90_INTEGER_TILES(X) MM67_SM90_PROMOTED_TILES(X) MM67_SM90_FP8_TILES(X) \
    MM67_SM90_REALIGN_TILES(X) MM67_SM90_REGISTER_A_TILES(X) MM67_SM90_SCALED_TILES(X)
#define ENTRY(kind, loader, consumer, mma, m, n) \
    mm67_sm90##kind##_##loader##_##consumer##_##mma##_##m##x##n##_entry
#define DECLARE(...) extern struct mm67_entry ENTRY(, __VA_ARGS__);
#define DECLARE_GROUPED(...) extern struct mm67_entry ENTRY(_grouped, __VA_ARGS__);
LISTS(DECLARE)
MM67_SM90_GROUPED_TILES(DECLARE_GROUPED) MM67_SM90_GROUPED_SCALED_TILES(DECLARE_GROUPED)

/* What a name ends in. */
#define SUFFIX_tma_cooperative ""
#define SUFFIX_tma_blocking ""
#define SUFFIX_tma_pingpong "_pingpong"
#define SUFFIX_tma_register_a "_register_a"
#define SUFFIX_realign_cooperative "_realign"
#define SUFFIX_realign_blocking "_realign"
#define SUFFIX_scales_cooperative "_scaled"
#define SUFFIX_scales_blocking "_scaled"

#define PART_scales MM67_SM90_SCALES
#define PART_tma MM67_SM90_TMA
#define PART_realign MM67_SM90_REALIGN
#define PART_cooperative MM67_SM90_COOPERATIVE
#define PART_blocking MM67_SM90_BLOCKING
#define PART_pingpong MM67_SM90_PINGPONG
#define PART_register_a MM67_SM90_REGISTER_A

#define ROW(type, types, precision, k, accepts, kind, loader, consumer, mma, m, n) \
    {"sm90_" #type "_" #m "x" #n "x" #k SUFFIX_##loader##_##consumer #kind, &mm67_sm90##kind##_family, \
     types, types, accepts, precision, 0, true, m, n, k, \
     MM67_IF_SM90A(&ENTRY(kind, loader, consumer, mma, m, n)), \
     &(const struct mm67_sm90_parts){PART_##loader, PART_##consumer}},

/* wgmma transposes only 16-bit operands. */
enum {
    USUAL = MM67_INVARIANT | MM67_USER_FUNCTION | MM67_OUTPUT_POINTERS | MM67_GATED,
    IN_GROUPS = MM67_INVARIANT | MM67_GATED | MM67_GROUPED,
};
#define HALVES(accepts, ...) \
    ROW(bf16, MM67_TYPE_BIT(MM67_BF16), 0, 64, (accepts) | MM67_MN_MAJOR, __VA_ARGS__) \
    ROW(f16, MM67_TYPE_BIT(MM67_F16), 0, 64, (accepts) | MM67_MN_MAJOR, __VA_ARGS__)
#define TF32(accepts, ...) ROW(tf32, MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_TF32, 32, accepts, __VA_ARGS__)
#define F8(...) ROW(f8, MM67_TYPE_BIT(MM67_F8E4M3) | MM67_TYPE_BIT(MM67_F8E5M2), 0, 128, __VA_ARGS__)
#define DIRECT(...) HALVES(USUAL, , __VA_ARGS__) TF32(USUAL, , __VA_ARGS__)
#define INTEGER(...) ROW(i8, MM67_TYPE_BIT(MM67_I8), 0, 128, USUAL, , __VA_ARGS__)
#define FP8(...) F8(USUAL, , __VA_ARGS__)
#define PROMOTED(...) \
    FP8(__VA_ARGS__) \
    ROW(split, MM67_TYPE_BIT(MM67_F32), MM67_PRECISION_SPLIT, 32, MM67_MN_MAJOR, , __VA_ARGS__)
#define REALIGN(...) HALVES(MM67_UNALIGNED | MM67_OUTPUT_POINTERS, , __VA_ARGS__)
#define REGISTER_A(...) TF32(MM67_ONE_MN_MAJOR, , __VA_ARGS__)
#define SCALED(...) F8(USUAL | MM67_BLOCK_SCALES, , __VA_ARGS__)
#define GROUPED(...) HALVES(IN_GROUPS, _grouped, __VA_ARGS__) TF32(IN_GROUPS, _grouped, __VA_ARGS__)
#define GROUPED_SCALED(...) F8(IN_GROUPS | MM67_BLOCK_SCALES, _grouped, __VA_ARGS__)

static const struct mm67_kernel kernels[] = {
    MM67_SM90_WIDE_TILES(DIRECT) MM67_SM90_NARROW_TILES(DIRECT) MM67_SM90_PINGPONG_TILES(DIRECT)
    MM67_SM90_INTEGER_TILES(INTEGER) MM67_SM90_PROMOTED_TILES(PROMOTED) MM67_SM90_FP8_TILES(FP8)
    MM67_SM90_REALIGN_TILES(REALIGN) MM67_SM90_REGISTER_A_TILES(REGISTER_A)
    MM67_SM90_SCALED_TILES(SCALED)
};
static const struct mm67_kernel grouped_kernels[] = {
    MM67_SM90_GROUPED_TILES(GROUPED) MM67_SM90_GROUPED_SCALED_TILES(GROUPED_SCALED)
};
/* clang-format on */

_Static_assert(MM67_COUNT(kernels) <= MM67_MAX_KERNELS, "raise MM67_MAX_KERNELS");

const struct mm67_family mm67_sm90_family = {
    .kernels = kernels,
    .count = MM67_COUNT(kernels),
    .persistent = true,
    .refusal = mm67_sm90_refusal,
    .propose = mm67_sm90_propose,
    .cost = mm67_sm90_cost,
    .bind = mm67_sm90_bind,
};

const struct mm67_family mm67_sm90_grouped_family = {
    .kernels = grouped_kernels,
    .count = MM67_COUNT(grouped_kernels),
    .persistent = true,
    .refusal = mm67_sm90_schedule_refusal,
    .propose = mm67_sm90_grouped_propose,
    .cost = mm67_sm90_grouped_cost,
    .bind = mm67_sm90_bind,
};
