#include "fold.cuh"

__device__ int fold(int (*combine)(int, int), int start, int count)
{
    for (int i = 1; i <= count; i++)
        start = combine(start, i);
    return start;
}
