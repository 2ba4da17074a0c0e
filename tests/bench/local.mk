## mm67 bench: its parts in C, and the command through Python's unittest.
if HAVE_CHECK
bench_tests = tests/bench/check tests/bench/race tests/bench/ratios tests/bench/eager tests/bench/peer
check_PROGRAMS += $(bench_tests)
TESTS += $(bench_tests) tests/bench/bench.py
endif

bench_test_cppflags = $(TEST_CPPFLAGS) -I$(srcdir)/tools
bench_test_ldadd = tests/bench/libparts.la $(TEST_LDADD)

check_LTLIBRARIES += tests/bench/libparts.la
tests_bench_libparts_la_CPPFLAGS = $(bench_test_cppflags)
tests_bench_libparts_la_SOURCES = \
    tests/bench/abi.c tests/bench/fixture.c tests/bench/fixture.h $(race_sources)
$(tests_bench_libparts_la_OBJECTS): tools/bench/shapes.inc

tests_bench_check_SOURCES = tests/bench/test_check.c
tests_bench_check_CPPFLAGS = $(bench_test_cppflags)
tests_bench_check_LDADD = $(bench_test_ldadd)

tests_bench_race_SOURCES = tests/bench/test_race.c
tests_bench_race_CPPFLAGS = $(bench_test_cppflags)
tests_bench_race_LDADD = $(bench_test_ldadd)

tests_bench_ratios_SOURCES = tests/bench/test_ratios.c tools/bench/ratios.c
tests_bench_ratios_CPPFLAGS = $(bench_test_cppflags)
tests_bench_ratios_LDADD = $(bench_test_ldadd)

tests_bench_eager_SOURCES = tests/bench/test_eager.c $(peer_sources) tools/bench/eager.c \
    tools/bench/ratios.c tools/bench/report.c
tests_bench_eager_CPPFLAGS = $(bench_test_cppflags)
tests_bench_eager_LDADD = $(bench_pass_object) $(bench_test_ldadd)

tests_bench_peer_SOURCES = tests/bench/test_peer.c $(peer_sources)
tests_bench_peer_CPPFLAGS = $(bench_test_cppflags)
tests_bench_peer_LDADD = $(bench_pass_object) $(bench_test_ldadd)
if HAVE_CUDA
bench_pass_object = tools/bench/pass.$(OBJEXT)
endif

EXTRA_DIST += tests/bench/bench.py
