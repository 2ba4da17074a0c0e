/* The checks of one view, or of two, that the entry points share. Names are the caller's. */
#ifndef MM67_API_VIEW_H
#define MM67_API_VIEW_H

#include "base/error.h"

#define MM67_REFUSE(...) mm67_fail(MM67_ERROR_ARGUMENT, __VA_ARGS__)

mm67_status mm67_check_fields(const char *name, const mm67_matrix *x);
/* The same for a scale or a bias. */
mm67_status mm67_check_strided(const char *name, const mm67_matrix *x);
mm67_status mm67_check_equal(const char *name, int64_t value, const char *other, int64_t expected);
/* That x has a matrix for each of y's, or one for all. */
mm67_status mm67_check_broadcast(const char *name, const mm67_matrix *x, const char *other,
                                 const mm67_matrix *y);

/* For views with valid fields and some elements: any that the call touches, one that it writes, and
 * one that it reads beside that. */
mm67_status mm67_check_addresses(const char *name, const mm67_matrix *x);
mm67_status mm67_check_writable(const char *name, const mm67_matrix *x);
mm67_status mm67_check_apart(const char *name, const mm67_matrix *x, const char *written,
                             const mm67_matrix *y);

#endif
