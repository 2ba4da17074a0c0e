#ifndef MM67_TESTS_SUPPORT_ROUTING_H
#define MM67_TESTS_SUPPORT_ROUTING_H

#include "support/product.h"

/* Draws the ends of so many groups over m rows. */
void test_route(int32_t *ends, int64_t groups, int64_t m, enum test_routing routing,
                uint64_t *state);

#endif
