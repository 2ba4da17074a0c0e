/* Tests that take most of a GPU's memory, or measure it. Run nothing else on the GPU meanwhile. */
#include "gpu/fixture.h"

int main(void)
{
    Suite *suite = suite_create("alone");
    add_exhaustion_tests(suite);
    add_huge_tests(suite);
    return test_run_on_gpus(suite);
}
