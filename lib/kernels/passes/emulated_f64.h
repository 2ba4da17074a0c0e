/* The passes of MM67_PRECISION_EMULATED, for one matrix. scaling.h has the reasoning, and
 * plan/level3/emulated_f64.c their order.
 *
 * A plane holds the residues of a panel by one modulus: line after line, with k in an order that A
 * and B share. A complex modulus has two planes. */
#ifndef MM67_KERNELS_PASSES_EMULATED_F64_H
#define MM67_KERNELS_PASSES_EMULATED_F64_H

#include "kernels/passes/scaling.h"

enum {
    MM67_EMULATED_F64_THREADS = 256,
    /* A thread takes 16 doubles of a line at a time, and a block so much of k. */
    MM67_EMULATED_F64_RUN = 16,
    MM67_EMULATED_F64_K_BLOCK = 128,
    MM67_EMULATED_F64_LINES = /* of a block; half as many if complex */
    MM67_EMULATED_F64_THREADS * MM67_EMULATED_F64_RUN / MM67_EMULATED_F64_K_BLOCK,
    MM67_EMULATED_F64_SAMPLES = 1024,
    MM67_EMULATED_F64_SAMPLE_THREADS = 128,
    /* In a plane of C, each 64 columns lie as wgmma deals them out: column 8 j + 2 t + e is byte
     * 16 t + 2 j + e. A block takes four for each thread, of so many rows. */
    MM67_EMULATED_F64_SLAB = 64,
    MM67_EMULATED_F64_COLS = 4 * MM67_EMULATED_F64_THREADS,
    MM67_EMULATED_F64_ROWS = 4,
};

/* What one element of C asks for. */
struct mm67_emulated_f64_sample {
    int32_t moduli;            /* more than the most if none would do */
    float error, native_error; /* squared, as chance would have them; ours with the fewest moduli */
    int32_t size; /* the biased exponent of what those are relative to; 0 if it is recomputed */
};

struct mm67_emulated_f64_state {
    struct mm67_moduli moduli;
    uint32_t gates[MM67_MOST_MODULI]; /* of each modulus's products */
    struct mm67_emulated_f64_sample samples[MM67_EMULATED_F64_SAMPLES];
};

/* A, or B transposed. */
struct mm67_emulated_f64_operand {
    const double *from;
    int64_t line_stride, k_stride; /* in doubles */
    int32_t conjugate;
    struct mm67_survey *surveys; /* [chunk][line] */
    int32_t *exponents;          /* of the lines' scales */
    uint16_t *keys;              /* [the guard's k block][line][k] */

    int32_t first_line, lines; /* of the panel */
    int8_t *planes;
    int64_t plane_stride;
};

struct mm67_emulated_f64_params {
    struct mm67_guard guard; /* first, since it is all that the guard's kernels take */
    struct mm67_emulated_f64_operand operands[2];
    struct mm67_emulated_f64_state *state;
    int32_t parts, padded_k;
    int32_t chunks, chunk_k;

    struct mm67_modulus_facts facts[MM67_MOST_MODULI];
    int32_t fewest, most;              /* moduli */
    float reach[MM67_MOST_MODULI + 1]; /* by their count */
    float bound;
    int32_t rejected_share; /* see mm67_guard_terms */

    int32_t side; /* whose panel becomes residues */
    /* The planes of C where the two panels meet. */
    int8_t *planes;
    int64_t pitch, plane_stride;
    /* Some of them in I32, with the same strides, from a kernel that does not reduce its sums. */
    const int32_t *sums;
    int32_t first_plane;
};

#endif
