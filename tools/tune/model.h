/* The Hopper cost model with constants that can be changed, and the ways to run a shape that the
 * planner's search puts before it. */
#ifndef MM67_TUNE_MODEL_H
#define MM67_TUNE_MODEL_H

#include "bench/shape.h"
#include "plan/sm90.h"

struct tune_way {
    char name[BENCH_GROUP_MAX]; /* the kernel's, and what sets the config apart from its others */
    const struct mm67_kernel *kernel;
    struct mm67_problem problem; /* as the kernel sees it */
    struct mm67_sm90_config config;
    double us; /* by the model as it was when the way was found */
};

struct tune_ways {
    struct tune_way *items; /* the quickest first */
    size_t count;
};

/* In the order of their struct. */
double *tune_constants(size_t *count);

/* Replaces `ways` by those of the shape; there are none if no Hopper kernel takes its type. */
bool tune_find_ways(struct tune_ways *ways, const struct bench_shape *shape,
                    const struct mm67_target *target);

/* In microseconds, with repacking. */
double tune_predict(const struct tune_way *way, const struct mm67_target *target);

/* Until the next call, products that name the way's kernel run in that way. */
void tune_impose(const struct tune_way *way);

#endif
