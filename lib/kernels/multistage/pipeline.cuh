// The main loop of every tiled kernel outside sm90/.
//
// A team of threads makes one BM x BN tile of C in k blocks of BK. Each of STAGES stages of shared
// memory holds one: A's tile and then B's. A k block is multiplied in ROUNDS of PARTS, and each
// part's operands are read into registers while the part before is multiplied; the very first
// multiplies zeros. At the one barrier of a k block, its stage has landed and every thread has read
// all of the last, which the next fetch may overwrite.
//
// A core supplies the arithmetic:
//     read(buffer, stage, round, part, layout)   shared memory to one of two sets of registers
//     multiply(buffer)                           those into the accumulators
//     for_each_run(f)                            f(slice, row, col, run) for each of its runs
//
// Most kernels have one loop, which learns the layouts at run time. A STREAMLINED core has one for
// each layout, with constant offsets; with cp.async it starts a regular k block's copies without a
// branch. Unless a core takes MN_MAJOR operands, its lines run along k.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/multistage/load.cuh"
#include "kernels/multistage/store.cuh"
#include "kernels/multistage/tiles.def"

namespace mm67
{

// Whether the lines of A and of B run along k: constants in a streamlined loop.
template <bool CONSTANT>
struct Layout {
    bool a, b;
};

// Makes four copies of f, and calls the one in which the layout is a constant.
template <typename F>
__device__ __forceinline__ void with_constant(Layout<false> layout, F f)
{
    if (layout.a)
        layout.b ? f(Layout<true>{true, true}) : f(Layout<true>{true, false});
    else
        layout.b ? f(Layout<true>{false, true}) : f(Layout<true>{false, false});
}

template <typename Core>
struct Pipeline {
    static constexpr int STAGES = Core::STAGES, STAGE = Core::STAGE_BYTES, B = Core::A_BYTES;
    static constexpr bool ASYNC = Core::LoaderA::ASYNC;
    static_assert(Core::PARTS % 2 == 0 && (ASYNC || STAGES == 2), "registers and stages alternate");

    Core &core;
    char *shared;
    typename Core::LoaderA a;
    typename Core::LoaderB b;
    int k_left;
    int current = 0, vacant = (STAGES - 1) * STAGE;

    __device__ __forceinline__ Pipeline(const mm67_multistage_params &t, const WorkTile &work,
                                        Core &core, char *shared, uint32_t thread)
        : core(core), shared(shared), a(t.a, work, work.corner.row, thread),
          b(t.b, work, work.corner.col, thread), k_left(work.k_count)
    {
    }

    // Starts on the next k block, or on what fetch_some has left of it.
    template <bool CONSTANT>
    __device__ __forceinline__ void fetch(int stage, Layout<CONSTANT> layout)
    {
        if (!CONSTANT || !ASYNC || __builtin_expect(a.irregular(), false))
            a.template fetch<CONSTANT>(shared + stage, layout.a);
        if (!CONSTANT || !ASYNC || __builtin_expect(b.irregular(), false))
            b.template fetch<CONSTANT>(shared + stage + B, layout.b);
        a.advance();
        b.advance();
        if constexpr (ASYNC)
            commit_copies();
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void multiply_k_block(Layout<CONSTANT> layout)
    {
        if constexpr (ASYNC) {
            wait_for_copies<STAGES - 2>();
        } else {
            a.land(shared + current);
            b.land(shared + current + B);
        }
        sync_team<Core::THREADS>();
        if (!ASYNC && k_left > Core::BK)
            fetch(vacant, layout);
#pragma unroll 1
        for (int round = 0; round < Core::ROUNDS; round++)
#pragma unroll
            for (int part = 0; part < Core::PARTS; part++) {
                core.read(part % 2, shared + current, round, part, layout);
                if constexpr (CONSTANT && ASYNC) {
                    if (part == 0) {
                        a.template fetch_some<Core::ROUNDS>(shared + vacant, round, layout.a);
                        b.template fetch_some<Core::ROUNDS>(shared + vacant + B, round, layout.b);
                    }
                }
                core.multiply((part + 1) % 2);
                // Tensor cores keep working while the warp fetches, now that they have a part.
                if (ASYNC && !CONSTANT && round == 0 && part == 0)
                    fetch(vacant, layout);
            }
        if (CONSTANT && ASYNC)
            fetch(vacant, layout);
    }

    template <bool CONSTANT>
    __device__ __forceinline__ void loop(Layout<CONSTANT> layout)
    {
#pragma unroll 1
        do {
            multiply_k_block(layout);
            vacant = current;
            current = current == (STAGES - 1) * STAGE ? 0 : current + STAGE;
        } while ((k_left -= Core::BK) > 0);
    }

    __device__ __forceinline__ void run(const mm67_multistage_params &t, const WorkTile &work,
                                        uint32_t thread)
    {
        const Layout<false> layout = {!Core::MN_MAJOR || a.panel.k_major,
                                      !Core::MN_MAJOR || b.panel.k_major};
#pragma unroll 1
        for (int stage = 0; stage < STAGES - 1; stage++)
            fetch(stage * STAGE, layout);
        prefetch_c<Core>(t, work, thread);
        if constexpr (Core::STREAMLINED)
            with_constant(layout, [&](Layout<true> constant) { loop(constant); });
        else
            loop(layout);
        core.multiply(1);
    }
};

// A core that reads global memory itself overloads this.
template <typename Core>
__device__ __forceinline__ void start_core(Core &, const WorkTile &)
{
}

// The body of a kernel whose blocks hold TEAMS teams, each with BYTES of shared memory.
template <typename Core, int BYTES, int TEAMS = 1>
__device__ __forceinline__ void multiply_tile(const mm67_multistage_params &t)
{
    static_assert(TEAMS == 1 || Core::THREADS <= 32, "a team is a block or at most a warp");
    static_assert(Core::STAGES * Core::STAGE_BYTES <= BYTES,
                  "the planner asks for too little shared memory");
    extern __shared__ uint4 block_shared[];
    start_prefetch(t.prefetch, threadIdx.x == 0);
    const uint32_t team = TEAMS == 1 ? 0 : threadIdx.x / Core::THREADS;
    const uint32_t thread = threadIdx.x % Core::THREADS, index = blockIdx.x * TEAMS + team;
    char *shared = reinterpret_cast<char *>(block_shared) + team * BYTES;
    if (TEAMS > 1 && index >= t.dp_tiles)
        return;

    WorkTile work;
    if (!find_work_tile<typename Core::Element>(work, t, index))
        return;
    Core core(t, thread);
    Pipeline<Core> pipeline(t, work, core, shared, thread);
    wait_for_prior_grids();
    using T = typename Core::Element; // only these types stand behind SPLIT's or EMULATED's gate
    if ((sizeof(T) >= 4 || std::is_integral_v<T>)&&gate_closed(t))
        return;
    start_core(core, work);
    pipeline.run(t, work, thread);
    release_next_grid();
    store_tile<Core, BYTES>(t, work, core, shared, thread);
}

} // namespace mm67
