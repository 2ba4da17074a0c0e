/* Each way to call for an emulated product: layouts, structures, scalars, panels, graphs, host
 * operands and epilogues. */
#include "emulated/gpu.h"
#include "level3/case.h"
#include "support/data.h"

#include <math.h>

enum { LEAST = 256, SAMPLE = 23 };

/* Any case, with extents from LEAST to about `most`, F64 or CF64, and inputs that lie in one piece.
 */
static struct level3_case enlarged(struct level3_case c, int64_t most)
{
    c.type = mm67_is_complex(c.type) ? MM67_CF64 : MM67_F64;
    c.m = most - c.m % (most - LEAST);
    c.n = most - c.n % (most - LEAST);
    c.k = most - c.k % (most - LEAST);
    c.batch = c.batch > 1 ? 2 : 1;
    c.alpha = c.alpha == 0 ? 3 : c.alpha;
    c.data = c.data == NEARLY_REAL && c.seed % 3 ? NORMAL : c.data;
    c.layouts[A].pointers = c.layouts[B].pointers = false;
    c.layouts[C].pointers &= c.operation == MM67_GEMM;
    c.precision = MM67_PRECISION_EMULATED;
    c.sample = SAMPLE;
    return c;
}

/* One that a kernel may be named for, since no part of it is too small. */
static struct level3_case forced(uint64_t seed, int64_t most)
{
    struct level3_case c = enlarged(level3_draw(MM67_GEMM, seed, 300), most);
    c.kernel = emulating_kernel((int)(seed / 4 % WAYS));
    return c;
}

static bool emulates(const struct level3_call *call)
{
    mm67_gemm_info info;
    ck_assert_ok(level3_query(call, &info));
    return is_emulating(info.kernel);
}

START_TEST(layouts_structures_and_scalars)
{
    for (uint64_t seed = 0; seed < (level3_is_small() ? 2 : 12); seed++) {
        const struct level3_case c = forced(100 * (uint64_t)_i + 3 * seed, 330);
        level3_check(&c);
    }
}
END_TEST

/* 12 MB hold two or three panels of each operand of a real product. */
START_TEST(little_scratch_makes_panels)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct level3_case c = forced(1000 * (uint64_t)_i + 3 * seed, 1100);
        struct level3_call call;
        mm67_gemm_info info;
        c.layouts[A].structure &= MM67_CONJUGATE;
        c.layouts[B].structure &= MM67_CONJUGATE;
        c.k = seed % 2 ? 300 : 800;
        c.batch = 1;
        c.sample = 101;
        const int64_t bytes = (int64_t)mm67_type_size(c.type) << 20;
        const int64_t limit = limit_scratch(test_context(), bytes);
        level3_prepare(&call, &c);
        ck_assert_ok(level3_query(&call, &info));
        ck_assert_uint_le(info.workspace_size, (uint64_t)bytes);
        ck_assert_ok(level3_run(&call));
        level3_judge(&call);
        limit_scratch(test_context(), limit);
    }
}
END_TEST

/* The last panel of each operand has one line, and so has the last stair of a triangle. */
START_TEST(a_panel_may_have_one_line)
{
    static const uint32_t structures[] = {0, MM67_LOWER, MM67_UPPER};
    const int64_t limit = limit_scratch(test_context(), 6 << 20);
    level3_check(&(struct level3_case){MM67_GEMM, MM67_F64, 513, 513, 384, .alpha = 1, .beta = 2,
                                       .layouts[C].structure = structures[_i % 3], .data = NORMAL,
                                       .sample = 7, .precision = MM67_PRECISION_EMULATED,
                                       .kernel = emulating_kernel(_i / 3)});
    limit_scratch(test_context(), limit);
}
END_TEST

START_TEST(a_named_kernel_takes_the_least_products)
{
    for (int i = 0; i < 8; i++)
        level3_check(&(struct level3_case){MM67_GEMM, i & 1 ? MM67_CF64 : MM67_F64, i & 2 ? 1 : 130,
                                           i & 4 ? 1 : 67, LEAST, .alpha = 1, .data = NORMAL,
                                           .precision = MM67_PRECISION_EMULATED,
                                           .kernel = emulating_kernel(_i)});
}
END_TEST

/* Inside solves and the tiles of host operands too. */
START_TEST(the_planner_emulates_what_gains)
{
    const struct mm67_target before = pretend_slow_f64(_i / 2 % 2);
    const enum mm67_operation operation = _i / 4;
    const bool on_host = _i % 2;
    int emulated = 0;
    for (uint64_t seed = 0; seed < (operation == MM67_GEMM ? 4 : 2); seed++) {
        struct level3_case c = enlarged((on_host ? level3_draw_staged : level3_draw)(
                                            operation, 41 * _i + 2 * seed + seed / 2, 100),
                                        operation == MM67_GEMM ? 800 : 1300);
        struct level3_call call;
        c.budget = 0;
        c.batch = 1;
        c.sample = 499;
        level3_prepare(&call, &c);
        emulated += emulates(&call);
        ck_assert_ok(level3_run(&call));
        level3_judge(&call);
    }
    restore_target(before);
    ck_assert_int_gt(emulated, 0);
}
END_TEST

/* ---- Falling back ---- */

/* Makes so many rows of A, and columns of B, lose all but one element, which meets only zeros. */
static void spoil(struct level3_call *call, int64_t lines)
{
    for (enum level3_operand side = A; side <= B; side++) {
        struct level3_buffer *buffer = &call->buffers[side];
        const mm67_matrix x = side == A ? buffer->before : mm67_transposed(buffer->before);
        for (int64_t line = 0; line < x.rows; line++) {
            memset(test_element(&x, 0, line, 1 - side), 0, mm67_type_size(x.type));
            memset(test_element(&x, 0, line, side), 0, mm67_type_size(x.type));
        }
        for (int64_t line = 0; line < lines; line++)
            *(double *)test_element(&x, 0, line * 37 % x.rows, side) = 1e40;
        memcpy(buffer->host, buffer->original, buffer->bytes);
        ck_assert_ok(mm67_copy(test_context(), buffer->device, buffer->host, buffer->bytes, NULL));
    }
}

/* The graph is made before the data that decides. Each element is finished once, whichever way it
 * goes, as a beta would show. */
START_TEST(a_graph_falls_back_as_its_data_demands)
{
    const int64_t lines = (int64_t[]){0, 1, 200}[_i % 3];
    cudaStream_t stream = new_stream();
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct level3_case c = forced(7000 + 8 * (uint64_t)_i + seed, 330);
        struct level3_call call;
        mm67_gemm_info info;
        uint64_t count = 0;
        c.layouts[A].structure &= MM67_CONJUGATE;
        c.layouts[B].structure &= MM67_CONJUGATE;
        c.batch = 1;
        c.data = NORMAL;
        c.sample = 5;
        level3_prepare(&call, &c);
        mm67_options *o = &call.arguments.options;
        ck_assert_ok(level3_query(&call, &info));
        ck_assert_ok(mm67_alloc(test_context(), &o->workspace, info.workspace_size));
        ck_assert_ok(mm67_alloc(test_context(), (void **)&o->fallbacks, sizeof count));
        ck_assert_ok(mm67_copy(test_context(), o->fallbacks, &count, sizeof count, NULL));
        ck_assert_cuda(cudaMemset(o->workspace, seed % 2 ? 0xff : 1, info.workspace_size));
        ck_assert_cuda(cudaStreamSynchronize(NULL));
        o->workspace_size = info.workspace_size;
        o->flags = MM67_FLAG_NO_ALLOC;
        o->stream = stream;

        cudaGraph_t graph;
        cudaGraphExec_t exec;
        ck_assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        ck_assert_ok(level3_run(&call));
        ck_assert_cuda(cudaStreamEndCapture(stream, &graph));
        ck_assert_cuda(cudaGraphInstantiate(&exec, graph, 0));
        spoil(&call, lines);
        ck_assert_cuda(cudaGraphLaunch(exec, stream));
        level3_judge(&call);

        const double elements =
            c.layouts[C].structure ? (double)(c.m * (c.m + 1)) / 2 : (double)(c.m * c.n);
        ck_assert_ok(mm67_copy(test_context(), &count, o->fallbacks, sizeof count, NULL));
        const double share = (double)count / elements / (double)c.k / (c.type == MM67_F64 ? 1 : 4);
        ck_assert_msg(lines == 1 ? share > 0 && share < 0.02 : share == (lines > 0),
                      "seed %d: %g fell back", (int)c.seed, share);
        cudaGraphExecDestroy(exec);
        cudaGraphDestroy(graph);
        mm67_free(test_context(), o->workspace);
        mm67_free(test_context(), o->fallbacks);
    }
    cudaStreamDestroy(stream);
}
END_TEST

/* ---- Epilogues ---- */

START_TEST(scales_bias_and_activations_apply)
{
    for (int32_t activation = 0; activation <= MM67_ACTIVATION_SILU; activation++)
        test_check(test_context(),
                   &(struct test_case){.type = MM67_F64,
                                       .m = 131,
                                       .n = 270,
                                       .k = 290,
                                       .batch = 1 + activation % 2,
                                       .alpha = 0.125,
                                       .beta = activation % 3,
                                       .data = TEST_NORMAL,
                                       .precision = MM67_PRECISION_EMULATED,
                                       .kernel = emulating_kernel(_i),
                                       .activation = activation,
                                       .row_scale = {TEST_PER_ROW},
                                       .col_scale = {TEST_PER_COL},
                                       .bias = {activation % 2 ? TEST_PER_ROW : TEST_PER_COL},
                                       .c.col_major = activation == 2});
}
END_TEST

void add_call_tests(Suite *suite)
{
    tcase_add_loop_test(test_add_tcase(suite, "layouts"), layouts_structures_and_scalars, 0, 4);
    tcase_add_loop_test(test_add_tcase(suite, "panels"), little_scratch_makes_panels, 0, 4);
    TCase *tcase = test_add_tcase(suite, "edges");
    tcase_add_loop_test(tcase, a_panel_may_have_one_line, 0, 3 * WAYS);
    tcase_add_loop_test(tcase, a_named_kernel_takes_the_least_products, 0, WAYS);
    static const char *const operations[] = {"gemm", "trmm", "trsm"};
    for (int i = MM67_GEMM; i <= MM67_TRSM; i++)
        tcase_add_loop_test(test_add_tcase(suite, operations[i]), the_planner_emulates_what_gains,
                            4 * i, 4 * i + 4);
    tcase_add_loop_test(test_add_tcase(suite, "graphs"), a_graph_falls_back_as_its_data_demands, 0,
                        3);
    tcase_add_loop_test(test_add_tcase(suite, "epilogues"), scales_bias_and_activations_apply, 0,
                        WAYS);
}
