/* Turns arrays of any rank, which broadcast as in numpy.matmul, into batches of matrices. */
#ifndef MM67_PYTHON_BROADCAST_H
#define MM67_PYTHON_BROADCAST_H

#include "shapes.h"

struct axis {
    int64_t extent, strides[OPERAND_COUNT];
};

/* libmm67 has one batch axis. Axes that do not merge with it are loops around the call. */
struct broadcast {
    struct layout layout;
    struct axis loops[MAX_AXES];
    int loop_count;
    int64_t calls;
};

/* Sets a ValueError when it returns false. */
bool broadcast_init(struct broadcast *broadcast, const struct operands *x);

/* The operands of one of the calls. */
void broadcast_select(const struct broadcast *broadcast, int64_t call,
                      mm67_matrix matrices[OPERAND_COUNT]);

#endif
