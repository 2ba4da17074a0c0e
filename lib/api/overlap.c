/* A byte of x is a byte of y when, counting x's indices from its start and y's back from its end,
 *
 *     sum of index * stride over the axes of both = last byte of y - first byte of x.
 *
 * Axes of equal stride merge into one. The search takes the longest stride first, where only the
 * indices that leave a reachable remainder need trying: one or two in any ordinary layout. */
#include "api/overlap.h"

enum { MAX_AXES = 7 }; /* rows, columns and batch of two views, and the bytes of an element */
enum { EQUAL_STRIDE_AXES = 4, STEPS_FOR_UNEQUAL_STRIDES = 1000 };

struct search {
    struct axis {
        uint64_t stride, last; /* bytes; the greatest index */
    } axes[MAX_AXES];          /* by falling stride */
    int count;
    uint64_t steps_left;
};

static void add_axis(struct search *s, uint64_t stride, uint64_t last)
{
    if (stride == 0 || last == 0)
        return;
    int at = 0;
    while (at < s->count && s->axes[at].stride > stride)
        at++;
    if (at < s->count && s->axes[at].stride == stride) {
        s->axes[at].last += last;
        return;
    }
    for (int i = s->count++; i > at; i--)
        s->axes[i] = s->axes[i - 1];
    s->axes[at] = (struct axis){stride, last};
}

static void add_view(struct search *s, const mm67_matrix *x, uint64_t unit)
{
    add_axis(s, (uint64_t)x->row_stride * unit, (uint64_t)x->rows - 1);
    add_axis(s, (uint64_t)x->col_stride * unit, (uint64_t)x->cols - 1);
    add_axis(s, (uint64_t)x->batch_stride * unit, (uint64_t)x->batch - 1);
}

/* The greatest offset that the axes from `first` on can make. */
static uint64_t reach(const struct search *s, int first)
{
    uint64_t sum = 0;
    for (int i = first; i < s->count; i++)
        sum += s->axes[i].stride * s->axes[i].last;
    return sum;
}

/* The ways in which the axes from `first` on make `offset`, counted up to `enough`. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_AXES deep */
static int count_ways(struct search *s, int first, uint64_t offset, int enough)
{
    if (first == s->count)
        return offset == 0;
    const struct axis axis = s->axes[first];
    const uint64_t rest = reach(s, first + 1);
    const uint64_t low = offset > rest ? (offset - rest - 1) / axis.stride + 1 : 0;
    const uint64_t high = offset / axis.stride < axis.last ? offset / axis.stride : axis.last;
    int ways = 0;
    for (uint64_t i = low; i <= high && ways < enough && s->steps_left > 0; i++) {
        s->steps_left--;
        ways += count_ways(s, first + 1, offset - i * axis.stride, enough - ways);
    }
    return ways;
}

bool mm67_overlaps_itself(const mm67_matrix *x)
{
    struct search s = {.steps_left = UINT64_MAX};
    add_view(&s, x, 1);
    if (s.count < (x->rows > 1) + (x->cols > 1) + (x->batch > 1))
        return true; /* a stride of 0, or two alike */
    bool nested = true;
    for (int i = 0; i < s.count; i++)
        nested = nested && s.axes[i].stride > reach(&s, i + 1);
    if (nested)
        return false;
    const uint64_t last = reach(&s, 0);
    add_view(&s, x, 1);
    return count_ways(&s, 0, last, 2) > 1; /* one way pairs each element with itself */
}

static uintptr_t last_byte(const mm67_matrix *x)
{
    const int64_t last = (x->rows - 1) * x->row_stride + (x->cols - 1) * x->col_stride +
                         (x->batch - 1) * x->batch_stride;
    return (uintptr_t)x->data + ((uintptr_t)last + 1) * mm67_type_size(x->type) - 1;
}

bool mm67_share_memory(const mm67_matrix *x, const mm67_matrix *y)
{
    if (last_byte(x) < (uintptr_t)y->data || last_byte(y) < (uintptr_t)x->data)
        return false;
    if (x->data == y->data)
        return true;
    const size_t x_size = mm67_type_size(x->type), y_size = mm67_type_size(y->type);
    struct search s = {.count = 0};
    add_view(&s, x, x_size);
    add_view(&s, y, y_size);
    add_axis(&s, 1, x_size + y_size - 2);
    s.steps_left = s.count <= EQUAL_STRIDE_AXES ? UINT64_MAX : STEPS_FOR_UNEQUAL_STRIDES;
    return count_ways(&s, 0, last_byte(y) - (uintptr_t)x->data, 1) > 0;
}
