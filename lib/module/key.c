#include "module/key.h"

#include <stdio.h>
#include <string.h>

/* It can be undone, since the factor (2^64 over the golden ratio) is odd. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

static uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Four chains overlap the multiplier's latency: hashing is most of what a cached load adds. */
uint64_t mm67_hash(uint64_t seed, const void *bytes, size_t size)
{
    const char *at = bytes, *end = at + size;
    uint64_t a = seed, b = size, c = 0, d = 0;
    for (; end - at >= 32; at += 32) {
        a = mix(a, word_at(at));
        b = mix(b, word_at(at + 8));
        c = mix(c, word_at(at + 16));
        d = mix(d, word_at(at + 24));
    }
    uint64_t hash = mix(mix(mix(mix(0, a), b), c), d);
    for (; at < end; at++)
        hash = mix(hash, (unsigned char)*at);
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
