/* The kernels of a loaded module that has a user's epilogue: copies of some of the library's, with
 * the user's function at their end. */
#ifndef MM67_BASE_USER_H
#define MM67_BASE_USER_H

#include "base/entry.h"
#include "base/problem.h"

struct mm67_user_kernels {
    uint64_t serial; /* no other module of the process has had it */
    uint32_t types;  /* MM67_TYPE_BIT of each type that A may have */
    int count;
    struct mm67_user_kernel {
        const struct mm67_entry *entry; /* the library's */
        void *function;                 /* the module's, a CUfunction */
    } kernels[];
};

/* The copy of an entry that applies the problem's user epilogue; NULL if there is none. */
static inline void *mm67_user_function(const struct mm67_problem *p, const struct mm67_entry *entry)
{
    const struct mm67_user_kernels *user = p->user.kernels;
    for (int i = 0; user && i < user->count; i++)
        if (user->kernels[i].entry == entry)
            return user->kernels[i].function;
    return NULL;
}

#endif
