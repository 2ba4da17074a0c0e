/* The kernels that recipes put before and after a product. Each is bound like a family's, with the
 * product that it serves; its workspace is what it makes or adds up. */
#ifndef MM67_KERNELS_PASSES_PASSES_H
#define MM67_KERNELS_PASSES_PASSES_H

#include "base/family.h"

/* Which of A and B the repack pass must leave K-major. */
enum mm67_k_major { MM67_ANY_MAJOR, MM67_ONE_K_MAJOR, MM67_BOTH_K_MAJOR };

extern const struct mm67_kernel mm67_repack_passes[MM67_BOTH_K_MAJOR + 1];

struct mm67_repacking {
    struct mm67_operand a, b; /* afterwards */
    uint64_t bytes;
    double microseconds;
};

/* Returns NULL, or why the pass cannot make them, to follow "kernel NAME ". */
const char *mm67_repacking_of(struct mm67_repacking *copies, const struct mm67_product *x,
                              enum mm67_k_major k_major, void *workspace);

/* Adds up the config's split_k partials, and finishes C. */
extern const struct mm67_kernel mm67_reduce_pass;

double mm67_reduce_time(const struct mm67_product *x, int32_t splits);

/* They split F32 inputs into F16 halves, and serve the guard of their product (guard.h). */
enum mm67_halving_pass {
    MM67_HALVING_SURVEYS,
    MM67_HALVING_HALVES,
    MM67_HALVING_GUARD,
    MM67_HALVING_RECOMPUTE,
    MM67_HALVING_STORE_HELD,
    MM67_HALVING_PASSES
};
extern const struct mm67_kernel mm67_halving_passes[MM67_HALVING_PASSES];

struct mm67_halving {
    /* The product of the halves. The word after its gate is that of the FP32 product. */
    struct mm67_problem halves;
    uint64_t bytes;
    double microseconds;
};

const char *mm67_halving_of(struct mm67_halving *halving, const struct mm67_product *x,
                            void *workspace);

/* ---- Those of plan/level3, which are bound without a config ---- */

struct mm67_pack_step;

/* The same pass, transposed if that makes it write along rows. */
struct mm67_pack_step mm67_pack_by_rows(const struct mm67_pack_step *pack);

enum { MM67_MOST_GRID_YZ = 65535 };

void mm67_bind_pack(struct mm67_launch *launch, const struct mm67_pack_step *pack);
void mm67_bind_substitution(struct mm67_launch *launch, const struct mm67_problem *p);
/* Takes as many as it can of mm67_swap_rows's swaps after the first `done`, and returns how many
 * are done then. */
int64_t mm67_bind_swaps(struct mm67_launch *launch, const struct mm67_problem *p,
                        const int64_t *pivots, int64_t count, int64_t done);

#endif
