/* F32 and F64 by FMA instructions, on every card (lib/kernels/multistage/fma.cuh). Outside the rows
 * that slice k, each element is one chain of multiply-adds in the order of k, whatever the tile. */
#include "plan/tiled.h"

MM67_FMA_F32_TILES(MM67_TILED_ENTRY)
MM67_FMA_F64_TILES(MM67_TILED_ENTRY)
MM67_FMA_SMALL_TILES(MM67_TILED_ENTRY)

#define ROW(id, T, m, n, k, tm, tn, slices, stage_count, team_count, block_count, peak_share)      \
    {MM67_TILED_ROW(id, sizeof(T) == 8 ? MM67_F64 : MM67_F32, m, n, k),                            \
     .min_arch = (stage_count) > 2 ? 80 : 0,                                                       \
     .variant = &(const struct mm67_tiled_row){                                                    \
         .threads = (m) / (tm) * ((n) / (tn)) * (slices) * (team_count),                           \
         .teams = (team_count),                                                                    \
         .blocks = (block_count),                                                                  \
         .stages = (stage_count),                                                                  \
         .stage_bytes = MM67_FMA_STAGE_BYTES(sizeof(T), m, n, k, stage_count),                     \
         .share = (peak_share),                                                                    \
         .reorders = (slices) > 1,                                                                 \
         .short_side = (m) <= 32 && (m) < (n),                                                     \
     }},
static const struct mm67_kernel kernels[] = {MM67_FMA_F32_TILES(ROW) MM67_FMA_F64_TILES(ROW)
                                                 MM67_FMA_SMALL_TILES(ROW)};

const struct mm67_family mm67_fma_family = {
    .kernels = kernels,
    .count = sizeof kernels / sizeof kernels[0],
    .invariant = true,
    .shared_bytes = mm67_tiled_shared_bytes,
    .refusal = mm67_tiled_refusal,
    .estimate = mm67_tiled_estimate,
    .launch = mm67_tiled_launch,
};
