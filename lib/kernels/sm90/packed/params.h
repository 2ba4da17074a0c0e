/* What the host tells the Hopper kernel for 4-bit weights; kernel.cuh explains it. */
#ifndef MM67_KERNELS_SM90_PACKED_PARAMS_H
#define MM67_KERNELS_SM90_PACKED_PARAMS_H

#include "base/packed.h"
#include "kernels/sm90/params.h"

/* What TMA loads of a run of columns. Its entries may start early and end late. */
struct mm67_sm90_run_bytes {
    uint32_t codes, entries;
};

struct mm67_sm90_packed_params {
    struct mm67_sm90_tma_params tma;
    const char *codes, *entries; /* of B's first column */
    int64_t k_block_bytes, matrix_bytes;
    uint32_t gated;         /* 0 or 1. A tile then has a run of columns from each half of B */
    uint32_t entries_bytes; /* of a column */
    uint32_t edge_at;       /* the last tile's first column */
    uint32_t last_k_block, prefetched;
    struct mm67_sm90_run_bytes inner, edge;
    int64_t codes_distance, entries_distance; /* from the first run to the second */
    uint32_t entries_at[2];                   /* in a stage, those of each run's first column */
    uint32_t only_rounds;                     /* see mm67_only_rounds */
    float alpha;
    struct mm67_decoding decoding;
};

#endif
