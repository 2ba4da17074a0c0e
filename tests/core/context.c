/* The choice of a device, the log, memory and progress, on the CPU. */
#include "core.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

START_TEST(the_version_is_the_packages)
{
    ck_assert_str_eq(mm67_version(), PACKAGE_VERSION);
}
END_TEST

START_TEST(the_environment_steers_auto_alone)
{
    mm67_context *ctx;
    setenv("MM67_DEVICE", "CPU", 1);
    ck_assert_ok(mm67_context_create(&ctx, MM67_DEVICE_AUTO));
    ck_assert_int_eq(mm67_context_device(ctx), MM67_DEVICE_CPU);
    ck_assert_ptr_nonnull(strstr(mm67_context_reason(ctx), "MM67_DEVICE"));
    mm67_context_destroy(ctx);

    static const char *const bad[] = {"gpu", "-1", "1x", "99999999999999999999"};
    for (int i = 0; i < TEST_COUNT(bad); i++) {
        setenv("MM67_DEVICE", bad[i], 1);
        ck_assert_fails(mm67_context_create(&ctx, MM67_DEVICE_AUTO), MM67_ERROR_ARGUMENT, bad[i]);
        ck_assert_ptr_null(ctx);
    }
    ck_assert_ok(mm67_context_create(&ctx, MM67_DEVICE_CPU));
    mm67_context_destroy(ctx);

    setenv("MM67_DEVICE", "9999", 1); /* a GPU that was asked for is never replaced by the CPU */
    ck_assert_fails(mm67_context_create(&ctx, MM67_DEVICE_AUTO), MM67_ERROR_NO_DEVICE, "9999");
    unsetenv("MM67_DEVICE");
}
END_TEST

START_TEST(null_and_nonsense_are_refused)
{
    mm67_context *ctx;
    mm67_device_info info;
    ck_assert_fails(mm67_context_create(NULL, 0), MM67_ERROR_ARGUMENT, "ctx is NULL");
    ck_assert_fails(mm67_context_create(&ctx, -3), MM67_ERROR_ARGUMENT, "device is -3");
    ck_assert_fails(mm67_device_count(NULL), MM67_ERROR_ARGUMENT, "count is NULL");
    ck_assert_fails(mm67_device_query(-1, &info, sizeof info), MM67_ERROR_ARGUMENT, "device is -1");
    ck_assert_fails(mm67_gemm(NULL, 1, NULL, NULL, 0, NULL, NULL), MM67_ERROR_ARGUMENT, "ctx is");
    ck_assert_fails(mm67_copy(test_context(), NULL, &info, 1, NULL), MM67_ERROR_ARGUMENT, "to is");
    mm67_context_destroy(NULL);
}
END_TEST

static void *fail_otherwise(void *unused)
{
    mm67_device_count(NULL);
    return unused;
}

START_TEST(each_thread_has_its_own_error)
{
    pthread_t thread;
    mm67_context_create(NULL, 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_otherwise, NULL), 0);
    pthread_join(thread, NULL);
    ck_assert_str_eq(mm67_last_error(), "ctx is NULL");
}
END_TEST

START_TEST(memory_is_aligned_and_copied)
{
    void *data;
    char back[4];
    ck_assert_ok(mm67_alloc(test_context(), &data, sizeof back));
    ck_assert_uint_eq((uintptr_t)data % 256, 0);
    ck_assert_ok(mm67_copy(test_context(), data, "abc", sizeof back, NULL));
    ck_assert_ok(mm67_copy(test_context(), back, data, sizeof back, NULL));
    ck_assert_str_eq(back, "abc");
    ck_assert_ok(mm67_free(test_context(), data));
}
END_TEST

enum { LOG_SIZE = 256 };

static void keep_message(void *user, int level, const char *message)
{
    snprintf(user, LOG_SIZE, "%d %s", level, message);
}

START_TEST(the_log_has_levels)
{
    char log[LOG_SIZE] = "";
    double x[2] = {3, 0};
    const mm67_matrix a = mm67_row_major(x, MM67_F64, 1, 1),
                      c = mm67_row_major(x + 1, MM67_F64, 1, 1);
    mm67_context *ctx = test_context();
    mm67_context_set_log(ctx, MM67_LOG_ERROR, keep_message, log);
    ck_assert_ok(mm67_gemm(ctx, 1, &a, &a, 0, &c, NULL));
    ck_assert_str_eq(log, "");
    mm67_gemm(ctx, 1, &a, NULL, 0, &c, NULL);
    ck_assert_str_eq(log, "1 b is NULL");
    mm67_context_set_log(ctx, MM67_LOG_INFO, keep_message, log);
    ck_assert_ok(mm67_gemm(ctx, 1, &a, &a, 0, &c, NULL));
    ck_assert_ptr_nonnull(strstr(log, mm67_kernel_name(ctx, 0)));
    mm67_context_set_log(ctx, MM67_LOG_DEBUG, NULL, NULL);
    ck_assert_ok(mm67_gemm(ctx, 1, &a, &a, 0, &c, NULL));
}
END_TEST

START_TEST(a_query_fills_the_size_it_is_given)
{
    struct test_call call;
    test_call_init(&call, MM67_F32, 2, 3, 4, 1);
    struct {
        mm67_gemm_info info;
        uint64_t newer;
    } out = {{NULL, 7}, 7};
    mm67_context *ctx = test_context();
    ck_assert_ok(mm67_gemm_query(ctx, 1, &call.a, &call.b, 0, &call.c, NULL, &out.info,
                                 offsetof(mm67_gemm_info, workspace_size)));
    ck_assert_str_eq(out.info.kernel, mm67_kernel_name(ctx, 0));
    ck_assert_uint_eq(out.info.workspace_size, 7);
    ck_assert_ok(mm67_gemm_query(ctx, 1, &call.a, &call.b, 0, &call.c, NULL, (mm67_gemm_info *)&out,
                                 sizeof out));
    ck_assert_uint_eq(out.newer, 0);
}
END_TEST

struct tally {
    int64_t elements, reports;
    double fraction;
};

enum { TALLY_ROWS = 3, TALLY_COLS = 2500 };

static void add_block(void *user, const mm67_progress *block)
{
    struct tally *tally = user;
    ck_assert_int_le(block->first_row + block->rows, TALLY_ROWS);
    ck_assert_int_le(block->first_col + block->cols, TALLY_COLS);
    tally->elements += block->batch * block->rows * block->cols;
    tally->reports++;
    tally->fraction = block->fraction;
}

START_TEST(progress_covers_c_in_the_callers_terms)
{
    static double ones[TALLY_COLS], result[TALLY_ROWS * TALLY_COLS];
    for (int i = 0; i < TALLY_COLS; i++)
        ones[i] = 1;
    const mm67_matrix a = mm67_col_major(ones, MM67_F64, TALLY_ROWS, 1);
    const mm67_matrix b = mm67_col_major(ones, MM67_F64, 1, TALLY_COLS);
    const mm67_matrix c = mm67_col_major(result, MM67_F64, TALLY_ROWS, TALLY_COLS);
    mm67_options options = MM67_OPTIONS_INIT;
    options.progress = add_block;
    for (int i = 0; (options.kernel = mm67_kernel_name(test_context(), i)); i++) {
        struct tally tally = {0};
        options.progress_user = &tally;
        ck_assert_ok(mm67_gemm(test_context(), 1, &a, &b, 1, &c, &options));
        ck_assert_int_eq(tally.elements, TEST_COUNT(result));
        ck_assert_int_gt(tally.reports, 1);
        ck_assert_double_eq(tally.fraction, 1);
        for (int j = 0; j < TEST_COUNT(result); j += 97)
            ck_assert_double_eq(result[j], i + 1);
    }
}
END_TEST

void add_context_tests(TCase *tcase)
{
    tcase_add_test(tcase, the_version_is_the_packages);
    tcase_add_test(tcase, the_environment_steers_auto_alone);
    tcase_add_test(tcase, null_and_nonsense_are_refused);
    tcase_add_test(tcase, each_thread_has_its_own_error);
    tcase_add_test(tcase, memory_is_aligned_and_copied);
    tcase_add_test(tcase, the_log_has_levels);
    tcase_add_test(tcase, a_query_fills_the_size_it_is_given);
    tcase_add_test(tcase, progress_covers_c_in_the_callers_terms);
}
