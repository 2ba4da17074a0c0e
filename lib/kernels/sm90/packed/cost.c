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
    double tensor, decode, instruction, k_block;
    double load_rate, memory_rate; /* for each SM */
    double tile, store, finish;    /* the last two for an element */
    double cluster, cluster_block, cluster_part, stream, stream_part;
    double hardness;
} model = {.launch = 3.16,
           .grouped = 1.01,
           .multicast = 0.217,
           .tensor = 3.07e-05,
           .decode = 0.00144,
           .instruction = 0.000111,
           .k_block = 0.159,
           .load_rate = 8.51e+04,
           .memory_rate = 2.46e+04,
           .tile = 0.0298,
           .store = 4.68e-05,
           .finish = 0.000102,
           .cluster = 0.00795,
           .cluster_block = 0.0721,
           .cluster_part = 9.15e-05,
           .stream = 3.77,
           .stream_part = 7.11e-05,
           .hardness = 5.22};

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

static double k_block_time(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const double decoding = model.decode + mm67_decoding_extra(p, false) * model.instruction;
    return kernel->tile_n * hypot(kernel->tile_m * model.tensor, decoding) + model.k_block;
}

double mm67_sm90_packed_least(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const double tiles = mm67_expected_tile_rows(p, kernel->tile_m) * (double)p->n / kernel->tile_n;
    return model.launch + tiles / x->sms * (double)mm67_sm90_k_blocks(x) * k_block_time(kernel, p) +
           model.tile + kernel->tile_m * kernel->tile_n * model.store;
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
    const double loaded = fmin((double)p->m / rows, 1) * u.a_bytes / config->cluster_n + u.b_bytes;
    const double memory = (x->b.batch > 1 ? mm67_expected_matrices(p) : 1) * mm67_packed_bytes(p);
    const double limits[] = {work.k_blocks * k_block_time(config->kernel, p),
                             work.k_blocks * loaded / model.load_rate,
                             memory / model.memory_rate / x->target->sm_count};
    const double store = model.store + (mm67_only_rounds(x) ? 0 : model.finish);
    const double ends =
        work.tiles * (model.tile + area * store) +
        (config->cluster_k > 1) *
            (model.cluster + config->cluster_k * model.cluster_block + area * model.cluster_part) +
        (work.parts > 0) * (model.stream + work.parts * area * model.stream_part);
    const double start =
        model.launch + u.grouped * model.grouped + (config->cluster_n > 1) * model.multicast;
    return (struct mm67_cost){
        start + mm67_soft_maximum(limits, MM67_COUNT(limits), model.hardness) + ends,
        mm67_sm90_workspace(&u), false};
}
