/* A product on the GPU: plan, find scratch, launch. With device operands and no scratch to
 * allocate, this takes no lock and makes no allocation. */
#include "api/normalise.h"
#include "device/launch.h"
#include "device/memory.h"
#include "device/scratch.h"
#include "plan/plan.h"
#include "staging/pipeline.h"

static mm67_status multiply(struct mm67_gpu *gpu, struct mm67_problem *p,
                            const mm67_options *options, bool run, mm67_gemm_info *info)
{
    bool any_on_host;
    MM67_TRY(mm67_locate_operands(gpu, p, &any_on_host));
    const struct mm67_target target = mm67_target_of_stream(gpu, options->stream);
    if (any_on_host)
        return mm67_host_gemm(gpu, p, &target, options, run, info);

    struct mm67_plan plan;
    mm67_fold_batch(p);
    MM67_TRY(mm67_plan_recall(&plan, p, &target, options->kernel));
    *info = (mm67_gemm_info){plan.kernel->name, mm67_workspace_for(plan.estimate.workspace)};
    if (!run)
        return MM67_OK;

    struct mm67_allocation scratch;
    MM67_TRY(mm67_scratch_take(&scratch, gpu, options, plan.estimate.workspace));
    const struct mm67_call call = {.problem = p,
                                   .target = &target,
                                   .gpu = gpu,
                                   .stream = options->stream,
                                   .workspace = scratch.data,
                                   .notes = plan.notes};
    const mm67_status status = mm67_plan_launch(&plan, &call);
    mm67_pool_free(&scratch);
    return status;
}

mm67_status mm67_gpu_gemm(struct mm67_gpu *gpu, struct mm67_problem *p, const mm67_options *options,
                          bool run, mm67_gemm_info *info)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(gpu->primary, &saved));
    const mm67_status status = multiply(gpu, p, options, run, info);
    mm67_primary_leave(gpu->primary, saved);
    return status;
}
