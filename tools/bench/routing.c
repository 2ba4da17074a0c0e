/* Each row draws an expert. Their shares are log-normal, so that the busiest of 128 gets about five
 * times the mean, and one expert in eight gets nothing. */
#include "bench/routing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/util.h"

enum {
    IDLE_ONE_IN = 8,
    MOST_DRAWS = 1 << 16, /* past this, a draw stands for several rows */
};
static const double spread = 0.7; /* of the shares' logarithms */

int64_t bench_group_of(const int32_t *ends, int64_t groups, int64_t row)
{
    int64_t first = 0, last = groups - 1;

    while (first < last) {
        const int64_t middle = (first + last) / 2;
        if (row < ends[middle])
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

/* Divides the numbers below INT32_MAX among the groups, by their shares. */
static void draw_shares(int32_t *ends, int64_t groups, uint64_t *state)
{
    double *sums = bench_resize(NULL, (size_t)groups, sizeof *sums), sum = 0;
    const int64_t idle = (int64_t)(bench_random(state) % IDLE_ONE_IN);

    for (int64_t g = 0; g < groups; g++) {
        if (groups < IDLE_ONE_IN || g % IDLE_ONE_IN != idle)
            sum += exp(spread * bench_normal_random(state));
        sums[g] = sum;
    }
    for (int64_t g = 0; g < groups; g++)
        ends[g] = (int32_t)(sums[g] / sum * INT32_MAX);
    free(sums);
}

int32_t *bench_route(const struct bench_shape *s)
{
    const size_t groups = (size_t)s->batch;
    const int64_t draws = s->m < MOST_DRAWS ? s->m : MOST_DRAWS;
    int32_t *ends = bench_resize(NULL, groups, sizeof *ends);
    int32_t *counts =
        memset(bench_resize(NULL, groups, sizeof *counts), 0, groups * sizeof *counts);
    uint64_t state = s->features.seed;
    int64_t drawn = 0;

    draw_shares(ends, s->batch, &state);
    for (int64_t i = 0; i < draws; i++)
        counts[bench_group_of(ends, s->batch, (int64_t)(bench_random(&state) % INT32_MAX))]++;
    for (size_t g = 0; g < groups; g++) {
        drawn += counts[g];
        ends[g] = (int32_t)(drawn * s->m / draws);
    }
    free(counts);
    return ends;
}

int64_t bench_matrices_read(const struct bench_shape *s)
{
    if (!s->features.grouped)
        return s->batch;

    int32_t *ends = bench_route(s);
    int64_t count = 0;

    for (int64_t g = 0; g < s->batch; g++)
        count += ends[g] > bench_group_start(ends, g);
    free(ends);
    return count;
}
