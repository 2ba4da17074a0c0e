/* Each kind of data against sums in long double, and what falls back. */
#include "emulated/data.h"
#include "emulated/gpu.h"
#include "kernels/passes/residues.h"
#include "support/data.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct trial {
    const struct kind *kind;
    int parts;
    int64_t m, n, k;
    int64_t sample;   /* one in so many elements is judged; it shares no factor with n */
    double *lines[2]; /* A, and B transposed */
    mm67_matrix views[3];
    uint64_t *fallbacks;
};

static void start(struct trial *t)
{
    const mm67_type type = t->parts == 1 ? MM67_F64 : MM67_CF64;
    uint64_t state = (uint64_t)t->k;
    ck_assert_int_gt(t->parts, 0);
    for (int side = 0; side < 2; side++) {
        const int64_t count = (side ? t->n : t->m) * t->k * t->parts;
        t->lines[side] = test_calloc((size_t)count, sizeof(double));
        for (int64_t i = 0; i < count; i++) {
            const double normal = test_random_normal(&state);
            t->lines[side][i] = t->kind->element(
                &(struct place){side, (int)(i % t->parts), i / t->parts / t->k, i / t->parts % t->k,
                                t->k, normal, test_random(&state)});
        }
    }
    const mm67_matrix given[3] = {mm67_row_major(t->lines[0], type, t->m, t->k),
                                  mm67_col_major(t->lines[1], type, t->k, t->n),
                                  mm67_row_major(NULL, type, t->m, t->n)};
    for (int i = 0; i < 3; i++) {
        const size_t bytes = (size_t)(given[i].rows * given[i].cols) * mm67_type_size(type);
        t->views[i] = given[i];
        ck_assert_ok(mm67_alloc(test_context(), &t->views[i].data, bytes));
        if (i < 2)
            ck_assert_ok(mm67_copy(test_context(), t->views[i].data, given[i].data, bytes, NULL));
    }
    ck_assert_ok(mm67_alloc(test_context(), (void **)&t->fallbacks, sizeof *t->fallbacks));
}

static void end(struct trial *t)
{
    for (int i = 0; i < 3; i++)
        mm67_free(test_context(), t->views[i].data);
    mm67_free(test_context(), t->fallbacks);
    free(t->lines[0]);
    free(t->lines[1]);
}

/* Gives the share that fell back. */
static double *multiply(const struct trial *t, const char *kernel, double *share)
{
    const size_t bytes = (size_t)(t->m * t->n * t->parts) * sizeof(double);
    double *c = memset(test_calloc(bytes, 1), 0x7e, bytes);
    uint64_t fallbacks = 0;
    mm67_options options = MM67_OPTIONS_INIT;
    options.precision = MM67_PRECISION_EMULATED;
    options.kernel = kernel;
    options.fallbacks = t->fallbacks;
    mm67_context *ctx = test_context();
    ck_assert_ok(mm67_copy(ctx, t->views[2].data, c, bytes, NULL));
    ck_assert_ok(mm67_copy(ctx, t->fallbacks, &fallbacks, sizeof fallbacks, NULL));
    ck_assert_ok(mm67_gemm(ctx, 1, &t->views[0], &t->views[1], 0, &t->views[2], &options));
    ck_assert_ok(mm67_copy(ctx, c, t->views[2].data, bytes, NULL));
    ck_assert_ok(mm67_copy(ctx, &fallbacks, t->fallbacks, sizeof fallbacks, NULL));
    *share = (double)fallbacks / (double)(t->m * t->n * t->k * t->parts * t->parts);
    return c;
}

struct sum {
    long double value, size;
    double chain; /* of multiply-adds, as DGEMM makes it */
};

/* Part `index % parts` of an element of C. */
static struct sum sum_at(const struct trial *t, int64_t index)
{
    const int64_t length = t->k * t->parts, part = index % t->parts;
    const double *a = t->lines[0] + index / t->parts / t->n * length,
                 *b = t->lines[1] + index / t->parts % t->n * length;
    struct sum sum = {0, 0, 0};
    for (int64_t i = 0; i < length; i++) {
        const double x = i & (t->parts - 1) && !part ? -a[i] : a[i], y = b[i ^ part];
        sum.value += (long double)x * y;
        sum.size += fabsl((long double)x * y);
        sum.chain += x * y;
    }
    return sum;
}

/* A native sum may also lose what underflows in each term, and overflow on the way. */
static bool is_right(const struct trial *t, double got, struct sum want)
{
    const double terms = (double)(t->k * t->parts);
    if (!isfinite(want.value))
        return isnan(want.value) ? isnan(got) : got == want.value;
    if (!isfinite(got))
        return want.size > DBL_MAX;
    return fabsl(got - want.value) <=
           !t->kind->exact * terms * (0x1p-52 * want.size + DBL_TRUE_MIN);
}

static void check(struct trial t)
{
    double *results[WAYS], shares[WAYS];
    long double error = 0, chain_error = 0;
    start(&t);
    for (int way = 0; way < WAYS; way++)
        results[way] = multiply(&t, emulating_kernel(way), &shares[way]);
    const int64_t count = t.m * t.n * t.parts;
    for (int64_t i = 0; i < count; i++) {
        const bool differs =
            mm67_bits_of_double(results[0][i]) != mm67_bits_of_double(results[1][i]);
        if (i / t.parts % t.sample && !differs)
            continue;
        const struct sum want = sum_at(&t, i);
        error += (results[0][i] - want.value) * (results[0][i] - want.value);
        chain_error += (want.chain - want.value) * (want.chain - want.value);
        if (differs || !is_right(&t, results[0][i], want))
            ck_abort_msg("%s, %d parts: (%" PRId64 ", %" PRId64 ") is %a or %a, not %La of %La",
                         t.kind->name, t.parts, i / t.parts / t.n, i / t.parts % t.n, results[0][i],
                         results[1][i], want.value, want.size);
    }
    ck_assert_msg(shares[0] == shares[1] && shares[0] >= t.kind->least && shares[0] <= t.kind->most,
                  "%s, %d parts: %g fell back", t.kind->name, t.parts, shares[0]);
    ck_assert_msg(!t.kind->dense || error <= 4 * chain_error,
                  "%s, %d parts: the error is %Lg times a chain's", t.kind->name, t.parts,
                  sqrtl(error / chain_error));
    for (int way = 0; way < WAYS; way++)
        free(results[way]);
    end(&t);
}

/* These loop over the kinds themselves, since each process takes long to start CUDA. */
START_TEST(every_element_keeps_the_bound)
{
    for (const struct kind *kind = kinds; kind < kinds + kind_count; kind++) {
        /* Arithmetic on these is slow. */
        const bool slow = strstr(kind->name, "finite") || strstr(kind->name, "subnormal") ||
                          strstr(kind->name, "scaled");
        check((struct trial){kind, _i, 259, 277, 300, .sample = slow ? 29 : 1});
    }
}
END_TEST

START_TEST(so_does_a_sample_of_a_deeper_product)
{
    static const char *const names[] = {"normal",     "relu",   "softmax",
                                        "triangular", "sparse", "rising"};
    for (int i = 0; i < TEST_COUNT(names); i++)
        check((struct trial){kind_named(names[i]), _i, 1100, 1031, 2500, .sample = 149});
}
END_TEST

/* Without a cut, a sum of the equal elements' real residues would overflow at the last k. */
START_TEST(k_may_pass_the_integers_range)
{
    static const struct {
        const char *name;
        int64_t k;
    } cases[] = {{"normal", 1 << 17},
                 {"normal", (1 << 17) + 4099},
                 {"equal", 1 << 17},
                 {"equal", (1 << 17) + 4099},
                 {"equal", 1 << 18}};
    for (int i = 0; i < TEST_COUNT(cases); i++)
        check((struct trial){kind_named(cases[i].name), _i, 13, 17, cases[i].k, .sample = 1});
}
END_TEST

/* At this depth the bound asks for no more than the fewest moduli. */
START_TEST(a_few_large_rows_do_not_spoil_the_norm)
{
    check((struct trial){kind_named("damped"), _i, 24, 17, 1 << 16, .sample = 1});
}
END_TEST

/* Each test's index is the number of parts. */
void add_accuracy_tests(Suite *suite)
{
    tcase_add_loop_test(test_add_tcase(suite, "real"), every_element_keeps_the_bound, 1, 2);
    tcase_add_loop_test(test_add_tcase(suite, "complex"), every_element_keeps_the_bound, 2, 3);
    tcase_add_loop_test(test_add_tcase(suite, "deep"), so_does_a_sample_of_a_deeper_product, 1, 3);
    tcase_add_loop_test(test_add_tcase(suite, "norm"), a_few_large_rows_do_not_spoil_the_norm, 1,
                        3);
    tcase_add_loop_test(test_add_tcase(suite, "long"), k_may_pass_the_integers_range, 1, 3);
}
