/* The CPU's side of the passes that plan/level3 uses. It computes in double, and rounds once. */
#include "cpu/cpu.h"

#include "base/convert.h"
#include "base/structure.h"
#include "kernels/passes/pack.h"
#include "kernels/passes/passes.h"
#include "kernels/passes/substitute.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct number {
    double re, im;
};

static bool equals(const double x[2], double real)
{
    return x[0] == real && x[1] == 0;
}

/* A real x multiplies each part alone, so that an infinite one does not spoil the other. */
static struct number times(struct number x, struct number y)
{
    if (x.im == 0)
        return (struct number){x.re * y.re, y.im == 0 ? y.im : x.re * y.im};
    return (struct number){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static struct number plus(struct number x, double sign, struct number y)
{
    return (struct number){x.re + sign * y.re, x.im + sign * y.im};
}

/* Smith's way, which squares nothing and so keeps the range. */
static struct number over(struct number x, struct number y)
{
    struct number turn = {1, 0};
    if (y.im != 0)
        turn = fabs(y.re) >= fabs(y.im) ? (struct number){1, -y.im / y.re}
                                        : (struct number){y.re / y.im, -1};
    const double length = times(turn, y).re;
    x = times(turn, x);
    return (struct number){x.re / length, x.im == 0 ? x.im : x.im / length};
}

static int64_t parts_of(mm67_type type)
{
    return 1 + mm67_is_complex(type);
}

static struct number load(const struct mm67_operand *x, uint8_t structure, int64_t batch,
                          int64_t row, int64_t col)
{
    const struct mm67_source source = mm67_source_of(structure, row, col);
    double parts[2] = {source.constant, 0};
    if (source.stored || source.mirrored)
        mm67_load_doubles(
            parts, mm67_element(x, batch, source.stored ? row : col, source.stored ? col : row),
            mm67_real_type(x->type), 1, source.only_real_part ? 1 : parts_of(x->type));
    return (struct number){parts[0], source.conjugated ? -parts[1] : parts[1]};
}

static void store(void *to, mm67_type type, struct number x)
{
    mm67_store_doubles(to, mm67_real_type(type), 1, (double[]){x.re, x.im}, parts_of(type));
}

static void pack_element(const struct mm67_pack_step *p, int64_t batch, int64_t row, int64_t col)
{
    const struct mm67_source place = mm67_source_of(p->to_structure, row, col);
    if (!place.stored)
        return;
    char *const to = mm67_element(&p->to, batch, row, col);
    const int32_t size = mm67_bytes_of(p->to.type);
    struct number x = {0, 0};
    if (!equals(p->alpha, 0))
        x = times((struct number){p->alpha[0], p->alpha[1]},
                  load(&p->from, p->from_structure, batch, row, col));
    if (!equals(p->beta, 0)) {
        const struct number old = times((struct number){p->beta[0], p->beta[1]},
                                        load(&p->old, p->to_structure, batch, row, col));
        x = equals(p->alpha, 0) ? old : plus(x, 1, old);
    }
    if (place.only_real_part)
        x.im = 0;
    store(to, p->to.type, x);
    if (p->expansion)
        store(to + p->to.row_stride / 2 * size, p->to.type,
              (struct number){-p->expansion * x.im, p->expansion * x.re});
}

static void copy_line(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                      int64_t length, int64_t size)
{
    const int64_t run = to_stride == 1 && from_stride == 1 ? length : 1;
    for (int64_t i = 0; i < length; i += run)
        memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)(run * size));
}

void mm67_cpu_pack(const struct mm67_pack_step *pack)
{
    const struct mm67_pack_step p = mm67_pack_by_rows(pack);
    const bool copies = equals(p.alpha, 0) && equals(p.beta, 1) && !p.to_structure;
    for (int64_t batch = 0; batch < p.batch; batch++)
        for (int64_t row = 0; row < p.rows; row++)
            if (copies)
                copy_line(mm67_element(&p.to, batch, row, 0), p.to.col_stride,
                          mm67_element(&p.old, batch, row, 0), p.old.col_stride, p.cols,
                          mm67_bytes_of(p.to.type));
            else
                for (int64_t col = 0; col < p.cols; col++)
                    pack_element(&p, batch, row, col);
}

/* ---- Substitution ---- */

enum { ROWS = MM67_SUBSTITUTE_ROWS };

/* An upper triangle is a lower one with its rows and columns in reverse. */
static int64_t row_at(const struct mm67_problem *p, int64_t i)
{
    return p->structure[MM67_A] & MM67_LOWER ? i : p->m - 1 - i;
}

/* `a` has the rows of the triangle one after the other. */
static void substitute_column(const struct mm67_problem *p, const struct number *a, int64_t batch,
                              int64_t col)
{
    const bool solves = p->operation == MM67_TRSM;
    struct number x[ROWS];
    for (int64_t i = 0; i < p->m; a += ++i) {
        x[i] = times((struct number){p->alpha, p->alpha_imag},
                     load(&p->c, 0, batch, row_at(p, i), col));
        struct number sum = solves ? x[i] : times(a[i], x[i]);
        for (int64_t j = 0; j < i; j++)
            sum = plus(sum, solves ? -1 : 1, times(a[j], x[j]));
        if (solves)
            sum = x[i] = over(sum, a[i]);
        store(mm67_element(&p->c, batch, row_at(p, i), col), p->c.type, sum);
    }
}

void mm67_cpu_substitute(const struct mm67_problem *p)
{
    struct number a[ROWS * (ROWS + 1) / 2];
    for (int64_t batch = 0; batch < p->batch; batch++) {
        for (int64_t i = 0; i < p->m; i++)
            for (int64_t j = 0; j <= i; j++)
                a[i * (i + 1) / 2 + j] =
                    load(&p->a, p->structure[MM67_A], batch, row_at(p, i), row_at(p, j));
        for (int64_t col = 0; col < p->n; col++)
            substitute_column(p, a, batch, col);
    }
}

/* ---- Swaps ---- */

void mm67_cpu_swap_rows(const struct mm67_problem *p, const int64_t *pivots, int64_t count)
{
    enum { COLUMNS = 32 }; /* whose lines stay in the cache from swap to swap */
    const size_t size = mm67_type_size(p->c.type);
    char held[sizeof(struct number)];
    for (int64_t batch = 0; batch < p->batch; batch++)
        for (int64_t first = 0; first < p->n; first += COLUMNS)
            for (int64_t step = 0; step < llabs(count); step++) {
                const int64_t row = count > 0 ? step : -count - 1 - step;
                for (int64_t col = first; col < mm67_min(first + COLUMNS, p->n); col++) {
                    void *const one = mm67_element(&p->c, batch, row, col);
                    void *const other = mm67_element(&p->c, batch, pivots[row], col);
                    memcpy(held, one, size);
                    memmove(one, other, size);
                    memcpy(other, held, size);
                }
            }
}
