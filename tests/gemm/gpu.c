#include "gemm/suite.h"
#include "support/harness.h"

int main(int argc, char **argv)
{
    (void)argc;
    return test_each_gpu(gemm_suite_run, argv[0]);
}
