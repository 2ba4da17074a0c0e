#include "shapes.cuh"
#include "verdict.cuh"

__device__ int area;

__global__ void measure(int side)
{
    alignas(16) char storage[32];
    area = make_square(storage, side)->area();
}

extern "C" int shapes_test(void)
{
    measure<<<1, 1>>>(7);
    return verdict(area, 49);
}
