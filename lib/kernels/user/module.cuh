// The kernels of a module with a user's epilogue, under the names that they have in the library.
//
// The pass that finishes sums is always there, and can follow any kernel of the library. For sm_90a
// the Hopper tiles that tiles.def does not mark as extra are there too, and need no such pass.
#pragma once

#define MM67_USER_EPILOGUE 1

#include "base/types.h"
#include "kernels/passes/reduce.cu"
#include "kernels/user/stamp.h"

static_assert(MM67_EPILOGUE_F32 == MM67_TYPE_BIT(MM67_F32) &&
              MM67_EPILOGUE_F64 == MM67_TYPE_BIT(MM67_F64) &&
              MM67_EPILOGUE_F16 == MM67_TYPE_BIT(MM67_F16) &&
              MM67_EPILOGUE_BF16 == MM67_TYPE_BIT(MM67_BF16) &&
              MM67_EPILOGUE_F8 == (MM67_TYPE_BIT(MM67_F8E4M3) | MM67_TYPE_BIT(MM67_F8E5M2)) &&
              MM67_EPILOGUE_I8 == MM67_TYPE_BIT(MM67_I8));
static_assert((MM67_EPILOGUE_TYPES) != 0, "choose at least one type");

extern "C" {
__device__ mm67_stamp mm67_epilogue_stamp = MM67_STAMP(MM67_EPILOGUE_TYPES);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#if (MM67_EPILOGUE_TYPES) & (MM67_EPILOGUE_F32 | MM67_EPILOGUE_F16 | MM67_EPILOGUE_BF16)
#include "kernels/sm90/narrow.cu"
#include "kernels/sm90/pingpong.cu"
#include "kernels/sm90/wide.cu"
#endif
#if (MM67_EPILOGUE_TYPES) & MM67_EPILOGUE_F8
#include "kernels/sm90/promoted.cu"
#endif
#if (MM67_EPILOGUE_TYPES) & MM67_EPILOGUE_I8
#include "kernels/sm90/integer.cu"
#endif
#endif
