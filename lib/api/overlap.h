/* Whether strided views share memory. Every view has at least one element, no negative stride, and
 * a span that fits the address space. */
#ifndef MM67_API_OVERLAP_H
#define MM67_API_OVERLAP_H

#include <mm67.h>
#include <stdbool.h>

/* Whether two index triples name one element. Exact. */
bool mm67_overlaps_itself(const mm67_matrix *x);

/* Whether the views have a byte in common. Exact where their strides are equal; otherwise an
 * overlap that is hard to find may be missed. */
bool mm67_share_memory(const mm67_matrix *x, const mm67_matrix *y);

#endif
