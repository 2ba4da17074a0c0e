/* The family's rows. Those that accept MM67_INVARIANT add each element's terms in the order of k,
 * whatever their tile. */
#include "kernels/multistage/dmma_tma.h"
#include "kernels/multistage/policy.h"
#include "kernels/multistage/tiles.def"

/* Each list's macro says, for a line, TILE(id, its variant) and then ROW for each kernel. */
/* clang-format off */
#define TYPE_OF(T) (sizeof(T) == 8 ? MM67_F64 : MM67_F32)
#define BYTES_OF(type) \
    ((type) == MM67_F64 ? 8 : (type) == MM67_F32 ? 4 : (type) == MM67_F16 || (type) == MM67_BF16 ? 2 : 1)
#define WARPS(m, n, wm, wn) ((m) / (wm) * ((n) / (wn)))
#define ROWS_16(f16, bf16, arch, ...) \
    ROW(f16, f16, MM67_F16, 0, arch, __VA_ARGS__) ROW(bf16, f16, MM67_BF16, 0, arch, __VA_ARGS__)
#define AS_IT_LIES (MM67_ANY_LAYOUT | MM67_INPUT_POINTERS)
#define IN_ORDER(slices) ((slices) > 1 ? 0 : MM67_INVARIANT)
#define GROUPS(type) (BYTES_OF(type) <= 2 ? MM67_GROUPED : 0)
/* cp.async copies no less than 4 bytes. */
#define LAYOUTS(type) (BYTES_OF(type) >= 4 ? AS_IT_LIES : MM67_MN_MAJOR)
#define MMA_LAYOUTS(type, wm) (MM67_MMA_TAKES_MN_MAJOR(BYTES_OF(type), wm) ? LAYOUTS(type) : 0)

#define FMA_OF(type, size, id, T, m, n, k, tm, tn, slices, stages, teams, blocks, efficiency) \
    TILE(id, MM67_GRID_FMA, (m) / (tm) * ((n) / (tn)) * (slices) * (teams), 0, slices, teams, blocks, stages, \
         MM67_FMA_STAGE_BYTES(size, m, n, k, stages), efficiency, false, (m) <= 32 && (m) < (n)) \
    ROW(id, id, type, 0, (stages) > 2 ? 80 : 0, CUDA, AS_IT_LIES | GROUPS(type) | IN_ORDER(slices), m, n, k)
#define FMA(id, T, ...) FMA_OF(TYPE_OF(T), sizeof(T), id, T, __VA_ARGS__)
#define FMA_BF16(...) FMA_OF(MM67_BF16, sizeof(float), __VA_ARGS__)

#define MMA_TILE(id, kind, size, m, n, k, wm, wn, slices, stages, blocks, efficiency) \
    TILE(id, kind, 32 * WARPS(m, n, wm, wn) * (slices), 0, slices, 1, blocks, stages, \
         MM67_MMA_STAGE_BYTES(size, m, n, k), efficiency, false, (m) <= 32 && (m) < (n))
/* F32 has FMA's bits wherever they must not vary. */
#define MMA_ROW(id, tile, type, precision, arch, m, n, k, wm, wn, slices, ...) \
    ROW(id, tile, type, precision, arch, CUDA, \
        MMA_LAYOUTS(type, wm) | GROUPS(type) | \
        ((type) == MM67_F32 ? 0 : IN_ORDER(slices)), m, n, k)
#define HMMA(f16, bf16, ...) MMA_TILE(f16, MM67_GRID_HMMA, 2, __VA_ARGS__) \
    MMA_ROW(f16, f16, MM67_F16, 0, 75, __VA_ARGS__) MMA_ROW(bf16, f16, MM67_BF16, 0, 80, __VA_ARGS__)
#define FP8(e4m3, e5m2, ...) MMA_TILE(e4m3, MM67_GRID_HMMA, 1, __VA_ARGS__) \
    MMA_ROW(e4m3, e4m3, MM67_F8E4M3, 0, 75, __VA_ARGS__) MMA_ROW(e5m2, e4m3, MM67_F8E5M2, 0, 75, __VA_ARGS__)
#define SCALED_ROW(id, tile, type, m, n, k, wm, wn, slices, ...) \
    ROW(id, tile, type, 0, 75, CUDA, MM67_BLOCK_SCALES | MMA_LAYOUTS(type, wm) | MM67_GROUPED | IN_ORDER(slices), m, n, k)
#define SCALED(e4m3, e5m2, ...) MMA_TILE(e4m3, MM67_GRID_HMMA, 1, __VA_ARGS__) \
    SCALED_ROW(e4m3, e4m3, MM67_F8E4M3, __VA_ARGS__) SCALED_ROW(e5m2, e4m3, MM67_F8E5M2, __VA_ARGS__)
#define IMMA(id, ...) MMA_TILE(id, MM67_GRID_HMMA, 1, __VA_ARGS__) MMA_ROW(id, id, MM67_I8, 0, 75, __VA_ARGS__)
#define TF32(id, ...) MMA_TILE(id, MM67_GRID_TF32, 4, __VA_ARGS__) \
    MMA_ROW(id, id, MM67_F32, MM67_PRECISION_TF32, 80, __VA_ARGS__)
#define DMMA_F32(id, ...) MMA_TILE(id, MM67_GRID_DMMA_F32, 4, __VA_ARGS__) MMA_ROW(id, id, MM67_F32, 0, 80, __VA_ARGS__)
#define DMMA(id, ...) MMA_TILE(id, MM67_GRID_DMMA, 8, __VA_ARGS__) MMA_ROW(id, id, MM67_F64, 0, 80, __VA_ARGS__)
#define DMMA_TMA_OF(accepts, id, m, n, wm, wn, stages, blocks, efficiency) \
    TILE(id, MM67_GRID_DMMA, 32 * (WARPS(m, n, wm, wn) + MM67_DMMA_PRODUCERS(m, n)), 32 * MM67_DMMA_PRODUCERS(m, n), 1, 1, \
         blocks, stages, MM67_MMA_STAGE_BYTES(8, m, n, MM67_DMMA_BOX) + MM67_DMMA_BARRIER_BYTES, \
         efficiency, false, false) \
    ROW(id, id, MM67_F64, 0, 0, SM90A, MM67_MN_MAJOR | (accepts), m, n, MM67_DMMA_BOX)
#define DMMA_TMA(...) DMMA_TMA_OF(MM67_COMPLEX_INPUTS, __VA_ARGS__)
#define DMMA_TMA_SMALL(...) DMMA_TMA_OF(0, __VA_ARGS__)
#define UNALIGNED(f16, bf16, m, n, k, wm, wn, slices, stages, blocks, efficiency) \
    TILE(f16, MM67_GRID_UNALIGNED, 32 * WARPS(m, n, wm, wn) * (slices), 0, slices, 1, blocks, stages, \
         MM67_UNALIGNED_TILE_BYTES(m, k) + MM67_UNALIGNED_TILE_BYTES(n, k), efficiency, false, (m) < (n)) \
    ROWS_16(f16, bf16, 80, CUDA, MM67_ANY_LAYOUT, m, n, k)
/* A skinny kernel's k block is what it has in flight. */
#define SKINNY(id, T, m, n, loads, warps, blocks, efficiency, along_k) \
    TILE(id, MM67_GRID_SKINNY, 32 * (warps), 0, 1, 1, blocks, 2, 0, efficiency, along_k, true) \
    ROW(id, id, MM67_##T, 0, BYTES_OF(MM67_##T) == 1 ? 75 : 0, CUDA, \
        BYTES_OF(MM67_##T) == 1 ? 0 : LAYOUTS(MM67_##T) & MM67_ANY_LAYOUT, m, n, \
        (loads) * 32 * MM67_VECTOR_BYTES / BYTES_OF(MM67_##T) / (n))
#define SKINNY_K(id, T, m, n, depth, warps, slices, ...) \
    SKINNY(id, T, m, n, (depth) * (n) * (slices), warps, __VA_ARGS__, true)
#define SKINNY_N(id, T, m, n, depth, warps, ...) SKINNY(id, T, m, n, (depth) * (warps), warps, __VA_ARGS__, false)
#define SKINNY_UNALIGNED(f16, bf16, m, n, depth, warps, blocks, along_k, efficiency) \
    TILE(f16, MM67_GRID_SKINNY_UNALIGNED, 32 * (warps), 0, 1, 1, blocks, 2, 0, efficiency, along_k, true) \
    ROWS_16(f16, bf16, 0, CUDA, MM67_ANY_LAYOUT, m, n, (depth) * ((along_k) ? 32 : (warps)))

#define LISTS \
    MM67_FMA_F32_TILES(FMA) MM67_FMA_BF16_TILES(FMA_BF16) MM67_FMA_F64_TILES(FMA) MM67_FMA_SMALL_TILES(FMA) \
    MM67_HMMA_TILES(HMMA) MM67_FP8_TILES(FP8) MM67_SCALED_TILES(SCALED) \
    MM67_IMMA_TILES(IMMA) MM67_TF32_TILES(TF32) \
    MM67_DMMA_F32_TILES(DMMA_F32) MM67_DMMA_TILES(DMMA) MM67_DMMA_TMA_TILES(DMMA_TMA) \
    MM67_DMMA_TMA_SMALL_TILES(DMMA_TMA_SMALL) MM67_UNALIGNED_TILES(UNALIGNED) \
    MM67_SKINNY_K_TILES(SKINNY_K) MM67_SKINNY_N_TILES(SKINNY_N) MM67_SKINNY_UNALIGNED_TILES(SKINNY_UNALIGNED)

/* The variants are not const, so that tools/tune can vary their efficiency. */
#define TILE(id, ...) static struct mm67_multistage_tile id = {__VA_ARGS__};
#define ROW(id, ...) extern struct mm67_entry mm67_##id##_entry;
LISTS /* NOLINT(bugprone-branch-clone): a tile may be as wide as it is deep */
#undef TILE
#undef ROW

#define NEEDS_CUDA false
#define NEEDS_SM90A true
#define TILE(...)
#define ROW(id, tile, type, precision, arch, build, accepts, m, n, k) \
    {#id, &mm67_multistage_family, MM67_TYPE_BIT(type), MM67_TYPE_BIT(type), (accepts) | MM67_ANY_OUTPUT | \
     (BYTES_OF(type) >= 4 && (m) % (n) == 0 ? MM67_C_TRIANGLE : 0), \
     precision, arch, NEEDS_##build, m, n, k, MM67_IF_##build(&mm67_##id##_entry), &(tile)},
static const struct mm67_kernel kernels[] = {LISTS};
/* clang-format on */

_Static_assert(MM67_COUNT(kernels) <= MM67_MAX_KERNELS, "raise MM67_MAX_KERNELS");

const struct mm67_family mm67_multistage_family = {
    .kernels = kernels,
    .count = MM67_COUNT(kernels),
    .unfit = mm67_multistage_unfit,
    .refusal = mm67_multistage_refusal,
    .propose = mm67_multistage_propose,
    .cost = mm67_multistage_cost,
    .bind = mm67_multistage_bind,
};
