#ifndef MM67_BASE_INTEGERS_H
#define MM67_BASE_INTEGERS_H

#include <stdint.h>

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

#endif
