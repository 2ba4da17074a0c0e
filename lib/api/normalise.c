#include "api/normalise.h"

#include "api/packed_view.h"
#include "base/structure.h"
#include "module/module.h"

struct mm67_operand mm67_operand_from_view(const mm67_matrix *x)
{
    if (!x)
        return (struct mm67_operand){.memory = MM67_MEMORY_DEVICE};
    return (struct mm67_operand){.data = x->data,
                                 .row_stride = x->rows > 1 ? x->row_stride : 0,
                                 .col_stride = x->cols > 1 ? x->col_stride : 0,
                                 .batch_stride = x->batch > 1 ? x->batch_stride : 0,
                                 .type = x->type,
                                 .memory = x->memory};
}

/* A real matrix is its own conjugate. */
static uint8_t structure_from(uint32_t given, mm67_type type)
{
    if (mm67_is_complex(type))
        return (uint8_t)given;
    return (uint8_t)((given & (MM67_TRIANGLE | MM67_UNIT_DIAGONAL)) |
                     (given & MM67_MIRRORED ? MM67_SYMMETRIC : 0));
}

static int32_t precision_for(int32_t permitted, mm67_type type)
{
    const mm67_type concerned = permitted == MM67_PRECISION_EMULATED ? MM67_F64 : MM67_F32;
    return mm67_real_type(type) == concerned ? permitted : MM67_PRECISION_DEFAULT;
}

static void as_given(struct mm67_problem *p, const struct mm67_arguments *call)
{
    const mm67_options *o = &call->options;
    const bool multiplies = mm67_multiplies(call);
    const mm67_matrix *result = mm67_result_of(call);
    *p = (struct mm67_problem){
        .m = call->c->rows,
        .n = call->b->cols,
        .k = multiplies ? call->a->cols : 0,
        .batch = o->group_ends ? call->b->batch : result->batch,
        .a = mm67_operand_from_view(multiplies ? call->a : NULL),
        .b = mm67_operand_from_view(multiplies ? call->b : NULL),
        .c = mm67_operand_from_view(result),
        .row_scale = mm67_operand_from_view(multiplies ? o->row_scale : NULL),
        .col_scale = mm67_operand_from_view(multiplies ? o->col_scale : NULL),
        .bias = mm67_operand_from_view(o->bias),
        .addend = mm67_operand_from_view(mm67_addend_of(call)),
        .alpha = multiplies ? call->alpha : 0,
        .beta = call->beta,
        .device_alpha = multiplies ? o->device_alpha : NULL,
        .device_beta = o->device_beta,
        .activation = o->activation,
        .precision = precision_for(o->precision, call->a->type),
        .flags = o->flags,
        .max_sms = o->max_sms,
        .fallbacks = o->fallbacks,
        .structure = {structure_from(multiplies ? o->a_structure : 0, result->type),
                      structure_from(multiplies ? o->b_structure : 0, result->type),
                      structure_from(o->c_structure, result->type)},
        .alpha_imag = multiplies ? o->alpha_imag : 0,
        .beta_imag = o->beta_imag,
        .user = {.kernels = o->epilogue ? o->epilogue->epilogue : NULL, .data = o->epilogue_data},
        .a_scale = mm67_operand_from_view(multiplies ? o->a_scale : NULL),
        .b_scale = mm67_operand_from_view(multiplies ? o->b_scale : NULL),
        .group_ends = o->group_ends,
    };
    p->a.type = p->b.type = call->a->type;
    if (multiplies && mm67_is_packed_view(call->b))
        mm67_read_packed(p, call->b);
}

void mm67_normalise(struct mm67_problem *p, const struct mm67_arguments *call)
{
    as_given(p, call);
    mm67_orient(p);
}

void mm67_normalise_triangular(struct mm67_problem *p, const struct mm67_arguments *call,
                               enum mm67_operation operation)
{
    as_given(p, call);
    p->operation = (uint8_t)operation;
    p->b = (struct mm67_operand){.type = p->a.type, .memory = MM67_MEMORY_DEVICE};
    p->beta = 1;
    if (p->k == 0) {
        mm67_drop_product(p);
        mm67_orient(p);
    }
}

void mm67_normalise_move(struct mm67_problem *p, const mm67_matrix *to, const mm67_matrix *from)
{
    as_given(p, &(struct mm67_arguments){.beta = 1, .a = to, .b = to, .c = to});
    p->operation = from ? MM67_COPY : MM67_SWAP_ROWS;
    p->addend = mm67_operand_from_view(from);
}
