#include "product.h"

#include <inttypes.h>

#include "cli.h"
#include "layer.h"
#include "types.h"

static int refuse_input(const struct mul_product *product, enum mul_operand operand)
{
    const char *name = product->inputs[operand].name;
    if (product->job.misfit != 0)
        return cli_fail(CLI_EXIT_USAGE, "%s: %s; %s", name, product->job.error,
                        mul_misfit_remedy(product, operand));
    return cli_fail(CLI_EXIT_USAGE, "%s: %s", name, product->job.error);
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
    if (operand == MUL_ADDEND)
        return view_like_result(product, array);
    if (operand == MUL_A || operand == MUL_A_SCALE)
        turn = array->rank > 1 && product->request->transpose[MUL_A];
    else if (operand == MUL_B || operand == MUL_B_SCALE)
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
    if ((a_rank == 3 || b_rank == 3) && !inputs[MUL_GROUP_ENDS].name)
        result->shape[result->rank++] = a.batch == 1 ? b.batch : a.batch;
    if (a_rank > 1)
        result->shape[result->rank++] = a.rows;
    if (b_rank > 1)
        result->shape[result->rank++] = mul_is_gated(product->request) ? b.cols / 2 : b.cols;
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
    mm67_matrix b = mul_operand_view(product, MUL_B);
    bool row = view.rows == 1 && (view.cols == 1 || view.cols == b.cols);
    bool by_group = product->inputs[MUL_GROUP_ENDS].name && row && operand != MUL_ROW_SCALE;
    return (view.batch == 1 || view.batch == (by_group ? b.batch : c.batch)) &&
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
    for (enum mul_operand i = MUL_ADDEND; i <= MUL_COL_SCALE; i++) {
        const struct input *input = &product->inputs[i];
        if (input->name && !fits_result(product, i))
            return cli_fail(CLI_EXIT_USAGE, "%s is %s, but %s of the result, which is %s%s",
                            input->name, array_shape_text(&input->array).text, needs[i],
                            array_shape_text(&product->result).text,
                            mul_is_gated(product->request) ? ", before gating halves it" : "");
    }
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

    int code = mul_choose_types(product);
    if (code == CLI_EXIT_OK)
        code = shape_result(product);
    if (code == CLI_EXIT_OK)
        code = mul_check_layer(product);
    return code == CLI_EXIT_OK ? check_extra_shapes(product) : code;
}

static bool convert_input(struct mul_product *product, enum mul_operand operand, void *result)
{
    struct array *array = &product->inputs[operand].array;
    struct array_job *job = &product->job;
    job->exact_integers = mul_keeps_integers(product, operand);
    if (operand == MUL_ADDEND)
        return array_store(result, product->result.type, array, job);
    if (operand <= MUL_B)
        return array_convert(array, product->input_type, job) &&
               array_convert(array, product->type, job);
    return array_convert(array, operand == MUL_GROUP_ENDS ? MM67_I32 : mul_epilogue_type(product),
                         job);
}

int mul_product_convert(struct mul_product *product, void *result)
{
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        if (product->inputs[i].name && !convert_input(product, i, result))
            return refuse_input(product, i);
    }
    return CLI_EXIT_OK;
}

bool mul_product_reads(const struct mul_product *product, enum mul_operand operand)
{
    const struct mul_request *request = product->request;
    double factor = operand == MUL_ADDEND ? mul_beta_size(request) : mul_alpha_size(request);
    return request->paths[operand] && (operand == MUL_BIAS || factor != 0);
}

void mul_product_call(const struct mul_product *product, struct mul_call *call)
{
    const mm67_matrix *present[MUL_OPERANDS] = {NULL};
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        if (product->request->paths[i]) {
            call->views[i] = mul_operand_view(product, i);
            present[i] = &call->views[i];
        }
    }
    call->c = mul_result_view(product);
    call->options = product->request->options;
    call->options.bias = present[MUL_BIAS];
    call->options.row_scale = present[MUL_ROW_SCALE];
    call->options.col_scale = present[MUL_COL_SCALE];
    call->options.a_scale = present[MUL_A_SCALE];
    call->options.b_scale = present[MUL_B_SCALE];
    call->options.group_ends = product->device_ends;
    /* An F64 result may have widened the product. */
    if (element_real_type(product->type) != element_type_for(call->options.precision))
        call->options.precision = MM67_PRECISION_DEFAULT;
}

void mul_product_close(struct mul_product *product)
{
    for (int i = 0; i < MUL_OPERANDS; i++)
        input_close(&product->inputs[i], &product->job);
    array_free(&product->result, &product->job);
}
