#include "device/overlap.h"

#include "device/runtime.h"

enum { REMEMBERED = 16 };
enum { PROGRAMMATIC = 1 }; /* CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC */

/* What a stream's next node would follow. */
struct tail {
    cuuint64_t capture;
    CUgraphNode node; /* NULL for none, or several */
};

/* The last kernels of ours that this thread captured. It may take several streams in turn. */
static _Thread_local struct tail releasing[REMEMBERED];
static _Thread_local unsigned noted;

/* False unless the stream is being captured. */
static bool find_tail(struct tail *tail, void *stream)
{
    enum cudaStreamCaptureStatus status;
    const CUgraphNode *nodes;
    const struct mm67_graph_edge *edges;
    size_t count;
    if (!mm67_cuda.capture_edges ||
        mm67_cuda.capture_edges(stream, &status, &tail->capture, NULL, &nodes, &edges, &count) !=
            cudaSuccess ||
        status != cudaStreamCaptureStatusActive)
        return false;
    tail->node = count == 1 ? nodes[0] : NULL;
    return true;
}

/* Another library's kernel that overlaps its own predecessor is likely to release the next. */
static bool overlaps(CUgraphNode node)
{
    CUgraphNode before;
    struct mm67_graph_edge edge;
    size_t count = 1;
    return mm67_cuda.node_edges(node, &before, &edge, &count) == cudaSuccess && count > 0 &&
           edge.type == PROGRAMMATIC;
}

struct mm67_overlap mm67_overlap_on(void *stream)
{
    struct tail tail;
    if (!find_tail(&tail, stream))
        return (struct mm67_overlap){.gains = true};
    bool is_ours = false;
    for (int i = 0; i < REMEMBERED; i++)
        is_ours |= tail.capture == releasing[i].capture && tail.node == releasing[i].node;
    return (struct mm67_overlap){tail.node && (is_ours || overlaps(tail.node)), .captured = true};
}

void mm67_note_release(void *stream)
{
    find_tail(&releasing[noted++ % REMEMBERED], stream);
}
