/* The arithmetic that the kernels share with C: residues, rebuilding, and the scaling of lines. */
#include "emulated/cpu.h"
#include "kernels/passes/emulated_f64_bind.h"
#include "plan/placeholder.h"
#include "support/data.h"

enum { K = MM67_LEAST_EMULATED_K };

struct system {
    struct mm67_emulated_f64_params e;
    struct mm67_moduli moduli;
};

/* With so many more moduli than the fewest. False if there are not that many. */
static bool prepare(struct system *s, int parts, int more)
{
    const struct mm67_problem p = {1, 1, K, 1, .c.type = parts == 1 ? MM67_F64 : MM67_CF64};
    uint64_t lasting;
    mm67_emulation_lay_out(&s->e, &p, 1, mm67_scratch_placeholder(0), &lasting);
    const int count = s->e.fewest + more;
    for (int i = 0; i <= count && count <= s->e.most; i++)
        mm67_prepare_modulus(&s->moduli, s->e.facts, count, i);
    return count <= s->e.most;
}

static bool is_congruent(uint32_t residue, double x, uint32_t modulus)
{
    return fmod(fmod(x, modulus) - (int8_t)residue, modulus) == 0;
}

/* With all 53 bits, and below 2^bits. */
static double draw(uint64_t *state, int bits)
{
    return ldexp((double)((int64_t)test_random(state) >> 10), bits - 53);
}

START_TEST(moduli_are_coprime_and_have_their_roots)
{
    struct system s;
    prepare(&s, _i, 0);
    for (int i = 0; i < s.e.most; i++) {
        const struct mm67_modulus_facts m = s.e.facts[i];
        ck_assert_int_le(m.value, 256);
        ck_assert(_i == 1 ? m.root == 0 : (m.root * m.root + 1) % m.value == 0);
        for (int j = 0; j < i; j++)
            for (int divisor = 2; divisor <= m.value; divisor++)
                ck_assert(m.value % divisor || s.e.facts[j].value % divisor);
    }
}
END_TEST

START_TEST(residues_are_those_of_the_nearest_integer)
{
    static const double edges[] = {0,       0.5,           1.5,    -0.5,           0x1p29,
                                   -0x1p29, 0x1p30 - 0.25, 0x1p52, 0x1p53 - 1,     0x1p80,
                                   -0x1p80, 0x1p-1074,     0x1p31, 0x1.8p30 + 0.5, -1};
    struct system s;
    uint64_t state = 1;
    prepare(&s, _i, _i == 1 ? 4 : 5);
    ck_assert_int_eq(s.moduli.count, s.e.most);
    for (int trial = 0; trial < 4000; trial++) {
        const double re = trial < TEST_COUNT(edges) ? edges[trial] : draw(&state, trial % 82);
        const double im = draw(&state, (int)test_random_below(&state, 82));
        for (int i = 0; i < s.moduli.count; i++) {
            const struct mm67_modulus *m = &s.moduli.at[i];
            const double real = fmod(rint(re), m->value),
                         imaginary = fmod(rint(im), m->value) * s.e.facts[i].root;
            uint32_t plus, minus;
            mm67_complex_residues(&plus, &minus, m, mm67_digits_of(re), mm67_digits_of(im));
            if (_i == 1)
                plus = mm67_real_residue(m, mm67_digits_of(re));
            if (!is_congruent(plus, real + imaginary, m->value) ||
                !is_congruent(minus, real - imaginary, m->value))
                ck_abort_msg("%a and %a modulo %u", re, im, m->value);
        }
    }
}
END_TEST

/* A byte holds the nearest residue, so the quotient must round rightly up to the limit. */
START_TEST(reduction_is_exact_to_its_limit)
{
    struct system s;
    uint64_t state = 2;
    prepare(&s, _i, _i == 1 ? 4 : 5);
    for (const struct mm67_modulus *m = s.moduli.at; m < s.moduli.at + s.moduli.count; m++) {
        for (uint32_t x = (1 << 22) - 2000; x < 1 << 22; x++)
            if (2 * fabs((double)(int32_t)mm67_reduce(m, x)) > m->value)
                ck_abort_msg("%u modulo %u", x, m->value);
        for (int trial = 0; trial < 2000; trial++) {
            const int32_t sum = trial < 2 ? (trial ? INT32_MIN : INT32_MAX)
                                          : (int32_t)test_random(&state) >> trial % 32;
            if (!is_congruent(mm67_sum_residue(m, sum), sum, m->value))
                ck_abort_msg("%d modulo %u", sum, m->value);
        }
        const int64_t largest = m->value / 2;
        ck_assert(m->value == 256 || largest * largest * MM67_MOST_RESIDUE_K <= INT32_MAX);
    }
}
END_TEST

/* The sum of the products of k elements, which are rounded to integers, as the GPU finds it. */
static void multiply(double sum[2], const struct system *s, const double *a, const double *b, int k)
{
    const int parts = s->e.parts;
    double limbs[2][MM67_LIMBS] = {{0}};
    for (const struct mm67_modulus *m = s->moduli.at; m < s->moduli.at + s->moduli.count; m++) {
        int32_t sums[2] = {0, 0};
        for (int l = 0; l < k * parts; l += parts) {
            uint32_t r[2][2] = {{0}};
            for (int side = 0; side < 2; side++) {
                const double *x = (side ? b : a) + l;
                if (parts == 1)
                    r[side][0] = mm67_real_residue(m, mm67_digits_of(x[0]));
                else
                    mm67_complex_residues(&r[side][0], &r[side][1], m, mm67_digits_of(x[0]),
                                          mm67_digits_of(x[1]));
            }
            for (int plane = 0; plane < 2; plane++)
                sums[plane] += (int8_t)r[0][plane] * (int8_t)r[1][plane];
        }
        for (int part = 0; part < parts; part++)
            mm67_weigh(limbs[part], m->weights[part],
                       MM67_RESIDUE_BIAS + (int8_t)mm67_sum_residue(m, sums[0]) +
                           (1 - 2 * part) * (int8_t)mm67_sum_residue(m, sums[1]));
    }
    for (int part = 0; part < 2; part++)
        sum[part] = mm67_rebuild(&s->moduli, limbs[part]);
}

/* Terms of the greatest size cancel, and leave one that a double holds. */
START_TEST(what_a_double_holds_is_rebuilt_exactly)
{
    struct system s;
    uint64_t state = 3;
    for (int more = 0; prepare(&s, _i, more); more++)
        for (int trial = 0; trial < 600; trial++) {
            const int bits = ilogbf(s.e.reach[s.moduli.count]);
            const double x = rint(draw(&state, bits)), y = rint(draw(&state, bits));
            const double u =
                trial % 3 ? rint(draw(&state, 1 + trial % bits)) : ldexp(1, trial % bits);
            const double v = ldexp(trial % 2 ? 1 : -1, (int)test_random_below(&state, bits + 1));
            double a[6] = {0}, b[6] = {0}, sum[2];
            const double terms[3][2] = {{x, y}, {u, v}, {-y, x}};
            for (int l = 0; l < 3; l++) {
                a[l * _i + _i - 1] = terms[l][0];
                b[l * _i + trial / 2 % _i] = terms[l][1];
            }
            multiply(sum, &s, a, b, 3);
            const int turns = _i - 1 + trial / 2 % _i; /* by i */
            if (sum[turns % 2] != (turns == 2 ? -u * v : u * v) || sum[1 - turns % 2] != 0)
                ck_abort_msg("%a times %a is not %a%+ai", u, v, sum[0], sum[1]);
        }
}
END_TEST

/* ---- Lines ---- */

/* In runs, as the kernel does. */
static struct mm67_scaling scale(double *to, const double *line, const struct system *s)
{
    const int parts = s->e.parts;
    struct mm67_survey all = mm67_empty_survey();
    for (int first = 0; first < K * parts; first += MM67_EMULATED_F64_RUN) {
        uint32_t sizes[MM67_EMULATED_F64_RUN];
        for (int i = 0; i < MM67_EMULATED_F64_RUN; i++)
            sizes[i] = mm67_size_of(line[first + i]);
        all = mm67_merge_surveys(
            all, mm67_survey_of(sizes, MM67_EMULATED_F64_RUN, parts, first / parts, 1));
    }
    const struct mm67_scaling x =
        mm67_scaling_of(all, parts, s->e.reach[s->moduli.count], s->e.bound);
    for (int i = 0; i < K * parts; i++)
        to[i] = mm67_scale_by(line[i], x.exponent);
    return x;
}

/* What the guard reads for an element. */
static float key_of(const double *element, int parts, const struct mm67_scaling *x)
{
    const uint32_t key =
        mm67_lesser(mm67_size_of(element[0]), mm67_size_of(element[parts - 1])) >> 16;
    const uint16_t half =
        (uint16_t)((mm67_greater(key, x->measures.bias) - x->measures.bias) << MM67_KEY_SHIFT);
    float value;
    mm67_convert(&value, MM67_F32, &half, MM67_F16, 1);
    return value;
}

static bool guard_accepts(const struct system *s, double lines[2][2 * K],
                          const struct mm67_scaling x[2])
{
    const int parts = s->e.parts;
    float sum = 0;
    for (int l = 0; l < K * parts; l += parts)
        sum += key_of(lines[0] + l, parts, &x[0]) * key_of(lines[1] + l, parts, &x[1]);
    return mm67_guard_losses_of(&s->e.guard, &x[0].measures, &x[1].measures, true) <=
           sum * s->e.guard.certain;
}

/* Sizes spread over up to 70 bits, against each other or not, with some zeros and a short span.
 * Some lines are the same, so that their sum is as large as any can be. */
static void draw_lines(double lines[2][2 * K], int parts, int trial)
{
    static const int exponents[][2] = {
        {0, 0}, {990, -990}, {-1030, 900}, {-1060, 1000}, {400, 500}};
    uint64_t state = (uint64_t)trial;
    const int *exponent = exponents[trial % 5], spread = 1 + (int)test_random_below(&state, 70);
    const int64_t kind = test_random_below(&state, 4), zeros = test_random_below(&state, 3);
    const int64_t end = trial % 7 ? K : 1 + test_random_below(&state, 5);
    for (int i = 0; i < K * parts; i++) {
        const int down = (int)test_random_below(&state, spread);
        const double a = draw(&state, -down), b = kind == 0
                                                      ? (i % parts ? -a : a)
                                                      : draw(&state, kind == 1 ? down - spread : 0);
        lines[0][i] = i / parts >= end ? 0 : ldexp(a, exponent[0]);
        lines[1][i] = kind && test_random_below(&state, 3) < zeros ? 0 : ldexp(b, exponent[1]);
    }
}

static void check_bound(const double got[2], double lines[2][2 * K], int parts, int trial)
{
    for (int part = 0; part < parts; part++) {
        long double sum = 0, size = 0;
        for (int i = 0; i < K * parts; i++) {
            const long double term = (long double)lines[0][i] * lines[1][i ^ part];
            sum += i % parts && !part ? -term : term;
            size += fabsl(term);
        }
        if (!(fabsl(got[part] - sum) <= parts * K * 0x1p-52 * size))
            ck_abort_msg("trial %d gives %a, not %La of %La", trial, got[part], sum, size);
    }
}

START_TEST(what_the_guard_accepts_keeps_the_bound)
{
    struct system s;
    int lossless = 0, lossy = 0, rejected = 0;
    for (int trial = 0; trial < 1500; trial++) {
        double lines[2][2 * K] = {{0}}, scaled[2][2 * K] = {{0}}, sum[2] = {0};
        prepare(&s, _i, trial / 5 % 5);
        draw_lines(lines, _i, trial);
        const struct mm67_scaling x[2] = {scale(scaled[0], lines[0], &s),
                                          scale(scaled[1], lines[1], &s)};
        if (!guard_accepts(&s, lines, x)) {
            rejected++;
            continue;
        }
        *(x[0].measures.loss + x[1].measures.loss > 0 ? &lossy : &lossless) += 1;
        multiply(sum, &s, scaled[0], scaled[1], K);
        for (int part = 0; part < _i; part++)
            sum[part] = mm67_scale_by(sum[part], -x[0].exponent - x[1].exponent);
        check_bound(sum, lines, _i, trial);
    }
    ck_assert_msg(lossless > 30 && lossy > 300 && rejected > 30, "%d, %d and %d", lossless, lossy,
                  rejected);
}
END_TEST

START_TEST(only_finite_lines_are_usable)
{
    static const double values[] = {0x1.fffffffffffffp1023, 0x1p-1074, 0, INFINITY, -INFINITY, NAN};
    struct system s;
    prepare(&s, _i, 0);
    for (int i = 0; i < TEST_COUNT(values); i++) {
        double line[2 * K] = {0}, scaled[2 * K];
        line[K * _i - 1] = values[i];
        ck_assert(scale(scaled, line, &s).usable == !!isfinite(values[i]));
    }
}
END_TEST

void add_arithmetic_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "arithmetic"); /* each by the parts of an element */
    tcase_add_loop_test(tcase, moduli_are_coprime_and_have_their_roots, 1, 3);
    tcase_add_loop_test(tcase, residues_are_those_of_the_nearest_integer, 1, 3);
    tcase_add_loop_test(tcase, reduction_is_exact_to_its_limit, 1, 3);
    tcase_add_loop_test(tcase, what_a_double_holds_is_rebuilt_exactly, 1, 3);
    tcase_add_loop_test(tcase, what_the_guard_accepts_keeps_the_bound, 1, 3);
    tcase_add_loop_test(tcase, only_finite_lines_are_usable, 1, 3);
}
