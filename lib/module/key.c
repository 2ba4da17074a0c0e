#include "module/key.h"

#include <stdio.h>
#include <string.h>

uint64_t mm67_hash(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = seed ^ size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        /* Each step can be undone, since the factor (2^64 over the golden ratio) is odd. */
        hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
    }
    return hash;
}

void mm67_key_init(struct mm67_key *key, const struct mm67_driver *driver, int32_t capability,
                   const mm67_module_options *options, const char *ptx, size_t ptx_size)
{
    *key = (struct mm67_key){.capability = capability,
                             .max_registers = options->max_registers,
                             .line_info = options->flags & MM67_MODULE_LINE_INFO,
                             .ptx = ptx,
                             .ptx_size = ptx_size};
    snprintf(key->settings, sizeof key->settings, "sm_%d registers %d lines %d driver %d %s\n",
             capability, key->max_registers, key->line_info, driver->version, driver->identity);
    key->hash = mm67_hash(mm67_hash(0, key->settings, strlen(key->settings)), ptx, ptx_size);
}
