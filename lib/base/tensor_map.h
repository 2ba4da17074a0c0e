/* Descriptors for Hopper's copy engine. Needs no CUDA header. */
#ifndef MM67_BASE_TENSOR_MAP_H
#define MM67_BASE_TENSOR_MAP_H

#include <stdbool.h>
#include <stdint.h>

/* A CUtensorMap. */
struct mm67_tensor_map {
    uint64_t opaque[16];
} __attribute__((aligned(64)));

/* What the engine asks of addresses and strides, and the width of a box, in bytes. */
enum { MM67_TMA_ALIGN = 16, MM67_TMA_ROW_BYTES = 128, MM67_TMA_SHORT_ROW_BYTES = 32 };

/* How a box lies in shared memory. A swizzled row takes MM67_TMA_ROW_BYTES, or
 * MM67_TMA_SHORT_ROW_BYTES, even if the box is narrower. */
enum mm67_swizzle { MM67_SWIZZLE_ROWS, MM67_SWIZZLE_SHORT_ROWS, MM67_SWIZZLE_NONE };

/* A batch of matrices whose rows are contiguous. */
struct mm67_tensor {
    void *data;
    int64_t cols, rows, batch;
    int64_t row_stride, batch_stride; /* in bytes */
    int32_t element_bytes;
    bool round_to_tf32; /* loads do that to its FP32 elements */
    enum mm67_swizzle swizzle;
};

#endif
