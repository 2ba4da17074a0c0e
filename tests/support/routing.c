#include "support/routing.h"

/* A third of the groups are empty, and the rest differ widely. */
static void share_unevenly(int32_t *ends, int64_t groups, int64_t rows, uint64_t *state)
{
    int64_t total = 0;
    for (int64_t g = 0; g < groups; g++) {
        const int64_t root = test_random_below(state, 3) ? 1 + test_random_below(state, 16) : 0;
        total += root * root;
        ends[g] = (int32_t)total;
    }
    for (int64_t g = 0; g < groups; g++)
        ends[g] = (int32_t)(total ? ends[g] * rows / total : rows);
}

static void end_at_tiles(int32_t *ends, int64_t groups, int64_t m, uint64_t *state)
{
    static const int64_t sizes[] = {0, 1, 15, 16, 17, 63, 64, 65, 127, 128, 129, 256};
    for (int64_t g = 0, end = 0; g < groups; g++) {
        end += sizes[test_random_below(state, sizeof sizes / sizeof *sizes)];
        ends[g] = (int32_t)(end < m && g + 1 < groups ? end : m);
    }
}

/* An end past m leaves no rows for later groups, so those come late. */
static void spoil(int32_t *ends, int64_t groups, int64_t m, uint64_t *state)
{
    const int32_t lows[] = {0, -1, INT32_MIN},
                  highs[] = {(int32_t)m + 1, (int32_t)m + 300, INT32_MAX};
    for (int64_t g = 0; g < groups; g++)
        if (test_random_below(state, 3) == 0)
            ends[g] = test_random_below(state, 2) ? ends[g] / 2 : lows[test_random_below(state, 3)];
    if (test_random_below(state, 3))
        ends[groups - 1 - test_random_below(state, (groups + 2) / 3)] =
            highs[test_random_below(state, 3)];
}

void test_route(int32_t *ends, int64_t groups, int64_t m, enum test_routing routing,
                uint64_t *state)
{
    const int64_t chosen = test_random_below(state, groups);
    if (routing == TEST_AT_TILES)
        end_at_tiles(ends, groups, m, state);
    else if (routing == TEST_ONE_GROUP || routing == TEST_NO_ROWS)
        for (int64_t g = 0; g < groups; g++)
            ends[g] = routing == TEST_ONE_GROUP && g >= chosen ? (int32_t)m : 0;
    else
        share_unevenly(ends, groups,
                       routing == TEST_SHORT ? m - 1 - test_random_below(state, (m + 1) / 2) : m,
                       state);
    if (routing == TEST_WILD)
        spoil(ends, groups, m, state);
}
