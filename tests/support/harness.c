#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIME_LIMIT_SECONDS = 120, MOST_GPUS = 64, PROBE_NONE = 100, PROBE_BROKEN = 101 };

static int device_under_test = MM67_DEVICE_CPU;

int test_device(void)
{
    return device_under_test;
}

mm67_context *test_context(void)
{
    static mm67_context *ctx;
    if (ctx && mm67_context_device(ctx) != device_under_test) {
        mm67_context_destroy(ctx);
        ctx = NULL;
    }
    if (!ctx)
        ck_assert_ok(mm67_context_create(&ctx, device_under_test));
    return ctx;
}

TCase *test_add_tcase(Suite *suite, const char *name)
{
    TCase *tcase = tcase_create(name);
    tcase_set_timeout(tcase, TIME_LIMIT_SECONDS);
    suite_add_tcase(suite, tcase);
    return tcase;
}

/* A runner's counts accumulate over its runs. */
static int run_suite(int device, void *runner)
{
    const int ran = srunner_ntests_run(runner);
    const int failed = srunner_ntests_failed(runner);
    device_under_test = device;
    srunner_run_all(runner, CK_ENV);
    if (srunner_ntests_failed(runner) > failed)
        return TEST_FAIL;
    return srunner_ntests_run(runner) > ran ? TEST_PASS : TEST_SKIP;
}

/* The number of GPUs, or PROBE_*. */
static int probe_gpus(void)
{
    const char *required = getenv("MM67_REQUIRE_GPU");
    int count = 0;
    const mm67_status status = mm67_device_count(&count);
    if (status == MM67_OK)
        return count < MOST_GPUS ? count : MOST_GPUS;
    if (status != MM67_ERROR_NO_DEVICE) {
        printf("FAIL: cannot count the GPUs: %s\n", mm67_last_error());
        return PROBE_BROKEN;
    }
    if (required && strcmp(required, "1") == 0) {
        printf("FAIL: MM67_REQUIRE_GPU=1, but %s\n", mm67_last_error());
        return PROBE_BROKEN;
    }
    printf("SKIP: %s\n", mm67_last_error());
    return PROBE_NONE;
}

/* Leaves the driver unstarted in this process. */
static int probe_gpus_in_child(void)
{
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        const int result = probe_gpus();
        (void)fflush(NULL);
        _exit(result);
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status))
        return WEXITSTATUS(status);
    printf("FAIL: the process that looks for GPUs did not finish\n");
    return PROBE_BROKEN;
}

int test_each_gpu(int (*run)(int device, void *user), void *user)
{
    const int count = probe_gpus_in_child();
    int result = count == PROBE_BROKEN ? TEST_FAIL : TEST_SKIP;
    for (int device = 0; count <= MOST_GPUS && device < count; device++) {
        printf("GPU %d\n", device);
        (void)fflush(NULL);
        const int status = run(device, user);
        if (result != TEST_FAIL && status != TEST_SKIP)
            result = status;
    }
    return result;
}

int test_run(Suite *suite)
{
    SRunner *runner = srunner_create(suite);
    const int result = run_suite(MM67_DEVICE_CPU, runner);
    srunner_free(runner);
    return result;
}

int test_run_on_gpus(Suite *suite)
{
    SRunner *runner = srunner_create(suite);
    const int result = test_each_gpu(run_suite, runner);
    srunner_free(runner);
    return result;
}
