/* What the Hopper families would launch. Launches are recorded and not made. */
#include "device/launch.h"
#include "kernels/passes/repack.h"
#include "plan/plan.h"
#include "plan/sm90_fixture.h"

enum { WORKSPACE = 6 }; /* its address */

static struct {
    union {
        struct mm67_sm90_params params;
        struct mm67_sm90_realign_params shifting;
    };
    const char *first_copy;
    uint64_t workspace; /* that the estimate asked for */
    int products, copies;
    struct mm67_geometry geometry;
} seen;

static bool is_scratch(const void *data)
{
    return (const char *)data >= address(WORKSPACE);
}

static bool fits_scratch(const void *data, int64_t bytes)
{
    return is_scratch(data) && (const char *)data + bytes <= address(WORKSPACE) + seen.workspace;
}

static void record_copies(const struct mm67_repack_params *params,
                          const struct mm67_geometry *geometry)
{
    const char *free_from = seen.first_copy = params->copies[0].to;
    for (const struct mm67_repack_copy *c = params->copies; c < params->copies + geometry->grid[1];
         c++) {
        const int64_t bytes = c->batch * c->rows * c->to_stride * c->element_bytes;
        EXPECT((char *)c->to >= free_from && fits_scratch(c->to, bytes) && c->to_stride >= c->cols);
        const int64_t pitch = c->to_stride * c->element_bytes, line = 128;
        EXPECT(pitch % MM67_REPACK_VECTOR == 0 && (pitch % line == 0 || line % pitch == 0));
        EXPECT(pitch - c->cols * c->element_bytes < line);
        EXPECT(c->col_stride != 1 || bytes <= (int64_t)geometry->grid[0] * geometry->block[0] *
                                                  MM67_REPACK_DEPTH * MM67_REPACK_VECTOR);
        free_from = (char *)c->to + bytes;
        seen.copies++;
    }
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chooses the names */
__typeof__(mm67_launch) __wrap_mm67_launch;
mm67_status __wrap_mm67_launch(const struct mm67_call *call, struct mm67_entry *entry,
                               const struct mm67_geometry *geometry, const void *params)
{
    (void)call, (void)entry;
    if (geometry->shared_bytes > 0) {
        seen.products++;
        seen.geometry = *geometry;
        seen.shifting = *(const struct mm67_sm90_realign_params *)params;
    } else if (seen.products == 0) {
        record_copies(params, geometry);
    }
    return MM67_OK;
}

struct recorded_map {
    struct mm67_tensor tensor;
    int32_t box_cols, box_rows;
};

/* Asks what cuTensorMapEncodeTiled asks, and makes a recorded_map. */
__typeof__(mm67_tensor_map_init) __wrap_mm67_tensor_map_init;
mm67_status __wrap_mm67_tensor_map_init(struct mm67_tensor_map *map, const struct mm67_tensor *x,
                                        int32_t box_cols, int32_t box_rows)
{
    const struct recorded_map record = {*x, box_cols, box_rows};
    _Static_assert(sizeof record <= sizeof *map, "it fits");
    memcpy(map, &record, sizeof record);
    const int32_t box_bytes = box_cols * x->element_bytes;
    EXPECT((uintptr_t)x->data % MM67_TMA_ALIGN == 0 && x->cols > 0);
    EXPECT(x->rows == 1 || (x->row_stride > 0 && x->row_stride % MM67_TMA_ALIGN == 0));
    EXPECT(x->batch == 1 || (x->batch_stride > 0 && x->batch_stride % MM67_TMA_ALIGN == 0));
    EXPECT(box_cols > 0 && box_cols <= 256 && box_bytes % MM67_TMA_ALIGN == 0);
    EXPECT(box_rows > 0 && box_rows <= 256 && x->rows > 0);
    const int32_t widest =
        x->swizzle == MM67_SWIZZLE_ROWS ? MM67_TMA_ROW_BYTES : MM67_TMA_SHORT_ROW_BYTES;
    EXPECT(x->swizzle == MM67_SWIZZLE_NONE ||
           (box_bytes <= widest && box_rows % MM67_SM90_ROW_GROUP == 0));
    return MM67_OK;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* Where the kernel's own part of the scratch ends. */
static const char *end_of_sums(const struct mm67_kernel *row)
{
    const struct mm67_sm90_params *params = &seen.params;
    const struct mm67_problem *p = &params->problem;
    const int64_t blocks = seen.geometry.grid[0];
    if (is_scratch(p->c.data))
        return (char *)p->c.data + p->batch * params->schedule.splits * p->c.batch_stride * 4;
    if (!params->schedule.stream_k_blocks)
        return address(WORKSPACE);
    EXPECT(is_scratch(params->arrivals));
    EXPECT((void *)(params->arrivals + blocks * row->tile_m / MM67_SM90_WARP_ROWS) <=
           params->parts);
    return (char *)params->parts + 2 * blocks * row->tile_m * row->tile_n * 4;
}

START_TEST(a_launch_keeps_within_its_estimate_and_within_tma)
{
    const struct mm67_target *target = &targets[_i];
    int copies = 0, plain[2] = {0};
    for (trial = 0; trial < TRIALS; trial++) {
        const struct mm67_problem p = random_problem(2, 0);
        const struct mm67_call call = {&p, target, .workspace = address(WORKSPACE)};
        for (const struct mm67_kernel *row = NULL; (row = next_row(row, &p));) {
            struct mm67_plan plan;
            EXPECT(mm67_plan_choose(&plan, &p, target, row->name) == MM67_OK);
            memset(&seen, 0, sizeof seen);
            seen.workspace = plan.estimate.workspace;
            EXPECT(mm67_plan_launch(&plan, &call) == MM67_OK && seen.products == 1);
            EXPECT((int32_t)seen.geometry.shared_bytes <= target->shared_per_block);
            EXPECT(!seen.params.seated ||
                   (seen.geometry.grid[0] == MM67_SEATS &&
                    2 * (int32_t)seen.geometry.shared_bytes > target->shared_per_sm));
            const char *const end = end_of_sums(row);
            EXPECT(fits_scratch(end, 0) && (!seen.copies || end <= seen.first_copy));
            copies += seen.copies;
            plain[seen.params.c_is_wide] += (int)seen.params.plain;
            EXPECT(!seen.params.plain || !seen.params.c_is_wide ||
                   row->tile_m * mm67_round_up(row->tile_n, 32) * sizeof(float) <=
                       (size_t)seen.params.stages * seen.params.stage_bytes);

            /* The stages were sized before the copies were made. */
            const struct mm67_input inputs[] = {mm67_input_a(&p), mm67_input_b(&p)};
            for (int i = 0; i < TEST_COUNT(inputs); i++)
                EXPECT(seen.params.inputs[i ^ seen.params.c_by_columns].mn_major ==
                       mm67_sm90_layout(row, &inputs[i]).mn_major);
        }
    }
    ck_assert(copies > 0 && plain[0] > 0 && plain[1] > 0);
}
END_TEST

static bool copies_strips(const struct mm67_problem *p)
{
    const struct mm67_call call = {p, &targets[0], .workspace = address(WORKSPACE)};
    struct mm67_plan plan;
    ck_assert_ok(mm67_plan_choose(&plan, p, &targets[0], "sm90_bf16_128x128x64_pingpong"));
    memset(&seen, 0, sizeof seen);
    ck_assert_ok(mm67_plan_launch(&plan, &call));
    ck_assert(!seen.params.copies_strips ||
              (!seen.params.scales && seen.params.buffer_bytes == 2 * MM67_SM90_BUFFER_BYTES));
    return seen.params.copies_strips;
}

START_TEST(an_alternator_copies_strips_only_to_a_plain_unaligned_c)
{
    const int64_t m = 4096, n = 4097, k = 256;
    const struct mm67_problem plain = {.m = m,
                                       .n = n,
                                       .k = k,
                                       .batch = 1,
                                       .a = {address(0), k, 1, 0, MM67_BF16, MM67_MEMORY_DEVICE},
                                       .b = {address(1), 1, k, 0, MM67_BF16, MM67_MEMORY_DEVICE},
                                       .c = {address(2), n, 1, 0, MM67_BF16, MM67_MEMORY_DEVICE},
                                       .alpha = 1};
    struct mm67_problem others[] = {plain, plain, plain, plain, plain, plain};
    others[0].c.row_stride = mm67_round_up(n, MM67_SM90_ROW_GROUP);
    others[1].c.type = MM67_F32;
    others[2].alpha = 2;
    others[3].beta = 1;
    others[4].activation = MM67_ACTIVATION_RELU;
    others[5].bias = (struct mm67_operand){address(3), 0, 1, 0, MM67_F32, MM67_MEMORY_DEVICE};
    ck_assert(copies_strips(&plain));
    for (trial = 0; trial < TEST_COUNT(others); trial++)
        EXPECT(!copies_strips(&others[trial]));
}
END_TEST

START_TEST(a_swapped_launch_copies_nothing_and_stores_by_itself)
{
    const struct mm67_target *target = &targets[_i];
    int launches = 0;
    for (trial = 0; trial < 20 * (uint64_t)TRIALS; trial++) {
        const struct mm67_problem p = random_problem(3, 0);
        const struct mm67_call call = {&p, target, .workspace = address(WORKSPACE)};
        const struct mm67_kernel *row =
            &mm67_sm90_swapped_family.kernels[trial % mm67_sm90_swapped_family.count];
        struct mm67_plan plan;
        if (mm67_plan_choose(&plan, &p, target, row->name) != MM67_OK)
            continue;
        memset(&seen, 0, sizeof seen);
        seen.workspace = plan.estimate.workspace;
        EXPECT(mm67_plan_launch(&plan, &call) == MM67_OK && seen.products == 1 && !seen.copies);
        EXPECT((int32_t)seen.geometry.shared_bytes <= target->shared_per_block);
        EXPECT(fits_scratch(end_of_sums(row), 0));
        const struct mm67_problem *run = &seen.params.problem;
        EXPECT(run->c.data == p.c.data && run->c.row_stride <= 1 && run->m == p.n);
        EXPECT(seen.params.inputs[MM67_SM90_A].mn_major &&
               !seen.params.inputs[MM67_SM90_B].mn_major);
        launches++;
    }
    ck_assert_int_gt(launches, 0);
}
END_TEST

/* Finds a row as the producer and the shifter do, and returns whether the batch is one matrix. */
static bool check_shifted_row(uint32_t operand, struct mm67_input x, uint64_t *state)
{
    const struct mm67_sm90_input *input = &seen.params.inputs[operand];
    const struct mm67_sm90_rows *rows = &seen.shifting.rows[operand];
    const int64_t count = input->mn_major ? x.k : x.lines, length = input->mn_major ? x.lines : x.k;
    const bool is_last = test_random_below(state, 2);
    const int64_t matrix = is_last ? x.batch - 1 : test_random_below(state, x.batch);
    const int64_t row = is_last ? count - 1 : test_random_below(state, count);
    const uint32_t y = (uint32_t)(matrix * rows->of_matrix + row), z = matrix & input->batch_mask;
    const int32_t shift = (int32_t)((rows->first + y * rows->pitch) % MM67_TMA_ALIGN);
    struct recorded_map map;
    memcpy(&map, &seen.shifting.classes[operand][y % MM67_SM90_CLASSES], sizeof map);
    const struct mm67_tensor *t = &map.tensor;

    const int64_t first =
        matrix * x.batch_stride + row * (input->mn_major ? x.k_stride : x.line_stride);
    EXPECT((char *)t->data + z * t->batch_stride + y / MM67_SM90_CLASSES * t->row_stride + shift ==
           (char *)x.data + 2 * first);
    EXPECT(t->cols == shift / 2 + length && y / MM67_SM90_CLASSES < t->rows && z < t->batch);
    EXPECT(!is_last || (y / MM67_SM90_CLASSES == t->rows - 1 && z == t->batch - 1));
    const uint32_t room = operand == MM67_SM90_A ? seen.params.a_bytes
                                                 : seen.params.stage_bytes - seen.params.a_bytes;
    EXPECT(input->inner.bytes == MM67_SM90_CLASSES * 2u * map.box_cols * map.box_rows &&
           input->inner.bytes <= room);
    return rows->of_matrix > 0;
}

START_TEST(a_shifted_operand_is_read_where_it_lies)
{
    int checked[2] = {0};
    uint64_t state = 1;
    for (trial = 0; trial < 10 * (uint64_t)TRIALS; trial++) {
        const struct mm67_problem p = random_problem(5, 0);
        const struct mm67_call call = {&p, &targets[0], .workspace = address(WORKSPACE)};
        const struct mm67_kernel *row =
            &mm67_sm90_shifting_family.kernels[trial % mm67_sm90_shifting_family.count];
        const struct mm67_input inputs[] = {mm67_input_a(&p), mm67_input_b(&p)};
        struct mm67_plan plan;
        if (mm67_plan_choose(&plan, &p, &targets[0], row->name) != MM67_OK)
            continue;
        memset(&seen, 0, sizeof seen);
        EXPECT(mm67_plan_launch(&plan, &call) == MM67_OK && seen.products == 1 && !seen.copies);
        for (uint32_t i = 0; i < TEST_COUNT(inputs); i++) {
            const bool realigned = seen.shifting.realigned >> i & 1;
            EXPECT(realigned == mm67_layout_of(&inputs[i], false).repacked);
            if (realigned)
                checked[check_shifted_row(i, inputs[i], &state)]++;
        }
    }
    ck_assert(checked[0] > 0 && checked[1] > 0);
}
END_TEST

/* ---- Repacking and SPLIT ---- */

START_TEST(only_what_tma_cannot_read_is_repacked)
{
    static const struct {
        int64_t offset, lines, k, line_stride, k_stride, batch_stride;
        bool k_major_only;
        struct {
            bool mn_major, repacked;
        } layout;
    } cases[] = {
        {0, 99, 99, 104, 1, 0, false, {false, false}},
        {0, 99, 99, 1, 104, 0, false, {true, false}},
        {0, 99, 99, 1, 104, 0, true, {false, true}},
        {0, 1, 99, 0, 1, 0, false, {false, false}}, /* a lone line has no stride to align */
        {0, 99, 1, 1, 0, 0, false, {true, false}},
        {2, 99, 99, 104, 1, 0, false, {false, true}},
        {0, 99, 99, 99, 1, 0, false, {false, true}},
        {0, 99, 99, 104, 1, 10300, false, {false, true}},
        {0, 99, 99, 1, 99, 0, false, {true, true}}, /* row by row */
        {0, 9, 99, 1, 9, 0, false, {false, true}},  /* transposed, since it is short */
        {0, 99, 99, 0, 1, 0, false, {false, true}}, /* broadcast */
        {0, 99, 99, 208, 2, 0, false, {false, true}},
        {0, 2, 99, INT64_C(1) << 39, 1, 0, false, {false, true}},
    };
    for (trial = 0; trial < TEST_COUNT(cases); trial++) {
        const __typeof__(*cases) *c = &cases[trial];
        const struct mm67_input x = {.data = address(0) + c->offset,
                                     .lines = c->lines,
                                     .k = c->k,
                                     .batch = c->batch_stride ? 2 : 1,
                                     .line_stride = c->line_stride,
                                     .k_stride = c->k_stride,
                                     .batch_stride = c->batch_stride,
                                     .element_bytes = 2};
        const struct mm67_layout layout = mm67_layout_of(&x, c->k_major_only);
        EXPECT(layout.mn_major == c->layout.mn_major && layout.repacked == c->layout.repacked);
    }
}
END_TEST

static bool is_split(int64_t k, int32_t precision, uint32_t flags)
{
    const int64_t side = 8192;
    const struct mm67_problem p = {.m = side,
                                   .n = side,
                                   .k = k,
                                   .batch = 1,
                                   .a = {address(0), k, 1, 0, MM67_F32, MM67_MEMORY_DEVICE},
                                   .b = {address(1), side, 1, 0, MM67_F32, MM67_MEMORY_DEVICE},
                                   .c = {address(2), side, 1, 0, MM67_F32, MM67_MEMORY_DEVICE},
                                   .alpha = 1,
                                   .precision = precision,
                                   .flags = flags};
    struct mm67_plan plan;
    ck_assert_ok(mm67_plan_choose(&plan, &p, &targets[0], NULL));
    return plan.family == &mm67_split_family;
}

START_TEST(split_needs_permission_a_long_k_and_freedom_of_bits)
{
    ck_assert(is_split(8192, MM67_PRECISION_SPLIT, 0));
    ck_assert(!is_split(8192, MM67_PRECISION_DEFAULT, 0));
    ck_assert(!is_split(8192, MM67_PRECISION_SPLIT, MM67_FLAG_BATCH_INVARIANT));
    ck_assert(!is_split(255, MM67_PRECISION_SPLIT, 0));
}
END_TEST

void add_launch_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, a_launch_keeps_within_its_estimate_and_within_tma, 0, CARDS);
    tcase_add_loop_test(tcase, a_swapped_launch_copies_nothing_and_stores_by_itself, 0, CARDS);
    tcase_add_test(tcase, an_alternator_copies_strips_only_to_a_plain_unaligned_c);
    tcase_add_test(tcase, a_shifted_operand_is_read_where_it_lies);
    tcase_add_test(tcase, only_what_tma_cannot_read_is_repacked);
    tcase_add_test(tcase, split_needs_permission_a_long_k_and_freedom_of_bits);
}
