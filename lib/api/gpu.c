#include "api/gpu.h"

#include "api/cpu.h"
#include "cpu/cpu.h"
#include "device/launch.h"
#include "device/memory.h"
#include "device/scratch.h"
#include "kernels/passes/passes.h"
#include "plan/level3/level3.h"
#include "staging/pipeline.h"
#include "staging/transfer.h"

#include <stdlib.h>

static mm67_status multiply_on_device(struct mm67_gpu *gpu, const struct mm67_planner *planner,
                                      struct mm67_problem *p, const mm67_options *options,
                                      bool runs, mm67_gemm_info *info)
{
    const bool is_level3 = mm67_takes_level3(planner, p);
    const struct mm67_level3 where = mm67_level3_on_gpu(planner);
    struct mm67_level3_needs needs;
    struct mm67_plan plan;
    if (is_level3) {
        MM67_TRY(mm67_level3_plan(&needs, &where, p));
    } else {
        mm67_fold_batch(p);
        MM67_TRY(mm67_plan(&plan, planner, p));
        needs = (struct mm67_level3_needs){plan.config.kernel->name, plan.scratch};
    }
    *info = (mm67_gemm_info){needs.kernel, mm67_workspace_for(needs.scratch)};
    if (!runs)
        return MM67_OK;

    const struct mm67_launcher launcher = {mm67_launch, options->stream};
    struct mm67_allocation scratch;
    MM67_TRY(mm67_scratch_take(&scratch, gpu, options, needs.scratch));
    const mm67_status status = is_level3
                                   ? mm67_level3_run(&where, p, scratch.data, &launcher)
                                   : mm67_plan_run(&plan, planner, p, scratch.data, &launcher);
    mm67_pool_free(&scratch);
    return status;
}

static mm67_status multiply(const mm67_context *ctx, struct mm67_problem *p,
                            const mm67_options *options, bool runs, mm67_gemm_info *info)
{
    struct mm67_gpu *gpu = ctx->gpu;
    bool any_on_host;
    MM67_TRY(mm67_locate_operands(gpu, options->stream, p, &any_on_host));
    const struct mm67_planner planner = {mm67_target_of_stream(gpu, options->stream), ctx->plans,
                                         options->kernel};
    if (any_on_host && (mm67_has_pointers(&p->a) || mm67_has_pointers(&p->b) ||
                        mm67_has_pointers(&p->c) || mm67_has_pointers(&p->addend)))
        return mm67_fail(
            MM67_ERROR_UNSUPPORTED,
            "a product with an array of pointers needs all its operands on the device");
    if (p->operation == MM67_COPY && p->c.memory == MM67_MEMORY_HOST &&
        p->addend.memory == MM67_MEMORY_HOST) {
        MM67_TRY(mm67_gpu_wait(gpu, options->stream));
        return mm67_gemm_on_cpu(p, options, runs, info);
    }
    return any_on_host ? mm67_staged_gemm(gpu, &planner, p, options, runs, info)
                       : multiply_on_device(gpu, &planner, p, options, runs, info);
}

mm67_status mm67_gemm_on_gpu(const mm67_context *ctx, struct mm67_problem *p,
                             const mm67_options *options, bool runs, mm67_gemm_info *info)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(ctx->gpu->primary, &saved));
    const mm67_status status = multiply(ctx, p, options, runs, info);
    mm67_primary_leave(ctx->gpu->primary, saved);
    return status;
}

static mm67_status swap_rows(struct mm67_gpu *gpu, struct mm67_problem *p, const int64_t *pivots,
                             int64_t count, void *stream)
{
    bool on_host;
    MM67_TRY(mm67_locate_operands(gpu, stream, p, &on_host));
    if (on_host) {
        MM67_TRY(mm67_gpu_wait(gpu, stream));
        mm67_cpu_swap_rows(p, pivots, count);
        return MM67_OK;
    }
    for (int64_t done = 0; done < llabs(count);) {
        struct mm67_launch launch;
        mm67_launch_start(&launch, NULL);
        done = mm67_bind_swaps(&launch, p, pivots, count, done);
        MM67_TRY(
            mm67_launch_bound(&launch, &gpu->target, &(struct mm67_launcher){mm67_launch, stream}));
    }
    return MM67_OK;
}

mm67_status mm67_swap_rows_on_gpu(const mm67_context *ctx, struct mm67_problem *p,
                                  const int64_t *pivots, int64_t count, void *stream)
{
    CUcontext saved;
    MM67_TRY(mm67_primary_enter_for_stream(ctx->gpu->primary, &saved));
    const mm67_status status = swap_rows(ctx->gpu, p, pivots, count, stream);
    mm67_primary_leave(ctx->gpu->primary, saved);
    return status;
}

void mm67_context_close_gpu(mm67_context *ctx)
{
    mm67_gpu_close(ctx->gpu, mm67_copy_engines_destroy);
}
