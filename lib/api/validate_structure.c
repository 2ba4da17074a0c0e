#include "api/validate.h"
#include "base/error.h"
#include "base/structure.h"

#include <inttypes.h>

enum {
    C_BITS = MM67_TRIANGLE | MM67_MIRRORED,
    INPUT_BITS = C_BITS | MM67_UNIT_DIAGONAL | MM67_CONJUGATE,
};

static const char *fault_in(uint32_t structure, uint32_t allowed)
{
    const uint32_t kind = structure & (MM67_MIRRORED | MM67_UNIT_DIAGONAL);
    if (structure & ~(uint32_t)INPUT_BITS)
        return "has bits that are not those of MM67_LOWER to MM67_CONJUGATE";
    if (structure & ~allowed)
        return "has MM67_UNIT_DIAGONAL or MM67_CONJUGATE, which are for A and B";
    if ((structure & MM67_TRIANGLE) == MM67_TRIANGLE)
        return "has both MM67_LOWER and MM67_UPPER; a general matrix has neither";
    if (kind & (kind - 1))
        return "has more than one of MM67_SYMMETRIC, MM67_HERMITIAN and MM67_UNIT_DIAGONAL";
    if (kind && !(structure & MM67_TRIANGLE))
        return "needs MM67_LOWER or MM67_UPPER too, for the triangle that is stored";
    return NULL;
}

static mm67_status check_structure(const char *name, const mm67_matrix *x, uint32_t structure,
                                   uint32_t allowed)
{
    const char *fault = fault_in(structure, allowed);
    if (fault)
        return mm67_fail(MM67_ERROR_ARGUMENT, "options.%s_structure is %#x, which %s", name,
                         structure, fault);
    if (structure & MM67_TRIANGLE && x->rows != x->cols)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "%s is %" PRId64 " x %" PRId64
                         ", but with a triangle in options.%s_structure it must be square",
                         name, x->rows, x->cols, name);
    return MM67_OK;
}

mm67_status mm67_check_structures(const struct mm67_arguments *call)
{
    const mm67_options *o = &call->options;
    const mm67_type type = call->a->type;
    const uint32_t structures = o->a_structure | o->b_structure | o->c_structure;
    if (structures) {
        MM67_TRY(check_structure("a", call->a, o->a_structure, INPUT_BITS));
        MM67_TRY(check_structure("b", call->b, o->b_structure, INPUT_BITS));
        MM67_TRY(check_structure("c", call->c, o->c_structure, C_BITS));
    }
    if (!mm67_is_complex(type) && (o->alpha_imag != 0 || o->beta_imag != 0))
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.alpha_imag is %g and beta_imag %g, but a.type is %s, which is "
                         "real; leave both 0",
                         o->alpha_imag, o->beta_imag, mm67_type_name(type));
    if (!mm67_is_complex(type) && !(structures & MM67_TRIANGLE))
        return MM67_OK;
    if (mm67_real_type(type) != MM67_F32 && mm67_real_type(type) != MM67_F64)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "a.type is %s, but only f32, f64, cf32 and cf64 may have a triangle",
                         mm67_type_name(type));
    if (o->row_scale || o->col_scale || o->bias || o->activation || o->epilogue || o->a_scale ||
        o->b_scale || o->group_ends || o->flags & (MM67_FLAG_BATCH_INVARIANT | MM67_FLAG_GATED))
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "a complex product, or one with a triangle, takes no scale, bias, "
                         "activation, epilogue, groups, gating or MM67_FLAG_BATCH_INVARIANT");
    return MM67_OK;
}
