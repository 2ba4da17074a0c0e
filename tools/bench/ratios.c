#include "bench/ratios.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/util.h"
#include "cli.h"

static const double slow_ratio = 0.90;

void bench_ratios_add(struct bench_ratios *list, const struct bench_shape *shape, double value)
{
    list->items = bench_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct bench_ratio){shape->group, shape->type_name, value};
}

struct bench_summary bench_ratios_summary(const struct bench_ratios *list, const char *group,
                                          const char *type)
{
    struct bench_summary summary = {.least = NAN};
    double logs = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct bench_ratio *r = &list->items[i];
        if ((group && strcmp(group, r->group) != 0) || (type && strcmp(type, r->type) != 0))
            continue;
        summary.count++;
        summary.slow += r->value < slow_ratio;
        summary.least = fmin(summary.least, r->value);
        logs += log(r->value);
    }
    summary.mean = summary.count ? exp(logs / summary.count) : NAN;
    return summary;
}

/* The table's rows or columns: each name once, in order of appearance, and then NULL for all. */
struct headings {
    const char **names;
    size_t count;
};

static struct headings headings_of(const struct bench_ratios *list, bool types)
{
    const char **names = (const char **)bench_resize(NULL, list->count + 1, sizeof *names);
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++) {
        size_t at = 0;
        names[count] = types ? list->items[i].type : list->items[i].group;
        while (strcmp(names[at], names[count]) != 0)
            at++;
        count += at == count;
    }
    names[count] = NULL;
    return (struct headings){names, count + 1};
}

static const char *label(const char *name)
{
    return name ? name : "all";
}

void bench_ratios_print_table(FILE *out, const struct bench_ratios *list)
{
    if (list->count == 0)
        return;

    const struct headings groups = headings_of(list, false), types = headings_of(list, true);
    const struct bench_summary all = bench_ratios_summary(list, NULL, NULL);

    fprintf(out, "\n# ratios: geometric mean (least)\n%-8s", "group");
    for (size_t t = 0; t < types.count; t++)
        fprintf(out, " %12s", label(types.names[t]));
    for (size_t g = 0; g < groups.count; g++) {
        fprintf(out, "\n%-8s", label(groups.names[g]));
        for (size_t t = 0; t < types.count; t++) {
            struct bench_summary cell = bench_ratios_summary(list, groups.names[g], types.names[t]);
            if (cell.count > 0)
                fprintf(out, " %5.2f (%4.2f)", cell.mean, cell.least);
            else
                fprintf(out, " %12s", "-");
        }
    }
    fprintf(out, "\n# %d of %d under %.2f\n", all.slow, all.count, slow_ratio);
    free((void *)groups.names);
    free((void *)types.names);
}

void bench_ratios_print_json(FILE *out, const struct bench_ratios *list)
{
    const struct headings groups = headings_of(list, false), types = headings_of(list, true);
    const char *separator = "";

    fputc('[', out);
    for (size_t i = 0; i < groups.count * types.count; i++) {
        const char *group = groups.names[i / types.count], *type = types.names[i % types.count];
        struct bench_summary cell = bench_ratios_summary(list, group, type);
        if (cell.count == 0)
            continue;
        fprintf(out, "%s\n  {\"group\": ", separator);
        cli_json_string(out, group);
        fputs(", \"type\": ", out);
        cli_json_string(out, type);
        fprintf(out, ", \"shapes\": %d, \"slow\": %d, \"ratio\": ", cell.count, cell.slow);
        cli_json_real(out, cell.mean);
        fputs(", \"least_ratio\": ", out);
        cli_json_real(out, cell.least);
        fputc('}', out);
        separator = ",";
    }
    fputs("\n]", out);
    free((void *)groups.names);
    free((void *)types.names);
}
