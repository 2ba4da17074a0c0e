/* The benchmark's inputs are what its method says, and its check tells right from wrong. */
#include <math.h>
#include <stdlib.h>

#include "bench/fixture.h"
#include "bench/routing.h"
#include "support/data.h"

static const struct bench_epilogue plain = {0};
static const char *const types[] = {"bf16", "f16",  "f32",  "split", "tf32",
                                    "f64",  "e4m3", "e5m2", "i8"};

static bool is_correct(const struct bench_product *p)
{
    struct bench_verdict verdict;

    ck_assert(bench_product_check(p, &verdict));
    return verdict.correct;
}

START_TEST(inputs_are_normal_to_the_last_set)
{
    const struct bench_product *p = make_product("f32", "300", "nn", 1, plain);
    struct bench_operands x = bench_product_set(p, p->sets - 1);
    const mm67_matrix *input = _i ? &x.a : &x.b;
    double sum = 0, squares = 0, fourths = 0, count = 300 * 300;

    ck_assert_double_ge(p->sets * bench_bytes(p->shape), 199e6);
    for (int i = 0; i < count; i++) {
        double value = test_get(input, 0, i / 300, i % 300);
        sum += value;
        squares += pow(value, 2);
        fourths += pow(value, 4);
    }
    ck_assert_double_eq_tol(sum / count, 0, 0.02);
    ck_assert_double_eq_tol(squares / count, 1, 0.03);
    ck_assert_double_eq_tol(fourths / count, 3, 0.2);
}

START_TEST(one_wrong_corner_is_found)
{
    const struct bench_product *p = make_product(types[_i], "37x45x50", "tn", 2, plain);
    const mm67_matrix *c = &p->first.c;

    for (int corner = 0; corner < 8; corner++) {
        int64_t batch = corner & 1, row = corner & 2 ? 36 : 0, col = corner & 4 ? 44 : 0;
        multiply(p, &p->first, plain);
        ck_assert(is_correct(p));
        test_set(c, batch, row, col, test_get(c, batch, row, col) + sqrt(50));
        ck_assert(!is_correct(p));
    }
}

/* In the imaginary part, and in the corner that a triangle shares with every other result. */
START_TEST(each_operation_is_checked)
{
    struct bench_shape shape =
        shape_of(_i % 2 ? "cf32" : "cf64", "37x45x50", _i % 2 ? "tt" : "nn", 2);
    ck_assert_ptr_null(bench_parse_operation(bench_operation_names[_i / 2], &shape));
    const struct bench_product *p = product_of(shape, plain);
    const mm67_matrix *c = &p->first.c;
    const mm67_matrix parts = mm67_row_major(c->data, element_real_type(c->type), 1, INT32_MAX);

    ck_assert(bench_product_reset(p));
    ck_assert(!is_correct(p));
    multiply(p, &p->first, plain);
    ck_assert(is_correct(p));
    const int64_t at = 2 * (c->batch_stride + 36 * c->row_stride) + 1;
    test_set(&parts, 0, 0, at, test_get(&parts, 0, 0, at) + 0.1);
    ck_assert(!is_correct(p));
}

START_TEST(repeated_solves_keep_their_size)
{
    struct bench_shape shape = shape_of("f32", "64x4x1", "nn", 1);
    bench_parse_operation("trsm", &shape);
    const struct bench_product *p = product_of(shape, plain);
    const struct bench_operands last = bench_product_set(p, p->sets - 1);

    for (int i = 0; i < 100; i++)
        multiply(p, &last, plain);
    const double size = fabs(test_get(&last.b, 0, 63, 0));
    ck_assert(size > 1e-3 && size < 1e3);
}

/* In A of the last set, which is stored transposed. */
START_TEST(data_are_of_their_kind)
{
    enum { SIDE = 300 };
    static const struct {
        double zeros, least_largest, most_largest; /* shares of the elements; their magnitude */
    } kinds[BENCH_DATA_KINDS] = {
        [BENCH_NORMAL] = {0, 3, 6},       [BENCH_RELU] = {0.5, 3, 6},
        [BENCH_SOFTMAX] = {0, 0.9, 1},    [BENCH_OUTLIERS] = {0, 300, 900},
        [BENCH_TRIANGULAR] = {0.5, 3, 6}, [BENCH_SPARSE] = {0.95, 3, 6},
        [BENCH_AWKWARD] = {0, 3, 6},      [BENCH_GRADED] = {0, 0x1p41, 0x1p43}};
    struct bench_shape shape = shape_of("f32", "300", "tn", 2);
    shape.data[0] = (enum bench_data)_i;
    const struct bench_product *p = product_of(shape, plain);
    const mm67_matrix a = bench_product_set(p, p->sets - 1).a;
    double zeros = 0, largest = 0, middle_sum = 0;

    for (int i = 0; i < SIDE * SIDE; i++) {
        const double x = test_get(&a, 1, i / SIDE, i % SIDE);
        zeros += x == 0;
        largest = fmax(largest, fabs(x));
        middle_sum += i / SIDE == SIDE / 2 ? fabs(x) : 0;
    }
    ck_assert_double_eq_tol(zeros / SIDE / SIDE, kinds[_i].zeros, 0.01);
    ck_assert(largest >= kinds[_i].least_largest && largest <= kinds[_i].most_largest);
    ck_assert_int_eq(fabs(middle_sum - 1) < 1e-6, _i == BENCH_SOFTMAX);
    ck_assert_int_eq(middle_sum < 1e-20, _i == BENCH_AWKWARD);
    multiply(p, &p->first, plain);
    ck_assert(is_correct(p));
}

START_TEST(an_unwritten_result_is_found)
{
    const struct bench_product *p = make_product(types[_i], "20", "nn", 1, plain);

    multiply(p, &p->first, plain);
    ck_assert(bench_poison(&rig, p->first.c.data, p->c_step));
    ck_assert(!is_correct(p));
}

/* The inputs are longer than the tables that they repeat. */
START_TEST(a_lost_tail_of_a_long_sum_is_found)
{
    const struct bench_product *p = make_product("bf16", "8x8x70000", "nt", 1, plain);
    struct bench_operands cut = p->first;

    multiply(p, &p->first, plain);
    ck_assert(is_correct(p));
    cut.a.cols = cut.b.rows = 70000 - 64;
    multiply(p, &cut, plain);
    ck_assert(!is_correct(p));
}

START_TEST(ten_bits_do_not_pass_for_f32)
{
    const struct bench_product *p = make_product("f32", "16x16x4096", "nn", 1, plain);
    const mm67_matrix *a = &p->first.a;

    for (int row = 0; row < a->rows; row++)
        for (int col = 0; col < a->cols; col++)
            test_set(a, 0, row, col, test_round(MM67_F16, test_get(a, 0, row, col)));
    multiply(p, &p->first, plain);
    ck_assert(!is_correct(p));
}

START_TEST(each_part_of_an_epilogue_is_checked)
{
    struct bench_epilogue all = {true, _i % 2 ? BENCH_BIAS_ROW : BENCH_BIAS_COLUMN, _i, NULL};
    struct bench_epilogue partial[] = {
        {false, all.bias, all.activation, NULL},
        {true, BENCH_BIAS_NONE, all.activation, NULL},
        {true, all.bias, all.activation - 1, NULL},
    };
    const struct bench_product *p = make_product("f32", "30x40x5", "nn", 2, all);

    multiply(p, &p->first, all);
    ck_assert(is_correct(p));
    for (int i = 0; i < TEST_COUNT(partial); i++) {
        multiply(p, &p->first, partial[i]);
        ck_assert(!is_correct(p));
    }
}

START_TEST(a_routing_is_uneven_and_has_empty_groups)
{
    static const char *const sizes[] = {"8192x1x1", "1000000x1x1"};
    const struct bench_shape shape = shape_of("f32+grouped", sizes[_i], "nt", 128);
    const struct bench_shape other = shape_of("f32+grouped:1", sizes[_i], "nt", 128);
    int32_t *ends = bench_route(&shape), *again = bench_route(&shape),
            *others = bench_route(&other);
    int64_t most = 0;

    for (int g = 0; g < 128; g++) {
        const int64_t rows = ends[g] - bench_group_start(ends, g);
        ck_assert_int_ge(rows, 0);
        most = rows > most ? rows : most;
    }
    ck_assert_int_eq(ends[127], shape.m);
    ck_assert_int_gt(most, 3 * shape.m / 128);
    ck_assert_int_eq(bench_matrices_read(&shape), 112);
    ck_assert_mem_eq(ends, again, sizeof(int32_t[128]));
    ck_assert_mem_ne(ends, others, sizeof(int32_t[128]));
    free(ends);
    free(again);
    free(others);
}

/* Each product is computed rightly, and then with one feature amiss. */
START_TEST(each_feature_is_checked)
{
    static const char *const layers[] = {"e4m3+scaled", "e4m3+scaled", "f16+gated", "bf16+grouped",
                                         "bf16+mxfp4+grouped"};
    const struct bench_product *p = make_product(layers[_i], "40x256x256", "nt", 4, plain);
    struct bench_operands x = p->first;
    struct bench_epilogue epilogue = p->epilogue;

    multiply(p, &x, epilogue);
    ck_assert(is_correct(p));
    if (_i == 0)
        x.a_scale.col_stride = 0;
    else if (_i == 1)
        x.b_scale.col_stride = 0;
    else if (_i == 2)
        epilogue.activation = MM67_ACTIVATION_GELU;
    else
        x.group_ends[1]++;
    multiply(p, &x, epilogue);
    ck_assert(!is_correct(p));
}

int main(void)
{
    Suite *suite = suite_create("bench check");
    TCase *tests = test_add_tcase(suite, "cpu");

    tcase_add_checked_fixture(tests, open_rig, close_rig);
    tcase_add_loop_test(tests, inputs_are_normal_to_the_last_set, 0, 2);
    tcase_add_loop_test(tests, one_wrong_corner_is_found, 0, TEST_COUNT(types));
    tcase_add_loop_test(tests, each_operation_is_checked, 0, 2 * BENCH_OPERATIONS);
    tcase_add_test(tests, repeated_solves_keep_their_size);
    tcase_add_loop_test(tests, data_are_of_their_kind, 0, BENCH_DATA_KINDS);
    tcase_add_loop_test(tests, an_unwritten_result_is_found, 0, TEST_COUNT(types));
    tcase_add_test(tests, a_lost_tail_of_a_long_sum_is_found);
    tcase_add_test(tests, ten_bits_do_not_pass_for_f32);
    tcase_add_loop_test(tests, each_part_of_an_epilogue_is_checked, MM67_ACTIVATION_RELU,
                        MM67_ACTIVATION_SILU + 1);
    tcase_add_loop_test(tests, a_routing_is_uneven_and_has_empty_groups, 0, 2);
    tcase_add_loop_test(tests, each_feature_is_checked, 0, 5);
    return test_run(suite);
}
