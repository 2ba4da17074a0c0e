#include "gemm/suite.h"

#include <mm67.h>

int main(int argc, char **argv)
{
    (void)argc;
    return gemm_suite_run(MM67_DEVICE_CPU, argv[0]);
}
