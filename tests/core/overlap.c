/* The overlap tests against marking every byte. */
#include "core.h"

#include "api/overlap.h"

enum { ARENA = 2048, TRIALS = 20000 };

static _Alignas(8) unsigned char arena[ARENA];

static mm67_matrix random_view(uint64_t *state)
{
    static const mm67_type types[] = {MM67_I8, MM67_F16, MM67_F32};
    mm67_matrix x = {.type = types[test_random_below(state, 3)]};
    x.data = arena + test_random_below(state, 40) * (int64_t)mm67_type_size(x.type);
    x.rows = 1 + test_random_below(state, 4);
    x.cols = 1 + test_random_below(state, 4);
    x.batch = 1 + test_random_below(state, 3);
    x.row_stride = test_random_below(state, 20);
    x.col_stride = test_random_below(state, 8);
    x.batch_stride = test_random_below(state, 50);
    return x;
}

/* Sets `bit` in each byte of the view, and returns the bits that it found there. */
static unsigned mark(const mm67_matrix *x, unsigned bit)
{
    unsigned found = 0;
    for (int64_t i = 0; i < x->batch * x->rows * x->cols; i++) {
        unsigned char *element =
            test_element(x, i / (x->rows * x->cols), i / x->cols % x->rows, i % x->cols);
        for (size_t byte = 0; byte < mm67_type_size(x->type); byte++) {
            found |= element[byte];
            element[byte] |= bit;
        }
    }
    return found;
}

START_TEST(agrees_with_marking)
{
    uint64_t state = 1;
    int with_itself = 0, with_other = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const mm67_matrix x = random_view(&state);
        mm67_matrix y = random_view(&state);
        if (trial % 2) {
            y.row_stride = x.row_stride;
            y.col_stride = x.col_stride;
            y.batch_stride = x.batch_stride;
        }
        memset(arena, 0, sizeof arena);
        const bool itself = mark(&x, 1), other = mark(&y, 2) & 1;
        if (mm67_overlaps_itself(&x) != itself || mm67_share_memory(&x, &y) != other)
            ck_abort_msg("trial %d", trial);
        with_itself += itself;
        with_other += other;
    }
    ck_assert(with_itself > TRIALS / 10 && with_itself < TRIALS * 9 / 10);
    ck_assert(with_other > TRIALS / 10 && with_other < TRIALS * 9 / 10);
}
END_TEST

/* The real and imaginary parts of a large complex array; strides that defeat a plain search. */
START_TEST(large_views)
{
    const int64_t n = INT64_C(1) << 20;
    mm67_matrix real = {test_address(0), n, n, 2 * n, 2, 4, 2 * n * n, MM67_F32, 0};
    mm67_matrix imaginary = real;
    imaginary.data = (float *)real.data + 1;
    ck_assert(!mm67_share_memory(&real, &imaginary));
    imaginary.data = (float *)real.data + 2 * (n * n + n + 1);
    ck_assert(mm67_share_memory(&real, &imaginary));

    mm67_matrix skew = {test_address(0), 1000, n, 1001, 1000, 1, 0, MM67_I8, 0};
    ck_assert(!mm67_overlaps_itself(&skew));
    skew.rows++;
    ck_assert(mm67_overlaps_itself(&skew));
}
END_TEST

void add_overlap_tests(TCase *tcase)
{
    tcase_add_test(tcase, agrees_with_marking);
    tcase_add_test(tcase, large_views);
}
