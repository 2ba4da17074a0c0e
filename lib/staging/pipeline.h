#ifndef MM67_STAGING_PIPELINE_H
#define MM67_STAGING_PIPELINE_H

#include "device/state.h"
#include "plan/plan.h"

/* Plans a located problem with an operand on the host and, if `runs`, carries it out. The GPU is
 * current. */
mm67_status mm67_staged_gemm(struct mm67_gpu *gpu, const struct mm67_planner *planner,
                             const struct mm67_problem *p, const mm67_options *options, bool runs,
                             mm67_gemm_info *info);

#endif
