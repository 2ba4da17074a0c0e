/* The pass that copies A and B into the aligned layout that the tensor-core kernels load. */
#ifndef MM67_KERNELS_PASSES_REPACK_H
#define MM67_KERNELS_PASSES_REPACK_H

#include <stdint.h>

enum { MM67_REPACK_THREADS = 256, MM67_REPACK_TILE = 64, MM67_REPACK_VECTOR = 16 };
enum { MM67_REPACK_BYTE_TILE = 128 };
enum { MM67_REPACK_DEPTH = 4 }; /* vectors for a thread, where rows are contiguous */

/* to[(b * rows + i) * to_stride + j] = from[b * batch_stride + i * row_stride + j * col_stride].
 * Rows of `to` are aligned to MM67_REPACK_VECTOR bytes, and their padding may get any value. */
struct mm67_repack_copy {
    const void *from;
    void *to;
    int64_t batch, rows, cols;
    int64_t batch_stride, row_stride, col_stride, to_stride;
    int32_t element_bytes; /* 1, 2 or 4 */
    /* `from` is an array of pointers, and this is the offset; see struct mm67_operand. */
    int32_t has_pointers;
    int64_t offset;
};

/* Whether the copy transposes bytes, and is large enough for tiles of MM67_REPACK_BYTE_TILE. */
#define MM67_REPACK_TRANSPOSES_BYTES(c)                                                            \
    ((c)->element_bytes == 1 && (c)->row_stride == 1 && (c)->rows >= MM67_REPACK_TILE &&           \
     (c)->cols >= MM67_REPACK_TILE)

/* The grid's y picks the copy. */
struct mm67_repack_params {
    struct mm67_repack_copy copies[2];
};

#endif
