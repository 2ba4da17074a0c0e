/* The same call gives the same bits; under MM67_FLAG_BATCH_INVARIANT, so does the same row. */
#include "gpu/fixture.h"

#include <math.h>
#include <stdlib.h>

/* Makes `calls` calls back to back, each into its own copy of C, and compares them with `first`. */
static void assert_repeats(struct test_product *p, const unsigned char *first, int calls)
{
    const size_t pitch = (p->c.bytes + 255) / 256 * 256;
    const mm67_matrix c = p->c.view;
    unsigned char *host = test_calloc((size_t)calls, pitch);
    void *device = NULL;
    for (size_t call = 0; call < (size_t)calls; call++)
        memcpy(host + call * pitch, p->c.before, p->c.bytes);
    ck_assert_ok(mm67_alloc(p->ctx, &device, (size_t)calls * pitch));
    ck_assert_ok(mm67_copy(p->ctx, device, host, (size_t)calls * pitch, p->options.stream));
    for (size_t call = 0; call < (size_t)calls; call++) {
        p->c.view.data = (char *)device + call * pitch + p->c.first;
        ck_assert_ok(test_product_run(p));
    }
    p->c.view = c;
    ck_assert_ok(mm67_copy(p->ctx, host, device, (size_t)calls * pitch, p->options.stream));
    int different = 0;
    for (size_t call = 0; call < (size_t)calls; call++)
        different += memcmp(host + call * pitch, first, p->c.bytes) != 0;
    ck_assert_msg(different == 0, "path %d: %d of %d repeats differ", (int)p->spec.seed, different,
                  calls);
    ck_assert_ok(mm67_free(p->ctx, device));
    free(host);
}

/* Leaves the right result in `after`. */
static void run_once(struct test_product *p, const struct test_case *spec)
{
    test_prepare(p, spec);
    ck_assert_ok(test_product_run(p));
    test_assert_right(p);
}

START_TEST(a_thousand_repeats_agree)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    for (int path = 0; path < PATHS; path++) {
        struct test_case spec = path_case(path);
        spec.data = TEST_NORMAL;
        run_once(&p, &spec);
        for (int round = 0; round < 10; round++)
            assert_repeats(&p, p.c.after, 100);
    }
    test_product_release(&p);
}
END_TEST

/* One neighbour keeps every SM full of short blocks; the other sits on all but two. A kernel that
 * waited for a block of its own that is not resident would hang here. */
START_TEST(a_busy_gpu_changes_nothing)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    struct test_product neighbour = {.ctx = test_context(), .options.stream = new_stream()};
    mm67_device_info info;
    ck_assert_ok(mm67_device_query(test_device(), &info, sizeof info));
    const struct test_case neighbours[] = {
        {.kernel = "tiled", .type = MM67_F32, .m = 2048, .n = 2048, .k = 1024, .alpha = 1},
        {.type = MM67_F16,
         .m = 4096,
         .n = 4096,
         .k = 4096,
         .alpha = 1,
         .max_sms = info.sm_count > 2 ? info.sm_count - 2 : 1},
    };
    for (int i = 0; i < 2 * PATHS; i++) {
        struct test_case spec = path_case(i % PATHS);
        spec.data = TEST_NORMAL;
        run_once(&p, &spec);
        unsigned char *first = test_copy_of_c(&p);
        ck_assert_ok(test_product_fill(&p));
        ck_assert_ok(test_product_place(&neighbour, &neighbours[i / PATHS])); /* any data will do */
        for (int call = 0; call < 8; call++) {
            ck_assert_ok(test_product_run(&neighbour));
            ck_assert_ok(test_product_run(&p));
        }
        fetch_c(&p);
        ck_assert_msg(memcmp(p.c.after, first, p.c.bytes) == 0, "path %d differs", i % PATHS);
        ck_assert_ok(mm67_wait(p.ctx, neighbour.options.stream));
        free(first);
    }
    test_product_release(&p);
    test_product_release(&neighbour);
}
END_TEST

static mm67_matrix rows_of(mm67_matrix x, int64_t first, int64_t rows, int64_t batch)
{
    x.data = test_element(&x, 0, first, 0);
    x.rows = rows;
    return mm67_batched(x, batch, rows * x.row_stride);
}

/* Computes C again, as runs of rows. Each run is `growth` longer than the last, and is a batch of
 * `batch` products where enough rows remain. */
static void assert_pieces_agree(struct test_product *p, const unsigned char *whole, int64_t rows,
                                int64_t growth, int64_t batch)
{
    const int64_t first_rows = rows;
    mm67_status status = mm67_copy(p->ctx, p->c.device, p->c.before, p->c.bytes, NULL);
    for (int64_t done = 0; done < p->spec.m && status == MM67_OK; rows += growth) {
        const int64_t left = p->spec.m - done;
        const int64_t count = rows * batch <= left ? batch : 1;
        const mm67_matrix a = rows_of(p->a.view, done, rows < left ? rows : left, count);
        const mm67_matrix c = rows_of(p->c.view, done, a.rows, count);
        status = mm67_gemm(p->ctx, p->spec.alpha, &a, &p->b.view, p->spec.beta, &c, &p->options);
        done += a.rows * count;
    }
    ck_assert_ok(status);
    fetch_c(p);
    if (memcmp(p->c.after, whole, p->c.bytes) == 0)
        return;
    test_product_describe(p, stderr);
    (void)fputc('\n', stderr);
    ck_abort_msg("%s: other bits in runs of %d rows, growing by %d, in batches of %d",
                 mm67_type_name(p->spec.type), (int)first_rows, (int)growth, (int)batch);
}

/* Computes the first m rows for each m, downwards, so that every m leaves its last row behind. */
static void assert_every_m_agrees(struct test_product *p, const unsigned char *whole)
{
    mm67_status status = mm67_copy(p->ctx, p->c.device, p->c.before, p->c.bytes, NULL);
    for (int64_t m = p->spec.m; m > 0 && status == MM67_OK; m--) {
        const mm67_matrix a = rows_of(p->a.view, 0, m, 1);
        const mm67_matrix c = rows_of(p->c.view, 0, m, 1);
        status = mm67_gemm(p->ctx, p->spec.alpha, &a, &p->b.view, 0, &c, &p->options);
    }
    ck_assert_ok(status);
    fetch_c(p);
    ck_assert_msg(memcmp(p->c.after, whole, p->c.bytes) == 0, "%s: some m up to %d has other bits",
                  mm67_type_name(p->spec.type), (int)p->spec.m);
}

static void assert_invariant(struct test_product *p, struct test_case spec)
{
    run_once(p, &spec);
    unsigned char *whole = test_copy_of_c(p);
    assert_pieces_agree(p, whole, 1, 1, 1);
    assert_pieces_agree(p, whole, 128, 64, 1);
    assert_pieces_agree(p, whole, 129, 191, 1);
    assert_pieces_agree(p, whole, spec.m - 1, 0, 1);
    assert_pieces_agree(p, whole, 1, 15, 7);
    assert_pieces_agree(p, whole, 8, 8, 40);
    if (spec.beta == 0)
        assert_every_m_agrees(p, whole);
    free(whole);
}

static struct test_case of_kind(struct test_case spec, int kind)
{
    spec = with_types(spec, kind);
    spec.data = TEST_NORMAL;
    spec.flags = MM67_FLAG_BATCH_INVARIANT;
    return spec;
}

START_TEST(rows_do_not_depend_on_their_company)
{
    static const struct test_case shapes[] = {
        {.m = 8192, .n = 136, .k = 272},
        {.m = 640, .n = 512, .k = 4096, .b.col_major = true},
        {.m = 600, .n = 131, .k = 2051, .beta = 1},
        {.m = 608, .n = 24, .k = 32},
        {.m = 600, .n = 24, .k = 16384, .c.col_major = true}, /* Hopper splits this k */
        {.m = 704, .n = 144, .k = 2048, .a.col_major = true, .c.col_major = true},
    };
    struct test_product p = {.ctx = test_context()};
    for (int i = 0; i < TYPE_SETS; i++)
        for (int j = 0; j < TEST_COUNT(shapes); j++) {
            struct test_case spec = of_kind(shapes[j], i);
            if (j == 0 && spec.type != MM67_I8) {
                spec.bias.extent = TEST_PER_COL;
                spec.activation = 1 + i % MM67_ACTIVATION_SILU;
            }
            if (spec.c.col_major && spec.type != MM67_I8) {
                spec.row_scale.extent = TEST_SCALAR;
                spec.col_scale.extent = TEST_PER_COL;
            }
            assert_invariant(&p, spec);
        }
    test_product_release(&p);
}
END_TEST

/* The limit cuts n and k, and the rows too once there are enough of them. */
START_TEST(rows_keep_their_bits_in_panels)
{
    static const struct test_case shapes[] = {
        {.m = 600, .n = 300, .k = 1100, .b.col_major = true},
        {.m = 600, .n = 257, .k = 1031, .beta = 1, .c.col_major = true},
        {.m = 600, .n = 700, .k = 200, .a.offset = 1},
    };
    struct test_product p = {.ctx = test_context()};
    const int64_t usual = limit_scratch(p.ctx, 256 << 10);
    for (int i = 0; i < TYPE_SETS; i++) {
        struct test_case spec = of_kind(shapes[_i], i);
        if (spec.beta != 0 && spec.type != MM67_I8) {
            spec.row_scale.extent = TEST_SCALAR;
            spec.col_scale.extent = spec.bias.extent = TEST_PER_COL;
            spec.activation = MM67_ACTIVATION_SILU;
        }
        assert_invariant(&p, spec);
        ck_assert_uint_ne(cuts_of(&p), 0);
    }
    limit_scratch(p.ctx, usual);
    test_product_release(&p);
}
END_TEST

/* Returns how many kernels took the product. */
static int assert_family_agrees(struct test_product *p, const struct test_case *spec)
{
    mm67_gemm_info info;
    int tested = 0;
    run_once(p, spec);
    const struct mm67_family *family = plan_of(p).config.kernel->family;
    unsigned char *chosen = test_copy_of_c(p);
    for (int i = 0; i < family->count; i++) {
        p->options.kernel = family->kernels[i].name;
        /* One that runs only by name has no price. */
        if (test_product_query(p, &info) != MM67_OK || isinf(plan_of(p).microseconds))
            continue;
        ck_assert_ok(mm67_copy(p->ctx, p->c.device, p->c.before, p->c.bytes, NULL));
        ck_assert_ok(test_product_run(p));
        fetch_c(p);
        ck_assert_msg(memcmp(p->c.after, chosen, p->c.bytes) == 0,
                      "%s gives other bits for %s, k = %d", info.kernel, mm67_type_name(spec->type),
                      (int)spec->k);
        tested++;
    }
    free(chosen);
    return tested;
}

/* Some m may lead the planner to any kernel of the family, though the largest tiles win only on
 * products too large to test. */
START_TEST(rows_do_not_depend_on_the_tile)
{
    static const struct test_case shapes[] = {
        {.m = 400, .n = 608, .k = 528, .b.col_major = true},
        {.m = 400, .n = 608, .k = 544, .beta = 1},
        {.m = 400, .n = 24, .k = 16384, .b.col_major = true},
    };
    struct test_product p = {.ctx = test_context()};
    int others = 0;
    for (int i = 0; i < TYPE_SETS; i++)
        for (int j = 0; j < TEST_COUNT(shapes); j++) {
            struct test_case spec = of_kind(shapes[j], i);
            if (spec.beta != 0 && spec.type != MM67_I8) {
                spec.bias.extent = TEST_PER_COL;
                spec.activation = MM67_ACTIVATION_GELU_TANH;
            }
            others += assert_family_agrees(&p, &spec) - 1;
        }
    ck_assert_int_gt(others, 0);
    test_product_release(&p);
}
END_TEST

static void all_lowest(double *line, int64_t k, int index, int factor)
{
    (void)index, (void)factor;
    for (int64_t l = 0; l < k; l++)
        line[l] = INT8_MIN;
}

/* 2^17 + 2^10 terms of 2^14 make 2^31 + 2^24. */
START_TEST(i8_sums_wrap)
{
    struct test_product p = {.ctx = test_context()};
    struct test_case spec = {.type = MM67_I8,
                             .m = 3,
                             .n = 16,
                             .k = (1 << 17) + (1 << 10),
                             .alpha = 1,
                             .reshape = all_lowest,
                             .b.col_major = true};
    int tested = 0;
    test_prepare(&p, &spec);
    for (int i = 0; (p.options.kernel = mm67_kernel_name(p.ctx, i)); i++) {
        mm67_gemm_info info;
        if (test_product_query(&p, &info) != MM67_OK)
            continue;
        ck_assert_ok(mm67_copy(p.ctx, p.c.device, p.c.before, p.c.bytes, NULL));
        p.options.max_sms = i % 2; /* one sum, or many that are added afterwards */
        ck_assert_ok(test_product_run(&p));
        fetch_c(&p);
        const mm67_matrix c = test_operand_in(&p.c, p.c.after);
        ck_assert_msg(test_get(&c, 0, 2, 15) == -0x1p31 + 0x1p24, "%s does not wrap", info.kernel);
        tested++;
    }
    ck_assert_int_gt(tested, 0);
    test_product_release(&p);
}
END_TEST

void add_bits_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "bits");
    tcase_add_test(tcase, a_thousand_repeats_agree);
    tcase_add_test(tcase, a_busy_gpu_changes_nothing);
    tcase_add_test(tcase, rows_do_not_depend_on_their_company);
    tcase_add_loop_test(tcase, rows_keep_their_bits_in_panels, 0, 3);
    tcase_add_test(tcase, rows_do_not_depend_on_the_tile);
    tcase_add_test(tcase, i8_sums_wrap);
}
