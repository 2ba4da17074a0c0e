#ifndef MM67_STAGING_PIPELINE_H
#define MM67_STAGING_PIPELINE_H

#include "device/state.h"

/* mm67_gpu_gemm for a located problem with an operand on the host. The GPU is current. */
mm67_status mm67_host_gemm(struct mm67_gpu *gpu, const struct mm67_problem *p,
                           const struct mm67_target *target, const mm67_options *options, bool runs,
                           mm67_gemm_info *info);

#endif
