/* The views that mm67_pack makes. Their strides hold the packing and a checksum, so a product reads
 * nothing but the view, and can tell if that was altered. */
#ifndef MM67_API_PACKED_VIEW_H
#define MM67_API_PACKED_VIEW_H

#include "base/packed.h"

static inline bool mm67_is_packed_view(const mm67_matrix *x)
{
    return x && (x->memory == MM67_MEMORY_PACKED || MM67_IS_PACKED(x->type));
}

/* The view of a problem's B, on that device. */
mm67_matrix mm67_view_of_packed(const struct mm67_problem *p, int device);

/* In place of mm67_check_fields. */
mm67_status mm67_check_packed(const char *name, const mm67_matrix *x);
/* For any valid view. */
mm67_status mm67_check_packed_device(const char *name, const mm67_matrix *x, int device);

/* Sets the problem's B and its packing from a valid packed view. */
void mm67_read_packed(struct mm67_problem *p, const mm67_matrix *x);

#endif
