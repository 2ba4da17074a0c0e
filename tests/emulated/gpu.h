/* The tests of MM67_PRECISION_EMULATED on a GPU. */
#ifndef MM67_TESTS_EMULATED_GPU_H
#define MM67_TESTS_EMULATED_GPU_H

#include "gpu/fixture.h"

/* Naming one forces the emulation. Way 0 is the card's own, and 1 that of any card. */
enum { WAYS = 2 };
const char *emulating_kernel(int way);

/* Whether a kernel that mm67_gemm_query has named for F64 multiplies residues. */
bool is_emulating(const char *kernel);

/* Makes the planner take the card for one with slow FP64, so that it emulates small products too,
 * and perhaps for one without the Hopper kernels. Returns the target to put back. */
struct mm67_target pretend_slow_f64(bool keeps_sm90a);
void restore_target(struct mm67_target target);

void add_accuracy_tests(Suite *suite);
void add_call_tests(Suite *suite);
void add_lapack_tests(Suite *suite);

#endif
