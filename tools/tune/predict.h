#ifndef MM67_TUNE_PREDICT_H
#define MM67_TUNE_PREDICT_H

#include "base/target.h"
#include "bench/shape.h"

/* Answers fit.py about the timings in that file, whose shapes have been read: first with the
 * models' constants, and then, for each set of them that it reads, with the time of each config.
 * Returns an exit code. */
int tune_predict(const struct bench_shapes *shapes, const char *path,
                 const struct mm67_target *target);

#endif
