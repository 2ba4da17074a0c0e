/* The numbers in A and B. An input repeats a run of them, so the device fills gigabytes by copying
 * from itself, and the host knows any element without reading it back. Normal numbers come from a
 * table whose length is a prime; of other kinds of data the run is one matrix. */
#ifndef MM67_BENCH_INPUT_H
#define MM67_BENCH_INPUT_H

#include "bench/rig.h"
#include "bench/shape.h"

#define BENCH_WEIGHT_SIZE 0x1p-6 /* about that of a model's weights */

struct bench_input {
    const char *stored; /* in the matrix's type */
    int64_t period;     /* in elements */
    mm67_type type;
    const double *values; /* what `stored` stands for, or NULL if that is F32 or F64 */
    void *owned;
};

/* For a dense A (`side` 0) or B (1). A table lasts until the next call for another type. */
bool bench_input_make(struct bench_input *input, const mm67_matrix *x, int side,
                      enum bench_data kind);
/* Makes an input of real normal numbers BENCH_WEIGHT_SIZE times as large. */
bool bench_input_shrink(struct bench_input *input);
/* For a run of the caller's own real numbers. It fills the values that the first returns, and the
 * second rounds them to the type. */
double *bench_input_allocate(struct bench_input *input, mm67_type type, int64_t period);
bool bench_input_store(const struct bench_input *input);
void bench_input_free(struct bench_input *input);

/* Fills so many sets of a matrix, or of a batch, which lie `step` bytes apart. */
bool bench_input_fill(const struct bench_input *input, const struct bench_rig *rig, char *data,
                      size_t step, int sets);

/* The real (0) or imaginary (1) part of an element; `at` is below the period. */
static inline double bench_input_part(const struct bench_input *input, int64_t at, int part)
{
    const int64_t index = at * element_parts(input->type) + part;

    if (input->values)
        return input->values[index];
    return element_real_type(input->type) == MM67_F32
               ? ((const float *)(const void *)input->stored)[index]
               : ((const double *)(const void *)input->stored)[index];
}

#endif
