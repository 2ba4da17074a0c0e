/* Nothing about a plan jumps between neighbouring sizes. A neighbour is the same views with one
 * extent less by one, so that it is aligned alike. */
#include "plan/cache.h"
#include "plan/fixture.h"
#include "staging/partition.h"

#include <inttypes.h>
#include <math.h>

static double traffic_of(const struct mm67_product *x)
{
    return x->a.bytes + x->b.bytes + x->c.bytes * (1 + (x->problem.beta != 0));
}

/* One element more may start a second wave, or halve the panels. */
static const double most_time = 3, most_count = 2;

static struct mm67_planner planner;

static void set_up(void)
{
    planner.cache = mm67_plan_cache_create();
}

static void tear_down(void)
{
    mm67_plan_cache_destroy(planner.cache);
}

static int64_t *extent_of(struct mm67_problem *p, enum mm67_axis axis)
{
    int64_t *const extents[MM67_AXES] = {&p->batch, &p->m, &p->n, &p->k};
    return extents[axis];
}

static void expect_near(const char *what, double x, double y, double factor, double slack,
                        const struct mm67_problem *p)
{
    if (!(fmax(x, y) <= factor * fmin(x, y) + slack))
        ck_abort_msg("trial %d: %s %g beside %g, at %s %" PRId64 " x %" PRId64 " x %" PRId64
                     " in a batch of %" PRId64,
                     (int)trial, what, x, y, mm67_type_name(p->a.type), p->m, p->n, p->k, p->batch);
}

/* ---- On the device ---- */

struct measures {
    double microseconds, launches, scratch;
};

static mm67_status count(struct mm67_launch *launch, void *launches)
{
    (void)launch;
    ++*(double *)launches;
    return MM67_OK;
}

static struct measures measure(const struct mm67_problem *p)
{
    struct mm67_plan plan;
    EXPECT(mm67_plan(&plan, &planner, p) == MM67_OK);
    EXPECT((int64_t)plan.scratch <= planner.target.scratch_limit);
    struct measures m = {plan.microseconds, 0, (double)plan.scratch};
    EXPECT(mm67_plan_run(&plan, &planner, p, address(SCRATCH),
                         &(struct mm67_launcher){count, &m.launches}) == MM67_OK);
    return m;
}

/* Where two configs take about as long, one may copy the operands or cut k and the other not. So
 * there may be three launches for one, and further panels, each for a good part of the scratch
 * limit. That limit alone bounds the scratch, unless no kernel needs a copy: it may then gain two
 * of the largest tiles for each SM. */
static void compare_plans(struct mm67_problem p, enum mm67_axis axis)
{
    struct mm67_product x = {.problem = p};
    mm67_classify(&x, &planner.target);
    const double tiles = 2.0 * planner.target.sm_count * sizeof(float[256][256]);
    const double panels = 1 + 8 * traffic_of(&x) / (double)planner.target.scratch_limit;
    struct measures larger = measure(&p);
    for (int i = 0; i < 2; i++) {
        --*extent_of(&p, axis);
        const struct measures m = measure(&p);
        expect_near("microseconds", m.microseconds, larger.microseconds, most_time, 0, &p);
        expect_near("launches", m.launches, larger.launches, 3 * most_count, panels, &p);
        if (!(x.traits & MM67_ANY_LAYOUT))
            expect_near("scratch", m.scratch, larger.scratch, most_count, tiles, &p);
        larger = m;
    }
}

/* Its operands have at most 2^bits elements. Half of the time, `axis` is 1 above a power of 2. */
static struct mm67_problem draw(enum mm67_axis axis, int bits)
{
    for (uint64_t state = trial;;) {
        int64_t size[MM67_AXES] = {test_random_below(&state, 4) ? 1 : random_size(&state, 20)};
        for (int i = MM67_AXIS_M; i < MM67_AXES; i++)
            size[i] = random_size(&state, 20);
        size[axis] = 64 * random_size(&state, 26) + 1;
        const double m = (double)size[MM67_AXIS_M], n = (double)size[MM67_AXIS_N],
                     k = (double)size[MM67_AXIS_K];
        if ((double)size[MM67_AXIS_BATCH] * (m * k + k * n + m * n) > ldexp(1, bits))
            continue;
        const mm67_type type = MM67_F32 + (mm67_type)test_random_below(&state, MM67_I8);
        if (size[MM67_AXIS_BATCH] == 1 && test_random_below(&state, 3) == 0)
            return k_major_problem(type, (int64_t)m, (int64_t)n, (int64_t)k);
        return padded_problem(type, (int64_t)m, (int64_t)n, (int64_t)k, size[MM67_AXIS_BATCH],
                              test_random_below(&state, 2) ? MM67_ALIGNMENT : 1);
    }
}

START_TEST(no_plan_jumps)
{
    planner.target = cards[_i];
    for (trial = 0; trial < 1000; trial++)
        compare_plans(draw(trial % MM67_AXES, 33), trial % MM67_AXES);
}
END_TEST

/* Each panel of the batch would copy it again. */
START_TEST(nor_where_the_copy_of_a_shared_operand_outgrows_the_limit)
{
    planner.target = cards[_i];
    const int64_t k = 12287, lines = planner.target.scratch_limit / k;
    for (trial = 0; trial < 2; trial++) {
        double before = 0;
        for (int64_t size = lines - lines / 8; size < 3 * lines; size += size / 8) {
            struct mm67_problem p =
                padded_problem(MM67_I8, trial ? size : 16, trial ? 16 : size, k, 256, 1);
            p.a.batch_stride += MM67_ALIGNMENT; /* or the batch would fold into m */
            (trial ? &p.a : &p.b)->batch_stride = 0;
            const double time = measure(&p).microseconds;
            expect_near("microseconds", time, before ? before : time, 1.5, 0, &p);
            before = time;
        }
    }
}
END_TEST

START_TEST(nor_at_the_limits_of_the_kernels_indices)
{
    planner.target = cards[_i];
    for (mm67_type type = MM67_F32; type <= MM67_I8; type++)
        for (trial = 28; trial <= 31; trial++) {
            const int64_t size = (INT64_C(1) << trial) + 1;
            compare_plans(k_major_problem(type, 16, 16, size), MM67_AXIS_K);
            compare_plans(dense_problem(type, 1, 1, size), MM67_AXIS_K);
            compare_plans(k_major_problem(type, size, 16, 16), MM67_AXIS_M);
            compare_plans(dense_problem(type, 2, size, 2), MM67_AXIS_N);
        }
}
END_TEST

/* ---- With host operands ---- */

static double count_steps(const struct mm67_problem *p, uint64_t budget)
{
    struct mm67_staging staging;
    EXPECT(mm67_staging_choose(&staging, p, &planner, budget) == MM67_OK);
    EXPECT(mm67_staging_bytes(&staging) <= budget);
    const int64_t *count = staging.cut.count;
    return (double)(count[0] * count[1] * count[2] * count[3]);
}

/* Tiles may halve along m, n and k at once. Where k becomes too long to keep whole, a few huge
 * steps give way to many, but those are still so large that their number costs nothing. */
START_TEST(no_staging_jumps)
{
    planner.target = cards[_i];
    for (trial = 0; trial < 500; trial++) {
        const enum mm67_axis axis = trial % MM67_AXES;
        const uint64_t budget = UINT64_C(64) << (20 + trial % 9);
        struct mm67_problem p = draw(axis, 35);
        for (enum mm67_role role = MM67_A; role <= MM67_C; role++)
            if ((1 + trial % 7) >> role & 1)
                mm67_operand_of(&p, role)->memory = MM67_MEMORY_HOST;
        const double steps = count_steps(&p, budget);
        --*extent_of(&p, axis);
        struct mm67_product x = {.problem = p};
        mm67_classify(&x, &planner.target);
        expect_near("steps", count_steps(&p, budget), steps, 4 * most_count,
                    traffic_of(&x) / (8 << 20), &p);
    }
}
END_TEST

/* A copy of B may be larger than the budget. */
START_TEST(a_large_odd_b_on_the_device_does_not_multiply_the_steps)
{
    planner.target = cards[_i];
    for (trial = 0; trial < 6; trial++) {
        const uint64_t budget = (uint64_t)planner.target.scratch_limit << 2 * (trial / 2);
        double before = 0;
        for (int64_t n = 2000001; n < 40000000; n += 2000000) {
            struct mm67_problem p = dense_problem(trial % 2 ? MM67_BF16 : MM67_I8, 64, n, 1024);
            p.a.memory = MM67_MEMORY_HOST;
            const double steps = count_steps(&p, budget);
            expect_near("steps", steps, before ? before : 1, most_count, 0, &p);
            before = steps;
        }
    }
}
END_TEST

START_TEST(a_vector_on_the_host_passes_in_tiles_too)
{
    planner.target = cards[H100];
    struct mm67_problem p = dense_problem(MM67_BF16, 1 << 24, 8, 8);
    p.row_scale = (struct mm67_operand){
        .data = address(SCRATCH), .type = MM67_F32, .row_stride = 1, .memory = MM67_MEMORY_HOST};
    EXPECT(count_steps(&p, 32 << 20) <= 16);

    p = k_major_problem(MM67_BF16, 8192, 8192, 8192);
    p.bias = (struct mm67_operand){
        .data = address(SCRATCH), .type = MM67_F32, .col_stride = 1, .memory = MM67_MEMORY_HOST};
    p.flags = MM67_FLAG_BATCH_INVARIANT;
    EXPECT(count_steps(&p, 1 << 20) == 1);
}
END_TEST

void add_scaling_tests(TCase *tcase)
{
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_loop_test(tcase, no_plan_jumps, H100, RTX_3090 + 1);
    tcase_add_loop_test(tcase, nor_where_the_copy_of_a_shared_operand_outgrows_the_limit, H100,
                        RTX_3090 + 1);
    tcase_add_test(tcase, a_vector_on_the_host_passes_in_tiles_too);
    tcase_add_loop_test(tcase, nor_at_the_limits_of_the_kernels_indices, H100, RTX_3090 + 1);
    tcase_add_loop_test(tcase, no_staging_jumps, H100, RTX_3090 + 1);
    tcase_add_loop_test(tcase, a_large_odd_b_on_the_device_does_not_multiply_the_steps, H100,
                        RTX_3090 + 1);
}
