/* The parts of the test program `core`, none of which needs a GPU. */
#ifndef MM67_TESTS_CORE_CORE_H
#define MM67_TESTS_CORE_CORE_H

#include "api/normalise.h"
#include "base/transform.h"
#include "support/data.h"
#include "support/harness.h"

void add_context_tests(TCase *tcase);
void add_convert_tests(TCase *tcase);
void add_model_tests(TCase *tcase);
void add_normalise_tests(TCase *tcase);
void add_overlap_tests(TCase *tcase);
void add_staging_tests(TCase *tcase);
void add_stream_copy_tests(TCase *tcase);
void add_validate_tests(TCase *tcase);

/* A product of dense row-major matrices at addresses that are far apart and never touched. */
struct test_call {
    mm67_matrix a, b, c;
    struct mm67_arguments arguments;
};

void test_call_init(struct test_call *call, mm67_type type, int64_t m, int64_t n, int64_t k,
                    int64_t batch);
/* Asserts that the call is valid. */
struct mm67_problem test_call_problem(const struct test_call *call);

/* The index-th of those addresses; 0 to 2 are the call's. */
void *test_address(int index);

#endif
