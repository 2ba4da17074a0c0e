/* One validated, normalised product: what the planner ranks and the kernels run. Plain data, so
 * that a kernel can take it by value. */
#ifndef MM67_BASE_PROBLEM_H
#define MM67_BASE_PROBLEM_H

#include <mm67.h>
#include <stdbool.h>

/* Element (i, j) of matrix b is data[b * batch_stride + i * row_stride + j * col_stride]. The
 * stride of an axis of extent 1 is 0, as is that of an axis along which the operand is shared. */
struct mm67_operand {
    void *data;
    int64_t row_stride, col_stride, batch_stride;
    mm67_type type;
    int32_t memory; /* MM67_MEMORY_HOST, _DEVICE or _POINTERS; kernels never see the first */
    /* With MM67_MEMORY_POINTERS, matrix b starts so many elements after pointer b * batch_stride.
     */
    int64_t offset;
};

/* The user's own function, which comes last. */
struct mm67_user_epilogue {
    const struct mm67_user_kernels *kernels; /* base/user.h, on the host; NULL for no function */
    void *data;
    int64_t first_batch, first_row, first_col; /* of this problem within the caller's C */
};

/* How a B of MM67_U4 or MM67_MXFP4 was packed; see base/packed.h. */
struct mm67_packing {
    int32_t group; /* rows that share a scale */
    int32_t scale_format, zero_format;
    int32_t first_col; /* of this problem within the packed matrix */
    int64_t cols;      /* of the packed matrix */
};

enum { MM67_SCALE_BLOCK = 128 }; /* of k for both block scales, and of n for B's */

/* C = activation(alpha * row_scale * col_scale * (A B) + beta * C + bias).
 *
 * m, n and batch are at least 1. k is 0 exactly when the product drops out (the caller's k or alpha
 * was 0); alpha is then 0 and the scales are absent. Where m and n both exceed 1,
 * c.col_stride < c.row_stride: a column-major C is computed as C' = B' A', unless the problem is
 * MM67_IS_ONE_SIDED. With MM67_FLAG_GATED, n counts the columns of B and the vectors, and C has
 * half as many. */
struct mm67_problem {
    int64_t m, n, k, batch;
    struct mm67_operand a, b, c;
    /* Indexed like C, through zero strides; absent when data is NULL. */
    struct mm67_operand row_scale, col_scale, bias;
    /* What beta multiplies, if that is not C itself. Absent if beta is 0. */
    struct mm67_operand addend;
    double alpha, beta;
    /* Where the kernels find them, in the arithmetic's type; the host's are then 1. */
    const void *device_alpha, *device_beta;
    int32_t activation;
    int32_t precision; /* MM67_PRECISION_DEFAULT unless it concerns A's type */
    uint32_t flags;
    int32_t max_sms;
    /* A word on the device, or NULL: the kernels do nothing if it is 0. It lets an earlier kernel
     * choose between two that are already enqueued. Only SPLIT and EMULATED set it. */
    const uint32_t *gate;
    uint64_t *fallbacks; /* as in the options */
    bool transposed;     /* m counts the caller's columns, and n the caller's rows */
    /* See base/structure.h. */
    uint8_t operation, structure[3];
    double alpha_imag, beta_imag;
    struct mm67_user_epilogue user;
    /* Element (row, k block) and (k block, n block); absent when data is NULL. */
    struct mm67_operand a_scale, b_scale;
    /* If not NULL, matrix g of the batch has only the rows of group g, and A, C, the addend and all
     * that varies by row have a batch_stride of 0. */
    const int32_t *group_ends;
    struct mm67_packing packing;
};

#define MM67_IS_PACKED(type) ((type) == MM67_U4 || (type) == MM67_MXFP4)

/* Whether rows and columns differ in kind, so that the problem is never transposed. */
#define MM67_IS_ONE_SIDED(p)                                                                       \
    ((p)->a_scale.data || (p)->b_scale.data || (p)->group_ends || (p)->flags & MM67_FLAG_GATED ||  \
     MM67_IS_PACKED((p)->b.type))

/* Whether alpha and beta are all that apply to a sum. */
#define MM67_IS_LINEAR(p)                                                                          \
    (!(p)->row_scale.data && !(p)->col_scale.data && !(p)->bias.data && !(p)->activation &&        \
     !(p)->user.kernels)

/* Whether there is more to do with a sum than the host's alpha and beta on a strided C. */
#define MM67_IS_FUSED(p)                                                                           \
    (!MM67_IS_LINEAR(p) || (p)->addend.data || (p)->device_alpha || (p)->device_beta ||            \
     (p)->c.memory == MM67_MEMORY_POINTERS)

#endif
