#pragma once

struct Shape {
    __device__ virtual int area() const = 0;
};

// Defined in square.cu, with the only class that implements Shape.
__device__ const Shape *make_square(void *storage, int side);
