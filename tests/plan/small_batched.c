/* Where the small-batched kernels put their matrices in shared memory, and what they copy. */
#include "base/types.h"
#include "kernels/small_batched/policy.h"
#include "plan/fixture.h"

enum { TRIALS = 2000, CHUNK = MM67_SMALL_BATCHED_CHUNK };

static struct mm67_geometry geometry;
static struct mm67_small_batched_params params;
static uint64_t state;

static int64_t below(int64_t limit)
{
    return test_random_below(&state, limit);
}

/* ---- Problems ---- */

/* 0 half of the time. */
static int64_t slack(void)
{
    return below(2) * below(CHUNK);
}

static struct mm67_operand draw_operand(enum mm67_role role, mm67_type type, int64_t rows,
                                        int64_t cols, int64_t batch)
{
    const bool by_cols = role != MM67_C && below(2), pointers = below(4) == 0;
    const bool shared = batch == 1 || (role != MM67_C && below(4) == 0);
    const int64_t pitch = (by_cols ? rows : cols) + slack();
    const int64_t matrix = pitch * (by_cols ? cols : rows) + slack();
    return (struct mm67_operand){.data =
                                     address(role) + (pointers ? 0 : slack() * mm67_bytes_of(type)),
                                 .row_stride = (rows > 1) * (by_cols ? 1 : pitch),
                                 .col_stride = (cols > 1) * (by_cols ? pitch : 1),
                                 .batch_stride = !shared * (pointers ? 1 : matrix),
                                 .type = type,
                                 .memory = pointers ? MM67_MEMORY_POINTERS : MM67_MEMORY_DEVICE};
}

static struct mm67_problem draw_problem(void)
{
    const mm67_type type = MM67_F32 + (mm67_type)below(MM67_I8);
    const mm67_type output =
        mm67_bytes_of(type) == 2 && below(2) ? type : mm67_types[type].accumulator;
    struct mm67_problem p = {.alpha = 1, .beta = (double)below(2)};
    int64_t *const sizes[] = {&p.m, &p.n, &p.k, &p.batch};
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        *sizes[i] = 1 + below(INT64_C(1) << below(12));
    p.a = draw_operand(MM67_A, type, p.m, p.k, p.batch);
    p.b = draw_operand(MM67_B, type, p.k, p.n, p.batch);
    p.c = draw_operand(MM67_C, output, p.m, p.n, p.batch);
    if (p.beta != 0 && below(2))
        p.addend = draw_operand(MM67_ADDEND, output, p.m, p.n, p.batch);
    if (output != MM67_I32 && below(8) == 0)
        p.activation = MM67_ACTIVATION_SILU;
    return p;
}

/* ---- A block, as the kernel sees it ---- */

struct span {
    int64_t first, count, missing, whole;
};

/* Often the last, which may be short. */
static struct span draw_span(int64_t step, int64_t whole)
{
    const int64_t spans = mm67_ceil_div(whole, step);
    const int64_t first = step * (below(2) ? spans - 1 : below(spans)),
                  count = mm67_min(step, whole - first);
    return (struct span){first, count, step - count, whole};
}

struct panel {
    const struct mm67_operand *given;
    int64_t strides[2]; /* of its axes, in elements */
    struct span matrices, axes[2];
};

/* The byte at which the element lies. Pointers give matrices of every alignment. */
static int64_t address_of(const struct panel *x, int64_t matrix, int64_t i, int64_t j)
{
    const int64_t index = (x->matrices.first + matrix) * x->given->batch_stride;
    const int64_t in_matrix =
        (x->axes[0].first + i) * x->strides[0] + (x->axes[1].first + j) * x->strides[1];
    return mm67_has_pointers(x->given)
               ? (index * ((INT64_C(1) << 32) + 7) + 3 + in_matrix) * mm67_bytes_of(x->given->type)
               : (int64_t)(uintptr_t)x->given->data +
                     (index + in_matrix) * mm67_bytes_of(x->given->type);
}

static int64_t place_of(const struct mm67_small_batched_operand *o, const struct panel *x,
                        int64_t matrix)
{
    return o->start + matrix * o->matrix_pitch + address_of(x, o->pointers * matrix, 0, 0) % CHUNK;
}

/* The runs hold the panel's elements and no more, each where the tiles look for it. They keep their
 * places within a chunk, and share no chunk. Returns the end of the last. */
static int64_t check_runs(const struct mm67_small_batched_operand *o, const struct panel *x,
                          int64_t end)
{
    const int64_t size = mm67_bytes_of(x->given->type),
                  matrices = x->given->batch_stride ? x->matrices.count : 1,
                  parts = mm67_min(o->parts, x->matrices.count);
    int64_t runs = o->runs, bytes = o->run_bytes - x->matrices.missing * o->bytes_per_matrix;
    for (int axis = 0; axis < 2; axis++) {
        EXPECT(o->strides[axis] == x->strides[axis] * size);
        runs -= x->axes[axis].missing * o->runs_per[axis];
        bytes -= x->axes[axis].missing * o->bytes_per[axis];
    }
    EXPECT(parts * runs * bytes == matrices * x->axes[0].count * x->axes[1].count * size);
    EXPECT(o->span ==
           ((x->matrices.whole - 1) * x->given->batch_stride * !o->pointers +
            (x->axes[0].whole - 1) * x->strides[0] + (x->axes[1].whole - 1) * x->strides[1] + 1) *
               size);
    EXPECT(!o->one_run || parts * runs == 1);
    EXPECT(o->run_lanes_log2 <= o->part_lanes_log2 &&
           1u << o->part_lanes_log2 <= geometry.block[0]);

    const int64_t matrix = below(matrices), i = below(x->axes[0].count),
                  j = below(x->axes[1].count);
    const int64_t wanted = place_of(o, x, matrix) + i * o->pitches[0] + j * o->pitches[1];
    int found = 0;
    for (int64_t part = 0; part < parts; part++)
        for (int64_t run = 0; run < runs; run++) {
            const int64_t place = place_of(o, x, part) + run * o->run_pitch,
                          from = address_of(x, part, 0, 0) + run * o->run_stride;
            EXPECT((place - from) % CHUNK == 0 && place >= end);
            EXPECT(o->ragged || (place | bytes) % CHUNK == 0);
            end = mm67_round_up(place + bytes, CHUNK);
            found += wanted >= place && wanted < place + bytes &&
                     from + wanted - place == address_of(x, matrix, i, j);
        }
    EXPECT(found == 1);
    EXPECT(o->table >= end);
    EXPECT(!o->bulk || (o->one_run && !o->pointers && o->table % sizeof(uint64_t) == 0));
    return o->table + (o->pointers * parts + o->bulk) * (int64_t)sizeof(uint64_t);
}

/* A warp reads whole k blocks of its lines, and those of the last line must not reach C. */
static void check_reads(const struct mm67_small_batched_operand *o, int64_t lines, int64_t k)
{
    const int64_t last = o->start + (params.matrices - 1) * o->matrix_pitch +
                         (lines - 1) * o->pitches[0] + (k - 1) * o->pitches[1];
    EXPECT(last < params.c.start);
}

static void check_block(const struct mm67_problem *p, const struct mm67_kernel *kernel)
{
    const struct span matrices = draw_span(params.matrices, p->batch),
                      rows = draw_span(params.rows, p->m), cols = draw_span(params.cols, p->n),
                      k = {.count = p->k, .whole = p->k};
    const struct mm67_operand *addend = p->addend.data ? &p->addend : &p->c;
    int64_t end = check_runs(
        &params.a, &(struct panel){&p->a, {p->a.row_stride, p->a.col_stride}, matrices, {rows, k}},
        0);
    end = check_runs(
        &params.b, &(struct panel){&p->b, {p->b.col_stride, p->b.row_stride}, matrices, {cols, k}},
        end);
    if (params.plain && p->beta != 0)
        end = check_runs(
            &params.addend,
            &(struct panel){
                addend, {addend->row_stride, addend->col_stride}, matrices, {rows, cols}},
            end);
    EXPECT(params.c.start >= end);
    if (((const struct mm67_small_batched_tile *)kernel->variant)->lanes > 1) {
        check_reads(&params.a, params.rows, mm67_round_up(p->k, kernel->tile_k));
        check_reads(&params.b, params.cols, mm67_round_up(p->k, kernel->tile_k));
    }
    if (params.plain)
        end = check_runs(
            &params.c,
            &(struct panel){&p->c, {p->c.row_stride, p->c.col_stride}, matrices, {rows, cols}},
            end);
    else
        end = params.c.start + (int64_t)params.matrices * params.rows * params.cols *
                                   mm67_bytes_of(mm67_types[p->a.type].accumulator);
    EXPECT(end <= geometry.shared_bytes);
}

START_TEST(each_element_has_its_own_place_within_the_card)
{
    const struct mm67_target *target = &cards[_i ? T4 : H100];
    int refused = 0, grouped = 0, by_rows = 0, by_cols = 0, bulk = 0;
    for (trial = 0; trial < TRIALS; trial++) {
        state = trial;
        const struct mm67_problem p = draw_problem();
        struct mm67_config config;
        if (!draw_configs(&config, 1, &p, target, &mm67_small_batched_family)) {
            EXPECT(p.k * mm67_bytes_of(p.a.type) > target->shared_per_block / 128);
            refused++;
            continue;
        }
        const struct mm67_plan plan = plan_with(&p, target, &config);
        struct mm67_launch *launch = record(&plan, &p, target);
        EXPECT(plan.count == 1);
        geometry = launch->geometry;
        params = *(struct mm67_small_batched_params *)mm67_params_of(launch);
        EXPECT(geometry.shared_bytes <= (uint32_t)target->shared_per_block);
        EXPECT(geometry.grid[0] == mm67_ceil_div(p.batch, params.matrices) *
                                       mm67_ceil_div(p.m, params.rows) *
                                       mm67_ceil_div(p.n, params.cols));
        check_block(&p, config.kernel);
        EXPECT(target->code_arch >= 90 || !(params.a.bulk || params.b.bulk || params.c.bulk));
        bulk += params.a.bulk && params.c.bulk;
        grouped += params.matrices > 1;
        by_rows += params.rows < p.m;
        by_cols += params.cols < p.n;
    }
    ck_assert(refused > 0 && grouped > 0 && by_rows > 0 && by_cols > 0 && (_i || bulk > 0));
}
END_TEST

void add_small_batched_tests(TCase *tcase)
{
    tcase_add_loop_test(tcase, each_element_has_its_own_place_within_the_card, 0, 2);
}
