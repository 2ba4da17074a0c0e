/* Starting CUDA takes half a second, too long to fork for each kernel as Check would. So one worker
 * process takes the kernels in turn, and when one of them kills it, another goes on from there. */
#include "gemm/suite.h"

#include "gemm/sweep.h"
#include "support/harness.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* What outlives a worker. */
struct progress {
    int next;      /* the first kernel that no worker has begun */
    bool finished; /* the worker came to its end */
    int passed, failed;
    char kernel[NAME_BYTES];
    char in_flight[CASE_TEXT_BYTES];
};

static struct progress *progress;
static struct sweep sweep;
static int kernel_count;

/* The planner comes after the kernels, where mm67_kernel_name gives NULL. */
static const char *name_at(int index)
{
    return index < kernel_count ? mm67_kernel_name(sweep.products[0].ctx, index) : PLANNER_NAME;
}

START_TEST(kernel_matches_reference)
{
    /* Check's handlers signal the test's process group, which without a fork is the caller's. */
    (void)signal(SIGALRM, SIG_DFL);
    (void)signal(SIGINT, SIG_DFL);
    (void)signal(SIGTERM, SIG_DFL);
    progress->next = _i + 1;
    (void)snprintf(progress->kernel, sizeof progress->kernel, "%s", name_at(_i));
    const struct outcome outcome =
        sweep_kernel(&sweep, mm67_kernel_name(sweep.products[0].ctx, _i));
    *(outcome.ran && !outcome.failed ? &progress->passed : &progress->failed) += 1;
    ck_assert_msg(outcome.ran > 0, "%s accepted no case", name_at(_i));
    ck_assert_msg(outcome.failed == 0, "%s failed %d of %d cases", name_at(_i), outcome.failed,
                  outcome.ran);
}
END_TEST

static void run_remaining_kernels(mm67_context *ctx)
{
    for (int i = 0; i < MOST_THREADS; i++)
        sweep.products[i].ctx = ctx;
    for (kernel_count = 0; mm67_kernel_name(ctx, kernel_count);)
        kernel_count++;

    Suite *suite = suite_create("gemm");
    for (int i = progress->next; i <= kernel_count; i++)
        /* Those for 4-bit weights are tests/packed's. */
        if (matches_any(sweep.settings->kernels, name_at(i)) && !strstr(name_at(i), "packed"))
            tcase_add_loop_test(test_add_tcase(suite, name_at(i)), kernel_matches_reference, i,
                                i + 1);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_SILENT);
    srunner_free(runner);

    for (int i = 0; i < MOST_THREADS; i++)
        test_product_release(&sweep.products[i]);
}

static void work(int device)
{
    mm67_context *ctx = NULL;
    if (mm67_context_create(&ctx, device) == MM67_OK) {
        run_remaining_kernels(ctx);
    } else {
        printf("FAIL: %s\n", mm67_last_error());
        progress->failed++;
    }
    mm67_context_destroy(ctx);
    progress->finished = true;
}

/* Returns whether another worker should follow. */
static bool work_in_child(int device)
{
    const int first = progress->next;
    progress->kernel[0] = progress->in_flight[0] = '\0';
    const pid_t child = fork();
    if (child == 0) {
        work(device);
        exit(TEST_PASS); /* not _exit, so that leak checkers run */
    }
    int status = -1;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0 && progress->finished)
        return false;

    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a fault";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        cause = "a hang";
    printf("FAIL %s: stopped by %s\n", progress->finished ? "at exit" : progress->kernel, cause);
    if (progress->in_flight[0])
        printf("  in %s", progress->in_flight);
    progress->failed++;
    return !progress->finished && progress->next > first;
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

int gemm_suite_run(int device, void *program)
{
    static struct settings settings;
    settings = (struct settings){
        .program = program,
        .kernels = setting("MM67_TEST_KERNELS", "*"),
        .cases = setting("MM67_TEST_CASES", "*"),
        .seed = strtoull(setting("MM67_TEST_SEED", "1"), NULL, 10),
        .timeout = (unsigned)strtoul(setting("MM67_TEST_TIMEOUT", "60"), NULL, 10),
        .small = strcmp(setting("MM67_TEST_SMALL", "0"), "1") == 0,
    };
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
#ifdef __GLIBC__ /* Keep freed memory: faulting it in again costs more than the products do. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) {
        perror("mmap");
        return TEST_FAIL;
    }
    sweep.settings = &settings;
    sweep.in_flight = progress->in_flight;

    if (strcmp(setting("CK_FORK", "yes"), "no") == 0)
        work(device);
    else
        while (work_in_child(device)) {
        }

    const struct progress end = *progress;
    munmap(progress, sizeof *progress);
    printf("%d kernels passed, %d failed\n", end.passed, end.failed);
    if (end.passed + end.failed == 0)
        printf("SKIP: no kernel matches '%s'\n", settings.kernels);
    if (end.failed)
        return TEST_FAIL;
    return end.passed ? TEST_PASS : TEST_SKIP;
}
