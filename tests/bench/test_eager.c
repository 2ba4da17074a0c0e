/* The calls that --eager makes, as a simulated cuBLAS sees them. */
#include "bench/cublas.h"
#include "bench/fixture.h"
#include "bench/settings.h"

enum { WARM_UP = 200, TIMED = 1000, ROUNDS = 2, CALLS = WARM_UP + TIMED * (1 + ROUNDS) };

static struct {
    int m, n;
} calls[CALLS];
static int call_count, refused_call;

static int create(void **handle)
{
    *handle = NULL; /* so nothing is destroyed */
    return 0;
}

static int set_stream(void *handle, void *stream)
{
    (void)handle, (void)stream;
    return 0;
}

static int set_workspace(void *handle, void *workspace, size_t bytes)
{
    (void)handle, (void)workspace, (void)bytes;
    return 0;
}

static int version(void *handle, int *number)
{
    (void)handle;
    *number = 130100;
    return 0;
}

/* cuBLAS is column-major, so our n comes first. */
static int gemm(void *handle, int trans_b, int trans_a, int n, int m, int k, const void *alpha,
                const void *b, int b_type, int ldb, const void *a, int a_type, int lda,
                const void *beta, void *c, int c_type, int ldc, int compute, int algorithm)
{
    (void)handle, (void)alpha, (void)beta, (void)compute, (void)algorithm;
    ck_assert(a && b && c && a_type == b_type && b_type == c_type && trans_a && !trans_b);
    ck_assert(k == 2 && lda == m && ldb == n && ldc == n && call_count < CALLS);
    calls[call_count].m = m;
    calls[call_count].n = n;
    return ++call_count == refused_call;
}

/* Two layers differ only in m, and have no more of it than they need. */
static struct bench_shape layers[] = {{.m = 800, .n = 3}, {.m = 800, .n = 3}, {.m = 5000, .n = 4}};

static void run(int refused)
{
    const struct bench_settings settings = {.method.rounds = ROUNDS};
    const struct bench_shapes shapes = {.items = layers, .count = TEST_COUNT(layers)};

    call_count = 0;
    refused_call = refused;
    bench_cublas = (struct bench_cublas){.create = create,
                                         .lt_create = create,
                                         .set_stream = set_stream,
                                         .set_workspace = set_workspace,
                                         .version = version,
                                         .gemm = gemm};
    for (int i = 0; i < TEST_COUNT(layers); i++) {
        layers[i].k = 2;
        layers[i].batch = 1;
        layers[i].trans_a = true;
        bench_parse_type("f32", &layers[i]);
    }
    ck_assert_int_eq(bench_eager(&settings, &rig, &shapes, true), 0);
}

START_TEST(new_shapes_are_new_and_seen_ones_cycle)
{
    int repeats = 0;

    run(0);
    ck_assert_int_eq(call_count, CALLS);
    for (int i = 0; i < WARM_UP + TIMED; i++) {
        const struct bench_shape *layer = &layers[i % TEST_COUNT(layers)];
        ck_assert(calls[i].n == layer->n && calls[i].m >= 1 && calls[i].m <= layer->m);
        for (int j = 0; j < i; j++)
            repeats += calls[i].m == calls[j].m && calls[i].n == calls[j].n;
    }
    ck_assert_int_eq(repeats, 0);
    for (int i = WARM_UP + TIMED; i < CALLS; i++)
        ck_assert_mem_eq(&calls[i], &calls[i - TIMED], sizeof *calls);
}

START_TEST(a_refusal_by_cublas_leaves_libmm67_alone)
{
    run(WARM_UP + 7);
    ck_assert_int_eq(call_count, WARM_UP + 7);
}

int main(void)
{
    Suite *suite = suite_create("bench eager");
    TCase *tests = test_add_tcase(suite, "simulated");

    tcase_add_checked_fixture(tests, open_rig, close_rig);
    tcase_add_test(tests, new_shapes_are_new_and_seen_ones_cycle);
    tcase_add_test(tests, a_refusal_by_cublas_leaves_libmm67_alone);
    return test_run(suite);
}
