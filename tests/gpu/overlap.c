/* Which kernels a captured product is allowed to overlap. */
#include "device/runtime.h"
#include "gpu/fixture.h"

#if CUDA_VERSION >= 12030
#define DRIVER(name, form) ((__typeof__(form) *)mm67_driver_function(#name, 12030))

enum before { PLAIN_KERNEL, OVERLAPPING_KERNEL, PRODUCT, PRODUCT_BESIDE_ANOTHER, BEFORES };

static CUfunction load_empty_kernel(void)
{
    static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry empty()\n{\nret;\n}\n";
    CUmodule module;
    CUfunction kernel;
    ck_assert_int_eq(DRIVER(cuModuleLoadData, cuModuleLoadData)(&module, ptx), 0);
    ck_assert_int_eq(DRIVER(cuModuleGetFunction, cuModuleGetFunction)(&kernel, module, "empty"), 0);
    return kernel;
}

static void launch(CUfunction kernel, cudaStream_t stream, bool overlaps)
{
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &attribute, overlaps};
    ck_assert_cuda(mm67_cuda.launch(&config, kernel, NULL, NULL));
}

static int programmatic_edges(cudaGraph_t graph, size_t expected)
{
    CUgraphNode from[8], to[8];
    CUgraphEdgeData edges[8];
    size_t count = TEST_COUNT(edges);
    int found = 0;
    ck_assert_int_eq(DRIVER(cuGraphGetEdges, cuGraphGetEdges_v2)(graph, from, to, edges, &count),
                     0);
    ck_assert_uint_eq(count, expected);
    for (size_t i = 0; i < count; i++)
        found += edges[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    return found;
}

/* The graph is a plain kernel, the one in question, and a product. */
START_TEST(a_captured_product_overlaps_only_what_releases_it)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    test_prepare(&p, &(struct test_case){.type = MM67_F32,
                                         .m = 70,
                                         .n = 90,
                                         .k = 16,
                                         .alpha = 1,
                                         .kernel = "fma_f32_128x128x16"});
    ck_assert_msg(mm67_cuda.node_edges, "this test needs a driver for CUDA 12.3");
    const bool can_overlap = target_of(p.ctx)->code_arch >= 90,
               other_overlaps = can_overlap && _i == OVERLAPPING_KERNEL;
    CUfunction empty = load_empty_kernel();
    cudaStream_t side = new_stream();
    cudaGraph_t graph;
    ck_assert_cuda(cudaStreamBeginCapture(p.options.stream, cudaStreamCaptureModeRelaxed));
    launch(empty, p.options.stream, false);
    if (_i >= PRODUCT)
        ck_assert_ok(test_product_run(&p));
    else
        launch(empty, p.options.stream, other_overlaps);
    if (_i == PRODUCT_BESIDE_ANOTHER) {
        struct test_product beside = p;
        beside.options.stream = side;
        ck_assert_cuda(cudaGraphDestroy(capture(&beside)));
    }
    ck_assert_ok(test_product_run(&p));
    ck_assert_cuda(cudaStreamEndCapture(p.options.stream, &graph));

    ck_assert_int_eq(programmatic_edges(graph, 2),
                     other_overlaps + (can_overlap && _i != PLAIN_KERNEL));
    replay_once(&p, graph);
    test_assert_right(&p);
    test_product_release(&p);
}
END_TEST

/* The graph is a product that wants neighbouring SMs, the same again, and one that does not. */
START_TEST(a_grid_that_waits_for_an_idle_card_still_releases_the_next)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    if (!target_of(p.ctx)->sm90a) {
        puts("SKIP: in part, as only the Hopper kernel waits for an idle card");
        return;
    }
    test_prepare(&p, &(struct test_case){.type = MM67_BF16,
                                         .m = 328,
                                         .n = 328,
                                         .k = 3072,
                                         .alpha = 1,
                                         .kernel = "sm90_bf16_64x64x64,c1x1"});
    cudaGraph_t graph;
    ck_assert_cuda(cudaStreamBeginCapture(p.options.stream, cudaStreamCaptureModeRelaxed));
    ck_assert_ok(test_product_run(&p));
    ck_assert_ok(test_product_run(&p));
    p.options.kernel = "sm90_bf16_64x64x64,c2x1";
    ck_assert_ok(test_product_run(&p));
    ck_assert_cuda(cudaStreamEndCapture(p.options.stream, &graph));

    ck_assert_int_eq(programmatic_edges(graph, 2), 1);
    replay_once(&p, graph);
    test_assert_right(&p);
    test_product_release(&p);
}
END_TEST
#endif

void add_overlap_tests(Suite *suite)
{
#if CUDA_VERSION >= 12030
    TCase *tcase = test_add_tcase(suite, "overlap");
    tcase_add_loop_test(tcase, a_captured_product_overlaps_only_what_releases_it, 0, BEFORES);
    tcase_add_test(tcase, a_grid_that_waits_for_an_idle_card_still_releases_the_next);
#else
    (void)suite;
#endif
}
