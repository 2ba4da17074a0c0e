/* What a grid has L2 fetch: only bytes of its inputs, and none that a step before it writes. */
#include "kernels/common/prefetch.h"
#include "kernels/multistage/params.h"
#include "plan/fixture.h"

enum { TRIALS = 4000, CHUNK = 16 };

/* Returns the bytes that all blocks ask for. */
static int64_t check_runs(const struct mm67_prefetch *prefetch, int index,
                          const struct mm67_input *x)
{
    const struct mm67_prefetch_runs *runs = &prefetch->inputs[index];
    if (!prefetch->blocks || !runs->bytes)
        return 0;
    const int64_t last = (x->batch - 1) * x->batch_stride + (x->lines - 1) * x->line_stride +
                         (x->k - 1) * x->k_stride;
    const uintptr_t first = (uintptr_t)runs->first, data = (uintptr_t)x->data;
    EXPECT(!x->has_pointers && runs->bytes % CHUNK == 0);
    EXPECT(first / CHUNK * CHUNK >= data);
    EXPECT(first + (uint64_t)(prefetch->blocks - 1) * runs->stride + runs->bytes <=
           data + (uint64_t)((last + 1) * x->element_bytes));
    return (int64_t)prefetch->blocks * runs->bytes;
}

START_TEST(a_prefetch_keeps_within_the_inputs)
{
    int started = 0, went_ahead = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        uint64_t state = trial;
        struct mm67_product x = {.problem = random_problem(0, 0)};
        mm67_classify(&x, &cards[H100]);
        const int64_t blocks = random_size(&state, 16);
        const struct mm67_prefetch start = mm67_prefetch_at_start(&x, blocks),
                                   ahead = mm67_prefetch_ahead(&x, blocks);
        const int64_t at_start = check_runs(&start, 0, &x.a) + check_runs(&start, 1, &x.b);
        EXPECT(start.blocks <= blocks && ahead.blocks <= blocks);
        EXPECT(at_start <= cards[H100].l2_bytes / 8);
        started += at_start > 0;
        went_ahead += check_runs(&ahead, 0, &x.a) + check_runs(&ahead, 1, &x.b) > 0;
    }
    ck_assert_int_gt(started, TRIALS / 20);
    ck_assert_int_gt(went_ahead, TRIALS / 200);
}
END_TEST

START_TEST(a_repacked_input_is_not_prefetched)
{
    const struct mm67_problem p = dense_problem(MM67_F16, 4096, 63, 4096);
    const struct mm67_plan plan = plan_for(&p, &cards[H100], "mma_f16_64x64x64,c1x1");
    ck_assert(plan.count == 2 && is_repacking(&plan.steps[0]));
    const struct mm67_multistage_params *params =
        mm67_params_of(&record(&plan, &p, &cards[H100])[1]);
    ck_assert_uint_gt(params->prefetch.inputs[0].bytes, 0);
    ck_assert_uint_eq(params->prefetch.inputs[1].bytes, 0);
}
END_TEST

START_TEST(the_gaps_of_a_view_are_not_prefetched)
{
    struct mm67_product x = {.problem = padded_problem(MM67_F32, 4096, 8, 1024, 1, 2048)};
    mm67_classify(&x, &cards[H100]);
    ck_assert_uint_eq(mm67_prefetch_at_start(&x, 128).inputs[0].bytes, 0);
}
END_TEST

void add_prefetch_tests(TCase *tcase)
{
    tcase_add_test(tcase, a_prefetch_keeps_within_the_inputs);
    tcase_add_test(tcase, a_repacked_input_is_not_prefetched);
    tcase_add_test(tcase, the_gaps_of_a_view_are_not_prefetched);
}
