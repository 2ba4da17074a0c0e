/* This file defines mm67_sm90_time, so the linker leaves the library's own out, and the search
 * reports each config here. */
#include "tune/model.h"

#include "api/normalise.h"
#include "bench/util.h"
#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __typeof__(mm67_sm90_time) modelled_time;
#define mm67_sm90_time modelled_time
#define MM67_FITTED
#include "plan/sm90_cost.c" /* NOLINT(bugprone-suspicious-include) */
#undef mm67_sm90_time

static struct tune_ways *found;
static const struct tune_way *imposed;

double *tune_constants(size_t *count)
{
    *count = sizeof h100 / sizeof(double);
    return (double *)&h100;
}

double tune_predict(const struct tune_way *way, const struct mm67_target *target)
{
    return modelled_time(way->kernel, &way->problem, target, &way->config, INFINITY) +
           mm67_sm90_repacking(way->kernel, &way->problem).microseconds;
}

void tune_impose(const struct tune_way *way)
{
    imposed = way;
}

double mm67_sm90_time(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                      const struct mm67_target *target, const struct mm67_sm90_config *c,
                      double enough)
{
    struct tune_way way = {.kernel = kernel, .problem = *p, .config = *c};
    const char *const order = c->seated ? "seat," : c->in_squares ? "sq," : "";

    (void)enough;
    snprintf(way.name, sizeof way.name, "%s/%s%s%dx%dx%d,r%d,s%d,q%u,f%u", kernel->name,
             p->transposed ? "t," : "", order, c->cluster.m, c->cluster.n, c->cluster.k,
             c->residents, c->splits, c->schedule.stream_k_share, 0u);
    if (!found)
        return strcmp(way.name, imposed->name) != 0;

    way.us = tune_predict(&way, target);
    for (size_t i = found->count; i > 0 && found->items[i - 1].kernel == kernel; i--)
        if (strcmp(found->items[i - 1].name, way.name) == 0)
            return way.us; /* the search may come by a config twice */
    found->items = bench_resize(found->items, found->count + 1, sizeof way);
    found->items[found->count++] = way;
    return way.us;
}

/* Far from the others, and never touched. */
static mm67_matrix operand(enum mm67_role role, mm67_type type, int64_t rows, int64_t cols,
                           int64_t batch, bool transposed)
{
    void *data = (void *)((uintptr_t)(role + 1) << 44); /* NOLINT(performance-no-int-to-ptr) */
    const mm67_matrix x = (transposed ? mm67_col_major : mm67_row_major)(data, type, rows, cols);
    return mm67_batched(x, batch, rows * cols);
}

static int by_time(const void *left, const void *right)
{
    const struct tune_way *a = left, *b = right;
    return a->us != b->us ? (a->us > b->us) - (a->us < b->us) : strcmp(a->name, b->name);
}

bool tune_find_ways(struct tune_ways *ways, const struct bench_shape *s,
                    const struct mm67_target *target)
{
    const mm67_matrix a = operand(MM67_A, s->type->input, s->m, s->k, s->batch, s->trans_a);
    const mm67_matrix b = operand(MM67_B, s->type->input, s->k, s->n, s->batch, s->trans_b);
    const mm67_matrix c = operand(MM67_C, s->output, s->m, s->n, s->batch, false);
    struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
    struct mm67_problem problem;
    struct mm67_plan plan;

    ways->count = 0;
    if (s->type->precision == MM67_PRECISION_SPLIT) /* its ways are those of an F16 product */
        return true;
    call.options.precision = s->type->precision;
    if (!bench_ok(mm67_validate(&call)))
        return false;
    mm67_normalise(&problem, &call);
    found = ways;
    const bool planned = bench_ok(mm67_plan_choose(&plan, &problem, target, NULL));
    found = NULL;
    if (ways->count > 0)
        qsort(ways->items, ways->count, sizeof *ways->items, by_time);
    return planned;
}
