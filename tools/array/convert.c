/* From a file's elements to the library's types, by way of double. */
#include "array.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { CHUNK = 1024 }; /* elements at a time, so that both buffers stay in the L1 cache */

union chunk {
    unsigned char bytes[CHUNK * sizeof(long double)];
    uint8_t u8[CHUNK];
    uint16_t u16[CHUNK];
    uint32_t u32[CHUNK];
    uint64_t u64[CHUNK];
    long double extended[CHUNK];
};

/* A float type overflows from half a unit in the last place above its largest value. */
static const struct range {
    double above, below; /* both excluded */
    const char *text;
} ranges[] = {
    [MM67_F32] = {-0x1.ffffffp127, 0x1.ffffffp127, "magnitudes up to 3.4e38"},
    [MM67_F64] = {-INFINITY, INFINITY, "magnitudes up to 1.8e308"},
    [MM67_F16] = {-65520, 65520, "magnitudes up to 65504"},
    [MM67_BF16] = {-0x1.ffp127, 0x1.ffp127, "magnitudes up to 3.39e38"},
    [MM67_F8E4M3] = {-464, 464, "magnitudes up to 448"},
    [MM67_F8E5M2] = {-61440, 61440, "magnitudes up to 57344"},
    [MM67_I8] = {INT8_MIN - 1.0, INT8_MAX + 1.0, "whole numbers from -128 to 127"},
    [MM67_I32] = {INT32_MIN - 1.0, INT32_MAX + 1.0, "whole numbers of 32 bits"},
};

static bool is_integer(mm67_type type)
{
    return type == MM67_I8 || type == MM67_I32;
}

mm67_type array_natural_type(const struct array *array)
{
    if (array->kind == ARRAY_RAW)
        return 0;
    return array->kind == ARRAY_TYPED && !is_integer(array->type) ? array->type : MM67_F64;
}

static void swap_bytes(unsigned char *element, size_t size, size_t count)
{
    for (; count > 0; count--, element += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

static double untyped_value(const struct array *array, const union chunk *chunk, size_t i)
{
    bool is_signed = array->kind == ARRAY_SIGNED;
    if (array->kind == ARRAY_LONG_DOUBLE)
        return (double)chunk->extended[i];
    switch (array->element_size) {
    case 1:
        return array->kind == ARRAY_BOOL ? chunk->u8[i] != 0 : chunk->u8[i]; /* i1 is typed */
    case 2:
        return is_signed ? (int16_t)chunk->u16[i] : chunk->u16[i];
    case 4:
        return chunk->u32[i]; /* i4 is typed */
    default:
        return is_signed ? (double)(int64_t)chunk->u64[i] : (double)chunk->u64[i];
    }
}

static void decode(double *values, const struct array *array, size_t first, size_t count)
{
    union chunk chunk;
    size_t size = array->element_size;
    memcpy(chunk.bytes, (const char *)array->data + first * size, count * size);
    if (array->swapped)
        swap_bytes(chunk.bytes, size, count);
    if (array->kind == ARRAY_TYPED) {
        mm67_convert(values, MM67_F64, chunk.bytes, array->type, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = untyped_value(array, &chunk, i);
}

static bool fits(double value, mm67_type type)
{
    bool in_range = value > ranges[type].above && value < ranges[type].below;
    if (is_integer(type))
        return in_range && value == trunc(value);
    return in_range || isnan(value) || (isinf(value) && type != MM67_F8E4M3);
}

static bool refuse_value(const struct array *array, int64_t index, mm67_type type,
                         struct array_job *job)
{
    double value;
    decode(&value, array, (size_t)index, 1);
    mm67_matrix view = array_view(array);
    int64_t first = array->format == ARRAY_MTX; /* each format's own numbering */
    char matrix[32] = "";
    if (array->rank == 3)
        snprintf(matrix, sizeof matrix, "matrix %" PRId64 ", ",
                 index / view.batch_stride % view.batch);
    return array_fail(job, "%srow %" PRId64 ", column %" PRId64 " is %.15g, but %s holds only %s",
                      matrix, first + index / view.row_stride % view.rows,
                      first + index / view.col_stride % view.cols, value, mm67_type_name(type),
                      ranges[type].text);
}

/* Raw elements are taken to be of the type that is asked for, if that can be so. */
static bool name_raw_type(struct array *array, mm67_type type, struct array_job *job)
{
    if (array->kind != ARRAY_RAW)
        return true;
    bool unknown_to_numpy = npy_stored_type(type) != type;
    if (!unknown_to_numpy || mm67_type_size(type) != array->element_size)
        return array_fail(job, "its elements are raw bytes, which can be read only as %s, not %s",
                          array->element_size == 2 ? "bf16" : "e4m3 or e5m2", mm67_type_name(type));
    array_set_type(array, type);
    return true;
}

static bool is_native(const struct array *array, mm67_type type)
{
    return array->kind == ARRAY_TYPED && array->type == type && !array->swapped;
}

/* One thread's share of a conversion. */
struct part {
    void *to;
    const struct array *from;
    size_t next, end; /* `next` stops at an element that does not fit */
    pthread_t thread;
    mm67_type type;
    bool threaded;
};

static void *store_part(void *argument)
{
    struct part *part = argument;
    while (part->next < part->end) {
        double values[CHUNK];
        size_t count = part->end - part->next < CHUNK ? part->end - part->next : CHUNK;
        decode(values, part->from, part->next, count);
        for (size_t i = 0; i < count; i++) {
            if (!fits(values[i], part->type)) {
                part->next += i;
                return NULL;
            }
        }
        mm67_convert((char *)part->to + part->next * mm67_type_size(part->type), part->type, values,
                     MM67_F64, count);
        part->next += count;
    }
    return NULL;
}

/* The index of the first element that does not fit, or the count. On one thread this would take far
 * longer than the product does on a GPU. */
static size_t store_in_parallel(void *to, mm67_type type, const struct array *from)
{
    enum { MAX_PARTS = 16, MIN_PART = 1 << 18 };
    struct part parts[MAX_PARTS];
    size_t total = (size_t)array_count(from);
    size_t share = total / MAX_PARTS + MIN_PART;
    size_t count = 0;
    for (size_t first = 0; first < total; first += share) {
        struct part *part = &parts[count++];
        size_t end = total - first < share ? total : first + share;
        *part = (struct part){.to = to, .from = from, .next = first, .end = end, .type = type};
        part->threaded = end < total && pthread_create(&part->thread, NULL, store_part, part) == 0;
        if (!part->threaded)
            store_part(part);
    }

    size_t refused = total;
    while (count-- > 0) {
        if (parts[count].threaded)
            pthread_join(parts[count].thread, NULL);
        if (parts[count].next < parts[count].end)
            refused = parts[count].next;
    }
    return refused;
}

bool array_store(void *to, mm67_type type, const struct array *array, struct array_job *job)
{
    struct array from = *array;
    if (!name_raw_type(&from, type, job))
        return false;
    if (is_native(&from, type)) {
        memcpy(to, from.data, array_bytes(&from));
        return true;
    }
    size_t refused = store_in_parallel(to, type, &from);
    return refused == (size_t)array_count(&from) ||
           refuse_value(&from, (int64_t)refused, type, job);
}

bool array_convert(struct array *array, mm67_type type, struct array_job *job)
{
    if (!name_raw_type(array, type, job))
        return false;
    if (is_native(array, type) && (uintptr_t)array->data % array->element_size == 0)
        return true;

    struct array copy = *array;
    copy.swapped = false;
    array_set_type(&copy, type);
    if (!array_allocate(&copy, job))
        return false;
    if (!array_store(copy.owned, type, array, job)) {
        array_free(&copy, job);
        return false;
    }
    array_free(array, job);
    *array = copy;
    return true;
}
