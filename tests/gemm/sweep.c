#include "gemm/sweep.h"

#include "support/harness.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { FAILURES_SHOWN = 3 };

struct job {
    struct sweep *sweep;
    const char *name;
    struct subject subject;
    pthread_mutex_t launching;
    pthread_mutex_t counting; /* guards what follows, and stdout */
    struct case_id next;
    int threads_started;
    struct outcome total, by_group[MOST_GROUPS], by_form[MOST_FORMS];
};

bool matches_any(const char *patterns, const char *name)
{
    while (*patterns) {
        char pattern[2 * NAME_BYTES];
        const size_t length = strcspn(patterns, " ,");
        (void)snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] != '\0');
    }
    return false;
}

static void case_name(struct case_id id, char name[NAME_BYTES])
{
    (void)snprintf(name, NAME_BYTES, "%s.%d", group_name(id.group), id.index);
}

static bool take_case(struct job *job, struct case_id *id)
{
    bool found = false;
    pthread_mutex_lock(&job->counting);
    while (!found && group_name(job->next.group)) {
        if (job->next.index < group_size(&job->subject, job->next.group)) {
            char name[NAME_BYTES];
            *id = job->next;
            job->next.index++;
            case_name(*id, name);
            found = matches_any(job->sweep->settings->cases, name);
        } else {
            job->next = (struct case_id){job->next.group + 1, 0};
        }
    }
    pthread_mutex_unlock(&job->counting);
    return found;
}

/* What the case is, and the command that runs it alone. */
static void describe_case(const struct job *job, struct case_id id, const struct test_product *p,
                          FILE *out)
{
    const struct settings *settings = job->sweep->settings;
    mm67_gemm_info info;
    char name[NAME_BYTES];
    case_name(id, name);
    (void)fprintf(out, "%s %s: ", job->name, name);
    test_product_describe(p, out);
    if (test_product_query(p, &info) == MM67_OK)
        (void)fprintf(out, "; %s with %" PRIu64 " bytes of scratch", info.kernel,
                      info.workspace_size);
    (void)fprintf(out, "\n  replay: %sMM67_TEST_SEED=%" PRIu64,
                  settings->small ? "MM67_TEST_SMALL=1 " : "", settings->seed);
    (void)fprintf(out, " MM67_TEST_KERNELS=%s MM67_TEST_CASES=%s '", job->name, name);
    for (const char *c = settings->program; *c; c++)
        (void)(*c == '\'' ? fputs("'\\''", out) : fputc(*c, out));
    (void)fputs("'\n", out);
}

static mm67_status launch_alone(struct job *job, const struct test_product *p, const char *text)
{
    pthread_mutex_lock(&job->launching);
    (void)snprintf(job->sweep->in_flight, CASE_TEXT_BYTES, "%s", text);
    alarm(job->sweep->settings->timeout);
    mm67_status status = test_product_run(p);
    if (status == MM67_OK)
        status = mm67_wait(p->ctx, NULL);
    if (status == MM67_ERROR_DEVICE) {
        printf("%s: %s\n", job->name, mm67_last_error());
        _exit(TEST_FAIL);
    }
    alarm(0);
    job->sweep->in_flight[0] = '\0';
    pthread_mutex_unlock(&job->launching);
    return status;
}

static void count(struct outcome *outcome, bool passed)
{
    outcome->ran++;
    outcome->failed += !passed;
}

static void run_case(struct job *job, struct case_id id, struct test_product *p)
{
    struct test_case spec;
    const int form = case_make(&job->subject, id, p, &spec);
    if (form < 0)
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *report = open_memstream(&text, &length);
    if (!report)
        abort();
    mm67_status status = test_product_place(p, &spec);
    describe_case(job, id, p, report);
    (void)fflush(report);
    if (status == MM67_OK)
        status = test_product_fill(p);
    if (status == MM67_OK)
        status = launch_alone(job, p, text);
    if (status == MM67_OK)
        status = test_product_fetch(p);
    if (status != MM67_OK) {
        (void)fprintf(report, "  error %d: %s\n", status, mm67_last_error());
        /* If another thread's launch is the cause, that thread ends the process first. */
        pthread_mutex_lock(&job->launching);
        pthread_mutex_unlock(&job->launching);
    }
    const bool passed = status == MM67_OK && test_product_verify(p, report);
    (void)fclose(report);

    pthread_mutex_lock(&job->counting);
    if (!passed && job->total.failed < FAILURES_SHOWN)
        printf("FAIL %s", text);
    count(&job->total, passed);
    count(&job->by_group[id.group], passed);
    count(&job->by_form[form], passed);
    pthread_mutex_unlock(&job->counting);
    free(text);
}

static void *run_cases(void *argument)
{
    struct job *job = argument;
    pthread_mutex_lock(&job->counting);
    struct test_product *p = &job->sweep->products[job->threads_started++];
    pthread_mutex_unlock(&job->counting);
    for (struct case_id id; take_case(job, &id);)
        run_case(job, id, p);
    return NULL;
}

static void run_threads(struct job *job)
{
    const long cores = job->subject.small ? 1 : sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started + 1 < cores && started + 1 < MOST_THREADS &&
           pthread_create(&threads[started], NULL, run_cases, job) == 0)
        started++;
    run_cases(job);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

/* Failed of run, for each group and form: the pattern often names the fault. */
static void print_breakdown(const struct job *job)
{
    printf("  by group:");
    for (int group = 0; group_name(group); group++)
        if (job->by_group[group].ran)
            printf(" %s %d/%d", group_name(group), job->by_group[group].failed,
                   job->by_group[group].ran);
    printf("\n  by form (orders of A, B, C), of %d:", job->subject.form_count);
    for (int form = 0; form < job->subject.form_count; form++) {
        char name[NAME_BYTES];
        form_name(&job->subject.forms[form], name);
        if (job->by_form[form].failed)
            printf(" %s %d/%d", name, job->by_form[form].failed, job->by_form[form].ran);
    }
    printf("\n");
}

static void print_outcome(const struct job *job, double seconds)
{
    const struct outcome total = job->total;
    printf("%s %s: ", total.ran && !total.failed ? "ok  " : "FAIL", job->name);
    if (total.failed)
        printf("%d wrong of ", total.failed);
    printf("%d cases in %d forms, %.2f s", total.ran, job->subject.form_count, seconds);
    const char *heading = "; ran none of:";
    for (int group = 0; group_name(group); group++)
        if (!job->by_group[group].ran && group_size(&job->subject, group) &&
            strcmp(job->sweep->settings->cases, "*") == 0) {
            printf("%s %s", heading, group_name(group));
            heading = "";
        }
    printf("\n");
    if (total.failed)
        print_breakdown(job);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

struct outcome sweep_kernel(struct sweep *sweep, const char *kernel)
{
    const double start = now();
    struct job job = {
        .sweep = sweep,
        .name = kernel ? kernel : PLANNER_NAME,
        .subject = {.kernel = kernel,
                    .seed = sweep->settings->seed,
                    .small = sweep->settings->small},
        .launching = PTHREAD_MUTEX_INITIALIZER,
        .counting = PTHREAD_MUTEX_INITIALIZER,
    };
    if (subject_explore(&job.subject, &sweep->products[0]) == MM67_OK)
        run_threads(&job);
    else
        printf("%s: %s\n", job.name, mm67_last_error());
    print_outcome(&job, now() - start);
    return job.total;
}
