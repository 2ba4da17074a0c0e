/* The constructors of views. */
#include <mm67.h>

_Static_assert(sizeof(void *) != 8 || sizeof(mm67_matrix) == 64, "mm67_matrix is frozen");

mm67_matrix mm67_row_major(const void *data, mm67_type type, int64_t rows, int64_t cols)
{
    return (mm67_matrix){.data = (void *)data,
                         .rows = rows,
                         .cols = cols,
                         .row_stride = cols,
                         .col_stride = 1,
                         .batch = 1,
                         .type = type};
}

mm67_matrix mm67_col_major(const void *data, mm67_type type, int64_t rows, int64_t cols)
{
    mm67_matrix matrix = mm67_row_major(data, type, rows, cols);
    matrix.row_stride = 1;
    matrix.col_stride = rows;
    return matrix;
}

mm67_matrix mm67_transposed(mm67_matrix matrix)
{
    mm67_matrix result = matrix;
    result.rows = matrix.cols;
    result.cols = matrix.rows;
    result.row_stride = matrix.col_stride;
    result.col_stride = matrix.row_stride;
    return result;
}

mm67_matrix mm67_batched(mm67_matrix matrix, int64_t batch, int64_t batch_stride)
{
    matrix.batch = batch;
    matrix.batch_stride = batch_stride;
    return matrix;
}
