/* Floating-point numbers as their bits, for the host and the kernels alike. */
#ifndef MM67_BASE_BITS_H
#define MM67_BASE_BITS_H

#include "base/kernel_fn.h"

#include <stdint.h>
#include <string.h>

MM67_KERNEL_FN uint32_t mm67_bits_of_float(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

MM67_KERNEL_FN float mm67_float_of_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

MM67_KERNEL_FN uint64_t mm67_bits_of_double(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

MM67_KERNEL_FN double mm67_double_of_bits(uint64_t bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* For exponents from -1022 to 1023. */
MM67_KERNEL_FN double mm67_two_to(int32_t exponent)
{
    return mm67_double_of_bits((uint64_t)(exponent + 1023) << 52);
}

#endif
