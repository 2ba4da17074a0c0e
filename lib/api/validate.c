#include "api/validate.h"

#include "api/packed_view.h"
#include "api/view.h"
#include "base/structure.h"
#include "base/user.h"
#include "module/module.h"

#include <inttypes.h>

static const char *result_name(const struct mm67_arguments *call)
{
    return call->options.output ? "options.output" : "c";
}

/* `per_group`: if the product is grouped, each group may have a matrix of its own. */
static mm67_status check_batch(const char *name, const mm67_matrix *x,
                               const struct mm67_arguments *call, bool per_group)
{
    if (call->options.group_ends)
        return mm67_check_group_batch(name, x, call, per_group);
    const int64_t batch = mm67_result_of(call)->batch;
    if (x->batch != 1 && x->batch != batch)
        return MM67_REFUSE("%s.batch is %" PRId64 " but %s.batch is %" PRId64
                           "; an input has that batch or 1",
                           name, x->batch, result_name(call), batch);
    return MM67_OK;
}

static mm67_status check_output(const mm67_matrix *output, const mm67_matrix *c)
{
    MM67_TRY(mm67_check_fields("options.output", output));
    MM67_TRY(mm67_check_equal("options.output.rows", output->rows, "c.rows", c->rows));
    MM67_TRY(mm67_check_equal("options.output.cols", output->cols, "c.cols", c->cols));
    if (output->type != c->type)
        return MM67_REFUSE("options.output.type is %s but c.type is %s; they must have one type",
                           mm67_type_name(output->type), mm67_type_name(c->type));
    return MM67_OK;
}

static mm67_status check_shapes(const struct mm67_arguments *call)
{
    const mm67_matrix *a = call->a, *b = call->b, *c = call->c;
    if (call->options.output)
        MM67_TRY(check_output(call->options.output, c));
    MM67_TRY(mm67_check_equal("b.rows", b->rows, "a.cols", a->cols));
    MM67_TRY(mm67_check_equal("c.rows", c->rows, "a.rows", a->rows));
    MM67_TRY(call->options.flags & MM67_FLAG_GATED
                 ? mm67_check_gating(call)
                 : mm67_check_equal("c.cols", c->cols, "b.cols", b->cols));
    if (call->options.group_ends)
        MM67_TRY(mm67_check_groups(call));
    MM67_TRY(check_batch("a", a, call, false));
    MM67_TRY(check_batch("b", b, call, true));
    return check_batch("c", c, call, false);
}

static mm67_status check_types(mm67_type a, mm67_type b, mm67_type c)
{
    if (MM67_IS_PACKED(b) && !(MM67_PACKED_A_TYPES & MM67_TYPE_BIT(a)))
        return MM67_REFUSE("a.type is %s, but %s weights go with f16 or bf16", mm67_type_name(a),
                           mm67_type_name(b));
    if (a != b && !MM67_IS_PACKED(b))
        return MM67_REFUSE("b.type is %s but a.type is %s; convert one, as both must have one type",
                           mm67_type_name(b), mm67_type_name(a));
    if (a == MM67_I32)
        return MM67_REFUSE("a.type is i32, which only C may have; multiply in i8 or f64");
    if (a == MM67_U8)
        return MM67_REFUSE("a.type is u8, which only mm67_pack takes; multiply in i8");
    if (!(mm67_types[a].outputs & MM67_TYPE_BIT(c)))
        return MM67_REFUSE("c.type is %s, but a product of %s gives %s", mm67_type_name(c),
                           mm67_type_name(a), mm67_types[a].outputs_in_words);
    return MM67_OK;
}

static mm67_status check_exact_product(const struct mm67_arguments *call)
{
    const mm67_options *o = &call->options;
    if (o->device_alpha || o->device_beta)
        return MM67_REFUSE("c.type is i32, which takes no options.device_alpha or device_beta; "
                           "a floating-point C does");
    if (call->alpha != 1)
        return MM67_REFUSE("alpha is %g, but an i32 C takes only 1; a floating-point C takes any",
                           call->alpha);
    if (call->beta != 0 && call->beta != 1)
        return MM67_REFUSE(
            "beta is %g, but an i32 C takes only 0 or 1; a floating-point C takes any", call->beta);
    if (o->row_scale || o->col_scale || o->bias || o->activation || o->epilogue ||
        o->flags & MM67_FLAG_GATED)
        return MM67_REFUSE("c.type is i32, which takes no scale, bias, activation, gating or "
                           "epilogue; make it f32, f16 or bf16");
    return MM67_OK;
}

static mm67_status check_epilogue(const mm67_module *module, mm67_type type)
{
    if (!module->epilogue)
        return MM67_REFUSE(
            "options.epilogue is %s, whose source does not include <mm67/epilogue.cuh>",
            module->path);
    if (!(module->epilogue->types & MM67_TYPE_BIT(type)))
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "a.type is %s, for which options.epilogue (%s) was not built; add it to "
                         "MM67_EPILOGUE_TYPES",
                         mm67_type_name(type), module->path);
    return MM67_OK;
}

enum { PER_ROW = 1, PER_COLUMN = 2 };

/* A scale or a bias, which may be absent. */
static mm67_status check_vector(const char *name, const mm67_matrix *x,
                                const struct mm67_arguments *call, int forms)
{
    const mm67_matrix *c = call->c;
    if (!x)
        return MM67_OK;
    MM67_TRY(mm67_check_strided(name, x));
    const mm67_type real = c->type == MM67_F64 ? MM67_F64 : MM67_F32;
    if (x->type != real && x->type != c->type)
        return MM67_REFUSE("%s.type is %s; it must be the arithmetic's (%s) or C's (%s)", name,
                           mm67_type_name(x->type), mm67_type_name(real), mm67_type_name(c->type));
    const bool scalar = x->rows == 1 && x->cols == 1;
    const bool per_row = (forms & PER_ROW) && x->rows == c->rows && x->cols == 1;
    const bool per_column = (forms & PER_COLUMN) && x->rows == 1 && x->cols == call->b->cols;
    if (!scalar && !per_row && !per_column)
        return MM67_REFUSE("%s is %" PRId64 " x %" PRId64 "; for an m x n %s of %" PRId64
                           " x %" PRId64 " it must be %s%s1 x 1",
                           name, x->rows, x->cols, c->cols == call->b->cols ? "C" : "A B", c->rows,
                           call->b->cols, forms & PER_ROW ? "m x 1 or " : "",
                           forms & PER_COLUMN ? "1 x n or " : "");
    return check_batch(name, x, call, (forms & PER_COLUMN) && x->rows == 1);
}

/* An input that the call reads, if it is present. */
static mm67_status check_input(const char *name, const mm67_matrix *x,
                               const struct mm67_arguments *call)
{
    return x ? mm67_check_apart(name, x, result_name(call), mm67_result_of(call)) : MM67_OK;
}

static mm67_status check_scalar(const char *name, const void *scalar, mm67_type c_type)
{
    const size_t size = c_type == MM67_F64 || c_type == MM67_CF64 ? sizeof(double) : sizeof(float);
    if ((uintptr_t)scalar % size)
        return MM67_REFUSE("%s is %p, but must be aligned to %zu bytes", name, scalar, size);
    return MM67_OK;
}

static mm67_status check_group_ends(const struct mm67_arguments *call)
{
    if (!call->options.group_ends)
        return MM67_OK;
    const mm67_matrix ends = mm67_row_major(call->options.group_ends, MM67_I32, 1, call->b->batch);
    MM67_TRY(check_scalar("options.group_ends", ends.data, MM67_I32));
    return check_input("options.group_ends", &ends, call);
}

const mm67_matrix *mm67_addend_of(const struct mm67_arguments *call)
{
    const mm67_matrix *c = call->c, *d = call->options.output;
    if (!d || (call->beta == 0 && call->options.beta_imag == 0))
        return NULL;
    const bool same = c->data == d->data && c->batch == d->batch &&
                      (c->memory == MM67_MEMORY_POINTERS) == (d->memory == MM67_MEMORY_POINTERS) &&
                      (c->rows == 1 || c->row_stride == d->row_stride) &&
                      (c->cols == 1 || c->col_stride == d->col_stride) &&
                      (c->batch == 1 || c->batch_stride == d->batch_stride);
    return same ? NULL : c;
}

static mm67_status check_memory(const struct mm67_arguments *call)
{
    const mm67_matrix *c = mm67_result_of(call);
    MM67_TRY(mm67_check_writable(result_name(call), c));
    MM67_TRY(check_scalar("options.device_alpha", call->options.device_alpha, c->type));
    MM67_TRY(check_scalar("options.device_beta", call->options.device_beta, c->type));
    MM67_TRY(check_group_ends(call));
    MM67_TRY(check_input("c", mm67_addend_of(call), call));
    if (mm67_multiplies(call)) {
        MM67_TRY(check_input("a", call->a, call));
        MM67_TRY(check_input("b", mm67_is_packed_view(call->b) ? NULL : call->b, call));
        MM67_TRY(check_input("options.row_scale", call->options.row_scale, call));
        MM67_TRY(check_input("options.col_scale", call->options.col_scale, call));
        MM67_TRY(check_input("options.a_scale", call->options.a_scale, call));
        MM67_TRY(check_input("options.b_scale", call->options.b_scale, call));
    }
    return check_input("options.bias", call->options.bias, call);
}

mm67_status mm67_validate(const struct mm67_arguments *call)
{
    const mm67_matrix *a = call->a, *b = call->b, *c = call->c;
    MM67_TRY(mm67_check_fields("a", a));
    MM67_TRY(mm67_is_packed_view(b) ? mm67_check_packed("b", b) : mm67_check_fields("b", b));
    MM67_TRY(mm67_check_fields("c", c));
    MM67_TRY(check_shapes(call));
    MM67_TRY(check_types(a->type, b->type, c->type));
    MM67_TRY(mm67_check_structures(call));
    if (c->type == MM67_I32)
        MM67_TRY(check_exact_product(call));
    if (call->options.epilogue)
        MM67_TRY(check_epilogue(call->options.epilogue, a->type));
    MM67_TRY(check_vector("options.row_scale", call->options.row_scale, call, PER_ROW));
    MM67_TRY(check_vector("options.col_scale", call->options.col_scale, call, PER_COLUMN));
    MM67_TRY(check_vector("options.bias", call->options.bias, call, PER_ROW | PER_COLUMN));
    MM67_TRY(mm67_check_block_scales(call));
    return mm67_is_empty(call) ? MM67_OK : check_memory(call);
}

mm67_status mm67_validate_triangular(const struct mm67_arguments *call)
{
    const mm67_matrix *a = call->a, *b = call->c;
    const mm67_options *o = &call->options;
    MM67_TRY(mm67_check_fields("a", a));
    MM67_TRY(mm67_check_fields("b", b));
    if (!(o->a_structure & MM67_TRIANGLE) || o->a_structure & MM67_MIRRORED)
        return MM67_REFUSE(
            "options.a_structure is %#x, but A must be triangular: give MM67_LOWER or "
            "MM67_UPPER, and no mirror",
            o->a_structure);
    if (o->b_structure || o->c_structure || o->output || o->device_beta || o->beta_imag != 0)
        return MM67_REFUSE(
            "a triangular multiply or solve takes no options.b_structure, c_structure, "
            "output, device_beta or beta_imag");
    MM67_TRY(mm67_check_equal("b.rows", b->rows, "a.cols", a->cols));
    if (a->batch != 1)
        MM67_TRY(mm67_check_equal("a.batch", a->batch, "b.batch", b->batch));
    if (a->type != b->type)
        return check_types(a->type, b->type, b->type);
    MM67_TRY(mm67_check_structures(call));
    if (mm67_is_empty(call))
        return MM67_OK;
    MM67_TRY(mm67_check_writable("b", b));
    MM67_TRY(check_scalar("options.device_alpha", o->device_alpha, b->type));
    return mm67_multiplies(call) ? mm67_check_apart("a", a, "b", b) : MM67_OK;
}
