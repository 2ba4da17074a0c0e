#include "tune/configs.h"

#include "api/normalise.h"
#include "bench/scales.h"
#include "bench/util.h"
#include "plan/placeholder.h"
#include "plan/recipes/recipes.h"
#include "plan/select.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

bool tune_is_fitted(const struct bench_shape *s)
{
    return !s->features.gated && !s->features.grouped && !s->features.packed;
}

/* Far from the others, and never touched. */
static void *address(int index)
{
    return (void *)((uintptr_t)(index + 1) << 44); /* NOLINT(performance-no-int-to-ptr) */
}

static mm67_matrix operand(enum mm67_role role, mm67_type type, int64_t rows, int64_t cols,
                           int64_t batch, bool transposed)
{
    const mm67_matrix x =
        (transposed ? mm67_col_major : mm67_row_major)(address(role), type, rows, cols);
    return mm67_batched(x, batch, rows * cols);
}

bool tune_race_init(struct tune_race *race, const struct bench_shape *s)
{
    const mm67_matrix a = operand(MM67_A, s->type->input, s->m, s->k, s->batch, s->trans_a);
    const mm67_matrix b = operand(MM67_B, s->type->input, s->k, s->n, s->batch, s->trans_b);
    const mm67_matrix c = operand(MM67_C, s->output, s->m, s->n, s->batch, false);
    struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
    mm67_matrix a_scale = bench_a_scale_view(s), b_scale = bench_b_scale_view(s);
    struct mm67_problem problem;

    if (s->features.scaled) {
        a_scale.data = b_scale.data = address(MM67_C + 1);
        call.options.a_scale = &a_scale;
        call.options.b_scale = &b_scale;
    }
    call.options.precision = s->type->precision;
    if (!bench_ok(mm67_validate(&call)))
        return false;
    mm67_normalise(&problem, &call);
    mm67_placeholders_for(&race->problem, &problem);
    race->count = 0;
    return true;
}

/* ---- Entrants ---- */

struct priced {
    struct mm67_config config;
    double us;
};

struct survey {
    struct priced *items;
    size_t count;
};

static void note(void *user, const struct mm67_config *config, double us)
{
    struct survey *all = user;
    if (isinf(us))
        return;
    all->items = bench_resize(all->items, all->count + 1, sizeof *all->items);
    all->items[all->count++] = (struct priced){*config, us};
}

static int by_time(const void *left, const void *right)
{
    const struct priced *a = left, *b = right;
    return (a->us > b->us) - (a->us < b->us);
}

static bool have_one_kernel(const struct mm67_config *a, const struct mm67_config *b)
{
    return a->kernel == b->kernel;
}

/* Their names differ only in numbers. */
static bool have_one_kind(const struct mm67_config *a, const struct mm67_config *b)
{
    for (const char *x = a->kernel->name, *y = b->kernel->name;; x++, y++) {
        x += strspn(x, "0123456789");
        y += strspn(y, "0123456789");
        if (*x != *y || !*x)
            return *x == *y;
    }
}

static void enter(struct tune_race *race, const struct priced *entrant,
                  __typeof__(have_one_kind) *alike)
{
    for (int i = 0; i < race->count; i++)
        if (alike(&race->configs[i], &entrant->config))
            return;
    race->configs[race->count] = entrant->config;
    race->us[race->count++] = entrant->us;
}

bool tune_race_enter(struct tune_race *race, const struct mm67_target *target, uint64_t seed)
{
    /* Each rule enters up to so many, from those within so many times the best. */
    static const struct {
        __typeof__(have_one_kind) *alike;
        int most;
        double within;
    } rules[] = {{mm67_config_equals, 3, 1.5}, {have_one_kernel, 6, 2}, {have_one_kind, 2, 3}};
    struct survey all = {0};
    struct mm67_plan plan;

    mm67_plan_clear(&plan);
    if (!bench_ok(
            mm67_select(&plan, &race->problem, target, &(struct mm67_inquiry){.kernel = NULL})))
        return false;
    enter(race, &(struct priced){plan.config, plan.microseconds}, mm67_config_equals);
    mm67_plan_clear(&plan);
    mm67_select(&plan, &race->problem, target,
                &(struct mm67_inquiry){.exhaustive = true, .observe = note, .user = &all});
    qsort(all.items, all.count, sizeof *all.items, by_time);

    for (int r = 0; r < MM67_COUNT(rules); r++) {
        const int end = race->count + rules[r].most;
        for (size_t i = 0; i < all.count && race->count < end &&
                           all.items[i].us <= rules[r].within * all.items->us;
             i++)
            enter(race, &all.items[i], rules[r].alike);
    }
    while (all.count > 1 && all.items[all.count - 1].us > 1.4 * all.items->us)
        all.count--;
    for (int draw = 0; draw < 2 * TUNE_MOST_CONFIGS && race->count < TUNE_MOST_CONFIGS; draw++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the planner's choice is among them */
        const size_t among = 1 + bench_random(&seed) % all.count; /* which favours the quicker */
        enter(race, &all.items[bench_random(&seed) % among], mm67_config_equals);
    }
    free(all.items);
    return true;
}

/* ---- Predictions ---- */

static void record(void *user, const struct mm67_config *config, double us)
{
    struct tune_race *race = user;
    race->us[config - race->configs] = isinf(us) ? NAN : us;
}

void tune_race_predict(struct tune_race *race, const struct mm67_target *target)
{
    struct mm67_plan plan;
    for (int i = 0; i < race->count; i++)
        race->us[i] = NAN;
    mm67_plan_clear(&plan);
    mm67_select(
        &plan, &race->problem, target,
        &(struct mm67_inquiry){
            .configs = race->configs, .count = race->count, .observe = record, .user = race});
}
