// All that is read of an epilogue that another release built.
#include "kernels/user/stamp.h"

extern "C" {
__device__ mm67_stamp mm67_epilogue_stamp = {0, 0, 9, MM67_STAMP_LAYOUT, 2};
}
