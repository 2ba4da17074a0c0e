/* What mm67_gemm refuses, and in which words. The addresses are not mapped, so a call that touched
 * C or anything else would crash. */
#include "core.h"

#include <stdio.h>

static struct test_call call;
static mm67_options *const options = &call.arguments.options;

static void reset(void)
{
    test_call_init(&call, MM67_F32, 4, 5, 6, 2);
}

static mm67_status multiply(const mm67_options *given)
{
    const struct mm67_arguments *x = &call.arguments;
    return mm67_gemm(test_context(), x->alpha, x->a, x->b, x->beta, x->c, given);
}

static mm67_status query(const mm67_options *given)
{
    const struct mm67_arguments *x = &call.arguments;
    mm67_gemm_info info;
    return mm67_gemm_query(test_context(), x->alpha, x->a, x->b, x->beta, x->c, given, &info,
                           sizeof info);
}

#define REFUSED(change, text)                                                                      \
    do {                                                                                           \
        reset();                                                                                   \
        change;                                                                                    \
        ck_assert_fails(multiply(options), MM67_ERROR_ARGUMENT, text);                             \
        ck_assert_fails(query(options), MM67_ERROR_ARGUMENT, text);                                \
    } while (0)

#define ACCEPTED(change)                                                                           \
    do {                                                                                           \
        reset();                                                                                   \
        change;                                                                                    \
        ck_assert_ok(query(options));                                                              \
    } while (0)

START_TEST(views)
{
    REFUSED(call.arguments.b = NULL, "b is NULL");
    REFUSED(call.a.data = NULL, "a.data is NULL");
    REFUSED(call.c.data = (char *)call.c.data + 2, "aligned to 4 bytes");
    REFUSED(call.a.rows = -4, "a.rows is -4");
    REFUSED(call.b.col_stride = -1, "b.col_stride is -1");
    REFUSED(call.c.batch_stride = -20, "c.batch_stride is -20");
    REFUSED(call.c.batch = 0, "c.batch is 0");
    REFUSED(call.a.type = 14, "a.type is 14");
    REFUSED(call.a.type = MM67_U4, "a.type is u4, which only the B");
    REFUSED(call.a.type = call.b.type = MM67_U8, "a.type is u8, which only mm67_pack");
    REFUSED(call.b.memory = 5, "b.memory is 5");
    REFUSED(call.a.row_stride = INT64_MAX / 2, "a overflows");
    REFUSED(call.b.batch_stride = INT64_MAX / 3, "b overflows");
    REFUSED(call.c.data = (void *)(UINTPTR_MAX - 15), "c overflows");
    ACCEPTED(call.a.row_stride = call.a.col_stride = call.b.batch_stride = 0);
}
END_TEST

START_TEST(shapes)
{
    REFUSED(call.b.rows = 7, "b.rows is 7 but a.cols is 6");
    REFUSED(call.c.rows = 3, "c.rows is 3 but a.rows is 4");
    REFUSED(call.c.cols = 0, "c.cols is 0 but b.cols is 5");
    REFUSED(call.a.batch = 3, "a.batch is 3 but c.batch is 2");
    REFUSED(call.c.batch = 1, "a.batch is 2 but c.batch is 1");
    ACCEPTED(call.a.batch = 1);
}
END_TEST

START_TEST(an_output_apart_from_c)
{
    mm67_matrix d;
#define APART                                                                                      \
    d = call.c;                                                                                    \
    d.data = (char *)d.data + 4096;                                                                \
    options->output = &d;                                                                          \
    call.arguments.beta = 1
    ACCEPTED(APART);
    ACCEPTED(APART; d = call.c);
    ACCEPTED(APART; call.c.batch = 1; call.c.row_stride = 0);
    ACCEPTED(APART; call.arguments.beta = 0; call.c.data = NULL);
    REFUSED(APART; call.c.data = NULL, "c.data is NULL");
    REFUSED(APART; d.rows = 3, "options.output.rows is 3 but c.rows is 4");
    REFUSED(APART; d.type = MM67_F16, "options.output.type is f16 but c.type is f32");
    REFUSED(APART; d.batch = 1, "a.batch is 2 but options.output.batch is 1");
    REFUSED(APART; d.row_stride = 0, "options.output overlaps itself");
    REFUSED(APART; d.data = (char *)call.c.data + 4, ") overlaps c (");
    REFUSED(APART; d.data = call.a.data, ") overlaps a (");
}
END_TEST

START_TEST(what_the_device_holds)
{
#define POINTERS(x)                                                                                \
    call.x.memory = MM67_MEMORY_POINTERS;                                                          \
    call.x.batch_stride = 1
    ACCEPTED(POINTERS(a); POINTERS(c); call.a.data = call.c.data);
    REFUSED(POINTERS(a);
            call.a.data = (char *)call.a.data + 4, "array of pointers must be aligned");
    REFUSED(POINTERS(b); call.b.batch_stride = INT64_MAX / 8, "b overflows");
    REFUSED(POINTERS(c); call.c.batch_stride = 0, "c overlaps itself");
    REFUSED(POINTERS(c); call.c.row_stride = 2, "c overlaps itself");
    REFUSED(POINTERS(b); options->bias = &call.b, "options.bias.memory");
    ACCEPTED(options->device_alpha = options->device_beta = call.b.data);
    REFUSED(options->device_beta = (char *)call.b.data + 2, "options.device_beta is");
    REFUSED(options->device_alpha = call.b.data; call.arguments.alpha = 0;
            call.a.data = NULL, "a.data is NULL");
    REFUSED(test_call_init(&call, MM67_I8, 4, 5, 6, 1);
            options->device_alpha = call.b.data, "c.type is i32");
}
END_TEST

START_TEST(what_is_not_read_may_be_anything)
{
    ACCEPTED(call.arguments.alpha = 0; call.a.data = NULL; call.b.data = call.c.data);
    ACCEPTED(call.a.cols = call.b.rows = 0; call.a.data = call.b.data = NULL);
    ACCEPTED(call.a.rows = call.c.rows = 0; call.c.data = NULL);
    ck_assert_ok(multiply(NULL));
}
END_TEST

START_TEST(types)
{
    static const char *const valid = "f32>f32 f64>f64 f16>f32 f16>f16 bf16>f32 bf16>bf16 "
                                     "e4m3>f32 e4m3>f16 e4m3>bf16 e5m2>f32 e5m2>f16 e5m2>bf16 "
                                     "i8>f32 i8>f16 i8>bf16 i8>i32 ";
    char accepted[512] = "";
    size_t length = 0;
    reset();
    for (call.a.type = MM67_F32; call.a.type <= MM67_I32; call.a.type++)
        for (call.c.type = MM67_F32; call.c.type <= MM67_I32; call.c.type++) {
            call.b.type = call.a.type;
            if (query(NULL) == MM67_OK)
                length +=
                    (size_t)snprintf(accepted + length, sizeof accepted - length, "%s>%s ",
                                     mm67_type_name(call.a.type), mm67_type_name(call.c.type));
        }
    ck_assert_str_eq(accepted, valid);
    REFUSED(call.b.type = MM67_F16, "b.type is f16 but a.type is f32");
    REFUSED(call.c.type = MM67_F64, "c.type is f64, but a product of f32 gives f32");
}
END_TEST

START_TEST(exact_products)
{
#define EXACT test_call_init(&call, MM67_I8, 4, 5, 6, 1)
    REFUSED(EXACT; call.arguments.alpha = 2, "alpha is 2");
    REFUSED(EXACT; call.arguments.beta = 0.5, "beta is 0.5");
    REFUSED(EXACT; options->activation = MM67_ACTIVATION_RELU, "activation");
    ACCEPTED(EXACT; call.arguments.beta = 1);
    ACCEPTED(EXACT; call.c.type = MM67_BF16; call.arguments.alpha = 2);
}
END_TEST

START_TEST(scales_and_bias)
{
    const mm67_matrix column = mm67_row_major(test_address(3), MM67_F32, 4, 1);
    const mm67_matrix row = mm67_row_major(test_address(3), MM67_F32, 1, 5);
    const mm67_matrix one = mm67_row_major(test_address(3), MM67_F32, 1, 1);
    mm67_matrix x = row;
    ACCEPTED(options->row_scale = &column; options->col_scale = options->bias = &row);
    ACCEPTED(options->row_scale = options->col_scale = &one; options->bias = &column);
    REFUSED(options->row_scale = &row, "options.row_scale is 1 x 5");
    REFUSED(options->col_scale = &column, "options.col_scale is 4 x 1");
    REFUSED(options->bias = &x; x.rows = 4, "options.bias is 4 x 5");
    REFUSED(options->bias = &x; x = row; x.type = MM67_F16, "options.bias.type is f16");
    REFUSED(options->bias = &x; x = row; x.batch = 3, "options.bias.batch is 3");
    REFUSED(options->bias = &x; x = row; x.data = call.c.data, "overlaps options.bias");
}
END_TEST

START_TEST(block_scales)
{
    mm67_matrix a, b;
#define SCALED                                                                                     \
    test_call_init(&call, MM67_F8E4M3, 4, 129, 257, 2);                                            \
    a = mm67_col_major(test_address(3), MM67_F32, 4, 3);                                           \
    b = mm67_batched(mm67_row_major(test_address(4), MM67_F32, 3, 2), 2, 6);                       \
    options->a_scale = &a;                                                                         \
    options->b_scale = &b
    ACCEPTED(SCALED);
    ACCEPTED(SCALED; options->a_scale = NULL);
    ACCEPTED(SCALED; call.arguments.alpha = 0; a.data = NULL);
    REFUSED(SCALED; a.cols = 2, "options.a_scale is 4 x 2; it must be 4 x 3");
    REFUSED(SCALED; b = mm67_transposed(b), "options.b_scale is 2 x 3; it must be 3 x 2");
    REFUSED(SCALED; call.b.batch = 1, "options.b_scale.batch is 2 but b.batch is 1");
    REFUSED(SCALED; a.type = MM67_F16, "options.a_scale.type is f16");
    REFUSED(SCALED; a.data = NULL, "options.a_scale.data is NULL");
    REFUSED(SCALED; b.data = call.c.data, "overlaps options.b_scale");
    REFUSED(SCALED; b.memory = MM67_MEMORY_POINTERS, "options.b_scale.memory");
    REFUSED(SCALED; call.a.type = call.b.type = MM67_F16, "a.type is f16, but options.a_scale");
}
END_TEST

START_TEST(gating)
{
    mm67_matrix bias = mm67_row_major(test_address(3), MM67_F32, 1, 10);
#define GATED(type)                                                                                \
    test_call_init(&call, type, 4, 10, 6, 2);                                                      \
    call.c.cols = 5;                                                                               \
    options->flags = MM67_FLAG_GATED
    ACCEPTED(GATED(MM67_BF16); options->bias = &bias);
    REFUSED(GATED(MM67_BF16); options->bias = &bias; bias.cols = 5, "A B of 4 x 10");
    REFUSED(GATED(MM67_BF16); call.c.cols = 10, "c.cols is 10; with MM67_FLAG_GATED it must be 5");
    REFUSED(GATED(MM67_BF16);
            call.b.cols = 11, "b.cols is 11; with MM67_FLAG_GATED it must be even");
    REFUSED(GATED(MM67_BF16); call.arguments.beta = 1, "beta is 1");
    REFUSED(GATED(MM67_BF16); options->device_beta = bias.data, "options.device_beta");
    REFUSED(GATED(MM67_I8), "c.type is i32");
    GATED(MM67_CF32);
    ck_assert_fails(multiply(options), MM67_ERROR_UNSUPPORTED, "gating");
}
END_TEST

START_TEST(groups)
{
    mm67_matrix column = mm67_batched(mm67_row_major(test_address(3), MM67_F32, 4, 1), 3, 4);
    mm67_matrix row = mm67_batched(mm67_row_major(test_address(3), MM67_F32, 1, 5), 3, 5), d;
#define GROUPED                                                                                    \
    test_call_init(&call, MM67_F32, 4, 5, 4, 1);                                                   \
    call.b.batch = 3;                                                                              \
    options->group_ends = test_address(4)
    ACCEPTED(GROUPED; options->bias = options->col_scale = &row);
    REFUSED(GROUPED; call.a.batch = 3, "a.batch is 3; with options.group_ends it must be 1,");
    REFUSED(GROUPED; call.c.batch = 3, "c.batch is 3; with options.group_ends it must be 1,");
    REFUSED(GROUPED; APART; d.batch = 3, "options.output.batch is 3");
    REFUSED(GROUPED; options->bias = &column, "options.bias.batch is 3");
    REFUSED(GROUPED; options->row_scale = &column, "options.row_scale.batch is 3");
    REFUSED(GROUPED; options->bias = &row; row.batch = 2, "it must be 1 or 3");
    REFUSED(GROUPED; options->group_ends = call.c.data, "overlaps options.group_ends");
    REFUSED(GROUPED; options->group_ends = (void *)((char *)row.data + 2), "aligned to 4");
    GROUPED;
    options->a_structure = MM67_LOWER;
    ck_assert_fails(multiply(options), MM67_ERROR_UNSUPPORTED, "groups");
    GROUPED;
    call.b.batch = 65537;
    ck_assert_fails(multiply(options), MM67_ERROR_UNSUPPORTED, "up to 65536 groups");
    call.b.batch = 2049;
    ck_assert_ok(query(options));
    options->flags = MM67_FLAG_BATCH_INVARIANT;
    ck_assert_fails(multiply(options), MM67_ERROR_UNSUPPORTED, "up to 2048 groups");
}
END_TEST

START_TEST(overlaps)
{
    REFUSED(call.c.row_stride = 4, "c overlaps itself");
    REFUSED(call.c.batch_stride = 0, "c overlaps itself");
    REFUSED(call.b.data = call.c.data, "overlaps b");

    /* The update of an LU factorisation, and the same with a column too many. */
    for (int width = 64; width <= 65; width++) {
        test_call_init(&call, MM67_F64, 936, 936, width, 1);
        double *lu = test_address(0);
        call.a.row_stride = call.b.row_stride = call.c.row_stride = 1000;
        call.a.data = lu + 64 * 1000;
        call.b.data = lu + 64;
        call.c.data = lu + 64 * 1000 + 64;
        ck_assert_int_eq(query(NULL), width == 64 ? MM67_OK : MM67_ERROR_ARGUMENT);
    }
}
END_TEST

START_TEST(option_values)
{
    REFUSED(options->precision = 4, "options.precision is 4");
    REFUSED(options->activation = -1, "options.activation is -1");
    REFUSED(options->flags = 0x10, "options.flags is 0x10");
    REFUSED(options->max_sms = -1, "options.max_sms is -1");
    REFUSED(options->workspace_size = 8, "options.workspace is NULL");
    reset();
    options->kernel = "naive";
    ck_assert_fails(multiply(options), MM67_ERROR_UNSUPPORTED, "naive");
}
END_TEST

START_TEST(options_of_other_releases)
{
    REFUSED(options->size = 0, "options.size is 0");
    REFUSED(options->size = 1 << 30, "options.size is 1073741824");
    ACCEPTED(options->precision = 99; options->size = offsetof(mm67_options, precision));

    union {
        mm67_options options;
        unsigned char bytes[sizeof(mm67_options) + 16];
    } newer;
    memset(&newer, 0xFF, sizeof newer);
    mm67_options_init(&newer.options, sizeof newer);
    ck_assert_uint_eq(newer.options.size, sizeof newer);
    ck_assert_ok(query(&newer.options));
    newer.bytes[sizeof newer - 1] = 1;
    ck_assert_fails(query(&newer.options), MM67_ERROR_ARGUMENT, "newer release");
}
END_TEST

void add_validate_tests(TCase *tcase)
{
    tcase_add_test(tcase, views);
    tcase_add_test(tcase, shapes);
    tcase_add_test(tcase, an_output_apart_from_c);
    tcase_add_test(tcase, what_the_device_holds);
    tcase_add_test(tcase, what_is_not_read_may_be_anything);
    tcase_add_test(tcase, types);
    tcase_add_test(tcase, exact_products);
    tcase_add_test(tcase, scales_and_bias);
    tcase_add_test(tcase, block_scales);
    tcase_add_test(tcase, gating);
    tcase_add_test(tcase, groups);
    tcase_add_test(tcase, overlaps);
    tcase_add_test(tcase, option_values);
    tcase_add_test(tcase, options_of_other_releases);
}
