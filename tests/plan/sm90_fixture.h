/* The cards and the random problems of the Hopper families' tests. */
#ifndef MM67_TESTS_PLAN_SM90_FIXTURE_H
#define MM67_TESTS_PLAN_SM90_FIXTURE_H

#include "plan/sm90.h"
#include "support/data.h"
#include "support/harness.h"

extern const struct mm67_family mm67_sm90_family, mm67_sm90_swapped_family,
    mm67_sm90_shifting_family, mm67_split_family;

enum { CARDS = 3, TRIALS = 300 };
extern const struct mm67_target targets[CARDS]; /* the first is an H100 */

extern uint64_t trial; /* the seed of the problem in hand */

/* Unlike ck_assert, this costs nothing while it holds. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("trial %d: %s", (int)trial, #condition);                                  \
    } while (0)

/* Far apart, and never touched. */
char *address(int index);

int64_t random_size(uint64_t *state, int bits);

/* The type, n and k follow from `trial` alone, and the rest from `variant` too. */
struct mm67_problem random_problem(uint64_t variant, uint32_t flags);

/* The next plain or shifting row that takes the problem; the first after NULL. */
const struct mm67_kernel *next_row(const struct mm67_kernel *row, const struct mm67_problem *p);

void add_launch_tests(TCase *tcase);

#endif
