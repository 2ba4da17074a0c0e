// A warp's 16 rows, from its buffers to a C that TMA cannot store. Among the tensor cores' work a
// branch costs more than an instruction that has nothing to do, so these loops have no others.
#pragma once

#include "kernels/common/copy.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/sm90/pipeline.cuh"

namespace mm67::sm90
{

// Where a byte of a row lies in a buffer.
__device__ __forceinline__ uint32_t in_buffer(uint32_t row, uint32_t byte)
{
    return row * MM67_TMA_ROW_BYTES + (byte ^ row % 8 * 16);
}

template <typename Element>
__device__ __forceinline__ Element *address_of(const mm67_sm90_params &p, Place corner, int row)
{
    return mm67::address_of<Element>(p.problem.c, corner.matrix, corner.row + row, 0) + corner.col;
}

// Copies one buffer, or its first `cols` columns, an element for each lane at a time.
template <typename Element>
__device__ __forceinline__ void copy_piece(const mm67_sm90_params &p, Place corner, int cols,
                                           uint32_t buffer)
{
    constexpr int together = 8, turns = MM67_TMA_ROW_BYTES / sizeof(Element) / 32;
    const int lane = lane_id(), rows = corner.end_row - corner.row;
    Element *out = address_of<Element>(p, corner, 0) + lane;
#pragma unroll 1
    for (int top = 0; top < MM67_SM90_WARP_ROWS; top += together) {
        const uint32_t first = buffer + in_buffer(top, lane * sizeof(Element));
        Element values[together][turns];
#pragma unroll
        for (int row = 0; row < together; row++)
#pragma unroll
            for (int i = 0; i < turns; i++)
                values[row][i] = mm67::as<Element>(shared_memory +
                                                   (first ^ row * 16 ^ 32 * i * sizeof(Element)) +
                                                   row * MM67_TMA_ROW_BYTES);
#pragma unroll
        for (int row = 0; row < together; row++, out += p.problem.c.row_stride)
#pragma unroll
            for (int i = 0; i < turns; i++)
                store_if(top + row < rows && 32 * i + lane < cols, out + 32 * i, values[row][i]);
    }
}

// Copies `cols` 16-bit columns from so many buffers in a row, with far fewer instructions and parts
// of sectors. Eight lanes take a row, and shift it into the aligned chunks of C; only the elements
// before and after those go singly. Rows that lie 8 apart share their swizzle and their shift.
template <int Pieces>
__device__ __forceinline__ void copy_strip(const mm67_sm90_params &p, Place corner, int cols,
                                           uint32_t buffers)
{
    constexpr int chunk = sizeof(uint4), width = MM67_TMA_ROW_BYTES, lanes = width / chunk;
    constexpr int element = sizeof(uint16_t), rows_at_once = 32 / lanes, apart = 8;
    const int lane = lane_id() % lanes, end = cols * element, rows = corner.end_row - corner.row;
    const int64_t pitch = p.problem.c.row_stride * element;
    int row = lane_id() / lanes;
    char *out = reinterpret_cast<char *>(address_of<uint16_t>(p, corner, row));
#pragma unroll 1
    for (int turn = 0; turn < apart / rows_at_once; turn++) {
        const auto held = [&](uint32_t byte) {
            return shared_memory + buffers + byte / width * MM67_SM90_BUFFER_BYTES +
                   in_buffer(row, byte % width);
        };
        const int head = -uint32_t(uintptr_t(out)) % chunk,
                  tail = max(end - ((end - head) & (chunk - 1)), 0);
        const int early = lane * element, late = tail + lane * element;
        const uint8_t *const early_from = held(early), *const late_from =
                                                           held(min(late, end - element));
#pragma unroll
        for (int down = 0; down <= apart; down += apart) {
            const bool inside = row + down < rows;
            char *const to = out + down * pitch;
            // If the first chunk ends a sector, the lanes start after it and the last wraps round
            // to it. A chunk that would reach beyond the buffers is not stored.
            const int first = lane * chunk + (uint32_t(uintptr_t(to)) + head & chunk),
                      last = first < width ? first + (Pieces - 1) * width : 0;
            const uint8_t *const low = held(first), *const high = held(first + chunk);
            const uint8_t *const last_low = held(last), *const last_high =
                                                            held((last + chunk) % (Pieces * width));
#pragma unroll
            for (int piece = 0; piece < Pieces; piece++) {
                const bool is_last = piece + 1 == Pieces;
                const int on = down * width + (is_last ? 0 : piece * MM67_SM90_BUFFER_BYTES);
                const int at = head + (is_last ? last : first + piece * width);
                const uint4 x =
                    chunk_across(mm67::as<uint4>((is_last ? last_low : low) + on),
                                 mm67::as<uint4>((is_last ? last_high : high) + on), head);
                store_if(inside && at + chunk <= end, to + at, x);
            }
            store_if(inside && early < min(head, end), to + early,
                     mm67::as<uint16_t>(early_from + down * width));
            store_if(inside && late < end, to + late, mm67::as<uint16_t>(late_from + down * width));
        }
        row += rows_at_once;
        out += rows_at_once * pitch;
    }
}

} // namespace mm67::sm90
