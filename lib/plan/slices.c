#include "plan/slices.h"

#include "gpu/launch.h"
#include "kernels/pass/reduce.h"

extern struct mm67_entry mm67_reduce_entry;

/* Measured on an H100. */
static const double pass_microseconds = 1.8, bytes_per_microsecond = 2e6,
                    elements_per_microsecond = 1.2e5;

static struct mm67_operand sums_of(const struct mm67_problem *p, void *scratch)
{
    const int64_t row_stride = mm67_round_up(p->n, 4);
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

struct mm67_estimate mm67_slices_estimate(const struct mm67_problem *p, int32_t slices)
{
    const struct mm67_operand sums = sums_of(p, NULL);
    const uint64_t bytes =
        mm67_scratch_bytes(p->batch, slices, sums.batch_stride, (int64_t)mm67_type_size(sums.type));
    const double elements = (double)(p->batch * p->m * p->n);
    return (struct mm67_estimate){pass_microseconds + (double)bytes / bytes_per_microsecond +
                                      elements / elements_per_microsecond,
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
    const struct mm67_reduce_params params = {*p, sums_of(p, scratch), slices};
    const int64_t blocks = mm67_ceil_div(p->batch * p->m * p->n, MM67_REDUCE_THREADS);
    const struct mm67_geometry geometry = {.grid = {(uint32_t)mm67_min(blocks, INT32_MAX)},
                                           .block = {MM67_REDUCE_THREADS},
                                           .overlap = true};
    return mm67_launch(call, MM67_IF_CUDA(&mm67_reduce_entry), &geometry, &params);
}
