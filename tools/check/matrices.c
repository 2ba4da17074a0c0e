#include "check/matrices.h"

#include <stdlib.h>

#include "element.h"

int64_t check_round_up(int64_t x)
{
    return (x + CHECK_LINE_MULTIPLE - 1) / CHECK_LINE_MULTIPLE * CHECK_LINE_MULTIPLE;
}

mm67_matrix check_padded(mm67_type type, int64_t rows, int64_t cols, bool col_major, bool odd)
{
    mm67_matrix x = mm67_row_major(NULL, type, col_major ? cols : rows, col_major ? rows : cols);
    x.row_stride = check_round_up(x.cols + 1) + odd;
    return col_major ? mm67_transposed(x) : x;
}

size_t check_elements(const mm67_matrix *x)
{
    return (size_t)(x->col_stride == 1 ? (x->rows + 1) * x->row_stride
                                       : (x->cols + 1) * x->col_stride);
}

size_t check_bytes(const mm67_matrix *x)
{
    return (check_elements(x) * mm67_type_size(x->type) + 255) / 256 * 256;
}

mm67_type check_output_type(mm67_type type)
{
    if (type == MM67_I8)
        return MM67_I32;
    return mm67_type_size(type) == 1 ? MM67_BF16 : type;
}

int8_t *check_small_integers(int64_t count, unsigned short seed)
{
    static const int8_t choices[] = {-4, -3, -2, -1, 1, 2, 3, 4};
    unsigned short state[3] = {seed, seed, seed};
    int8_t *values = calloc((size_t)count, 1);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = choices[nrand48(state) >> 28];
    return values;
}

void check_write(const mm67_matrix *x, const void *values, mm67_type type, bool lower)
{
    const size_t parts = (size_t)element_parts(x->type);
    const size_t from_size = mm67_type_size(type) * parts;
    const size_t to_size = mm67_type_size(x->type);
    for (int64_t i = 0; i < x->rows; i++) {
        const int64_t cols = lower ? i + 1 : x->cols, run = x->col_stride == 1 ? cols : 1;
        for (int64_t j = 0; j < cols; j += run)
            mm67_convert((char *)x->data +
                             (size_t)(i * x->row_stride + j * x->col_stride) * to_size,
                         element_real_type(x->type),
                         (const char *)values + (size_t)(i * x->cols + j) * from_size, type,
                         (size_t)run * parts);
    }
}
