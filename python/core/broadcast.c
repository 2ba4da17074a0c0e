#include "broadcast.h"

#include <string.h>

/* Whether one axis can walk through both, for every operand. */
static bool continues(const struct axis *inner, const struct axis *outer)
{
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return false;
    return true;
}

/* Matrices that all meet one B may be the rows of one taller matrix. That saves a loop, and
 * reading B in each turn of it, where a group of queries shares its keys. */
static bool fold_into_rows(struct layout *layout, const struct axis *axis)
{
    mm67_matrix *matrices = layout->matrices;
    if (axis->strides[B] || axis->strides[B_SCALE] ||
        (axis->strides[BIAS] && matrices[BIAS].cols > 1))
        return false;
    struct axis rows = {.extent = matrices[OUT].rows};
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (i != B && i != B_SCALE)
            rows.strides[i] = rows.extent == 1 ? axis->strides[i] : matrices[i].row_stride;
    if (!continues(&rows, axis))
        return false;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        if (i == A || i == OUT || (i == A_SCALE && layout->in_blocks[i]) || rows.strides[i]) {
            matrices[i].rows = rows.extent * axis->extent;
            matrices[i].row_stride = rows.strides[i];
        }
    }
    return true;
}

/* Axes must come from the innermost on. */
static void add_axis(struct broadcast *broadcast, const struct axis *axis)
{
    if (axis->extent == 1 || fold_into_rows(&broadcast->layout, axis))
        return;
    for (int i = 0; i < broadcast->loop_count; i++) {
        if (continues(&broadcast->loops[i], axis)) {
            broadcast->loops[i].extent *= axis->extent;
            return;
        }
    }
    broadcast->loops[broadcast->loop_count++] = *axis;
}

/* The longest, unless B is packed: its matrices have no addresses of their own to loop over. */
static struct axis *choose_batch(struct broadcast *broadcast)
{
    const bool packed = broadcast->layout.matrices[B].memory == MM67_MEMORY_PACKED;
    struct axis *longest = broadcast->loops;
    for (int i = 0; i < broadcast->loop_count; i++) {
        if (packed && broadcast->loops[i].strides[B])
            return &broadcast->loops[i];
        if (broadcast->loops[i].extent > longest->extent)
            longest = &broadcast->loops[i];
    }
    return longest;
}

static void make_a_loop_the_batch(struct broadcast *broadcast)
{
    struct axis *batch = choose_batch(broadcast);
    struct layout *layout = &broadcast->layout;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        /* Block scales have a batch only if their operand has. */
        const enum operand scale = i == A ? A_SCALE : B_SCALE;
        const bool scales_vary = i <= B && layout->in_blocks[scale] && batch->strides[scale];
        if ((i == OUT || batch->strides[i] || scales_vary) &&
            layout->matrices[i].memory != MM67_MEMORY_PACKED)
            layout->matrices[i] =
                mm67_batched(layout->matrices[i], batch->extent, batch->strides[i]);
    }
    *batch = broadcast->loops[--broadcast->loop_count];
}

bool broadcast_init(struct broadcast *broadcast, const struct operands *x)
{
    const struct layout *layout = &broadcast->layout;
    const struct shape *result = &layout->result;
    if (!layout_init(&broadcast->layout, x))
        return false;

    broadcast->loop_count = 0;
    broadcast->calls = 0;
    for (int place = 1; place <= result->count; place++)
        if (extent_at(result, place) == 0)
            return true;
    const int matrix_rank = rank_of(layout->axes[OUT]);
    for (int place = 1; place + matrix_rank <= result->count; place++) {
        struct axis axis = {.extent = extent_at(result, place + matrix_rank)};
        for (int i = 0; i < OPERAND_COUNT; i++)
            if (x->views[i])
                axis.strides[i] = stride_at(x->views[i], place + rank_of(layout->axes[i]));
        if (axis.extent > 1 && axis.strides[OUT] == 0)
            return refuse("out, of shape %R, repeats its elements", result, result);
        add_axis(broadcast, &axis);
    }
    if (broadcast->loop_count > 0)
        make_a_loop_the_batch(broadcast);
    broadcast->calls = 1;
    for (int i = 0; i < broadcast->loop_count; i++)
        broadcast->calls *= broadcast->loops[i].extent;
    return true;
}

void broadcast_select(const struct broadcast *broadcast, int64_t call,
                      mm67_matrix matrices[OPERAND_COUNT])
{
    memcpy(matrices, broadcast->layout.matrices, sizeof broadcast->layout.matrices);
    for (const struct axis *loop = broadcast->loops; call > 0; call /= loop++->extent)
        for (int i = 0; i < OPERAND_COUNT; i++)
            matrices[i].data =
                (void *)((uintptr_t)matrices[i].data +
                         call % loop->extent * loop->strides[i] * mm67_type_size(matrices[i].type));
}
