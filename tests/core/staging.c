/* The staging of products with host operands, walked step by step without a GPU. */
#include "core.h"

#include "staging/partition.h"
#include "support/h100.h"

#include <stdlib.h>

enum { GIGABYTE = 1000000000 };

static const struct mm67_planner planner = {.target = TARGET_H100};

static void put_on_host(struct test_call *call)
{
    call->a.memory = call->b.memory = call->c.memory = MM67_MEMORY_HOST;
}

static int64_t count_steps(const struct mm67_staging *t)
{
    return t->cut.count[0] * t->cut.count[1] * t->cut.count[2] * t->cut.count[3];
}

static int64_t box_bytes(const struct mm67_box *box)
{
    return box->extent[0] * box->extent[1] * box->pitch * box->element_size;
}

/* Whether the tile is in its slot already. It is afterwards. */
static bool is_resident(struct mm67_box *held, int64_t *held_id, const struct mm67_box *box,
                        int64_t id)
{
    const bool resident = held->host && *held_id == id;
    if (resident && (held->host != box->host || box_bytes(held) != box_bytes(box)))
        ck_abort_msg("two tiles have the id %d", (int)id);
    *held = *box;
    *held_id = id;
    return resident;
}

/* Checks that each step comes once, with its sums in order and its tiles within their slots, and
 * returns the bytes of an operand that cross the bus. */
static double walk(const struct mm67_staging *t, enum mm67_role role)
{
    const int64_t steps = count_steps(t);
    bool *seen = test_calloc((size_t)steps, sizeof *seen);
    struct {
        struct mm67_box box;
        int64_t id;
    } *slots = test_calloc((size_t)t->slots[role] + 1, sizeof *slots);
    struct mm67_staging_step step;
    double bytes = 0;
    int64_t index = 0;
    for (; mm67_staging_step_at(t, index, &step); index++) {
        int64_t place = 0;
        bool valid = true;
        for (int axis = 0; axis < MM67_AXES; axis++) {
            valid = valid && step.part.at[axis] < t->cut.count[axis];
            place = place * t->cut.count[axis] + step.part.at[axis];
        }
        if (!valid || seen[place] || (step.part.at[MM67_AXIS_K] > 0 && !seen[place - 1]))
            ck_abort_msg("step %d is out of place", (int)index);
        seen[place] = true;
        const int64_t id = mm67_tile_id(t, &step, role);
        if (id < 0)
            continue;
        const struct mm67_box box = mm67_tile_box(t, &step.part, role);
        if ((uint64_t)box_bytes(&box) > t->slot_bytes[role])
            ck_abort_msg("step %d overflows a slot", (int)index);
        if (!is_resident(&slots[id % t->slots[role]].box, &slots[id % t->slots[role]].id, &box, id))
            bytes += (double)box_bytes(&box);
    }
    ck_assert_int_eq(index, steps);
    free(seen);
    free(slots);
    return bytes;
}

START_TEST(random_stagings_cover_the_product_within_the_budget)
{
    uint64_t state = 5;
    int walked = 0;
    for (int trial = 0; trial < 600; trial++) {
        int64_t size[4];
        for (int i = 0; i < 4; i++)
            size[i] =
                1 + test_random_below(&state, INT64_C(2) << test_random_below(&state, i ? 14 : 5));
        struct test_call call;
        test_call_init(&call, MM67_F32 + trial % MM67_I8, size[1], size[2], size[3], size[0]);
        put_on_host(&call);
        mm67_matrix *odd_one = trial % 2 ? &call.a : &call.b;
        int64_t *const strides[] = {&odd_one->row_stride, &odd_one->col_stride,
                                    &odd_one->batch_stride};
        const int64_t oddity = test_random_below(&state, 8);
        if (oddity < 3)
            *strides[oddity] = 0;
        else if (oddity == 3)
            odd_one->memory = MM67_MEMORY_DEVICE;

        const struct mm67_problem p = test_call_problem(&call);
        const uint64_t budget = UINT64_C(64) << (10 + test_random_below(&state, 17));
        struct mm67_staging t;
        ck_assert_ok(mm67_staging_choose(&t, &p, &planner, budget));
        ck_assert_uint_le(mm67_staging_bytes(&t), budget);
        if (trial % 3 == 0)
            mm67_staging_spend(&t, 0);
        walked += count_steps(&t) < 5000;
        for (enum mm67_role role = MM67_A; role <= MM67_C && count_steps(&t) < 5000; role++)
            walk(&t, role);
    }
    ck_assert_int_gt(walked, 500);
}
END_TEST

/* How often A and B together cross the bus, and the memory that it takes. */
static const struct {
    int64_t m, n, k, batch;
    double budget, most_passes, most_gigabytes;
} traffic[] = {
    {16384, 16384, 16384, 1, 5, 1, 5},        {16384, 16384, 16384, 1, 20, 1, 6.5},
    {16384, 16384, 16384, 1, 1.6, 1.5, 1.6},  {65536, 65536, 65536, 1, 20, 8, 20},
    {4000000, 4096, 4096, 1, 20, 1, 1.5},     {4096, 4000000, 4096, 1, 20, 1, 1.5},
    {1000, 1000, 10000000, 1, 20, 1.01, 0.2}, {32, 32, 32, 10000000, 20, 1, 0.3},
};

START_TEST(tiles_are_sent_again_only_for_want_of_room)
{
    struct test_call call;
    test_call_init(&call, MM67_F64, traffic[_i].m, traffic[_i].n, traffic[_i].k, traffic[_i].batch);
    put_on_host(&call);
    const struct mm67_problem p = test_call_problem(&call);
    struct mm67_staging t;
    ck_assert_ok(mm67_staging_choose(&t, &p, &planner, (uint64_t)(traffic[_i].budget * GIGABYTE)));
    const double once = 8.0 * (double)(p.batch * (p.m + p.n) * p.k);
    ck_assert_double_le((walk(&t, MM67_A) + walk(&t, MM67_B)) / once, traffic[_i].most_passes);
    ck_assert_double_le((double)mm67_staging_bytes(&t) / GIGABYTE, traffic[_i].most_gigabytes);
}
END_TEST

/* Between a tile's first step and its last, no other tile may use its slot. */
static void assert_c_is_kept(const struct mm67_staging *t)
{
    int64_t *owners = test_calloc((size_t)t->slots[MM67_C], sizeof *owners);
    struct mm67_staging_step step;
    for (int64_t index = 0; mm67_staging_step_at(t, index, &step); index++) {
        const int64_t slot = mm67_tile_id(t, &step, MM67_C) % t->slots[MM67_C];
        const int64_t tile =
            1 + step.part.at[MM67_AXIS_M] * t->cut.count[MM67_AXIS_N] + step.part.at[MM67_AXIS_N];
        ck_assert_int_ge(slot, 0);
        ck_assert_int_eq(owners[slot], step.part.at[MM67_AXIS_K] ? tile : 0);
        owners[slot] = step.part.finishes ? 0 : tile;
    }
    free(owners);
}

/* Makes an F64 product on the host whose k is halved. Which k that takes is up to the model. */
static void init_halved(struct test_call *call, int64_t m, int64_t n)
{
    struct mm67_staging t = {.halved = false};
    for (int64_t k = 4097; !t.halved; k += 500) {
        ck_assert_int_lt(k, 32768);
        test_call_init(call, MM67_F64, m, n, k, 1);
        put_on_host(call);
        const struct mm67_problem p = test_call_problem(call);
        ck_assert_ok(mm67_staging_choose(&t, &p, &planner, UINT64_C(20) * GIGABYTE));
    }
}

START_TEST(halves_of_k_run_in_either_order)
{
    struct test_call call;
    init_halved(&call, _i ? 7000 : 4100, _i ? 13000 : 4111);
    const struct mm67_problem p = test_call_problem(&call);
    struct mm67_staging t;
    ck_assert_ok(mm67_staging_choose(&t, &p, &planner, UINT64_C(20) * GIGABYTE));
    ck_assert_int_eq(t.cut.count[MM67_AXIS_K], 2);
    if (_i) /* the device has less to spare */
        mm67_staging_spend(&t, GIGABYTE / 2);
    ck_assert_int_eq(t.open_tiles, _i ? 1 : t.cut.count[MM67_AXIS_M] * t.cut.count[MM67_AXIS_N]);
    assert_c_is_kept(&t);
    for (enum mm67_role role = MM67_A; role <= MM67_C; role++)
        walk(&t, role);
}
END_TEST

/* An activation cannot be applied by halves, and a failure must not leave C half made. */
START_TEST(k_is_halved_only_where_a_slot_of_c_can_hold_the_sums)
{
    struct test_call call;
    init_halved(&call, 4100, 4111);
    if (_i)
        call.c.memory = MM67_MEMORY_DEVICE;
    else
        call.arguments.options.activation = MM67_ACTIVATION_RELU;
    const struct mm67_problem p = test_call_problem(&call);
    struct mm67_staging t;
    ck_assert_ok(mm67_staging_choose(&t, &p, &planner, UINT64_C(20) * GIGABYTE));
    ck_assert(!t.halved);
}
END_TEST

START_TEST(invariant_cuts_do_not_depend_on_the_rows)
{
    int64_t first[2] = {0, 0};
    for (int64_t m = 1; m < 100000; m = 3 * m + 1) {
        struct test_call call;
        test_call_init(&call, MM67_F16, m, 30000, 20000, 1 + m % 3);
        put_on_host(&call);
        if (m % 2) {
            call.c.row_stride = 1;
            call.c.col_stride = m;
        }
        call.arguments.options.flags = MM67_FLAG_BATCH_INVARIANT;
        const struct mm67_problem p = test_call_problem(&call);
        struct mm67_staging t;
        ck_assert_ok(mm67_staging_choose(&t, &p, &planner, GIGABYTE / (1 + 30 * _i)));
        const int64_t cuts[2] = {t.cut.edge[p.transposed ? MM67_AXIS_M : MM67_AXIS_N],
                                 t.cut.edge[MM67_AXIS_K]};
        if (m == 1)
            memcpy(first, cuts, sizeof cuts);
        ck_assert(cuts[0] == first[0] && cuts[1] == first[1]);
    }
}
END_TEST

START_TEST(a_host_scale_alone_does_not_cut_the_product)
{
    struct test_call call;
    mm67_matrix scale = mm67_row_major(test_address(3), MM67_F32, 1, 1);
    scale.memory = MM67_MEMORY_HOST;
    test_call_init(&call, MM67_F16, 10000, 10000, 10000, 2);
    call.arguments.options.row_scale = &scale;
    const struct mm67_problem p = test_call_problem(&call);
    struct mm67_staging t;
    ck_assert_ok(mm67_staging_choose(&t, &p, &planner, GIGABYTE));
    ck_assert_int_eq(count_steps(&t), 1);
}
END_TEST

void add_staging_tests(TCase *tcase)
{
    tcase_add_test(tcase, random_stagings_cover_the_product_within_the_budget);
    tcase_add_loop_test(tcase, tiles_are_sent_again_only_for_want_of_room, 0, TEST_COUNT(traffic));
    tcase_add_loop_test(tcase, halves_of_k_run_in_either_order, 0, 2);
    tcase_add_loop_test(tcase, k_is_halved_only_where_a_slot_of_c_can_hold_the_sums, 0, 2);
    tcase_add_loop_test(tcase, invariant_cuts_do_not_depend_on_the_rows, 0, 3);
    tcase_add_test(tcase, a_host_scale_alone_does_not_cut_the_product);
}
