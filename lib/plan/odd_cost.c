#include "plan/odd_cost.h"

#include <math.h>

/* In microseconds, fitted to an H100 on 1,400 shapes, within 10% on average. */
static const struct model {
    double launch, filling; /* see mm67_tiled_cost */
    double wait;            /* of a step */
    /* For each element of a step's tiles of A and B: the SM's work, and that of the one thread. */
    double loaded, own;
    double thread;            /* the SM's work to start and end one */
    double stored, scattered; /* for an element of C; the second if it is exchanged */
    /* A factor on memory's time, and the elements that each line of a tile of B seems to add. */
    double reads, line_waste;
} models[] = {
    [MM67_ODD_ALONG_K] = {0.753, 0.469, 0.211, 6.14e-5, 0.0115, 9.17e-4, 1.09e-4, 1.42e-3, 0.521,
                          64.7},
    [MM67_ODD_ALONG_N] = {0.329, 0.553, 0.191, 8.52e-5, 0.0224, 1.30e-3, 1.23e-4, 1.04e-3, 0.511,
                          10.3},
    [MM67_ODD_MMA] = {0.572, 0.662, 0.307, 9.85e-5, 0.0169, 1.52e-3, 1.08e-4, 8.79e-4, 0.639, 19.9},
    [MM67_ODD_GATHERING] = {0.908, 0.365, 0.344, 5.94e-5, 6.10e-3, 1.96e-3, 2.91e-4, 1.16e-3, 0.594,
                            19.9},
};
static const double add_launch = 1.5;
static const double hardness = 1.75; /* of the soft maximum of blocks and memory */

struct mm67_tiled_cost mm67_odd_block_cost(const struct mm67_kernel *kernel, double elements,
                                           bool exchanged)
{
    const struct mm67_tiled_row *row = kernel->variant;
    const struct model *x = &models[row->odd];
    const double loads = (double)(kernel->tile_m + kernel->tile_n) * kernel->tile_k / row->share;
    return (struct mm67_tiled_cost){
        .filling = x->filling,
        .busy = loads * x->loaded,
        .alone = x->wait + loads / row->threads * x->own,
        .store = row->threads * x->thread + elements * (exchanged ? x->scattered : x->stored),
        .add = add_launch,
    };
}

double mm67_odd_time(const struct mm67_kernel *kernel, const struct mm67_problem *p, double blocks,
                     double memory)
{
    const struct model *x = &models[((const struct mm67_tiled_row *)kernel->variant)->odd];
    const double line = mm67_tiled_b_of(kernel, p).k_major ? kernel->tile_k : kernel->tile_n;
    memory *= x->reads + x->line_waste / line;
    return x->launch + pow(pow(blocks, hardness) + pow(memory, hardness), 1 / hardness);
}
