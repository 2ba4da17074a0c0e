/* Block scales, gating and groups: their plans on recorded cards, and their progress on the CPU. */
#include "core.h"

#include "staging/partition.h"
#include "support/h100.h"
#include "support/product.h"

/* With contiguous columns of B. */
static struct mm67_problem layer(mm67_type type, int features, int64_t m, int64_t n, int64_t k,
                                 int32_t memory)
{
    struct test_call call;
    mm67_options *options = &call.arguments.options;
    test_call_init(&call, type, m, n, k, 1);
    call.b.row_stride = 1;
    call.b.col_stride = k;
    call.b.batch = features & TEST_GROUPED ? 64 : 1;
    call.c.cols = call.c.row_stride = features & TEST_GATED ? n / 2 : n;
    mm67_matrix a_scale = mm67_row_major(test_address(3), MM67_F32, m, test_blocks_in(k)),
                b_scale =
                    mm67_col_major(test_address(4), MM67_F32, a_scale.cols, test_blocks_in(n));
    call.a.memory = call.b.memory = call.c.memory = a_scale.memory = b_scale.memory = memory;
    options->a_scale = features & TEST_SCALED ? &a_scale : NULL;
    options->b_scale = features & TEST_SCALED ? &b_scale : NULL;
    options->flags = features & TEST_GATED ? MM67_FLAG_GATED : 0;
    options->group_ends = features & TEST_GROUPED ? test_address(5) : NULL;
    return test_call_problem(&call);
}

static struct mm67_planner planner_for(int32_t code_arch)
{
    struct mm67_planner planner = {.target = TARGET_H100};
    planner.target.code_arch = code_arch;
    planner.target.sm90a = code_arch == 90;
    return planner;
}

START_TEST(ordinary_layers_avoid_the_general_kernel)
{
    static const int32_t archs[] = {75, 80, 89, 90};
    static const mm67_type types[] = {MM67_F16, MM67_BF16, MM67_F8E4M3, MM67_F8E5M2, MM67_I8};
    const struct mm67_planner planner = planner_for(archs[_i]);
    for (int i = 0; i < 8 * TEST_COUNT(types); i++) {
        const mm67_type type = types[i / 8];
        if (i & TEST_SCALED && type != MM67_F8E4M3 && type != MM67_F8E5M2)
            continue;
        for (int64_t m = 1; m <= 32768 && !(type == MM67_I8 && i & TEST_GATED); m *= 8) {
            const struct mm67_problem p = layer(type, i % 8, m, 1536, 2880, MM67_MEMORY_DEVICE);
            struct mm67_plan plan;
            ck_assert_ok(mm67_plan(&plan, &planner, &p));
            ck_assert_msg(!strstr(plan.config.kernel->name, "general"), "%s, features %d, m %d",
                          mm67_type_name(type), i % 8, (int)m);
        }
    }
}
END_TEST

static void assert_cut_is_allowed(const struct mm67_partition *cut, int features)
{
    ck_assert(!(features & TEST_GROUPED) ||
              (cut->count[MM67_AXIS_BATCH] <= 1 && cut->count[MM67_AXIS_M] <= 1));
    ck_assert(!(features & TEST_GATED) || cut->count[MM67_AXIS_N] <= 1);
    for (enum mm67_axis axis = MM67_AXIS_N; features & TEST_SCALED && axis < MM67_AXES; axis++)
        ck_assert(cut->count[axis] <= 1 || cut->edge[axis] % MM67_SCALE_BLOCK == 0);
}

START_TEST(cuts_keep_groups_halves_and_blocks_whole)
{
    struct mm67_planner planner = planner_for(_i ? 90 : 80);
    uint64_t state = 3;
    int in_panels = 0, in_tiles = 0;
    for (int trial = 0; trial < 400; trial++) {
        const int features = trial % 8;
        const int64_t m = 1 + test_random_below(&state, 3000),
                      n = 2 + 2 * test_random_below(&state, 2000),
                      k = 1 + test_random_below(&state, 9000);
        struct mm67_problem p = layer(MM67_F8E4M3, features, m, n, k,
                                      trial & 8 ? MM67_MEMORY_HOST : MM67_MEMORY_DEVICE);
        p.flags |= trial & 16 ? MM67_FLAG_BATCH_INVARIANT : 0;
        planner.target.scratch_limit = INT64_C(1) << (18 + test_random_below(&state, 12));
        struct mm67_plan plan;
        struct mm67_staging staging;
        if (!(trial & 8)) {
            ck_assert_ok(mm67_plan(&plan, &planner, &p));
            assert_cut_is_allowed(&plan.panels, features);
            in_panels += plan.count == 0;
        } else if (mm67_staging_choose(&staging, &p, &planner,
                                       (uint64_t)planner.target.scratch_limit) == MM67_OK) {
            assert_cut_is_allowed(&staging.cut, features);
            in_tiles += staging.cut.count[MM67_AXIS_K] > 1;
        } else {
            ck_assert_ptr_nonnull(strstr(mm67_last_error(), "options.memory_budget"));
        }
    }
    ck_assert_int_gt(in_panels, 50);
    ck_assert_int_gt(in_tiles, 30);
}
END_TEST

struct reports {
    int64_t rows, cols; /* of C */
    int64_t elements;
    double fraction;
};

static void note_block(void *user, const mm67_progress *block)
{
    struct reports *seen = user;
    ck_assert(block->first_batch == 0 && block->batch == 1);
    ck_assert(block->first_row + block->rows <= seen->rows);
    ck_assert(block->first_col + block->cols <= seen->cols);
    seen->elements += block->rows * block->cols;
    seen->fraction = block->fraction;
}

START_TEST(progress_covers_c_once)
{
    struct test_product p = {.ctx = test_context()};
    test_prepare(&p, &(struct test_case){.type = MM67_F32,
                                         .m = 90,
                                         .n = 40,
                                         .k = 9,
                                         .batch = 6,
                                         .alpha = 1,
                                         .flags = _i ? MM67_FLAG_GATED : 0,
                                         .routing = TEST_SHORT});
    struct reports seen = {.rows = 90, .cols = _i ? 20 : 40};
    p.options.progress = note_block;
    p.options.progress_user = &seen;
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);
    ck_assert_int_eq(seen.elements, seen.rows * seen.cols);
    ck_assert_double_eq(seen.fraction, 1);
    test_product_release(&p);
}
END_TEST

void add_model_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, ordinary_layers_avoid_the_general_kernel, 0, 4);
    tcase_add_loop_test(tcase, cuts_keep_groups_halves_and_blocks_whole, 0, 2);
    tcase_add_loop_test(tcase, progress_covers_c_once, 0, 2);
}
