/* The race's method, on a simulated driver whose clock moves only by the contenders' set costs. */
#include <math.h>
#include <stdlib.h>

#include "bench/driver.h"
#include "bench/fixture.h"
#include "support/data.h"

static const struct bench_epilogue plain = {0};
static const struct bench_method method = {.rounds = 15, .graph_us = 8000};

static const double empty_us = 0.8;

enum { LAUNCH_US = 4, MAX_REPLAYS = 200, SPELL = 13 };

/* A contender's state. */
struct runner {
    double us;
    double overlap;   /* what it saves straight after another product */
    bool fails, idle; /* its call returns an error; it writes nothing */
};

struct graph {
    const struct bench_contender *contender;
    int launches, empties;
    double us;
    bool after_product;
    bool writes_first_set;
    const void *last_a;
};

static struct {
    const struct bench_product *product;
    double clock;
    struct graph *capture;
    int live;     /* graphs and events */
    double stall; /* added to the first timed call */
    double swing; /* the slowdown of every other spell of replays */
    int replays;
    struct graph log[MAX_REPLAYS];
} sim;

static bool enqueue(const struct bench_contender *self, const struct bench_operands *x)
{
    const struct runner *runner = self->state;
    struct graph *graph = sim.capture;

    if (graph) {
        ck_assert_ptr_ne(x->a.data, graph->last_a);
        graph->contender = self;
        graph->launches++;
        graph->us += runner->us - (graph->after_product ? runner->overlap : 0);
        graph->after_product = true;
        graph->last_a = x->a.data;
        graph->writes_first_set |= x->c.data == sim.product->first.c.data && !runner->idle;
    } else {
        sim.clock += LAUNCH_US + runner->us;
        if (sim.live > 0) {
            sim.clock += sim.stall;
            sim.stall = 0;
        }
    }
    return !runner->fails;
}

static void *create(size_t size)
{
    sim.live++;
    return test_calloc(1, size);
}

static int destroy(void *object)
{
    sim.live--;
    free(object);
    return 0;
}

static int begin_capture(void *stream, int mode)
{
    (void)stream, (void)mode;
    ck_assert_ptr_null(sim.capture);
    sim.capture = create(sizeof *sim.capture);
    return 0;
}

static int end_capture(void *stream, void **graph)
{
    (void)stream;
    *graph = sim.capture;
    sim.capture = NULL;
    return 0;
}

static int instantiate(void **executable, void *graph, unsigned long long flags)
{
    (void)flags;
    *executable = memcpy(create(sizeof(struct graph)), graph, sizeof(struct graph));
    return 0;
}

static int launch(void *executable, void *stream)
{
    const struct graph *graph = executable;

    (void)stream;
    ck_assert_int_lt(sim.replays, MAX_REPLAYS);
    sim.log[sim.replays++] = *graph;
    sim.clock += LAUNCH_US + graph->us * (sim.replays / SPELL % 2 ? 1 + sim.swing : 1);
    if (graph->writes_first_set)
        multiply(sim.product, &sim.product->first, plain);
    return 0;
}

static int load_module(void **module, const void *image)
{
    *module = strstr(image, ".entry ");
    return !*module;
}

static int find_function(void **function, void *module, const char *name)
{
    *function = strstr(module, name);
    return !*function;
}

static int launch_kernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, void *stream, void **arguments, void **extra)
{
    (void)stream;
    ck_assert(function && !shared_bytes && !arguments && !extra);
    ck_assert(grid_x * grid_y * grid_z * block_x * block_y * block_z == 1);
    if (sim.capture) {
        sim.capture->empties++;
        sim.capture->us += empty_us;
        sim.capture->after_product = false;
    } else {
        sim.clock += LAUNCH_US + empty_us;
    }
    return 0;
}

static int create_event(void **event, unsigned flags)
{
    (void)flags;
    *event = create(sizeof(double));
    return 0;
}

static int record(void *event, void *stream)
{
    (void)stream;
    *(double *)event = sim.clock;
    return 0;
}

static int elapsed(float *ms, void *start, void *end)
{
    *ms = (float)((*(double *)end - *(double *)start) / 1e3);
    return 0;
}

static int fill(void *data, unsigned char value, size_t bytes, void *stream)
{
    (void)stream;
    memset(data, value, bytes);
    return 0;
}

static void simulate(void)
{
    open_rig();
    rig.gpu = true;
    bench_cu = (struct bench_driver){
        .module_load = load_module,
        .module_function = find_function,
        .launch = launch_kernel,
        .begin_capture = begin_capture,
        .end_capture = end_capture,
        .graph_instantiate = instantiate,
        .graph_destroy = destroy,
        .graph_launch = launch,
        .executable_destroy = destroy,
        .event_create = create_event,
        .event_destroy = destroy,
        .event_record = record,
        .event_elapsed = elapsed,
        .memset_async = fill,
    };
    memset(&sim, 0, sizeof sim);
    sim.product = make_product("f32", "8", "nn", 1, plain);
}

/* Those from `first_peer` on are peers. */
static void race_by(const struct bench_method *how, struct bench_contender *all,
                    const struct runner *runners, int count, int first_peer)
{
    for (int i = 0; i < count; i++)
        all[i] = (struct bench_contender){
            .name = "simulated", .enqueue = enqueue, .state = &runners[i], .peer = i >= first_peer};
    ck_assert(bench_race(sim.product, how, all, count));
    ck_assert_int_eq(sim.live, 0);
}

static void race(struct bench_contender *all, const struct runner *runners, int count,
                 int first_peer)
{
    race_by(&method, all, runners, count, first_peer);
}

START_TEST(times_are_those_of_one_product)
{
    const struct runner runners[] = {{.us = 5}, {.us = 300}, {.us = 50000}};
    struct bench_contender all[3];

    race(all, runners, 3, 3);
    for (int i = 0; i < 3; i++) {
        ck_assert(!all[i].out && all[i].verdict.correct);
        ck_assert_double_eq_tol(all[i].us, runners[i].us, runners[i].us * 1e-3);
    }
}

START_TEST(an_empty_kernel_keeps_products_apart_and_is_not_counted)
{
    const struct runner runners[] = {{.us = 5, .overlap = 1}, {.us = 4.5}};
    const bool separated = _i;
    struct bench_method how = method;
    struct bench_contender all[2];

    if (separated) {
        ck_assert(bench_separate_products(&how, &rig));
        ck_assert_double_eq_tol(how.empty_us, empty_us, 0.01);
    }
    race_by(&how, all, runners, 2, 1);
    ck_assert_double_eq_tol(all[0].us, separated ? 5 : 4, 0.01);
    ck_assert_double_eq_tol(all[1].us, 4.5, 0.01);
    for (int i = sim.replays - 2 * how.rounds; i < sim.replays; i++)
        ck_assert_int_eq(sim.log[i].empties, separated ? sim.log[i].launches : 0);
}

START_TEST(rounds_interleave_graphs_of_the_set_length)
{
    const struct runner runners[] = {{.us = 10}, {.us = 30}};
    struct bench_contender all[2];
    int led = 0;

    race(all, runners, 2, 1);
    for (int round = 1; round <= method.rounds; round++) {
        const struct graph *pair = &sim.log[sim.replays - 2 * round];
        ck_assert_ptr_ne(pair[0].contender, pair[1].contender);
        ck_assert_double_eq_tol(pair->launches * pair->contender->us, method.graph_us, 100);
        led += pair->contender == &all[0];
    }
    ck_assert(led > 0 && led < method.rounds);
}

/* Plain medians fall on different sides of the swing. */
START_TEST(levelling_tells_like_contenders_apart_under_a_swinging_clock)
{
    const struct runner runners[] = {
        {.us = 100}, {.us = 101}, {.us = 102}, {.us = 103}, {.us = 104}};
    const struct bench_method levelled = {
        .rounds = method.rounds, .graph_us = method.graph_us, .levelled = true};
    struct bench_contender all[TEST_COUNT(runners)];

    sim.swing = 0.2;
    race_by(_i ? &levelled : &method, all, runners, TEST_COUNT(all), TEST_COUNT(all));
    double worst = 0;
    for (int i = 1; i < TEST_COUNT(all); i++)
        worst = fmax(worst, fabs(all[i].us / all[0].us - runners[i].us / runners[0].us));
    ck_assert(_i ? worst < 1e-3 : worst > 0.1);
}

/* The host stalls on one peer's first timed call, and each in turn is the best. */
START_TEST(the_fastest_peer_is_kept)
{
    struct runner runners[] = {{.us = 9},
                               {.us = 6.1},
                               {.us = 6.2},
                               {.us = 6.3},
                               {.us = 6.4},
                               {.us = 20},
                               {.us = 1, .fails = true}};
    struct bench_contender all[TEST_COUNT(runners)];
    int kept = 0;

    runners[_i].us = 6;
    sim.stall = 5000;
    race(all, runners, TEST_COUNT(all), 0);
    ck_assert_ptr_eq(bench_best_peer(all, TEST_COUNT(all)), &all[_i]);
    for (int i = 0; i < TEST_COUNT(all); i++)
        kept += !all[i].out;
    ck_assert_int_eq(kept, 3);
}

START_TEST(no_contender_is_credited_with_anothers_result)
{
    const struct runner runners[] = {{.us = 10}, {.us = 1, .idle = true}, {.us = 1, .fails = true}};
    struct bench_contender all[3];

    race(all, runners, 3, 3);
    ck_assert(all[0].verdict.correct);
    ck_assert(!all[1].out && !all[1].verdict.correct);
    ck_assert(all[2].out);
    ck_assert_ptr_null(bench_best_peer(all, 3));
}

int main(void)
{
    Suite *suite = suite_create("bench race");
    TCase *tests = test_add_tcase(suite, "simulated");

    tcase_add_checked_fixture(tests, simulate, close_rig);
    tcase_add_test(tests, times_are_those_of_one_product);
    tcase_add_loop_test(tests, an_empty_kernel_keeps_products_apart_and_is_not_counted, 0, 2);
    tcase_add_test(tests, rounds_interleave_graphs_of_the_set_length);
    tcase_add_loop_test(tests, levelling_tells_like_contenders_apart_under_a_swinging_clock, 0, 2);
    tcase_add_loop_test(tests, the_fastest_peer_is_kept, 0, 6);
    tcase_add_test(tests, no_contender_is_credited_with_anothers_result);
    return test_run(suite);
}
