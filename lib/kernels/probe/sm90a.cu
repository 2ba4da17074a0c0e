// Stands for the sm_90a units: if the driver can load this one, it can load them.
#include "kernels/common/entry.cuh"

MM67_KERNEL(mm67_sm90_probe, int, 1)
{
}
