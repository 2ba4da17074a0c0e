/* Calling the next BLAS. */
#include "blas/gemm.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef void fortran_gemm(const char *, const char *, const void *, const void *, const void *,
                          const void *, const void *, const void *, const void *, const void *,
                          const void *, void *, const void *, size_t, size_t);
typedef void c_sgemm(long, long, long, long, long, long, float, const float *, long, const float *,
                     long, float, float *, long);
typedef void c_dgemm(long, long, long, long, long, long, double, const double *, long,
                     const double *, long, double, double *, long);

static void call_fortran(fortran_gemm *gemm, const struct mm67_blas_fortran *x)
{
    gemm(x->trans_a, x->trans_b, x->m, x->n, x->k, x->alpha, x->a, x->lda, x->b, x->ldb, x->beta,
         x->c, x->ldc, x->length_a, x->length_b);
}

static void call_cblas(void *gemm, mm67_type type, const struct mm67_blas_cblas *x)
{
    if (type == MM67_F64)
        ((c_dgemm *)gemm)(x->layout, x->trans_a, x->trans_b, x->m, x->n, x->k, x->alpha.f64, x->a,
                          x->lda, x->b, x->ldb, x->beta.f64, x->c, x->ldc);
    else
        ((c_sgemm *)gemm)(x->layout, x->trans_a, x->trans_b, x->m, x->n, x->k, x->alpha.f32, x->a,
                          x->lda, x->b, x->ldb, x->beta.f32, x->c, x->ldc);
}

static union mm67_blas_scalar scalar(mm67_type type, double value)
{
    return type == MM67_F64 ? (union mm67_blas_scalar){.f64 = value}
                            : (union mm67_blas_scalar){.f32 = (float)value};
}

/* For part of a call, or a BLAS that is not the caller's. These integers suit either width. */
static void call_with_new_arguments(const struct mm67_blas_gemm *g)
{
    const union mm67_blas_scalar alpha = scalar(g->type, g->alpha), beta = scalar(g->type, g->beta);
    if (g->next.cblas)
        call_cblas(g->next.gemm, g->type,
                   &(struct mm67_blas_cblas){CBLAS_COL_MAJOR, CBLAS_NO_TRANS + g->trans_a,
                                             CBLAS_NO_TRANS + g->trans_b, g->m, g->n, g->k, g->lda,
                                             g->ldb, g->ldc, alpha, beta, g->a, g->b, g->c});
    else
        call_fortran((fortran_gemm *)g->next.gemm,
                     &(struct mm67_blas_fortran){g->trans_a ? "T" : "N", g->trans_b ? "T" : "N",
                                                 &g->m, &g->n, &g->k, &alpha, g->a, &g->lda, g->b,
                                                 &g->ldb, &beta, g->c, &g->ldc, 1, 1});
}

static mm67_context *cpu;

static void open_cpu(void)
{
    mm67_context_create(&cpu, MM67_DEVICE_CPU);
}

/* With nowhere left to turn and no way to return an error, to go on would be to give a wrong C. */
static void call_cpu_path(const struct mm67_blas_gemm *g)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_cpu);
    if (!cpu || mm67_blas_multiply(cpu, g, NULL) != MM67_OK) {
        fprintf(stderr, "libmm67-blas: %s; there is no other BLAS to try\n", mm67_last_error());
        abort();
    }
}

void mm67_blas_call_next(const struct mm67_blas_gemm *call)
{
    if (!call->next.gemm)
        call_cpu_path(call);
    else if (!call->given)
        call_with_new_arguments(call);
    else if (call->next.cblas)
        call_cblas(call->next.gemm, call->type, &call->given->cblas);
    else
        call_fortran((fortran_gemm *)call->next.gemm, &call->given->fortran);
}

/* In any other model, a thread's first call after a dlopen may allocate. */
static _Thread_local const void *forwarding_to __attribute__((tls_model("initial-exec")));

const void *mm67_blas_forwarding_to(void)
{
    return forwarding_to;
}

void mm67_blas_forward(const struct mm67_blas_gemm *call)
{
    const void *outer = forwarding_to;
    forwarding_to = call->next.gemm;
    mm67_blas_call_next(call);
    forwarding_to = outer;
}
