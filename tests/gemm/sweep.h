/* Runs one kernel's cases on many threads. The threads share the making and judging of data, and
 * take turns to launch, so that a fault or a hang belongs to one case. */
#ifndef MM67_TESTS_GEMM_SWEEP_H
#define MM67_TESTS_GEMM_SWEEP_H

#include "gemm/cases.h"

enum { MOST_THREADS = 16, CASE_TEXT_BYTES = 1024 };

struct settings {
    const char *program;         /* for replay commands */
    const char *kernels, *cases; /* shell patterns, separated by spaces or commas */
    uint64_t seed;
    unsigned timeout; /* seconds for one launch, after which SIGALRM ends the process */
    bool small;
};

/* Starts with `settings`, `in_flight` and each product's `ctx` set. */
struct sweep {
    const struct settings *settings;
    char *in_flight; /* CASE_TEXT_BYTES: the case being launched, or "" */
    struct test_product products[MOST_THREADS];
};

struct outcome {
    int ran, failed;
};

/* `kernel` is NULL for the planner's choice. Prints a line, or the failures. Ends the process with
 * TEST_FAIL if the device faults, since no later call could succeed. */
struct outcome sweep_kernel(struct sweep *sweep, const char *kernel);

bool matches_any(const char *patterns, const char *name);

/* What stands for the planner's choice among kernel names. */
#define PLANNER_NAME "auto"

#endif
