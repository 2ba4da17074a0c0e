/* The multistage family: kernels whose blocks each take one tile of C through a ring of stages, by
 * FMA or mma.sync, on any card. table.c has the rows, select.c their configs and costs, and bind.c
 * their launches. */
#ifndef MM67_KERNELS_MULTISTAGE_POLICY_H
#define MM67_KERNELS_MULTISTAGE_POLICY_H

#include "base/family.h"
#include "kernels/common/grid.h"
#include "kernels/multistage/params.h"

/* A row's variant. */
struct mm67_multistage_tile {
    enum mm67_grid_kind kind;
    int32_t threads; /* in a block */
    int32_t loaders; /* of those, the threads that only start TMA */
    int32_t slices;  /* of k, whose sums meet in shared memory; 1 in a skinny row */
    int32_t teams;   /* tiles in a block */
    int32_t blocks;  /* that an SM's registers hold */
    int32_t stages;  /* more than 2 need cp.async */
    int32_t stage_bytes;
    double efficiency;
    bool along_k;    /* a skinny row is for a B whose lines run along k */
    bool short_side; /* tile_m goes along the shorter of m and n */
};

extern const struct mm67_family mm67_multistage_family;

static inline int32_t mm67_multistage_stages(const struct mm67_multistage_tile *tile,
                                             const struct mm67_target *t)
{
    return t->code_arch >= 80 ? tile->stages : 2;
}

static inline int32_t mm67_multistage_shared_bytes(const struct mm67_multistage_tile *tile,
                                                   const struct mm67_target *t)
{
    return tile->teams * mm67_multistage_stages(tile, t) * tile->stage_bytes;
}

/* A loader counts the elements of a tile's 256 lines in 32 bits. */
static inline bool mm67_multistage_is_dense(const struct mm67_input *x)
{
    return x->contiguous && x->pitch < (int64_t)x->element_bytes << 24;
}

/* Whether only alpha and beta apply, and C's rows take whole runs of accumulators. */
bool mm67_multistage_stores_runs(const struct mm67_product *x);

/* How a config cuts a product; see params.h. */
struct mm67_multistage_cut {
    int64_t tiles, k_blocks, tile_bytes;
    int64_t places; /* for blocks, on the whole card */
    int64_t split_tiles, splits;
};

struct mm67_multistage_cut mm67_multistage_cut_of(const struct mm67_config *config,
                                                  const struct mm67_product *x);

double mm67_multistage_fixup_time(const struct mm67_multistage_cut *cut);
/* For a launch that has its params. */
void mm67_multistage_bind_fixup(struct mm67_launch *launch, const struct mm67_product *x);

const char *mm67_multistage_unfit(const struct mm67_kernel *, const struct mm67_target *);
const char *mm67_multistage_refusal(const struct mm67_kernel *, const struct mm67_product *);
void mm67_multistage_propose(const struct mm67_kernel *const *kernels, int count,
                             struct mm67_search *);
struct mm67_cost mm67_multistage_cost(const struct mm67_config *, const struct mm67_product *);
void mm67_multistage_bind(struct mm67_launch *, const struct mm67_config *,
                          const struct mm67_product *, void *workspace);

#endif
