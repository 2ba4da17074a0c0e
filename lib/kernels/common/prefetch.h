/* What a grid has L2 fetch of A and B before it loads them.
 *
 * Memory idles for most of a microsecond while a grid finds its tiles and sets up, and then takes a
 * while to fill. Where it bounds the product, any bytes that it fetches meanwhile are gained,
 * whichever block wants them later. So a block needs only its number to know which it asks for. */
#ifndef MM67_KERNELS_COMMON_PREFETCH_H
#define MM67_KERNELS_COMMON_PREFETCH_H

#include <stdint.h>

/* Block i, if it is below `blocks`, asks for `bytes` from the chunk that holds first + i stride. */
struct mm67_prefetch {
    struct mm67_prefetch_runs {
        const char *first;
        uint32_t stride, bytes;
    } inputs[2];
    uint32_t blocks;
};

struct mm67_product;

/* For the first instructions of a grid of so many blocks. */
struct mm67_prefetch mm67_prefetch_at_start(const struct mm67_product *x, int64_t blocks);

/* For a grid whose blocks take the inputs in order, in several waves: each asks for the share of a
 * later one, so that memory works while they multiply. */
struct mm67_prefetch mm67_prefetch_ahead(const struct mm67_product *x, int64_t blocks);

#endif
