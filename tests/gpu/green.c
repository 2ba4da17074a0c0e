/* Streams of green contexts, which have only some of the GPU's SMs. */
#include "device/runtime.h"
#include "gpu/fixture.h"

#if CUDA_VERSION >= 12050
#define DRIVER(name) ((__typeof__(name) *)mm67_driver_function(#name, 12050))

static const struct {
    unsigned sms, flags;
} splits[] = {{12, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING}, /* no cluster above 2 fits */
              {16, 0}};

static CUgreenCtx new_green_context(int split)
{
    CUdevice device;
    CUdevResource all = {0}, part = {0};
    CUdevResourceDesc description;
    CUgreenCtx green;
    unsigned parts = 1;
    ck_assert_cuda(mm67_cuda.device_get(&device, test_device()));
    ck_assert_int_eq(DRIVER(cuDeviceGetDevResource)(device, &all, CU_DEV_RESOURCE_TYPE_SM), 0);
    ck_assert_int_eq(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &all, NULL,
                                                         splits[split].flags, splits[split].sms),
                     0);
    ck_assert_int_eq(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1), 0);
    ck_assert_int_eq(
        DRIVER(cuGreenCtxCreate)(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM), 0);
    return green;
}

static void assert_every_path_runs(void *stream)
{
    struct test_product p = {.ctx = test_context(), .options.stream = stream};
    for (int path = 0; path <= PATHS; path++) {
        struct test_case spec = path_case(path % PATHS);
        spec.a.on_host = spec.c.on_host = path == PATHS;
        prepare_path(&p, spec);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    /* Clusters of 8 are best for this on a whole H100. Where none fits they are refused. */
    struct test_case deep = {.type = MM67_BF16, .m = 64, .n = 64, .k = 16384, .alpha = 1};
    for (int named = 0; named < 2; named++) {
        deep.kernel = named ? "sm90_bf16_64x64x64,c1x1x8" : NULL;
        prepare_path(&p, deep);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
    }
    test_product_release(&p);
}

static void note_context(void *user, const mm67_progress *progress)
{
    (void)progress;
    ck_assert_cuda(mm67_cuda.get_current(user));
}

/* In another context, the default streams would be other ones, with all of the GPU's SMs. */
static void assert_a_host_product_stays_in(CUcontext context)
{
    CUcontext during = NULL;
    struct test_product p = {.ctx = test_context()};
    struct test_case spec = path_case(PATH_PLAIN);
    spec.a.on_host = spec.c.on_host = true;
    prepare_path(&p, spec);
    p.options.progress = note_context;
    p.options.progress_user = &during;
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);
    ck_assert_ptr_eq(during, context);
    test_product_release(&p);
}

static int sms_that_a_module_uses(void)
{
    mm67_context *ctx = test_context();
    mm67_module *module;
    mm67_function *mark;
    char used[1024] = {0};
    void *on_gpu;
    const mm67_launch_options options = {sizeof options, NULL, {4096}, {1024}};
    ck_assert_ok(mm67_module_load(ctx, &module, "tests/module/kernels", NULL));
    ck_assert_ok(mm67_module_function(module, "mark_sms", &mark));
    ck_assert_ok(mm67_alloc(ctx, &on_gpu, sizeof used));
    ck_assert_ok(mm67_copy(ctx, on_gpu, used, sizeof used, NULL));
    ck_assert_ok(mm67_module_launch(module, mark, (void *[]){&on_gpu}, &options));
    ck_assert_ok(mm67_copy(ctx, used, on_gpu, sizeof used, NULL));
    ck_assert_ok(mm67_free(ctx, on_gpu));
    mm67_module_unload(module);
    int count = 0;
    for (size_t sm = 0; sm < sizeof used; sm++)
        count += used[sm];
    return count;
}

START_TEST(products_run_in_green_contexts)
{
    CUstream stream;
    CUcontext context, primary, after;
    test_context();
    use_test_device();
    CUgreenCtx green = new_green_context(_i);
    ck_assert_int_eq(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0), 0);
    assert_every_path_runs(stream);
    ck_assert_cuda(cudaStreamDestroy(stream));

    ck_assert_cuda(mm67_cuda.get_current(&primary));
    ck_assert_cuda(mm67_cuda.context_of_green(&context, green));
    ck_assert_cuda(mm67_cuda.set_current(context));
    assert_every_path_runs(NULL);
    if (mm67_cuda_succeeds(cudaStreamSynchronize(cudaStreamPerThread))) /* not with driver 580 */
        assert_every_path_runs(cudaStreamPerThread);
    assert_a_host_product_stays_in(context);
    ck_assert_int_eq(sms_that_a_module_uses(), splits[_i].sms);
    mm67_module *epilogue;
    ck_assert_ok(mm67_module_load(test_context(), &epilogue, "tests/epilogue/function", NULL));
    mm67_module_unload(epilogue);
    ck_assert_cuda(mm67_cuda.get_current(&after));
    ck_assert_ptr_eq(after, context);

    /* Nothing that the library keeps goes with it. */
    ck_assert_cuda(mm67_cuda.set_current(primary));
    ck_assert_int_eq(DRIVER(cuGreenCtxDestroy)(green), 0);
    assert_every_path_runs(cudaStreamPerThread);
}
END_TEST
#endif

void add_green_tests(Suite *suite)
{
#if CUDA_VERSION >= 12050
    tcase_add_loop_test(test_add_tcase(suite, "green"), products_run_in_green_contexts, 0,
                        TEST_COUNT(splits));
#else
    (void)suite;
#endif
}
