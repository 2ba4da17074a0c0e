// Which paths a kernel can take. One in a module with a user's epilogue is launched only with that
// function, for the types that it asks for, and never for swap_ab or emulated F32. It leaves out
// the rest, since the user waits for it to compile.
#pragma once

#include "kernels/sm90/params.h"

namespace mm67::sm90
{

#ifdef MM67_USER_EPILOGUE
constexpr bool has_user_epilogue = true;
constexpr uint32_t input_types = MM67_EPILOGUE_TYPES;
#else
constexpr bool has_user_epilogue = false;
constexpr uint32_t input_types = ~0u;
#endif

__device__ constexpr bool has_type(mm67_type type)
{
    return input_types >> type & 1;
}

// A flag of the parameters that is never set beside a user's function.
__device__ constexpr uint32_t in_library(uint32_t flag)
{
    return has_user_epilogue ? 0 : flag;
}

} // namespace mm67::sm90
