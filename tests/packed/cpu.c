#include "packed/case.h"

int main(void)
{
    Suite *suite = suite_create("packed");
    add_product_tests(suite);
    add_refusal_tests(suite);
    return test_run(suite);
}
