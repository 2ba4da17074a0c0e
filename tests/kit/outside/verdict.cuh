#pragma once

#include <cstdio>
#include <cstdlib>

// The exit status of a test whose kernels should leave `expected` in the device variable `result`.
inline int verdict(const int &result, int expected)
{
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) {
        std::puts("there is no GPU");
        return std::getenv("MM67_REQUIRE_GPU") ? 1 : 77;
    }
    int value = 0;
    cudaError_t error = cudaGetLastError();
    if (error == cudaSuccess)
        error = cudaMemcpyFromSymbol(&value, result, sizeof value);
    std::printf("%s: got %d, expected %d\n", cudaGetErrorString(error), value, expected);
    return error != cudaSuccess || value != expected;
}
