// An epilogue that shows where it was called, and how often.
#define MM67_EPILOGUE_TYPES                                                                        \
    (MM67_EPILOGUE_F64 | MM67_EPILOGUE_F32 | MM67_EPILOGUE_BF16 | MM67_EPILOGUE_F8 |               \
     MM67_EPILOGUE_I8)
#include <mm67/epilogue.cuh>

#include "function.h"

static __device__ __forceinline__ int visit(int row, int col, int batch, void *data)
{
    test_extents *c = static_cast<test_extents *>(data);
    const int rows = c->rows, cols = c->cols, matrices = c->batch;
    const bool inside =
        row >= 0 && row < rows && col >= 0 && col < cols && batch >= 0 && batch < matrices;
    const int index = inside ? (batch * rows + row) * cols + col : matrices * rows * cols;
    atomicAdd(reinterpret_cast<uint32_t *>(c + 1) + index, 1);
    return TEST_WEIGHT(batch, row, col);
}

__device__ float mm67_epilogue(float value, int64_t row, int64_t col, int64_t batch, void *data)
{
    return value * visit(row, col, batch, data);
}

__device__ double mm67_epilogue(double value, int64_t row, int64_t col, int64_t batch, void *data)
{
    return value * visit(row, col, batch, data);
}
