#include "elements.h"

#include <math.h>
#include <stdlib.h>

#include "layer.h"

/* ---- Walking one matrix of a batch in the order of its memory ---- */

struct walk {
    const struct array *array;
    mm67_matrix view;
    int64_t batch;
    bool by_rows;
    int64_t row, col; /* of `value` */
    double value;
    size_t next, count;
    double chunk[ARRAY_CHUNK];
};

/* An axis of length 1 serves every index. */
static int64_t index_in(const mm67_matrix *view, int64_t batch, int64_t row, int64_t col)
{
    return (view->batch > 1 ? batch * view->batch_stride : 0) +
           (view->rows > 1 ? row * view->row_stride : 0) +
           (view->cols > 1 ? col * view->col_stride : 0);
}

static void walk_start(struct walk *w, const struct array *array, mm67_matrix view, int64_t batch)
{
    w->array = array;
    w->view = view;
    w->batch = batch;
    w->by_rows = view.rows == 1 || (view.cols > 1 && view.col_stride < view.row_stride);
    w->row = w->by_rows ? 0 : -1;
    w->col = w->by_rows ? -1 : 0;
    w->next = w->count = 0;
}

/* Loads the elements from the walk's place to the end of that line, as far as they fit. */
static bool walk_load(struct walk *w)
{
    if (w->by_rows && w->col == w->view.cols) {
        w->col = 0;
        w->row++;
    } else if (!w->by_rows && w->row == w->view.rows) {
        w->row = 0;
        w->col++;
    }
    if (w->row >= w->view.rows || w->col >= w->view.cols)
        return false;
    size_t left = (size_t)(w->by_rows ? w->view.cols - w->col : w->view.rows - w->row);
    w->next = 0;
    w->count = left < ARRAY_CHUNK ? left : ARRAY_CHUNK;
    array_load(w->chunk, w->array, (size_t)index_in(&w->view, w->batch, w->row, w->col),
               (size_t)(w->by_rows ? w->view.col_stride : w->view.row_stride), w->count);
    return true;
}

static inline bool walk_next(struct walk *w)
{
    w->col += w->by_rows;
    w->row += !w->by_rows;
    if (w->next == w->count && !walk_load(w))
        return false;
    w->value = w->chunk[w->next++];
    return true;
}

static void walk_operand(struct walk *w, const struct mul_product *product,
                         enum mul_operand operand, int64_t batch)
{
    walk_start(w, &product->inputs[operand].array, mul_operand_view(product, operand), batch);
}

/* ---- Overflow ---- */

/* A matrix of bools that broadcasts over C, true where an Inf or NaN of this operand reaches. */
static bool mark_nonfinite(const struct mul_product *product, enum mul_operand operand,
                           mm67_matrix *marks)
{
    mm67_matrix view = mul_operand_view(product, operand);
    int64_t rows = operand == MUL_B || operand == MUL_B_SCALE ? 1 : view.rows;
    int64_t cols = operand == MUL_A || operand == MUL_A_SCALE ? 1 : view.cols;
    bool *marked = calloc((size_t)(view.batch * rows * cols), sizeof *marked);
    *marks = mm67_batched(mm67_row_major(NULL, MM67_I8, rows, cols), view.batch, rows * cols);
    marks->data = marked;
    for (int64_t batch = 0; marked && batch < view.batch; batch++) {
        struct walk w;
        for (walk_operand(&w, product, operand, batch); walk_next(&w);) {
            if (!isfinite(w.value))
                marked[index_in(marks, batch, w.row, w.col)] = true;
        }
    }
    return marked != NULL;
}

/* `marks` has one for each operand, without data where that is finite. */
static bool is_marked(const struct mul_product *product, const mm67_matrix *marks,
                      const struct walk *at)
{
    int64_t batch =
        product->request->paths[MUL_GROUP_ENDS] ? mul_group_of(product, at->row) : at->batch;
    for (int half = 0; half <= mul_is_gated(product->request); half++) {
        for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++) {
            const bool *marked = marks[i].data;
            int64_t col =
                (at->col + half * at->view.cols) / (i == MUL_B_SCALE ? MUL_SCALE_BLOCK : 1);
            if (marked && marked[index_in(&marks[i], batch, at->row, col)])
                return true;
        }
    }
    return false;
}

static int64_t find_unmarked(const struct mul_product *product, const mm67_matrix *marks)
{
    mm67_matrix c = mul_result_view(product);
    for (int64_t batch = 0; batch < c.batch; batch++) {
        struct walk w;
        for (walk_start(&w, &product->result, c, batch); walk_next(&w);) {
            if (!isfinite(w.value) && !is_marked(product, marks, &w))
                return index_in(&c, batch, w.row, w.col);
        }
    }
    return -1;
}

bool mul_find_overflow(const struct mul_product *product, int64_t *index)
{
    mm67_matrix marks[MUL_OPERANDS] = {0};
    bool ok = true;
    for (enum mul_operand i = MUL_A; ok && i < MUL_OPERANDS; i++) {
        if (mul_product_reads(product, i) && array_survey(&product->inputs[i].array).nonfinite)
            ok = mark_nonfinite(product, i, &marks[i]);
    }
    *index = ok ? find_unmarked(product, marks) : -1;
    for (enum mul_operand i = MUL_A; i < MUL_OPERANDS; i++)
        free(marks[i].data);
    return ok;
}

/* ---- Exactness, by Freivalds' check ----
 *
 * For pseudo-random vectors x and y, x' C y must equal alpha (x' A)(B y) + beta x' addend y +
 * x' bias y modulo a prime, with the scales folded into x and y. A wrong C passes about once in
 * 2^30 times. */

/* Far from any power of two, so that the errors of rounding and wrapping are not its multiples. */
static const uint64_t prime = 4093082899;

static uint64_t residue(double whole)
{
    int64_t small = (int64_t)(fabs(whole) < 0x1p63 ? whole : fmod(whole, (double)prime));
    return (uint64_t)(small % (int64_t)prime + (int64_t)prime) % prime;
}

static uint64_t multiply_add(uint64_t x, uint64_t y, uint64_t sum)
{
    return (x * y + sum) % prime;
}

struct vectors {
    int64_t m, n, k;
    uint64_t *x, *y;   /* of m and n residues */
    uint64_t *xa, *by; /* of k */
};

/* x' M y, for a matrix that broadcasts over C. */
static uint64_t weigh(const struct vectors *v, struct walk *w)
{
    uint64_t all_x = 0;
    uint64_t all_y = 0;
    uint64_t sum = 0;
    for (int64_t i = 0; i < v->m; i++)
        all_x = (all_x + v->x[i]) % prime;
    for (int64_t j = 0; j < v->n; j++)
        all_y = (all_y + v->y[j]) % prime;
    while (walk_next(w)) {
        uint64_t weight = multiply_add(w->view.rows > 1 ? v->x[w->row] : all_x,
                                       w->view.cols > 1 ? v->y[w->col] : all_y, 0);
        sum = multiply_add(weight, residue(w->value), sum);
    }
    return sum;
}

static void scale_vector(const struct mul_product *product, enum mul_operand scale, int64_t batch,
                         uint64_t *vector, int64_t length)
{
    if (!mul_product_reads(product, scale))
        return;
    mm67_matrix view = mul_operand_view(product, scale);
    for (int64_t i = 0; i < length; i++) {
        double factor; /* a scale has one long axis at most */
        array_load(&factor, &product->inputs[scale].array, (size_t)index_in(&view, batch, i, i), 1,
                   1);
        vector[i] = multiply_add(vector[i], residue(factor), 0);
    }
}

/* (x' A)(B y), with the scales, which it leaves in x and y. */
static uint64_t weigh_product(const struct mul_product *product, const struct vectors *v,
                              int64_t batch)
{
    scale_vector(product, MUL_ROW_SCALE, batch, v->x, v->m);
    scale_vector(product, MUL_COL_SCALE, batch, v->y, v->n);
    for (int64_t l = 0; l < v->k; l++)
        v->xa[l] = v->by[l] = 0;

    struct walk w;
    for (walk_operand(&w, product, MUL_A, batch); walk_next(&w);)
        v->xa[w.col] = multiply_add(v->x[w.row], residue(w.value), v->xa[w.col]);
    for (walk_operand(&w, product, MUL_B, batch); walk_next(&w);)
        v->by[w.row] = multiply_add(v->y[w.col], residue(w.value), v->by[w.row]);

    uint64_t sum = 0;
    for (int64_t l = 0; l < v->k; l++)
        sum = multiply_add(v->xa[l], v->by[l], sum);
    return sum;
}

static bool matrix_is_exact(const struct mul_product *product, const struct vectors *v,
                            int64_t batch)
{
    struct walk w;
    walk_start(&w, &product->result, mul_result_view(product), batch);
    uint64_t computed = weigh(v, &w);

    uint64_t expected = 0;
    if (mul_product_reads(product, MUL_BIAS)) {
        walk_operand(&w, product, MUL_BIAS, batch);
        expected = weigh(v, &w);
    }
    if (mul_product_reads(product, MUL_ADDEND)) {
        walk_operand(&w, product, MUL_ADDEND, batch);
        expected = multiply_add(residue(product->request->beta), weigh(v, &w), expected);
    }
    if (mul_product_reads(product, MUL_A))
        expected = multiply_add(residue(product->request->alpha), weigh_product(product, v, batch),
                                expected);
    return computed == expected;
}

bool mul_is_exact(const struct mul_product *product, bool *exact)
{
    mm67_matrix c = mul_result_view(product);
    struct vectors v = {.m = c.rows, .n = c.cols, .k = mul_operand_view(product, MUL_A).cols};
    v.x = calloc((size_t)(v.m + v.n + 2 * v.k), sizeof *v.x);
    if (!v.x)
        return false;
    v.y = v.x + v.m;
    v.xa = v.y + v.n;
    v.by = v.xa + v.k;

    unsigned short seed[3] = {6, 7, 67};
    *exact = true;
    bool grouped = product->request->paths[MUL_GROUP_ENDS];
    int64_t matrices = grouped ? mul_operand_view(product, MUL_B).batch : c.batch;
    for (int64_t batch = 0; *exact && batch < matrices; batch++) {
        for (int64_t i = 0; i < v.m + v.n; i++)
            v.x[i] = 1 + (uint64_t)nrand48(seed);
        for (int64_t i = 0; grouped && i < v.m; i++) /* a group's matrix meets only its rows */
            v.x[i] *= i >= mul_group_end(product, batch - 1) && i < mul_group_end(product, batch);
        *exact = matrix_is_exact(product, &v, batch);
    }
    free(v.x);
    return true;
}
