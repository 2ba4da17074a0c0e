check_PROGRAMS += tests/judges/judges
TESTS += tests/judges/judges

tests_judges_judges_SOURCES = tests/judges/judges.c tools/check/check.c tools/check/trial.c \
    tools/cli.c
tests_judges_judges_CPPFLAGS = $(TEST_CPPFLAGS) -I$(srcdir)/tools
tests_judges_judges_LDFLAGS = -Wl,--wrap=mm67_gemm,--wrap=mm67_gemm_query
tests_judges_judges_LDADD = tests/gemm/libsuite.la $(TEST_LDADD)
