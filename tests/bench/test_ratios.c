/* The table of ratios by group and type. */
#include <stdlib.h>

#include "bench/ratios.h"
#include "support/harness.h"

static const struct {
    const char *group, *type;
    double ratio;
} rows[] = {{"tall", "f32", 0.5}, {"deep", "f32", 0.9}, {"tall", "i8", 4}, {"tall", "f32", 8}};

static void check_output(void (*print)(FILE *, const struct bench_ratios *), int count,
                         const char *expected)
{
    struct bench_shape shapes[TEST_COUNT(rows)];
    struct bench_ratios list = {0};
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    for (int i = 0; i < count; i++) {
        snprintf(shapes[i].group, sizeof shapes[i].group, "%s", rows[i].group);
        ck_assert_ptr_null(bench_parse_type(rows[i].type, &shapes[i]));
        bench_ratios_add(&list, &shapes[i], rows[i].ratio);
    }
    print(out, &list);
    ck_assert_int_eq(fclose(out), 0);
    ck_assert_str_eq(text, expected);
    free(text);
    free(list.items);
}

START_TEST(the_table_has_geometric_means_and_the_least)
{
    check_output(bench_ratios_print_table, TEST_COUNT(rows),
                 "\n# ratios: geometric mean (least)\n"
                 "group             f32           i8          all\n"
                 "tall      2.00 (0.50)  4.00 (4.00)  2.52 (0.50)\n"
                 "deep      0.90 (0.90)            -  0.90 (0.90)\n"
                 "all       1.53 (0.50)  4.00 (4.00)  1.95 (0.50)\n"
                 "# 1 of 4 under 0.90\n");
    check_output(bench_ratios_print_table, 0, "");
}

#define CELL(group, type, shapes, slow, ratio, least)                                              \
    "\n  {\"group\": " #group ", \"type\": " #type ", \"shapes\": " #shapes ", \"slow\": " #slow   \
    ", \"ratio\": " #ratio ", \"least_ratio\": " #least "}"

START_TEST(json_has_the_cells_that_are_not_empty)
{
    /* clang-format off */
    check_output(bench_ratios_print_json, TEST_COUNT(rows),
                 "[" CELL("tall", "f32", 2, 1, 2, 0.5)
                 "," CELL("tall", "i8", 1, 0, 4, 4)
                 "," CELL("tall", null, 3, 1, 2.51984, 0.5)
                 "," CELL("deep", "f32", 1, 0, 0.9, 0.9)
                 "," CELL("deep", null, 1, 0, 0.9, 0.9)
                 "," CELL(null, "f32", 3, 1, 1.53262, 0.5)
                 "," CELL(null, "i8", 1, 0, 4, 4)
                 "," CELL(null, null, 4, 1, 1.94801, 0.5) "\n]");
    /* clang-format on */
}

int main(void)
{
    Suite *suite = suite_create("bench ratios");
    TCase *tests = test_add_tcase(suite, "cells");

    tcase_add_test(tests, the_table_has_geometric_means_and_the_least);
    tcase_add_test(tests, json_has_the_cells_that_are_not_empty);
    return test_run(suite);
}
