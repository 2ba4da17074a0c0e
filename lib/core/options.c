#include "core/options.h"

#include "core/error.h"
#include "core/sized.h"

#include <inttypes.h>

_Static_assert(sizeof(void *) != 8 || sizeof(mm67_options) == 104, "no implicit padding");

/* A larger size is an uninitialised struct, whose tail would be unsafe to read. */
enum { LARGEST_SIZE = 4096 };
enum { KNOWN_FLAGS = MM67_FLAG_BATCH_INVARIANT | MM67_FLAG_NO_ALLOC };

void mm67_options_init(mm67_options *options, size_t size)
{
    const uint64_t first_field = size;
    if (options)
        mm67_copy_sized(options, size, &first_field, sizeof first_field);
}

static mm67_status check_size(const mm67_options *given)
{
    if (given->size < sizeof given->size || given->size > LARGEST_SIZE)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.size is %" PRIu64 "; start from MM67_OPTIONS_INIT", given->size);
    for (size_t i = sizeof *given; i < given->size; i++)
        if (((const unsigned char *)given)[i] != 0)
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "options has a non-zero byte at offset %zu, past the %zu bytes that "
                             "libmm67 %s knows; that field needs a newer release",
                             i, sizeof *given, mm67_version());
    return MM67_OK;
}

static mm67_status check_fields(const mm67_options *o)
{
    if (o->precision < MM67_PRECISION_DEFAULT || o->precision > MM67_PRECISION_TF32)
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
    if (o->workspace_size > 0 && !o->workspace)
        return mm67_fail(MM67_ERROR_ARGUMENT,
                         "options.workspace is NULL but options.workspace_size is %" PRIu64,
                         o->workspace_size);
    return MM67_OK;
}

mm67_status mm67_options_read(mm67_options *options, const mm67_options *given)
{
    if (!given) {
        *options = (mm67_options)MM67_OPTIONS_INIT;
        return MM67_OK;
    }
    MM67_TRY(check_size(given));
    mm67_copy_sized(options, sizeof *options, given, given->size);
    return check_fields(options);
}
