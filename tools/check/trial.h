/* One call against the CPU. The inputs are small integers, whose sums are exact in every type and
 * precision, so the result must equal the reference rounded to C's type. Only a solve and EMULATED
 * may round. */
#ifndef MM67_TOOLS_CHECK_TRIAL_H
#define MM67_TOOLS_CHECK_TRIAL_H

#include "check/matrices.h"

enum { TRIAL_LARGEST_SIZE = 4096 };

/* TRIAL_POINTERS takes the halves of A and C as a batch, given by arrays of pointers. */
enum trial_operation {
    TRIAL_GEMM,
    TRIAL_POINTERS,
    TRIAL_SYRK,
    TRIAL_HERK,
    TRIAL_TRSM,
    TRIAL_OPERATIONS
};

struct trial {
    mm67_context *ctx;
    enum trial_operation operation;
    int64_t m, n, k;
    mm67_matrix a, b, c;
    mm67_options options;
    char cause[CHECK_CAUSE_BYTES]; /* of the last failure */
};

/* A's and B's values, and their product; kept from one trial to the next of the same shape. */
struct reference {
    enum trial_operation operation;
    int64_t m, n, k, parts; /* a complex element has two parts */
    int8_t *a, *b;
    int32_t *c;
};

/* Finds a product of `type` that the kernel accepts: size^3 if it can, else a thinner or smaller
 * one. `kernel` is NULL for the planner's choice. MM67_ERROR_UNSUPPORTED means that there is none.
 */
mm67_status trial_choose(struct trial *trial, const char *kernel, mm67_type type, int64_t size);

/* The kernel with which the device emulates a large product of that type, or NULL. */
const char *trial_emulating_kernel(mm67_context *ctx, mm67_type type);

/* Runs the chosen product. Returns whether C is right and the padding around it untouched. */
bool trial_run(struct trial *trial, struct reference *reference);

void reference_release(struct reference *reference);

#endif
