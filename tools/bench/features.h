/* What the layers of models add to a product: the words that follow a type, as in bf16+gated. */
#ifndef MM67_BENCH_FEATURES_H
#define MM67_BENCH_FEATURES_H

#include <stdbool.h>

#include "mm67.h"

struct bench_features {
    bool scaled, scales_transposed; /* block scales; A's lie by columns */
    bool gated;
    bool grouped; /* the batch counts the matrices of B, and m the rows of all groups */
    bool zeros;
    uint32_t seed;    /* of the routing */
    mm67_type packed; /* B's 4-bit format, or 0 */
    int32_t group;    /* rows of a packed B that share a scale; 0 for all */
};

static inline bool bench_has_features(const struct bench_features *f)
{
    return f->scaled || f->gated || f->grouped || f->packed;
}

/* `text` is empty or starts with a +. Returns NULL, or what the type should have been. */
const char *bench_parse_features(const char *text, mm67_type input, struct bench_features *f);

#endif
