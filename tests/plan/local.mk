check_PROGRAMS += tests/plan/plan
TESTS += tests/plan/plan
tests_plan_plan_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plan_plan_LDADD = $(TEST_LDADD)
tests_plan_plan_SOURCES = \
    tests/plan/cache.c \
    tests/plan/config.c \
    tests/plan/fixture.c tests/plan/fixture.h \
    tests/plan/main.c \
    tests/plan/multistage.c \
    tests/plan/panels.c \
    tests/plan/prefetch.c \
    tests/plan/recipes.c \
    tests/plan/scaling.c \
    tests/plan/select.c \
    tests/plan/sm90.c \
    tests/plan/sm90_groups.c \
    tests/plan/sm90_launch.c \
    tests/plan/small_batched.c
