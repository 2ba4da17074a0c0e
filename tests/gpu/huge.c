/* Operands that reach past 2^31 elements, and sizes past what a kernel can index. */
#include "gemm/cases.h"
#include "gpu/fixture.h"

#include <stdlib.h>

static const int64_t FAR = (INT64_C(1) << 31) + (1 << 28); /* elements */
static const size_t SLACK = (size_t)256 << 20;             /* bytes, for the operand's own size */

/* NULL, with a notice, on a GPU that is too small. */
static void *try_alloc(size_t bytes)
{
    void *memory = NULL;
    if (mm67_alloc(test_context(), &memory, bytes) == MM67_OK)
        return memory;
    printf("SKIP: in part, as this GPU has no room for %zu MiB\n", bytes >> 20);
    return NULL;
}

static int64_t *longer_stride(mm67_matrix *x)
{
    return x->row_stride > x->col_stride ? &x->row_stride : &x->col_stride;
}

static int64_t count_lines(const mm67_matrix *x)
{
    return x->row_stride > x->col_stride ? x->rows : x->cols;
}

/* The views differ in their longer stride or their batch stride. */
static void copy_matrix(mm67_matrix to, mm67_matrix from)
{
    const size_t size = mm67_type_size(from.type);
    const int64_t lines = count_lines(&from);
    for (int64_t batch = 0; batch < from.batch; batch++)
        ck_assert_cuda(cudaMemcpy2DAsync(
            test_element(&to, batch, 0, 0), (size_t)*longer_stride(&to) * size,
            test_element(&from, batch, 0, 0), (size_t)*longer_stride(&from) * size,
            (size_t)(from.rows * from.cols / lines) * size, (size_t)lines, cudaMemcpyDefault,
            NULL));
}

/* Runs the product with the operand's matrices, or else its lines, spread over FAR elements.
 * Strides and the address keep their alignment. Returns whether the kernel took it. */
static bool run_stretched(struct test_product *p, struct test_operand *x, char *room)
{
    const mm67_matrix near = x->view;
    const int64_t steps = (near.batch > 1 ? near.batch : count_lines(&near)) - 1;
    if (near.rows == 1 || near.cols == 1 || (near.batch == 1 && steps < 16))
        return false; /* cudaMemcpy2D takes no pitch of 2^31 bytes */
    *(near.batch > 1 ? &x->view.batch_stride : longer_stride(&x->view)) += FAR / steps / 256 * 256;
    x->view.data = room + x->first;
    mm67_gemm_info info;
    if (test_product_query(p, &info) == MM67_ERROR_UNSUPPORTED && p->spec.kernel)
        return false;
    copy_matrix(x->view, near);
    ck_assert_ok(test_product_run(p));
    copy_matrix(near, x->view);
    x->view = near;
    test_assert_right(p);
    return true;
}

static int stretch_cases(struct subject *subject, struct test_product *p, char *room, size_t widest)
{
    struct test_operand *const operands[] = {&p->a, &p->b, &p->c};
    int tested = 0;
    for (struct case_id id = {0, 0}; group_name(id.group); id.group++) {
        const bool batches = strcmp(group_name(id.group), "batch") == 0;
        if (!batches && strcmp(group_name(id.group), "odd") != 0)
            continue;
        for (int i = 0; i < (batches ? 3 : 6); i++) {
            struct test_case spec;
            struct test_operand *x = operands[i % 3];
            id.index = batches ? 12 * i : i; /* batches that share nothing */
            if (case_make(subject, id, p, &spec) < 0)
                continue;
            spec.workspace = false;
            test_prepare(p, &spec);
            tested += mm67_type_size(x->view.type) <= widest && run_stretched(p, x, room);
        }
    }
    return tested;
}

START_TEST(every_kernel_reaches_far_elements)
{
    struct test_product p = {.ctx = test_context()};
    static struct subject subject;
    size_t widest = 16;
    void *room = NULL;
    use_test_device();
    while (!room && (widest /= 2) > 0)
        room = try_alloc((size_t)FAR * widest + SLACK);
    int tested = 0;
    for (int i = 0; room && (i == 0 || subject.kernel); i++) {
        subject = (struct subject){.kernel = mm67_kernel_name(p.ctx, i), .seed = (uint64_t)i};
        ck_assert_ok(subject_explore(&subject, &p));
        tested += stretch_cases(&subject, &p, room, widest);
    }
    ck_assert(tested > 0 || !room);
    ck_assert_ok(mm67_free(p.ctx, room));
    test_product_release(&p);
}
END_TEST

/* Fills `to` with copies of its first `period` bytes. */
static void repeat(char *to, size_t period, size_t bytes)
{
    for (size_t done = period; done < bytes; done *= 2)
        ck_assert_cuda(cudaMemcpy(to + done, to, done < bytes - done ? done : bytes - done,
                                  cudaMemcpyDeviceToDevice));
}

/* Stacks a small A on itself until A or C has FAR elements; C must then repeat the small result. */
static void assert_stacks(struct test_product *p)
{
    const struct test_case *s = &p->spec;
    const size_t copies = (size_t)(FAR / (s->m * (s->k > s->n ? s->k : s->n)));
    const size_t a_bytes = (size_t)(s->m * s->k) * mm67_type_size(s->type);
    const size_t c_bytes = (size_t)(s->m * s->n) * mm67_type_size(s->c_type);
    const size_t c_start = (copies * a_bytes + 255) / 256 * 256;
    char *memory = try_alloc(c_start + copies * c_bytes);
    if (!memory)
        return;
    const mm67_matrix a = mm67_row_major(memory, s->type, (int64_t)copies * s->m, s->k);
    const mm67_matrix c = mm67_row_major(memory + c_start, s->c_type, a.rows, s->n);
    ck_assert_cuda(cudaMemcpy(a.data, p->a.view.data, a_bytes, cudaMemcpyDeviceToDevice));
    repeat(a.data, a_bytes, copies * a_bytes);
    ck_assert_cuda(cudaMemset(c.data, 0xff, copies * c_bytes));
    ck_assert_ok(mm67_gemm(p->ctx, 1, &a, &p->b.view, 0, &c, NULL));

    const size_t samples[] = {0, copies / 2, copies * 8 / 9, copies * 8 / 9 + 1, copies - 1};
    for (int i = 0; i < TEST_COUNT(samples); i++) { /* 2^31 is 8/9 of FAR */
        ck_assert_cuda(cudaMemcpy(p->c.view.data, (char *)c.data + samples[i] * c_bytes, c_bytes,
                                  cudaMemcpyDeviceToDevice));
        test_assert_right(p);
    }
    ck_assert_ok(mm67_free(p->ctx, memory));
}

START_TEST(dense_operands_may_be_huge)
{
    static const struct test_case cases[] = {
        {.type = MM67_BF16, .m = 251, .n = 1024, .k = 64}, /* C */
        {.type = MM67_F16, .m = 251, .n = 64, .k = 1024},  /* A */
        {.type = MM67_F16, .m = 251, .n = 1021, .k = 1023},
        {.type = MM67_F32, .m = 251, .n = 1024, .k = 32},
        {.type = MM67_F16, .m = 251, .n = 1, .k = 1}, /* m itself */
    };
    struct test_product p = {.ctx = test_context()};
    use_test_device();
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        struct test_case spec = cases[i];
        spec.alpha = 1;
        test_prepare(&p, &spec);
        assert_stacks(&p);
    }
    test_product_release(&p);
}
END_TEST

static const int64_t PAST_LIMIT = (INT64_C(1) << 30) + 5000;

/* Elements of a line of A or B. Sums of 2^30 of their products are exact in FP32. */
enum { SPARSITY = 4099, PERIOD = 3 * SPARSITY };

static double element_of(bool is_b, int64_t line, int64_t at)
{
    return (double)(is_b ? at % SPARSITY == line : 1 + (at + line) % 3);
}

/* Of A, or of B's transpose, whose rows are contiguous. */
static void fill_lines(const mm67_matrix *x, bool is_b)
{
    static double period[PERIOD], converted[PERIOD];
    const size_t size = mm67_type_size(x->type);
    for (int64_t line = 0; line < x->rows; line++) {
        char *first = test_element(x, 0, line, 0);
        for (int at = 0; at < PERIOD; at++)
            period[at] = element_of(is_b, line, at);
        ck_assert_ok(mm67_convert(converted, x->type, period, MM67_F64, PERIOD));
        ck_assert_cuda(cudaMemcpy(first, converted, PERIOD * size, cudaMemcpyHostToDevice));
        repeat(first, PERIOD * size, (size_t)x->cols * size);
    }
}

START_TEST(k_may_pass_the_kernels_limit)
{
    static const struct {
        mm67_type type;
        int64_t side, more_k;
    } cases[] = {{MM67_F16, 2, 0}, {MM67_F16, 2, 1}, {MM67_F32, 1, 0}};
    const mm67_type type = cases[_i].type;
    const int64_t side = cases[_i].side, k = PAST_LIMIT + cases[_i].more_k;
    const size_t bytes = (size_t)mm67_round_up(side * k * (int64_t)mm67_type_size(type), 256);
    float result[4];
    use_test_device();
    char *memory = try_alloc(2 * bytes + sizeof result);
    if (!memory)
        return;
    const mm67_matrix a = mm67_row_major(memory, type, side, k),
                      columns = mm67_row_major(memory + bytes, type, side, k),
                      b = mm67_transposed(columns),
                      c = mm67_row_major(memory + 2 * bytes, MM67_F32, side, side);
    fill_lines(&a, false);
    fill_lines(&columns, true);
    ck_assert_cuda(cudaMemset(c.data, 0xff, sizeof result));
    ck_assert_ok(mm67_gemm(test_context(), 1, &a, &b, 0, &c, NULL));
    ck_assert_cuda(cudaMemcpy(result, c.data, sizeof result, cudaMemcpyDeviceToHost));
    for (int64_t i = 0; i < side * side; i++) {
        double sum = 0;
        for (int64_t at = i % side; at < k; at += SPARSITY)
            sum += element_of(false, i / side, at);
        ck_assert_double_eq(result[i], sum);
    }
    ck_assert_ok(mm67_free(test_context(), memory));
}
END_TEST

/* A periodic column times 2, with every row compared. */
START_TEST(m_may_pass_the_kernels_limit)
{
    enum { CHUNK = 1024 * PERIOD };
    const size_t bytes = (size_t)mm67_round_up(PAST_LIMIT * (int64_t)sizeof(uint16_t), 256);
    use_test_device();
    char *memory = try_alloc(2 * bytes);
    if (!memory)
        return;
    const mm67_matrix row = mm67_row_major(memory, MM67_F16, 1, PAST_LIMIT),
                      a = mm67_row_major(memory, MM67_F16, PAST_LIMIT, 1),
                      two = mm67_row_major(test_element(&a, 0, 1, 0), MM67_F16, 1, 1),
                      c = mm67_row_major(memory + bytes, MM67_F16, PAST_LIMIT, 1);
    const mm67_options options = {.size = sizeof options,
                                  .flags = _i ? MM67_FLAG_BATCH_INVARIANT : 0};
    fill_lines(&row, false);
    ck_assert_cuda(cudaMemset(c.data, 0xff, bytes));
    ck_assert_ok(mm67_gemm(test_context(), 1, &a, &two, 0, &c, &options));

    uint16_t *want = test_calloc(2 * (size_t)CHUNK, sizeof *want), *got = want + CHUNK;
    ck_assert_ok(mm67_convert(want, MM67_F16, (double[]){2, 4, 6}, MM67_F64, 3));
    for (int i = 3; i < CHUNK; i++)
        want[i] = want[i - 3];
    for (int64_t first = 0; first < c.rows; first += CHUNK) {
        const size_t length = (size_t)mm67_min(CHUNK, c.rows - first) * sizeof *got;
        ck_assert_cuda(
            cudaMemcpy(got, test_element(&c, 0, first, 0), length, cudaMemcpyDeviceToHost));
        ck_assert_msg(memcmp(got, want, length) == 0, "a row from %d on is wrong", (int)first);
    }
    free(want);
    ck_assert_ok(mm67_free(test_context(), memory));
}
END_TEST

void add_huge_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "huge");
    tcase_add_test(tcase, every_kernel_reaches_far_elements);
    tcase_add_test(tcase, dense_operands_may_be_huge);
    tcase_add_loop_test(tcase, k_may_pass_the_kernels_limit, 0, 3);
    tcase_add_loop_test(tcase, m_may_pass_the_kernels_limit, 0, 2);
}
