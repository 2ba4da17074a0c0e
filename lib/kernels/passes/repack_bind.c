#include "kernels/common/fitted.h"
#include "kernels/passes/passes.h"
#include "kernels/passes/repack.h"

extern struct mm67_entry mm67_repack_entry;

enum { CACHE_LINE = 128 }; /* bytes */

/* No row crosses a line of the cache that it need not, which would cost L2 further requests. */
static int64_t padded_row(int64_t cols, int32_t element_bytes)
{
    int64_t unit = MM67_REPACK_VECTOR;
    while (unit < mm67_min(cols * element_bytes, CACHE_LINE))
        unit *= 2;
    return mm67_round_up(cols, unit / element_bytes);
}

static struct mm67_repack_copy copy_of(const struct mm67_input *x, bool mn_major, void *to)
{
    const int64_t cols = mn_major ? x->lines : x->k;
    return (struct mm67_repack_copy){.from = x->data,
                                     .to = to,
                                     .batch = x->batch,
                                     .rows = mn_major ? x->k : x->lines,
                                     .cols = cols,
                                     .batch_stride = x->batch_stride,
                                     .row_stride = mn_major ? x->k_stride : x->line_stride,
                                     .col_stride = mn_major ? x->line_stride : x->k_stride,
                                     .to_stride = padded_row(cols, x->element_bytes),
                                     .element_bytes = x->element_bytes,
                                     .has_pointers = x->has_pointers,
                                     .offset = x->offset};
}

static uint64_t bytes_of(const struct mm67_repack_copy *c)
{
    return mm67_scratch_bytes(c->batch, c->rows, c->to_stride, c->element_bytes);
}

/* `rows_are_rows`: the copy's rows are the operand's, and not its columns. */
static void point_at(struct mm67_operand *x, const struct mm67_repack_copy *c, bool rows_are_rows)
{
    const int64_t outer = c->rows > 1 ? c->to_stride : 0, inner = c->cols > 1;
    x->data = c->to;
    x->memory = MM67_MEMORY_DEVICE;
    x->offset = 0;
    x->row_stride = rows_are_rows ? outer : inner;
    x->col_stride = rows_are_rows ? inner : outer;
    x->batch_stride = c->batch > 1 ? c->rows * c->to_stride : 0;
}

/* Where either will do, it is one that must be copied anyway, or else the smaller. */
static bool must_be_k_major(const struct mm67_product *x, enum mm67_k_major k_major, bool is_b)
{
    if (k_major != MM67_ONE_K_MAJOR)
        return k_major == MM67_BOTH_K_MAJOR;
    return is_b == (x->a.aligned != x->b.aligned ? x->a.aligned : x->b.bytes < x->a.bytes);
}

/* Returns the number of copies. */
static int lay_out(struct mm67_repack_params *params, struct mm67_repacking *result,
                   const struct mm67_product *x, enum mm67_k_major k_major, char *workspace)
{
    int count = 0;
    *result = (struct mm67_repacking){x->problem.a, x->problem.b, 0, 0};
    for (int is_b = 0; is_b < 2; is_b++) {
        const struct mm67_input *input = is_b ? &x->b : &x->a;
        const bool along_k = must_be_k_major(x, k_major, is_b);
        if (input->aligned && !(along_k && input->mn_major))
            continue;
        /* Copying rows is faster than transposing, unless they are so short that padding dominates.
         */
        const bool mn_major = !along_k && (is_b || !x->problem.group_ends) &&
                              input->line_stride == 1 && input->lines >= MM67_REPACK_TILE;
        struct mm67_repack_copy *copy = &params->copies[count++];
        *copy = copy_of(input, mn_major, workspace + result->bytes);
        result->bytes += bytes_of(copy);
        point_at(is_b ? &result->b : &result->a, copy, mn_major == is_b);
    }
    return count;
}

static int64_t blocks_for(const struct mm67_repack_copy *c)
{
    const int64_t tile = MM67_REPACK_TRANSPOSES_BYTES(c) ? MM67_REPACK_BYTE_TILE : MM67_REPACK_TILE;
    if (c->col_stride != 1)
        return c->batch * mm67_ceil_div(c->rows, tile) * mm67_ceil_div(c->cols, tile);
    return mm67_ceil_div((int64_t)bytes_of(c),
                         (int64_t)MM67_REPACK_DEPTH * MM67_REPACK_THREADS * MM67_REPACK_VECTOR);
}

const char *mm67_repacking_of(struct mm67_repacking *copies, const struct mm67_product *x,
                              enum mm67_k_major k_major, void *workspace)
{
    struct mm67_repack_params params;
    double bytes = 0, rows = 0, tiles[2] = {0, 0};
    for (int i = lay_out(&params, copies, x, k_major, workspace); i-- > 0;) {
        const struct mm67_repack_copy *c = &params.copies[i];
        if (c->element_bytes == 8 && c->col_stride != 1)
            return "needs A and B to have contiguous rows or columns, aligned to 16 bytes if short";
        bytes += 2 * (double)bytes_of(c);
        if (c->col_stride == 1)
            rows += (double)c->batch * (double)c->rows;
        else
            tiles[MM67_REPACK_TRANSPOSES_BYTES(c)] += (double)blocks_for(c);
    }
    copies->microseconds = mm67_pass_time(&mm67_common_fitted.repack, bytes, rows);
    for (int i = 0; i < MM67_COUNT(tiles); i++)
        copies->microseconds += (tiles[i] > 0) * mm67_common_fitted.transposing[i] +
                                tiles[i] * mm67_common_fitted.transposed_tile[i];
    return NULL;
}

static void bind(struct mm67_launch *launch, const struct mm67_config *config,
                 const struct mm67_product *x, void *workspace)
{
    struct mm67_repack_params *params = mm67_params_of(launch);
    struct mm67_repacking result;
    *params = (struct mm67_repack_params){0};
    const enum mm67_k_major k_major = (enum mm67_k_major)(config->kernel - mm67_repack_passes);
    const int count = lay_out(params, &result, x, k_major, workspace);
    const int64_t blocks =
        mm67_max(blocks_for(params->copies), blocks_for(&params->copies[count - 1]));
    launch->geometry =
        (struct mm67_geometry){.grid = {(uint32_t)mm67_min(blocks, INT32_MAX), (uint32_t)count},
                               .block = {MM67_REPACK_THREADS},
                               .overlap = true};
}

static const struct mm67_family family = {.bind = bind};
const struct mm67_kernel mm67_repack_passes[] = {
    {"repack", &family, .entry = MM67_IF_CUDA(&mm67_repack_entry)},
    {"repack_one_k_major", &family, .entry = MM67_IF_CUDA(&mm67_repack_entry)},
    {"repack_k_major", &family, .entry = MM67_IF_CUDA(&mm67_repack_entry)},
};
