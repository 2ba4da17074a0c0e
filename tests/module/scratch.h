/* A working directory of each test's own, with the cache in its subdirectory "cache". */
#ifndef MM67_TESTS_MODULE_SCRATCH_H
#define MM67_TESTS_MODULE_SCRATCH_H

#include <stddef.h>

/* A checked fixture for Check. */
void scratch_enter(void);
void scratch_leave(void);

void scratch_write(const char *path, const void *bytes, size_t size);

#endif
