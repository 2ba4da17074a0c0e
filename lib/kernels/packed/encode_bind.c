#include "base/integers.h"
#include "kernels/packed/encode.h"

extern struct mm67_entry mm67_packed_encode_entry;

void mm67_bind_encode(struct mm67_launch *launch, const struct mm67_encode_params *job)
{
    enum { MOST_BLOCKS = 1 << 14 };
    const int64_t columns = job->batch * mm67_ceil_div(job->k, MM67_PACKED_K) * job->packing.cols;
    *(struct mm67_encode_params *)mm67_params_of(launch) = *job;
    launch->entry = MM67_IF_CUDA(&mm67_packed_encode_entry);
    launch->geometry = (struct mm67_geometry){
        .grid = {(uint32_t)mm67_min(mm67_ceil_div(columns, MM67_ENCODE_THREADS), MOST_BLOCKS)},
        .block = {MM67_ENCODE_THREADS}};
}
