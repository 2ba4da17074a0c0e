#include "product.h"

#include <inttypes.h>

#include "cli.h"

static int refuse_input(const struct mul_product *product, enum mul_operand operand)
{
    return cli_fail(CLI_EXIT_USAGE, "%s: %s", product->inputs[operand].name, product->job.error);
}

/* ---- Shapes ---- */

/* A result that has lost an axis to a vector is a row to array_view(), even if B was the vector. */
static mm67_matrix view_like_result(const struct mul_product *product, const struct array *array)
{
    struct array whole = *array;
    bool a_is_vector = product->inputs[MUL_A].array.rank == 1;
    bool b_is_vector = product->inputs[MUL_B].array.rank == 1;
    if (b_is_vector) {
        whole.shape[whole.rank++] = 1;
    } else if (a_is_vector && whole.rank == 2) {
        whole.rank = 3;
        whole.shape[2] = whole.shape[1];
        whole.shape[1] = 1;
    }
    return array_view(&whole);
}

mm67_matrix mul_result_view(const struct mul_product *product)
{
    return view_like_result(product, &product->result);
}

mm67_matrix mul_operand_view(const struct mul_product *product, enum mul_operand operand)
{
    const struct array *array = &product->inputs[operand].array;
    mm67_matrix view = array_view(array);
    bool turn = false;
    if (operand == MUL_A)
        turn = array->rank > 1 && product->request->transpose[MUL_A];
    else if (operand == MUL_B)
        turn = array->rank == 1 || product->request->transpose[MUL_B];
    else if (operand == MUL_ROW_SCALE)
        turn = view.rows == 1;
    else if (operand == MUL_COL_SCALE)
        turn = view.cols == 1;
    else if (operand == MUL_BIAS) /* one axis runs along the result's last, as in NumPy */
        turn = array->rank == 1 && product->inputs[MUL_B].array.rank == 1;
    return turn ? mm67_transposed(view) : view;
}

static int refuse_inner_sizes(const struct mul_product *product, mm67_matrix a, mm67_matrix b)
{
    const struct input *inputs = product->inputs;
    const bool *transpose = product->request->transpose;
    const char *hint = "";
    if (a.cols == b.cols && inputs[MUL_B].array.rank > 1)
        hint = transpose[MUL_B] ? "; they fit without --transpose-b" : "; --transpose-b would fit";
    else if (a.rows == b.rows && inputs[MUL_A].array.rank > 1)
        hint = transpose[MUL_A] ? "; they fit without --transpose-a" : "; --transpose-a would fit";
    return cli_fail(CLI_EXIT_USAGE,
                    "shapes do not match: A (%s, %s%s) has %" PRId64
                    " columns but B (%s, %s%s) has %" PRId64 " rows%s",
                    inputs[MUL_A].name, array_shape_text(&inputs[MUL_A].array).text,
                    transpose[MUL_A] ? ", transposed" : "", a.cols, inputs[MUL_B].name,
                    array_shape_text(&inputs[MUL_B].array).text,
                    transpose[MUL_B] ? ", transposed" : "", b.rows, hint);
}

static int shape_result(struct mul_product *product)
{
    const struct input *inputs = product->inputs;
    int a_rank = inputs[MUL_A].array.rank;
    int b_rank = inputs[MUL_B].array.rank;
    mm67_matrix a = mul_operand_view(product, MUL_A);
    mm67_matrix b = mul_operand_view(product, MUL_B);

    if (a_rank == 0 || b_rank == 0)
        return cli_fail(CLI_EXIT_USAGE, "%s holds a scalar, not a matrix; --alpha scales a product",
                        inputs[a_rank == 0 ? MUL_A : MUL_B].name);
    if (a.cols != b.rows)
        return refuse_inner_sizes(product, a, b);
    if (a.batch != b.batch && a.batch != 1 && b.batch != 1)
        return cli_fail(CLI_EXIT_USAGE,
                        "batches do not match: %s holds %" PRId64 " matrices but %s holds %" PRId64,
                        inputs[MUL_A].name, a.batch, inputs[MUL_B].name, b.batch);

    struct array *result = &product->result;
    if (a_rank == 3 || b_rank == 3)
        result->shape[result->rank++] = a.batch == 1 ? b.batch : a.batch;
    if (a_rank > 1)
        result->shape[result->rank++] = a.rows;
    if (b_rank > 1)
        result->shape[result->rank++] = b.cols;
    if (!array_check_size(result, &product->job))
        return cli_fail(CLI_EXIT_USAGE, "the result: %s", product->job.error);
    return CLI_EXIT_OK;
}

static bool fits_result(const struct mul_product *product, enum mul_operand operand)
{
    const struct array *array = &product->inputs[operand].array;
    if (operand == MUL_ADDEND) {
        bool same = array->rank == product->result.rank;
        for (int axis = 0; same && axis < array->rank; axis++)
            same = array->shape[axis] == product->result.shape[axis];
        return same;
    }
    mm67_matrix c = mul_result_view(product);
    mm67_matrix view = mul_operand_view(product, operand);
    bool column = view.cols == 1 && (view.rows == 1 || view.rows == c.rows);
    bool row = view.rows == 1 && (view.cols == 1 || view.cols == c.cols);
    return (view.batch == 1 || view.batch == c.batch) &&
           ((column && operand != MUL_COL_SCALE) || (row && operand != MUL_ROW_SCALE));
}

static int check_extra_shapes(const struct mul_product *product)
{
    static const char *const needs[] = {
        [MUL_ADDEND] = "--addend needs the shape",
        [MUL_BIAS] = "--bias needs the shape of one row or one column",
        [MUL_ROW_SCALE] = "--row-scale needs one value for each row",
        [MUL_COL_SCALE] = "--col-scale needs one value for each column",
    };
    for (enum mul_operand i = MUL_ADDEND; i < MUL_OPERANDS; i++) {
        const struct input *input = &product->inputs[i];
        if (input->name && !fits_result(product, i))
            return cli_fail(CLI_EXIT_USAGE, "%s is %s, but %s of the result, which is %s",
                            input->name, array_shape_text(&input->array).text, needs[i],
                            array_shape_text(&product->result).text);
    }
    return CLI_EXIT_OK;
}

/* ---- Types ---- */

static mm67_type default_out_type(const struct mul_request *request, mm67_type type)
{
    bool fused = request->paths[MUL_BIAS] || request->paths[MUL_ROW_SCALE] ||
                 request->paths[MUL_COL_SCALE] || request->options.activation;
    bool scaled = request->alpha != 1 || (request->beta != 0 && request->beta != 1);
    if (type == MM67_I8 && !fused && !scaled)
        return MM67_I32;
    return mm67_type_size(type) == 1 ? MM67_F32 : type;
}

static int choose_types(struct mul_product *product)
{
    const struct mul_request *request = product->request;
    mm67_type type = request->type;
    for (enum mul_operand i = MUL_A; i <= MUL_B && !request->type; i++) {
        const struct input *input = &product->inputs[i];
        mm67_type natural = array_natural_type(&input->array);
        if (!natural)
            return cli_fail(CLI_EXIT_USAGE,
                            "%s does not name the type of its elements; give --type=%s if they are",
                            input->name,
                            input->array.element_size == 2 ? "bf16" : "e4m3 or --type=e5m2");
        if (mm67_type_size(natural) > mm67_type_size(type))
            type = natural;
    }
    if (request->options.precision != MM67_PRECISION_DEFAULT && type != MM67_F32)
        return cli_fail(CLI_EXIT_USAGE,
                        "--precision is for f32, but the type is %s; add --type=f32",
                        mm67_type_name(type));
    product->type = type;
    array_set_type(&product->result,
                   request->out_type ? request->out_type : default_out_type(request, type));
    return CLI_EXIT_OK;
}

/* ---- The whole ---- */

int mul_product_open(struct mul_product *product, const struct mul_request *request)
{
    *product = (struct mul_product){.request = request, .job.memory_left = input_memory_limit()};
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        if (request->paths[i] && !input_open(&product->inputs[i], request->paths[i], &product->job))
            return refuse_input(product, i);
    }
    /* The result starts as a copy of the addend. */
    product->result.fortran_order = product->inputs[MUL_ADDEND].array.fortran_order;

    int code = choose_types(product);
    if (code == CLI_EXIT_OK)
        code = shape_result(product);
    return code == CLI_EXIT_OK ? check_extra_shapes(product) : code;
}

int mul_product_convert(struct mul_product *product, void *result)
{
    mm67_type epilogue_type = product->type == MM67_F64 ? MM67_F64 : MM67_F32;
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        struct array *array = &product->inputs[i].array;
        bool ok = true;
        if (!product->inputs[i].name)
            continue;
        if (i == MUL_ADDEND)
            ok = array_store(result, product->result.type, array, &product->job);
        else if (i <= MUL_B)
            ok = array_convert(array, product->type, &product->job);
        else /* raw bytes are of the type that --type names */
            ok = (array->kind != ARRAY_RAW || array_convert(array, product->type, &product->job)) &&
                 array_convert(array, epilogue_type, &product->job);
        if (!ok)
            return refuse_input(product, i);
    }
    return CLI_EXIT_OK;
}

void mul_product_close(struct mul_product *product)
{
    for (int i = 0; i < MUL_OPERANDS; i++)
        input_close(&product->inputs[i], &product->job);
    array_free(&product->result, &product->job);
}
