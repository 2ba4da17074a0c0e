// The kernel of kernel.cuh for planes of residues. Its scheduler stops after the planes that the
// device has chosen, and its consumer reduces each sum by the plane's modulus. So C takes a byte an
// element, which a thread stores as it holds them (passes/emulated_f64.h).
#include "kernels/passes/emulated_f64.h"
#include "kernels/passes/residues.cuh"
#include "kernels/sm90/kernel.cuh"
#include "kernels/sm90/modular_params.h"

namespace mm67::sm90
{

__device__ __forceinline__ const mm67_sm90_modular_params &modular(const mm67_sm90_params &p)
{
    return reinterpret_cast<const mm67_sm90_modular_params &>(p);
}

__device__ __forceinline__ uint32_t chosen_tiles(const mm67_sm90_params &p)
{
    return modular(p).moduli->count * modular(p).parts * p.schedule.tiles_m * p.schedule.tiles_n;
}

using AllPlanes = DenseScheduler<MM67_SM90_MODULAR_M, MM67_SM90_MODULAR_N>;

class ChosenPlanes : public AllPlanes
{
  public:
    __device__ __forceinline__ ChosenPlanes(const mm67_sm90_params &params, uint32_t cluster)
        : AllPlanes(params, cluster), p(params), tile(cluster)
    {
    }

    __device__ __forceinline__ Work next()
    {
        Work work = AllPlanes::next();
        tile += p.schedule.clusters;
        work.tile.is_last = tile >= chosen_tiles(p);
        return work;
    }

  private:
    const mm67_sm90_params &p;
    uint32_t tile;
};

// The power limit sets the pace, and the warpgroups drift apart, so nothing is deferred.
template <typename Scheduler, typename Mma>
class Reducing
{
  public:
    static constexpr int readers = Scheduler::tile_m / MM67_SM90_GROUP_ROWS;

    __device__ __forceinline__ Reducing(const mm67_sm90_params &params, uint32_t index)
        : p(params), warp(index), mainloop(p, warp / 4)
    {
    }

    __device__ __forceinline__ void run()
    {
#pragma unroll 1
        for (uint32_t number = 0, last = false; !last; number++) {
            Sums sums;
            mainloop.await();
            const WorkTile &work = work_tile_at(number);
            const Place corner = corner_of<Scheduler>(p, work, warp);
            const mm67_modulus modulus = modular(p).moduli->at[corner.matrix / modular(p).parts];
            last = uniform(work.is_last);
            mainloop.multiply_afresh(sums, uniform(work.k_blocks), [](bool) {});
            mainloop.finish(sums);
            store(sums, corner, modulus);
        }
    }

  private:
    using Sums = int32_t[Scheduler::tile_n / 2];
    static constexpr int slab = MM67_EMULATED_F64_SLAB;

    __device__ __forceinline__ void store(const Sums &sums, Place corner,
                                          const mm67_modulus &modulus) const
    {
        const int lane = lane_id(), row = corner.row + lane / 4;
        int8_t *const to =
            mm67::address_of<int8_t>(p.problem.c, corner.matrix, row, corner.col + lane % 4 * 16);
#pragma unroll
        for (int col = 0; col < Scheduler::tile_n; col += slab) {
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const auto word = [&](int i) {
                    const int32_t *first = sums + col / 2 + 8 * i + 2 * half;
                    return sum_residues(modulus, {first[0], first[1]}, {first[4], first[5]});
                };
                store_if(row + 8 * half < corner.end_row && corner.col + col < int(p.problem.n),
                         to + 8 * half * p.problem.c.row_stride + col,
                         uint4{word(0), word(1), word(2), word(3)});
            }
        }
    }

    const mm67_sm90_params &p;
    const uint32_t warp;
    Mainloop<Mma> mainloop;
};

} // namespace mm67::sm90

MM67_KERNEL(mm67_sm90_modular, mm67_sm90_modular_params, MM67_SM90_THREADS(MM67_SM90_MODULAR_M), 1)
{
    using namespace mm67::sm90;
    const mm67_sm90_params &p = params.tma.common;
    mm67::wait_for_prior_grids();
    if (!mm67::uniform(mm67::gate_closed(p.problem) || own_cluster(p) >= chosen_tiles(p)))
        gemm<ChosenPlanes, TmaLoader, Integer, Reducing>(params.tma);
}
