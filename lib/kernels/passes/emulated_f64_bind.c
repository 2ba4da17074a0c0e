#include "kernels/passes/emulated_f64_bind.h"

#include "kernels/passes/guard_bind.h"

#define DECLARE(name) extern struct mm67_entry mm67_##name##_f64_entry, mm67_##name##_cf64_entry
DECLARE(emulated_survey);
DECLARE(emulated_residues);
DECLARE(emulated_rebuild);
DECLARE(guard_recompute);
extern struct mm67_entry mm67_emulated_sample_entry, mm67_emulated_describe_entry,
    mm67_guard_losses_entry, mm67_emulated_reduce_sums_entry;

_Static_assert(sizeof(struct mm67_emulated_f64_params) <= MM67_MAX_PARAMS,
               "the most that a kernel may take");

enum {
    /* With fewer, no dense product would be as accurate as a native one. */
    FEWEST_REAL_MODULI = 14,
    FEWEST_COMPLEX_MODULI = 15,
    /* Enough blocks to fill the GPU several times, from few enough chunks to be quick to merge. */
    WANTED_BLOCKS = 4096,
    MOST_CHUNKS = 16,
};

static void list_moduli(struct mm67_emulated_f64_params *e)
{
    static const uint16_t real[MM67_MOST_REAL_MODULI] = MM67_REAL_MODULI;
    static const struct mm67_modulus_facts complex[MM67_MOST_MODULI] = MM67_COMPLEX_MODULI;
    double product = 1;
    e->fewest = e->parts == 1 ? FEWEST_REAL_MODULI : FEWEST_COMPLEX_MODULI;
    e->most = e->parts == 1 ? MM67_MOST_REAL_MODULI : MM67_MOST_MODULI;
    for (int i = 0; i < e->most; i++) {
        e->facts[i] = e->parts == 1 ? (struct mm67_modulus_facts){real[i], 0} : complex[i];
        product *= e->facts[i].value;
        e->reach[i + 1] = (float)sqrt(product / 2);
    }
}

static void describe_operand(struct mm67_emulated_f64_params *e, int side, char **next)
{
    const struct mm67_problem *p = &e->guard.problem;
    const struct mm67_operand from = side ? mm67_transposed_operand(p->b) : p->a;
    const int64_t lines = e->guard.sides[side].count;
    struct mm67_emulated_f64_operand *x = &e->operands[side];
    x->from = from.data;
    x->line_stride = e->parts * from.row_stride;
    x->k_stride = e->parts * from.col_stride;
    x->conjugate = !!(p->structure[side] & MM67_CONJUGATE);
    x->surveys = mm67_carve(next, mm67_scratch_bytes(1, e->chunks, lines, sizeof *x->surveys));
    x->exponents = mm67_carve(next, mm67_scratch_bytes(1, 1, lines, sizeof *x->exponents));
}

static void show_keys(struct mm67_emulated_f64_params *e, int side, char **next)
{
    struct mm67_guard_side *x = &e->guard.sides[side];
    x->copy = e->operands[side].keys =
        mm67_carve(next, mm67_scratch_bytes(1, x->count, e->padded_k, sizeof *x->copy));
    x->line_stride = MM67_GUARD_K_BLOCK;
    x->k_stride = 1;
    x->k_block_stride = x->count * MM67_GUARD_K_BLOCK;
}

static uint32_t line_blocks(const struct mm67_emulated_f64_params *e, int64_t lines)
{
    return (uint32_t)mm67_ceil_div(lines * e->parts, MM67_EMULATED_F64_LINES);
}

uint64_t mm67_emulation_lay_out(struct mm67_emulated_f64_params *e, const struct mm67_problem *p,
                                int32_t rejected_share, char *workspace, uint64_t *lasting)
{
    char *next = workspace;
    *e = (struct mm67_emulated_f64_params){
        .rejected_share = rejected_share,
        .parts = 1 + mm67_is_complex(p->c.type),
        .padded_k = (int32_t)mm67_round_up(p->k, MM67_EMULATED_F64_K_BLOCK)};
    const int64_t chunks =
        mm67_min(mm67_ceil_div(WANTED_BLOCKS, line_blocks(e, p->m + p->n)), MOST_CHUNKS);
    e->chunk_k = (int32_t)mm67_round_up(mm67_ceil_div(p->k, chunks), MM67_EMULATED_F64_K_BLOCK);
    e->chunks = (int32_t)mm67_ceil_div(p->k, e->chunk_k);
    e->bound = (float)(e->parts * p->k) * 0x1p-52f;
    list_moduli(e);

    mm67_guard_lay_out(&e->guard, p, &(struct mm67_guard_terms){e->padded_k, rejected_share, false},
                       &next);
    e->guard.certain = e->guard.expected = MM67_LOSSY_SHARE * e->bound * (float)e->parts;
    e->guard.jointly = MM67_LOSSY_SHARE / (MM67_LOSSY_SHARE + MM67_LOSSLESS_SHARE);
    e->guard.has_keys = true;
    e->state = mm67_carve(&next, mm67_scratch_bytes(1, 1, 1, sizeof *e->state));
    for (int side = 0; side < 2; side++)
        describe_operand(e, side, &next);
    *lasting = (uint64_t)(next - workspace);
    for (int side = 0; side < 2; side++)
        show_keys(e, side, &next);
    return (uint64_t)(next - workspace);
}

static struct mm67_geometry grid_of(int64_t x, int64_t y, int64_t z, uint32_t threads)
{
    return (struct mm67_geometry){
        {(uint32_t)x, (uint32_t)y, (uint32_t)z}, {threads}, .overlap = true};
}

static struct mm67_geometry geometry_of(enum mm67_emulation_pass pass,
                                        const struct mm67_emulated_f64_params *e,
                                        const struct mm67_product *x, int32_t planes)
{
    const int64_t lines = mm67_max(x->problem.m, x->problem.n);
    switch (pass) {
    case MM67_EMULATION_SURVEY:
        return grid_of(e->chunks, line_blocks(e, lines), 2, MM67_EMULATED_F64_THREADS);
    case MM67_EMULATION_SAMPLE:
        return grid_of(MM67_EMULATED_F64_SAMPLES, 1, 1, MM67_EMULATED_F64_SAMPLE_THREADS);
    case MM67_EMULATION_DESCRIBE:
        return grid_of(mm67_ceil_div(lines, MM67_EMULATED_F64_SAMPLES), 3, 1,
                       MM67_EMULATED_F64_SAMPLES);
    case MM67_EMULATION_GUARD:
        return mm67_guard_geometry(x);
    case MM67_EMULATION_RESIDUES:
        return grid_of(e->padded_k / MM67_EMULATED_F64_K_BLOCK,
                       line_blocks(e, e->operands[e->side].lines), 1, MM67_EMULATED_F64_THREADS);
    case MM67_EMULATION_RECOMPUTE:
        return mm67_recompute_geometry(x);
    default:
        return grid_of(mm67_ceil_div(e->operands[1].lines, MM67_EMULATED_F64_COLS),
                       mm67_ceil_div(e->operands[0].lines, MM67_EMULATED_F64_ROWS), planes,
                       MM67_EMULATED_F64_THREADS);
    }
}

void mm67_bind_emulation(struct mm67_launch *launch, enum mm67_emulation_pass pass,
                         const struct mm67_emulated_f64_params *e, const struct mm67_product *x,
                         int32_t planes)
{
#define EITHER(name)                                                                               \
    {                                                                                              \
        MM67_IF_CUDA(&mm67_##name##_entry), MM67_IF_CUDA(&mm67_##name##_entry)                     \
    }
#define EACH(name)                                                                                 \
    {                                                                                              \
        MM67_IF_CUDA(&mm67_##name##_f64_entry), MM67_IF_CUDA(&mm67_##name##_cf64_entry)            \
    }
    static const struct mm67_entry *const entries[][2] = {
        EACH(emulated_survey),  EITHER(emulated_sample), EITHER(emulated_describe),
        EITHER(guard_losses),   EACH(emulated_residues), EITHER(emulated_reduce_sums),
        EACH(emulated_rebuild), EACH(guard_recompute)};
    launch->entry = entries[pass][e->parts - 1];
    memcpy(mm67_params_of(launch), e, sizeof *e);
    launch->geometry = geometry_of(pass, e, x, planes);
}
