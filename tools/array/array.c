/* Shapes and memory of arrays. */
#include "array.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

bool array_fail(struct array_job *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(job->error, sizeof job->error, format, args);
    va_end(args);
    /* Messages quote files, whose bytes must not reach a terminal as control codes. */
    for (char *c = job->error; *c; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
    return false;
}

void array_set_type(struct array *array, mm67_type type)
{
    array->kind = ARRAY_TYPED;
    array->type = type;
    array->element_size = mm67_type_size(type);
}

bool array_check_size(const struct array *array, struct array_job *job)
{
    int64_t bytes = (int64_t)array->element_size;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] > 0 && __builtin_mul_overflow(bytes, array->shape[axis], &bytes))
            return array_fail(job, "%s is too large for any memory", array_shape_text(array).text);
    }
    return true;
}

int64_t array_count(const struct array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t array_bytes(const struct array *array)
{
    return (size_t)array_count(array) * array->element_size;
}

bool array_allocate(struct array *array, struct array_job *job)
{
    if (!array_check_size(array, job))
        return false;
    size_t bytes = array_bytes(array);
    double gib = (double)bytes / 0x1p30;
    if (bytes > job->memory_left)
        return array_fail(job, "%s needs %.3g GiB as dense %s, but only %.3g GiB of memory is left",
                          array_shape_text(array).text, gib, mm67_type_name(array->type),
                          (double)job->memory_left / 0x1p30);
    array->data = array->owned = calloc(bytes ? bytes : 1, 1);
    if (!array->owned)
        return array_fail(job, "%s needs %.3g GiB of memory, which the system refused",
                          array_shape_text(array).text, gib);
    job->memory_left -= bytes;
    return true;
}

void array_free(struct array *array, struct array_job *job)
{
    if (array->owned)
        job->memory_left += array_bytes(array);
    free(array->owned);
    array->data = array->owned = NULL;
}

mm67_matrix array_view(const struct array *array)
{
    int64_t batch = array->rank == 3 ? array->shape[0] : 1;
    int64_t rows = array->rank >= 2 ? array->shape[array->rank - 2] : 1;
    int64_t cols = array->rank >= 1 ? array->shape[array->rank - 1] : 1;

    mm67_matrix view = mm67_row_major(array->data, array->type, rows, cols);
    view = mm67_batched(view, batch, rows * cols);
    if (array->fortran_order) {
        view.batch_stride = 1;
        view.row_stride = batch;
        view.col_stride = batch * rows;
    }
    view.memory = MM67_MEMORY_HOST;
    return view;
}

struct array_shape_text array_shape_text(const struct array *array)
{
    struct array_shape_text shape = {"a scalar"};
    size_t length = 0;
    for (int axis = 0; axis < array->rank; axis++)
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64,
                                   axis ? " x " : "", array->shape[axis]);
    return shape;
}

struct array_place_text array_place_text(const struct array *array, int64_t index)
{
    struct array_place_text place;
    mm67_matrix view = array_view(array);
    int64_t first = array->format == ARRAY_MTX;
    char matrix[32] = "";
    if (array->rank == 3)
        snprintf(matrix, sizeof matrix, "matrix %" PRId64 ", ",
                 index / view.batch_stride % view.batch);
    snprintf(place.text, sizeof place.text, "%srow %" PRId64 ", column %" PRId64, matrix,
             first + index / view.row_stride % view.rows,
             first + index / view.col_stride % view.cols);
    return place;
}
