/* The tests of streams, graphs and threads again, on a GPU that seems to have no memory pools. */
#include "gpu/fixture.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties)
{
    (void)pool, (void)properties;
    return cudaErrorNotSupported;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

int main(void)
{
    Suite *suite = suite_create("no pools");
    add_stream_tests(suite);
    return test_run_on_gpus(suite);
}
