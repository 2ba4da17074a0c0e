// The kernels around the layer's products, and its graph.
#include "layer.h"

#include <cuda_bf16.h>
#include <stdio.h>
#include <stdlib.h>

const int layer_device = 0;

static void must_cuda(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "experts: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

// What a thread loads at once.
struct alignas(16) Eight {
    __nv_bfloat16 x[8];
};

// A block for each expert, whose rows follow those of all the experts before it.
static __global__ void assign_rows(const layer l)
{
    __shared__ int next_row;
    const int expert = (int)blockIdx.x;
    const unsigned pairs = l.tokens * l.active;
    if (threadIdx.x == 0)
        next_row = 0;
    __syncthreads();
    int earlier = 0;
    for (unsigned pair = threadIdx.x; pair < pairs; pair += blockDim.x)
        earlier += l.chosen[pair] < expert;
    atomicAdd(&next_row, earlier);
    __syncthreads();
    for (unsigned pair = threadIdx.x; pair < pairs; pair += blockDim.x)
        if (l.chosen[pair] == expert)
            l.rows[pair] = atomicAdd(&next_row, 1);
    __syncthreads();
    if (threadIdx.x == 0)
        l.ends[expert] = next_row;
}

// This kernel and the next have a block for each token.
static __global__ void scatter(const layer l)
{
    const size_t token = blockIdx.x, width = l.width / 8;
    for (size_t i = threadIdx.x; i < width; i += blockDim.x) {
        const Eight values = ((const Eight *)l.input)[token * width + i];
        for (size_t pair = token * l.active; pair < (token + 1) * l.active; pair++)
            ((Eight *)l.sorted)[l.rows[pair] * width + i] = values;
    }
}

static __global__ void combine(const layer l)
{
    const size_t token = blockIdx.x, width = l.width / 8;
    for (size_t i = threadIdx.x; i < width; i += blockDim.x) {
        float sums[8] = {};
        Eight values;
        for (size_t pair = token * l.active; pair < (token + 1) * l.active; pair++) {
            values = ((const Eight *)l.sorted)[l.rows[pair] * width + i];
            for (int j = 0; j < 8; j++)
                sums[j] += l.weights[pair] * __bfloat162float(values.x[j]);
        }
        for (int j = 0; j < 8; j++)
            values.x[j] = __float2bfloat16(sums[j]);
        ((Eight *)l.output)[token * width + i] = values;
    }
}

void sort_pairs(const layer *l, void *stream)
{
    assign_rows<<<l->experts, 1024, 0, (cudaStream_t)stream>>>(*l);
    scatter<<<l->tokens, 256, 0, (cudaStream_t)stream>>>(*l);
    must_cuda(cudaGetLastError());
}

void combine_pairs(const layer *l, void *stream)
{
    combine<<<l->tokens, 256, 0, (cudaStream_t)stream>>>(*l);
    must_cuda(cudaGetLastError());
}

void *capture_layer(const layer *l)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    must_cuda(cudaStreamCreate(&stream));
    must_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue_layer(l, stream);
    must_cuda(cudaStreamEndCapture(stream, &graph));
    must_cuda(cudaGraphInstantiate(&executable, graph));
    must_cuda(cudaGraphDestroy(graph));
    must_cuda(cudaStreamDestroy(stream));
    return executable;
}

void layer_run(const layer *l, void *stream)
{
    must_cuda(cudaGraphLaunch((cudaGraphExec_t)l->graph, (cudaStream_t)stream));
}

void free_graph(void *graph)
{
    must_cuda(cudaGraphExecDestroy((cudaGraphExec_t)graph));
}
