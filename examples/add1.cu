// The smallest kernel worth shipping as a file: `make ptx` and `make cubin` build it.

// extern "C" keeps the name by which a loader looks it up.
extern "C" __global__ void add1(double *value, double constant)
{
    *value += constant;
}
