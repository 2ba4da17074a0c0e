/* Which products a Hopper kernel takes, and the search for its configs.
 *
 * A product has about a thousand, and the model takes a quarter of a microsecond for each. So a
 * closed form screens the tiles, the best are priced in the way that it expects of them, and the
 * best of those in their other ways, one choice at a time. */
#include "kernels/sm90/policy.h"

#include <math.h>

/* ---- Refusals ---- */

/* The matrices of a batch must be misaligned alike, or else make one tall matrix. */
static bool can_realign(const struct mm67_input *x)
{
    const int64_t rows = x->mn_major ? x->k : x->lines;
    if ((x->mn_major ? x->line_stride : x->k_stride) != 1 || rows < MM67_SM90_CLASSES ||
        !mm67_is_aligned_stride(rows, x->pitch, MM67_SM90_CLASSES))
        return false;
    return mm67_is_aligned_stride(x->batch, x->batch_stride, x->element_bytes) ||
           (x->batch_stride * x->element_bytes == rows * x->pitch &&
            x->batch <= MM67_SM90_MAX_SIZE / rows);
}

static const char *realign_refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    if (x->a.aligned && x->b.aligned)
        return "needs A or B to have lines that are not aligned to 16 bytes";
    if (!x->b.aligned && kernel->tile_n > MM67_SM90_MOST_REALIGNED)
        return "needs B to have lines that are aligned to 16 bytes";
    if ((!x->a.aligned && !can_realign(&x->a)) || (!x->b.aligned && !can_realign(&x->b)))
        return "needs an operand that is not aligned to have 8 or more contiguous lines, and its "
               "matrices to follow one another or to lie a multiple of 16 bytes apart";
    return NULL;
}

const char *mm67_sm90_refusal(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_sm90_parts *parts = kernel->variant;
    const struct mm67_problem *p = &x->problem;
    const char *const reason = mm67_sm90_schedule_refusal(kernel, x);
    if (reason)
        return reason;
    if (parts->loader == MM67_SM90_SCALES)
        return x->traits & MM67_BLOCK_SCALES ? NULL : "needs options.a_scale or b_scale";
    if (parts->consumer != MM67_SM90_REGISTER_A)
        return parts->loader == MM67_SM90_REALIGN ? realign_refusal(kernel, x) : NULL;
    if (!x->linear)
        return "takes no scales, bias, activation or array of pointers, nor an output that lies "
               "otherwise than C";
    if (!(x->traits & MM67_MN_MAJOR))
        return "needs A or B to be MN-major, and to stay so if it is repacked";
    if (p->c.col_stride > 1 || !x->c.aligned)
        return "needs C's lines to be contiguous, and aligned to 16 bytes";
    return NULL;
}

/* ---- Configs ---- */

enum {
    MAX_STREAM_K = 4,   /* more parts are quicker to add up by split-K */
    LEAST_K_TO_CUT = 8, /* k blocks; fewer take less time than adding up their parts */
};

enum { ALONE, TWO_ALONG_M, TWO_ALONG_N, SQUARE }; /* the first of these */
static const struct {
    int32_t m, n;
} clusters[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}};

/* How the tiles' k is dealt out. */
enum cut {
    WHOLE,
    SHARED_SM,                         /* the same, with two blocks on an SM */
    STREAM_K,                          /* and up, by config.stream_k */
    SPLIT_K = STREAM_K + MAX_STREAM_K, /* as often as fills the card */
    HALF_SPLIT_K,
    CLUSTER_K,                               /* and up, by config.cluster_k from 2 */
    BOTH = CLUSTER_K + MM67_MAX_CLUSTER - 1, /* likewise, with split-K */
    CUTS = BOTH + MM67_MAX_CLUSTER - 1,
};

/* A tile in one orientation, and the best that is known of it. */
struct candidate {
    const struct mm67_kernel *kernel;
    bool swap_ab;
    int cluster, cut;
    double time;
    int64_t work_tiles; /* as the screen expects */
};

/* The splits of a batch-invariant product may depend on the caller's n and k alone. A narrow C with
 * a long k needs them to fill the GPU when m is small, and they cost little when it is not. */
static int64_t invariant_splits(const struct mm67_problem *p)
{
    const int64_t splits = mm67_min(p->k / (16 * mm67_max(p->transposed ? p->m : p->n, 256)), 16);
    return splits >= 4 ? splits : 0;
}

static int64_t least_splits(const struct candidate *t, const struct mm67_product *x)
{
    return mm67_max(x->traits & MM67_INVARIANT ? invariant_splits(&x->problem) : 0,
                    !t->swap_ab && mm67_sm90_needs_pass(t->kernel, x));
}

static bool may_cut_k(const struct mm67_kernel *kernel, const struct mm67_product *x)
{
    const struct mm67_sm90_parts *parts = kernel->variant;
    return !(x->traits & MM67_INVARIANT) && parts->consumer != MM67_SM90_PINGPONG;
}

/* The pass would write a swapped C across its lines, and its partials need not be aligned. */
static bool may_split_k(const struct candidate *t)
{
    const struct mm67_sm90_parts *parts = t->kernel->variant;
    return !t->swap_ab && parts->consumer != MM67_SM90_REGISTER_A;
}

/* False if the product has no such config. set_up may still find it impossible. */
static bool make_config(struct mm67_config *c, const struct candidate *t,
                        const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int32_t m = clusters[t->cluster].m, n = clusters[t->cluster].n,
                  k = t->cut < CLUSTER_K ? 1 : t->cut - (t->cut < BOTH ? CLUSTER_K : BOTH) + 2;
    const int64_t rows = (int64_t)m * t->kernel->tile_m, cols = (int64_t)n * t->kernel->tile_n;
    if (m * n * k > MM67_MAX_CLUSTER || (m > 1 && 2 * p->m <= rows) ||
        (n > 1 && 2 * p->n <= cols) || (t->cut >= STREAM_K && !may_cut_k(t->kernel, x)))
        return false;
    const int32_t ctas_per_sm = t->cut == SHARED_SM ? 2 : 0;
    *c = (struct mm67_config){t->kernel, t->swap_ab, m, n, k, .ctas_per_sm = ctas_per_sm};
    const int64_t k_blocks = mm67_sm90_k_blocks(x);
    int64_t splits = least_splits(t, x);
    if (t->cut >= SPLIT_K) {
        const int64_t tiles = p->batch * mm67_ceil_div(p->m, rows) * mm67_ceil_div(p->n, cols);
        const int64_t most = mm67_min(mm67_sm90_clusters(x, m * n * k) / tiles, k_blocks / 2 / k);
        const bool by_pass = t->cut < CLUSTER_K || t->cut >= BOTH;
        splits = by_pass ? most / (1 + (t->cut == HALF_SPLIT_K)) : splits;
        if (most == 0 || (by_pass && (splits < 2 || !may_split_k(t))))
            return false;
    } else if (t->cut >= STREAM_K) {
        c->stream_k = t->cut - STREAM_K + 1;
    }
    if (splits) /* none may be empty */
        c->split_k = (int32_t)mm67_ceil_div(k_blocks, mm67_ceil_div(k_blocks, splits * k) * k);
    return t->cut < STREAM_K || k > 1 || (k_blocks >= LEAST_K_TO_CUT && !(c->stream_k && splits));
}

/* Prices the candidate with that cluster and cut, and takes them if they are better. */
static bool try(struct candidate *t, int cluster, int cut, struct mm67_search *search)
{
    struct candidate other = {t->kernel, t->swap_ab, cluster, cut, .time = INFINITY};
    struct mm67_config config;
    if (make_config(&config, &other, search->products[t->swap_ab]))
        other.time = search->offer(search, &config);
    const bool better = other.time < t->time;
    if (better)
        *t = other;
    return better;
}

/* Tiles come in more widths than heights, so a ragged m may waste less as the kernel's n. Swapping
 * would change the order of the scales, and so the bits. */
static bool may_run(const struct mm67_kernel *kernel, const struct mm67_product *x, bool swap_ab)
{
    const struct mm67_sm90_parts *parts = kernel->variant;
    const struct mm67_problem *p = &x->problem;
    if (parts->consumer == MM67_SM90_REGISTER_A)
        return swap_ab == x->b.mn_major;
    if (!swap_ab)
        return true;
    return parts->loader == MM67_SM90_TMA && p->m > 1 && p->n % MM67_SM90_ROW_GROUP == 0 &&
           p->c.col_stride == 1 && x->c.aligned && mm67_sm90_packs(x) && p->beta == 0 &&
           !p->row_scale.data && !p->col_scale.data &&
           !(x->traits & (MM67_INVARIANT | MM67_USER_FUNCTION | MM67_GATED));
}

/* ---- The search ---- */

/* The screen only has to keep the model's choice among those it passes on, and tests/plan/select.c
 * bounds what it loses. Its constants are tuned against the exhaustive search on an H100. */
enum { SCREENED = 9, FINALISTS = 3 };
static const double SCREENED_WITHIN = 2.1, FINALISTS_WITHIN = 1.3; /* times the best */
static const double SWAP_PENALTY = 1.05;

/* In cycles. */
static const double LOAD_LINE = 0.9;     /* of one k block */
static const double STORE_BYTE = 0.0367; /* of C */
static const double PINGPONG_START = 146;
/* Between two tiles of a block, unless its consumers take turns. */
static const double GAP = 2150, SHARED_SM_GAP = 703, BLOCKING_GAP = 17400;
/* Adding up the parts of k: a latency, and a multiple of a tile's store. */
static const double SPLIT_LATENCY = 1200, SPLIT_STORES = 8.81;
static const double STREAM_K_LATENCY = 19600, STREAM_K_STORES = 5.84;

/* Multicast where it leaves no SM idle that would have had a tile. */
static int likely_cluster(const struct candidate *t, const struct mm67_product *x, int64_t blocks)
{
    const bool many = blocks > INT64_C(2) * x->sms;
    const bool fours = blocks <= INT64_C(4) * mm67_sm90_clusters(x, 4);
    const int64_t tiles_m = mm67_ceil_div(x->problem.m, t->kernel->tile_m),
                  tiles_n = mm67_ceil_div(x->problem.n, t->kernel->tile_n);
    const bool along_m = tiles_m > 1 && (tiles_m % 2 == 0 || many),
               along_n = tiles_n > 1 && (tiles_n % 2 == 0 || many);
    if (mm67_sm90_k_blocks(x) < LEAST_K_TO_CUT || (t->cut > SPLIT_K && !fours))
        return ALONE;
    if (along_m && along_n && fours && t->cut <= CLUSTER_K)
        return SQUARE;
    return along_m ? TWO_ALONG_M : along_n ? TWO_ALONG_N : ALONE;
}

/* The cut with the largest clusters, up to four blocks, that the card holds at once. */
static int likely_cluster_k(const struct mm67_product *x, int64_t tiles, int64_t splits)
{
    int32_t size = (int32_t)mm67_min(splits, 4);
    while (size > 2 && tiles > mm67_sm90_clusters(x, size))
        size--;
    return CLUSTER_K + size - 2;
}

/* Sets a rough time, in cycles, and the cut that gives it. Returns the grid's work tiles. */
static int64_t screen(struct candidate *t, const struct mm67_product *x)
{
    const struct mm67_kernel *kernel = t->kernel;
    const struct mm67_sm90_parts *parts = kernel->variant;
    const int64_t tiles = mm67_count_tiles(kernel, &x->problem), k = mm67_sm90_k_blocks(x);
    const double rows = (double)mm67_min(x->problem.m, kernel->tile_m),
                 waves = (double)mm67_ceil_div(tiles, x->sms);
    const double multiply = kernel->tile_m * kernel->tile_n / 32.0,
                 load = LOAD_LINE * (rows + kernel->tile_n);
    const double loop = (double)k * sqrt(multiply * multiply + load * load);
    const double store = STORE_BYTE * rows * kernel->tile_n * x->c.element_bytes;
    const bool pingpong = parts->consumer == MM67_SM90_PINGPONG,
               shares = kernel->tile_m == MM67_SM90_GROUP_ROWS && waves > 2;
    /* FP8's warpgroups take turns, and so change tiles at different times. */
    const bool blocks = parts->consumer == MM67_SM90_BLOCKING && x->a.element_bytes > 1;
    const double gap = blocks ? BLOCKING_GAP : shares ? SHARED_SM_GAP : GAP;
    const double ends = (waves - 1) * (!pingpong * gap + store);
    t->time = waves * loop + ends + store + pingpong * PINGPONG_START;
    t->cut = shares ? SHARED_SM : WHOLE;

    const int64_t splits = mm67_min(x->sms / tiles, k / 2);
    const double cut = splits >= 2 ? loop / (double)splits + SPLIT_LATENCY + SPLIT_STORES * store
                                   : (double)tiles / x->sms * loop + ends + STREAM_K_LATENCY +
                                         STREAM_K_STORES * store;
    if (cut >= t->time || k < LEAST_K_TO_CUT || !may_cut_k(kernel, x))
        return tiles;
    t->time = cut;
    if (splits > MM67_MAX_CLUSTER && may_split_k(t))
        t->cut = SPLIT_K;
    else
        t->cut = splits >= 2 ? likely_cluster_k(x, tiles, splits) : STREAM_K;
    return tiles * mm67_max(splits, 1);
}

/* Keeps the `most` best in order, and returns how many there are. */
static int insert(struct candidate *best, int count, int most, struct candidate t)
{
    if (count == most && t.time >= best[most - 1].time)
        return count;
    int at = count < most ? count++ : most - 1;
    for (; at > 0 && best[at - 1].time > t.time; at--)
        best[at] = best[at - 1];
    best[at] = t;
    return count;
}

static void try_clusters(struct candidate *t, struct mm67_search *search)
{
    for (int cluster = 0, first = t->cluster; cluster < MM67_COUNT(clusters); cluster++)
        if (cluster != first)
            try(t, cluster, t->cut, search);
}

/* Leaves out the sizes of cluster that seldom win. */
static bool try_cuts(struct candidate *t, struct mm67_search *search)
{
    const int first = t->cut;
    for (int cut = 0; cut <= BOTH + 2; cut++)
        if (cut != first && cut != CLUSTER_K + 3 && cut != CLUSTER_K + 5 && cut != BOTH + 1)
            try(t, t->cluster, cut, search);
    return t->cut != first;
}

void mm67_sm90_propose(const struct mm67_kernel *const *kernels, int count,
                       struct mm67_search *search)
{
    struct candidate screened[SCREENED], finalists[FINALISTS];
    int screened_count = 0, finalist_count = 0;
    for (int i = 0; i < 2 * count; i++) {
        struct candidate t = {kernels[i / 2], i % 2, ALONE, WHOLE, .time = INFINITY};
        if (!may_run(t.kernel, search->products[0], t.swap_ab))
            continue;
        if (search->exhaustive) {
            for (int way = 0; way < MM67_COUNT(clusters) * CUTS; way++)
                try(&t, way / CUTS, way % CUTS, search);
            continue;
        }
        t.work_tiles = screen(&t, search->products[t.swap_ab]);
        t.time *= t.swap_ab ? SWAP_PENALTY : 1;
        screened_count = insert(screened, screened_count, SCREENED, t);
    }
    for (int i = 0; i < screened_count; i++) {
        struct candidate t = screened[i];
        if (t.time > SCREENED_WITHIN * screened->time)
            break;
        const int cluster = likely_cluster(&t, search->products[t.swap_ab], t.work_tiles);
        t.time = INFINITY;
        if (!try(&t, cluster, t.cut, search) && !try(&t, ALONE, t.cut, search))
            try(&t, ALONE, WHOLE, search);
        finalist_count = insert(finalists, finalist_count, FINALISTS, t);
    }
    for (struct candidate *t = finalists;
         t < finalists + finalist_count && t->time <= FINALISTS_WITHIN * search->bound; t++) {
        try_clusters(t, search);
        if (try_cuts(t, search))
            try_clusters(t, search);
    }
}
