#include "api/options.h"

#include "base/error.h"
#include "base/sized.h"

#include <inttypes.h>

_Static_assert(sizeof(void *) != 8 || sizeof(mm67_options) == 208, "no implicit padding");

enum { KNOWN_FLAGS = MM67_FLAG_BATCH_INVARIANT | MM67_FLAG_NO_ALLOC | MM67_FLAG_GATED };

void mm67_options_init(mm67_options *options, size_t size)
{
    const uint64_t first_field = size;
    if (options)
        mm67_copy_sized(options, size, &first_field, sizeof first_field);
}

static mm67_status check_fields(const mm67_options *o)
{
    if (o->precision < MM67_PRECISION_DEFAULT || o->precision > MM67_PRECISION_EMULATED)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.precision is %d; use one of MM67_PRECISION_*", o->precision);
    if (o->activation < MM67_ACTIVATION_NONE || o->activation > MM67_ACTIVATION_SILU)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.activation is %d; use one of MM67_ACTIVATION_*", o->activation);
    if (o->flags & ~(uint32_t)KNOWN_FLAGS)
        return mm67_fail(MM67_ERROR_ARGUMENT, "options.flags is %#x; use only MM67_FLAG_* bits",
                         o->flags);
    if (o->max_sms < 0)
        return mm67_fail(MM67_ERROR_ARGUMENT, "options.max_sms is %d; use 0 for every SM",
                         o->max_sms);
    if (o->reserved)
        return mm67_fail(MM67_ERROR_ARGUMENT, "options.reserved is %#x; it must be 0", o->reserved);
    if (o->workspace_size > 0 && !o->workspace)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.workspace is NULL but options.workspace_size is %" PRIu64,
                         o->workspace_size);
    return MM67_OK;
}

mm67_status mm67_options_read(mm67_options *options, const mm67_options *given)
{
    MM67_TRY(mm67_read_sized("options", options, sizeof *options, given));
    return check_fields(options);
}
