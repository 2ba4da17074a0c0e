#include "bench/cublas.h"

#include "bench/util.h"
#include "cli.h"

struct bench_cublas bench_cublas;

bool bench_cublas_open(const char *library)
{
    static const char *const usual[] = {
        "libcublas.so.13",
        "libcublas.so.12",
        "/usr/local/cuda/lib64/libcublas.so",
        "libcublas.so",
        NULL,
    };
    /* libcublas depends on libcublasLt, so one handle finds both, of one version. */
    static const struct bench_symbol symbols[] = {
        {"cublasCreate_v2", &bench_cublas.create},
        {"cublasDestroy_v2", &bench_cublas.destroy},
        {"cublasGetVersion_v2", &bench_cublas.version},
        {"cublasSetStream_v2", &bench_cublas.set_stream},
        {"cublasSetWorkspace_v2", &bench_cublas.set_workspace},
        {"cublasGemmEx", &bench_cublas.gemm},
        {"cublasGemmStridedBatchedEx", &bench_cublas.gemm_batched},
        {"cublasGemmBatchedEx", &bench_cublas.gemm_pointers},
        {"cublasSetMathMode", &bench_cublas.set_math},
        {"cublasSsyrk_v2", &bench_cublas.syrk[0][0]},
        {"cublasDsyrk_v2", &bench_cublas.syrk[0][1]},
        {"cublasCsyrk_v2", &bench_cublas.syrk[1][0]},
        {"cublasZsyrk_v2", &bench_cublas.syrk[1][1]},
        {"cublasSsyrk_v2", &bench_cublas.herk[0][0]},
        {"cublasDsyrk_v2", &bench_cublas.herk[0][1]},
        {"cublasCherk_v2", &bench_cublas.herk[1][0]},
        {"cublasZherk_v2", &bench_cublas.herk[1][1]},
        {"cublasStrsm_v2", &bench_cublas.trsm[0][0]},
        {"cublasDtrsm_v2", &bench_cublas.trsm[0][1]},
        {"cublasCtrsm_v2", &bench_cublas.trsm[1][0]},
        {"cublasZtrsm_v2", &bench_cublas.trsm[1][1]},
        {"cublasLtCreate", &bench_cublas.lt_create},
        {"cublasLtDestroy", &bench_cublas.lt_destroy},
        {"cublasLtMatmulDescCreate", &bench_cublas.operation_create},
        {"cublasLtMatmulDescSetAttribute", &bench_cublas.operation_set},
        {"cublasLtMatmulDescDestroy", &bench_cublas.operation_destroy},
        {"cublasLtMatrixLayoutCreate", &bench_cublas.layout_create},
        {"cublasLtMatrixLayoutSetAttribute", &bench_cublas.layout_set},
        {"cublasLtMatrixLayoutDestroy", &bench_cublas.layout_destroy},
        {"cublasLtMatmulPreferenceCreate", &bench_cublas.preference_create},
        {"cublasLtMatmulPreferenceSetAttribute", &bench_cublas.preference_set},
        {"cublasLtMatmulPreferenceDestroy", &bench_cublas.preference_destroy},
        {"cublasLtMatmulAlgoGetHeuristic", &bench_cublas.heuristics},
        {"cublasLtMatmul", &bench_cublas.matmul},
        {"cublasXtCreate", &bench_cublas.xt_create},
        {"cublasXtDestroy", &bench_cublas.xt_destroy},
        {"cublasXtDeviceSelect", &bench_cublas.xt_select},
        {"cublasXtSetBlockDim", &bench_cublas.xt_set_block},
        {"cublasXtSetPinningMemMode", &bench_cublas.xt_set_pinning},
        {"cublasXtSgemm", &bench_cublas.xt_sgemm},
        {"cublasXtDgemm", &bench_cublas.xt_dgemm},
    };
    static const struct bench_symbol newer = {"cublasGemmGroupedBatchedEx",
                                              &bench_cublas.gemm_grouped};
    const char *const named[] = {library, NULL};

    const char *reason = bench_bind(library ? named : usual, symbols, CLI_COUNT(symbols));
    if (!reason)
        bench_bind(library ? named : usual, &newer, 1);
    else if (library)
        cli_note("cannot load cuBLAS: %s", reason);
    else
        cli_note("measuring libmm67 alone, as cuBLAS is missing (%s); --cublas names its file",
                 reason);
    return !reason;
}

void bench_cublas_release(void **object, int (*destroy)(void *))
{
    if (*object)
        destroy(*object);
    *object = NULL;
}
