/* The tests of products.c, and each kernel for 4-bit weights in its configs. */
#include "api/normalise.h"
#include "base/packed.h"
#include "gpu/fixture.h"
#include "packed/case.h"
#include "plan/config.h"
#include "plan/placeholder.h"
#include "plan/select.h"
#include "plan/table.h"

#include <fnmatch.h>
#include <stdlib.h>

static struct mm67_problem problem_of_packed(const struct packed_product *p)
{
    struct mm67_problem problem, blank;
    mm67_normalise(&problem, &(struct mm67_arguments){
                                 p->options.device_alpha ? 1 : p->spec.alpha,
                                 p->options.device_beta ? 1 : p->spec.beta, &p->arrays[A].view,
                                 &p->b, &p->arrays[p->spec.apart ? OLD : C].view, p->options});
    mm67_fold_batch(&problem);
    mm67_placeholders_for(&blank, &problem);
    return blank;
}

struct choice {
    uint64_t state;
    int64_t seen;
    char text[MM67_CONFIG_TEXT];
};

/* Each config is as likely as any other to be the last that is kept. */
static void choose(void *user, const struct mm67_config *config, double microseconds)
{
    struct choice *choice = user;
    (void)microseconds;
    if (test_random_below(&choice->state, ++choice->seen) == 0)
        mm67_config_print(choice->text, config);
}

static bool check_configs(const struct mm67_kernel *kernel, uint64_t seed)
{
    enum { CONFIGS = 3 };
    struct packed_case spec = seed % 2 ? draw_case(seed, 2 * kernel->tile_m + 8, 400, 300)
                                       : draw_case(seed, kernel->tile_m + 8, 48, 4500);
    if (kernel->needs_sm90a) { /* which takes only groups, or none */
        spec.grouped = kernel->accepts & MM67_GROUPED;
        spec.shares_b &= !spec.grouped;
        spec.batch = spec.grouped ? spec.batch : mm67_min(spec.batch, 2);
    }
    struct choice choice = {.state = seed};
    struct packed_product p;
    packed_fill(&p, &spec);
    packed_send(&p);
    p.options.max_sms = seed % 3 ? 0 : 2 + (int32_t)(seed % 5);
    const struct mm67_problem problem = problem_of_packed(&p);
    const struct mm67_inquiry all = {kernel, true, .observe = choose, .user = &choice};
    bool takes = true;
    for (int i = 0; i < CONFIGS && takes; i++) {
        struct mm67_plan plan = {.count = 0};
        choice.seen = 0;
        takes = mm67_select(&plan, &problem, target_of(test_context()), &all) == MM67_OK;
        p.spec.kernel = p.options.kernel = choice.text;
        if (takes) {
            ck_assert_ok(packed_run(&p));
            packed_judge(&p);
        }
    }
    packed_release(&p);
    return takes;
}

START_TEST(each_kernel_is_right_in_random_configs)
{
    const char *pattern = getenv("MM67_TEST_KERNELS");
    const int wanted = getenv("MM67_TEST_SMALL") ? 3 : 12;
    const struct mm67_kernel *kernel;
    int kernels = 0;
    for (int i = 0; (kernel = mm67_kernel_at(target_of(test_context()), i)); i++) {
        if (!(kernel->b_types & MM67_PACKED_B_TYPES) ||
            (pattern && fnmatch(pattern, kernel->name, 0)))
            continue;
        int ran = 0;
        for (int draw = 0; ran < wanted && draw < 20 * wanted; draw++)
            ran += check_configs(kernel, 1000 * (uint64_t)i + (uint64_t)draw);
        ck_assert_msg(ran == wanted, "%s took only %d products", kernel->name, ran);
        kernels++;
    }
    ck_assert_int_gt(kernels, 0);
}
END_TEST

/* A dense kernel gets the weights decoded; with little scratch, a panel at a time. */
START_TEST(decoded_weights_are_right)
{
    const int64_t limit = limit_scratch(test_context(), _i ? 300 << 10 : 1 << 30);
    for (uint64_t seed = 300; seed < 330; seed++) {
        struct packed_case spec = draw_case(seed, 20, 700, 1000);
        spec.flags &= ~(uint32_t)MM67_FLAG_BATCH_INVARIANT;
        spec.kernel = "general_f32";
        packed_check(&spec);
    }
    limit_scratch(test_context(), limit);
}
END_TEST

/* A garbage collector may free other weights at any time. */
START_TEST(a_graph_replays_and_survives_a_free)
{
    struct packed_case spec = draw_case(1, 40, 200, 900);
    struct packed_product p, other;
    packed_fill(&p, &spec);
    packed_fill(&other, &spec);
    packed_send(&p);
    packed_send(&other);
    cudaStream_t stream = p.options.stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    ck_assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    ck_assert_ok(mm67_gemm(test_context(), spec.alpha, &p.arrays[A].view, &p.b, spec.beta,
                           &p.arrays[spec.apart ? OLD : C].view, &p.options));
    ck_assert_ok(mm67_packed_free(test_context(), &other.b));
    ck_assert_cuda(cudaStreamEndCapture(stream, &graph));
    ck_assert_cuda(cudaGraphInstantiate(&runnable, graph, 0));
    ck_assert_cuda(cudaGraphLaunch(runnable, stream));
    ck_assert_cuda(cudaStreamSynchronize(stream));
    packed_judge(&p);
    ck_assert_cuda(cudaGraphExecDestroy(runnable));
    ck_assert_cuda(cudaGraphDestroy(graph));
    ck_assert_cuda(cudaStreamDestroy(stream));
    packed_release(&p);
    packed_release(&other);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("packed");
    add_product_tests(suite);
    add_refusal_tests(suite);
    tcase_add_test(test_add_tcase(suite, "kernels"), each_kernel_is_right_in_random_configs);
    TCase *recipes = test_add_tcase(suite, "recipes");
    tcase_add_loop_test(recipes, decoded_weights_are_right, 0, 2);
    tcase_add_test(recipes, a_graph_replays_and_survives_a_free);
    return test_run_on_gpus(suite);
}
