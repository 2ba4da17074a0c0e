/* The loader on a real driver. */
#include "module/module.h"
#include "module/scratch.h"
#include "support/harness.h"

#include <cuda.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The library declares these by hand. */
#define SAME(name) _Static_assert((int)MM67_##name == (int)(name), #name)
SAME(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
SAME(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
SAME(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
SAME(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(CU_JIT_MAX_REGISTERS);
SAME(CU_JIT_ERROR_LOG_BUFFER);
SAME(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
SAME(CU_JIT_GENERATE_LINE_INFO);
SAME(CU_JIT_INPUT_PTX);

static char kernels[PATH_MAX + 32];

static mm67_module *load(const char *path, uint32_t flags, int32_t max_registers)
{
    const mm67_module_options options = {sizeof options, flags, max_registers};
    mm67_module *module;
    ck_assert_ok(mm67_module_load(test_context(), &module, path, &options));
    return module;
}

/* With all the shared memory that the GPU gives a block. Unloads the module. */
static void run_reverse(mm67_module *module)
{
    enum { BLOCKS = 3 };
    mm67_context *ctx = test_context();
    mm67_function *reverse;
    int count = module->shared_bytes_limit / (int)sizeof(int);
    size_t bytes = sizeof(int) * BLOCKS * count;
    int *values = malloc(bytes);
    void *on_gpu, *arguments[] = {&on_gpu, &count};
    const mm67_launch_options launch = {sizeof launch, NULL, {BLOCKS}, {96}, bytes / BLOCKS};

    for (int i = 0; i < BLOCKS * count; i++)
        values[i] = i;
    ck_assert_ok(mm67_alloc(ctx, &on_gpu, bytes));
    ck_assert_ok(mm67_copy(ctx, on_gpu, values, bytes, NULL));
    ck_assert_ok(mm67_module_function(module, "reverse", &reverse));
    ck_assert_ok(mm67_module_launch(module, reverse, arguments, &launch));
    ck_assert_ok(mm67_copy(ctx, values, on_gpu, bytes, NULL));
    int wrong = 0;
    for (int i = 0; i < BLOCKS * count; i++)
        wrong += values[i] != i / count * count + count - 1 - i % count + 42;
    ck_assert_int_eq(wrong, 0);
    ck_assert_ok(mm67_free(ctx, on_gpu));
    free(values);
    mm67_module_unload(module);
}

START_TEST(each_source_runs)
{
    mm67_device_info info;
    char cubin[sizeof kernels + 32];
    ck_assert_ok(mm67_device_query(test_device(), &info, sizeof info));
    snprintf(cubin, sizeof cubin, "%s.sm_%d.cubin", kernels, info.capability);

    for (int i = 0; i < 4; i++) {
        uint32_t flags = MM67_MODULE_NO_CUBIN | (i < 2 ? 0 : MM67_MODULE_LINE_INFO);
        mm67_module *module = load(kernels, flags, i < 2 ? 0 : 32);
        ck_assert_int_eq(module->source, i % 2 ? MM67_SOURCE_CACHE : MM67_SOURCE_PTX);
        run_reverse(module);
    }
    mm67_module *module = load(kernels, 0, 0);
    if (access(cubin, R_OK) == 0)
        ck_assert_int_eq(module->source, MM67_SOURCE_CUBIN);
    run_reverse(module);
}
END_TEST

START_TEST(symbols_are_found_by_name)
{
    mm67_module *module = load(kernels, _i ? MM67_MODULE_NO_CUBIN : 0, 0);
    mm67_function *function;
    void *address;
    size_t size;
    int answer = 0;
    ck_assert_ok(mm67_module_global(module, "answer", &address, &size));
    ck_assert_uint_eq(size, sizeof answer);
    ck_assert_ok(mm67_copy(test_context(), &answer, address, size, NULL));
    ck_assert_int_eq(answer, 42);
    ck_assert_fails(mm67_module_global(module, "question", &address, &size), MM67_ERROR_ARGUMENT,
                    "question");
    ck_assert_fails(mm67_module_function(module, "add2", &function), MM67_ERROR_ARGUMENT, "add2");

    const mm67_launch_options huge = {.size = sizeof huge, .block = {4096}};
    ck_assert_ok(mm67_module_function(module, "reverse", &function));
    ck_assert_fails(mm67_module_launch(module, function, (void *[]){&address, &answer}, &huge),
                    MM67_ERROR_ARGUMENT, "4096");
    run_reverse(module);
}
END_TEST

START_TEST(a_compile_error_gives_the_drivers_log)
{
    static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry k()\n{\n  mov.u32 %nowhere, 1;\n}\n";
    mm67_module *module;
    scratch_write("bad.ptx", ptx, strlen(ptx));
    ck_assert_fails(mm67_module_load(test_context(), &module, "bad", NULL), MM67_ERROR_FILE,
                    "%nowhere");
}
END_TEST

static void *load_in_thread(void *ctx)
{
    const mm67_module_options options = {sizeof options, MM67_MODULE_NO_CUBIN, 0};
    mm67_module *module;
    return mm67_module_load(ctx, &module, kernels, &options) == MM67_OK ? module : NULL;
}

START_TEST(threads_compile_once)
{
    pthread_t threads[4];
    void *modules[4];
    int compiled = 0;
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, load_in_thread, test_context()), 0);
    for (int i = 0; i < 4; i++)
        ck_assert(pthread_join(threads[i], &modules[i]) == 0 && modules[i]);
    for (int i = 0; i < 4; i++) {
        compiled += ((mm67_module *)modules[i])->source == MM67_SOURCE_PTX;
        run_reverse(modules[i]);
    }
    ck_assert_int_eq(compiled, 1);
}
END_TEST

int main(void)
{
    char here[PATH_MAX];
    snprintf(kernels, sizeof kernels, "%s/tests/module/kernels", getcwd(here, sizeof here));

    Suite *suite = suite_create("loader on a GPU");
    TCase *tcase = test_add_tcase(suite, "loader");
    tcase_add_checked_fixture(tcase, scratch_enter, scratch_leave);
    tcase_add_test(tcase, each_source_runs);
    tcase_add_loop_test(tcase, symbols_are_found_by_name, 0, 2);
    tcase_add_test(tcase, a_compile_error_gives_the_drivers_log);
    tcase_add_test(tcase, threads_compile_once);
    return test_run_on_gpus(suite);
}
