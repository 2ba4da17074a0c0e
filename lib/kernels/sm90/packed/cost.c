/* The time of a config: its start, the soft maximum of a block's k blocks and of memory, and the
 * adding up of parts. */
#include "kernels/common/estimate.h"
#include "kernels/sm90/packed/policy.h"
#include "kernels/sm90/scheduler/groups.h"

/* Fitted to an H100, in microseconds and bytes. */
static const struct {
    double launch, grouped, multicast;
    /* Of a k block: for an element of the tile, a column, each further instruction there, and all.
     */
    double tensor, decode, instruction, k_block, overlap;
    double load_rate, memory_rate; /* for each SM */
    double tile, store, finish;    /* the last two for an element */
    double cluster, cluster_part, stream, stream_part;
    double hardness;
} model = {3.0,    1.0, 0.1,  3.7e-5, 1.8e-3, 7e-5, 0.03, 2.5,  65e3,
           22.5e3, 0.3, 3e-5, 1e-4,   0.6,    5e-5, 1.5,  1e-4, 5};

/* Of the busiest block. */
struct work {
    double tiles, k_blocks;
    double parts; /* of a tile that it shares, or 0 */
};

static struct work dense_work(const struct mm67_schedule *s)
{
    const double whole = ceil((double)s->dp_tiles / s->clusters);
    return (struct work){whole + (s->stream_k_share > 0), whole * s->k_blocks + s->stream_k_share,
                         s->stream_k_share ? (double)s->k_blocks / s->stream_k_share : 0};
}

/* As the kernel would schedule the tiles that are expected. */
static struct work grouped_work(const struct mm67_sm90_setup *u)
{
    struct mm67_schedule s = u->schedule;
    const double tile_rows = mm67_expected_tile_rows(&u->x->problem, u->kernel->tile_m);
    mm67_schedule_groups(&s, (uint32_t)(tile_rows * s.tiles_n));
    s.stream_k_share *= s.stream_k_blocks > 0;
    return dense_work(&s);
}

struct mm67_cost mm67_sm90_packed_cost(const struct mm67_config *config,
                                       const struct mm67_product *x)
{
    struct mm67_sm90_setup u;
    if (!mm67_sm90_set_up(&u, config, x))
        return (struct mm67_cost){.impossible = true};
    const struct mm67_problem *p = &x->problem;
    const double rows = config->kernel->tile_m, cols = config->kernel->tile_n, area = rows * cols;
    const struct work work = u.grouped ? grouped_work(&u) : dense_work(&u.schedule);
    const double units[] = {area * model.tensor,
                            cols *
                                (model.decode + mm67_decoding_extra(p, false) * model.instruction)};
    const double loaded = fmin((double)p->m / rows, 1) * u.a_bytes / config->cluster_n + u.b_bytes;
    const double memory = (x->b.batch > 1 ? mm67_expected_matrices(p) : 1) * mm67_packed_bytes(p);
    const double limits[] = {
        work.k_blocks *
            (mm67_soft_maximum(units, MM67_COUNT(units), model.overlap) + model.k_block),
        work.k_blocks * loaded / model.load_rate, memory / model.memory_rate / x->target->sm_count};
    const double store = model.store + (mm67_only_rounds(x) ? 0 : model.finish);
    const double ends = work.tiles * (model.tile + area * store) +
                        (config->cluster_k > 1) * (model.cluster + area * model.cluster_part) +
                        (work.parts > 0) * (model.stream + work.parts * area * model.stream_part);
    const double start =
        model.launch + u.grouped * model.grouped + (config->cluster_n > 1) * model.multicast;
    return (struct mm67_cost){
        start + mm67_soft_maximum(limits, MM67_COUNT(limits), model.hardness) + ends,
        mm67_sm90_workspace(&u), false};
}
