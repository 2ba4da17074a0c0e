#include "shapes.h"

#include <string.h>

enum { SCALE_BLOCK = 128 };

static bool refuse_three(const char *format, const struct shape *x, const struct shape *y,
                         const struct shape *z)
{
    PyObject *first = shape_to_tuple(x), *second = first ? shape_to_tuple(y) : NULL;
    PyObject *third = second ? shape_to_tuple(z) : NULL;
    if (third)
        PyErr_Format(PyExc_ValueError, format, first, second, third);
    Py_XDECREF(first);
    Py_XDECREF(second);
    Py_XDECREF(third);
    return false;
}

bool refuse(const char *format, const struct shape *x, const struct shape *y)
{
    return refuse_three(format, x, y, y);
}

mm67_matrix matrix_of(const struct view *view, struct matrix_axes has)
{
    if (view->packed)
        return view->packed->matrix;
    return (mm67_matrix){
        .data = view->data,
        .rows = has.rows ? extent_at(&view->shape, 1 + has.cols) : 1,
        .cols = has.cols ? extent_at(&view->shape, 1) : 1,
        .row_stride = has.rows ? stride_at(view, 1 + has.cols) : 0,
        .col_stride = has.cols ? stride_at(view, 1) : 0,
        .batch = 1,
        .type = view->type,
        .memory = view->gpu == HOST ? MM67_MEMORY_HOST : MM67_MEMORY_DEVICE,
    };
}

mm67_matrix batch_of(const struct view *view)
{
    const mm67_matrix matrix = matrix_of(view, (struct matrix_axes){true, true});
    return view->packed ? matrix
                        : mm67_batched(matrix, extent_at(&view->shape, 3), stride_at(view, 3));
}

/* ---- A, B and the result ---- */

static bool check_groups(const struct shape *a, const struct shape *b, const struct shape *ends)
{
    if (a->count != 2 || b->count != 3)
        return refuse("a has shape %R and b %R, but with group_ends they must be (m, k) and "
                      "(groups, k, n)",
                      a, b);
    if (ends->count != 1 || ends->extents[0] != b->extents[0])
        return refuse("group_ends has shape %R, but must have %R: an end for each matrix of b",
                      ends, &(struct shape){1, {b->extents[0]}});
    return true;
}

bool product_shape(struct shape *shape, const struct operands *x)
{
    const struct shape *a = &x->views[A]->shape, *b = &x->views[B]->shape;
    if (a->count == 0 || b->count == 0)
        return refuse("a has shape %R and b %R, but each needs an axis", a, b);
    if (x->group_ends && !check_groups(a, b, &x->group_ends->shape))
        return false;
    if (extent_at(a, 1) != extent_at(b, b->count > 1 ? 2 : 1))
        return refuse("a has shape %R and b %R, but b needs a row for each column of a", a, b);
    if (x->gated && (b->count == 1 || extent_at(b, 1) % 2))
        return refuse("b has shape %R, but a gated product needs an even number of columns", b, b);
    shape->count = 0;
    const int rank = x->group_ends || a->count > b->count ? a->count : b->count;
    for (int place = rank; place > 2; place--) {
        const int64_t in_a = extent_at(a, place), in_b = extent_at(b, place);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return refuse("a has shape %R and b %R, whose batch axes do not broadcast", a, b);
        shape->extents[shape->count++] = in_a == 1 ? in_b : in_a;
    }
    if (a->count > 1)
        shape->extents[shape->count++] = extent_at(a, 2);
    if (b->count > 1)
        shape->extents[shape->count++] = extent_at(b, 1) / (x->gated ? 2 : 1);
    return true;
}

static bool same_shape(const struct shape *x, const struct shape *y)
{
    return x->count == y->count &&
           memcmp(x->extents, y->extents, x->count * sizeof *x->extents) == 0;
}

/* ---- Scales and biases ---- */

/* Whether x's axes, but for its last few, broadcast to those of `to`, but for its last few. */
static bool broadcasts(const struct shape *x, int few, const struct shape *to, int to_few)
{
    for (int place = 1; place + few <= x->count; place++) {
        const int64_t extent = extent_at(x, place + few);
        if (extent != 1 && extent != extent_at(to, place + to_few))
            return false;
    }
    return true;
}

/* It broadcasts to the sums, as in `a @ b * a_scale * b_scale + bias`. */
static bool take_vector(struct layout *layout, enum operand i, const struct view *view,
                        const struct shape *sums)
{
    mm67_matrix *matrix = &layout->matrices[i];
    layout->axes[i] = layout->axes[OUT];
    *matrix = matrix_of(view, layout->axes[i]);
    if (matrix->row_stride == 0)
        matrix->rows = 1;
    if (matrix->col_stride == 0)
        matrix->cols = 1;
    const bool row = matrix->rows == 1 && i != A_SCALE;
    const bool column = matrix->cols == 1 && i != B_SCALE;
    return (row || column) && broadcasts(&view->shape, 0, sums, 0);
}

/* G x n, which is how experts keep their biases. */
static bool take_row_of_each_group(struct layout *layout, enum operand i, const struct view *view,
                                   const struct shape *b)
{
    if (i == A_SCALE ||
        !same_shape(&view->shape, &(struct shape){2, {b->extents[0], b->extents[2]}}))
        return false;
    layout->axes[i] = (struct matrix_axes){.cols = true};
    layout->matrices[i] = matrix_of(view, layout->axes[i]);
    return true;
}

static enum operand scaled_by(enum operand scale)
{
    return scale == A_SCALE ? A : B;
}

/* The operand's shape, counted in blocks. */
static struct shape block_shape(const struct operands *x, enum operand scale)
{
    struct shape shape = x->views[scaled_by(scale)]->shape;
    for (int place = 1; place <= (scale == A_SCALE ? 1 : 2) && place <= shape.count; place++) {
        int64_t *extent = &shape.extents[shape.count - place];
        *extent = (*extent + SCALE_BLOCK - 1) / SCALE_BLOCK;
    }
    return shape;
}

static bool may_have_blocks(const struct operands *x, enum operand i)
{
    const mm67_type type = x->views[scaled_by(i)]->type;
    return i != BIAS && (type == MM67_F8E4M3 || type == MM67_F8E5M2);
}

static bool take_blocks(struct layout *layout, enum operand i, const struct operands *x,
                        const struct shape *sums)
{
    if (!may_have_blocks(x, i))
        return false;
    const struct shape *shape = &x->views[i]->shape, blocks = block_shape(x, i);
    layout->axes[i] = layout->axes[scaled_by(i)];
    const int rank = rank_of(layout->axes[i]);
    for (int place = 1; place <= rank; place++)
        if (place > shape->count || extent_at(shape, place) != extent_at(&blocks, place))
            return false;
    layout->matrices[i] = matrix_of(x->views[i], layout->axes[i]);
    layout->in_blocks[i] = true;
    return broadcasts(shape, rank, sums, rank_of(layout->axes[OUT]));
}

static bool refuse_extra(enum operand i, const struct operands *x, const struct shape *sums)
{
    static const char *const formats[][2] = {
        [BIAS] = {"bias has shape %R, but must broadcast to %R as one row or one column"},
        [A_SCALE] = {"a_scale has shape %R, but must broadcast to %R as one column; only 8-bit "
                     "floats take block scales",
                     "a_scale has shape %R, but must broadcast to %R as one column, or have %R for "
                     "blocks of 1 x 128"},
        [B_SCALE] = {"b_scale has shape %R, but must broadcast to %R as one row; only 8-bit floats "
                     "take block scales",
                     "b_scale has shape %R, but must broadcast to %R as one row, or have %R for "
                     "blocks of 128 x 128"},
    };
    const struct shape *shape = &x->views[i]->shape, *b = &x->views[B]->shape;
    if (i == BIAS && x->group_ends)
        return refuse("bias has shape %R, but must have %R, or be one row or one column", shape,
                      &(struct shape){2, {b->extents[0], b->extents[2]}});
    const struct shape blocks = block_shape(x, i);
    return refuse_three(formats[i][may_have_blocks(x, i)], shape, sums, &blocks);
}

/* A shape that could be read in two ways is read in the first. */
static bool take_extra(struct layout *layout, enum operand i, const struct operands *x)
{
    const struct view *view = x->views[i];
    const struct shape *b = &x->views[B]->shape;
    struct shape sums = layout->result;
    if (x->gated)
        sums.extents[sums.count - 1] *= 2;
    /* What goes with B's columns may differ from group to group, and nothing else may. */
    const bool by_group =
        x->group_ends && (i == B_SCALE || (i == BIAS && extent_at(&view->shape, 2) == 1));
    if (by_group)
        sums = (struct shape){3, {b->extents[0], sums.extents[0], sums.extents[1]}};

    const struct shape column = {2, {extent_at(&layout->result, 2), 1}};
    const bool may_be_rows = x->group_ends && !(i == BIAS && same_shape(&view->shape, &column));
    if (!(may_be_rows && take_row_of_each_group(layout, i, view, b)) &&
        !take_vector(layout, i, view, &sums) && !take_blocks(layout, i, x, &sums))
        return refuse_extra(i, x, &sums);
    const int64_t group_stride = stride_at(view, 1 + rank_of(layout->axes[i]));
    if (x->group_ends && group_stride)
        layout->matrices[i] = mm67_batched(layout->matrices[i], b->extents[0], group_stride);
    return true;
}

bool layout_init(struct layout *layout, const struct operands *x)
{
    if (!product_shape(&layout->result, x))
        return false;
    if (!same_shape(&x->views[OUT]->shape, &layout->result))
        return refuse("out has shape %R, but the product has %R", &x->views[OUT]->shape,
                      &layout->result);

    const struct matrix_axes of_result = {x->views[A]->shape.count > 1,
                                          x->views[B]->shape.count > 1};
    layout->axes[A] = (struct matrix_axes){of_result.rows, true};
    layout->axes[B] = (struct matrix_axes){true, of_result.cols};
    layout->axes[OUT] = of_result;
    for (enum operand i = A; i < OPERAND_COUNT; i++) {
        layout->in_blocks[i] = false;
        if (!x->views[i])
            layout->matrices[i] = (mm67_matrix){0};
        else if (i == B && x->group_ends)
            layout->matrices[i] = batch_of(x->views[i]);
        else if (i <= OUT)
            layout->matrices[i] = matrix_of(x->views[i], layout->axes[i]);
        else if (!take_extra(layout, i, x))
            return false;
    }
    return true;
}
