/* The library follows IEEE 754 and wraps its integer sums, on any device and without a word. So the
 * result is judged from outside. The operands' largest magnitudes clear nearly every product, and
 * only the others are looked at element by element, or multiplied again. */
#include "verify.h"

#include <float.h>
#include <math.h>

#include "cli.h"
#include "elements.h"
#include "types.h"

/* ---- Bounds ---- */

struct bounds {
    double sums; /* of any partial sum of A B */
    double all;  /* of that and each step of the epilogue, in whatever order it takes them */
};

static struct bounds find_bounds(const struct mul_product *product)
{
    const struct mul_request *request = product->request;
    double largest[MUL_OPERANDS];
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
        bool read = mul_product_reads(product, i);
        largest[i] = read ? array_survey(&product->inputs[i].array).largest : 0;
    }
    double k = (double)mul_operand_view(product, MUL_A).cols;
    if (element_is_complex(product->type)) /* each part of a sum has 2 k terms */
        k *= 2;
    double terms = k * fmax(1, largest[MUL_A]) * fmax(1, largest[MUL_B]);
    double factor = fmax(1, mul_alpha_size(request)) * fmax(1, largest[MUL_ROW_SCALE]) *
                    fmax(1, largest[MUL_COL_SCALE]) * fmax(1, largest[MUL_A_SCALE]) *
                    fmax(1, largest[MUL_B_SCALE]);
    double all =
        factor * fmax(1, terms) + mul_beta_size(request) * largest[MUL_ADDEND] + largest[MUL_BIAS];
    return (struct bounds){
        .sums = k * largest[MUL_A] * largest[MUL_B],
        .all = mul_is_gated(request) ? all * all : all,
    };
}

/* The margin is for the rounding of the sums, and of TF32's inputs. */
static bool may_overflow(mm67_type type, struct bounds bounds)
{
    double most = 4 * bounds.all;
    return !isfinite(most) || !array_type_fits(type, most);
}

static bool may_be_inexact(const struct array *result, struct bounds bounds)
{
    double limit = result->type == MM67_F64 ? 0x1p53 : result->type == MM67_I32 ? 0x1p31 : 0x1p24;
    return result->integers && bounds.all >= limit;
}

/* ---- Findings ---- */

static int refuse_for_memory(void)
{
    return cli_fail(CLI_EXIT_FAILED, "no memory is left to check the result");
}

static int check_finite(const struct mul_product *product)
{
    const struct array *result = &product->result;
    int64_t index;
    if (!mul_find_overflow(product, &index))
        return refuse_for_memory();
    if (index < 0)
        return CLI_EXIT_OK;
    bool widest =
        element_real_type(result->type) == MM67_F64 || mul_has_block_scales(product->request);
    const char *remedy = result->type == MM67_F16 ? "give --out-type=f32"
                         : widest                 ? "scale the inputs down"
                                                  : "give --out-type=f64";
    return cli_fail(CLI_EXIT_USAGE, "the result overflows at %s: %s holds only %s; %s",
                    array_place_text(result, index).text, mm67_type_name(result->type),
                    array_type_range(result->type), remedy);
}

static int check_exact(const struct mul_product *product)
{
    bool exact;
    if (!mul_is_exact(product, &exact))
        return refuse_for_memory();
    if (exact)
        return CLI_EXIT_OK;
    if (product->result.type == MM67_I32)
        return cli_fail(CLI_EXIT_USAGE,
                        "the sums overflow i32, and would wrap; give --out-type=f64");
    if (product->result.type == MM67_F32)
        return cli_fail(CLI_EXIT_USAGE, "the integers pass 2^24, and f32 would round them; give "
                                        "--out-type=f64, or --out-type=f32 to allow that");
    return cli_fail(
        CLI_EXIT_USAGE,
        "the integers pass 2^53, and f64 would round them; give --type=f64 to allow that");
}

static int check_result(const struct mul_product *product, struct bounds bounds)
{
    const struct array *result = &product->result;
    int code = CLI_EXIT_OK;
    if (result->type != MM67_I32 && may_overflow(result->type, bounds) &&
        array_survey(result).nonfinite)
        code = check_finite(product);
    if (code == CLI_EXIT_OK && may_be_inexact(result, bounds) &&
        !product->request->options.activation)
        code = check_exact(product);
    return code;
}

/* ---- What the epilogue hides ---- */

/* Computes and checks another product of the same operands, which `request` describes. */
static int check_variant(const struct mul_product *product, const struct mul_request *request,
                         mm67_type type, mm67_context *ctx)
{
    struct mul_product variant = *product;
    struct array *result = &variant.result;
    variant.request = request;
    if (mul_is_gated(product->request) && !mul_is_gated(request))
        result->shape[result->rank - 1] *= 2;
    array_set_type(result, type);
    result->integers |= type == MM67_I32;
    if (!array_allocate(result, &variant.job))
        return refuse_for_memory();

    struct mul_call call;
    mul_product_call(&variant, &call);
    call.options.kernel = NULL; /* the user's may not take this type of C */
    variant.job.exact_integers = false;
    if (request->beta != 0) /* it has been stored once already, so it fits */
        array_store(result->owned, type, &product->inputs[MUL_ADDEND].array, &variant.job);
    mm67_status status = mm67_gemm(ctx, request->alpha, &call.views[MUL_A], &call.views[MUL_B],
                                   request->beta, &call.c, &call.options);
    int code =
        status == MM67_OK ? check_result(&variant, find_bounds(&variant)) : cli_fail_status(status);
    array_free(result, &variant.job);
    return code;
}

/* A float result does not show that the I32 sums behind it have wrapped. */
static int check_bare_sums(const struct mul_product *product, mm67_context *ctx)
{
    struct mul_request bare = *product->request;
    for (enum mul_operand i = MUL_ADDEND; i < MUL_GROUP_ENDS; i++)
        bare.paths[i] = NULL;
    bare.alpha = 1;
    bare.beta = 0;
    bare.options.flags = 0;
    bare.options.activation = MM67_ACTIVATION_NONE;
    return check_variant(product, &bare, MM67_I32, ctx);
}

/* An activation makes 0 of a sum that overflowed to -Inf, or was rounded below 0. */
static int check_before_activation(const struct mul_product *product, mm67_context *ctx)
{
    struct mul_request linear = *product->request;
    linear.options.activation = MM67_ACTIVATION_NONE;
    return check_variant(product, &linear, mul_epilogue_type(product), ctx);
}

int mul_verify(const struct mul_product *product, mm67_context *ctx)
{
    const struct array *result = &product->result;
    bool activated = product->request->options.activation != MM67_ACTIVATION_NONE;
    bool hidden_sums = product->type == MM67_I8 && result->type != MM67_I32;
    if (!activated && !hidden_sums && !result->integers && !array_survey(result).nonfinite)
        return CLI_EXIT_OK;

    struct bounds bounds = find_bounds(product);
    int code = CLI_EXIT_OK;
    if (hidden_sums && bounds.sums > INT32_MAX)
        code = check_bare_sums(product, ctx);
    if (code == CLI_EXIT_OK)
        code = check_result(product, bounds);
    if (code == CLI_EXIT_OK && activated &&
        (may_overflow(mul_epilogue_type(product), bounds) || may_be_inexact(result, bounds)))
        code = check_before_activation(product, ctx);
    return code;
}
