/* What the planner asks of a family of kernels, which is a folder of lib/kernels/. Its functions
 * are pure: they launch nothing, and are tested without a GPU. */
#ifndef MM67_BASE_FAMILY_H
#define MM67_BASE_FAMILY_H

#include "base/launch.h"
#include "base/product.h"
#include "base/structure.h"

/* A row of the kernel table. */
struct mm67_kernel {
    const char *name;
    const struct mm67_family *family;
    uint32_t a_types, b_types; /* MM67_TYPE_BIT of each that A and B may have */
    uint32_t accepts;          /* traits of a product */
    int32_t precision;         /* the permission that it needs */
    int32_t min_arch;          /* the least code_arch that holds its instructions */
    bool needs_sm90a;
    int32_t tile_m, tile_n, tile_k;
    const struct mm67_entry *entry; /* NULL in a build that does not compile it */
    const void *variant;            /* the family's own */
};

/* How a kernel runs a product; plan/config.h has its text. Zero leaves a field unused, and only
 * those that cut k change the bits. */
struct mm67_config {
    const struct mm67_kernel *kernel;
    /* The kernel is given C' = B' A', of which the other fields speak. */
    int32_t swap_ab;
    /* Blocks of a cluster along each axis. Along k they add their parts in shared memory. */
    int32_t cluster_m, cluster_n, cluster_k;
    int32_t ctas_per_sm;
    /* So many parts of k go to scratch, for the reduce pass to add up and finish. */
    int32_t split_k;
    /* The last wave's tiles are shared: evenly among all clusters if 1, else each by so many. */
    int32_t stream_k;
    /* Or they are cut into parts of so many k blocks, which the same config with `fixup` adds. */
    int32_t tail_k, fixup;
    /* Of C, for each block. More rows than a matrix has stand for several whole matrices. */
    int32_t panel_rows, panel_cols;
};

struct mm67_cost {
    double microseconds; /* INFINITY: runs only when asked for by name */
    uint64_t workspace;  /* bytes, a multiple of MM67_WORKSPACE_ALIGN, without split_k's partials */
    bool impossible;
};

/* The planner's side of a family's proposals. */
struct mm67_search {
    const struct mm67_product *products[2]; /* by swap_ab */
    bool exhaustive;                        /* it wants every config, and not a few likely ones */
    double bound;                           /* a config that takes longer has lost already */
    /* Prices a config, with the reduce pass that it needs: INFINITY if it is impossible. */
    double (*offer)(struct mm67_search *, const struct mm67_config *);
};

enum { MM67_MAX_KERNELS = 128 }; /* of a family */

struct mm67_family {
    const struct mm67_kernel *kernels;
    int count;
    bool persistent; /* it keeps to max_sms, and its costs allow for that */
    /* Why the target cannot run the kernel, or why that cannot run a product whose types and traits
     * it accepts: NULL, or words to follow "kernel NAME ". Either function may be absent. */
    const char *(*unfit)(const struct mm67_kernel *, const struct mm67_target *);
    const char *(*refusal)(const struct mm67_kernel *, const struct mm67_product *);
    /* Offers configs of kernels that take the product. If absent, each has one with no fields. */
    void (*propose)(const struct mm67_kernel *const *kernels, int count, struct mm67_search *);
    struct mm67_cost (*cost)(const struct mm67_config *, const struct mm67_product *);
    /* Fills in a launch, whose entry is the kernel's. With split_k, the product is that of
     * mm67_partials_of. The workspace may hold anything. */
    void (*bind)(struct mm67_launch *, const struct mm67_config *, const struct mm67_product *,
                 void *workspace);
};

/* How many tiles of a row of them lie on the diagonal of a triangle of C. */
static inline int64_t mm67_stair_of(const struct mm67_kernel *kernel, const struct mm67_problem *p)
{
    return (int64_t)(kernel->tile_m / kernel->tile_n) *
           (p->structure[MM67_C] & MM67_PAIRED ? 2 : 1);
}

/* The most rows of tiles that any routing gives a grouped product. Each group starts a new one. */
static inline int64_t mm67_most_tile_rows(const struct mm67_problem *p, int64_t tile_m)
{
    const int64_t groups = mm67_min(p->batch, p->m);
    return groups + (p->m - groups) / tile_m;
}

/* The kernel's tiles in all of C, or in its triangle; with groups, the most that there may be. No
 * more than C has elements, so it cannot overflow. */
static inline int64_t mm67_count_tiles(const struct mm67_kernel *kernel,
                                       const struct mm67_problem *p)
{
    const int64_t rows = mm67_ceil_div(p->m, kernel->tile_m);
    const int64_t cols = mm67_ceil_div(p->n, kernel->tile_n);
    if (p->group_ends)
        return mm67_most_tile_rows(p, kernel->tile_m) * cols;
    if (!p->structure[MM67_C])
        return rows * cols * p->batch;
    const int64_t below = rows * (rows - 1) / 2 * mm67_stair_of(kernel, p);
    return (p->structure[MM67_C] & MM67_LOWER ? below + cols : rows * cols - below) * p->batch;
}

#define MM67_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
