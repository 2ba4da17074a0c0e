/* Compiles PTX through the driver, once for all the threads and GPUs that want the same thing. */
#ifndef MM67_MODULE_COMPILE_H
#define MM67_MODULE_COMPILE_H

#include "module/key.h"

#include <pthread.h>

struct mm67_compilation {
    void *cubin;
    size_t cubin_size;
    /* The rest is compile.c's. */
    struct mm67_compilation *next;
    int holders;
    pthread_mutex_t compiling;
    struct mm67_key key;
    char ptx[];
};

/* The cubin for `key`, to be released. *fresh tells whether this call compiled it, or found it
 * held by another module. A context of the key's capability is current. */
mm67_status mm67_compilation_acquire(const struct mm67_driver *driver, const struct mm67_key *key,
                                     struct mm67_compilation **compilation, bool *fresh);
/* NULL is allowed. */
void mm67_compilation_release(struct mm67_compilation *compilation);

#endif
