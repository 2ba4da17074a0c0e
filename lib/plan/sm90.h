/* The Hopper families: sm90.c, sm90_shifting.c and sm90_swapped.c have the rows; sm90_config.c,
 * sm90_foot.c and sm90_seats.c the ways to run one, sm90_cost.c their times and sm90_choice.c the
 * search; sm90_launch.c turns the choice into parameters. */
#ifndef MM67_PLAN_SM90_H
#define MM67_PLAN_SM90_H

#include "kernels/sm90/params.h"
#include "plan/repack.h"

/* What a row's variant points to. */
struct mm67_sm90_variant {
    bool k_major_only; /* wgmma transposes only 16-bit operands */
    bool alternates;   /* see alternator.cuh */
    bool swapped;      /* always; see swapped.cuh */
    bool shifts;       /* see shifter.cuh */
    double step_cost;  /* the time of a step, in units of four wgmma */
};

#define MM67_SM90_ROW(row_name, type_bits, permission, m, n, k, function, traits)                  \
    {                                                                                              \
        .name = (row_name), .types = (type_bits), .precision = (permission), .tile_m = (m),        \
        .tile_n = (n), .tile_k = (k), .entry = MM67_IF_SM90A(&(function)), .variant = &(traits)    \
    }

/* Blocks along each axis, at most MM67_MAX_CLUSTER in all. m and n are powers of 2. With a k above
 * 1, a cluster has only one tile; see gather.cuh. */
struct mm67_sm90_cluster {
    int32_t m, n, k;
};

static inline int32_t mm67_sm90_size_of(struct mm67_sm90_cluster cluster)
{
    return cluster.m * cluster.n * cluster.k;
}

/* The rows and columns of tiles that a GPC's SMs touch, and so its tiles of A and of B. */
struct mm67_sm90_patch {
    uint32_t rows, columns;
};

/* How one row runs one problem. Only cutting k changes the bits: by cluster, slices or quotas. */
struct mm67_sm90_config {
    bool swapped; /* the kernel computes C' = B' A', of which the rest speaks */
    struct mm67_sm90_cluster cluster;
    int32_t residents; /* blocks on an SM: 1 or 2 */
    int32_t splits;    /* of k, added up by a second pass; 0 for no such pass */
    int32_t stages, buffers, buffer_bytes;
    bool seated;                  /* see usher.cuh */
    bool relayed;                 /* see mm67_sm90_relay */
    bool in_squares;              /* consecutive clusters share some of A and some of B */
    struct mm67_sm90_patch patch; /* if seated, the first wave's largest */
    bool a_streaming, b_streaming, c_streaming;
    int16_t stagger, pause_interval; /* see consumer.cuh */
    uint16_t prefetch_k_blocks, prefetchers;
    struct mm67_schedule schedule;
};

/* TMA's coordinates and the schedule have 32 bits; this leaves room for overhang and slices. */
enum { MM67_SM90_MAX_SIZE = 1 << 30 };

const char *mm67_sm90_refusal(const struct mm67_kernel *, const struct mm67_problem *,
                              const struct mm67_target *);

/* The rest of a struct mm67_family. */
struct mm67_estimate mm67_sm90_estimate(const struct mm67_kernel *, const struct mm67_problem *,
                                        const struct mm67_target *);
mm67_status mm67_sm90_run(const struct mm67_kernel *, const struct mm67_call *);

/* How the row reads A or B. */
struct mm67_layout mm67_sm90_layout(const struct mm67_kernel *, const struct mm67_input *);

/* What it costs to repack the operands that the row cannot read. */
struct mm67_estimate mm67_sm90_repacking(const struct mm67_kernel *, const struct mm67_problem *);

/* A box cannot hold the widest tiles of B, so at least two blocks load a share each. */
static inline int32_t mm67_sm90_least_cluster_m(const struct mm67_kernel *kernel)
{
    (void)kernel;
    return 1;
}

/* How many clusters of that shape run at once; 0 if the row cannot use it. */
int32_t mm67_sm90_clusters(const struct mm67_kernel *, const struct mm67_problem *,
                           const struct mm67_target *, struct mm67_sm90_cluster);

/* How many of C's `tiles_m` rows of tiles are best walked together. */
uint32_t mm67_sm90_band(const struct mm67_problem *, uint32_t tiles_m);

/* A config with that cluster and about that many slices, in which no tile is shared. */
struct mm67_sm90_config mm67_sm90_configure(const struct mm67_kernel *, const struct mm67_problem *,
                                            const struct mm67_target *, struct mm67_sm90_cluster,
                                            int splits);

/* Whether a config whose cluster cuts k can run: in one wave, with room for the parts. */
bool mm67_sm90_can_gather(const struct mm67_kernel *, const struct mm67_problem *,
                          const struct mm67_sm90_config *);

enum { MM67_SM90_FEW_WAVES = 2, MM67_SM90_PAUSE_INTERVAL = 3 };

/* Whether, in a problem of few waves, consecutive clusters lie along a row of tiles. */
bool mm67_sm90_neighbours_share_a(const struct mm67_sm90_config *, const struct mm67_problem *);

/* Puts two blocks on each SM, so that one hides the other's gaps between tiles. Returns whether the
 * row and the problem allow it. */
bool mm67_sm90_pair(struct mm67_sm90_config *, const struct mm67_kernel *,
                    const struct mm67_problem *, const struct mm67_target *);

/* Gives a paired config more clusters than run at once, each with a few tiles, where that is
 * faster. It is the last step: the cost model takes all clusters to run at once. */
void mm67_sm90_relay(struct mm67_sm90_config *, const struct mm67_problem *,
                     const struct mm67_target *);

/* Shares the last `tiles` tiles among the clusters, `quota` steps each. */
struct mm67_sm90_config mm67_sm90_share(struct mm67_sm90_config, uint32_t tiles,
                                        uint32_t stream_k_share);

/* What repacking adds before a Hopper kernel, if it takes so many microseconds alone. */
double mm67_sm90_repack_time(double alone);

/* In microseconds, without repacking. It stops counting once it has reached `enough`. */
double mm67_sm90_time(const struct mm67_kernel *, const struct mm67_problem *,
                      const struct mm67_target *, const struct mm67_sm90_config *, double enough);

/* The cheapest config, and its time without repacking. */
double mm67_sm90_choose(const struct mm67_kernel *, const struct mm67_problem *,
                        const struct mm67_target *, struct mm67_sm90_config *);

/* The bytes of A in a stage. */
int32_t mm67_sm90_a_bytes(const struct mm67_kernel *, const struct mm67_problem *, int cluster_n);

int32_t mm67_sm90_b_bytes(const struct mm67_kernel *, const struct mm67_problem *);

/* Offsets in shared memory; gemm.cuh has the map. */
struct mm67_sm90_memory {
    int32_t buffers, vectors, end;
};

struct mm67_sm90_memory mm67_sm90_memory(const struct mm67_kernel *, const struct mm67_problem *,
                                         const struct mm67_sm90_config *);

/* Whether its warps store a tile before they start the next; see trio.cuh. */
bool mm67_sm90_is_trio(const struct mm67_kernel *);

/* Whether a tile can be rounded to C's type as soon as it is done; see held.cuh. */
bool mm67_sm90_packs(const struct mm67_problem *);

/* Whether C is not aligned, and its tiles need no more than rounding to 16 bits. An alternator can
 * then copy them by strips; see copier.cuh. */
bool mm67_sm90_copies_strips(const struct mm67_problem *);

/* Tiles come in more widths than heights, so a ragged m may waste less as the kernel's n. */
bool mm67_sm90_can_swap(const struct mm67_problem *);

/* The problem as the kernel sees it. */
struct mm67_problem mm67_sm90_orient(const struct mm67_problem *, bool swapped);

/* Whether it is the 16-bit C of a swapped problem. */
bool mm67_sm90_c_by_columns(const struct mm67_problem *);

/* Whether TMA can store C. */
bool mm67_sm90_c_is_aligned(const struct mm67_problem *);

/* The scratch that mm67_sm90_launch needs. */
uint64_t mm67_sm90_workspace(const struct mm67_kernel *, const struct mm67_problem *,
                             const struct mm67_sm90_config *);

/* Describes a shifted operand, whose tiles have so many lines. */
mm67_status mm67_sm90_map_classes(struct mm67_sm90_realign_params *, uint32_t operand,
                                  struct mm67_tensor, int32_t lines);

/* A and B must need no repacking. */
mm67_status mm67_sm90_launch(const struct mm67_kernel *, const struct mm67_call *,
                             const struct mm67_sm90_config *);

#endif
