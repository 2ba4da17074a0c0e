/* The kernel table. A family is one file in lib/plan/, which holds its rows and its policy, and one
 * in lib/kernels/, which holds its device code. Everything here but `launch` is a pure function of
 * the problem and the target, and is tested without a GPU. */
#ifndef MM67_PLAN_KERNEL_H
#define MM67_PLAN_KERNEL_H

#include "base/problem.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MM67_MAX_CLUSTER = 8 }; /* blocks */

/* The facts about a device that a choice may depend on. */
struct mm67_target {
    int32_t capability; /* of the card: 90 */
    int32_t code_arch;  /* of the code that the driver loaded: 75 for compute_75 PTX on that card */
    bool sm90a;         /* the units of lib/kernels/sm90/ are loaded */
    int32_t sm_count;
    int32_t shared_per_block, shared_per_sm; /* bytes; the first is the opt-in limit */
    int64_t l2_bytes;
    /* By their size: how many run at once with a block on each SM. A cluster must lie within
     * one group of SMs, so these leave some idle, where clusters of 2 do not. */
    uint8_t clusters_of[MM67_MAX_CLUSTER + 1];
};

struct mm67_estimate {
    double microseconds; /* INFINITY: runs only when asked for by name */
    uint64_t workspace;  /* bytes of scratch, which will be aligned to MM67_WORKSPACE_ALIGN */
};
enum { MM67_WORKSPACE_ALIGN = 256 };

struct mm67_call;  /* device/launch.h */
struct mm67_entry; /* device/launch.h */

#define MM67_TYPE_BIT(type) (1u << (type))

struct mm67_kernel {
    const char *name;
    uint32_t types;    /* MM67_TYPE_BIT of each type that A may have */
    int32_t precision; /* the permission it needs */
    int32_t min_arch;  /* the least code_arch that holds its instructions */
    int32_t tile_m, tile_n, tile_k;
    struct mm67_entry *entry; /* its main __global__ function; NULL if this build has none */
    const void *variant;      /* the family's own */
};

/* The planner checks types, precision, min_arch, needs_sm90a and shared_bytes before it asks a
 * family about a problem, and offers k = 0 to the general family alone. */
struct mm67_family {
    const struct mm67_kernel *kernels;
    int count;
    bool needs_sm90a;
    bool persistent; /* it keeps to max_sms, and its estimate allows for that */
    /* The family serves MM67_FLAG_BATCH_INVARIANT: under that flag, whether some row accepts a
     * problem does not depend on the caller's m, the batch, strides or addresses, and every row
     * that does gives the same bits. The planner takes the first such family in the table. */
    bool invariant;
    /* Nothing writes C but a row's entry and the pass of plan/slices.h, so that copies of those two
     * can apply a user's epilogue. Other families leave sums for that pass to finish. */
    bool fuses_user_epilogue;
    /* The shared memory that a row's block needs. NULL in a family whose rows fit every card. */
    int32_t (*shared_bytes)(const struct mm67_kernel *, const struct mm67_target *);
    /* NULL if the kernel can run the problem, else the reason, to follow "kernel NAME ": "needs
     * k to be a multiple of 4". The pointer itself is NULL in a family that never refuses. */
    const char *(*refusal)(const struct mm67_kernel *, const struct mm67_problem *,
                           const struct mm67_target *);
    struct mm67_estimate (*estimate)(const struct mm67_kernel *, const struct mm67_problem *,
                                     const struct mm67_target *);
    /* Enqueues the product. On failure C is untouched. */
    mm67_status (*launch)(const struct mm67_kernel *, const struct mm67_call *);
};

/* Every family, NULL-terminated. */
extern const struct mm67_family *const mm67_families[];

/* A row's entry, in the builds that compile it. */
#if MM67_HAVE_CUDA
#define MM67_IF_CUDA(entry) (entry)
#else
#define MM67_IF_CUDA(entry) NULL
#endif
#if MM67_HAVE_SM90A
#define MM67_IF_SM90A(entry) (entry)
#else
#define MM67_IF_SM90A(entry) NULL
#endif

static inline int64_t mm67_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t mm67_round_up(int64_t a, int64_t b)
{
    return mm67_ceil_div(a, b) * b;
}

static inline int64_t mm67_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t mm67_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* a * b * c * d bytes of scratch, rounded up to MM67_WORKSPACE_ALIGN. Broadcast operands can make
 * that overflow, so it stops at a size that no allocation will meet. */
static inline uint64_t mm67_scratch_bytes(int64_t a, int64_t b, int64_t c, int64_t d)
{
    const double bytes = (double)a * (double)b * (double)c * (double)d;
    return bytes < 0x1p52 ? (uint64_t)mm67_round_up((int64_t)bytes, MM67_WORKSPACE_ALIGN)
                          : UINT64_C(1) << 52;
}

/* How many blocks with so much shared memory an SM holds, if its registers allow `most`. */
static inline int64_t mm67_resident_blocks(const struct mm67_target *t, int64_t shared_bytes,
                                           int64_t most)
{
    const int64_t reserved = 1024; /* by CUDA, for each block */
    return mm67_max(1, mm67_min(most, t->shared_per_sm / (shared_bytes + reserved)));
}

/* A grid that starts early fills whichever SMs come free first. Asking for more shared memory than
 * it needs stops it from crowding those while others stay idle. The arguments are as above. */
static inline int64_t mm67_spreading_bytes(const struct mm67_target *t, int64_t shared_bytes,
                                           int64_t most, int64_t blocks)
{
    const int64_t per_sm = mm67_ceil_div(blocks, t->sm_count);
    const bool crowds = t->code_arch >= 90 && shared_bytes > 0 &&
                        per_sm < mm67_resident_blocks(t, shared_bytes, most);
    return crowds ? t->shared_per_sm / (per_sm + 1) : shared_bytes;
}

/* The SMs that a persistent kernel may fill. */
static inline int32_t mm67_usable_sms(const struct mm67_problem *p, const struct mm67_target *t)
{
    return p->max_sms > 0 && p->max_sms < t->sm_count ? p->max_sms : t->sm_count;
}

#ifdef __cplusplus
}
#endif

#endif
