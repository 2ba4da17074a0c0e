/* Small helpers of mm67 bench. */
#ifndef MM67_BENCH_UTIL_H
#define MM67_BENCH_UTIL_H

#include <stdbool.h>

#include "mm67.h"

/* realloc() for `count` elements of bookkeeping; exits if memory has run out. */
void *bench_resize(void *data, size_t count, size_t size);
/* Reports a failed library call. */
bool bench_ok(mm67_status status);
/* Sorts the values. */
double bench_median(double *values, int count);
/* The next number of a repeatable sequence; any state will do as a seed. */
uint64_t bench_random(uint64_t *state);
/* Box and Muller's transform. */
double bench_normal_random(uint64_t *state);

/* A function of a library that is opened at run time, and the pointer that receives it. */
struct bench_symbol {
    const char *name;
    void *pointer;
};

/* Returns NULL, or the reason for failing. */
const char *bench_bind_in(void *library, const struct bench_symbol *symbols, size_t count);
/* Opens the first of the NULL-terminated `sonames` that loads, for the life of the process, and
 * binds every symbol. Returns NULL, or the reason for failing. */
const char *bench_bind(const char *const *sonames, const struct bench_symbol *symbols,
                       size_t count);

#endif
