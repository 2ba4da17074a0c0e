/* Runs a Check suite as one program of `make check`:
 *
 *     int main(void) { return test_run(make_suite()); }
 *
 * Check forks for each test, and CUDA does not survive a fork, so only tests may touch the GPU. */
#ifndef MM67_TESTS_SUPPORT_HARNESS_H
#define MM67_TESTS_SUPPORT_HARNESS_H

#include <check.h>
#include <mm67.h>
#include <string.h>

#define TEST_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { TEST_PASS = 0, TEST_FAIL = 1, TEST_SKIP = 77 }; /* exit statuses, as Automake reads them */

/* Runs and frees the suite. A run in which no test ran is a skip. */
int test_run(Suite *suite);

/* The same, once on each GPU. With none it says why and skips, or fails if MM67_REQUIRE_GPU=1. A
 * GPU that cannot run this build fails. */
int test_run_on_gpus(Suite *suite);

/* Calls `run`, which returns an exit status, for each GPU, under those rules. */
int test_each_gpu(int (*run)(int device, void *user), void *user);

/* The device under test: MM67_DEVICE_CPU except within test_run_on_gpus. */
int test_device(void);

/* A context on that device, made on first use and shared by the rest of the process. */
mm67_context *test_context(void);

/* Adds a test case with a time limit that a busy machine can meet. */
TCase *test_add_tcase(Suite *suite, const char *name);

#define ck_assert_ok(call)                                                                         \
    do {                                                                                           \
        const mm67_status status_ = (call);                                                        \
        ck_assert_msg(status_ == MM67_OK, "%s gave %d: %s", #call, status_, mm67_last_error());    \
    } while (0)

/* The call fails with `status`, and its message contains `text`. */
#define ck_assert_fails(call, status, text)                                                        \
    do {                                                                                           \
        const mm67_status status_ = (call);                                                        \
        ck_assert_msg(status_ == (status) && strstr(mm67_last_error(), text),                      \
                      "%s gave %d (%s), not %s with \"%s\"", #call, status_,                       \
                      status_ == MM67_OK ? "success" : mm67_last_error(), #status, text);          \
    } while (0)

#endif
