#ifndef MM67_MODULE_KEY_H
#define MM67_MODULE_KEY_H

#include "driver/driver.h"

#include <stdbool.h>

/* Everything that a compilation depends on. Keys are compared whole and never by their hash, so a
 * collision cannot give the wrong kernel. */
struct mm67_key {
    int32_t capability, max_registers;
    bool line_info;
    const char *ptx; /* NUL-terminated */
    size_t ptx_size;
    char settings[640]; /* all but the PTX, with the driver's identity, as text */
    uint64_t hash;
};

void mm67_key_init(struct mm67_key *key, const struct mm67_driver *driver, int32_t capability,
                   const mm67_module_options *options, const char *ptx, size_t ptx_size);

/* Fast, and sure to change with any one byte. It is no defence against a forger. */
uint64_t mm67_hash(uint64_t seed, const void *bytes, size_t size);

#endif
