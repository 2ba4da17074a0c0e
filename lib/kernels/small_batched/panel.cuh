// A block's share of the product, and the copying of its operands to and from shared memory.
#pragma once

#include "kernels/small_batched/params.h"

#include "kernels/common/bulk.cuh"
#include "kernels/common/copy.cuh"
#include "kernels/common/entry.cuh"

namespace mm67::small_batched
{

using Params = mm67_small_batched_params;
constexpr int CHUNK = MM67_SMALL_BATCHED_CHUNK, WARP = MM67_SMALL_BATCHED_WARP, SECTOR = 32;

extern __shared__ uint4 block_shared[];

// A place is an address in shared memory.
template <typename V>
__device__ __forceinline__ V &shared(uint32_t place)
{
    return as<V>(__cvta_shared_to_generic(place));
}

// Before sm_80, and for a byte, the copy is done when this returns.
template <typename V>
__device__ __forceinline__ void start_copy(uint32_t to, const char *from, bool reused = true)
{
    if constexpr (MM67_CODE_ARCH < 80 || sizeof(V) < 4)
        shared<V>(to) = as<V>(from);
    else if (sizeof(V) < CHUNK || reused)
        copy_async<sizeof(V), THROUGH_L1>(&shared<char>(to), from, sizeof(V));
    else
        copy_async<CHUNK>(&shared<char>(to), from, CHUNK);
}

// A block's stretch of an axis. The last is `missing` short.
struct Span {
    uint32_t first, count, missing;

    static __device__ __forceinline__ Span of(uint32_t index, uint32_t step, uint32_t whole)
    {
        const uint32_t count = min(step, whole - index * step);
        return {index * step, count, step - count};
    }
};

// What a block makes of C.
struct WorkTile {
    Span matrices, rows, cols;
    uint32_t origin; // of its shared memory

    __device__ __forceinline__ explicit WorkTile(const Params &w)
        : origin(__cvta_generic_to_shared(block_shared))
    {
        const uint32_t group = mm67_divide(blockIdx.x, w.by_panels),
                       panel = blockIdx.x - group * w.panels,
                       down = mm67_divide(panel, w.by_panels_n);
        matrices = Span::of(group, w.matrices, w.problem.batch);
        rows = Span::of(down, w.rows, w.problem.m);
        cols = Span::of(panel - down * w.panels_n, w.cols, w.problem.n);
    }
};

// A run, for one of the `lanes` threads that share it.
struct Run {
    char *address;
    uint32_t place, matrix;
    int bytes, lane, lanes;
};

// A block's part of one operand.
class Panel
{
  public:
    __device__ __forceinline__ Panel(const mm67_small_batched_operand &operand,
                                     const WorkTile &tile, const Span &i, const Span &j = {})
        : x(operand), work(tile), spans{i, j},
          start(work.origin + x.start + (x.pointers ? 0 : place_in_chunk(data() + corner())))
    {
    }

    // Keeps place() cheap. ptxas would rather work it all out again for each tile.
    __device__ __forceinline__ void pin()
    {
        start = uniform(start);
    }

    // The first blocks bring the whole array into L2, which saves the others a trip to memory.
    __device__ __forceinline__ void prefetch_pointers(uint32_t batch) const
    {
        const uint64_t i = uint64_t(blockIdx.x) * WARP + threadIdx.x;
        if (x.pointers && threadIdx.x < WARP && i < batch)
            prefetch_l2(x.data + i * x.batch_stride);
    }

    // A barrier must follow, before anything else asks where a matrix lies.
    __device__ __forceinline__ void read_pointers() const
    {
#pragma unroll 1
        for (uint32_t i = threadIdx.x; x.pointers && i < parts(); i += blockDim.x)
            start_copy<char *>(pointer(i), data() + i * x.batch_stride);
    }

    __device__ __forceinline__ uint32_t place(uint32_t matrix) const
    {
        const uint32_t slot = start + matrix * x.matrix_pitch;
        return x.pointers ? slot + place_in_chunk(follow(min(matrix, parts() - 1))) : slot;
    }

    // Of all that is known to lie in one allocation with that matrix.
    __device__ __forceinline__ const char *end(uint32_t matrix) const
    {
        return (x.pointers ? shared<char *>(pointer(matrix)) + x.offset : x.data) + x.span;
    }

    // Calls visit(run) for the runs in which this thread has a share.
    template <typename Visit>
    __device__ __forceinline__ void each_run(Visit visit) const
    {
        if (x.one_run) // the usual case, and a fifth of the instructions
            return visit(
                Run{address(0), place(0), 0, run_bytes(), int(threadIdx.x), int(blockDim.x)});
        const uint32_t part_lanes = 1 << x.part_lanes_log2, lanes = 1 << x.run_lanes_log2;
        const uint32_t first = (threadIdx.x & (part_lanes - 1)) >> x.run_lanes_log2,
                       step = part_lanes >> x.run_lanes_log2;
#pragma unroll 1
        for (uint32_t matrix = threadIdx.x >> x.part_lanes_log2; matrix < parts();
             matrix += blockDim.x >> x.part_lanes_log2) {
            Run run = {address(matrix) + first * x.run_stride,
                       place(matrix) + first * x.run_pitch,
                       matrix,
                       run_bytes(),
                       int(threadIdx.x & (lanes - 1)),
                       int(lanes)};
#pragma unroll 1
            for (uint32_t i = first; i < runs(); i += step) {
                visit(run);
                run.address += step * x.run_stride;
                run.place += step * x.run_pitch;
            }
        }
    }

    // Of a bulk copy, for a warp.
    __device__ __forceinline__ Run only_run() const
    {
        return {data() + corner(), start, 0, run_bytes(), int(threadIdx.x % WARP), WARP};
    }

    __device__ __forceinline__ uint32_t barrier() const
    {
        return work.origin + x.table;
    }

    const mm67_small_batched_operand &x;

  private:
    // These are worked out where they are used, so that they take no registers in between.
    __device__ __forceinline__ int64_t corner() const
    {
        return spans[0].first * x.strides[0] + spans[1].first * x.strides[1];
    }

    __device__ __forceinline__ char *data() const
    {
        return x.data + work.matrices.first * x.batch_stride;
    }

    __device__ __forceinline__ uint32_t parts() const
    {
        return min(x.parts, work.matrices.count);
    }

    __device__ __forceinline__ uint32_t runs() const
    {
        return x.runs - spans[0].missing * x.runs_per[0] - spans[1].missing * x.runs_per[1];
    }

    __device__ __forceinline__ int run_bytes() const
    {
        return x.run_bytes - spans[0].missing * x.bytes_per[0] - spans[1].missing * x.bytes_per[1] -
               work.matrices.missing * x.bytes_per_matrix;
    }

    static __device__ __forceinline__ uint32_t place_in_chunk(const char *address)
    {
        return uint32_t(uintptr_t(address)) % CHUNK;
    }

    // Its place in the table.
    __device__ __forceinline__ uint32_t pointer(uint32_t matrix) const
    {
        return work.origin + x.table + matrix * sizeof(char *);
    }

    __device__ __forceinline__ char *follow(uint32_t matrix) const
    {
        char *const first = shared<char *>(pointer(matrix)) + x.offset + corner();
        __builtin_assume(__isGlobal(first));
        return first;
    }

    __device__ __forceinline__ char *address(uint32_t matrix) const
    {
        return x.pointers ? follow(matrix) : data() + corner() + matrix * x.batch_stride;
    }

    const WorkTile &work;
    const Span spans[2];
    uint32_t start;
};

// What is left of the run that ends an operand, from `at` on.
__device__ __forceinline__ void load_end(const Run &run, int at)
{
#pragma unroll 1
    for (; at + 4 <= run.bytes; at += 4)
        start_copy<uint32_t>(run.place + at, run.address + at);
#pragma unroll 1
    for (; at < run.bytes; at++)
        start_copy<char>(run.place + at, run.address + at);
}

// A run's first chunk is read whole, since no allocation starts inside one. So is its last, unless
// the operand ends there: cp.async could cut that short, but compute-sanitizer counts all of it.
__device__ __forceinline__ void start_loading(const Panel &panel)
{
    panel.each_run([&](const Run &run) {
        int at = run.lane * CHUNK - run.place % CHUNK;
        const char *from = run.address + at;
#pragma unroll 1
        for (; at <= run.bytes - CHUNK; at += run.lanes * CHUNK, from += run.lanes * CHUNK)
            start_copy<uint4>(run.place + at, from, panel.x.reused);
        if (at >= run.bytes)
            return;
        if (from + CHUNK <= panel.end(run.matrix))
            return start_copy<uint4>(run.place + at, from, panel.x.reused);
        load_end(run, at);
    });
}

// The same for an input that TMA may copy. One warp `leads`, and the others are spared all of that.
__device__ __forceinline__ void start_loading(const Panel &panel, bool leads)
{
#if MM67_CODE_ARCH >= 90
    if (panel.x.bulk) {
        if (!leads || !elect_one())
            return;
        const Run run = panel.only_run();
        const int before = run.place % CHUNK;
        int end = (before + run.bytes + CHUNK - 1) / CHUNK * CHUNK - before;
        mbarrier_init(panel.barrier(), 1);
        mbarrier_publish();
        if (__builtin_expect(run.address + end > panel.x.data + panel.x.span, false))
            load_end(run, end -= CHUNK);
        mbarrier_arrive_expecting(panel.barrier(), before + end);
        if (before + end > 0)
            bulk_load(run.place - before, run.address - before, before + end, panel.barrier());
        return;
    }
#endif
    start_loading(panel);
}

// Only that warp waits, and finish_loading tells the others.
__device__ __forceinline__ void await_bulk_copy(const Panel &panel, bool leads)
{
#if MM67_CODE_ARCH >= 90
    if (panel.x.bulk && leads)
        mbarrier_wait(panel.barrier(), 0);
#endif
}

__device__ __forceinline__ void finish_loading()
{
    if constexpr (MM67_CODE_ARCH >= 80) {
        commit_copies();
        wait_for_copies<0>();
    }
    __syncthreads();
}

// What lies before a run's first whole chunk, and after its last, in the least of C's types.
__device__ __forceinline__ void store_edges(const Run &run)
{
    using Unit = uint16_t;
    const int head = min(int(-run.place % CHUNK), run.bytes),
              tail = (run.bytes - head) & (CHUNK - 1);
    const auto copy_if = [&](bool wanted, int at) {
        if (wanted)
            as<Unit>(run.address + at) = shared<Unit>(run.place + at);
    };
#pragma unroll 1
    for (int at = run.lane * sizeof(Unit); at < max(head, tail); at += run.lanes * sizeof(Unit)) {
        copy_if(at < head, at);
        copy_if(at < tail, run.bytes - tail + at);
    }
}

// Waits for the block's tiles. The lanes start at a sector, since one that is written in two parts
// takes L2 much longer.
__device__ __forceinline__ void store(const Panel &c)
{
#if MM67_CODE_ARCH >= 90
    if (c.x.bulk) {
        tma_fence();
        __syncthreads();
        if (threadIdx.x >= 2 * WARP)
            return;
        const Run run = c.only_run();
        const int head = -run.place % CHUNK, bytes = (run.bytes - head) / CHUNK * CHUNK;
        if (threadIdx.x >= WARP && c.x.ragged)
            store_edges(run);
        if (threadIdx.x == 0 && bytes > 0) {
            bulk_store(run.address + head, run.place + head, bytes);
            tma_store_commit();
            tma_store_wait<0>();
        }
        return;
    }
#endif
    __syncthreads();
    c.each_run([&](const Run &run) {
        int at = run.lane * CHUNK - uint32_t(uintptr_t(run.address)) % SECTOR;
        char *to = run.address + at;
#pragma unroll 1
        for (; at <= run.bytes - CHUNK; at += run.lanes * CHUNK, to += run.lanes * CHUNK)
            if (at >= 0)
                as<uint4>(to) = shared<uint4>(run.place + at);
        if (c.x.ragged)
            store_edges(run);
    });
}

} // namespace mm67::small_batched
