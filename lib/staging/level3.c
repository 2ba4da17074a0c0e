/* Constants were tuned on an H100 with PCIe 5. */
#include "staging/level3.h"

#include "base/error.h"
#include "plan/level3/level3.h"
#include "plan/placeholder.h"
#include "staging/partition.h"

enum {
    /* The smallest square that fills the GPU, so that work starts early. */
    TILE_EDGE = 2048,
    COPY_EDGE = 1024,
    /* Where FP64 is fast, emulation wants larger ones. They delay the start, so the arithmetic must
     * take longer than the bus: so many multiply-adds for each double. */
    EMULATED_EDGE = 4096,
    LEAST_INTENSITY = 8000,
    /* Where tiles must travel again and again, traffic falls as they grow. */
    STREAMED_EDGE = 8192,
    LEAST_EDGE = 16,
    STEP_BYTES = 16 << 20, /* thin tiles grow to this */
    STREAM_SLOTS = 3,
    /* Each tile of C in flight lets the uploads run further ahead. */
    MOST_C_SLOTS = 8,
};

static const enum mm67_role roles[] = {MM67_A, MM67_B, MM67_C, MM67_ADDEND};

static bool is_staged(const struct mm67_problem *p, enum mm67_role role)
{
    return mm67_operand_of(p, role)->memory == MM67_MEMORY_HOST;
}

static bool has_triangle(const struct mm67_problem *p, enum mm67_role role)
{
    return role <= MM67_C && p->structure[role] & MM67_TRIANGLE;
}

/* ---- Slots ---- */

/* Along an operand's rows, where a triangular problem's C has one tile. */
static int64_t row_tiles(const struct mm67_level3_staging *s, enum mm67_role role)
{
    return role == MM67_C && mm67_is_triangular(&s->problem) ? 1
                                                             : s->cut.count[mm67_row_axis(role)];
}

static int64_t tiles_in_matrix(const struct mm67_level3_staging *s, enum mm67_role role)
{
    const int64_t rows = row_tiles(s, role);
    return has_triangle(&s->problem, role) ? rows * (rows + 1) / 2
                                           : rows * s->cut.count[mm67_col_axis(role)];
}

/* A tile and its mirror image have the same. */
static int64_t tile_id(const struct mm67_level3_staging *s, enum mm67_role role, int64_t batch,
                       int64_t row, int64_t col)
{
    const int64_t far = mm67_max(row, col);
    const int64_t in_matrix = has_triangle(&s->problem, role)
                                  ? far * (far + 1) / 2 + mm67_min(row, col)
                                  : row * s->cut.count[mm67_col_axis(role)] + col;
    const bool is_shared = mm67_operand_of(&s->problem, role)->batch_stride == 0;
    return (is_shared ? 0 : batch) * tiles_in_matrix(s, role) + in_matrix;
}

static uint64_t bytes_before(const struct mm67_level3_staging *s, enum mm67_role end)
{
    uint64_t bytes = s->workspace_bytes;
    for (enum mm67_role role = 0; role < end; role++)
        bytes += (uint64_t)s->slots[role] * s->slot_bytes[role];
    return bytes;
}

static int64_t slots_before(const struct mm67_level3_staging *s, enum mm67_role end)
{
    int64_t slots = 0;
    for (enum mm67_role role = 0; role < end; role++)
        slots += s->slots[role];
    return slots;
}

/* Gives the operand so many slots if the budget allows, but no more than it has tiles. */
static bool buy(struct mm67_level3_staging *s, enum mm67_role role, int64_t wanted, uint64_t budget)
{
    const bool is_batch = mm67_operand_of(&s->problem, role)->batch_stride != 0;
    wanted =
        mm67_min(wanted, tiles_in_matrix(s, role) * (is_batch ? s->cut.count[MM67_AXIS_BATCH] : 1));
    if (s->slots[role] == 0 || wanted <= s->slots[role])
        return true;
    const double more = (double)(wanted - s->slots[role]) * (double)s->slot_bytes[role];
    if ((double)bytes_before(s, MM67_ROLES) + more > (double)budget)
        return false;
    s->slots[role] = wanted;
    return true;
}

static bool b_is_a_transposed(const struct mm67_level3_staging *s)
{
    const struct mm67_problem *p = &s->problem;
    return is_staged(p, MM67_A) && is_staged(p, MM67_B) && p->a.data == p->b.data && p->m == p->n &&
           p->a.row_stride == p->b.col_stride && p->a.col_stride == p->b.row_stride &&
           p->a.batch_stride == p->b.batch_stride &&
           !((p->structure[MM67_A] | p->structure[MM67_B]) & MM67_TRIANGLE) &&
           s->cut.edge[MM67_AXIS_M] == s->cut.edge[MM67_AXIS_N];
}

/* The slots with which no tile of A or B travels twice. */
static int64_t slots_to_keep(const struct mm67_level3_staging *s, enum mm67_role role)
{
    const int64_t *count = s->cut.count;
    const bool returns_to_rows = mm67_is_triangular(&s->problem)
                                     ? count[MM67_AXIS_N] > 1
                                     : s->b_is_a || s->problem.structure[MM67_A] & MM67_MIRRORED;
    if ((role == MM67_A ? returns_to_rows
                        : count[MM67_AXIS_M] > 1 || s->problem.structure[role] & MM67_MIRRORED) ||
        (count[MM67_AXIS_BATCH] > 1 && mm67_operand_of(&s->problem, role)->batch_stride == 0))
        return tiles_in_matrix(s, role);
    return role == MM67_A && count[MM67_AXIS_N] > 1 ? 2 * count[MM67_AXIS_K] : 1;
}

/* Each host operand gets a slot, whatever the budget. Returns whether no tile travels twice. */
static bool spend(struct mm67_level3_staging *s, uint64_t budget)
{
    for (enum mm67_role role = 0; role < MM67_ROLES; role++)
        s->slots[role] = s->slot_bytes[role] > 0;
    buy(s, MM67_C, 2, budget);
    /* Only with a slot for each can two tiles of a step not meet in one. */
    s->b_is_a = b_is_a_transposed(s) && buy(s, MM67_A, tiles_in_matrix(s, MM67_A), budget);
    if (s->b_is_a)
        s->slots[MM67_B] = 0;
    bool keeps = buy(s, MM67_B, slots_to_keep(s, MM67_B), budget);
    keeps &= buy(s, MM67_A, slots_to_keep(s, MM67_A), budget);
    for (int64_t slots = 2; slots <= STREAM_SLOTS; slots++)
        for (int i = 0; i < MM67_COUNT(roles); i++)
            buy(s, roles[i], slots, budget);
    for (int64_t slots = STREAM_SLOTS + 1; slots <= MOST_C_SLOTS && s->problem.k > 0; slots++)
        buy(s, MM67_C, slots, budget);
    return keeps;
}

/* ---- Steps ---- */

static struct mm67_box box_of(const struct mm67_problem *q, enum mm67_role role, bool transposed)
{
    const struct mm67_operand *x = mm67_operand_of(q, role);
    const int64_t rows = mm67_extent_of(q, mm67_row_axis(role));
    const int64_t cols = mm67_extent_of(q, mm67_col_axis(role));
    if (!transposed)
        return mm67_box_of(x, q->batch, rows, cols, q->structure[role > MM67_C ? MM67_C : role]);
    const struct mm67_operand stored = mm67_transposed_operand(*x);
    /* NOLINTNEXTLINE(readability-suspicious-call-argument) */
    return mm67_box_of(&stored, q->batch, cols, rows, 0);
}

/* Moves an operand of the step's problem, which is tile (row, col) of the whole, to its slot. */
static void stage(const struct mm67_level3_staging *s, struct mm67_scheduled_step *step,
                  enum mm67_role role, int64_t row, int64_t col, char *memory)
{
    struct mm67_problem *q = &step->problem;
    if (!is_staged(q, role))
        return;
    const bool as_a = role == MM67_B && s->b_is_a;
    const bool transposed =
        as_a || (role < MM67_C && !MM67_IS_STORED(s->problem.structure[role], row, col));
    const enum mm67_role owner = as_a ? MM67_A : role;
    const int64_t id =
        tile_id(s, owner, step->part.at[MM67_AXIS_BATCH], as_a ? col : row, as_a ? row : col);
    const int64_t slot = id % s->slots[owner];
    struct mm67_tile *tile = &step->tiles[role];
    *tile = (struct mm67_tile){
        memory + bytes_before(s, owner) + (uint64_t)slot * s->slot_bytes[owner],
        slots_before(s, owner) + slot, id, box_of(q, role, transposed),
        role != MM67_C || ((q->beta != 0 || q->beta_imag != 0) && !q->addend.data)};
    const struct mm67_operand x = mm67_operand_in_slot(q->c.type, &tile->box, tile->device);
    *mm67_operand_of(q, role) = transposed ? mm67_transposed_operand(x) : x;
}

static void product_step(const struct mm67_level3_staging *s, struct mm67_scheduled_step *step,
                         char *memory)
{
    const struct mm67_part *part = &step->part;
    if (!mm67_part_is_stored(part, &s->problem)) {
        step->problem = (struct mm67_problem){.beta = 1}; /* which changes nothing */
        return;
    }
    step->problem = mm67_structured_part(part, &s->problem);
    for (int i = 0; i < MM67_COUNT(roles); i++)
        stage(s, step, roles[i], part->at[mm67_row_axis(roles[i])],
              part->at[mm67_col_axis(roles[i])], memory);
}

static void triangular_step(const struct mm67_level3_staging *s, struct mm67_scheduled_step *step,
                            int64_t index, char *memory)
{
    const int64_t edge = s->cut.edge[MM67_AXIS_M];
    struct mm67_part *part = &step->part;
    part->size[MM67_AXIS_M] = part->size[MM67_AXIS_K] = s->problem.m;
    part->finishes = index == mm67_triangular_steps(&s->problem, edge) - 1;
    step->problem = mm67_part_problem(part, &s->problem);
    stage(s, step, MM67_C, 0, part->at[MM67_AXIS_N], memory);
    const struct mm67_block block = mm67_triangular_block(&s->problem, edge, index);
    step->problem = mm67_triangular_step(&step->problem, block);
    stage(s, step, MM67_A, block.first_row / edge, block.first_col / edge, memory);
}

static bool step_at(const void *self, int64_t index, char *memory, struct mm67_scheduled_step *step)
{
    const struct mm67_level3_staging *s = self;
    const bool triangular = mm67_is_triangular(&s->problem);
    const int64_t *count = s->cut.count, rows = row_tiles(s, MM67_C);
    const int64_t depth = triangular ? tiles_in_matrix(s, MM67_A) : count[MM67_AXIS_K];
    const int64_t row = index / depth / count[MM67_AXIS_N];
    if (row / rows >= count[MM67_AXIS_BATCH])
        return false;
    *step = (struct mm67_scheduled_step){.part.at = {row / rows, row % rows,
                                                     index / depth % count[MM67_AXIS_N],
                                                     triangular ? 0 : index % depth}};
    mm67_part_locate(&step->part, &s->cut, &s->problem);
    if (triangular)
        triangular_step(s, step, index % depth, memory);
    else
        product_step(s, step, memory);
    return true;
}

static struct mm67_level3 where(const struct mm67_level3_staging *s)
{
    return s->cpu_kernel ? mm67_level3_on_cpu(s->cpu_kernel) : mm67_level3_on_gpu(&s->planner);
}

static mm67_status launch(const void *self, const struct mm67_scheduled_step *step, char *memory,
                          const struct mm67_launcher *launcher)
{
    const struct mm67_level3 device = where(self);
    return mm67_level3_run(&device, &step->problem, memory, launcher);
}

static struct mm67_schedule within(void *self, uint64_t budget)
{
    struct mm67_level3_staging *s = self;
    spend(s, budget);
    return (struct mm67_schedule){s,
                                  &s->problem,
                                  s->kernel,
                                  bytes_before(s, MM67_ROLES),
                                  slots_before(s, MM67_ROLES),
                                  .open_tiles = 1,
                                  .within = within,
                                  .step_at = step_at,
                                  .launch = launch};
}

/* ---- The choice ---- */

static int64_t first_edge(const struct mm67_problem *p)
{
    if (p->operation == MM67_COPY)
        return COPY_EDGE;
    const double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    const double intensity = m * n * k / (m * k + k * n + m * n) * (1 + mm67_is_complex(p->c.type));
    const bool large = mm67_min(mm67_min(p->m, p->n), p->k) >= INT64_C(2) * EMULATED_EDGE;
    return p->precision == MM67_PRECISION_EMULATED && large && intensity >= LEAST_INTENSITY
               ? EMULATED_EDGE
               : TILE_EDGE;
}

/* These schedules do not move scales or a bias. */
bool mm67_stages_as_level3(const struct mm67_planner *planner, const struct mm67_problem *p)
{
    struct mm67_problem tile = *p;
    tile.m = mm67_min(p->m, first_edge(p));
    tile.n = mm67_min(p->n, first_edge(p));
    tile.k = mm67_min(p->k, first_edge(p));
    return mm67_is_level3(p) ||
           (MM67_IS_LINEAR(p) && !MM67_IS_ONE_SIDED(p) && mm67_takes_level3(planner, &tile));
}

/* Steps go along C's rows. So those of a triangle should start short, B should be the smaller of
 * the inputs, and a copy's tiles should grow along its lines. */
static void orient(struct mm67_problem *p)
{
    const bool swaps = p->structure[MM67_C]        ? p->structure[MM67_C] & MM67_UPPER
                       : p->operation == MM67_COPY ? p->c.col_stride > p->c.row_stride
                                                   : p->operation == MM67_GEMM && p->n > p->m;
    if (swaps) {
        mm67_swap_ab(p);
        p->transposed = !p->transposed;
    }
}

/* Sets the counts and the sizes of the slots from the edges, and returns the sum of those sizes. */
static uint64_t measure(struct mm67_level3_staging *s)
{
    const struct mm67_problem *p = &s->problem;
    struct mm67_part first = {.at = {0}};
    uint64_t sum = 0;
    mm67_partition_count(&s->cut, p);
    mm67_part_locate(&first, &s->cut, p);
    for (int i = 0; i < MM67_COUNT(roles); i++) {
        const enum mm67_role role = roles[i];
        if (!is_staged(p, role))
            continue;
        struct mm67_problem q = mm67_part_problem(&first, p);
        q.m = role == MM67_C && mm67_is_triangular(p) ? p->m : q.m;
        const struct mm67_box box = box_of(&q, role, false);
        sum += s->slot_bytes[role] = mm67_slot_bytes(&box);
    }
    return sum;
}

static void set_edges(struct mm67_level3_staging *s, int64_t edge, uint64_t share)
{
    const struct mm67_problem *p = &s->problem;
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++)
        s->cut.edge[axis] = axis == MM67_AXIS_BATCH ? 1 : mm67_min(edge, mm67_extent_of(p, axis));
    const uint64_t enough = (uint64_t)mm67_min(STEP_BYTES, (int64_t)share / STREAM_SLOTS / 2);
    for (int axis = MM67_AXES - 1; axis >= 0; axis--)
        while (measure(s) < enough && s->cut.count[axis] > 1 &&
               mm67_tied_axes(p, axis) == 1u << axis)
            s->cut.edge[axis] = mm67_min(2 * s->cut.edge[axis], mm67_extent_of(p, axis));
}

static mm67_status plan_steps(struct mm67_level3_staging *s)
{
    const struct mm67_level3 device = where(s);
    struct mm67_scheduled_step step;
    uint64_t scratch = 0;
    for (int64_t i = 0; step_at(s, i, mm67_scratch_placeholder(0), &step); i++) {
        struct mm67_level3_needs needs;
        MM67_TRY(mm67_level3_plan(&needs, &device, &step.problem));
        scratch = needs.scratch > scratch ? needs.scratch : scratch;
        s->kernel = i == 0 ? needs.kernel : s->kernel;
    }
    s->workspace_bytes = scratch;
    return MM67_OK;
}

mm67_status mm67_level3_schedule(struct mm67_schedule *schedule, struct mm67_level3_staging *s,
                                 const struct mm67_problem *problem,
                                 const struct mm67_planner *planner, uint64_t budget)
{
    if (mm67_is_triangular(problem) && problem->device_alpha)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "a triangular multiply or solve with options.device_alpha needs its "
                         "operands on the device");
    s->problem = *problem;
    s->planner = mm67_frugal_planner(planner, budget);
    orient(&s->problem);

    /* A quarter is for the kernels' scratch, which is known only once the tiles are. */
    const uint64_t share = budget - budget / 4;
    int64_t edge = first_edge(problem);
    set_edges(s, edge, share);
    if (!spend(s, share))
        edge = STREAMED_EDGE;
    for (; edge >= LEAST_EDGE; edge /= 2) {
        s->workspace_bytes = 0;
        set_edges(s, edge, edge > LEAST_EDGE ? share : 0);
        const bool is_tight = measure(s) > (edge > LEAST_EDGE ? share / 2 : budget);
        spend(s, share);
        if (!is_tight)
            MM67_TRY(plan_steps(s));
        *schedule = within(s, budget);
        if (!is_tight && schedule->bytes <= budget)
            return MM67_OK;
    }
    return mm67_refuse_budget(budget, schedule->bytes);
}
