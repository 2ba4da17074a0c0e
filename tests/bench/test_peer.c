/* On a GPU: each form in which the benchmark calls cuBLAS computes libmm67's product. */
#include <stdio.h>

#include "bench/fixture.h"
#include "bench/peer.h"

/* Returns the number of contenders that ran. */
static int run_peers(struct bench_peer *peer, const struct bench_product *p, bool *fused)
{
    struct bench_contender all[BENCH_MAX_PEERS];
    int count = bench_peer_enter(peer, p, all), ran = 0;

    *fused = false;
    for (int i = 0; i < count; i++) {
        struct bench_verdict verdict;

        ck_assert(bench_product_reset(p));
        if (!all[i].enqueue(&all[i], &p->first))
            continue;
        ck_assert(bench_product_check(p, &verdict));
        ck_assert_msg(verdict.correct, "%s in %s %s: error %g", all[i].name, p->shape->type_name,
                      bench_trans_name(p->shape), verdict.error);
        *fused |= !strstr(all[i].name, "+pass");
        ran++;
    }
    return ran;
}

static void check_products(struct bench_peer *peer)
{
    static const char *const types[] = {"f32", "f64", "f16", "bf16", "tf32"};
    static const char *const layouts[] = {"nn", "nt", "tn", "tt"};
    const int usable = rig.info.capability >= 80 ? TEST_COUNT(types) : 3;
    const struct bench_epilogue plain = {0};
    bool fused;

    for (int t = 0; t < usable; t++) {
        for (int l = 0; l < TEST_COUNT(layouts); l++) {
            const struct bench_product *p =
                make_product(types[t], "48x80x64", layouts[l], 1 + (t + l) % 2, plain);
            ck_assert_int_ge(run_peers(peer, p, &fused), 2);
        }
    }
    if (rig.info.capability >= 89) {
        ck_assert_int_ge(run_peers(peer, make_product("i8", "48x80x64", "nt", 1, plain), &fused),
                         1);
        ck_assert_int_ge(run_peers(peer, make_product("e4m3", "48x80x64", "nt", 1, plain), &fused),
                         1);
    }
}

static void check_operations(struct bench_peer *peer)
{
    static const char *const types[] = {"f32", "f64", "tf32", "cf32", "cf64", "ctf32"};
    static const char *const layouts[] = {"nn", "nt", "tn", "tt"};
    const struct bench_epilogue plain = {0};
    bool fused;

    for (int i = 0; i < TEST_COUNT(types) * TEST_COUNT(layouts); i++) {
        const struct bench_shape given = shape_of(types[i / 4], "48x80x64", layouts[i % 4], 1);
        struct bench_shape shape;
        for (int operation = 0; operation < BENCH_OPERATIONS; operation++) {
            shape = given;
            bench_parse_operation(bench_operation_names[operation], &shape);
            ck_assert_int_ge(run_peers(peer, product_of(shape, plain), &fused), 1);
        }
        shape = given;
        shape.batch = 3;
        shape.pointers = true;
        ck_assert_int_eq(run_peers(peer, product_of(shape, plain), &fused), 1);
    }
}

static void check_epilogues(struct bench_peer *peer)
{
    static const struct {
        const char *type, *sizes;
        struct bench_epilogue epilogue;
        bool fused; /* cuBLASLt offers it */
    } cases[] = {
        {"f16", "50x400x64", {false, BENCH_BIAS_ROW, MM67_ACTIVATION_GELU_TANH, NULL}, true},
        {"f32", "50x400x64", {false, BENCH_BIAS_ROW, MM67_ACTIVATION_RELU, NULL}, true},
        {"f16", "50x400x64", {false, BENCH_BIAS_ROW, MM67_ACTIVATION_SILU, NULL}, false},
        {"f32", "33x65x7", {true, BENCH_BIAS_COLUMN, MM67_ACTIVATION_GELU, NULL}, false},
        {"f64", "1x66x7", {true, BENCH_BIAS_COLUMN, MM67_ACTIVATION_SILU, NULL}, false},
    };

    for (int i = 0; i < TEST_COUNT(cases); i++) {
        bool fused;
        const struct bench_product *p =
            make_product(cases[i].type, cases[i].sizes, "nt", 1 + i / 3, cases[i].epilogue);
        ck_assert_int_ge(run_peers(peer, p, &fused), 2);
        ck_assert_int_eq(fused, cases[i].fused);
    }
}

static void check_layers(struct bench_peer *peer)
{
    static const struct {
        const char *type, *trans;
        int batch, peers, least_capability;
    } cases[] = {
        {"f16+gated", "nn", 2, 2, 0},
        {"f32+grouped", "tn", 9, 2, 0},
        {"f16+grouped+gated", "nt", 9, 2, 0},
        {"f16+u4:32+zeros", "nt", 1, 2, 0},
        {"bf16+mxfp4+grouped", "nt", 9, 2, 80},
        {"e4m3+scaled", "nt", 1, 1, 90},
        {"e4m3+scaled:t+grouped+gated", "nt", 9, 1, 90},
    };
    const struct bench_epilogue biased = {.bias = BENCH_BIAS_ROW};
    bool fused;

    for (int i = 0; i < TEST_COUNT(cases); i++) {
        /* cuBLASLt has these block scales on Hopper alone, from release 12.9. */
        if (cases[i].least_capability == 90 ? rig.info.capability != 90 || peer->version < 120900
                                            : rig.info.capability < cases[i].least_capability)
            continue;
        const struct bench_product *p =
            make_product(cases[i].type, "77x288x416", cases[i].trans, cases[i].batch, biased);
        ck_assert_int_ge(run_peers(peer, p, &fused), cases[i].peers);
    }
}

/* One test, since each process pays for loading cuBLAS. */
START_TEST(peers_compute_the_same_product)
{
    struct bench_peer peer;

    ck_assert(bench_peer_open(&peer, &rig));
    check_products(&peer);
    check_operations(&peer);
    check_epilogues(&peer);
    check_layers(&peer);
    bench_peer_close(&peer);
}

static bool enqueue_ours(const struct bench_contender *self, const struct bench_operands *x)
{
    multiply(self->state, x, (struct bench_epilogue){0});
    return true;
}

START_TEST(the_empty_kernel_runs_in_a_race)
{
    struct bench_method method = {.rounds = 1, .graph_us = 100};
    const struct bench_product *p =
        make_product("f32", "48x80x64", "nn", 1, (struct bench_epilogue){0});
    struct bench_contender ours = {.name = "ours", .enqueue = enqueue_ours, .state = p};

    ck_assert(bench_separate_products(&method, &rig));
    ck_assert_ptr_nonnull(method.empty_kernel);
    ck_assert(bench_race(p, &method, &ours, 1));
    ck_assert(!ours.out && ours.verdict.correct);
}

int main(void)
{
    if (!bench_cublas_open(NULL)) {
        puts("SKIP: cuBLAS is not installed");
        return TEST_SKIP;
    }

    Suite *suite = suite_create("bench peer");
    TCase *tests = test_add_tcase(suite, "gpu");

    tcase_add_checked_fixture(tests, open_rig, close_rig);
    tcase_add_test(tests, peers_compute_the_same_product);
    tcase_add_test(tests, the_empty_kernel_runs_in_a_race);
    return test_run_on_gpus(suite);
}
