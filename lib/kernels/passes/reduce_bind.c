#include "kernels/common/fitted.h"
#include "kernels/passes/passes.h"
#include "kernels/passes/reduce.h"

_Static_assert(MM67_PARTIALS_RUN % MM67_REDUCE_RUN == 0, "rows of partials are whole runs");

extern struct mm67_entry mm67_reduce_entry;

static bool goes_by_runs(const struct mm67_product *x)
{
    const struct mm67_problem *p = &x->problem;
    const int64_t first = (int64_t)((uintptr_t)p->c.data / (uintptr_t)x->c.element_bytes);
    const bool simple =
        x->traits & MM67_GATED ? !mm67_has_pointers(&p->c) : !x->fused && p->beta == 0;
    return mm67_types[p->a.type].accumulator == MM67_F32 && simple && p->c.col_stride == 1 &&
           (first | mm67_c_cols(p) | p->c.row_stride | p->c.batch_stride) % MM67_REDUCE_RUN == 0;
}

/* It decides the order of addition, and so depends on nothing else. */
static int32_t lanes_log2_for(int32_t splits)
{
    int32_t log2 = 0;
    while (log2 < 4 && MM67_REDUCE_IN_FLIGHT << log2 < splits)
        log2++;
    return log2;
}

static int64_t threads_for(const struct mm67_product *x, int32_t splits)
{
    return mm67_c_elements(&x->problem) / (goes_by_runs(x) ? MM67_REDUCE_RUN : 1)
           << lanes_log2_for(splits);
}

double mm67_reduce_time(const struct mm67_product *x, int32_t splits)
{
    return mm67_pass_time(&mm67_common_fitted.reduce,
                          (double)mm67_partials_bytes(&x->problem, splits),
                          (double)threads_for(x, splits)) +
           (splits >> lanes_log2_for(splits)) * mm67_common_fitted.split;
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    struct mm67_operand sums = mm67_partials_of(&x->problem, workspace).c;
    sums.batch_stride = x->problem.m * sums.row_stride;
    *(struct mm67_reduce_params *)mm67_params_of(launch) =
        (struct mm67_reduce_params){x->problem,
                                    sums,
                                    config->split_k,
                                    goes_by_runs(x),
                                    !x->has_vectors && !x->problem.user.kernels,
                                    lanes_log2_for(config->split_k)};
    const int64_t blocks = mm67_ceil_div(threads_for(x, config->split_k), MM67_REDUCE_THREADS);
    launch->geometry = (struct mm67_geometry){.grid = {(uint32_t)mm67_min(blocks, INT32_MAX)},
                                              .block = {MM67_REDUCE_THREADS},
                                              .overlap = true};
}

static const struct mm67_family family = {.bind = bind};
const struct mm67_kernel mm67_reduce_pass = {"reduce", &family,
                                             .entry = MM67_IF_CUDA(&mm67_reduce_entry)};
