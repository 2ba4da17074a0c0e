/* The next BLAS: the one that a caller would have reached without us. */
#ifndef MM67_BLAS_NEXT_H
#define MM67_BLAS_NEXT_H

#include <mm67.h>
#include <stdbool.h>

/* A 64-bit integer that fits 32 bits is thus also a 32-bit one, at the same address. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "libmm67-blas is little-endian");

struct mm67_blas_next {
    void *gemm;       /* NULL if there is no BLAS at all */
    bool cblas;       /* gemm's interface */
    bool callers_own; /* else the caller has only us, and gemm merely helps out */
    int integer_bits; /* of the caller: 32, 64, or 0 if unknown */
};

/* For a call of sgemm or dgemm, in that interface, that returns to `caller`. Keeps errno. */
struct mm67_blas_next mm67_blas_next(mm67_type type, bool cblas, const void *caller);

/* Whether that address is in libmm67-blas. */
bool mm67_blas_is_ours(const void *address);

#endif
