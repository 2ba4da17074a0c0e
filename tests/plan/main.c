#include "plan/fixture.h"

int main(void)
{
    Suite *suite = suite_create("plan");
    add_config_tests(test_add_tcase(suite, "config"));
    add_select_tests(test_add_tcase(suite, "select"));
    add_cache_tests(test_add_tcase(suite, "cache"));
    add_recipes_tests(test_add_tcase(suite, "recipes"));
    add_panels_tests(test_add_tcase(suite, "panels"));
    add_scaling_tests(test_add_tcase(suite, "scaling"));
    add_multistage_tests(test_add_tcase(suite, "multistage"));
    add_prefetch_tests(test_add_tcase(suite, "prefetch"));
    add_small_batched_tests(test_add_tcase(suite, "small_batched"));
    add_sm90_tests(test_add_tcase(suite, "sm90"));
    add_sm90_groups_tests(test_add_tcase(suite, "sm90_groups"));
    add_sm90_launch_tests(test_add_tcase(suite, "sm90_launch"));
    return test_run(suite);
}
