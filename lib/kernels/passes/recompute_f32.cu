// recompute.cuh for SPLIT, whose product overwrites the rejected lines.
#include "kernels/passes/recompute.cuh"

MM67_KERNEL(mm67_guard_recompute_f32, mm67_guard, threads, 1)
{
    recompute<float>(params);
}

MM67_KERNEL(mm67_guard_store_held, mm67_guard, threads)
{
    const mm67_operand &c = params.problem.c;
    mm67::release_next_grid();
    mm67::wait_for_prior_grids();
    each_work(params, [&](const Work &w) {
        with_element(params, w, [&](int64_t row, int64_t col, const float *held) {
            mm67::store_element(mm67::one_of<float>(c, w.batch), mm67::offset_of(c, 0, row, col),
                                *held);
        });
    });
}
