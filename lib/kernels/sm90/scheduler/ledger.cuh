// Hands out a grid's seats (usher.cuh), so that each block has a different one wherever it runs.
//
// A grid keeps its record in one of a table of ledgers, which all grids share and leave as they
// found it: zero. Its blocks start at the ledger that the grid's random tag names, and go on to the
// next while they find another tag on the door. Each counts itself in at every door that it tries,
// and a tag stays while its door has a count. So they all end at the same ledger, whatever other
// grids do meanwhile. The last to be seated takes all the counts off again.
//
// A second round trip would queue behind the block's first loads. So a block asks for its seat as
// it tries a door, and gives it back if the ledger was another grid's. That is all that one block
// ever waits for from another.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/sm90/scheduler/schedule.h"

namespace mm67::sm90
{

struct Ledger {
    unsigned long long door; // a tag, and below it the count
    uint32_t taken[(MM67_SEATS + 31) / 32];
    uint32_t seated;
};

// One block's dealings with a table, by one thread. Its grid has MM67_SEATS blocks.
template <uint32_t Ledgers>
class Booking
{
  public:
    // A graph's instances share `random`, and differ in `grid`.
    __device__ __forceinline__ Booking(Ledger (&ledgers)[Ledgers], uint64_t random, uint64_t grid)
        : table(ledgers), tag(((random ^ grid << count_bits) | top_bit) & ~count_mask)
    {
    }

    __device__ __forceinline__ void prefetch() const
    {
        prefetch_l2(&ledger());
    }

    // Returns that seat if it is free, and else the next that is.
    __device__ __forceinline__ uint32_t take(uint32_t seat)
    {
        uint32_t free;
#pragma unroll 1
        for (;; passed++) {
            free = ask_for(seat);
            if (enter())
                break;
            if (free & 1)
                atomicAnd(&ledger().taken[seat / 32], ~(1u << seat % 32));
        }
#pragma unroll 1
        for (; !(free & 1); free = ask_for(seat)) {
            seat += free ? __ffs(free) - 1 : 32 - seat % 32;
            seat = seat < MM67_SEATS ? seat : 0;
        }
        return seat;
    }

    // After take().
    __device__ __forceinline__ void close()
    {
        __threadfence();
        if (atomicAdd(&ledger().seated, 1) != MM67_SEATS - 1)
            return;
        __threadfence();
        atomicExch(&ledger().seated, 0);
        for (uint32_t &word : ledger().taken)
            atomicExch(&word, 0);
        __threadfence();
#pragma unroll 1
        for (; passed >= 0; passed--) {
            const uint64_t left = atomicAdd(&ledger().door, -uint64_t{MM67_SEATS}) - MM67_SEATS;
            if ((left & count_mask) == 0)
                atomicCAS(&ledger().door, left, 0);
        }
    }

  private:
    static constexpr int count_bits = 16; // for the 128 grids that a GPU can run at once
    static constexpr uint64_t count_mask = (1 << count_bits) - 1, top_bit = uint64_t(1) << 63;

    __device__ __forceinline__ Ledger &ledger() const
    {
        return table[(uint32_t(tag >> count_bits) + passed) % Ledgers];
    }

    // Returns which were free of that seat, in bit 0, and the later ones in its word.
    __device__ __forceinline__ uint32_t ask_for(uint32_t seat) const
    {
        return ~atomicOr(&ledger().taken[seat / 32], 1u << seat % 32) >> seat % 32;
    }

    // Returns whether the ledger is this grid's. The first exchange only saves a round trip.
    __device__ __forceinline__ bool enter() const
    {
        atomicCAS(&ledger().door, 0, tag);
        uint64_t seen = atomicAdd(&ledger().door, 1) + 1;
        while (seen <= count_mask) {
            const uint64_t found = atomicCAS(&ledger().door, seen, seen | tag);
            seen = found == seen ? seen | tag : found;
        }
        return (seen & ~count_mask) == tag;
    }

    Ledger *const table;
    const uint64_t tag;
    int passed = 0; // ledgers of other grids
};

} // namespace mm67::sm90
