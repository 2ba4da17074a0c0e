#include "api/view.h"

#include "api/overlap.h"
#include "base/problem.h"
#include "base/types.h"

#include <inttypes.h>

mm67_status mm67_check_fields(const char *name, const mm67_matrix *x)
{
    if (!x)
        return MM67_REFUSE("%s is NULL", name);
    if (MM67_IS_PACKED(x->type))
        return MM67_REFUSE("%s.type is %s, which only the B of mm67_gemm may have", name,
                           mm67_type_name(x->type));
    if (mm67_type_size(x->type) == 0)
        return MM67_REFUSE("%s.type is %d, which is no mm67_type", name, x->type);
    if (x->memory < MM67_MEMORY_AUTO || x->memory > MM67_MEMORY_POINTERS)
        return MM67_REFUSE("%s.memory is %d; use one of MM67_MEMORY_*", name, x->memory);
    if (x->batch < 1)
        return MM67_REFUSE("%s.batch is %" PRId64 "; use 1 for a single matrix", name, x->batch);
    static const char *const fields[] = {"rows", "cols", "row_stride", "col_stride",
                                         "batch_stride"};
    const int64_t values[] = {x->rows, x->cols, x->row_stride, x->col_stride, x->batch_stride};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (values[i] < 0)
            return MM67_REFUSE("%s.%s is %" PRId64 "; it may not be negative", name, fields[i],
                               values[i]);
    return MM67_OK;
}

mm67_status mm67_check_strided(const char *name, const mm67_matrix *x)
{
    MM67_TRY(mm67_check_fields(name, x));
    if (x->memory == MM67_MEMORY_POINTERS)
        return MM67_REFUSE(
            "%s.memory is MM67_MEMORY_POINTERS, which a scale or a bias may not be; use "
            "batch_stride",
            name);
    return MM67_OK;
}

static bool fits_address_space(const mm67_matrix *x)
{
    const int64_t extents[] = {x->rows, x->cols, x->batch};
    const int64_t strides[] = {x->row_stride, x->col_stride, x->batch_stride};
    int64_t span = 1, count = 1, step;
    for (int i = 0; i < 3; i++)
        if (__builtin_mul_overflow(extents[i] - 1, strides[i], &step) ||
            __builtin_add_overflow(span, step, &span) ||
            __builtin_mul_overflow(count, extents[i], &count))
            return false;
    ptrdiff_t bytes;
    uintptr_t end;
    return !__builtin_mul_overflow(span, mm67_type_size(x->type), &bytes) &&
           !__builtin_add_overflow((uintptr_t)x->data, bytes, &end);
}

#define LAYOUT_FORMAT                                                                              \
    "%" PRId64 " x %" PRId64 " with row_stride %" PRId64 " and col_stride %" PRId64                \
    ", batch %" PRId64 " with batch_stride %" PRId64
#define LAYOUT_OF(x)                                                                               \
    (x)->rows, (x)->cols, (x)->row_stride, (x)->col_stride, (x)->batch, (x)->batch_stride

/* What the host knows of a batch that pointers give: the layout of one matrix. */
static mm67_matrix strided_part(const mm67_matrix *x)
{
    mm67_matrix one = *x;
    one.batch = x->memory == MM67_MEMORY_POINTERS ? 1 : x->batch;
    return one;
}

static mm67_status check_pointers(const char *name, const mm67_matrix *x)
{
    const mm67_matrix one = strided_part(x);
    if ((uintptr_t)x->data % sizeof(void *))
        return MM67_REFUSE("%s.data is %p, but an array of pointers must be aligned to %zu bytes",
                           name, x->data, sizeof(void *));
    if (!fits_address_space(&one) ||
        x->batch_stride > PTRDIFF_MAX / (int64_t)sizeof(void *) / x->batch)
        return MM67_REFUSE("%s overflows the address space: it is " LAYOUT_FORMAT, name,
                           LAYOUT_OF(x));
    return MM67_OK;
}

mm67_status mm67_check_addresses(const char *name, const mm67_matrix *x)
{
    const size_t size = mm67_type_size(mm67_real_type(x->type));
    if (!x->data)
        return MM67_REFUSE("%s.data is NULL", name);
    if (x->memory == MM67_MEMORY_POINTERS)
        return check_pointers(name, x);
    if ((uintptr_t)x->data & (size - 1))
        return MM67_REFUSE("%s.data is %p, but %s must be aligned to %zu bytes", name, x->data,
                           mm67_type_name(x->type), size);
    if (!fits_address_space(x))
        return MM67_REFUSE("%s overflows the address space: it is " LAYOUT_FORMAT, name,
                           LAYOUT_OF(x));
    return MM67_OK;
}

mm67_status mm67_check_writable(const char *name, const mm67_matrix *x)
{
    const mm67_matrix known = strided_part(x);
    MM67_TRY(mm67_check_addresses(name, x));
    if (mm67_overlaps_itself(&known) || (x->batch > 1 && x->batch_stride == 0))
        return MM67_REFUSE("%s overlaps itself: it is " LAYOUT_FORMAT, name, LAYOUT_OF(x));
    return MM67_OK;
}

mm67_status mm67_check_apart(const char *name, const mm67_matrix *x, const char *written,
                             const mm67_matrix *y)
{
    MM67_TRY(mm67_check_addresses(name, x));
    if (y->memory != MM67_MEMORY_POINTERS && x->memory != MM67_MEMORY_POINTERS &&
        mm67_share_memory(y, x))
        return MM67_REFUSE("%s (at %p) overlaps %s (at %p); write the result to other memory",
                           written, y->data, name, x->data);
    return MM67_OK;
}

mm67_status mm67_check_broadcast(const char *name, const mm67_matrix *x, const char *other,
                                 const mm67_matrix *y)
{
    if (x->batch != 1 && x->batch != y->batch)
        return MM67_REFUSE("%s.batch is %" PRId64 " but %s.batch is %" PRId64
                           "; it must be that or 1",
                           name, x->batch, other, y->batch);
    return MM67_OK;
}

mm67_status mm67_check_equal(const char *name, int64_t value, const char *other, int64_t expected)
{
    if (value != expected)
        return MM67_REFUSE("%s is %" PRId64 " but %s is %" PRId64, name, value, other, expected);
    return MM67_OK;
}
