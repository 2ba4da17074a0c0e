/* The tests of MM67_PRECISION_EMULATED that need no GPU. */
#ifndef MM67_TESTS_EMULATED_CPU_H
#define MM67_TESTS_EMULATED_CPU_H

#include "support/harness.h"

void add_arithmetic_tests(Suite *suite);
void add_planning_tests(Suite *suite);

#endif
