/* The plan cache, and what a plan may depend on. */
#include "plan/cache.h"
#include "base/user.h"
#include "plan/config.h"
#include "plan/fixture.h"
#include "plan/placeholder.h"
#include "plan/table.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

static struct mm67_planner planner;

static void set_up(void)
{
    planner = (struct mm67_planner){cards[H100], mm67_plan_cache_create(), NULL};
    ck_assert_ptr_nonnull(planner.cache);
}

static void tear_down(void)
{
    mm67_plan_cache_destroy(planner.cache);
}

static bool same_scalar(double x, double y)
{
    return x == y || (isnan(x) && isnan(y));
}

static bool same_problem(const struct mm67_problem *p, const struct mm67_problem *q)
{
    bool same = p->m == q->m && p->n == q->n && p->k == q->k && p->batch == q->batch &&
                same_scalar(p->alpha, q->alpha) && same_scalar(p->beta, q->beta) &&
                p->activation == q->activation && p->flags == q->flags &&
                p->max_sms == q->max_sms && p->gate == q->gate && p->transposed == q->transposed;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        same &= memcmp(mm67_operand_of(p, role), mm67_operand_of(q, role), sizeof p->a) == 0;
    return same;
}

static bool same_plan(const struct mm67_plan *x, const struct mm67_plan *y)
{
    bool same = mm67_config_equals(&x->config, &y->config) && x->scratch == y->scratch &&
                x->microseconds == y->microseconds && x->count == y->count &&
                memcmp(&x->panels, &y->panels, sizeof x->panels) == 0;
    for (const struct mm67_step *s = x->steps, *t = y->steps; same && s < x->steps + x->count;
         s++, t++)
        same = mm67_config_equals(&s->config, &t->config) && s->config.fixup == t->config.fixup &&
               s->workspace == t->workspace && same_problem(&s->problem, &t->problem);
    return same;
}

static bool plans_as_without_a_cache(const struct mm67_problem *p)
{
    struct mm67_plan cached, fresh;
    return mm67_plan(&cached, &planner, p) == MM67_OK &&
           try_plan(&fresh, p, &planner.target, NULL) == MM67_OK && same_plan(&cached, &fresh);
}

static struct mm67_plan_key key_of(const struct mm67_problem *p)
{
    struct mm67_plan_key key = {.target = planner.target};
    mm67_placeholders_for(&key.problem, p);
    return key;
}

static bool is_cached(const struct mm67_problem *p)
{
    const struct mm67_plan_key key = key_of(p);
    struct mm67_plan plan;
    return mm67_plan_cache_find(planner.cache, &key, &plan);
}

/* As a server meets them: the odd ones are the shape before, with beta, a bias or an offset. */
static struct mm67_problem request(int64_t index)
{
    struct mm67_problem p = dense_problem(MM67_BF16, 1 + index / 2, 1024, 1024);
    if (index % 6 == 1)
        p.beta = 0.5;
    else if (index % 6 == 3)
        add_bias(&p);
    else if (index % 6 == 5)
        p.a.data = address(MM67_A) + 2;
    return p;
}

START_TEST(a_thousand_shapes_and_their_variants_all_hit)
{
    struct mm67_plan plan;
    for (int round = 0; round < 3; round++)
        for (trial = 0; trial < 2000; trial++) {
            const struct mm67_problem p = request((int64_t)trial);
            EXPECT(is_cached(&p) == (round > 0));
            EXPECT(mm67_plan(&plan, &planner, &p) == MM67_OK);
        }
}
END_TEST

START_TEST(a_hit_is_not_planned_again_unless_a_kernel_is_named)
{
    const struct mm67_problem p = request(1000);
    const struct mm67_plan_key key = key_of(&p);
    struct mm67_plan marked = plan_for(&p, &planner.target, NULL), plan;
    marked.microseconds = -1;
    mm67_plan_cache_add(planner.cache, &key, &marked);
    planner.kernel = "general_f32";
    ck_assert_ok(mm67_plan(&plan, &planner, &p));
    ck_assert_str_eq(plan.config.kernel->name, planner.kernel);
    planner.kernel = NULL;
    ck_assert_ok(mm67_plan(&plan, &planner, &p));
    ck_assert(same_plan(&plan, &marked));
}
END_TEST

START_TEST(too_many_shapes_keep_within_the_bound_and_some_still_hit)
{
    enum { SHAPES = MM67_CACHED_PLANS * 3 / 2 };
    int hits = 0, held = 0;
    for (trial = 0; trial < UINT64_C(2) * SHAPES; trial++) {
        const struct mm67_problem p = dense_problem(MM67_F32, 1 + (int64_t)trial % SHAPES, 64, 999);
        hits += is_cached(&p);
        EXPECT(plans_as_without_a_cache(&p) && is_cached(&p));
    }
    for (int64_t m = 1; m <= SHAPES; m++) {
        const struct mm67_problem p = dense_problem(MM67_F32, m, 64, 999);
        held += is_cached(&p);
    }
    ck_assert_int_le(held, MM67_CACHED_PLANS);
    ck_assert_int_ge(held, MM67_CACHED_PLANS * 9 / 10);
    ck_assert_int_ge(hits, SHAPES / 4);
}
END_TEST

struct worker {
    pthread_t thread;
    uint64_t state;
    int wrong;
};

/* Half of the calls meet on a few shapes, and the rest overfill the cache. */
static void *plan_many(void *user)
{
    struct worker *w = user;
    for (int i = 0; i < MM67_CACHED_PLANS / 2; i++) {
        const int64_t m = 1 + test_random_below(&w->state, i % 2 ? 20 : 4 * MM67_CACHED_PLANS);
        const struct mm67_problem p = dense_problem(MM67_F64, m, 100, 5000);
        w->wrong += !plans_as_without_a_cache(&p);
    }
    return NULL;
}

START_TEST(many_threads_get_the_plans_that_one_would)
{
    struct worker workers[8];
    for (int i = 0; i < TEST_COUNT(workers); i++) {
        workers[i] = (struct worker){.state = (uint64_t)i};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, plan_many, &workers[i]), 0);
    }
    for (int i = 0; i < TEST_COUNT(workers); i++) {
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
        ck_assert_int_eq(workers[i].wrong, 0);
    }
}
END_TEST

static void change_one_fact(struct mm67_problem *p, uint64_t *state)
{
    struct mm67_operand *x = mm67_operand_of(p, test_random_below(state, MM67_C + 1));
    switch (test_random_below(state, 12)) {
    case 0:
        x->data = x->data ? (char *)x->data + 8 : NULL;
        break;
    case 1:
        x->batch_stride += x->batch_stride > 0;
        break;
    case 2:
        p->precision = MM67_PRECISION_DEFAULT;
        break;
    case 3:
        p->flags = MM67_FLAG_BATCH_INVARIANT;
        break;
    case 4:
        p->max_sms = 2;
        break;
    case 5:
        p->beta = (double)test_random_below(state, 3);
        break;
    case 6:
        p->alpha *= 2;
        break;
    case 7:
        p->activation = MM67_ACTIVATION_GELU;
        break;
    case 8:
        p->transposed = !p->transposed;
        break;
    case 9:
        add_bias(p);
        break;
    case 10:
        planner.target.scratch_limit = 16 << 20;
        break;
    default:
        break;
    }
}

/* Near neighbours, each met several times: any fact left out of the key confuses two of them. */
START_TEST(a_plan_does_not_depend_on_the_calls_before)
{
    uint64_t state = 1;
    for (trial = 0; trial < 150; trial++)
        for (int i = 0; i < 40; i++) {
            struct mm67_problem p = random_problem(0, 0);
            planner.target = cards[test_random_below(&state, 4) ? H100 : H100_FOR_75];
            change_one_fact(&p, &state);
            EXPECT(plans_as_without_a_cache(&p));
        }
}
END_TEST

START_TEST(addresses_count_modulo_16_and_scalars_as_0_1_or_other)
{
    static const double others[] = {-1, 0.5, 3, 1e-300, INFINITY, NAN};
    uint64_t state = 1;
    for (trial = 0; trial < 500; trial++) {
        const struct mm67_problem p = random_problem(0, 0);
        struct mm67_problem q = p;
        for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
            struct mm67_operand *x = mm67_operand_of(&q, role);
            x->data = x->data ? (char *)x->data + 16 * test_random_below(&state, 1 << 30) : NULL;
        }
        q.alpha = p.alpha > 1 ? others[test_random_below(&state, TEST_COUNT(others))] : p.alpha;
        q.beta = p.beta > 1 ? others[test_random_below(&state, TEST_COUNT(others))] : p.beta;
        struct mm67_plan plan, other = plan_for(&q, &planner.target, NULL);
        EXPECT(mm67_plan(&plan, &planner, &p) == MM67_OK && is_cached(&q));
        EXPECT(same_plan(&plan, &other));
    }
}
END_TEST

/* A module may lie where an unloaded one did, and have other kernels. */
START_TEST(a_new_module_gets_new_plans)
{
    struct mm67_problem p = dense_problem(MM67_BF16, 4096, 4096, 4096);
    struct mm67_user_kernels *module =
        test_calloc(1, sizeof *module + MM67_MAX_KERNELS * sizeof *module->kernels);
    p.user.kernels = module;
    ck_assert(plans_as_without_a_cache(&p));
    const struct mm67_plan before = plan_for(&p, &planner.target, NULL);

    const struct mm67_family *family = before.config.kernel->family;
    for (; module->count < family->count; module->count++)
        module->kernels[module->count] =
            (struct mm67_user_kernel){family->kernels[module->count].entry, module};
    module->serial++;
    const struct mm67_plan after = plan_for(&p, &planner.target, NULL);
    ck_assert(!same_plan(&before, &after) && plans_as_without_a_cache(&p));
    free(module);
}
END_TEST

void add_cache_tests(TCase *tcase)
{
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, a_thousand_shapes_and_their_variants_all_hit);
    tcase_add_test(tcase, a_hit_is_not_planned_again_unless_a_kernel_is_named);
    tcase_add_test(tcase, too_many_shapes_keep_within_the_bound_and_some_still_hit);
    tcase_add_test(tcase, many_threads_get_the_plans_that_one_would);
    tcase_add_test(tcase, a_plan_does_not_depend_on_the_calls_before);
    tcase_add_test(tcase, addresses_count_modulo_16_and_scalars_as_0_1_or_other);
    tcase_add_test(tcase, a_new_module_gets_new_plans);
}
