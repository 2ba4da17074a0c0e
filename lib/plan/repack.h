/* Tensor-core kernels load A and B in 16-byte pieces. An operand that cannot be read so is first
 * copied into scratch. */
#ifndef MM67_PLAN_REPACK_H
#define MM67_PLAN_REPACK_H

#include "plan/kernel.h"

/* A, or B transposed: `lines` lines of k elements. */
struct mm67_input {
    void *data;
    int64_t lines, k, batch;
    int64_t line_stride, k_stride, batch_stride;
    int32_t element_bytes;
};

static inline double mm67_input_bytes(struct mm67_input x)
{
    return (double)(x.batch * x.lines) * (double)x.k * x.element_bytes;
}

static inline double mm67_output_bytes(const struct mm67_problem *p)
{
    return (double)(p->batch * p->m * p->n) * (double)mm67_type_size(p->c.type);
}

struct mm67_input mm67_input_a(const struct mm67_problem *problem);
struct mm67_input mm67_input_b(const struct mm67_problem *problem);

/* The least that a product moves to and from memory. */
static inline double mm67_traffic_bytes(const struct mm67_problem *p)
{
    return mm67_input_bytes(mm67_input_a(p)) + mm67_input_bytes(mm67_input_b(p)) +
           mm67_output_bytes(p) * (1 + (p->beta != 0));
}

/* Whether steps along that axis keep an address 16-byte aligned, and TMA can take them. */
bool mm67_is_vector_stride(int64_t extent, int64_t stride, int32_t element_bytes);

/* The layout that a kernel will see. `k_major_only` is for kernels that cannot transpose. */
struct mm67_layout {
    bool mn_major; /* m or n is the contiguous axis, and not k */
    bool repacked;
    bool realigned; /* in its place, by a kernel that can; see mm67_sm90_layout */
};

struct mm67_layout mm67_layout_of(const struct mm67_input *x, bool k_major_only);

/* What it costs to repack A and B, where they need it; zero otherwise. The workspace is a multiple
 * of MM67_WORKSPACE_ALIGN. */
struct mm67_estimate mm67_repack_estimate(const struct mm67_problem *problem, bool k_major_only);

/* Enqueues that into `scratch`, and points the problem's A and B at the copies. */
mm67_status mm67_repack_launch(const struct mm67_call *call, struct mm67_problem *problem,
                               bool k_major_only, void *scratch);

#endif
