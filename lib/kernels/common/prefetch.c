#include "kernels/common/prefetch.h"

#include "base/product.h"

#include <math.h>

enum { CHUNK = 16, LINE = 128 };

/* Tuned on an H100, in bytes for each SM. More would hold up the first loads. */
static const double AT_START = 24e3, AHEAD = 34e3;

/* Beyond so many rows and columns memory is no bound, and only a small input gains. */
enum { THIN = 256 };

/* The bytes from `first` that hold an input and nothing else, in whole chunks. */
struct span {
    const char *first;
    int64_t bytes;
};

/* Whether a page could lie between its lines or matrices, and so be unmapped. */
static bool has_wide_gaps(const struct mm67_input *x)
{
    enum { PAGE = 4096 };
    const int64_t runs = x->mn_major ? x->k : x->lines,
                  run = (x->mn_major ? x->lines : x->k) * x->element_bytes;
    return x->pitch - run >= PAGE ||
           x->batch_stride * x->element_bytes - ((runs - 1) * x->pitch + run) >= PAGE;
}

/* Empty unless the grid is sure to read all of it, and from memory. */
static struct span span_of(const struct mm67_product *x, const struct mm67_input *input)
{
    const int64_t elements = (input->batch - 1) * input->batch_stride +
                             (input->lines - 1) * input->line_stride +
                             (input->k - 1) * input->k_stride + 1;
    const int64_t head = (int64_t)(-(uintptr_t)input->data % CHUNK),
                  bytes = elements * input->element_bytes;
    if (x->problem.gate || x->traits & (MM67_NO_K | MM67_COMPLEX_INPUTS | MM67_GROUPED) ||
        input->has_pointers || input->in_scratch || bytes < head ||
        (double)bytes > 1.125 * input->bytes || has_wide_gaps(input))
        return (struct span){NULL, 0};
    return (struct span){(const char *)input->data + head, (bytes - head) / CHUNK * CHUNK};
}

struct mm67_prefetch mm67_prefetch_at_start(const struct mm67_product *x, int64_t blocks)
{
    const struct span spans[] = {span_of(x, &x->a), span_of(x, &x->b)};
    const double all = (double)(spans[0].bytes + spans[1].bytes);
    const int64_t first_blocks = mm67_min(blocks, x->target->sm_count);
    const double share = fmin(AT_START * x->sms / fmax(all, 1), 1) / (double)first_blocks;
    struct mm67_prefetch prefetch = {.blocks = 0};
    if (all > AT_START * x->sms && mm67_min(x->problem.m, x->problem.n) > THIN)
        return prefetch;
    prefetch.blocks = (uint32_t)first_blocks;
    for (int i = 0; i < 2; i++) {
        const double whole = (double)spans[i].bytes;
        const uint32_t bytes = (uint32_t)(whole * share) / LINE * LINE;
        /* Spread over the input, so that all blocks gain alike. */
        const uint32_t stride = (uint32_t)fmin(whole / (double)blocks, INT32_MAX) / LINE * LINE;
        prefetch.inputs[i] =
            (struct mm67_prefetch_runs){spans[i].first, stride > bytes ? stride : bytes, bytes};
    }
    return prefetch;
}

static bool is_taken_in_order(const struct mm67_input *x)
{
    return x->batch > 1 ? x->batch_stride >= x->lines * x->k : !x->mn_major;
}

struct mm67_prefetch mm67_prefetch_ahead(const struct mm67_product *x, int64_t blocks)
{
    const struct span spans[] = {span_of(x, &x->a), span_of(x, &x->b)};
    const double all = (double)(spans[0].bytes + spans[1].bytes), distance = AHEAD * x->sms;
    struct mm67_prefetch prefetch = {.blocks = 0};
    if (all <= distance)
        return prefetch;
    const int64_t lead = (int64_t)ceil(distance / all * (double)blocks);
    /* Not the last block's share, since rounding up would pass its end. */
    prefetch.blocks = (uint32_t)mm67_max(blocks - lead - 1, 0);
    for (int i = 0; i < 2; i++) {
        const int64_t stride = spans[i].bytes / blocks;
        if (is_taken_in_order(i ? &x->b : &x->a) && stride >= LINE &&
            stride <= x->target->shared_per_block)
            prefetch.inputs[i] =
                (struct mm67_prefetch_runs){spans[i].first + lead * stride, (uint32_t)stride,
                                            (uint32_t)mm67_round_up(stride, CHUNK)};
    }
    return prefetch;
}
