/* What the host tells the Hopper kernel; kernel.cuh explains the kernel. */
#ifndef MM67_KERNELS_SM90_PARAMS_H
#define MM67_KERNELS_SM90_PARAMS_H

#include "base/problem.h"
#include "base/tensor_map.h"
#include "kernels/common/prefetch.h"
#include "kernels/sm90/scheduler/schedule.h"

#include <stdalign.h>

enum {
    MM67_SM90_GROUP_ROWS = 64, /* of a tile, for each consumer warpgroup */
    MM67_SM90_MAX_ROWS = 3 * MM67_SM90_GROUP_ROWS,
    MM67_SM90_WARP_ROWS = 16,
    MM67_SM90_SLAB = 64,     /* m or n in one box of an MN-major 16-bit operand */
    MM67_SM90_ROW_GROUP = 8, /* rows in a period of the swizzle, and 16-bit elements in 16 bytes */
    MM67_SM90_MAX_STAGES = 24,
    MM67_SM90_LISTED_BLOCKS = 144,  /* the most whose first work tiles the host lists */
    MM67_SM90_CONTROL_BYTES = 2048, /* barriers and work tiles, ahead of the buffers */
    MM67_SM90_BUFFER_BYTES = MM67_SM90_WARP_ROWS * MM67_TMA_ROW_BYTES, /* one piece of C */
    MM67_SM90_VECTOR_SLOTS = 2,  /* work tiles whose scales and bias are in shared memory */
    MM67_SM90_COUNT_BITS = 8,    /* of an arrival counter; the rest is its tag */
    MM67_SM90_COLUMN_SCALES = 2, /* that start a stage's slot of block scales; the rows' follow */
    /* Of a realigned operand; see loader/realign.cuh. */
    MM67_SM90_CLASSES = 8,
    MM67_SM90_MOST_REALIGNED = 128, /* lines of a tile */
    MM67_SM90_LANDINGS = 32,        /* the most tiles that the ring may hold */
    MM67_SM90_RAW_LINE_BYTES = MM67_TMA_ROW_BYTES + MM67_TMA_ALIGN,
};

/* The consumers' warpgroups, and then the producer's. */
#define MM67_SM90_THREADS(tile_m) (((tile_m) / MM67_SM90_GROUP_ROWS + 1) * 128)

/* A realigning kernel has more after those. With five warpgroups, a block has too few registers for
 * a wide wgmma. */
#define MM67_SM90_REALIGNERS(tile_n) ((tile_n) > MM67_SM90_MOST_REALIGNED ? 1 : 2)
#define MM67_SM90_REALIGN_THREADS(tile_m, tile_n)                                                  \
    (MM67_SM90_THREADS(tile_m) + MM67_SM90_REALIGNERS(tile_n) * 128)

/* The tensor maps. A narrow one serves the end of a tile whose width is not whole boxes, and an
 * edge one the end of its operand. */
enum {
    MM67_SM90_A,
    MM67_SM90_B,
    MM67_SM90_C,
    MM67_SM90_A_EDGE,
    MM67_SM90_B_EDGE,
    MM67_SM90_B_NARROW,
    MM67_SM90_C_NARROW,
    MM67_SM90_ADDEND,
    MM67_SM90_MAPS
};

/* The boxes that make up a tile of A or B: one if it is K-major, and else one for each slab. The
 * blocks that need the same tile each load some rows of each box for all. */
struct mm67_sm90_boxes {
    uint32_t rows;     /* of a block's share */
    int32_t last_at;   /* the m or n in the tile at which the last box starts */
    uint32_t last_map; /* the others use the operand's own */
    uint32_t bytes;    /* that arrive */
};

struct mm67_sm90_input {
    uint32_t mn_major;
    uint32_t sharers;    /* the ranks that need the same tile as rank 0, as a mask */
    uint32_t batch_mask; /* 0 if the batch shares the operand, else all ones */
    uint32_t streaming;  /* nothing reads it again, so L2 should drop it first */
    /* TMA fills a row beyond the tensor with zeros, but three times slower than it loads one. So
     * the last tile, from m or n = `edge_at`, loads only what is there. wgmma multiplies whatever
     * lies in the rest of the stage, into accumulators that nobody stores. In a grouped product's
     * A, that is for any tile with at most `edge_at` rows. */
    int32_t edge_at;
    struct mm67_sm90_boxes inner, edge;
};

/* The constant cache starts cold, and each line of it that a block needs before its first load
 * delays the grid. So the barriers' fields lie in the first line, and the producers' in four. */
struct mm67_sm90_params {
    uint64_t tag;                                       /* random; see stream_k_fixup.cuh */
    uint32_t cluster_m_log2, cluster_n_log2, cluster_k; /* blocks; ranks run along m first */
    uint32_t cluster_size;
    uint16_t made_threads;    /* that meet at made_for_producers: the consumers and producers */
    uint8_t lists_first_work; /* in mm67_sm90_tma_params */
    uint8_t gated; /* 0 or 1; see epilogue/gating.cuh. B's boxes are then those of half a tile */
    uint32_t stages, stage_bytes;
    uint32_t a_bytes;        /* of a stage; B follows */
    uint32_t maps_used;      /* as a mask */
    uint32_t block_k;        /* elements of the maps in one k block, and across a slab */
    uint32_t vectors_offset; /* 0 without scales and bias */
    struct mm67_sm90_input inputs[2];
    struct mm67_schedule schedule;

    uint32_t form;           /* which wgmma; see MM67_SM90_FORM */
    uint32_t zero;           /* that the compiler cannot see */
    uint32_t stagger;        /* in k blocks, fewer than the stages; see cooperative.cuh */
    uint32_t pause_interval; /* k blocks between the pieces of a deferred epilogue */
    uint32_t buffers;        /* for each consumer warp: 1 or 2 */
    uint32_t buffer_bytes;
    uint32_t buffers_fit_strips; /* each holds 16 rows of a tile, and not just a piece */
    uint32_t buffers_offset;
    uint32_t c_is_wide;    /* it has 32-bit elements, and not 16-bit */
    int32_t c_mapped_cols; /* those that C's map covers: 0 if C is not aligned */
    uint32_t c_by_columns; /* see epilogue/writer.cuh */
    uint32_t c_streaming;
    uint32_t packs;         /* C is 16-bit, and a strip is finished whole, and then rounded */
    uint32_t plain;         /* no tile needs more than rounding before TMA stores it */
    uint32_t copies_strips; /* the same where TMA can store none of C; see epilogue/copier.cuh */
    uint32_t streamlined;   /* see consumer/pingpong.cuh */
    uint32_t scales;        /* a finished accumulator needs more than to be moved */
    float alpha, beta;      /* the host's */
    uint32_t addend_map;    /* C's or its own */
    struct mm67_divider by_stages, by_cluster_k;
    /* For the stream-K fixup. */
    void *parts;
    uint64_t *arrivals;
    /* c.col_stride is at most 1, except with swap_ab. Beta always has an addend. If it is gated, n
     * counts C's columns, and the activation has moved to the next field. */
    struct mm67_problem problem;
    int32_t gate_activation;
    uint32_t scales_offset, scales_bytes; /* of the first slot; see loader/scaled.cuh */
    uint32_t groups_offset;
    struct mm67_prefetch prefetch;
    struct mm67_tensor_map maps[MM67_SM90_MAPS];
};

/* Where a block's producers start. In a first wave these numbers are all small. */
struct mm67_sm90_first_work {
    alignas(8) uint8_t tile_m;
    uint8_t tile_n;
    uint16_t product, first_k_block, k_blocks;
};

/* Those of a kernel for aligned operands. */
struct mm67_sm90_tma_params {
    struct mm67_sm90_params common;
    struct mm67_sm90_first_work first_work[MM67_SM90_LISTED_BLOCKS];
};

/* The rows of a realigned operand. */
struct mm67_sm90_rows {
    uint32_t first, pitch; /* the low bits of an address and of a stride, in bytes */
    uint32_t of_matrix;    /* if the batch is taken for one tall matrix; else 0 */
};

/* Those of a realigning kernel. */
struct mm67_sm90_realign_params {
    struct mm67_sm90_params common;
    uint32_t realigned; /* the operands, as a mask */
    struct mm67_sm90_rows rows[2];
    struct mm67_tensor_map later_classes[2][MM67_SM90_CLASSES - 1];
};

/* The first class of rows has its operand's own map. */
MM67_KERNEL_FN const struct mm67_tensor_map *
mm67_sm90_class_map(const struct mm67_sm90_realign_params *params, uint32_t operand,
                    uint32_t class_of_row)
{
    return class_of_row ? &params->later_classes[operand][class_of_row - 1]
                        : &params->common.maps[operand];
}

/* The instruction for operands of that type. Bits 0 and 1 of `mn_major` are A's and B's. */
#define MM67_SM90_FORM(type, mn_major) ((type)*4 + (mn_major))

#endif
