/* What must hold of the choice of a kernel, whatever the table, on several cards. */
#include "core.h"

#include "plan/plan.h"
#include "plan/user.h"

#include <math.h>
#include <stdlib.h>

/* The H100's figures were read from the card, and the others' from NVIDIA's tables. */
static const struct mm67_target *const targets[] = {
    &test_h100,
    &(const struct mm67_target){
        90, 75, false, 132, 232448, 233472, 50 << 20, {0}},                     /* built for 75 */
    &(const struct mm67_target){60, 60, false, 56, 49152, 65536, 4 << 20, {0}}, /* P100 */
    &(const struct mm67_target){75, 75, false, 40, 65536, 65536, 4 << 20, {0}}, /* T4 */
    &(const struct mm67_target){80, 80, false, 108, 166912, 167936, 40 << 20, {0}},   /* A100 */
    &(const struct mm67_target){89, 80, false, 128, 101376, 102400, 72 << 20, {0}},   /* RTX 4090 */
    &(const struct mm67_target){120, 120, false, 170, 101376, 102400, 96 << 20, {0}}, /* RTX 5090 */
};

enum { TRIALS = 1000 };

static int64_t random_size(uint64_t *state)
{
    const int64_t size = INT64_C(1) << test_random_below(state, 15);
    return test_random_below(state, 2) ? size : size + test_random_below(state, size);
}

static void randomise_layout(mm67_matrix *x, uint64_t *state)
{
    if (test_random_below(state, 2)) {
        x->row_stride = 1;
        x->col_stride = x->rows;
    }
    if (test_random_below(state, 4) == 0)
        x->data = (char *)x->data + mm67_type_size(x->type);
}

/* With the same seed and another `variant`, what batch invariance is indifferent to changes. */
static struct mm67_problem random_problem(uint64_t seed, uint64_t variant, uint32_t flags)
{
    struct test_call call;
    const mm67_type type = MM67_F32 + (mm67_type)test_random_below(&seed, MM67_I8);
    const int64_t n = random_size(&seed), k = test_random_below(&seed, 20) ? random_size(&seed) : 0;
    const int32_t precision = (int32_t)test_random_below(&seed, 3);
    seed += variant;
    const int64_t m = random_size(&seed);
    test_call_init(&call, type, m, n, k, test_random_below(&seed, 4) ? 1 : 37);
    randomise_layout(&call.a, &seed);
    randomise_layout(&call.b, &seed);
    randomise_layout(&call.c, &seed);
    call.arguments.beta = (double)test_random_below(&seed, 2);
    call.arguments.options.precision = precision;
    call.arguments.options.flags = flags;
    call.arguments.options.max_sms = test_random_below(&seed, 8) ? 0 : 5;
    return test_call_problem(&call);
}

static struct mm67_plan choose(const struct mm67_problem *p, const struct mm67_target *target)
{
    struct mm67_plan plan;
    ck_assert_ok(mm67_plan_choose(&plan, p, target, NULL));
    return plan;
}

START_TEST(every_problem_gets_the_cheapest_kernel_that_may_run)
{
    const struct mm67_target *target = targets[_i];
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const struct mm67_problem p = random_problem(seed, 0, 0);
        const struct mm67_plan plan = choose(&p, target);
        const struct mm67_kernel *kernel = plan.kernel;
        ck_assert_msg((kernel->types & MM67_TYPE_BIT(p.a.type)) &&
                          (plan.family->needs_sm90a ? target->sm90a
                                                    : kernel->min_arch <= target->code_arch) &&
                          (!kernel->precision || kernel->precision == p.precision) &&
                          plan.estimate.microseconds > 0 && isfinite(plan.estimate.microseconds),
                      "%s for seed %d", kernel->name, (int)seed);
        struct mm67_plan other;
        for (int i = 0; seed % 20 == 0 && (kernel = mm67_plan_kernel(target, i)); i++)
            if (mm67_plan_choose(&other, &p, target, kernel->name) == MM67_OK)
                ck_assert(other.estimate.microseconds >= plan.estimate.microseconds);
    }
}
END_TEST

START_TEST(an_invariant_product_keeps_its_family)
{
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        const struct mm67_problem p = random_problem(seed, 0, MM67_FLAG_BATCH_INVARIANT);
        const struct mm67_problem q = random_problem(seed, 1, MM67_FLAG_BATCH_INVARIANT);
        const struct mm67_plan one = choose(&p, targets[_i]), other = choose(&q, targets[_i]);
        ck_assert_msg(one.family == other.family && one.family->invariant, "%s and %s for seed %d",
                      one.kernel->name, other.kernel->name, (int)seed);
    }
}
END_TEST

START_TEST(an_invariant_product_is_refused_before_it_changes_family)
{
    struct test_call call;
    struct mm67_plan plan;
    test_call_init(&call, MM67_F8E4M3, 1, 4, 16, 1 << 25);
    call.arguments.options.flags = MM67_FLAG_BATCH_INVARIANT;
    struct mm67_problem p = test_call_problem(&call);
    ck_assert(choose(&p, &test_h100).family->needs_sm90a);
    p.batch++;
    ck_assert_fails(mm67_plan_choose(&plan, &p, &test_h100, NULL), MM67_ERROR_UNSUPPORTED,
                    "several calls");
}
END_TEST

START_TEST(max_sms_keeps_a_large_product_on_the_kernels_that_obey_it)
{
    struct test_call call;
    test_call_init(&call, _i ? MM67_F32 : MM67_BF16, 4096, 4096, 4096, 1);
    call.arguments.options.precision = _i;
    struct mm67_problem p = test_call_problem(&call);
    for (p.max_sms = 1; p.max_sms <= test_h100.sm_count; p.max_sms++)
        ck_assert_msg(strncmp(choose(&p, &test_h100).kernel->name, "sm90_", 5) == 0, "max_sms %d",
                      p.max_sms);
}
END_TEST

/* Near neighbours, each met several times: any fact left out of the key confuses two of them. */
START_TEST(a_recalled_plan_is_the_chosen_one)
{
    uint64_t state = 1;
    for (int trial = 0; trial < 5 * TRIALS; trial++) {
        struct mm67_problem p = random_problem((uint64_t)trial / 25, 0, 0);
        const struct mm67_target *target = targets[test_random_below(&state, 2)];
        switch (test_random_below(&state, 6)) {
        case 0:
            p.a.data = p.k ? (char *)p.a.data + 8 : NULL;
            break;
        case 1:
            p.precision = MM67_PRECISION_DEFAULT;
            break;
        case 2:
            p.flags = MM67_FLAG_BATCH_INVARIANT;
            break;
        case 3:
            p.max_sms = 2;
            break;
        case 4:
            p.beta = !p.beta;
            break;
        default:
            break;
        }
        struct mm67_plan recalled;
        const struct mm67_plan chosen = choose(&p, target);
        ck_assert_ok(mm67_plan_recall(&recalled, &p, target, NULL));
        ck_assert(recalled.kernel == chosen.kernel &&
                  recalled.estimate.workspace == chosen.estimate.workspace &&
                  recalled.estimate.microseconds == chosen.estimate.microseconds);
    }
}
END_TEST

START_TEST(a_named_kernel_runs_or_says_why_not)
{
    struct test_call call;
    struct mm67_plan plan;
    test_call_init(&call, MM67_BF16, 4096, 4096, 4096, 1);
    struct mm67_problem p = test_call_problem(&call);
    const char *hopper = choose(&p, &test_h100).kernel->name;
    ck_assert_msg(strncmp(hopper, "sm90_", 5) == 0, "%s", hopper);
    ck_assert_ok(mm67_plan_choose(&plan, &p, &test_h100, "general_f32"));
    ck_assert_str_eq(plan.kernel->name, "general_f32");

    const mm67_status no = MM67_ERROR_UNSUPPORTED;
    ck_assert_fails(mm67_plan_choose(&plan, &p, &test_h100, "nonesuch"), no, "\"nonesuch\"");
    ck_assert_fails(mm67_plan_choose(&plan, &p, &test_h100, "general_f64"), no, "type");
    ck_assert_fails(mm67_plan_choose(&plan, &p, targets[1], hopper), no, "a build for 90");
    call.arguments.alpha = 0;
    p = test_call_problem(&call);
    ck_assert_fails(mm67_plan_choose(&plan, &p, &test_h100, hopper), no, "alpha");
}
END_TEST

START_TEST(a_users_epilogue_is_fused_or_follows_in_a_pass)
{
    struct test_call call;
    test_call_init(&call, MM67_BF16, 4096, 4096, 4096, 1);
    struct mm67_problem p = test_call_problem(&call);
    const struct mm67_kernel *best = choose(&p, &test_h100).kernel;
    struct mm67_user_kernels *module = test_calloc(1, sizeof *module + sizeof *module->kernels);
    module->kernels[0] = (struct mm67_user_kernel){best->entry, module};
    p.user.kernels = module;
    for (module->count = 0; module->count < 2; module->count++) {
        struct mm67_plan plan;
        module->serial++;
        ck_assert_ok(mm67_plan_recall(&plan, &p, &test_h100, NULL));
        ck_assert_int_eq(plan.second_pass, module->count == 0);
        ck_assert_int_eq(plan.estimate.workspace >= sizeof(float[4096][4096]), plan.second_pass);
    }
    module->count = 1;
    ck_assert(choose(&p, targets[1]).second_pass);
    free(module);
}
END_TEST

START_TEST(names_are_unique)
{
    const struct mm67_kernel *kernel;
    struct mm67_plan plan;
    for (int i = 0; (kernel = mm67_plan_kernel(&test_h100, i)); i++) {
        ck_assert_ok(mm67_plan_find(&plan, &test_h100, kernel->name));
        ck_assert_ptr_eq(plan.kernel, kernel);
    }
}
END_TEST

void add_plan_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, every_problem_gets_the_cheapest_kernel_that_may_run, 0,
                        TEST_COUNT(targets));
    tcase_add_loop_test(tcase, an_invariant_product_keeps_its_family, 0, TEST_COUNT(targets));
    tcase_add_test(tcase, an_invariant_product_is_refused_before_it_changes_family);
    tcase_add_loop_test(tcase, max_sms_keeps_a_large_product_on_the_kernels_that_obey_it,
                        MM67_PRECISION_DEFAULT, MM67_PRECISION_TF32 + 1);
    tcase_add_test(tcase, a_recalled_plan_is_the_chosen_one);
    tcase_add_test(tcase, a_named_kernel_runs_or_says_why_not);
    tcase_add_test(tcase, a_users_epilogue_is_fused_or_follows_in_a_pass);
    tcase_add_test(tcase, names_are_unique);
}
