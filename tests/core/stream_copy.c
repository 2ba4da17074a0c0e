/* The copy that bypasses the cache, at every alignment and across the ends of its rounds. */
#include "core.h"

#include "base/stream_copy.h"

enum { LINE = 64, MOST_BYTES = 2100, ROOM = MOST_BYTES + 3 * LINE, UNTOUCHED = 0x5a };

static _Alignas(LINE) char source[ROOM], copy[ROOM], expected[ROOM];

static void fill_source(void)
{
    uint64_t state = 1;
    for (size_t i = 0; i < ROOM; i++)
        source[i] = (char)test_random(&state);
}

static void expect_copy(size_t to, size_t from, size_t bytes)
{
    memset(copy, UNTOUCHED, ROOM);
    memset(expected, UNTOUCHED, ROOM);
    memcpy(expected + to, source + from, bytes);
}

static bool is_as_expected(void)
{
    mm67_stream_fence();
    return memcmp(copy, expected, ROOM) == 0;
}

START_TEST(it_copies_the_bytes_and_no_others)
{
    fill_source();
    for (size_t bytes = 0; bytes <= MOST_BYTES; bytes++) {
        for (size_t to = LINE; to < 2 * (size_t)LINE; to++) {
            const size_t from = (bytes + 3 * to) % LINE;
            expect_copy(to, from, bytes);
            mm67_stream_copy(copy + to, source + from, bytes);
            if (!is_as_expected())
                ck_abort_msg("%zu bytes from offset %zu to %zu", bytes, from, to);
        }
    }
}
END_TEST

START_TEST(each_run_may_have_an_alignment_of_its_own)
{
    fill_source();
    for (size_t bytes = 0; MM67_STREAM_RUNS * (bytes + LINE) <= MOST_BYTES; bytes += 5)
        for (size_t gap = 0; gap < LINE; gap += 3) {
            const size_t to = LINE + bytes % LINE, to_pitch = bytes + gap, from_pitch = bytes + 1;
            expect_copy(to, 0, 0);
            for (size_t run = 0; run < MM67_STREAM_RUNS; run++)
                memcpy(expected + to + run * to_pitch, source + run * from_pitch, bytes);
            mm67_stream_runs(copy + to, (int64_t)to_pitch, source, (int64_t)from_pitch, bytes);
            if (!is_as_expected())
                ck_abort_msg("runs of %zu bytes with gaps of %zu", bytes, gap);
        }
}
END_TEST

#ifdef __x86_64__
/* The tests above reach only the widest instructions that this CPU has. */
START_TEST(so_does_the_loop_for_older_cpus)
{
    fill_source();
    for (size_t part = 0; MM67_STREAM_RUNS * part <= MOST_BYTES; part += LINE) {
        char *to[MM67_STREAM_RUNS];
        const char *from[MM67_STREAM_RUNS];
        for (size_t run = 0; run < MM67_STREAM_RUNS; run++) {
            to[run] = copy + LINE + run * part;
            from[run] = source + 1 + run * part;
        }
        expect_copy(LINE, 1, MM67_STREAM_RUNS * part);
        mm67_stream_sse2(to, from, part);
        ck_assert_msg(is_as_expected(), "parts of %zu bytes", part);
    }
}
END_TEST
#endif

void add_stream_copy_tests(TCase *tcase)
{
    tcase_add_test(tcase, it_copies_the_bytes_and_no_others);
    tcase_add_test(tcase, each_run_may_have_an_alignment_of_its_own);
#ifdef __x86_64__
    tcase_add_test(tcase, so_does_the_loop_for_older_cpus);
#endif
}
