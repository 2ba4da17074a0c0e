#include "layer.h"

#include <inttypes.h>
#include <math.h>

#include "cli.h"

static int check_gating(const struct mul_product *product)
{
    const struct input *b = &product->inputs[MUL_B];
    const int64_t cols = mul_operand_view(product, MUL_B).cols;
    if (mul_is_gated(product->request) && cols % 2 != 0)
        return cli_fail(CLI_EXIT_USAGE,
                        "--gated needs two equal halves, but B (%s, %s) has %" PRId64 " column%s",
                        b->name, array_shape_text(&b->array).text, cols, cols == 1 ? "" : "s");
    return CLI_EXIT_OK;
}

static int64_t blocks(int64_t size)
{
    return (size + MUL_SCALE_BLOCK - 1) / MUL_SCALE_BLOCK;
}

static int check_block_scale(const struct mul_product *product, enum mul_operand scale)
{
    const struct input *input = &product->inputs[scale];
    if (!input->name)
        return CLI_EXIT_OK;
    const enum mul_operand side = scale == MUL_A_SCALE ? MUL_A : MUL_B;
    const char *option = side == MUL_A ? "--a-scale" : "--b-scale";
    if (product->input_type != MM67_F8E4M3 && product->input_type != MM67_F8E5M2)
        return cli_fail(CLI_EXIT_USAGE,
                        "%s is for 8-bit floats, but the type is %s; add --type=e4m3", option,
                        mm67_type_name(product->input_type));
    if (product->type != product->input_type)
        return cli_fail(CLI_EXIT_USAGE, "%s gives no f64 result; give --out-type=f32", option);

    const mm67_matrix view = mul_operand_view(product, scale);
    mm67_matrix wanted = mul_operand_view(product, side);
    wanted.rows = side == MUL_A ? wanted.rows : blocks(wanted.rows);
    wanted.cols = blocks(wanted.cols);
    if (view.rows == wanted.rows && view.cols == wanted.cols &&
        (view.batch == 1 || view.batch == wanted.batch))
        return CLI_EXIT_OK;
    if (product->request->transpose[side])
        wanted = mm67_transposed(wanted);
    return cli_fail(
        CLI_EXIT_USAGE, "%s is %s, but %s needs %" PRId64 " x %" PRId64 " for %s, which is %s",
        input->name, array_shape_text(&input->array).text, option, wanted.rows, wanted.cols,
        product->inputs[side].name, array_shape_text(&product->inputs[side].array).text);
}

/* The library would mend ends that fall or pass m, but in a file they are a mistake. */
static int check_ends(const struct mul_product *product)
{
    const struct input *ends = &product->inputs[MUL_GROUP_ENDS], *b = &product->inputs[MUL_B];
    if (!ends->name)
        return CLI_EXIT_OK;
    if (product->inputs[MUL_A].array.rank != 2 || b->array.rank != 3 || b->array.shape[0] == 0)
        return cli_fail(CLI_EXIT_USAGE,
                        "--group-ends needs an A of two axes and a B of one matrix for each group");
    const int64_t groups = b->array.shape[0], m = mul_operand_view(product, MUL_A).rows;
    const mm67_matrix view = array_view(&ends->array);
    if (array_count(&ends->array) != groups || (view.rows != groups && view.cols != groups))
        return cli_fail(CLI_EXIT_USAGE,
                        "%s is %s, but --group-ends needs one value for each of the %" PRId64
                        " matrices in %s",
                        ends->name, array_shape_text(&ends->array).text, groups, b->name);

    long double before = 0;
    for (int64_t g = 0; g < groups; g++) {
        const long double end = array_element(&ends->array, (size_t)g);
        if (!(end >= before && end <= m && end <= INT32_MAX && end == truncl(end)) ||
            (g == groups - 1 && end != m))
            return cli_fail(CLI_EXIT_USAGE,
                            "%s: %s is %.18Lg, but the ends must be whole numbers that never fall, "
                            "from 0 up to A's %" PRId64
                            " rows; numpy.cumsum() makes them from counts",
                            ends->name, array_place_text(&ends->array, g).text, end, m);
        before = end;
    }
    return CLI_EXIT_OK;
}

int mul_check_layer(const struct mul_product *product)
{
    int code = check_gating(product);
    if (code == CLI_EXIT_OK)
        code = check_ends(product);
    if (code == CLI_EXIT_OK)
        code = check_block_scale(product, MUL_A_SCALE);
    return code == CLI_EXIT_OK ? check_block_scale(product, MUL_B_SCALE) : code;
}

int64_t mul_group_end(const struct mul_product *product, int64_t group)
{
    return group < 0 ? 0 : ((const int32_t *)product->inputs[MUL_GROUP_ENDS].array.data)[group];
}

int64_t mul_group_of(const struct mul_product *product, int64_t row)
{
    int64_t group = 0;
    while (mul_group_end(product, group) <= row)
        group++;
    return group;
}

mm67_status mul_send_ends(struct mul_product *product, mm67_context *ctx)
{
    const struct input *ends = &product->inputs[MUL_GROUP_ENDS];
    if (!ends->name)
        return MM67_OK;
    const size_t bytes = array_bytes(&ends->array);
    const mm67_status status = mm67_alloc(ctx, &product->device_ends, bytes);
    return status == MM67_OK ? mm67_copy(ctx, product->device_ends, ends->array.data, bytes, NULL)
                             : status;
}
