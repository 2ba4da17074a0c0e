/* One shape's operands, the call of libmm67 on them, and the check of a result against FP64. */
#ifndef MM67_BENCH_PRODUCT_H
#define MM67_BENCH_PRODUCT_H

#include "bench/input.h"

/* cuBLASLt takes block scales for a multiple of so many rows, so such an A and C have spare ones.
 */
enum { BENCH_SCALED_ROWS = 4 };

/* In a rank-k update B is a view of A, and in a solve C is B. Beside packed weights, B is the same
 * ones in A's type, for the peer. */
struct bench_operands {
    mm67_matrix a, b, c;
    void **pointers; /* on the device: to each matrix of A, then of B, then of C; or NULL */
    mm67_matrix a_scale, b_scale, packed; /* data is NULL without that feature */
    int32_t *group_ends;
    int set;
};

/* Makes them dense operands of the shape, at the addresses that they have. */
void bench_operands_shape(struct bench_operands *x, const struct bench_shape *shape);

enum bench_bias { BENCH_BIAS_NONE, BENCH_BIAS_ROW /* 1 x n */, BENCH_BIAS_COLUMN /* m x 1 */ };

struct bench_epilogue {
    bool scales; /* for rows and for columns */
    enum bench_bias bias;
    int32_t activation;
    const char *module; /* a user's epilogue that does those two, with the bias as its data */
};

static inline bool bench_is_fused(const struct bench_epilogue *e)
{
    return e->scales || e->bias != BENCH_BIAS_NONE || e->activation != MM67_ACTIVATION_NONE;
}

enum { BENCH_SAMPLE_RUNS = 64, BENCH_SAMPLE_WIDTH = 16 };

/* Neighbouring elements in one row of C. */
struct bench_sample {
    int64_t batch, row, col;                 /* of the first */
    int64_t matrix;                          /* of B */
    double expected[2 * BENCH_SAMPLE_WIDTH]; /* each part of each */
};

struct bench_product {
    const struct bench_rig *rig;
    const struct bench_shape *shape;
    struct bench_epilogue epilogue;
    mm67_matrix row_scale, col_scale, bias; /* in C's type; data is NULL in those not asked for */
    struct bench_operands first;
    struct bench_input inputs[2];  /* only normal ones outlast bench_product_make() */
    int sets;                      /* copies of the operands, to rotate through */
    size_t a_step, b_step, c_step; /* bytes from one set to the next */
    size_t a_scale_step, b_scale_step;
    int width;    /* of each sample */
    double scale; /* the samples' norm if no terms cancelled by chance */
    struct bench_sample samples[BENCH_SAMPLE_RUNS];
};

struct bench_verdict {
    double error; /* normwise and relative, over the samples */
    bool correct;
};

/* Lays the operands out in the rig's arena, fills the inputs and computes the samples. */
bool bench_product_make(struct bench_product *product, struct bench_rig *rig,
                        const struct bench_shape *shape, const struct bench_epilogue *epilogue);
struct bench_operands bench_product_set(const struct bench_product *product, int set);
/* An element of a scale, which is near 1, or of the bias, which is as large as the product. */
double bench_vector_element(const struct bench_product *product, const mm67_matrix *vector,
                            int64_t index);
/* Enqueues the shape's operation on a set, or only queries it if there is an `info` to fill. */
mm67_status bench_product_call(const struct bench_product *product, const struct bench_operands *x,
                               mm67_options options, mm67_gemm_info *info);
/* Before a call that is to be judged: fills C with NaN, or restores the right-hand sides. */
bool bench_product_reset(const struct bench_product *product);
/* Judges the first set's C, after the work on the rig's stream. */
bool bench_product_check(const struct bench_product *product, struct bench_verdict *verdict);

#endif
