#include "emulated/data.h"

#include <math.h>
#include <string.h>

static double normal(const struct place *x)
{
    return x->normal;
}

static double positive(const struct place *x)
{
    return fabs(x->normal);
}

static double relu(const struct place *x)
{
    return fmax(x->normal, 0);
}

static double softmax(const struct place *x)
{
    return exp(4 * x->normal) * 1e-7;
}

static double outliers(const struct place *x)
{
    return x->normal * ((x->side ? x->line : x->k) % 256 ? 1 : 150);
}

/* A quarter of the rows have large elements, which meet small ones. */
static double damped(const struct place *x)
{
    return x->normal * (x->k % 2 == 0 ? 1 : x->side ? 1.0 / 32 : x->line % 4 ? 1 : 32);
}

/* V D V', with eigenvalues in the order that LAPACK gives. A chain rounds the large terms least. */
static double rising(const struct place *x)
{
    return x->normal * (x->side ? 1 : pow(1e8, (double)x->k / (double)x->depth));
}

static double triangular(const struct place *x)
{
    return (x->side ? x->k >= x->line : x->k <= x->line) ? x->normal : 0;
}

static double sparse(const struct place *x)
{
    return x->bits % 20 ? 0 : x->normal;
}

static double real_valued(const struct place *x)
{
    return x->part ? 0 : x->normal;
}

static double nearly_real(const struct place *x)
{
    return x->part ? 1e-3 * x->normal : x->normal;
}

/* Elements of C overflow and underflow. */
static double scaled_lines(const struct place *x)
{
    return x->normal * pow(10, (double)(x->line * 37 % 601) - 300);
}

/* (A D) (inverse(D) B) */
static double graded(const struct place *x, int64_t bits)
{
    return ldexp(x->normal, (int)((x->side ? -1 : 1) * (x->k * 7 % (2 * bits + 1) - bits)));
}

static double slightly_graded(const struct place *x)
{
    return graded(x, 5);
}

static double steeply_graded(const struct place *x)
{
    return graded(x, 40);
}

static double wildly_graded(const struct place *x)
{
    return graded(x, 990);
}

/* The second half of k takes away all but a trace of the first. */
static double cancelling(const struct place *x)
{
    const int64_t half = x->depth / 2;
    const double shared = sin((double)(x->line * 7919 + x->k % half * 31 + x->part + 2 * x->side));
    return x->side           ? shared
           : x->k < half     ? shared
           : x->k < 2 * half ? 1e-13 * x->normal - shared
                             : 0;
}

static double one_at(const struct place *x, int64_t k)
{
    return x->k == k % x->depth && !x->part;
}

static double identity(const struct place *x)
{
    return x->side ? x->normal : one_at(x, x->line);
}

static double permutation(const struct place *x)
{
    return x->side ? one_at(x, x->line * 101 + 5) : x->normal;
}

static double integers(const struct place *x)
{
    return (double)(x->bits % 2000001) - 1000000;
}

/* Each sum is as large as the moduli allow. */
static double equal(const struct place *x)
{
    return (double)(x->line + 1) * (x->side && x->part ? -1 : 1);
}

static double zeros(const struct place *x)
{
    return x->line % 3 == 0 ? 0 : x->normal;
}

static double few_nonfinite(const struct place *x)
{
    if (x->line % 97 == 3 && x->k == x->line % 11 && !x->part)
        return x->line % 2 ? (x->side ? -INFINITY : INFINITY) : NAN;
    return x->bits % 8 ? x->normal : 0;
}

static double many_nonfinite(const struct place *x)
{
    return x->line % 5 == 0 && x->k == 200 ? INFINITY : x->normal;
}

static double subnormal_lines(const struct place *x)
{
    return ldexp(x->normal, x->side ? 1000 : -1015 - (int)(x->line % 60));
}

static double some_subnormals(const struct place *x)
{
    return x->bits % 50 ? x->normal : ldexp(x->normal, -1060);
}

/* It would swamp its row, and meets only zeros. */
static double giant(const struct place *x)
{
    return x->k != 77 ? x->normal : x->side ? 0 : x->line == 100 ? 1e30 : 1;
}

/* One element of C, which no sample will find, is the sum of a tiny term alone. */
static double needle(const struct place *x)
{
    if (x->line != (x->side ? 201 : 33))
        return x->normal;
    return x->k == 150 ? 1e-9 * x->normal : x->k % 2 == x->side ? x->normal : 0;
}

const struct kind kinds[] = {
    {"normal", normal, 0, 0, .dense = true},
    {"positive", positive, 0, 0, .dense = true},
    {"relu", relu, 0, 0.1, .dense = true},
    {"softmax", softmax, 0, 1, .dense = false},
    {"outliers", outliers, 0, 0, .dense = true},
    {"damped", damped, 0, 0.1, .dense = true},
    {"rising", rising, 0, 0.1, .dense = true},
    {"triangular", triangular, 0, 0.1, .dense = false},
    {"sparse", sparse, 0, 0.1, .dense = false},
    {"real-valued", real_valued, 0, 0.1, .dense = true},
    {"nearly real", nearly_real, 0, 0.1, .dense = true},
    {"scaled lines", scaled_lines, 0, 0, .dense = false},
    {"slightly graded", slightly_graded, 0, 0.1, .dense = true},
    {"steeply graded", steeply_graded, 1, 1, .dense = true},
    {"wildly graded", wildly_graded, 1, 1, .dense = true},
    {"cancelling", cancelling, 0, 0, .dense = false},
    {"identity", identity, 0, 0.1, .dense = false},
    {"permutation", permutation, 0, 0.1, .dense = false},
    {"integers", integers, 0, 0, .exact = true},
    {"equal", equal, 0, 0, .exact = true},
    {"zeros", zeros, 0, 0, .dense = true},
    {"few not finite", few_nonfinite, 0.01, 0.1, .dense = false},
    {"many not finite", many_nonfinite, 1, 1, .dense = false},
    {"subnormal lines", subnormal_lines, 0, 1, .dense = false},
    {"some subnormals", some_subnormals, 0, 0, .dense = true},
    {"giant", giant, 1e-9, 0.01, .dense = true},
    {"needle", needle, 1e-9, 0.01, .dense = false},
};
const int kind_count = sizeof kinds / sizeof *kinds;

const struct kind *kind_named(const char *name)
{
    const struct kind *kind = kinds;
    while (strcmp(kind->name, name) != 0)
        kind++;
    return kind;
}
