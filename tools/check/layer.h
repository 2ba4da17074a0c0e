/* A product with block scales, gating, groups or 4-bit weights, against FP64 sums. The elements are
 * small integers and the scales powers of two, so only an activation and C's type may round. */
#ifndef MM67_TOOLS_CHECK_LAYER_H
#define MM67_TOOLS_CHECK_LAYER_H

#include "check/matrices.h"

enum {
    LAYER_GATED = 1 << 0,
    LAYER_GROUPED = 1 << 1,
    LAYER_SCALED = 1 << 2,
    LAYER_U4 = 1 << 3,
    LAYER_MXFP4 = 1 << 4,
    LAYER_COMBINATIONS = 1 << 5,
};

/* A form is a type from F32 to I8, or then F32 with SPLIT or TF32, with sizes and a layout. */
enum { LAYER_SHAPES = 4, LAYER_TYPES = MM67_I8 - MM67_F32 + 1 };
enum { LAYER_FORMS = (LAYER_TYPES + MM67_PRECISION_TF32) * LAYER_SHAPES };

/* With 4-bit weights, B is their codes. */
enum {
    LAYER_A,
    LAYER_B,
    LAYER_C,
    LAYER_A_SCALE,
    LAYER_B_SCALE,
    LAYER_ZERO,
    LAYER_ENDS,
    LAYER_INPUTS
};

struct layer {
    mm67_context *ctx;
    unsigned features;
    char name[64];
    mm67_type type;
    int32_t precision;
    int64_t m, n, k, matrices;
    bool b_by_columns;

    mm67_matrix x[LAYER_INPUTS], packed; /* on the device; data is NULL in those that it lacks */
    double *expected, *tolerance;        /* for each element of C that belongs to a group */
    int64_t rows;                        /* those */
    char cause[CHECK_CAUSE_BYTES];       /* of the last failure */
};

/* False if those features do not go together, or with the form's type. */
bool layer_choose(struct layer *layer, mm67_context *ctx, unsigned features, int form,
                  int64_t size);
/* Puts the operands on the device, and computes the result. layer_release() follows either way. */
bool layer_make(struct layer *layer);
void layer_release(struct layer *layer);

bool layer_suits(const struct layer *layer, const char *kernel);
/* Returns whether C is right and the memory around it untouched. `kernel` may be NULL. */
bool layer_run(struct layer *layer, const char *kernel);

#endif
