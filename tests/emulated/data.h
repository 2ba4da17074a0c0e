/* Kinds of data that an emulation might get wrong. */
#ifndef MM67_TESTS_EMULATED_DATA_H
#define MM67_TESTS_EMULATED_DATA_H

#include <stdbool.h>
#include <stdint.h>

/* One part of element k of a row of A (side 0) or a column of B. */
struct place {
    int side, part;
    int64_t line, k, depth;
    double normal; /* a random number of its own */
    uint64_t bits; /* and random bits */
};

struct kind {
    const char *name;
    double (*element)(const struct place *);
    /* The share of the product that must fall back at least, and may at most. */
    double least, most;
    bool dense; /* its normwise error may be twice the native one's */
    bool exact;
};

extern const struct kind kinds[];
extern const int kind_count;

const struct kind *kind_named(const char *name);

#endif
