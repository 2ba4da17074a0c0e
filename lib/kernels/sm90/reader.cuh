// A consumer warp's end of the ring, and the main loops. A step of a small tile lasts 128 cycles
// and a lone warp spends several on each instruction, so nothing else is let into them.
#pragma once

#include "kernels/sm90/arithmetic.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

template <typename Arithmetic, int Warps>
class Reader
{
  public:
    __device__ Reader(const mm67_sm90_params &params, uint32_t warp)
        : p(params), group(warp / 4), signals(threadIdx.x % 32 >> cluster_size_log2(p) == 0),
          to_peer(address_in_block(shared_base(), signals ? threadIdx.x % 32 : 0) - shared_base())
    {
        if (takes_turns() && group == 1)
            named_barrier_arrive(1, Warps * 32);
    }

    // The number of steps in the job that starts at the next stage.
    __device__ uint32_t await_job(uint32_t number) const
    {
        mbarrier_wait(stage.full(), stage.parity);
        return uniform(job_at(number).steps);
    }

    // Adds at least one more stage to the sums, which the first after finish() replaces.
    template <typename Sums>
    __device__ void multiply(Sums &sums, uint32_t steps)
    {
        if (Arithmetic::promoted && !begun)
            transform(sums, [](int, float) { return 0.0f; });
        Arithmetic::dispatch(p.form, [&](auto form) {
#pragma unroll 1
            do {
                Arithmetic::promoted ? promoted_step(form, sums) : direct_step(form, sums);
                begun = true;
            } while (--steps > 0);
        });
    }

    // Makes the sums readable.
    template <typename Sums>
    __device__ void finish(Sums &sums)
    {
        if constexpr (!Arithmetic::promoted) {
            wgmma_finish(sums);
            release(begun);
        }
        begun = false;
    }

  private:
    template <typename Form, typename Sums>
    __device__ void issue(Form, Sums &sums, uint32_t keep)
    {
        const uint32_t a = wgmma_operand(stage.data);
        mbarrier_wait(stage.full(), stage.parity);
        if (takes_turns())
            named_barrier_sync(1 + group, Warps * 32);
        wgmma_begin();
        Form::multiply(sums, a + group * (MM67_SM90_GROUP_ROWS * MM67_TMA_ROW_BYTES >> 4),
                       a + (p.inputs[MM67_SM90_A].bytes >> 4), keep);
        wgmma_commit();
        if (takes_turns())
            named_barrier_arrive(1 + (group ^ 1), Warps * 32);
    }

    // One stage's wgmma stay in flight, so the tensor cores always have the next queued.
    template <typename Form, typename Sums>
    __device__ void direct_step(Form form, Sums &sums)
    {
        issue(form, sums, begun);
        wgmma_wait<1>();
        release(begun);
        advance();
    }

    template <typename Form, typename Sums>
    __device__ void promoted_step(Form form, Sums &sums)
    {
        Sums part;
        issue(form, part, false);
        advance();
        wgmma_finish(part);
        release(true);
        transform(sums, [&](int i, float sum) { return sum + as<float>(part[i]); });
    }

    __device__ void advance()
    {
        in_use = stage.empty();
        stage.advance(p);
    }

    // Lane i tells block i of the cluster that the stage before the next is free.
    __device__ void release(bool really) const
    {
        mbarrier_arrive_if(really && signals, in_use + to_peer);
    }

    // Left alone, two groups interleave their wgmma, finish together, and leave the tensor cores
    // idle while they promote. Taking turns keeps one half a step ahead.
    __device__ bool takes_turns() const
    {
        return Arithmetic::promoted && Warps == 8 && p.turns;
    }

    const mm67_sm90_params &p;
    const uint32_t group;
    const bool signals;
    const uint32_t to_peer;
    Stage stage;
    uint32_t in_use = 0, begun = false;
};

} // namespace mm67::sm90
