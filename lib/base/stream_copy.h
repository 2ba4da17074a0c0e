/* Copying to memory that this CPU will not read soon. memcpy reads each cache line that it is about
 * to overwrite, unless the one call is larger than the cache, which a line of a tile never is. */
#ifndef MM67_BASE_STREAM_COPY_H
#define MM67_BASE_STREAM_COPY_H

#include <stdint.h>
#include <string.h>

/* A core's speed is set by the misses that it has in flight. Its prefetcher follows each page on
 * its own, so it has more of them when it reads several runs at once. */
enum { MM67_STREAM_RUNS = 4, MM67_CACHE_LINE = 64 };

#ifdef __x86_64__
#include <immintrin.h>

static inline void mm67_stream_sse2(char *const to[], const char *const from[], size_t bytes)
{
    for (size_t line = 0; line < bytes; line += MM67_CACHE_LINE)
        for (int run = 0; run < MM67_STREAM_RUNS; run++)
            for (size_t at = line; at < line + MM67_CACHE_LINE; at += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to[run] + at),
                                 _mm_loadu_si128((const __m128i *)(from[run] + at)));
}

/* It prefetches, and near the end does so for the runs that are likely to come next. */
__attribute__((target("avx512f"))) static inline void
mm67_stream_avx512(char *const to[], const char *const from[], size_t bytes)
{
    enum { AHEAD = 1024 };
    const uintptr_t to_next = MM67_STREAM_RUNS * (uintptr_t)(from[1] - from[0]) - bytes;
    for (size_t at = 0; at < bytes; at += MM67_CACHE_LINE) {
        const uintptr_t ahead = at + AHEAD + (at + AHEAD < bytes ? 0 : to_next);
#pragma GCC unroll 4
        for (int run = 0; run < MM67_STREAM_RUNS; run++) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the matrix. */
            _mm_prefetch((const char *)((uintptr_t)from[run] + ahead), _MM_HINT_T1);
            _mm512_stream_si512((__m512i *)(to[run] + at), _mm512_loadu_si512(from[run] + at));
        }
    }
}
#endif

/* Copies MM67_STREAM_RUNS runs of `bytes`, each a pitch after the one before. Other threads and
 * devices see them only after mm67_stream_fence. */
static inline void mm67_stream_runs(char *to, int64_t to_pitch, const char *from,
                                    int64_t from_pitch, size_t bytes)
{
    size_t done[MM67_STREAM_RUNS] = {0};
#ifdef __x86_64__
    if (bytes >= (size_t)4 * MM67_CACHE_LINE) {
        char *aligned_to[MM67_STREAM_RUNS];
        const char *aligned_from[MM67_STREAM_RUNS];
        size_t middle = bytes;
        for (int run = 0; run < MM67_STREAM_RUNS; run++) {
            done[run] = -(uintptr_t)(to + run * to_pitch) % MM67_CACHE_LINE;
            memcpy(to + run * to_pitch, from + run * from_pitch, done[run]);
            aligned_to[run] = to + run * to_pitch + done[run];
            aligned_from[run] = from + run * from_pitch + done[run];
            middle = bytes - done[run] < middle ? bytes - done[run] : middle;
        }
        middle -= middle % MM67_CACHE_LINE;
        if (__builtin_cpu_supports("avx512f"))
            mm67_stream_avx512(aligned_to, aligned_from, middle);
        else
            mm67_stream_sse2(aligned_to, aligned_from, middle);
        for (int run = 0; run < MM67_STREAM_RUNS; run++)
            done[run] += middle;
    }
#endif
    for (int run = 0; run < MM67_STREAM_RUNS; run++)
        memcpy(to + run * to_pitch + done[run], from + run * from_pitch + done[run],
               bytes - done[run]);
}

/* The same for one run, in parts. */
static inline void mm67_stream_copy(char *to, const char *from, size_t bytes)
{
    const size_t part = bytes / MM67_STREAM_RUNS / MM67_CACHE_LINE * MM67_CACHE_LINE;
    const size_t done = MM67_STREAM_RUNS * part;
    if (part > 0)
        mm67_stream_runs(to, (int64_t)part, from, (int64_t)part, part);
    memcpy(to + done, from + done, bytes - done);
}

static inline void mm67_stream_fence(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
