/* The Hopper family. table.c has its rows and select.c their configs; setup.c works out what
 * follows from a config, cost.c its time, and bind.c its launch. Grouped products are a family of
 * their own, for which grouped.c takes the place of select.c and cost.c. */
#ifndef MM67_KERNELS_SM90_POLICY_H
#define MM67_KERNELS_SM90_POLICY_H

#include "base/family.h"
#include "kernels/sm90/params.h"
#include "kernels/sm90/scheduler/groups.h"

/* A row's variant: two columns of tiles.def. */
struct mm67_sm90_parts {
    enum { MM67_SM90_TMA, MM67_SM90_REALIGN, MM67_SM90_SCALES, MM67_SM90_PACKED } loader;
    enum {
        MM67_SM90_COOPERATIVE,
        MM67_SM90_BLOCKING,
        MM67_SM90_PINGPONG,
        MM67_SM90_REGISTER_A
    } consumer;
};

extern const struct mm67_family mm67_sm90_family, mm67_sm90_grouped_family;

enum {
    MM67_SM90_MAX_SIZE = 1 << 30, /* TMA's coordinates and the schedule have 32 bits */
    MM67_SM90_MAX_TILES = 1 << 25,
    MM67_SM90_FEW_WAVES = 2,
    MM67_SM90_PAUSE_INTERVAL = 3, /* k blocks */
};

/* All that follows from a config. */
struct mm67_sm90_setup {
    const struct mm67_config *config;
    const struct mm67_kernel *kernel;
    const struct mm67_sm90_parts *parts;
    const struct mm67_product *x;
    int32_t cluster_size, ctas_per_sm;
    bool grouped, gated;           /* the latter unless it is left to the reduce pass */
    struct mm67_schedule schedule; /* not yet prepared */
    bool in_squares;               /* consecutive clusters share some of A and some of B */
    bool in_order;                 /* as in mm67_geometry */

    /* Shared memory, in bytes; kernel.cuh has the map. */
    int32_t a_bytes, b_bytes, stages, buffers, buffer_bytes;
    int32_t buffers_offset, vectors_offset, scales_offset, scales_bytes, groups_offset, end;

    bool a_streaming, b_streaming, c_streaming;
    int32_t stagger, pause_interval;
};

/* False if the config is impossible. */
bool mm67_sm90_set_up(struct mm67_sm90_setup *setup, const struct mm67_config *config,
                      const struct mm67_product *x);

/* How many clusters of that size run at once. */
static inline int32_t mm67_sm90_clusters(const struct mm67_product *x, int32_t size)
{
    return size == 1 ? x->sms : (int32_t)mm67_min(x->sms / size, x->target->clusters_of[size]);
}

static inline int64_t mm67_sm90_k_blocks(const struct mm67_product *x)
{
    const int32_t boxes = MM67_IS_PACKED(x->problem.b.type) ? 2 : 1; /* of A */
    return mm67_ceil_div(x->problem.k * x->a.element_bytes, (int64_t)boxes * MM67_TMA_ROW_BYTES);
}

/* Whether a tile can be rounded to C's type as soon as it is done; see epilogue/deferred.cuh. */
static inline bool mm67_sm90_packs(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    return x->c.element_bytes == 2 &&
           (p->activation != MM67_ACTIVATION_GELU || x->traits & MM67_GATED) &&
           (p->beta == 0 || (x->c.aligned && p->n % MM67_SM90_ROW_GROUP == 0));
}

/* Whether C is not aligned, and its tiles need no more than rounding to 16 bits. A ping-pong
 * consumer can then copy them by strips; see epilogue/copier.cuh. */
static inline bool mm67_sm90_copies_strips(const struct mm67_product *x)
{
    return !x->c.aligned && mm67_sm90_packs(x) && x->problem.alpha == 1 &&
           !x->problem.device_alpha && MM67_IS_LINEAR(&x->problem) &&
           x->problem.a.type != MM67_I8 && !(x->traits & MM67_GATED);
}

/* Whether a tile can take half of its columns from each half of B, in whole boxes, and with one
 * block scale for each. */
static inline bool mm67_sm90_can_gate(const struct mm67_kernel *kernel,
                                      const struct mm67_product *x)
{
    const int64_t half = kernel->tile_n / 2, cols = x->problem.n / 2;
    return !x->problem.user.kernels && (!x->problem.b_scale.data || cols % half == 0) &&
           (!x->b.mn_major || (half % MM67_SM90_SLAB == 0 && cols % MM67_SM90_ROW_GROUP == 0));
}

/* The kernel stores only contiguous rows, unless it swaps A and B, and scales rows before columns.
 * The reduce pass takes all. */
static inline bool mm67_sm90_needs_pass(const struct mm67_kernel *kernel,
                                        const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    return p->c.col_stride > 1 || p->row_scale.col_stride || p->col_scale.row_stride ||
           (x->traits & MM67_GATED && !mm67_sm90_can_gate(kernel, x));
}

/* Whether each of a warp's buffers holds 16 rows of a tile, and not just a piece. */
static inline bool mm67_sm90_buffers_fit_strips(const struct mm67_sm90_setup *setup)
{
    return setup->buffer_bytes > MM67_SM90_BUFFER_BYTES;
}

/* Whether, in a product of few waves, consecutive clusters lie along a row of tiles. L2 answers
 * requests for a line together if they come at once, and neighbouring clusters start together. So
 * where the start is most of the time, they should share what is not multicast. */
static inline bool mm67_sm90_neighbours_share_a(const struct mm67_sm90_setup *setup)
{
    const struct mm67_config *c = setup->config;
    return c->cluster_m == c->cluster_n ? setup->x->problem.m > setup->x->problem.n
                                        : c->cluster_m > c->cluster_n;
}

/* The side of the tile that the consumer warps share out; see packed/kernel.cuh. */
static inline int32_t mm67_sm90_strips(const struct mm67_sm90_setup *setup)
{
    const struct mm67_kernel *kernel = setup->kernel;
    return (setup->parts->loader == MM67_SM90_PACKED ? kernel->tile_n : kernel->tile_m) /
           MM67_SM90_WARP_ROWS;
}

/* Of the table of groups in shared memory. */
static inline int32_t mm67_sm90_groups_bytes(const struct mm67_sm90_setup *setup)
{
    const int64_t entries = setup->grouped ? setup->x->problem.batch + 1 : 0;
    return (int32_t)(entries * (int64_t)sizeof(struct mm67_group));
}

/* Stream-K's workspace starts with these, and goes on with its partials. */
static inline uint64_t mm67_sm90_arrivals_bytes(const struct mm67_sm90_setup *setup)
{
    return mm67_scratch_bytes(setup->schedule.clusters, setup->cluster_size,
                              mm67_sm90_strips(setup), sizeof(uint64_t));
}

static inline uint64_t mm67_sm90_workspace(const struct mm67_sm90_setup *setup)
{
    const int64_t parts = INT64_C(2) * setup->schedule.clusters * setup->cluster_size;
    return !setup->config->stream_k ? 0
                                    : mm67_sm90_arrivals_bytes(setup) +
                                          mm67_scratch_bytes(parts, setup->kernel->tile_m,
                                                             setup->kernel->tile_n, sizeof(float));
}

/* The factor by which the power limit slows a kernel that keeps the tensor cores of that share of
 * the SMs busy for so many microseconds. */
double mm67_sm90_throttling(double time, double busy);

/* What the tile scheduler cannot take, whatever the loader and the consumer. */
const char *mm67_sm90_schedule_refusal(const struct mm67_kernel *, const struct mm67_product *);

const char *mm67_sm90_refusal(const struct mm67_kernel *, const struct mm67_product *);
void mm67_sm90_propose(const struct mm67_kernel *const *kernels, int count, struct mm67_search *);
struct mm67_cost mm67_sm90_cost(const struct mm67_config *, const struct mm67_product *);
void mm67_sm90_bind(struct mm67_launch *, const struct mm67_config *, const struct mm67_product *,
                    void *workspace);

void mm67_sm90_grouped_propose(const struct mm67_kernel *const *kernels, int count,
                               struct mm67_search *);
struct mm67_cost mm67_sm90_grouped_cost(const struct mm67_config *, const struct mm67_product *);

#endif
