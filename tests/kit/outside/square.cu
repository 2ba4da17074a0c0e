#include "shapes.cuh"

#include <new>

struct Square : Shape {
    int side;

    __device__ explicit Square(int length) : side(length)
    {
    }

    __device__ int area() const override
    {
        return side * side;
    }
};

__device__ const Shape *make_square(void *storage, int side)
{
    return new (storage) Square(side);
}
