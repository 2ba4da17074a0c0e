/* When the planner emulates, and with how much scratch, on recorded GPUs. */
#include "api/normalise.h"
#include "emulated/cpu.h"
#include "plan/level3/emulation.h"
#include "plan/placeholder.h"
#include "support/data.h"
#include "support/h100.h"

#include <math.h>

static const struct mm67_target h100 = TARGET_H100;
static const struct mm67_target l40 = {.capability = 89,
                                       .code_arch = 89,
                                       .sm_count = 142,
                                       .shared_per_block = 101376,
                                       .shared_per_sm = 102400,
                                       .l2_bytes = 96 << 20,
                                       .scratch_limit =
                                           (INT64_C(48) << 30) / MM67_SCRATCH_FRACTION};

static struct mm67_problem problem_of(mm67_type type, int64_t m, int64_t n, int64_t k,
                                      mm67_options options)
{
    static _Alignas(256) char memory[1];
    mm67_matrix x[3] = {mm67_row_major(memory, type, m, k), mm67_row_major(memory, type, k, n),
                        mm67_row_major(memory, type, m, n)};
    struct mm67_problem p;
    for (int i = 0; i < 3; i++)
        x[i].memory = MM67_MEMORY_DEVICE;
    options.precision = MM67_PRECISION_EMULATED;
    mm67_normalise(&p, &(struct mm67_arguments){1, 0, &x[0], &x[1], &x[2], options});
    return p;
}

static struct mm67_level3_needs needs_of(const struct mm67_target *target,
                                         const struct mm67_problem *p)
{
    const struct mm67_planner planner = {.target = *target};
    const struct mm67_level3 where = mm67_level3_on_gpu(&planner);
    struct mm67_level3_needs needs;
    ck_assert_ok(mm67_level3_plan(&needs, &where, p));
    return needs;
}

static bool is_emulated(const struct mm67_target *target, struct mm67_problem p)
{
    const char *kernel = needs_of(target, &p).kernel;
    const bool emulated = strstr(kernel, "emulated") || strstr(kernel, "_i8_");
    if (!mm67_is_level3(&p))
        ck_assert(mm67_takes_level3(&(struct mm67_planner){.target = *target}, &p) == emulated);
    return emulated;
}

static const mm67_options plain = MM67_OPTIONS_INIT;

START_TEST(only_large_products_gain_on_an_h100)
{
    ck_assert(is_emulated(&h100, problem_of(_i, 4096, 4096, 4096, plain)));
    ck_assert(is_emulated(&h100, problem_of(_i, 8192, 8192, 8192, plain)));
    ck_assert(is_emulated(&h100, problem_of(_i, 4000, 5001, 300000, plain)));
    ck_assert(is_emulated(&h100, problem_of(_i, 70000, 70000, 70000, plain)));
    ck_assert(is_emulated(
        &h100, problem_of(_i, 12000, 12000, 12000, (mm67_options){.c_structure = MM67_LOWER})));
    ck_assert(_i == MM67_F64 || is_emulated(&h100, problem_of(_i, 1000, 1000, 20000, plain)));
    ck_assert(!is_emulated(&h100, problem_of(_i, 512, 512, 512, plain)));
    ck_assert(!is_emulated(&h100, problem_of(_i, 16384, 16384, 128, plain)));
    ck_assert(!is_emulated(&h100, problem_of(_i, 32, 16384, 16384, plain)));
}
END_TEST

START_TEST(smaller_ones_gain_where_fp64_is_slow)
{
    struct mm67_target h800 = h100, volta = l40;
    h800.slow_f64 = true;
    volta.capability = volta.code_arch = 70;
    ck_assert(is_emulated(&l40, problem_of(_i, 1024, 1024, 1024, plain)));
    ck_assert(is_emulated(&h800, problem_of(_i, 1024, 1024, 1024, plain)));
    ck_assert(!is_emulated(&l40, problem_of(_i, 64, 64, 256, plain)));
    ck_assert(!is_emulated(&volta, problem_of(_i, 8192, 8192, 8192, plain)));
}
END_TEST

START_TEST(what_depends_on_other_rows_is_not_invariant)
{
    const mm67_options invariant = {.flags = MM67_FLAG_BATCH_INVARIANT};
    ck_assert(!is_emulated(&h100, problem_of(MM67_F64, 8192, 8192, 8192, invariant)));
}
END_TEST

START_TEST(the_kernel_that_is_reported_may_be_named)
{
    const struct mm67_problem large = problem_of(MM67_F64, 8192, 8192, 8192, plain),
                              small = problem_of(MM67_F64, 9, 9, 256, plain),
                              shallow = problem_of(MM67_F64, 8192, 8192, 255, plain);
    const struct mm67_planner planner = {h100, NULL, needs_of(&h100, &large).kernel};
    const struct mm67_level3 where = mm67_level3_on_gpu(&planner);
    struct mm67_level3_needs needs;
    ck_assert(mm67_takes_level3(&planner, &small) && mm67_takes_level3(&planner, &shallow));
    ck_assert_ok(mm67_level3_plan(&needs, &where, &small));
    ck_assert_str_eq(needs.kernel, planner.kernel);
    ck_assert_fails(mm67_level3_plan(&needs, &where, &shallow), MM67_ERROR_UNSUPPORTED,
                    "a k of 256 or more");
}
END_TEST

/* The larger card has room for more than the promise. */
START_TEST(scratch_keeps_to_its_limits)
{
    struct mm67_target targets[] = {h100, h100, l40, l40};
    uint64_t state = (uint64_t)_i;
    int emulated = 0;
    targets[1].scratch_limit *= 4;
    targets[3].scratch_limit /= 8;
    for (int trial = 0; trial < 160; trial++) {
        const struct mm67_target *target = &targets[trial % 4];
        double size[3];
        for (int i = 0; i < 3; i++)
            size[i] = floor(1000 * pow(i == 2 ? 200 : 30, test_random_uniform(&state)));
        const mm67_options options = {.c_structure = trial % 5 == 0 ? MM67_UPPER : 0};
        const double m = size[0], n = options.c_structure ? m : size[1], k = size[2];
        const struct mm67_problem p = problem_of(_i, (int64_t)m, (int64_t)n, (int64_t)k, options);
        const double limit = fmin(fmax(0x1p31, (m * k + k * n + m * n) * mm67_bytes_of(_i)),
                                  (double)target->scratch_limit);
        if (!is_emulated(target, p))
            continue;
        emulated++;
        ck_assert_msg((double)needs_of(target, &p).scratch < limit, "%g x %g x %g", m, n, k);
    }
    ck_assert_int_gt(emulated, 100);
}
END_TEST

/* A complex product whose elements straddle 16 bytes is copied, if it falls back. */
START_TEST(so_do_the_copies_of_a_product_that_falls_back)
{
    struct mm67_target roomy = h100;
    roomy.scratch_limit *= _i;
    struct mm67_problem p = problem_of(MM67_CF64, 1000, 24000, 7000, plain);
    for (int role = MM67_A; role <= MM67_C; role++)
        mm67_operand_of(&p, role)->data = (char *)mm67_operand_of(&p, role)->data + sizeof(double);
    ck_assert(is_emulated(&roomy, p));
    ck_assert_uint_le(needs_of(&roomy, &p).scratch, (INT64_C(7000) * 25000 + 24000000) * 16);
}
END_TEST

/* With 256 rows, the tensor cores wait for B. */
START_TEST(panels_of_a_large_product_are_not_needlessly_low)
{
    const struct mm67_planner planner = {.target = h100};
    const struct mm67_executor x = {.where = mm67_level3_on_gpu(&planner)};
    for (int64_t size = 8192; size <= 32768; size += 512) {
        const struct mm67_problem p = problem_of(_i, size, size, size, plain);
        struct mm67_emulation plan;
        ck_assert(mm67_plan_emulation(&plan, &x, &p));
        ck_assert_msg(plan.rows > MM67_PANEL_UNIT, "at %d", (int)size);
    }
}
END_TEST

static mm67_status count_launch(struct mm67_launch *launch, void *count)
{
    const struct mm67_geometry *g = &launch->geometry;
    ck_assert(g->grid[0] > 0 && g->grid[1] <= UINT16_MAX && g->grid[2] <= UINT16_MAX);
    ++*(int *)count;
    return MM67_OK;
}

START_TEST(grids_keep_to_their_limits)
{
    static const int64_t sizes[][3] = {
        {3000000, 300, 300}, {300, 3000000, 300}, {9000, 9000, 9000}};
    struct mm67_planner planner = {.target = l40};
    planner.target.scratch_limit = INT64_C(1) << 40;
    const struct mm67_level3 where = mm67_level3_on_gpu(&planner);
    for (int i = 0; i < TEST_COUNT(sizes); i++) {
        const struct mm67_problem p = problem_of(_i, sizes[i][0], sizes[i][1], sizes[i][2], plain);
        int launches = 0;
        ck_assert(is_emulated(&planner.target, p));
        ck_assert_ok(mm67_level3_run(&where, &p, mm67_scratch_placeholder(0),
                                     &(struct mm67_launcher){count_launch, &launches}));
        ck_assert_int_gt(launches, 8);
    }
}
END_TEST

void add_planning_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "planning");
    const mm67_type types[] = {MM67_F64, MM67_CF64};
    for (int i = 0; i < TEST_COUNT(types); i++) {
        tcase_add_loop_test(tcase, only_large_products_gain_on_an_h100, types[i], types[i] + 1);
        tcase_add_loop_test(tcase, smaller_ones_gain_where_fp64_is_slow, types[i], types[i] + 1);
        tcase_add_loop_test(tcase, grids_keep_to_their_limits, types[i], types[i] + 1);
        tcase_add_loop_test(tcase, scratch_keeps_to_its_limits, types[i], types[i] + 1);
        tcase_add_loop_test(tcase, panels_of_a_large_product_are_not_needlessly_low, types[i],
                            types[i] + 1);
    }
    tcase_add_loop_test(tcase, so_do_the_copies_of_a_product_that_falls_back, 1, 5);
    tcase_add_test(tcase, the_kernel_that_is_reported_may_be_named);
    tcase_add_test(tcase, what_depends_on_other_rows_is_not_invariant);
}
