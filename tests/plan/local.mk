check_PROGRAMS += tests/plan/tiled
TESTS += tests/plan/tiled
tests_plan_tiled_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plan_tiled_LDADD = $(TEST_LDADD)
tests_plan_tiled_LDFLAGS = -Wl,--wrap=mm67_launch
tests_plan_tiled_SOURCES = tests/plan/tiled.c

check_PROGRAMS += tests/plan/whole
TESTS += tests/plan/whole
tests_plan_whole_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plan_whole_LDADD = $(TEST_LDADD)
tests_plan_whole_LDFLAGS = -Wl,--wrap=mm67_launch
tests_plan_whole_SOURCES = tests/plan/whole.c
