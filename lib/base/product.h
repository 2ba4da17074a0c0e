/* A problem on a target, classified once for all who choose, price or bind a kernel for it. */
#ifndef MM67_BASE_PRODUCT_H
#define MM67_BASE_PRODUCT_H

#include "base/target.h"
#include "base/transform.h"

/* What TMA and the widest loads ask of addresses and strides. */
enum { MM67_ALIGNMENT = 16 };

/* The limits of a grouped product, which panels cannot cut along these axes. */
enum { MM67_MOST_GROUPS = 1 << 16, MM67_MOST_GROUPED_ROWS = 1 << 28 };
/* Every family takes so many. With more, another might serve, and give other bits. */
enum { MM67_MOST_INVARIANT_GROUPS = 2048 };

/* A, or B transposed: `lines` lines of k elements. */
struct mm67_input {
    void *data;
    int64_t lines, k, batch;
    int64_t line_stride, k_stride, batch_stride;
    int32_t element_bytes;
    /* Memory is best read in runs along m or n, and not along k. */
    bool mn_major;
    bool contiguous; /* those runs have no gaps */
    bool aligned;    /* and TMA can load them */
    bool in_scratch; /* an earlier step writes it, which mm67_classify cannot tell */
    /* `data` is an array of pointers, as in struct mm67_operand, and this is the offset. */
    bool has_pointers;
    int64_t offset;
    int64_t pitch; /* in bytes, from one to the next */
    double bytes;  /* that the product may read */
};

struct mm67_output {
    int32_t element_bytes;
    bool by_columns; /* it is the 16-bit C of a swapped problem */
    bool aligned;    /* TMA can store its rows, or those columns */
    double bytes;
};

/* What sets a product apart. A kernel takes one only if it accepts all of them. */
enum {
    MM67_UNALIGNED = 1 << 0,    /* A or B */
    MM67_ONE_MN_MAJOR = 1 << 1, /* A or B, at least */
    MM67_NO_K = 1 << 2,
    /* MM67_FLAG_BATCH_INVARIANT. Whether some kernel of a family takes such a product may not
     * depend on the caller's m, the batch, strides or addresses, and all that do must give the same
     * bits. */
    MM67_INVARIANT = 1 << 3,
    /* Nothing but the kernel and the reduce pass writes C, so a module's copies can apply it. */
    MM67_USER_FUNCTION = 1 << 4,
    /* An array of pointers gives A or B, which is then not aligned either; or C or the addend. */
    MM67_INPUT_POINTERS = 1 << 5,
    MM67_OUTPUT_POINTERS = 1 << 6,
    /* Its elements lie otherwise along a line than C's, or C's lines are aligned and its are not.
     */
    MM67_UNLIKE_ADDEND = 1 << 7,
    /* Only a triangle of C is computed. tile_m must be a multiple of tile_n. */
    MM67_C_TRIANGLE = 1 << 8,
    /* A and B are MM67_PAIRED; see base/structure.h. A kernel that accepts it takes both types. */
    MM67_COMPLEX_INPUTS = 1 << 9,
    MM67_BLOCK_SCALES = 1 << 10, /* of A, B or both */
    MM67_GATED = 1 << 11,
    MM67_GROUPED = 1 << 12,
    /* The problem is MM67_IS_ONE_SIDED, and C's col_stride exceeds 1. */
    MM67_STRIDED_OUTPUT = 1 << 13,
    MM67_BOTH_MN_MAJOR = 1 << 14,
    MM67_MN_MAJOR = MM67_ONE_MN_MAJOR | MM67_BOTH_MN_MAJOR,
    MM67_ANY_LAYOUT = MM67_UNALIGNED | MM67_MN_MAJOR,
    /* What finish_and_store of kernels/common/epilogue.cuh serves. */
    MM67_ANY_OUTPUT = MM67_OUTPUT_POINTERS | MM67_UNLIKE_ADDEND | MM67_STRIDED_OUTPUT,
};

struct mm67_product {
    struct mm67_problem problem;
    const struct mm67_target *target;
    int32_t sms; /* that a persistent kernel may fill */
    struct mm67_input a, b;
    struct mm67_output c;
    bool fused;       /* MM67_IS_FUSED */
    bool has_vectors; /* scales or a bias */
    /* MM67_IS_LINEAR, C is strided, and any addend lies a multiple of 16 bytes from it throughout.
     */
    bool linear;
    uint32_t traits;
};

/* Sets the rest of the product from its problem. */
void mm67_classify(struct mm67_product *x, const struct mm67_target *target);

/* Whether steps along that axis keep an address aligned, and TMA can take them. */
static inline bool mm67_is_aligned_stride(int64_t extent, int64_t stride, int32_t element_bytes)
{
    const int64_t limit = INT64_C(1) << 40; /* bytes */
    return extent == 1 || (stride > 0 && stride < limit && stride * element_bytes < limit &&
                           stride * element_bytes % MM67_ALIGNMENT == 0);
}

/* Whether one matrix of the input can be read again and again from L2, while the others pass. */
static inline bool mm67_stays_in_l2(const struct mm67_input *x, const struct mm67_target *target)
{
    return x->bytes <= (double)x->batch * (double)target->l2_bytes / 4;
}

/* The SMs that a persistent kernel may fill. */
static inline int32_t mm67_sms_of(const struct mm67_problem *p, const struct mm67_target *target)
{
    return p->max_sms > 0 && p->max_sms < target->sm_count ? p->max_sms : target->sm_count;
}

#endif
