/* Copying to memory that will not be read soon. memcpy reads each line that it is about to
 * overwrite, unless the one call is larger than the cache, which a line of a tile never is. */
#ifndef MM67_CORE_STREAM_COPY_H
#define MM67_CORE_STREAM_COPY_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Other threads and devices see the bytes only after mm67_stream_fence. */
static inline void mm67_stream_copy(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#ifdef __SSE2__
    enum { LINE = 64, LEAST_BYTES = 16 * LINE };
    if (bytes >= LEAST_BYTES) {
        done = -(uintptr_t)to % LINE;
        memcpy(to, from, done);
        for (; done + LINE <= bytes; done += LINE)
            for (size_t at = done; at < done + LINE; at += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + at),
                                 _mm_loadu_si128((const __m128i *)(from + at)));
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

static inline void mm67_stream_fence(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}

#endif
