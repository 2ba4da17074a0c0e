/* What the library needs before it starts threads of its own. */
#ifndef MM67_DEVICE_THREADS_H
#define MM67_DEVICE_THREADS_H

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* That the calling thread may run on. */
static inline int mm67_count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

/* The caller's signals are for the caller's threads, but for those that a bad address raises.
 * Threads inherit the mask; this returns the one to restore once they have started. */
static inline sigset_t mm67_block_signals(void)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

#endif
