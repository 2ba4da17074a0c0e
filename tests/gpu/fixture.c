#include "gpu/fixture.h"

#include "device/launch.h"
#include "plan/config.h"

const char *split_kernel(void)
{
    struct test_product p = {.ctx = test_context()};
    struct test_case spec = {.type = MM67_F32, .m = 256, .n = 256, .k = 1024, .alpha = 1};
    mm67_gemm_info info;
    for (int i = 0; (spec.kernel = mm67_kernel_name(p.ctx, i)); i++) {
        ck_assert_ok(test_product_place(&p, &spec));
        if (test_product_query(&p, &info) == MM67_OK)
            continue;
        p.options.precision = MM67_PRECISION_SPLIT;
        if (test_product_query(&p, &info) == MM67_OK)
            break;
    }
    test_product_release(&p);
    return spec.kernel;
}

/* A name that is in no table is left to fail. */
static bool has_kernel_of(const char *text)
{
    struct mm67_config config;
    return mm67_config_parse(&config, target_of(test_context()), text) == MM67_OK ||
           !strstr(mm67_last_error(), " needs ");
}

struct test_case path_case(int path)
{
    static const struct test_case cases[PATHS] = {
        [PATH_PLAIN] = {.type = MM67_BF16, .m = 256, .n = 192, .k = 320},
        [PATH_ODD] = {"mma_f16_64x64x64", .type = MM67_F16, .m = 251, .n = 259, .k = 1021},
        [PATH_DEEP] = {"fma_f32_128x128x16,tailk4", .type = MM67_F32, .m = 96, .n = 128, .k = 256},
        {.type = MM67_F16, .m = 251, .n = 259, .k = 1021},
        {.type = MM67_BF16, .c_type = MM67_F32, .m = 64, .n = 128, .k = 8192},
        {.type = MM67_BF16, .m = 4, .n = 1024, .k = 2048, .b.col_major = true},
        {.type = MM67_F16,
         .m = 200,
         .n = 136,
         .k = 96,
         .bias.extent = TEST_PER_COL,
         .row_scale.extent = TEST_PER_ROW,
         .activation = MM67_ACTIVATION_SILU},
        {.type = MM67_F32, .m = 200, .n = 136, .k = 300, .c.col_major = true},
        {.type = MM67_F32, .m = 96, .n = 128, .k = 6000},
        {.type = MM67_F32, .m = 192, .n = 128, .k = 1024, .precision = MM67_PRECISION_TF32},
        {.type = MM67_F64, .m = 16, .n = 16, .k = 16, .batch = 100},
        {.type = MM67_F64, .m = 100, .n = 130, .k = 3000, .a.col_major = true},
        {.type = MM67_F8E4M3, .c_type = MM67_BF16, .m = 128, .n = 256, .k = 1024},
        {.type = MM67_I8, .m = 128, .n = 128, .k = 4096, .b.col_major = true},
        [PATH_SPLIT] =
            {.type = MM67_F32, .m = 256, .n = 128, .k = 1024, .precision = MM67_PRECISION_SPLIT},
    };
    struct test_case spec =
        path >= PATH_HOPPER && path < PATH_SPLIT ? hopper_paths[path - PATH_HOPPER] : cases[path];
    spec.alpha = 1;
    spec.seed = (uint64_t)path;
    if (path == PATH_SPLIT)
        spec.kernel = split_kernel();
    else if (spec.kernel && !has_kernel_of(spec.kernel))
        spec.kernel = NULL;
    return spec;
}

void prepare_path(struct test_product *p, struct test_case spec)
{
    mm67_gemm_info info;
    if (test_product_place(p, &spec) == MM67_ERROR_UNSUPPORTED ||
        test_product_query(p, &info) == MM67_ERROR_UNSUPPORTED)
        spec.kernel = NULL;
    test_prepare(p, &spec);
}

struct test_case with_types(struct test_case spec, int set)
{
    static const struct {
        mm67_type type, c_type;
        int32_t precision;
    } sets[TYPE_SETS] = {
        {MM67_BF16, MM67_BF16, 0},
        {MM67_F16, MM67_F32, 0},
        {MM67_F32, MM67_F32, MM67_PRECISION_DEFAULT},
        {MM67_F32, MM67_F32, MM67_PRECISION_SPLIT},
        {MM67_F32, MM67_F32, MM67_PRECISION_TF32},
        {MM67_F64, MM67_F64, 0},
        {MM67_F8E4M3, MM67_BF16, 0},
        {MM67_F8E5M2, MM67_F32, 0},
        {MM67_I8, MM67_I32, 0},
        {MM67_I8, MM67_F16, 0},
    };
    spec.type = sets[set].type;
    spec.c_type = sets[set].c_type;
    spec.precision = sets[set].precision;
    spec.alpha = 1;
    return spec;
}

void use_test_device(void)
{
    ck_assert_cuda(cudaSetDevice(test_device()));
}

cudaStream_t new_stream(void)
{
    cudaStream_t stream = NULL;
    use_test_device();
    ck_assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

cudaGraph_t capture(const struct test_product *p)
{
    cudaGraph_t graph = NULL;
    ck_assert_cuda(cudaStreamBeginCapture(p->options.stream, cudaStreamCaptureModeGlobal));
    ck_assert_ok(test_product_run(p));
    ck_assert_cuda(cudaStreamEndCapture(p->options.stream, &graph));
    return graph;
}

void replay_once(const struct test_product *p, cudaGraph_t graph)
{
    cudaGraphExec_t replay;
    ck_assert_cuda(cudaGraphInstantiate(&replay, graph, 0));
    ck_assert_cuda(cudaGraphLaunch(replay, p->options.stream));
    ck_assert_ok(mm67_wait(p->ctx, p->options.stream));
    ck_assert_cuda(cudaGraphExecDestroy(replay));
    ck_assert_cuda(cudaGraphDestroy(graph));
}

void run_in_panels(const struct test_product *p, unsigned axes, int64_t edge)
{
    struct mm67_plan plan = {.scratch = 256 << 20};
    const struct mm67_planner planner = {*target_of(p->ctx), NULL, p->options.kernel};
    const struct mm67_problem problem = problem_of(p);
    axes &= ~mm67_whole_axes(&problem);
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++)
        plan.panels.edge[axis] = !(axes >> axis & 1)       ? mm67_extent_of(&problem, axis)
                                 : axis == MM67_AXIS_BATCH ? 2
                                                           : edge;
    mm67_partition_count(&plan.panels, &problem);
    void *scratch = NULL;
    use_test_device();
    ck_assert_ok(mm67_alloc(p->ctx, &scratch, plan.scratch));
    ck_assert_cuda(cudaMemset(scratch, 0xff, plan.scratch));
    ck_assert_ok(mm67_plan_run(&plan, &planner, &problem, scratch,
                               &(struct mm67_launcher){mm67_launch, NULL}));
    ck_assert_ok(mm67_wait(p->ctx, NULL));
    ck_assert_ok(mm67_free(p->ctx, scratch));
}

void fetch_c(struct test_product *p)
{
    ck_assert_ok(mm67_copy(p->ctx, p->c.after, p->c.device, p->c.bytes, p->options.stream));
}
