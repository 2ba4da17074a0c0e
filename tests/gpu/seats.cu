#include "seats.h"

#include "kernels/common/entry.cuh"
#include "kernels/sm90/scheduler/ledger.cuh"

#include <stdio.h>
#include <string.h>

namespace
{

using mm67::sm90::Booking;
using mm67::sm90::Ledger;

constexpr int grids = 8, rounds = 200, ledger_count = 16;
constexpr int most_of_an_sm = 200 << 10;         // bytes of shared memory
constexpr long long longest_sitting = 100000000; // cycles

__device__ Ledger table[ledger_count];
__device__ uint32_t seats[grids][MM67_SEATS];
__device__ uint64_t ids[2];
__device__ uint32_t ids_noted;

__device__ void idle(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;)
        ;
}

struct Sitting {
    int started[MM67_SEATS], over;
} * sitting;
cudaStream_t sitting_stream;

__global__ void sit(volatile Sitting *flags)
{
    flags->started[blockIdx.x] = 1;
    for (const long long start = clock64(); !flags->over && clock64() - start < longest_sitting;)
        idle(10000);
    flags->over = 1;
}

__global__ void note_id()
{
    ids[atomicAdd(&ids_noted, 1) % 2] = mm67::grid_id();
    idle(1000000);
}

bool instances_have_their_own_ids(const cudaStream_t (&streams)[grids])
{
    cudaGraph_t graph;
    cudaGraphExec_t instances[2];
    uint64_t noted[2] = {};
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    note_id<<<1, 1, 0, streams[0]>>>();
    cudaStreamEndCapture(streams[0], &graph);
    for (cudaGraphExec_t &instance : instances)
        cudaGraphInstantiateWithFlags(&instance, graph, 0);
    for (int i = 0; i < 2; i++)
        cudaGraphLaunch(instances[i], streams[i]);
    cudaDeviceSynchronize();
    cudaMemcpyFromSymbol(noted, ids, sizeof noted);
    for (cudaGraphExec_t instance : instances)
        cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
    if (noted[0] == noted[1])
        puts("FAIL: two instances of a graph would book under one tag");
    return noted[0] != noted[1];
}

// All blocks have the same wish, or pairs do, or none do. Grids last for different times, so that
// ledgers fall free while others are passing them.
__global__ void book(int grid, int round)
{
    const uint32_t wishes[] = {MM67_SEATS - 1, blockIdx.x / 2, blockIdx.x};
    idle((long long)blockIdx.x * ((grid * 5 + round) % grids) * (round % 5) * 100);
    const uint64_t same_first_ledger = round;
    Booking booking(table, uint64_t(grid + grids * (round % 2)) << 40, same_first_ledger);
    seats[grid][blockIdx.x] = booking.take(wishes[round % 3]);
    booking.close();
}

bool is_a_permutation(const uint32_t (&taken)[MM67_SEATS], bool of_wishes)
{
    bool seen[MM67_SEATS] = {};
    for (uint32_t block = 0; block < MM67_SEATS; block++) {
        const uint32_t seat = taken[block];
        if (seat >= MM67_SEATS || seen[seat] || (of_wishes && seat != block))
            return false;
        seen[seat] = true;
    }
    return true;
}

// One ledger belongs throughout to a grid that is not there, so that some rounds must pass it.
// Only a lone grid is sure of its wishes, since others hold a seat for a moment as they pass.
bool run_round(const cudaStream_t (&streams)[grids], int round)
{
    Ledger before[ledger_count] = {}, after[ledger_count];
    uint32_t taken[grids][MM67_SEATS];
    const int racing = round % 7 ? grids : 1;
    before[3] = {0xabcdULL << 48 | 1, {1}, 1};
    cudaMemcpyToSymbol(table, before, sizeof before);
    cudaDeviceSynchronize();
    for (int grid = 0; grid < racing; grid++)
        book<<<MM67_SEATS, 1, 0, streams[grid]>>>(grid, round);
    cudaDeviceSynchronize();
    cudaMemcpyFromSymbol(after, table, sizeof after);
    cudaMemcpyFromSymbol(taken, seats, sizeof taken);
    const cudaError_t error = cudaGetLastError();
    const char *fault = error != cudaSuccess ? cudaGetErrorString(error) : nullptr;
    for (int grid = 0; grid < racing && !fault; grid++)
        if (!is_a_permutation(taken[grid], racing == 1 && round % 3 == 2))
            fault = "a grid has the wrong seats";
    if (!fault && memcmp(before, after, sizeof before) != 0)
        fault = "the ledgers are not left as they were";
    if (fault)
        printf("FAIL: in round %d of booking, %s\n", round, fault);
    return !fault;
}

} // namespace

bool occupy_sms(int count)
{
    if (cudaMallocHost(&sitting, sizeof *sitting) != cudaSuccess ||
        cudaStreamCreateWithFlags(&sitting_stream, cudaStreamNonBlocking) != cudaSuccess)
        return false;
    *sitting = {};
    cudaFuncSetAttribute(sit, cudaFuncAttributeMaxDynamicSharedMemorySize, most_of_an_sm);
    sit<<<count, 1, most_of_an_sm, sitting_stream>>>(sitting);
    if (cudaGetLastError() != cudaSuccess)
        return false;
    for (volatile int *flag = sitting->started; flag < sitting->started + count; flag += *flag)
        ;
    return true;
}

bool vacate_sms_after(void *stream)
{
    volatile Sitting *flags = sitting;
    cudaStreamSynchronize(static_cast<cudaStream_t>(stream));
    const bool held = !flags->over;
    flags->over = 1;
    cudaStreamSynchronize(sitting_stream);
    cudaStreamDestroy(sitting_stream);
    cudaFreeHost(sitting);
    return held;
}

bool ledgers_give_each_seat_once(void)
{
    cudaStream_t streams[grids];
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    bool passed = instances_have_their_own_ids(streams);
    for (int round = 0; passed && round < rounds; round++)
        passed = run_round(streams, round);
    for (cudaStream_t stream : streams)
        cudaStreamDestroy(stream);
    return passed;
}
