/* The promises of struct mm67_problem. */
#include "core.h"

#define ck_assert_strides(x, rows, cols, batch)                                                    \
    ck_assert_msg((x).row_stride == (rows) && (x).col_stride == (cols) &&                          \
                      (x).batch_stride == (batch),                                                 \
                  #x " has strides %lld, %lld, %lld", (long long)(x).row_stride,                   \
                  (long long)(x).col_stride, (long long)(x).batch_stride)

static void make_c_column_major(struct test_call *call)
{
    call->c.row_stride = 1;
    call->c.col_stride = call->c.rows;
}

START_TEST(a_column_major_c_is_transposed)
{
    struct test_call call;
    const mm67_matrix per_row = mm67_row_major(test_address(3), MM67_F32, 4, 1);
    test_call_init(&call, MM67_F32, 4, 5, 6, 1);
    make_c_column_major(&call);
    call.arguments.options.row_scale = call.arguments.options.bias = &per_row;
    const struct mm67_problem p = test_call_problem(&call);
    ck_assert(p.transposed && p.m == 5 && p.n == 4 && p.k == 6);
    ck_assert(p.a.data == call.b.data && p.b.data == call.a.data);
    ck_assert(!p.row_scale.data && p.col_scale.data == per_row.data);
    ck_assert_strides(p.a, 1, 5, 0);
    ck_assert_strides(p.b, 1, 6, 0);
    ck_assert_strides(p.c, 4, 1, 0);
    ck_assert_strides(p.col_scale, 0, 1, 0);
    ck_assert_strides(p.bias, 0, 1, 0);
}
END_TEST

START_TEST(axes_of_one_have_no_stride)
{
    struct test_call call;
    test_call_init(&call, MM67_F16, 1, 5, 1, 3);
    call.b.batch = 1;
    call.arguments.options.precision = MM67_PRECISION_TF32;
    const struct mm67_problem p = test_call_problem(&call);
    ck_assert(!p.transposed && p.precision == MM67_PRECISION_DEFAULT);
    ck_assert_strides(p.a, 0, 0, 1);
    ck_assert_strides(p.b, 0, 1, 0);
    ck_assert_strides(p.c, 0, 1, 5);
}
END_TEST

START_TEST(alpha_0_and_k_0_are_one_case)
{
    struct test_call call;
    const mm67_matrix one = mm67_row_major(test_address(3), MM67_F32, 1, 1);
    test_call_init(&call, MM67_BF16, 4, 5, _i ? 6 : 0, 1);
    call.arguments.alpha = _i ? 0 : 2;
    call.arguments.options.row_scale = call.arguments.options.bias = &one;
    const struct mm67_problem p = test_call_problem(&call);
    ck_assert(p.k == 0 && p.alpha == 0 && p.a.type == MM67_BF16);
    ck_assert(!p.a.data && !p.b.data && !p.row_scale.data && p.bias.data);
}
END_TEST

static struct mm67_problem folded(const struct test_call *call)
{
    struct mm67_problem p = test_call_problem(call);
    mm67_fold_batch(&p);
    return p;
}

static void share_b(struct test_call *call, int64_t m)
{
    test_call_init(call, MM67_F32, m, 5, 6, 3);
    call->b.batch = 1;
}

START_TEST(a_batch_with_a_shared_b_folds)
{
    struct test_call call;
    mm67_matrix scale = mm67_batched(mm67_row_major(test_address(3), MM67_F32, 4, 1), 3, 4);
    share_b(&call, 4);
    call.arguments.options.row_scale = &scale;
    struct mm67_problem p = folded(&call);
    ck_assert(p.m == 12 && p.batch == 1);
    ck_assert_strides(p.a, 6, 1, 0);
    ck_assert_strides(p.row_scale, 1, 0, 0);

    share_b(&call, 1); /* single rows, which lie side by side as the columns of C */
    call.c.batch_stride = 1;
    call.c.col_stride = 3;
    p = folded(&call);
    ck_assert(p.transposed && p.m == 5 && p.n == 3 && p.batch == 1);
    ck_assert_strides(p.c, 3, 1, 0);
    ck_assert_strides(p.b, 1, 6, 0);
}
END_TEST

START_TEST(other_batches_do_not)
{
    struct test_call call;
    share_b(&call, 4);
    call.c.batch_stride++;
    ck_assert_int_eq(folded(&call).batch, 3);

    const mm67_matrix per_row = mm67_row_major(test_address(3), MM67_F32, 4, 1);
    share_b(&call, 4);
    call.arguments.options.bias = &per_row;
    ck_assert_int_eq(folded(&call).batch, 3);

    const mm67_matrix rows = mm67_batched(mm67_row_major(test_address(3), MM67_F32, 1, 5), 3, 5);
    share_b(&call, 1);
    call.arguments.options.bias = &rows;
    ck_assert_int_eq(folded(&call).batch, 3);

    /* A shared A folds into the caller's n, on which invariant bits may depend. */
    test_call_init(&call, MM67_F32, 4, 5, 6, 3);
    make_c_column_major(&call);
    call.a.batch = 1;
    call.b.row_stride = 1;
    call.b.col_stride = 6;
    ck_assert_int_eq(folded(&call).batch, 1);
    call.arguments.options.flags = MM67_FLAG_BATCH_INVARIANT;
    ck_assert_int_eq(folded(&call).batch, 3);
}
END_TEST

void add_normalise_tests(TCase *tcase)
{
    tcase_add_test(tcase, a_column_major_c_is_transposed);
    tcase_add_test(tcase, axes_of_one_have_no_stride);
    tcase_add_loop_test(tcase, alpha_0_and_k_0_are_one_case, 0, 2);
    tcase_add_test(tcase, a_batch_with_a_shared_b_folds);
    tcase_add_test(tcase, other_batches_do_not);
}
