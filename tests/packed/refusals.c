#include "packed/case.h"

enum { K = 200, N = 6 };

static uint8_t code_bytes[K][N];
static float scale_values[7][N];

#define REFUSES(call, text) ck_assert_fails(call, MM67_ERROR_ARGUMENT, text)

static mm67_matrix groups_of(int64_t rows, mm67_type type)
{
    return mm67_row_major(scale_values, type, rows, N);
}

START_TEST(pack_names_the_argument_at_fault)
{
    mm67_context *ctx = test_context();
    const mm67_matrix codes = mm67_row_major(code_bytes, MM67_U8, K, N),
                      two = groups_of(2, MM67_F32), three = groups_of(3, MM67_F32),
                      four = groups_of(4, MM67_F32), bytes = groups_of(7, MM67_U8),
                      batch = mm67_batched(two, 3, 0), turned = mm67_transposed(two),
                      none = mm67_row_major(NULL, MM67_F32, 2, N),
                      signed_codes = mm67_row_major(code_bytes, MM67_I8, K, N);
    mm67_matrix b = {.rows = -1};
    REFUSES(mm67_pack(ctx, NULL, MM67_U4, &codes, &two, NULL, NULL), "packed is NULL");
    REFUSES(mm67_pack(ctx, &b, MM67_U8, &codes, &two, NULL, NULL), "use MM67_U4 or MM67_MXFP4");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, NULL, &two, NULL, NULL), "codes is NULL");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, NULL, NULL, NULL), "scale is NULL");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &none, NULL, NULL), "scale.data is NULL");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &signed_codes, &two, NULL, NULL), "codes.type is i8");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &three, NULL, NULL), "must be 7, 4, 2 or 1 x 6");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &turned, NULL, NULL), "scale is 6 x 2");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &two, &four, NULL), "zero.rows is 4");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &batch, NULL, NULL), "scale.batch is 3");
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &bytes, NULL, NULL), "scale.type is u8");
    REFUSES(mm67_pack(ctx, &b, MM67_MXFP4, &codes, &two, NULL, NULL), "E8M0");
    REFUSES(mm67_pack(ctx, &b, MM67_MXFP4, &codes, &bytes, &bytes, NULL), "no zeros");
    code_bytes[K - 1][N - 1] = 16;
    REFUSES(mm67_pack(ctx, &b, MM67_U4, &codes, &two, NULL, NULL), "an element that is 16");
    code_bytes[K - 1][N - 1] = 0;
    ck_assert_int_eq(b.rows, -1);
}
END_TEST

START_TEST(a_packed_view_serves_only_as_it_is_and_as_b)
{
    static uint16_t elements[2][K][K];
    mm67_context *ctx = test_context();
    const mm67_matrix codes = mm67_row_major(code_bytes, MM67_U8, K, N),
                      scale = groups_of(1, MM67_F32),
                      a = mm67_row_major(elements[0], MM67_F16, 1, K),
                      wide = mm67_row_major(elements[0], MM67_F32, 1, K),
                      c = mm67_row_major(elements[1], MM67_F32, 1, N);
    mm67_matrix b;
    ck_assert_ok(mm67_pack(ctx, &b, MM67_U4, &codes, &scale, NULL, NULL));
    ck_assert_ok(mm67_gemm(ctx, 1, &a, &b, 0, &c, NULL));
    for (size_t byte = 0; byte < sizeof b; byte++) {
        mm67_matrix altered = b;
        ((unsigned char *)&altered)[byte] ^= 1;
        REFUSES(mm67_gemm(ctx, 1, &a, &altered, 0, &c, NULL), "as mm67_pack made it");
        REFUSES(mm67_packed_free(ctx, &altered), "as mm67_pack made it");
    }
    const mm67_matrix turned = mm67_transposed(b);
    REFUSES(mm67_gemm(ctx, 1, &a, &turned, 0, &c, NULL), "transpose of packed weights");
    REFUSES(mm67_gemm(ctx, 1, &wide, &b, 0, &c, NULL), "go with f16 or bf16");
    REFUSES(mm67_gemm(ctx, 1, &b, &b, 0, &c, NULL), "only the B of mm67_gemm");
    REFUSES(mm67_copy_matrix(ctx, &codes, &b, NULL), "only the B of mm67_gemm");
    if (test_device() != MM67_DEVICE_CPU) {
        mm67_context *cpu;
        ck_assert_ok(mm67_context_create(&cpu, MM67_DEVICE_CPU));
        REFUSES(mm67_gemm(cpu, 1, &a, &b, 0, &c, NULL), "but the context has the CPU");
        REFUSES(mm67_packed_free(cpu, &b), "was packed for GPU");
        mm67_context_destroy(cpu);
    }
    ck_assert_ok(mm67_packed_free(ctx, &b));
    REFUSES(mm67_gemm(ctx, 1, &a, &b, 0, &c, NULL), "b.type");
    ck_assert_ok(mm67_packed_free(ctx, &b));
}
END_TEST

void add_refusal_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "refusals");
    tcase_add_test(tcase, pack_names_the_argument_at_fault);
    tcase_add_test(tcase, a_packed_view_serves_only_as_it_is_and_as_b);
}
