/* The parts of an element, of which a complex one has two. */
#ifndef MM67_TOOLS_ELEMENT_H
#define MM67_TOOLS_ELEMENT_H

#include <stdbool.h>

#include "mm67.h"

static inline bool element_is_complex(mm67_type type)
{
    return type == MM67_CF32 || type == MM67_CF64;
}

static inline int element_parts(mm67_type type)
{
    return element_is_complex(type) ? 2 : 1;
}

/* The type of a complex type's parts; any other type itself. */
static inline mm67_type element_real_type(mm67_type type)
{
    return type == MM67_CF32 ? MM67_F32 : type == MM67_CF64 ? MM67_F64 : type;
}

/* The real type whose products a precision other than the default concerns. */
static inline mm67_type element_type_for(int32_t precision)
{
    return precision == MM67_PRECISION_EMULATED ? MM67_F64 : MM67_F32;
}

#endif
