/* Judges a product that has run, and says what is wrong with it. */
#include "support/harness.h"
#include "support/product.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { ELEMENTS_SHOWN = 4, RUNS_SHOWN = 12 };

static void describe_operand(const char *name, const struct test_operand *x, FILE *out)
{
    const mm67_matrix *view = &x->view;
    if (x->bytes == 0)
        return;
    (void)fprintf(out, ", %s %s[%" PRId64 ",%" PRId64, name, mm67_type_name(view->type),
                  view->rows > 1 ? view->row_stride : 0, view->cols > 1 ? view->col_stride : 0);
    if (view->batch > 1)
        (void)fprintf(out, ",%" PRId64, view->batch_stride);
    (void)fprintf(out, "]%s", x->on_host ? " on the host" : "");
    if (x->first % 256)
        (void)fprintf(out, " at +%zu bytes", x->first % 256);
}

static void describe_option(const char *name, int64_t value, FILE *out)
{
    if (value)
        (void)fprintf(out, ", %s %" PRId64, name, value);
}

void test_product_describe(const struct test_product *p, FILE *out)
{
    static const char *const data_names[] = {"integer", "normal", "positive", "non-finite"};
    const struct test_case *s = &p->spec;
    (void)fprintf(out, "m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", alpha %g, beta %g, %s data",
                  s->m, s->n, s->k, s->alpha, s->beta, data_names[s->data]);
    describe_option("batch", s->batch > 1 ? s->batch : 0, out);
    describe_operand("a", &p->a, out);
    describe_operand("b", &p->b, out);
    describe_operand("c", &p->c, out);
    describe_operand("addend", &p->addend, out);
    if (p->indirect.bytes)
        (void)fprintf(out, "; on the device:%s%s%s%s%s%s", s->device_alpha ? " alpha" : "",
                      s->device_beta ? " beta" : "", s->a.by_pointers ? " a[]" : "",
                      s->b.by_pointers ? " b[]" : "", s->c.by_pointers ? " c[]" : "",
                      s->addend.by_pointers ? " addend[]" : "");
    describe_operand("row_scale", &p->row_scale, out);
    describe_operand("col_scale", &p->col_scale, out);
    describe_operand("bias", &p->bias, out);
    describe_operand("a_scale", &p->a_scale, out);
    describe_operand("b_scale", &p->b_scale, out);
    describe_option("routing", s->routing, out);
    describe_option("activation", p->options.activation, out);
    describe_option("precision", p->options.precision, out);
    describe_option("flags", p->options.flags, out);
    describe_option("max_sms", p->options.max_sms, out);
    describe_option("workspace", (int64_t)p->options.workspace_size, out);
}

/* A whole host image as doubles, for the price of one conversion call. */
struct decoded {
    double *values; /* NULL if the operand is absent */
    int64_t batch_stride, row_stride, col_stride;
};

static struct decoded decode(const struct test_operand *x, const unsigned char *image)
{
    if (x->bytes == 0)
        return (struct decoded){0};
    const mm67_matrix *view = &x->view;
    const size_t count = (x->bytes - x->first) / mm67_type_size(view->type);
    const struct decoded result = {
        test_calloc(count, sizeof(double)), view->batch > 1 ? view->batch_stride : 0,
        view->rows > 1 ? view->row_stride : 0, view->cols > 1 ? view->col_stride : 0};
    if (mm67_convert(result.values, MM67_F64, image + x->first, view->type, count) != MM67_OK)
        abort();
    return result;
}

struct index {
    int64_t batch, row, col;
};

static double value_at(const struct decoded *x, struct index at, double absent)
{
    if (!x->values)
        return absent;
    return x->values[at.batch * x->batch_stride + at.row * x->row_stride + at.col * x->col_stride];
}

struct inputs {
    struct decoded c, row_scale, col_scale, bias, a_scale, b_scale;
    bool exact;
};

static bool is_small_dyadic(double x)
{
    return fabs(x) <= 4 && 4 * x == rint(4 * x);
}

/* Whether FP32 holds every intermediate exactly, in any order of summation. */
static bool is_exact(const struct test_case *s)
{
    if (s->type == MM67_I8)
        return s->c_type == MM67_I32;
    const bool addends = s->beta != 0 || s->bias.extent != TEST_ABSENT;
    const bool integers = s->data == TEST_INTEGERS || (s->data == TEST_NONFINITE && !addends);
    const int64_t longest = s->row_scale.extent || s->col_scale.extent ? 1 << 11 : 1 << 15;
    return integers && !s->reshape && s->k <= longest && is_small_dyadic(s->alpha) &&
           is_small_dyadic(s->beta);
}

/* Of row at.row of A with column at.col of B, which hold those lines. */
static struct test_value sum_at(const struct test_product *p, const struct inputs *in, int a_line,
                                int b_line, struct index at)
{
    if (!p->block_sums)
        return p->sums[a_line][b_line];
    const int64_t blocks = test_blocks_in(p->spec.k);
    const struct test_value *parts = p->block_sums + (a_line * TEST_LINES + b_line) * blocks;
    struct test_value sum = {0, 0};
    for (int64_t l = 0; l < blocks; l++) {
        const double scale =
            value_at(&in->a_scale, (struct index){at.batch, at.row, l}, 1) *
            value_at(&in->b_scale, (struct index){at.batch, l, at.col / TEST_SCALE_BLOCK}, 1);
        sum.value += scale * parts[l].value;
        sum.bound += fabs(scale) * parts[l].bound;
    }
    return sum;
}

static struct test_value finish_at(const struct test_product *p, const struct inputs *in,
                                   int a_line, int b_line, struct index at, int32_t activation)
{
    const struct test_case *s = &p->spec;
    const struct test_value sum = sum_at(p, in, a_line, b_line, at);
    const double scale =
        s->alpha * value_at(&in->row_scale, at, 1) * value_at(&in->col_scale, at, 1);
    const struct test_terms terms = {
        .scale = scale,
        .beta = s->beta,
        .c = value_at(&in->c, at, 0),
        .bias = value_at(&in->bias, at, 0),
        .activation = activation,
        /* Block scales can take a sum past the size that is_exact allows for. */
        .exact = in->exact && !(p->block_sums && fabs(scale * sum.value) > 0x1p21),
    };
    return test_finish(sum, &terms, s->type);
}

static struct test_value expect(const struct test_product *p, const struct inputs *in, int a_line,
                                const int *b_lines, struct index at)
{
    const struct test_value x = finish_at(p, in, a_line, b_lines[at.col], at, p->spec.activation);
    if (!(p->spec.flags & MM67_FLAG_GATED))
        return x;
    at.col += p->spec.n / 2;
    return test_gate(x, finish_at(p, in, a_line, b_lines[at.col], at, MM67_ACTIVATION_NONE),
                     p->spec.type);
}

/* The wrong elements of C. */
struct tally {
    int64_t wrong, nans, unwritten;
    bool *batches, *rows, *cols;
};

static bool is_unchanged(const struct test_operand *x, struct index at)
{
    const mm67_matrix before = test_operand_in(x, x->before), after = test_operand_in(x, x->after);
    return memcmp(test_element(&before, at.batch, at.row, at.col),
                  test_element(&after, at.batch, at.row, at.col), mm67_type_size(after.type)) == 0;
}

static void note_wrong(const struct test_product *p, struct tally *tally, struct index at,
                       double got, struct test_value want, FILE *report)
{
    if (tally->wrong++ < ELEMENTS_SHOWN)
        (void)fprintf(report,
                      "  c[%" PRId64 "](%" PRId64 ", %" PRId64 ") is %.10g, not %.10g +- %.2g\n",
                      at.batch, at.row, at.col, got, want.value, want.bound);
    tally->nans += isnan(got) != 0;
    tally->unwritten += is_unchanged(&p->c, at);
    tally->batches[at.batch] = tally->rows[at.row] = tally->cols[at.col] = true;
}

/* As in "rows: 0-7 16-23 (16 of 129)". */
static void print_runs(const char *name, const bool *marks, int64_t count, FILE *report)
{
    int64_t runs = 0;
    int64_t marked = 0;
    (void)fprintf(report, "  %s:", name);
    for (int64_t i = 0; i < count; i++) {
        const bool opens = marks[i] && (i == 0 || !marks[i - 1]);
        const bool closes = marks[i] && (i + 1 == count || !marks[i + 1]);
        marked += marks[i];
        runs += opens;
        if (runs <= RUNS_SHOWN && (opens || closes))
            (void)fprintf(report, "%c%" PRId64, opens ? ' ' : '-', i);
    }
    (void)fprintf(report, "%s (%" PRId64 " of %" PRId64 ")\n", runs > RUNS_SHOWN ? " ..." : "",
                  marked, count);
}

static void print_tally(const struct test_product *p, const struct tally *tally, FILE *report)
{
    const struct test_case *s = &p->spec;
    const mm67_matrix *c = &p->c.view;
    (void)fprintf(report,
                  "  %" PRId64 " of %" PRId64 " elements are wrong; %" PRId64
                  " of those are NaN, %" PRId64 " unchanged\n",
                  tally->wrong, c->batch * c->rows * c->cols, tally->nans, tally->unwritten);
    if (s->batch > 1)
        print_runs("matrices", tally->batches, s->batch, report);
    print_runs("rows", tally->rows, s->m, report);
    print_runs("columns", tally->cols, c->cols, report);
    for (int64_t g = 0; s->routing && g < s->batch && g < RUNS_SHOWN; g++)
        (void)fprintf(report, "%s %d%s",
                      g ? "" : "  ends:", ((const int32_t *)(p->ends.before + p->ends.first))[g],
                      g + 1 == s->batch     ? "\n"
                      : g + 1 == RUNS_SHOWN ? " ...\n"
                                            : "");
}

static void compare_elements(const struct test_product *p, const struct inputs *in,
                             struct tally *tally, FILE *report)
{
    const struct test_case *s = &p->spec;
    const mm67_matrix b = mm67_transposed(p->b.view);
    const struct decoded c = decode(&p->c, p->c.after);
    int *lines = test_calloc((size_t)s->n, sizeof *lines);
    int64_t end = 0;
    for (struct index at = {0}; at.batch < s->batch; at.batch++) {
        at.row = test_rows_of(p, at.batch, &end);
        for (at.col = 0; at.row < end && at.col < s->n; at.col++)
            lines[at.col] = test_line_of(&b, at.batch, at.col);
        for (; at.row < end; at.row++) {
            const int line = test_line_of(&p->a.view, at.batch, at.row);
            for (at.col = 0; at.col < p->c.view.cols; at.col++) {
                const struct test_value want = expect(p, in, line, lines, at);
                const double got = value_at(&c, at, 0);
                if (!test_matches(got, want, s->c_type))
                    note_wrong(p, tally, at, got, want, report);
            }
        }
    }
    for (struct index at = {0, end, 0}; at.row < s->m; at.row++) /* past the last group */
        for (at.col = 0; at.col < p->c.view.cols; at.col++)
            if (!is_unchanged(&p->c, at))
                note_wrong(p, tally, at, value_at(&c, at, 0), (struct test_value){NAN, 0}, report);
    free(lines);
    free(c.values);
}

static bool elements_are_right(const struct test_product *p, FILE *report)
{
    const struct test_case *s = &p->spec;
    const struct test_operand *addend = s->apart ? &p->addend : &p->c;
    const struct inputs in = {
        .c = s->beta != 0 ? decode(addend, addend->before) : (struct decoded){0},
        .row_scale = decode(&p->row_scale, p->row_scale.before),
        .col_scale = decode(&p->col_scale, p->col_scale.before),
        .bias = decode(&p->bias, p->bias.before),
        .a_scale = decode(&p->a_scale, p->a_scale.before),
        .b_scale = decode(&p->b_scale, p->b_scale.before),
        .exact = is_exact(s),
    };
    bool *marks = test_calloc((size_t)(s->batch + s->m + s->n), sizeof *marks);
    struct tally tally = {
        .batches = marks, .rows = marks + s->batch, .cols = marks + s->batch + s->m};
    compare_elements(p, &in, &tally, report);
    if (tally.wrong)
        print_tally(p, &tally, report);
    free(marks);
    free(in.c.values);
    free(in.row_scale.values);
    free(in.col_scale.values);
    free(in.bias.values);
    free(in.a_scale.values);
    free(in.b_scale.values);
    return tally.wrong == 0;
}

/* Bytes that changed and should not have. */
struct damage {
    size_t count, first, last;
};

static void scan(const struct test_operand *x, size_t from, size_t to, struct damage *damage)
{
    if (from >= to || memcmp(x->before + from, x->after + from, to - from) == 0)
        return;
    for (size_t i = from; i < to; i++)
        if (x->before[i] != x->after[i]) {
            damage->first = damage->count++ ? damage->first : i;
            damage->last = i;
        }
}

/* Scans what lies before and between an output's elements, and returns where the last one ends. */
static size_t scan_padding(const struct test_operand *x, struct damage *damage)
{
    const bool by_rows = x->view.row_stride >= x->view.col_stride;
    const mm67_matrix view = by_rows ? x->view : mm67_transposed(x->view);
    const size_t size = mm67_type_size(view.type);
    const int64_t run = view.col_stride == 1 ? view.cols : 1;
    size_t end = 0;
    for (int64_t batch = 0; batch < view.batch; batch++)
        for (int64_t row = 0; row < view.rows; row++)
            for (int64_t col = 0; col < view.cols; col += run) {
                const int64_t offset =
                    batch * view.batch_stride + row * view.row_stride + col * view.col_stride;
                const size_t start = x->first + (size_t)offset * size;
                scan(x, end, start, damage);
                end = start + (size_t)run * size;
            }
    return end;
}

static bool is_intact(const char *name, const struct test_operand *x, bool output, FILE *report)
{
    struct damage damage = {0};
    scan(x, output && x->bytes ? scan_padding(x, &damage) : 0, x->bytes, &damage);
    if (damage.count) {
        const int64_t size = (int64_t)mm67_type_size(x->view.type);
        (void)fprintf(report,
                      "  %zu bytes %s %s changed, from element offset %" PRId64 " to %" PRId64 "\n",
                      damage.count, output ? "outside" : "in or around", name,
                      ((int64_t)damage.first - (int64_t)x->first) / size,
                      ((int64_t)damage.last - (int64_t)x->first) / size);
    }
    return damage.count == 0;
}

bool test_product_verify(const struct test_product *p, FILE *report)
{
    int faults = !elements_are_right(p, report);
    faults += !is_intact("c", &p->c, true, report);
    faults += !is_intact("addend", &p->addend, false, report);
    faults += !is_intact("the scalars and pointers", &p->indirect, false, report);
    faults += !is_intact("the workspace", &p->scratch, true, report);
    faults += !is_intact("a", &p->a, false, report);
    faults += !is_intact("b", &p->b, false, report);
    faults += !is_intact("row_scale", &p->row_scale, false, report);
    faults += !is_intact("col_scale", &p->col_scale, false, report);
    faults += !is_intact("bias", &p->bias, false, report);
    faults += !is_intact("a_scale", &p->a_scale, false, report);
    faults += !is_intact("b_scale", &p->b_scale, false, report);
    faults += !is_intact("the ends", &p->ends, false, report);
    return faults == 0;
}

void test_prepare(struct test_product *p, const struct test_case *spec)
{
    ck_assert_ok(test_product_place(p, spec));
    ck_assert_ok(test_product_fill(p));
}

void test_assert_right(struct test_product *p)
{
    ck_assert_ok(test_product_fetch(p));
    if (test_product_verify(p, stderr))
        return;
    mm67_gemm_info info = {.kernel = "no kernel"};
    (void)test_product_query(p, &info);
    (void)fputs("  in: ", stderr);
    test_product_describe(p, stderr);
    (void)fputc('\n', stderr);
    ck_abort_msg("wrong result from %s; the details are on stderr", info.kernel);
}

void test_assert_untouched(struct test_product *p)
{
    ck_assert_ok(test_product_fetch(p));
    ck_assert_msg(is_intact("c", &p->c, false, stderr), "C was written");
}

unsigned char *test_copy_of_c(const struct test_product *p)
{
    return memcpy(test_calloc(p->c.bytes, 1), p->c.after, p->c.bytes);
}

void test_check(mm67_context *ctx, const struct test_case *spec)
{
    struct test_product p = {.ctx = ctx};
    test_prepare(&p, spec);
    ck_assert_ok(test_product_run(&p));
    test_assert_right(&p);
    test_product_release(&p);
}
