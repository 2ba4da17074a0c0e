/* Host operands: each is copied to the device whole and dense, and C is copied back. */
#include "gpu/host.h"

#include "core/normalise.h"
#include "gpu/launch.h"
#include "gpu/scratch.h"
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

struct extents {
    int64_t batch, rows, cols;
};

static struct extents extents_of(const struct mm67_problem *p, enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(p, role);
    return (struct extents){x->batch_stride ? p->batch : 1,
                            !x->row_stride   ? 1
                            : role == MM67_B ? p->k
                                             : p->m,
                            !x->col_stride   ? 1
                            : role == MM67_A ? p->k
                                             : p->n};
}

static void copy_elements(const struct mm67_operand *to, const struct mm67_operand *from,
                          struct extents e)
{
    for (int64_t b = 0; b < e.batch; b++)
        for (int64_t i = 0; i < e.rows; i++)
            for (int64_t j = 0; j < e.cols; j++)
                memcpy(mm67_element(to, b, i, j), mm67_element(from, b, i, j),
                       mm67_type_size(to->type));
}

static mm67_status transfer(const struct mm67_problem *p, const struct mm67_problem *staged,
                            enum mm67_role role, bool upload, void *stream)
{
    const struct mm67_operand *host = mm67_operand_of(p, role);
    const struct mm67_operand *device = mm67_operand_of(staged, role);
    const struct extents e = extents_of(p, role);
    const size_t bytes = (size_t)(e.batch * e.rows * e.cols) * mm67_type_size(host->type);
    struct mm67_operand dense = *device;
    dense.data = malloc(bytes);
    if (!dense.data)
        return mm67_fail(MM67_ERROR_MEMORY, "no host memory for %zu bytes", bytes);
    if (upload)
        copy_elements(&dense, host, e);
    cudaError_t error =
        cudaMemcpyAsync(upload ? device->data : dense.data, upload ? dense.data : device->data,
                        bytes, cudaMemcpyDefault, stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(stream);
    if (error == cudaSuccess && !upload)
        copy_elements(host, &dense, e);
    free(dense.data);
    return mm67_cuda_check(error, "copy an operand");
}

static uint64_t lay_out(struct mm67_problem *staged, const struct mm67_problem *p, uintptr_t base)
{
    *staged = *p;
    uint64_t used = 0;
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        struct mm67_operand *x = mm67_operand_of(staged, role);
        if (x->memory != MM67_MEMORY_HOST)
            continue;
        const struct extents e = extents_of(p, role);
        *x = (struct mm67_operand){(void *)(base + used),
                                   e.rows > 1 ? e.cols : 0,
                                   e.cols > 1,
                                   e.batch > 1 ? e.rows * e.cols : 0,
                                   x->type,
                                   MM67_MEMORY_DEVICE};
        used += (uint64_t)mm67_round_up(
            e.batch * e.rows * e.cols * (int64_t)mm67_type_size(x->type), MM67_WORKSPACE_ALIGN);
    }
    return used;
}

mm67_status mm67_host_gemm(struct mm67_gpu *gpu, const struct mm67_problem *p,
                           const mm67_options *options, bool run, mm67_gemm_info *info)
{
    struct mm67_problem staged;
    struct mm67_plan plan;
    const uint64_t bytes = lay_out(&staged, p, MM67_WORKSPACE_ALIGN);
    MM67_TRY(mm67_plan_recall(&plan, &staged, &gpu->target, options->kernel));
    *info =
        (mm67_gemm_info){plan.kernel->name, mm67_workspace_for(bytes + plan.estimate.workspace)};
    if (!run)
        return MM67_OK;
    struct mm67_scratch scratch;
    MM67_TRY(mm67_scratch_take(&scratch, gpu, options, bytes + plan.estimate.workspace));
    lay_out(&staged, p, (uintptr_t)scratch.data);
    mm67_status status = mm67_gpu_wait(gpu, options->stream);
    for (enum mm67_role role = 0; role < MM67_ROLES && status == MM67_OK; role++)
        if (mm67_operand_of(p, role)->memory == MM67_MEMORY_HOST &&
            (role != MM67_C || p->beta != 0))
            status = transfer(p, &staged, role, true, options->stream);
    const struct mm67_call call = {&staged, &gpu->target, gpu, options->stream,
                                   (char *)scratch.data + bytes};
    if (status == MM67_OK)
        status = plan.family->launch(plan.kernel, &call);
    if (status == MM67_OK)
        status = p->c.memory == MM67_MEMORY_HOST
                     ? transfer(p, &staged, MM67_C, false, options->stream)
                     : mm67_gpu_wait(gpu, options->stream);
    mm67_scratch_return(scratch, options);
    int64_t done = 0;
    if (status == MM67_OK)
        mm67_report_progress(p, options, (struct mm67_block){0, 0, 0, p->batch, p->m, p->n}, &done);
    return status;
}
