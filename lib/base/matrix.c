/* Element types and the constructors of views. */
#include <mm67.h>

_Static_assert(sizeof(void *) != 8 || sizeof(mm67_matrix) == 64, "mm67_matrix is frozen");

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [MM67_F32] = {"f32", 4},   [MM67_F64] = {"f64", 8},     [MM67_F16] = {"f16", 2},
    [MM67_BF16] = {"bf16", 2}, [MM67_F8E4M3] = {"e4m3", 1}, [MM67_F8E5M2] = {"e5m2", 1},
    [MM67_I8] = {"i8", 1},     [MM67_I32] = {"i32", 4},
};

size_t mm67_type_size(mm67_type type)
{
    return (size_t)type < sizeof types / sizeof *types ? types[type].size : 0;
}

const char *mm67_type_name(mm67_type type)
{
    return mm67_type_size(type) ? types[type].name : NULL;
}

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
