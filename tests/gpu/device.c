/* Device facts, the caller's current device, reset and fork. */
#include "device/runtime.h"
#include "gpu/fixture.h"

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_properties(const mm67_device_info *info)
{
    struct cudaDeviceProp p;
    ck_assert_cuda(cudaGetDeviceProperties(&p, test_device()));
    ck_assert_str_eq(info->name, p.name);
    const int64_t facts[][2] = {
        {info->capability, p.major * 10 + p.minor},
        {info->sm_count, p.multiProcessorCount},
        {info->warp_size, p.warpSize},
        {info->threads_per_block, p.maxThreadsPerBlock},
        {info->threads_per_sm, p.maxThreadsPerMultiProcessor},
        {info->registers_per_block, p.regsPerBlock},
        {info->registers_per_sm, p.regsPerMultiprocessor},
        {(int64_t)info->memory_bytes, (int64_t)p.totalGlobalMem},
        {(int64_t)info->shared_bytes_per_block, (int64_t)p.sharedMemPerBlock},
        {(int64_t)info->shared_bytes_per_block_optin, (int64_t)p.sharedMemPerBlockOptin},
        {(int64_t)info->shared_bytes_per_sm, (int64_t)p.sharedMemPerMultiprocessor},
        {(int64_t)info->l2_bytes, p.l2CacheSize},
    };
    for (int i = 0; i < TEST_COUNT(facts); i++)
        ck_assert_msg(facts[i][0] == facts[i][1], "fact %d is %lld, but the runtime says %lld", i,
                      (long long)facts[i][0], (long long)facts[i][1]);
}

/* The code that runs must be something that configure was asked for. */
static void assert_code(const mm67_device_info *info)
{
    char image[32];
    (void)snprintf(image, sizeof image, "arch=compute_%d", info->code_arch);
    ck_assert_msg(strstr(MM67_CUDA_GENCODE, image), "no %s in %s", image, MM67_CUDA_GENCODE);
    ck_assert_int_le(info->code_arch, info->capability);
    ck_assert(info->code_from_ptx || info->code_arch / 10 == info->capability / 10);
    ck_assert_int_eq(info->code_sm90a, MM67_HAVE_SM90A && info->capability == 90);
}

START_TEST(facts_match_the_runtime)
{
    int ours = 0;
    int theirs = 0;
    ck_assert_ok(mm67_device_count(&ours));
    ck_assert_cuda(cudaGetDeviceCount(&theirs));
    ck_assert_int_eq(ours, theirs);

    mm67_device_info info;
    ck_assert_ok(mm67_device_query(test_device(), &info, sizeof info));
    assert_properties(&info);
    assert_code(&info);
    ck_assert_cuda(cudaDriverGetVersion(&theirs));
    ck_assert_int_eq(info.driver_version, theirs);
    ck_assert_int_eq(info.runtime_version, CUDART_VERSION);

    mm67_context *beyond = NULL;
    ck_assert_int_eq(mm67_context_device(test_context()), test_device());
    ck_assert_fails(mm67_context_create(&beyond, ours), MM67_ERROR_NO_DEVICE, "GPU");
}
END_TEST

START_TEST(a_query_leaves_no_context)
{
    mm67_device_info info;
    CUcontext current = NULL;
    CUdevice handle;
    unsigned flags;
    int active = -1;
    ck_assert_ok(mm67_device_query(test_device(), &info, sizeof info));
    assert_code(&info);
    ck_assert_cuda(mm67_cuda.device_get(&handle, test_device()));
    ck_assert_cuda(mm67_cuda.primary_state(handle, &flags, &active));
    ck_assert_cuda(mm67_cuda.get_current(&current));
    ck_assert_int_eq(active, 0);
    ck_assert_ptr_null(current);
}
END_TEST

static void use_each_kind_of_memory(mm67_context *ctx)
{
    for (int on_host = 0; on_host < 2; on_host++) {
        struct test_product p = {.ctx = ctx, .options.stream = cudaStreamPerThread};
        struct test_case spec = path_case(PATH_ODD);
        spec.a.on_host = spec.c.on_host = on_host;
        test_prepare(&p, &spec);
        ck_assert_ok(test_product_run(&p));
        test_assert_right(&p);
        test_product_release(&p);
    }
}

START_TEST(contexts_survive_a_reset)
{
    mm67_context *destroyed = NULL, *kept = NULL, *made = NULL;
    ck_assert_ok(mm67_context_create(&destroyed, test_device()));
    ck_assert_ok(mm67_context_create(&kept, test_device()));
    use_each_kind_of_memory(destroyed);
    for (int caller_restarts = 0; caller_restarts < 2; caller_restarts++) {
        use_each_kind_of_memory(kept);
        use_test_device();
        ck_assert_cuda(cudaDeviceReset());
        if (caller_restarts)
            ck_assert_cuda(cudaFree(NULL));
        mm67_context_destroy(destroyed);
        use_each_kind_of_memory(kept);
        ck_assert_ok(mm67_context_create(&made, test_device()));
        use_each_kind_of_memory(destroyed = made);
    }
    mm67_context_destroy(destroyed);
    mm67_context_destroy(kept);
}
END_TEST

static void use_the_whole_api(void)
{
    mm67_context *ctx = NULL;
    mm67_device_info info;
    struct test_case spec = path_case(PATH_ODD);
    ck_assert_ok(mm67_device_query(test_device(), &info, sizeof info));
    ck_assert_ok(mm67_context_create(&ctx, test_device()));
    test_check(ctx, &spec);
    spec.a.on_host = spec.c.on_host = true;
    test_check(ctx, &spec);
    mm67_context_destroy(ctx);
}

/* With one GPU, a context of the caller's own stands in for another device. */
START_TEST(current_device_is_kept)
{
    int count = 0;
    int current = -1;
    ck_assert_cuda(cudaGetDeviceCount(&count));
    const int other = (test_device() + 1) % count;
    ck_assert_cuda(cudaSetDevice(other));
    use_the_whole_api();
    ck_assert_cuda(cudaGetDevice(&current));
    ck_assert_int_eq(current, other);

    CUresult (*create)(CUcontext *, void *, int, unsigned, CUdevice) = NULL; /* as of CUDA 12.0 */
    CUresult (*get_current)(CUcontext *) = NULL;
    *(void **)&create = mm67_driver_function("cuCtxCreate", 12000);
    *(void **)&get_current = mm67_driver_function("cuCtxGetCurrent", 12000);
    CUcontext own = NULL;
    CUcontext after = NULL;
    ck_assert_int_eq(create(&own, NULL, 0, 0, other), CUDA_SUCCESS);
    use_the_whole_api();
    ck_assert_int_eq(get_current(&after), CUDA_SUCCESS);
    ck_assert_ptr_eq(after, own);
}
END_TEST

/* Returns the number of the first expectation that fails, or 0. */
static int live_as_a_child(const struct test_product *p)
{
    mm67_context *ctx = NULL;
    if (test_product_run(p) != MM67_ERROR_FORKED || !strstr(mm67_last_error(), "fork"))
        return 1;
    if (mm67_context_create(&ctx, test_device()) != MM67_ERROR_FORKED)
        return 2;
    if (mm67_context_create(&ctx, MM67_DEVICE_CPU) != MM67_OK)
        return 3;
    const double three = 3;
    double square = 0;
    const mm67_matrix a = mm67_row_major(&three, MM67_F64, 1, 1);
    const mm67_matrix c = mm67_row_major(&square, MM67_F64, 1, 1);
    if (mm67_gemm(ctx, 1, &a, &a, 0, &c, NULL) != MM67_OK || square != 9)
        return 4;
    mm67_context_destroy(p->ctx);
    return 0;
}

START_TEST(fork_is_refused_in_the_child_alone)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = path_case(PATH_ODD);
    test_prepare(&p, &spec);
    const pid_t child = fork();
    if (child == 0)
        _exit(live_as_a_child(&p));
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), 0);
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);
    test_product_release(&p);
}
END_TEST

void add_device_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "device");
    tcase_add_test(tcase, facts_match_the_runtime);
    tcase_add_test(tcase, a_query_leaves_no_context);
    tcase_add_test(tcase, contexts_survive_a_reset);
    tcase_add_test(tcase, current_device_is_kept);
    tcase_add_test(tcase, fork_is_refused_in_the_child_alone);
}
