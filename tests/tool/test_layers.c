/* `mm67 check` must catch a kernel that gets a layer wrong. The linker sends its calls here. */
#include "check/layer.h"
#include "support/harness.h"

enum fault { NONE, DROPS_A_SCALE, SWAPS_ACTIVATION, MOVES_AN_END, WRITES_PAST_THE_LAST, FAULTS };

static enum fault fault;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(mm67_gemm) __real_mm67_gemm, __wrap_mm67_gemm;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

mm67_status __wrap_mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                             const mm67_matrix *b, double beta, const mm67_matrix *c,
                             const mm67_options *options)
{
    mm67_options faulty = *options;
    int32_t ends[5];

    ck_assert_int_eq(b->batch, TEST_COUNT(ends));
    memcpy(ends, options->group_ends, sizeof ends);
    faulty.group_ends = ends;
    ends[2] += fault == MOVES_AN_END;
    ends[4] += fault == WRITES_PAST_THE_LAST;
    if (fault == DROPS_A_SCALE)
        faulty.a_scale = NULL;
    if (fault == SWAPS_ACTIVATION)
        faulty.activation = MM67_ACTIVATION_GELU;
    return __real_mm67_gemm(ctx, alpha, a, b, beta, c, &faulty);
}

START_TEST(each_fault_is_named)
{
    const int form = (MM67_F8E4M3 - MM67_F32) * LAYER_SHAPES;
    mm67_context *ctx;
    struct layer layer;

    fault = (enum fault)_i;
    ck_assert_ok(mm67_context_create(&ctx, MM67_DEVICE_CPU));
    ck_assert(layer_choose(&layer, ctx, LAYER_SCALED | LAYER_GATED | LAYER_GROUPED, form, 150));
    ck_assert(layer_make(&layer));
    ck_assert_int_eq(layer_run(&layer, NULL), fault == NONE);
    if (fault != NONE)
        ck_assert_ptr_nonnull(strstr(
            layer.cause, fault == WRITES_PAST_THE_LAST ? "should have stayed" : "the CPU gets"));
    layer_release(&layer);
    mm67_context_destroy(ctx);
}

int main(void)
{
    Suite *suite = suite_create("check layers");

    tcase_add_loop_test(test_add_tcase(suite, "cpu"), each_fault_is_named, NONE, FAULTS);
    return test_run(suite);
}
