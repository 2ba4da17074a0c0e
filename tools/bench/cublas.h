/* The calls of cuBLAS and cuBLASLt that the benchmark makes. Both are opened at run time, and their
 * binary interface, which is the same in CUDA 12 and 13, is declared here. */
#ifndef MM67_BENCH_CUBLAS_H
#define MM67_BENCH_CUBLAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BENCH_CUDA_R_32F = 0,
    BENCH_CUDA_R_64F = 1,
    BENCH_CUDA_R_16F = 2,
    BENCH_CUDA_R_8I = 3,
    BENCH_CUDA_C_32F = 4,
    BENCH_CUDA_C_64F = 5,
    BENCH_CUDA_R_32I = 10,
    BENCH_CUDA_R_16BF = 14,
    BENCH_CUDA_R_8F_E4M3 = 28,
    BENCH_CUDA_R_8F_E5M2 = 29,
    BENCH_CUBLAS_OP_N = 0,
    BENCH_CUBLAS_OP_T = 1,
    BENCH_CUBLAS_OP_C = 2,
    BENCH_CUBLAS_FILL_MODE_LOWER = 0,
    BENCH_CUBLAS_FILL_MODE_UPPER = 1,
    BENCH_CUBLAS_SIDE_LEFT = 0,
    BENCH_CUBLAS_SIDE_RIGHT = 1,
    BENCH_CUBLAS_DIAG_NON_UNIT = 0,
    BENCH_CUBLAS_DEFAULT_MATH = 0,
    BENCH_CUBLAS_TF32_TENSOR_OP_MATH = 3,
    BENCH_CUBLAS_GEMM_DEFAULT = -1,
    BENCH_CUBLAS_COMPUTE_32F = 68,
    BENCH_CUBLAS_COMPUTE_64F = 70,
    BENCH_CUBLAS_COMPUTE_32I = 72,
    BENCH_CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
    BENCH_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    BENCH_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
    BENCH_CUBLASLT_MATMUL_DESC_TRANSA = 3,
    BENCH_CUBLASLT_MATMUL_DESC_TRANSB = 4,
    BENCH_CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    BENCH_CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
    BENCH_CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17,
    BENCH_CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18,
    BENCH_CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31,
    BENCH_CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32,
    BENCH_CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F = 4,
    BENCH_CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F = 5,
    BENCH_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
    BENCH_CUBLASLT_EPILOGUE_RELU = 2,
    BENCH_CUBLASLT_EPILOGUE_BIAS = 4,
    BENCH_CUBLASLT_EPILOGUE_GELU = 32,
};

/* cublasLtMatmulHeuristicResult_t. */
struct bench_heuristic {
    uint64_t algorithm[8];
    size_t workspace;
    int state;
    float waves;
    int reserved[4];
};

typedef int bench_xt_gemm(void *handle, int trans_a, int trans_b, size_t m, size_t n, size_t k,
                          const void *alpha, const void *a, size_t lda, const void *b, size_t ldb,
                          const void *beta, void *c, size_t ldc);

typedef int bench_syrk(void *handle, int triangle, int trans, int n, int k, const void *alpha,
                       const void *a, int lda, const void *beta, void *c, int ldc);
typedef int bench_trsm(void *handle, int side, int triangle, int trans, int diagonal, int m, int n,
                       const void *alpha, const void *a, int lda, void *b, int ldb);

/* Each returns 0 for success. */
struct bench_cublas {
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*version)(void *handle, int *version);
    int (*set_stream)(void *handle, void *stream);
    int (*set_workspace)(void *handle, void *workspace, size_t bytes);
    int (*gemm)(void *handle, int trans_a, int trans_b, int m, int n, int k, const void *alpha,
                const void *a, int a_type, int lda, const void *b, int b_type, int ldb,
                const void *beta, void *c, int c_type, int ldc, int compute, int algorithm);
    int (*gemm_batched)(void *handle, int trans_a, int trans_b, int m, int n, int k,
                        const void *alpha, const void *a, int a_type, int lda, long long a_stride,
                        const void *b, int b_type, int ldb, long long b_stride, const void *beta,
                        void *c, int c_type, int ldc, long long c_stride, int batch, int compute,
                        int algorithm);
    int (*gemm_pointers)(void *handle, int trans_a, int trans_b, int m, int n, int k,
                         const void *alpha, void *const *a, int a_type, int lda, void *const *b,
                         int b_type, int ldb, const void *beta, void *const *c, int c_type, int ldc,
                         int batch, int compute, int algorithm);
    /* NULL before cuBLAS 12.5. */
    int (*gemm_grouped)(void *handle, const int *trans_a, const int *trans_b, const int *m,
                        const int *n, const int *k, const void *alpha, void *const *a, int a_type,
                        const int *lda, void *const *b, int b_type, const int *ldb,
                        const void *beta, void *const *c, int c_type, const int *ldc, int groups,
                        const int *group_sizes, int compute);
    int (*set_math)(void *handle, int mode);
    /* By whether the type is complex, and then by whether it is double. */
    bench_syrk *syrk[2][2], *herk[2][2];
    bench_trsm *trsm[2][2];

    int (*lt_create)(void **handle);
    int (*lt_destroy)(void *handle);
    int (*operation_create)(void **operation, int compute, int scale_type);
    int (*operation_set)(void *operation, int attribute, const void *value, size_t bytes);
    int (*operation_destroy)(void *operation);
    int (*layout_create)(void **layout, int type, uint64_t rows, uint64_t cols, int64_t ld);
    int (*layout_set)(void *layout, int attribute, const void *value, size_t bytes);
    int (*layout_destroy)(void *layout);
    int (*preference_create)(void **preference);
    int (*preference_set)(void *preference, int attribute, const void *value, size_t bytes);
    int (*preference_destroy)(void *preference);
    int (*heuristics)(void *handle, void *operation, void *a, void *b, void *c, void *d,
                      void *preference, int wanted, struct bench_heuristic *results, int *count);
    int (*matmul)(void *handle, void *operation, const void *alpha, const void *a, void *a_layout,
                  const void *b, void *b_layout, const void *beta, const void *c, void *c_layout,
                  void *d, void *d_layout, const void *algorithm, void *workspace, size_t bytes,
                  void *stream);

    int (*xt_create)(void **handle);
    int (*xt_destroy)(void *handle);
    int (*xt_select)(void *handle, int count, int *devices);
    int (*xt_set_block)(void *handle, int size);
    int (*xt_set_pinning)(void *handle, int enabled);
    bench_xt_gemm *xt_sgemm, *xt_dgemm;
};

extern struct bench_cublas bench_cublas;

/* Fills bench_cublas from `library`, or from the usual names if that is NULL. Says why if it
 * cannot. */
bool bench_cublas_open(const char *library);
/* Destroys the object, if there is one, and forgets it. */
void bench_cublas_release(void **object, int (*destroy)(void *));

#endif
