/* The device under test, and the memory that all shapes of a run share. */
#ifndef MM67_BENCH_RIG_H
#define MM67_BENCH_RIG_H

#include <stdbool.h>

#include "mm67.h"

struct bench_buffer {
    char *data;
    size_t bytes;
};

struct bench_rig {
    mm67_context *ctx;
    bool gpu;
    mm67_device_info info; /* on the CPU, only the name and memory_bytes */
    void *stream;
    struct bench_buffer arena, workspace;
    mm67_matrix *packed; /* the 4-bit weights of the product in the arena */
    int packed_count;
};

/* Returns an exit code. bench_rig_close() follows either way. */
int bench_rig_open(struct bench_rig *rig, int device);
void bench_rig_close(struct bench_rig *rig);
/* Frees only the arena and the weights, or only the latter. */
void bench_rig_free_operands(struct bench_rig *rig);
void bench_rig_free_weights(struct bench_rig *rig);

/* Grows the buffer to at least `bytes`; its contents are then lost. */
bool bench_reserve(const struct bench_rig *rig, struct bench_buffer *buffer, size_t bytes);
/* Sets every bit, which makes a NaN of each floating-point type. */
bool bench_poison(const struct bench_rig *rig, void *data, size_t bytes);

#endif
