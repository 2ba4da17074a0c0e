/* Every kernel family. Under MM67_FLAG_BATCH_INVARIANT the first that accepts a problem serves it,
 * and the general family, which accepts them all, comes last. */
#include "plan/kernel.h"

extern const struct mm67_family mm67_sm90_family, mm67_sm90_swapped_family,
    mm67_sm90_shifting_family, mm67_split_family, mm67_hmma_family, mm67_gathering_family,
    mm67_whole_family, mm67_dmma_family, mm67_dmma_tma_family, mm67_fma_family, mm67_skinny_family,
    mm67_ladder_family, mm67_general_family;

const struct mm67_family *const mm67_families[] = {
    &mm67_sm90_family,          /* wgmma: 16-bit, 8-bit and TF32 */
    &mm67_sm90_swapped_family,  /* wgmma: TF32 that it would have to transpose */
    &mm67_sm90_shifting_family, /* wgmma: 16-bit rows that are not aligned */
    &mm67_split_family,         /* wgmma: F32 as three F16 products */
    &mm67_hmma_family,          /* mma.sync: 16-bit */
    &mm67_gathering_family,     /* mma.sync: 16-bit rows that are not aligned */
    &mm67_whole_family,         /* mma.sync: batches of small 16-bit matrices */
    &mm67_dmma_family,          /* mma.sync: F64 */
    &mm67_dmma_tma_family,      /* the same, fed by TMA */
    &mm67_fma_family,           /* F32 and F64 */
    &mm67_skinny_family,        /* very few rows or columns */
    &mm67_ladder_family,        /* F32, by name only */
    &mm67_general_family,       /* everything */
    NULL,
};
