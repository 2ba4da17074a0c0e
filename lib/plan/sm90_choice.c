/* The search for a Hopper kernel's quickest config. */
#include "plan/sm90.h"

#include <math.h>

enum {
    MAX_PARTS = 4,          /* more are quicker to add up as slices */
    MIN_STEPS_TO_SHARE = 8, /* fewer take less time than adding up their parts */
};

struct search {
    const struct mm67_kernel *kernel;
    const struct mm67_problem *p;
    const struct mm67_target *target;
    struct mm67_sm90_config *best;
    double least;
};

static bool is_swapped(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    return variant->swapped || mm67_sm90_c_by_columns(p);
}

static void consider(struct search *x, struct mm67_sm90_config config)
{
    const double time = mm67_sm90_time(x->kernel, x->p, x->target, &config, x->least);
    if (time < x->least) {
        x->least = time;
        *x->best = config;
    }
}

/* Ways to use the clusters that the last wave of `whole` would leave idle. */
static void consider_splits(struct search *x, const struct mm67_sm90_config *whole)
{
    const struct mm67_schedule *s = &whole->schedule;
    const uint32_t clusters = mm67_sm90_clusters(x->kernel, x->p, x->target, whole->cluster);
    const uint32_t rest = s->dp_tiles % clusters;
    if (rest == 0 || s->k_blocks < MIN_STEPS_TO_SHARE)
        return;
    if (!whole->splits && s->k_blocks <= INT32_MAX / clusters) {
        const uint32_t parts = (uint32_t)mm67_min(clusters / rest, MAX_PARTS);
        const uint32_t even_share = (uint32_t)mm67_ceil_div((int64_t)rest * s->k_blocks, clusters);
        if (parts == 1 && even_share < s->k_blocks)
            consider(x, mm67_sm90_share(*whole, rest, even_share));
        for (uint32_t part = 2; part <= parts; part++)
            consider(x, mm67_sm90_share(*whole, rest, (uint32_t)mm67_ceil_div(s->k_blocks, part)));
    }
    if (is_swapped(x->kernel, x->p)) /* the pass would write C across its lines */
        return;
    const int most = (int)mm67_min(clusters / s->dp_tiles, s->k_blocks / 2);
    for (int splits = most; splits > 1 && splits >= most / 2; splits /= 2)
        consider(x, mm67_sm90_configure(x->kernel, x->p, x->target, whole->cluster, splits));
}

/* The same for a single wave, by clusters that cut k among their blocks. */
static void consider_layers(struct search *x, const struct mm67_sm90_config *whole)
{
    const struct mm67_schedule *s = &whole->schedule;
    struct mm67_sm90_cluster cluster = whole->cluster;
    while (cluster.k++, mm67_sm90_size_of(cluster) <= MM67_MAX_CLUSTER) {
        const int most =
            (int)mm67_min(mm67_sm90_clusters(x->kernel, x->p, x->target, cluster) / s->dp_tiles,
                          s->k_blocks / 2 / cluster.k);
        if (most == 0)
            return;
        const int choices[] = {whole->splits, most};
        for (int i = 0; i < 1 + (most > 1 && !is_swapped(x->kernel, x->p)); i++) {
            const struct mm67_sm90_config config =
                mm67_sm90_configure(x->kernel, x->p, x->target, cluster, choices[i]);
            if (mm67_sm90_can_gather(x->kernel, x->p, &config))
                consider(x, config);
        }
    }
}

/* The slices of a batch-invariant product may depend on the caller's n and k alone. A narrow C with
 * a long k needs them to fill the GPU when m is small, and they cost little when it is not. */
static int invariant_slices(const struct mm67_problem *p)
{
    const int64_t splits = mm67_min(p->k / (16 * mm67_max(p->transposed ? p->m : p->n, 256)), 16);
    return splits >= 4 ? (int)splits : 0;
}

static double choose_as_given(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                              const struct mm67_target *target, struct mm67_sm90_config *best)
{
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2},
                                      {4, 1}, {1, 4}, {4, 2}, {2, 4}};
    const struct mm67_sm90_variant *variant = kernel->variant;
    struct search x = {kernel, p, target, best, .least = INFINITY};
    const bool invariant = p->flags & MM67_FLAG_BATCH_INVARIANT;
    /* The kernel stores only contiguous rows, and scales rows before columns; the pass that adds
     * slices takes anything. */
    const bool needs_pass = (p->c.col_stride > 1 && !is_swapped(kernel, p)) ||
                            p->row_scale.col_stride || p->col_scale.row_stride;
    const int splits = (int)mm67_max(invariant ? invariant_slices(p) : 0, needs_pass);
    for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++) {
        const int m = clusters[i][0], n = clusters[i][1];
        const struct mm67_sm90_cluster cluster = {m, n, 1};
        if (!mm67_sm90_clusters(kernel, p, target, cluster) ||
            (m > mm67_sm90_least_cluster_m(kernel) && p->m <= m / 2 * kernel->tile_m) ||
            p->n <= n / 2 * kernel->tile_n)
            continue;
        const struct mm67_sm90_config whole =
            mm67_sm90_configure(kernel, p, target, cluster, splits);
        consider(&x, whole);
        struct mm67_sm90_config paired = whole;
        if (mm67_sm90_pair(&paired, kernel, p, target))
            consider(&x, paired);
        if (!invariant && !variant->alternates) {
            consider_splits(&x, &whole);
            consider_layers(&x, &whole);
        }
    }
    mm67_sm90_relay(best, p, target);
    return x.least;
}

double mm67_sm90_choose(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                        const struct mm67_target *target, struct mm67_sm90_config *best)
{
    const struct mm67_sm90_variant *variant = kernel->variant;
    const double least = variant->swapped ? INFINITY : choose_as_given(kernel, p, target, best);
    if (variant->shifts || (!variant->swapped && !mm67_sm90_can_swap(p)))
        return least;
    const struct mm67_problem other = mm67_sm90_orient(p, true);
    struct mm67_sm90_config config;
    const double time = mm67_sm90_refusal(kernel, &other, target)
                            ? INFINITY
                            : choose_as_given(kernel, &other, target, &config);
    if (time >= least)
        return least;
    *best = config;
    best->swapped = true;
    return time;
}
