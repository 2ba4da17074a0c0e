#include "types.h"

#include <float.h>
#include <math.h>

#include "cli.h"

static bool is_float(mm67_type type)
{
    return type && !array_type_is_integer(type);
}

static bool has_epilogue(const struct mul_request *request)
{
    return request->paths[MUL_BIAS] || request->paths[MUL_ROW_SCALE] ||
           request->paths[MUL_COL_SCALE] || request->options.activation || mul_is_gated(request);
}

/* Raw bytes are read only as a type that the user has named. */
static int name_raw_types(struct mul_product *product)
{
    const struct mul_request *request = product->request;
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        struct input *input = &product->inputs[i];
        if (!input->name || input->array.kind != ARRAY_RAW)
            continue;
        mm67_type type = array_raw_type(&input->array);
        if (type != request->type && !(i == MUL_ADDEND && type == request->out_type))
            return cli_fail(CLI_EXIT_USAGE,
                            "%s does not name the type of its elements; give --type=%s if they are "
                            "%s, and else save x.astype('float32')",
                            input->name, mm67_type_name(type),
                            type == MM67_BF16 ? "bfloat16" : "float8_e4m3fn");
        array_set_type(&input->array, type);
    }
    return CLI_EXIT_OK;
}

/* What makes the product complex, or NULL. */
static const char *complex_cause(const struct mul_product *product)
{
    const struct mul_request *request = product->request;
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        if (element_is_complex(product->inputs[i].array.type))
            return product->inputs[i].name;
    }
    return request->options.alpha_imag != 0        ? "--alpha"
           : request->options.beta_imag != 0       ? "--beta"
           : element_is_complex(request->type)     ? "--type"
           : element_is_complex(request->out_type) ? "--out-type"
                                                   : NULL;
}

/* The types are chosen as for real numbers, and become those of the parts here. */
static int make_complex(struct mul_product *product, const char *cause)
{
    const struct mul_request *request = product->request;
    if (has_epilogue(request) || mul_has_block_scales(request) || request->paths[MUL_GROUP_ENDS])
        return cli_fail(CLI_EXIT_USAGE,
                        "%s is complex, but a bias, scales and activations are for real products, "
                        "as are gating and groups",
                        cause);
    const mm67_type named[] = {element_real_type(request->type),
                               element_real_type(request->out_type)};
    for (size_t i = 0; i < CLI_COUNT(named); i++) {
        if (named[i] && named[i] != MM67_F32 && named[i] != MM67_F64)
            return cli_fail(CLI_EXIT_USAGE, "%s is complex, so %s must be cf32 or cf64, not %s",
                            cause, i == 0 ? "--type" : "--out-type", mm67_type_name(named[i]));
    }
    product->input_type = product->input_type == MM67_F64 ? MM67_CF64 : MM67_CF32;
    product->type = product->type == MM67_F64 ? MM67_CF64 : MM67_CF32;
    array_set_type(&product->result, product->result.type == MM67_F64 ? MM67_CF64 : MM67_CF32);
    product->result.integers = false;
    return CLI_EXIT_OK;
}

static mm67_type choose_input_type(const struct mul_product *product)
{
    if (product->request->type)
        return element_real_type(product->request->type);
    mm67_type a = element_real_type(array_natural_type(&product->inputs[MUL_A].array));
    mm67_type b = element_real_type(array_natural_type(&product->inputs[MUL_B].array));
    return mm67_type_size(b) > mm67_type_size(a) ? b : a;
}

static mm67_type usual_out_type(const struct mul_request *request, mm67_type type)
{
    bool scaled = request->alpha != 1 || (request->beta != 0 && request->beta != 1);
    if (type == MM67_I8 && !has_epilogue(request) && !scaled)
        return MM67_I32;
    return mm67_type_size(type) == 1 ? MM67_F32 : type;
}

/* The addend is often the output too, so C is never narrower than it. */
static mm67_type choose_out_type(const struct mul_product *product)
{
    const struct mul_request *request = product->request;
    const struct array *addend = &product->inputs[MUL_ADDEND].array;
    mm67_type type = usual_out_type(request, product->input_type);
    if (request->out_type)
        return element_real_type(request->out_type);
    if (!request->paths[MUL_ADDEND] || array_type_holds(type, addend))
        return type;
    if (type == MM67_I32) /* integers in text have no width */
        return addend->format == ARRAY_MTX && addend->integers ? MM67_I32 : MM67_F64;
    return array_type_holds(MM67_F32, addend) ? MM67_F32 : MM67_F64;
}

/* Integers in, integers out, and no option that asks for rounding. */
static bool is_integer_product(const struct mul_product *product)
{
    const struct mul_request *request = product->request;
    int32_t activation = request->options.activation;
    if (product->result.type == MM67_I32)
        return true;
    if (is_float(request->type) || (request->out_type && request->out_type != MM67_F64) ||
        mul_is_gated(request) ||
        (activation != MM67_ACTIVATION_NONE && activation != MM67_ACTIVATION_RELU))
        return false;
    for (enum mul_operand i = request->type ? MUL_ADDEND : MUL_A; i < MUL_GROUP_ENDS; i++) {
        if (mul_product_reads(product, i) && !product->inputs[i].array.integers)
            return false;
    }
    return request->alpha == trunc(request->alpha) && request->beta == trunc(request->beta);
}

static int check_factor(const struct mul_product *product, const char *option, double value)
{
    if (mul_epilogue_type(product) == MM67_F32 && value != 0 &&
        !(array_type_fits(MM67_F32, value) && isnormal((float)value)))
        return cli_fail(CLI_EXIT_USAGE,
                        "%s is %g, beyond the range of f32, in which it is applied; "
                        "give --out-type=f64",
                        option, value);
    if (product->result.integers && fabs(value) >= 0x1p53)
        return cli_fail(CLI_EXIT_USAGE,
                        "%s is %g, where f64 rounds integers; give --type=f64 to allow that",
                        option, value);
    return CLI_EXIT_OK;
}

/* Below the normal range a factor loses digits, which large sums would show. Kernels multiply a
 * scale by alpha first, so that product must be normal too. */
static int check_scale(const struct mul_product *product, enum mul_operand operand)
{
    if (!mul_product_reads(product, operand))
        return CLI_EXIT_OK;
    const struct input *scale = &product->inputs[operand];
    mm67_type type = mul_epilogue_type(product);
    double least = type == MM67_F32 ? FLT_MIN : DBL_MIN;
    double shrink = fmin(1, fabs(product->request->alpha));
    for (int64_t i = 0; i < array_count(&scale->array); i++) {
        long double value = array_element(&scale->array, (size_t)i);
        long double applied = fabsl(value) * shrink;
        if (value != 0 && applied < least)
            return cli_fail(CLI_EXIT_USAGE,
                            "%s: %s is %Lg, %sbelow the normal range of %s, in which it is "
                            "applied; %s",
                            scale->name, array_place_text(&scale->array, i).text, value,
                            fabsl(value) < least ? "" : "and times --alpha ", mm67_type_name(type),
                            applied < DBL_MIN || mul_has_block_scales(product->request)
                                ? "move part of the factor into A or B"
                                : "give --out-type=f64");
    }
    return CLI_EXIT_OK;
}

int mul_choose_types(struct mul_product *product)
{
    const struct mul_request *request = product->request;
    const struct input *addend = &product->inputs[MUL_ADDEND];
    int code = name_raw_types(product);
    if (code != CLI_EXIT_OK)
        return code;

    product->input_type = choose_input_type(product);
    const int32_t precision = request->options.precision;
    const mm67_type concerned = element_type_for(precision);
    if (precision != MM67_PRECISION_DEFAULT && product->input_type != concerned)
        return cli_fail(CLI_EXIT_USAGE,
                        "--precision=%s is for %s, but the type is %s; add --type=%s",
                        cli_precision_name(precision), mm67_type_name(concerned),
                        mm67_type_name(product->input_type), mm67_type_name(concerned));
    if (addend->array.kind == ARRAY_LONG_DOUBLE && !request->out_type)
        return cli_fail(CLI_EXIT_USAGE,
                        "%s holds long doubles, which C cannot; give --out-type=f64 to round them",
                        addend->name);

    array_set_type(&product->result, choose_out_type(product));
    product->type = product->result.type == MM67_F64 ? MM67_F64 : product->input_type;
    product->result.integers = is_integer_product(product);
    const char *cause = complex_cause(product);
    if (cause)
        code = make_complex(product, cause);
    const double factors[] = {request->alpha, request->options.alpha_imag, request->beta,
                              request->options.beta_imag};
    for (size_t i = 0; i < CLI_COUNT(factors) && code == CLI_EXIT_OK; i++)
        code = check_factor(product, i < 2 ? "--alpha" : "--beta", factors[i]);
    for (enum mul_operand i = MUL_ROW_SCALE; i <= MUL_B_SCALE && code == CLI_EXIT_OK; i++)
        code = check_scale(product, i);
    return code;
}

mm67_type mul_epilogue_type(const struct mul_product *product)
{
    return element_real_type(product->type) == MM67_F64 ? MM67_F64 : MM67_F32;
}

bool mul_keeps_integers(const struct mul_product *product, enum mul_operand operand)
{
    const struct mul_request *request = product->request;
    if (product->result.integers)
        return true;
    if (operand == MUL_ADDEND)
        return !request->out_type && element_real_type(request->type) != MM67_F64;
    return !request->type && element_real_type(product->type) == MM67_F64;
}

static bool fits_f32(const struct mul_product *product, enum mul_operand operand)
{
    return array_type_fits(MM67_F32, array_survey(&product->inputs[operand].array).largest);
}

const char *mul_misfit_remedy(const struct mul_product *product, enum mul_operand operand)
{
    const struct mul_request *request = product->request;
    if (mul_has_block_scales(request) || /* which rule out wider types */
        (isfinite(product->job.misfit) && !isfinite((double)product->job.misfit)))
        return "scale it down";
    if (operand == MUL_ADDEND && product->result.type == MM67_F16 && fits_f32(product, operand))
        return "give --out-type=f32";
    if (operand > MUL_B)
        return "give --out-type=f64";

    /* The user's other options must suit the wider type. */
    bool narrow_c = request->out_type && element_real_type(request->out_type) != MM67_F64;
    if (fits_f32(product, MUL_A) && fits_f32(product, MUL_B))
        return narrow_c && request->out_type != MM67_F32 ? "give --type=f32 --out-type=f32"
                                                         : "give --type=f32";
    if (request->options.precision != MM67_PRECISION_DEFAULT)
        return "give --type=f64 --out-type=f64 --precision=default";
    return narrow_c ? "give --type=f64 --out-type=f64" : "give --type=f64";
}
