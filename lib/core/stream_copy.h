/* Copying to memory that this CPU will not read soon. memcpy reads each cache line that it is about
 * to overwrite, unless the one call is larger than the cache, which a line of a tile never is. */
#ifndef MM67_CORE_STREAM_COPY_H
#define MM67_CORE_STREAM_COPY_H

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

/* A core's speed is set by the misses that it has in flight. Its prefetcher follows each page on
 * its own, so it has more of them when it reads several parts at once. */
enum { MM67_STREAM_LINE = 64, MM67_STREAM_PARTS = 4 };

static inline void mm67_stream_parts_sse2(char *to, const char *from, size_t part)
{
    for (size_t first = 0; first < part; first += MM67_STREAM_LINE)
        for (size_t line = first; line < MM67_STREAM_PARTS * part; line += part)
            for (size_t at = line; at < line + MM67_STREAM_LINE; at += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + at),
                                 _mm_loadu_si128((const __m128i *)(from + at)));
}

__attribute__((target("avx512f"))) static inline void
mm67_stream_parts_avx512(char *to, const char *from, size_t part)
{
    for (size_t first = 0; first < part; first += MM67_STREAM_LINE)
        for (size_t line = first; line < MM67_STREAM_PARTS * part; line += part)
            _mm512_stream_si512((__m512i *)(to + line), _mm512_loadu_si512(from + line));
}
#endif

/* Other threads and devices see the bytes only after mm67_stream_fence. */
static inline void mm67_stream_copy(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#ifdef __x86_64__
    enum { ROUND = MM67_STREAM_PARTS * MM67_STREAM_LINE, LEAST_BYTES = 4 * ROUND };
    if (bytes >= LEAST_BYTES) {
        const size_t head = -(uintptr_t)to % MM67_STREAM_LINE;
        const size_t part = (bytes - head) / ROUND * MM67_STREAM_LINE;
        memcpy(to, from, head);
        if (__builtin_cpu_supports("avx512f"))
            mm67_stream_parts_avx512(to + head, from + head, part);
        else
            mm67_stream_parts_sse2(to + head, from + head, part);
        done = head + MM67_STREAM_PARTS * part;
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

static inline void mm67_stream_fence(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
