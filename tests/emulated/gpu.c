#include "emulated/gpu.h"

#include "api/context.h"
#include "device/state.h"
#include "kernels/sm90/modular.h"

const char *emulating_kernel(int way)
{
    return way == 0 && target_of(test_context())->sm90a ? mm67_sm90_modular_kernel.name
                                                        : "mma_i8_64x64x128";
}

bool is_emulating(const char *kernel)
{
    return strstr(kernel, "emulated") || strstr(kernel, "_i8_");
}

struct mm67_target pretend_slow_f64(bool keeps_sm90a)
{
    struct mm67_target *target = &test_context()->gpu->target;
    const struct mm67_target before = *target;
    target->slow_f64 = true;
    target->sm90a &= keeps_sm90a;
    return before;
}

void restore_target(struct mm67_target target)
{
    test_context()->gpu->target = target;
}

int main(void)
{
    Suite *suite = suite_create("emulated");
    add_accuracy_tests(suite);
    add_call_tests(suite);
    add_lapack_tests(suite);
    return test_run_on_gpus(suite);
}
