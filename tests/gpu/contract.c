/* What the library promises about devices, streams, memory and bits. */
#include "gpu/fixture.h"

int main(void)
{
    Suite *suite = suite_create("contract");
    add_device_tests(suite);
    add_stream_tests(suite);
    add_memory_tests(suite);
    add_bits_tests(suite);
    add_panel_tests(suite);
    add_split_tests(suite);
    add_window_tests(suite);
    add_green_tests(suite);
    add_overlap_tests(suite);
    add_subnormal_tests(suite);
    return test_run_on_gpus(suite);
}
