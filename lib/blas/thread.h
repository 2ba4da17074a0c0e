/* The calling thread's state, which our own work must leave as it was. */
#ifndef MM67_BLAS_THREAD_H
#define MM67_BLAS_THREAD_H

#include <fenv.h>
#include <stdbool.h>

struct mm67_blas_thread_state {
    int error;
    fenv_t floating_point;
};

/* Between these two, errno may change and floating-point exceptions neither trap nor show. */
void mm67_blas_thread_save(struct mm67_blas_thread_state *state);
void mm67_blas_thread_restore(const struct mm67_blas_thread_state *state);

/* False if it asks for what a GPU does not do, directed rounding or traps, or is short of stack. */
bool mm67_blas_thread_suits_gpu(void);

#endif
