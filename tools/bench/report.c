#include "bench/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/util.h"
#include "cli.h"

struct bench_group {
    const char *name;
    int count;
    double log_tflops, log_cost;
};

void bench_json_real(const char *key, double value)
{
    printf(", \"%s\": ", key);
    cli_json_real(stdout, value);
}

void bench_json_string(const char *key, const char *value)
{
    printf(", \"%s\": ", key);
    cli_json_string(stdout, value);
}

void bench_json_flag(const char *key, bool value)
{
    printf(", \"%s\": %s", key, value ? "true" : "false");
}

void bench_json_shape(const struct bench_shape *s)
{
    printf("{\"group\": ");
    cli_json_string(stdout, s->group);
    printf(", \"type\": \"%s\", \"m\": %" PRId64 ", \"n\": %" PRId64 ", \"k\": %" PRId64
           ", \"trans\": \"%s\", \"batch\": %" PRId64,
           s->type_name, s->m, s->n, s->k, bench_trans_name(s), s->batch);
    bench_json_string("out_type", mm67_type_name(s->output));
}

void bench_print_machine(bool json, const struct bench_rig *rig, int cublas_version)
{
    char cublas[40];

    snprintf(cublas, sizeof cublas, "%d.%d.%d", cublas_version / 10000, cublas_version / 100 % 100,
             cublas_version % 100);
    if (json) {
        printf("{\"device\": ");
        cli_json_string(stdout, rig->info.name);
        bench_json_string("version", mm67_version());
        bench_json_string("cublas", cublas_version ? cublas : NULL);
    } else {
        printf("# %s, libmm67 %s", rig->info.name, mm67_version());
        if (cublas_version)
            printf(", cuBLAS %s", cublas);
        putchar('\n');
    }
}

static void print_conditions(const struct bench_report *r)
{
    static const char *const biases[] = {"none", "row", "column"};
    const struct bench_epilogue *e = r->epilogue;
    bool invariant = r->flags & MM67_FLAG_BATCH_INVARIANT;

    if (r->json) {
        bench_json_flag("batch_invariant", invariant);
        bench_json_flag("pointers", r->pointers);
        bench_json_flag("scales", e->scales);
        bench_json_string("bias", biases[e->bias]);
        bench_json_string("activation", cli_activation_name(e->activation));
        if (e->module)
            bench_json_string("module", e->module);
        if (r->seed)
            printf(", \"draw\": %" PRIu32, *r->seed);
        return;
    }
    if (r->seed)
        printf("# draw %" PRIu32 "\n", *r->seed);
    if (invariant)
        puts("# batch-invariant");
    if (r->pointers)
        puts("# batches are arrays of pointers");
    if (r->fused)
        printf("# %sbias %s, activation %s; cost = our time / our time %s\n",
               e->scales ? "scales, " : "", biases[e->bias], cli_activation_name(e->activation),
               e->module ? "with the built-in epilogue" : "without them");
}

/* Of the longest name that a peer of the shape can have. */
static int peer_width(const struct bench_report *r, const struct bench_shape *s)
{
    const struct bench_features *f = &s->features;

    return snprintf(NULL, 0, "%s%s%s%s", s->pointers ? "Batched" : "GemmEx",
                    f->grouped ? "-loop" : "", f->packed ? "-16bit" : "",
                    bench_is_fused(r->epilogue) || f->gated ? "+pass" : "");
}

static void widen(int *width, size_t length)
{
    if (length > (size_t)*width)
        *width = (int)length;
}

void bench_report_choose_columns(struct bench_report *r, const struct bench_shapes *shapes)
{
    for (const struct bench_shape *s = shapes->items; s < shapes->items + shapes->count; s++) {
        r->operation |= s->operation != BENCH_GEMM;
        r->data |= s->data[0] != BENCH_NORMAL || s->data[1] != BENCH_NORMAL;
        r->fallback |= bench_may_fall_back(s->type);
        r->pointers |= s->pointers;
        r->rivals |= s->configs[0] != '\0';
        widen(&r->type_width, strlen(s->type_name));
        widen(&r->peer_width, (size_t)peer_width(r, s));
        for (const char *config = s->configs; *config; config += strlen(config) + 1)
            widen(&r->kernel_width, strlen(config));
    }
}

void bench_report_begin(struct bench_report *r, const struct bench_rig *rig,
                        const struct bench_method *method, int cublas_version)
{
    r->peer = cublas_version != 0;
    r->fused = bench_is_fused(r->epilogue);
    bench_print_machine(r->json, rig, cublas_version);
    print_conditions(r);
    if (r->json) {
        bench_json_real("rounds", method->rounds);
        bench_json_real("graph_ms", method->graph_us / 1e3);
        bench_json_real("empty_us", method->empty_kernel ? method->empty_us : NAN);
        printf(", \"results\": [");
        return;
    }
    if (method->empty_kernel)
        printf("# an empty kernel follows each product; its %.2f us are taken off\n",
               method->empty_us);
    else if (rig->gpu)
        puts("# products run back to back");
    printf("# medians of %d rounds of %g ms%s%s\n", method->rounds, method->graph_us / 1e3,
           r->peer ? "; ratio = cuBLAS time / ours" : "",
           r->rivals ? "; * is the planner's choice" : "");
    printf("%-8s %-*s %6s %6s %6s %-5s %5s", "group", r->type_width, "type", "m", "n", "k", "trans",
           "batch");
    if (r->operation)
        printf(" %-9s", "operation");
    if (r->data)
        printf(" %-10s %-10s", "A", "B");
    printf("  %-*s %9s %8s %5s %8s %7s", r->kernel_width + 1, "kernel", "us", "TFLOP/s", "TB/s",
           "scratch", "error");
    if (r->fallback)
        printf(" %8s", "fallback");
    if (r->resources)
        printf(" %4s %6s %5s", "regs", "shared", "local");
    if (r->fused)
        printf(" %6s", "cost");
    if (r->peer)
        printf("  %-*s %9s %7s %6s", r->peer_width, "cuBLAS", "us", "error", "ratio");
    putchar('\n');
    fflush(stdout);
}

static double tflops(const struct bench_shape *shape, const struct bench_contender *c)
{
    return bench_flops(shape) / c->us / 1e6;
}

static double terabytes_a_second(const struct bench_row *row)
{
    return bench_bytes(row->shape) / row->ours->us / 1e6;
}

static double epilogue_cost(const struct bench_row *row)
{
    return row->plain ? row->ours->us / row->plain->us : NAN;
}

static void print_json_row(const struct bench_report *r, const struct bench_row *row)
{
    const struct bench_contender *ours = row->ours, *peer = row->peer;

    printf("%s\n  ", r->rows ? "," : "");
    bench_json_shape(row->shape);
    bench_json_string("operation", bench_operation_names[row->shape->operation]);
    bench_json_string("a_data", bench_data_names[row->shape->data[0]]);
    bench_json_string("b_data", bench_data_names[row->shape->data[1]]);
    bench_json_string("kernel", ours->name);
    bench_json_flag("planned", row->planned);
    bench_json_real("us", ours->us);
    bench_json_real("tflops", tflops(row->shape, ours));
    bench_json_real("tb_s", terabytes_a_second(row));
    printf(", \"workspace\": %" PRIu64, ours->workspace);
    bench_json_real("error", ours->verdict.error);
    bench_json_flag("correct", ours->verdict.correct);
    bench_json_real("fallback", row->fell_back);
    if (row->resources)
        printf(", \"registers\": %d, \"shared_bytes\": %" PRIu64 ", \"local_bytes\": %" PRIu64,
               row->resources->registers, row->resources->shared_bytes,
               row->resources->local_bytes);
    if (r->fused)
        bench_json_real("epilogue_cost", epilogue_cost(row));
    bench_json_string("peer", peer ? peer->name : NULL);
    bench_json_real("peer_us", peer ? peer->us : NAN);
    bench_json_real("peer_error", peer ? peer->verdict.error : NAN);
    bench_json_real("ratio", peer ? peer->us / ours->us : NAN);
    putchar('}');
}

static void print_table_row(const struct bench_report *r, const struct bench_row *row)
{
    const struct bench_shape *s = row->shape;
    const struct bench_contender *ours = row->ours, *peer = row->peer;
    double speed = tflops(s, ours);
    char kernel[BENCH_CONFIGS_BYTES], scratch[32] = "0";

    snprintf(kernel, sizeof kernel, "%s%s", ours->name, r->rivals && row->planned ? "*" : "");
    if (ours->workspace > 0)
        snprintf(scratch, sizeof scratch, "%" PRIu64 "K", (ours->workspace + 1023) / 1024);
    printf("%-8s %-*s %6" PRId64 " %6" PRId64 " %6" PRId64 " %-5s %5" PRId64, s->group,
           r->type_width, s->type_name, s->m, s->n, s->k, bench_trans_name(s), s->batch);
    if (r->operation)
        printf(" %-9s", bench_operation_names[s->operation]);
    if (r->data)
        printf(" %-10s %-10s", bench_data_names[s->data[0]], bench_data_names[s->data[1]]);
    printf("  %-*s %9.2f %8.*f %5.2f %8s %7.1e", r->kernel_width + 1, kernel, ours->us,
           speed < 10 ? 3 : 1, speed, terabytes_a_second(row), scratch, ours->verdict.error);
    if (!isnan(row->fell_back))
        printf(" %7.3g%%", 100 * row->fell_back);
    else if (r->fallback)
        printf(" %8s", "-");
    if (row->resources)
        printf(" %4d %6" PRIu64 " %5" PRIu64, row->resources->registers,
               row->resources->shared_bytes, row->resources->local_bytes);
    if (r->fused)
        printf(" %6.3f", epilogue_cost(row));
    if (peer)
        printf("  %-*s %9.2f %7.1e %6.3f", r->peer_width, peer->name, peer->us, peer->verdict.error,
               peer->us / ours->us);
    else if (r->peer)
        printf("  %-*s %9s %7s %6s", r->peer_width, "-", "-", "-", "-");
    puts(ours->verdict.correct ? "" : "  WRONG");
}

static struct bench_group *find_group(struct bench_report *r, const char *name)
{
    for (size_t i = 0; i < r->group_count; i++)
        if (strcmp(r->groups[i].name, name) == 0)
            return &r->groups[i];
    r->groups = bench_resize(r->groups, r->group_count + 1, sizeof *r->groups);
    r->groups[r->group_count] = (struct bench_group){.name = name};
    return &r->groups[r->group_count++];
}

void bench_report_row(struct bench_report *r, const struct bench_row *row)
{
    (r->json ? print_json_row : print_table_row)(r, row);
    fflush(stdout);
    r->rows++;
    if (!row->planned || !row->ours->verdict.correct)
        return;

    struct bench_group *group = find_group(r, row->shape->group);
    group->count++;
    group->log_cost += log(epilogue_cost(row));
    group->log_tflops += log(tflops(row->shape, row->ours));
    if (row->peer)
        bench_ratios_add(&r->ratios, row->shape, row->peer->us / row->ours->us);
}

static void print_group(const struct bench_report *r, const struct bench_group *g)
{
    double speed = exp(g->log_tflops / g->count), cost = exp(g->log_cost / g->count);
    struct bench_summary ratios = bench_ratios_summary(&r->ratios, g->name, NULL);

    if (r->json) {
        printf("%s\n  {\"group\": ", g == r->groups ? "" : ",");
        cli_json_string(stdout, g->name);
        printf(", \"shapes\": %d", g->count);
        bench_json_real("tflops", speed);
        if (r->fused)
            bench_json_real("epilogue_cost", cost);
        bench_json_real("ratio", ratios.mean);
        bench_json_real("least_ratio", ratios.least);
        putchar('}');
        return;
    }
    printf("%-8s %6d %8.*f", g->name, g->count, speed < 10 ? 3 : 1, speed);
    if (r->fused)
        printf(" %6.3f", cost);
    if (ratios.count > 0)
        printf(" %6.3f %6.3f", ratios.mean, ratios.least);
    putchar('\n');
}

void bench_report_end(struct bench_report *r)
{
    if (r->json)
        printf("\n], \"groups\": [");
    else if (r->group_count > 0)
        printf("\n# geometric means\n%-8s %6s %8s%s%s\n", "group", "shapes", "TFLOP/s",
               r->fused ? "   cost" : "", r->peer ? "  ratio  least" : "");
    for (size_t i = 0; i < r->group_count; i++)
        print_group(r, &r->groups[i]);
    if (r->json) {
        printf("\n], \"cells\": ");
        bench_ratios_print_json(stdout, &r->ratios);
        puts("}");
    } else if (r->seed) {
        bench_ratios_print_table(stdout, &r->ratios);
    }
    free(r->ratios.items);
    free(r->groups);
}
