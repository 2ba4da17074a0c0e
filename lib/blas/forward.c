/* The next BLAS: the one that the program would have called without us. */
#include "blas/gemm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void fortran_gemm(const char *, const char *, const int *, const int *, const int *,
                          const void *, const void *, const int *, const void *, const int *,
                          const void *, void *, const int *, size_t, size_t);
typedef void c_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int,
                     float, float *, int);
typedef void c_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                     double, double *, int);

static _Thread_local bool forwarding;

bool mm67_blas_is_forwarding(void)
{
    return forwarding;
}

/* ---- Finding it ---- */

static bool is_ours(const void *address)
{
    static const char anchor;
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&anchor, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* The library stays open, so that the function outlives whoever else loaded it. */
static void *look_in(const char *file, int mode, const char *name)
{
    void *library = dlopen(file, RTLD_LAZY | mode);
    void *function = library ? dlsym(library, name) : NULL;
    return function && !is_ours(function) ? function : NULL;
}

/* After the global scope come the caller's own dependencies, which is where a plug-in such as NumPy
 * has its BLAS, and then the system's. */
static void *find(const char *name, const void *caller)
{
    void *function = dlsym(RTLD_NEXT, name);
    Dl_info from;
    if (!function && dladdr(caller, &from))
        function = look_in(from.dli_fname, RTLD_NOLOAD, name);
    char files[] = MM67_BLAS_LIBRARIES, *rest = NULL;
    for (const char *file = strtok_r(files, ":", &rest); file && !function;
         file = strtok_r(NULL, ":", &rest))
        function = look_in(file, RTLD_LOCAL, name);
    return function;
}

/* Threads may race to look, and find the same. */
static void *next_function(const struct mm67_blas_gemm *g, bool cblas)
{
    static struct {
        const char *name;
        void *_Atomic function;
        atomic_bool looked;
    } next[2][2] = {{{.name = "sgemm_"}, {.name = "cblas_sgemm"}},
                    {{.name = "dgemm_"}, {.name = "cblas_dgemm"}}};
    __typeof__(next[0][0]) *entry = &next[g->type == MM67_F64][cblas];
    if (!entry->looked) {
        entry->function = find(entry->name, g->caller);
        entry->looked = true;
    }
    return entry->function;
}

/* ---- Calling it ---- */

static void call_fortran(fortran_gemm *gemm, const struct mm67_blas_gemm *g)
{
    const bool is_double = g->type == MM67_F64;
    const float alpha = (float)g->alpha, beta = (float)g->beta;
    gemm(g->trans_a ? "T" : "N", g->trans_b ? "T" : "N", &g->m, &g->n, &g->k,
         is_double ? (const void *)&g->alpha : &alpha, g->a, &g->lda, g->b, &g->ldb,
         is_double ? (const void *)&g->beta : &beta, g->c, &g->ldc, 1, 1);
}

/* In the caller's own layout, for which the next BLAS may have a quicker path. */
static void call_cblas(void *gemm, const struct mm67_blas_gemm *g)
{
    const bool by_rows = g->cblas_layout == CBLAS_ROW_MAJOR;
    const int trans_a = (by_rows ? g->trans_b : g->trans_a) ? CBLAS_TRANS : CBLAS_NO_TRANS;
    const int trans_b = (by_rows ? g->trans_a : g->trans_b) ? CBLAS_TRANS : CBLAS_NO_TRANS;
    const int m = by_rows ? g->n : g->m, n = by_rows ? g->m : g->n;
    const int lda = by_rows ? g->ldb : g->lda, ldb = by_rows ? g->lda : g->ldb;
    const void *a = by_rows ? g->b : g->a, *b = by_rows ? g->a : g->b;
    if (g->type == MM67_F64)
        ((c_dgemm *)gemm)(g->cblas_layout, trans_a, trans_b, m, n, g->k, g->alpha, a, lda, b, ldb,
                          g->beta, g->c, g->ldc);
    else
        ((c_sgemm *)gemm)(g->cblas_layout, trans_a, trans_b, m, n, g->k, (float)g->alpha, a, lda, b,
                          ldb, (float)g->beta, g->c, g->ldc);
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
    if (mm67_blas_multiply(cpu, g, NULL) != MM67_OK) {
        fprintf(stderr, "libmm67-blas: %s; there is no other BLAS to try\n", mm67_last_error());
        abort();
    }
}

void mm67_blas_forward(const struct mm67_blas_gemm *call)
{
    const bool nested = forwarding;
    void *gemm;
    forwarding = true;
    if (call->cblas_layout && (gemm = next_function(call, true)))
        call_cblas(gemm, call);
    else if ((gemm = next_function(call, false)))
        call_fortran((fortran_gemm *)gemm, call);
    else
        call_cpu_path(call);
    forwarding = nested;
}
