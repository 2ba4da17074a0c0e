/* Whether a call repays its trip over the bus. Pure, so that it is tested without a GPU. */
#ifndef MM67_BLAS_POLICY_H
#define MM67_BLAS_POLICY_H

#include "blas/gemm.h"

/* Starting the driver and making a context. */
#define MM67_BLAS_START_SECONDS 0.5

/* Below this the GPU never wins, and a call is not even timed. */
#define MM67_BLAS_LEAST_FLOPS 4e6

static inline double mm67_blas_flops(const struct mm67_blas_gemm *g)
{
    return g->alpha == 0 ? 0 : 2.0 * g->m * g->n * g->k;
}

/* A first guess at the next BLAS's operations a second, on the fast side. */
double mm67_blas_guess_cpu_rate(mm67_type type, int cores);

/* A GPU's operations a second; before one is started, NULL stands for a fast one. */
double mm67_blas_gpu_rate(mm67_type type, const mm67_device_info *gpu);

/* What the call would take on the GPU, with `cores` to copy. */
double mm67_blas_gpu_seconds(const struct mm67_blas_gemm *g, double gpu_rate, int cores);

#endif
