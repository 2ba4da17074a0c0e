/* Streams, graphs and threads. */
#include "gpu/fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Holds a stream up until the test lets go, or for long enough to show that it never would. */
struct dam {
    sem_t opened;
    atomic_bool gave_up;
};

static void hold(void *argument)
{
    struct dam *dam = argument;
    const struct timespec limit = {.tv_sec = time(NULL) + 10};
    dam->gave_up = sem_timedwait(&dam->opened, &limit) != 0;
}

static void assert_call_only_enqueues(struct test_product *p, cudaStream_t side)
{
    struct dam dam = {.gave_up = false};
    cudaStream_t stream = p->options.stream;
    sem_init(&dam.opened, 0, 0);
    ck_assert_cuda(cudaLaunchHostFunc(stream, hold, &dam));
    ck_assert_ok(test_product_run(p));
    ck_assert_msg(!dam.gave_up, "the call waited for its stream");
    p->options.stream = side;
    test_assert_untouched(p); /* so nothing ran on another stream */
    p->options.stream = stream;
    sem_post(&dam.opened);
    test_assert_right(p);
    sem_destroy(&dam.opened);
}

/* Each is the first use of its kernels. */
START_TEST(calls_enqueue_on_their_stream)
{
    struct test_product p = {.ctx = test_context(),
                             .options.stream = _i ? cudaStreamPerThread : new_stream()};
    cudaStream_t side = new_stream();
    for (int path = 0; path < PATHS; path++) {
        const struct test_case spec = path_case(path);
        test_prepare(&p, &spec);
        assert_call_only_enqueues(&p, side);
    }
    test_product_release(&p);
}
END_TEST

/* Each product shifts the columns of the last one's result, and overwrites the last one's input. */
static void assert_chain_is_ordered(mm67_type type, int64_t size, void *stream, const char *kernel)
{
    enum { LINKS = 64 };
    mm67_context *ctx = test_context();
    const size_t bytes = (size_t)(size * size) * mm67_type_size(type);
    char *host = test_calloc(3, bytes);
    void *device = NULL;
    ck_assert_ok(mm67_alloc(ctx, &device, 3 * bytes));
    mm67_matrix on_host[3];
    mm67_matrix on_device[3];
    for (size_t i = 0; i < 3; i++) {
        on_host[i] = mm67_row_major(host + i * bytes, type, size, size);
        on_device[i] = mm67_row_major((char *)device + i * bytes, type, size, size);
    }
    test_fill(&on_host[0], TEST_INTEGERS, 1);
    for (int64_t i = 0; i < size; i++)
        test_set(&on_host[2], 0, i, (i + 1) % size, 1);

    const mm67_options options = {.size = sizeof options, .stream = stream, .kernel = kernel};
    ck_assert_ok(mm67_copy(ctx, device, host, 3 * bytes, stream));
    for (int link = 0; link < LINKS; link++)
        ck_assert_ok(mm67_gemm(ctx, 1, &on_device[link % 2], &on_device[2], 0,
                               &on_device[1 - link % 2], &options));
    ck_assert_ok(mm67_copy(ctx, on_host[1].data, on_device[LINKS % 2].data, bytes, stream));
    int64_t wrong = 0;
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < size; j++)
            wrong +=
                test_get(&on_host[0], 0, i, j) != test_get(&on_host[1], 0, i, (j + LINKS) % size);
    ck_assert_msg(wrong == 0, "%s, size %d: %d wrong", mm67_type_name(type), (int)size, (int)wrong);
    ck_assert_ok(mm67_free(ctx, device));
    free(host);
}

START_TEST(a_product_sees_the_one_before)
{
    static const int64_t sizes[] = {24, 256, 509, 1024};
    void *const streams[] = {new_stream(), NULL, cudaStreamPerThread};
    for (mm67_type type = MM67_F32; type <= MM67_BF16; type++)
        for (int i = 0; i < TEST_COUNT(sizes); i++)
            assert_chain_is_ordered(type, sizes[i], streams[(type + i) % TEST_COUNT(streams)],
                                    NULL);

    /* These load through L1, which must not keep what an earlier product saw. */
    const char *kernel;
    for (int i = 0; (kernel = mm67_kernel_name(test_context(), i)); i++)
        if (strstr(kernel, "_f16_") &&
            (strstr(kernel, "_small_batched") || strstr(kernel, "_unaligned")))
            assert_chain_is_ordered(MM67_F16, 101, streams[0], kernel);
}
END_TEST

static void assert_graph_replays(const struct test_case *spec, cudaStream_t stream)
{
    struct test_product p = {.options.stream = stream};
    ck_assert_ok(mm67_context_create(&p.ctx, test_device()));
    test_prepare(&p, spec);
    cudaGraph_t graph = capture(&p);
    cudaGraphExec_t executable = NULL;
    ck_assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    test_assert_untouched(&p);
    /* The last data send a SPLIT product down its other path, which the graph must hold too. */
    static const enum test_data replays[] = {TEST_INTEGERS, TEST_NORMAL, TEST_NONFINITE};
    for (int i = 0; i < TEST_COUNT(replays); i++) {
        p.spec.data = replays[i];
        ck_assert_ok(test_product_fill(&p));
        ck_assert_cuda(cudaGraphLaunch(executable, stream));
        test_assert_right(&p);
    }
    ck_assert_cuda(cudaGraphExecDestroy(executable));
    ck_assert_cuda(cudaGraphDestroy(graph));
    test_product_release(&p);
    mm67_context_destroy(p.ctx);
}

/* Moves what the call sees of an operand into memory that the graph allocates and fills. */
static void *move_into_graph(struct test_operand *x, cudaStream_t stream)
{
    char *copy;
    ck_assert_cuda(cudaMallocAsync((void **)&copy, x->bytes, stream));
    ck_assert_cuda(cudaMemcpyAsync(copy, x->device, x->bytes, cudaMemcpyDeviceToDevice, stream));
    x->view.data = copy + x->first;
    return copy;
}

/* So neither A, nor the scalars, nor the pointers to B and C exist at the time of the call. */
START_TEST(operands_may_be_memory_of_the_graph)
{
    cudaStream_t stream = new_stream();
    struct test_product p = {.ctx = test_context(), .options.stream = stream};
    test_prepare(&p, &(struct test_case){.type = _i ? MM67_BF16 : MM67_F64,
                                         .m = 70,
                                         .n = 90,
                                         .k = 50,
                                         .batch = 3,
                                         .alpha = 2,
                                         .beta = -1,
                                         .device_alpha = true,
                                         .device_beta = true,
                                         .b.by_pointers = true,
                                         .c.by_pointers = true});
    cudaGraph_t graph;
    ck_assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    void *const a = move_into_graph(&p.a, stream), *const rest =
                                                       move_into_graph(&p.indirect, stream);
    ck_assert_ok(test_product_run(&p));
    ck_assert_cuda(cudaFreeAsync(a, stream));
    ck_assert_cuda(cudaFreeAsync(rest, stream));
    ck_assert_cuda(cudaStreamEndCapture(stream, &graph));
    replay_once(&p, graph);
    test_assert_right(&p);
    test_product_release(&p);
}
END_TEST

/* Each capture is its context's first call. */
START_TEST(first_calls_can_be_captured)
{
    cudaStream_t stream = _i ? cudaStreamPerThread : new_stream();
    for (int path = 0; path < PATHS; path++) {
        struct test_case spec = path_case(path);
        assert_graph_replays(&spec, stream);
        spec.workspace = true;
        if (path <= PATH_DEEP)
            assert_graph_replays(&spec, stream);
    }
}
END_TEST

enum { THREADS = 16, CALLS_A_ROUND = 20 };

struct worker {
    struct test_product product;
    pthread_barrier_t *start;
    int index;
    bool right;
};

static void *multiply_in_rounds(void *argument)
{
    struct worker *w = argument;
    struct test_product *p = &w->product;
    w->right = true;
    for (int round = 0; round < 4; round++) {
        /* All threads race for the same kernels and the pool first, then mix. */
        struct test_case spec = path_case(round ? (w->index + 5 * round) % PATH_SPLIT : PATH_ODD);
        spec.seed = (uint64_t)w->index;
        spec.a.on_host = round == 3 && w->index % 2;
        mm67_status status = test_product_place(p, &spec);
        if (status == MM67_OK)
            status = test_product_fill(p);
        pthread_barrier_wait(w->start);
        for (int call = 0; call < CALLS_A_ROUND && status == MM67_OK; call++)
            status = test_product_run(p);
        if (status == MM67_OK)
            status = test_product_fetch(p);
        if (status != MM67_OK)
            (void)fprintf(stderr, "thread %d: %s\n", w->index, mm67_last_error());
        w->right &= status == MM67_OK && test_product_verify(p, stderr);
    }
    test_product_release(p);
    return NULL;
}

START_TEST(threads_share_a_context)
{
    static struct worker workers[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){
            {.ctx = test_context(), .options.stream = new_stream()}, &start, i, false};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, multiply_in_rounds, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        ck_assert_msg(workers[i].right, "thread %d went wrong; the details are on stderr", i);
    pthread_barrier_destroy(&start);
}
END_TEST

static void linger(void *unused)
{
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}

/* Returns NULL if a call fails. */
static void *enqueue_and_end(void *product)
{
    cudaSetDevice(test_device());
    bool ok = cudaLaunchHostFunc(cudaStreamPerThread, linger, NULL) == cudaSuccess;
    for (int call = 0; call < CALLS_A_ROUND && ok; call++)
        ok = test_product_run(product) == MM67_OK;
    return ok ? product : NULL;
}

START_TEST(work_outlives_its_thread)
{
    static struct test_product products[THREADS / 2];
    pthread_t threads[THREADS / 2];
    use_test_device();
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < THREADS / 2; i++) {
            const struct test_case spec = path_case(i % 2 ? PATH_ODD : PATH_SPLIT);
            products[i].ctx = test_context();
            products[i].options.stream = cudaStreamPerThread;
            test_prepare(&products[i], &spec);
        }
        for (int i = 0; i < THREADS / 2; i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, enqueue_and_end, &products[i]), 0);
        for (int i = 0; i < THREADS / 2; i++) {
            void *result = NULL;
            pthread_join(threads[i], &result);
            ck_assert_ptr_nonnull(result);
        }
        ck_assert_cuda(cudaDeviceSynchronize());
        for (int i = 0; i < THREADS / 2; i++)
            test_assert_right(&products[i]);
    }
}
END_TEST

START_TEST(work_outlives_its_context)
{
    struct test_product p = {.options.stream = new_stream()};
    const struct test_case spec = path_case(PATH_DEEP);
    ck_assert_ok(mm67_context_create(&p.ctx, test_device()));
    test_prepare(&p, &spec);
    ck_assert_cuda(cudaLaunchHostFunc(p.options.stream, linger, NULL));
    for (int call = 0; call < 200; call++)
        ck_assert_ok(test_product_run(&p));
    mm67_context_destroy(p.ctx);
    p.ctx = test_context();
    test_assert_right(&p);
    test_product_release(&p);
}
END_TEST

/* Of the kernel with the most shared memory, which is the one that multiplies. */
static unsigned blocks_of_main_kernel(cudaGraph_t graph)
{
    cudaGraphNode_t nodes[16];
    size_t count = TEST_COUNT(nodes);
    struct cudaKernelNodeParams largest = {0};
    ck_assert_cuda(cudaGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        enum cudaGraphNodeType type;
        struct cudaKernelNodeParams params;
        ck_assert_cuda(cudaGraphNodeGetType(nodes[i], &type));
        if (type != cudaGraphNodeTypeKernel)
            continue;
        ck_assert_cuda(cudaGraphKernelNodeGetParams(nodes[i], &params));
        if (params.sharedMemBytes >= largest.sharedMemBytes)
            largest = params;
    }
    return largest.gridDim.x * largest.gridDim.y * largest.gridDim.z;
}

/* The Hopper kernels and the general one promise a block for each SM that they may use. */
START_TEST(max_sms_limits_the_grid)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    struct test_case spec = {.type = MM67_BF16, .m = 2048, .n = 2048, .k = 512, .alpha = 1};
    mm67_gemm_info info;
    int tested = 0;
    for (int i = 0; (spec.kernel = mm67_kernel_name(p.ctx, i)); i++) {
        ck_assert_ok(test_product_place(&p, &spec));
        if ((strncmp(spec.kernel, "sm90", 4) != 0 && strncmp(spec.kernel, "general", 7) != 0) ||
            test_product_query(&p, &info) != MM67_OK)
            continue;
        for (p.options.max_sms = 1; p.options.max_sms <= 4; p.options.max_sms++) {
            cudaGraph_t graph = capture(&p);
            const unsigned blocks = blocks_of_main_kernel(graph);
            ck_assert_msg(blocks >= 1 && blocks <= (unsigned)p.options.max_sms,
                          "%s starts %u blocks for max_sms %d", spec.kernel, blocks,
                          p.options.max_sms);
            ck_assert_cuda(cudaGraphDestroy(graph));
            tested++;
        }
    }
    ck_assert_int_gt(tested, 0);
    test_product_release(&p);
}
END_TEST

void add_stream_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "streams");
    tcase_add_loop_test(tcase, calls_enqueue_on_their_stream, 0, 2);
    tcase_add_test(tcase, a_product_sees_the_one_before);
    tcase_add_loop_test(tcase, first_calls_can_be_captured, 0, 2);
    tcase_add_loop_test(tcase, operands_may_be_memory_of_the_graph, 0, 2);
    tcase_add_test(tcase, threads_share_a_context);
    tcase_add_test(tcase, work_outlives_its_thread);
    tcase_add_test(tcase, work_outlives_its_context);
    tcase_add_test(tcase, max_sms_limits_the_grid);
}
