/* What lib/plan/ tells the Hopper kernel; gemm.cuh explains the kernel. */
#ifndef MM67_KERNELS_SM90_PARAMS_H
#define MM67_KERNELS_SM90_PARAMS_H

#include "core/problem.h"
#include "gpu/tensor_map.h"
#include "kernels/sm90/schedule.h"

enum {
    MM67_SM90_GROUP_ROWS = 64, /* of a tile, for each consumer warpgroup */
    MM67_SM90_WARP_ROWS = 16,
    MM67_SM90_SLAB = 64, /* m or n in one box of an MN-major operand, and k in one of its steps */
    MM67_SM90_MAX_STAGES = 24,
    MM67_SM90_CONTROL_BYTES = 2048, /* barriers and jobs, ahead of the buffers */
    MM67_SM90_BUFFER_BYTES = MM67_SM90_WARP_ROWS * MM67_TMA_ROW_BYTES, /* one piece of C */
    MM67_SM90_COUNT_BITS = 8, /* of an arrival counter; the rest is its tag */
};

/* The consumers' warpgroups, and then the producer's. */
#define MM67_SM90_THREADS(tile_m) (((tile_m) / MM67_SM90_GROUP_ROWS + 1) * 128)

/* How A or B reaches a stage. The blocks that need the same tile each load a share for all. */
struct mm67_sm90_input {
    uint32_t mn_major;
    uint32_t boxes, box_rows; /* this block's share */
    uint32_t bytes;           /* the whole tile */
    uint32_t batch_mask;      /* 0 if the batch shares the operand, else all ones */
    uint32_t streaming;       /* nothing reads it again, so L2 should drop it first */
};

struct mm67_sm90_params {
    struct mm67_tensor_map a_map, b_map, c_map;
    struct mm67_problem problem;
    struct mm67_schedule schedule;
    struct mm67_sm90_input a, b;
    uint32_t cluster_m_log2, cluster_n_log2; /* blocks; rank = m + (n << cluster_m_log2) */
    uint32_t stages;
    uint32_t buffers;  /* for each consumer warp: 1, 2 or 4 */
    uint32_t step_k;   /* elements of the maps in one step */
    uint32_t slices;   /* of k: matrix i of C is slice i % slices of product i / slices */
    uint32_t form;     /* which wgmma; see MM67_SM90_FORM */
    uint32_t c_mapped; /* c_map is valid; without it C is stored element by element */
    uint32_t c_streaming;
    uint32_t plain; /* C is 16-bit and takes alpha alone */
    uint32_t prefetch_steps;
    /* For tiles that clusters share. */
    void *parts;
    uint64_t *arrivals;
    uint64_t tag;
};

/* The instruction for operands of that type. Bits 0 and 1 of `mn_major` are A's and B's. */
#define MM67_SM90_FORM(type, mn_major) ((type)*4 + (mn_major))

#endif
