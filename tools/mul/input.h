/* An array read from a path. Regular files are mapped, so a .npy file may exceed memory. */
#ifndef MM67_TOOLS_MUL_INPUT_H
#define MM67_TOOLS_MUL_INPUT_H

#include "array/array.h"

struct input {
    const char *name; /* for messages; NULL if the input is absent */
    struct array array;
    void *bytes;
    size_t size;
    bool mapped;
};

/* The machine's memory, or the container's if that is less. */
uint64_t input_memory_limit(void);
/* "-" is standard input. input_close() is needed whatever the result. */
bool input_open(struct input *input, const char *path, struct array_job *job);
void input_close(struct input *input, struct array_job *job);

#endif
