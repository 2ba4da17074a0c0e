/* The configs of a shape, and what the planner's models make of them. */
#ifndef MM67_TUNE_CONFIGS_H
#define MM67_TUNE_CONFIGS_H

#include "bench/shape.h"
#include "plan/config.h"

enum { TUNE_MOST_CONFIGS = 16 };

/* Some configs of one shape, and their times in microseconds. */
struct tune_race {
    struct mm67_problem problem; /* with placeholders */
    int count;
    struct mm67_config configs[TUNE_MOST_CONFIGS];
    double us[TUNE_MOST_CONFIGS];
};

/* Whether the fitted models price it: a plain product, or one with only block scales. */
bool tune_is_fitted(const struct bench_shape *shape);

/* Starts a race without configs. Each function here reports its failure. */
bool tune_race_init(struct tune_race *race, const struct bench_shape *shape);

/* Enters the planner's choice, the models' other favourites, and a draw from those that they may
 * have misjudged, with the models' times. */
bool tune_race_enter(struct tune_race *race, const struct mm67_target *target, uint64_t seed);

/* Sets the times to the models': NaN for a config that the planner does not offer. */
void tune_race_predict(struct tune_race *race, const struct mm67_target *target);

#endif
