/* The family's rows, and their configs. */
#include "kernels/sm90/packed/policy.h"
#include "kernels/sm90/packed/tiles.def"

#include <math.h>

enum { MOST_STREAM_K = 4, MOST_SHARERS = 2, MOST_TRIED = 6 };

static const char *refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const char *const reason = mm67_sm90_schedule_refusal(kernel, x);
    return reason ? reason : mm67_decoding_refusal(&x->problem, false);
}

static void offer_cuts(struct mm67_search *search, struct mm67_config c)
{
    const uint32_t traits = search->products[0]->traits;
    const bool grouped = traits & MM67_GROUPED; /* such blocks have no clusters */
    if (grouped && c.cluster_n > 1)
        return;
    search->offer(search, &c);
    if (traits & MM67_INVARIANT)
        return;
    for (c.stream_k = 1; c.stream_k <= (grouped ? 1 : MOST_STREAM_K); c.stream_k++)
        search->offer(search, &c);
    c.stream_k = 0;
    for (c.cluster_k = 2; c.cluster_k * c.cluster_n <= MM67_MAX_CLUSTER && !grouped; c.cluster_k++)
        search->offer(search, &c);
}

/* Kernels are tried from the most promising on, until the rest cannot win. */
static void propose(const struct mm67_kernel *const *kernels, int count, struct mm67_search *search)
{
    double least[MM67_MAX_KERNELS];
    for (int i = 0; i < count; i++)
        least[i] = mm67_sm90_packed_least(kernels[i], search->products[0]);
    for (int tried = 0; tried < count; tried++) {
        int next = 0;
        for (int i = 1; i < count; i++)
            next = least[i] < least[next] ? i : next;
        if (!search->exhaustive && (tried == MOST_TRIED || least[next] > search->bound))
            return;
        least[next] = INFINITY;
        struct mm67_config c = {kernels[next], .cluster_m = 1, .cluster_k = 1};
        for (c.cluster_n = 1; c.cluster_n <= MOST_SHARERS; c.cluster_n *= 2)
            offer_cuts(search, c);
    }
}

#define ENTRY(kind, m, n) mm67_sm90_packed##kind##_##m##x##n##_entry
#define DECLARE(m, n) extern struct mm67_entry ENTRY(, m, n);
#define DECLARE_GROUPED(m, n) extern struct mm67_entry ENTRY(_grouped, m, n);
MM67_SM90_PACKED_TILES(DECLARE)
MM67_SM90_PACKED_GROUPED_TILES(DECLARE_GROUPED)

enum { ACCEPTS = MM67_INVARIANT | MM67_GATED | MM67_UNLIKE_ADDEND | MM67_STRIDED_OUTPUT };
static const struct mm67_sm90_parts parts = {MM67_SM90_PACKED, MM67_SM90_REGISTER_A};

/* clang-format off */
#define ROW(kind, accepts, m, n) \
    {"sm90_packed_" #m "x" #n "x128" #kind, &mm67_sm90_packed_family, MM67_PACKED_A_TYPES, \
     MM67_PACKED_B_TYPES, accepts, 0, 0, true, m, n, MM67_PACKED_K, \
     MM67_IF_SM90A(&ENTRY(kind, m, n)), &parts},
#define DENSE(m, n) ROW(, ACCEPTS, m, n)
#define GROUPED(m, n) ROW(_grouped, ACCEPTS | MM67_GROUPED, m, n)

static const struct mm67_kernel kernels[] = {
    MM67_SM90_PACKED_TILES(DENSE) MM67_SM90_PACKED_GROUPED_TILES(GROUPED)
};
/* clang-format on */

const struct mm67_family mm67_sm90_packed_family = {
    .kernels = kernels,
    .count = MM67_COUNT(kernels),
    .persistent = true,
    .refusal = refusal,
    .propose = propose,
    .cost = mm67_sm90_packed_cost,
    .bind = mm67_sm90_bind,
};
