/* The constants are from an H100 with PCIe 5, rounded against the GPU. */
#include "blas/policy.h"

#include <math.h>

static const double seconds_a_copier = 150e-6; /* to start and to join it */
static const double bytes_a_second_a_core = 4e9, most_bytes_a_second = 20e9;
static const double bytes_for_a_core = 4e6; /* smaller products are copied by fewer threads */

double mm67_blas_guess_cpu_rate(mm67_type type, int cores)
{
    return cores * (type == MM67_F64 ? 40e9 : 80e9);
}

double mm67_blas_gpu_rate(mm67_type type, const mm67_device_info *gpu)
{
    if (!gpu)
        return 10e12;
    /* The cards made for graphics have two FP64 units an SM, and can be slower than the CPU. */
    const int card = gpu->capability;
    const bool fast_f64 = card == 60 || card == 70 || card == 80 || card == 90 || card == 100;
    const double units = type == MM67_F32 ? 64 : fast_f64 ? 32 : 2;
    return gpu->sm_count * units * 2 * 1.3e9;
}

double mm67_blas_gpu_seconds(const struct mm67_blas_gemm *g, double gpu_rate, int cores)
{
    const double m = g->m, n = g->n, k = g->k;
    const double bytes =
        (m * k + k * n + m * n * (g->beta != 0 ? 2 : 1)) * (g->type == MM67_F64 ? 8 : 4);
    const double copiers = fmin(fmin(cores, 14), fmax(1, bytes / bytes_for_a_core));
    return copiers * seconds_a_copier +
           bytes / fmin(copiers * bytes_a_second_a_core, most_bytes_a_second) +
           mm67_blas_flops(g) / gpu_rate;
}
