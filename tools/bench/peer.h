/* cuBLAS as contenders, at our precision: cublasGemmEx and cuBLASLt's first heuristics, each with a
 * separate pass for any epilogue, and cuBLASLt's heuristics for that epilogue if it can fuse it.
 * Arrays of pointers go to cublasGemmBatchedEx alone, and other operations to their own routines.
 * Groups, whose ends it is given on the host, go to its grouped product and to loops. */
#ifndef MM67_BENCH_PEER_H
#define MM67_BENCH_PEER_H

#include "bench/parts.h"
#include "bench/race.h"

enum { BENCH_MAX_PEERS = 1 + 2 * BENCH_HEURISTICS };

struct bench_peer {
    const struct bench_rig *rig;
    void *handle;
    struct bench_lt lt;
    int version; /* major * 10000 + minor * 100 + patch */

    /* Of the product that was last entered. */
    const struct bench_product *product;
    struct bench_parts parts;
    struct bench_lt_plan fused;
    char names[BENCH_MAX_PEERS][32];
};

/* Needs bench_cublas_open(). bench_peer_close() follows either way. */
bool bench_peer_open(struct bench_peer *peer, const struct bench_rig *rig);
void bench_peer_close(struct bench_peer *peer);
/* Enqueues cublasGemmEx, or one of its batched forms. No product need have been entered. */
bool bench_peer_gemm(const struct bench_peer *peer, const struct bench_shape *shape,
                     const struct bench_operands *operands);
/* Writes up to BENCH_MAX_PEERS contenders, valid until the next call, and returns their number. */
int bench_peer_enter(struct bench_peer *peer, const struct bench_product *product,
                     struct bench_contender *contenders);

#endif
