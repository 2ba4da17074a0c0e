#include "plan/slices.h"

#include "device/launch.h"
#include "kernels/passes/reduce.h"

extern struct mm67_entry mm67_reduce_entry;

/* Measured on an H100. */
static const double pass_microseconds = 1.8, bytes_per_microsecond = 2e6,
                    threads_per_microsecond = 1.2e5;

static struct mm67_operand sums_of(const struct mm67_problem *p, void *scratch)
{
    const int64_t row_stride = mm67_round_up(p->n, MM67_REDUCE_RUN);
    const mm67_type type = p->a.type == MM67_F64  ? MM67_F64
                           : p->a.type == MM67_I8 ? MM67_I32
                                                  : MM67_F32;
    return (struct mm67_operand){.data = scratch,
                                 .row_stride = row_stride,
                                 .col_stride = 1,
                                 .batch_stride = p->m * row_stride,
                                 .type = type,
                                 .memory = MM67_MEMORY_DEVICE};
}

static bool goes_by_runs(const struct mm67_problem *p)
{
    const struct mm67_operand *c = &p->c;
    const int64_t first = (int64_t)((uintptr_t)c->data / mm67_type_size(c->type));
    return sums_of(p, NULL).type == MM67_F32 && !MM67_IS_FUSED(p) && p->beta == 0 &&
           c->col_stride == 1 &&
           (first | p->n | c->row_stride | c->batch_stride) % MM67_REDUCE_RUN == 0;
}

static int64_t threads_for(const struct mm67_problem *p)
{
    return p->batch * p->m * p->n / (goes_by_runs(p) ? MM67_REDUCE_RUN : 1);
}

struct mm67_estimate mm67_slices_estimate(const struct mm67_problem *p, int32_t slices)
{
    const struct mm67_operand sums = sums_of(p, NULL);
    const uint64_t bytes =
        mm67_scratch_bytes(p->batch, slices, sums.batch_stride, (int64_t)mm67_type_size(sums.type));
    return (struct mm67_estimate){pass_microseconds + (double)bytes / bytes_per_microsecond +
                                      (double)threads_for(p) / threads_per_microsecond,
                                  bytes};
}

struct mm67_problem mm67_slices_problem(const struct mm67_problem *p, void *scratch)
{
    struct mm67_problem first = *p;
    first.c = sums_of(p, scratch);
    first.row_scale = first.col_scale = first.bias = (struct mm67_operand){0};
    first.user = (struct mm67_user_epilogue){0};
    first.alpha = 1;
    first.beta = 0;
    first.activation = MM67_ACTIVATION_NONE;
    return first;
}

mm67_status mm67_slices_launch(const struct mm67_call *call, const struct mm67_problem *p,
                               int32_t slices, void *scratch)
{
    const struct mm67_reduce_params params = {*p, sums_of(p, scratch), slices, goes_by_runs(p)};
    const int64_t blocks = mm67_ceil_div(threads_for(p), MM67_REDUCE_THREADS);
    const struct mm67_geometry geometry = {.grid = {(uint32_t)mm67_min(blocks, INT32_MAX)},
                                           .block = {MM67_REDUCE_THREADS},
                                           .overlap = true};
    return mm67_launch(call, MM67_IF_CUDA(&mm67_reduce_entry), &geometry, &params);
}
