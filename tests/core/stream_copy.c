/* The copy that bypasses the cache, at every alignment and across the ends of its rounds. */
#include "core.h"

#include "core/stream_copy.h"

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

#ifdef __x86_64__
/* The test above reaches only the widest instructions that this CPU has. */
START_TEST(so_does_the_loop_for_older_cpus)
{
    fill_source();
    for (size_t part = 0; MM67_STREAM_PARTS * part <= MOST_BYTES; part += LINE) {
        expect_copy(LINE, 1, MM67_STREAM_PARTS * part);
        mm67_stream_parts_sse2(copy + LINE, source + 1, part);
        ck_assert_msg(is_as_expected(), "parts of %zu bytes", part);
    }
}
END_TEST
#endif

void add_stream_copy_tests(TCase *tcase)
{
    tcase_add_test(tcase, it_copies_the_bytes_and_no_others);
#ifdef __x86_64__
    tcase_add_test(tcase, so_does_the_loop_for_older_cpus);
#endif
}
