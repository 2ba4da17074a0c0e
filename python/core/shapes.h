/* Which shapes go together in a product, and the matrix that each array's last axes are. */
#ifndef MM67_PYTHON_SHAPES_H
#define MM67_PYTHON_SHAPES_H

#include "view.h"

enum operand { A, B, OUT, BIAS, A_SCALE, B_SCALE, OPERAND_COUNT };

struct operands {
    const struct view *views[OPERAND_COUNT]; /* NULL where absent */
    const struct view *group_ends;
    bool gated;
};

/* Which of an array's last axes are rows and columns. Those of a 1-D operand's result lack one. */
struct matrix_axes {
    bool rows, cols;
};

/* The operands, once they have been found to fit. */
struct layout {
    struct shape result;
    mm67_matrix matrices[OPERAND_COUNT]; /* with a batch only in a grouped product */
    struct matrix_axes axes[OPERAND_COUNT];
    bool in_blocks[OPERAND_COUNT]; /* of the scales */
};

/* Axes align at the right, so they are counted from there, from 1. Missing ones broadcast. */
static inline int64_t extent_at(const struct shape *shape, int place)
{
    return place <= shape->count ? shape->extents[shape->count - place] : 1;
}

static inline int64_t stride_at(const struct view *view, int place)
{
    return place <= view->shape.count ? view->strides[view->shape.count - place] : 0;
}

static inline int rank_of(struct matrix_axes axes)
{
    return axes.rows + axes.cols;
}

mm67_matrix matrix_of(const struct view *view, struct matrix_axes has);
/* Of an array with up to three axes. */
mm67_matrix batch_of(const struct view *view);

/* Sets a ValueError, whose format takes the shapes, and returns false. */
bool refuse(const char *format, const struct shape *x, const struct shape *y);

/* These set a ValueError when they return false. The first needs only A, B and the ends. */
bool product_shape(struct shape *shape, const struct operands *x);
bool layout_init(struct layout *layout, const struct operands *x);

#endif
