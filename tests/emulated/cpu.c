#include "emulated/cpu.h"

int main(void)
{
    Suite *suite = suite_create("emulated");
    add_arithmetic_tests(suite);
    add_planning_tests(suite);
    return test_run(suite);
}
