/* The parts of the test program `plan`, and the cards and problems that they share. No card need be
 * present: launches are recorded and not made.
 *
 * A test names the config that it means, with tiles that every build has. None relies on which
 * config wins, or on a fitted number. */
#ifndef MM67_TESTS_PLAN_FIXTURE_H
#define MM67_TESTS_PLAN_FIXTURE_H

#include "plan/plan.h"
#include "support/data.h"
#include "support/harness.h"

void add_cache_tests(TCase *tcase);
void add_config_tests(TCase *tcase);
void add_multistage_tests(TCase *tcase);
void add_panels_tests(TCase *tcase);
void add_prefetch_tests(TCase *tcase);
void add_recipes_tests(TCase *tcase);
void add_scaling_tests(TCase *tcase);
void add_select_tests(TCase *tcase);
void add_sm90_groups_tests(TCase *tcase);
void add_sm90_launch_tests(TCase *tcase);
void add_sm90_tests(TCase *tcase);
void add_small_batched_tests(TCase *tcase);

enum card {
    H100,
    H100_PCIE,
    H100_PART,
    H20,
    HOPPERS, /* those before it have the Hopper kernel */
    T4 = HOPPERS,
    A100,
    RTX_3090,
    H100_WITHOUT_90A,
    H100_FOR_75,
    P100,
    V100,
    RTX_4090,
    B200,
    RTX_5090,
    CARDS
};
extern const struct mm67_target cards[CARDS];

extern uint64_t trial; /* the seed of the problem in hand */

/* Unlike ck_assert, this costs nothing while it holds. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("trial %d: %s", (int)trial, #condition);                                  \
    } while (0)

/* ---- Problems ---- */

/* Where an operand of that role lies, or the scratch: far apart, and never touched. */
enum { SCRATCH = MM67_ROLES };
char *address(int role);

int64_t random_size(uint64_t *state, int bits);

/* The type, the precision, n and k follow from `trial` alone, and the rest from `variant` too. */
struct mm67_problem random_problem(uint64_t variant, uint32_t flags);

/* Row-major, with each row padded to a multiple of `padding` elements. */
struct mm67_problem padded_problem(mm67_type type, int64_t m, int64_t n, int64_t k, int64_t batch,
                                   int64_t padding);

static inline struct mm67_problem dense_problem(mm67_type type, int64_t m, int64_t n, int64_t k)
{
    return padded_problem(type, m, n, k, 1, 1);
}

/* The same as padded_problem with a padding of 16, but with B column-major. */
struct mm67_problem k_major_problem(mm67_type type, int64_t m, int64_t n, int64_t k);

void add_bias(struct mm67_problem *p);

/* ---- Plans ---- */

/* Without a cache. `kernel` is options.kernel. */
mm67_status try_plan(struct mm67_plan *plan, const struct mm67_problem *p,
                     const struct mm67_target *target, const char *kernel);

/* These assert that there is one. */
struct mm67_plan plan_for(const struct mm67_problem *p, const struct mm67_target *target,
                          const char *kernel);
struct mm67_plan plan_with(const struct mm67_problem *p, const struct mm67_target *target,
                           const struct mm67_config *config);

/* Puts in `drawn` up to `most` of the problem's configs, of one family unless that is NULL, and
 * returns how many. */
int draw_configs(struct mm67_config *drawn, int most, const struct mm67_problem *p,
                 const struct mm67_target *target, const struct mm67_family *family);

/* Runs a plan that has steps, and returns the launch of each. They last until the next call. */
struct mm67_launch *record(const struct mm67_plan *plan, const struct mm67_problem *p,
                           const struct mm67_target *target);

bool is_repacking(const struct mm67_step *step);

#endif
