#include "blas/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>

/* A generous guess at what the CUDA driver needs, which NVIDIA does not state. */
enum { LEAST_STACK_BYTES = 256 << 10 };

void mm67_blas_thread_save(struct mm67_blas_thread_state *state)
{
    state->error = errno;
    feholdexcept(&state->floating_point);
}

void mm67_blas_thread_restore(const struct mm67_blas_thread_state *state)
{
    fesetenv(&state->floating_point);
    errno = state->error;
}

/* A coroutine's stack lies elsewhere, and passes, since nothing tells its size. */
static bool is_short_of_stack(void)
{
    static _Thread_local void *lowest __attribute__((tls_model("initial-exec")));
    const int error = errno;
    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        size_t size;
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    errno = error;
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest < LEAST_STACK_BYTES;
}

bool mm67_blas_thread_suits_gpu(void)
{
    return fegetround() == FE_TONEAREST && fegetexcept() <= 0 && !is_short_of_stack();
}
