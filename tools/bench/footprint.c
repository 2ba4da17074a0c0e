/* --footprint: what a library costs a program that already has a CUDA context. Each measurement is
 * a child process that loads the library for the first time. This command is itself linked with
 * libmm67, so the child loads a second copy. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/cublas.h"
#include "bench/driver.h"
#include "bench/report.h"
#include "bench/settings.h"
#include "bench/util.h"
#include "cli.h"

/* The product is F16 of this size, on matrices of ones. */
enum { SIZE = 1024, F16_ONE = 0x3C00, F16_SIZE = 0x6400 };
/* A burst fits the launch queue, so the host never waits for the GPU. */
enum { BURSTS = 9, BURST_CALLS = 200 };
enum { NO_CUBLAS = 77 }; /* a child's exit code */

enum { LOAD_MS, CALL_US, HOST_MIB, GPU_MIB, DISK_MB, MEASURES };
static const struct {
    const char *key, *label;
} measures[MEASURES] = {
    {"load_ms", "load to first result, ms"}, {"call_us", "host time a call, us"},
    {"host_mib", "host memory added, MiB"},  {"gpu_mib", "GPU memory added, MiB"},
    {"disk_mb", "library on disk, MB"},
};

/* Lies in memory that the children share with their parent. */
struct probe {
    const struct bench_settings *settings;
    mm67_device_info info;
    int device;
    int copy; /* a descriptor for the second copy of libmm67 */
    int cublas_version;
    double found[MEASURES];

    void *stream, *handle;
    mm67_matrix a, b, c;
};

struct library {
    int (*load)(struct probe *); /* returns an exit code */
    bool (*multiply)(const struct probe *);
    double (*file_bytes)(void);
};

static const char *file_holding(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : "";
}

static double bytes_of_file_holding(const void *address)
{
    struct stat status;
    return stat(file_holding(address), &status) == 0 ? (double)status.st_size : NAN;
}

static struct {
    mm67_status (*create)(mm67_context **, int);
    mm67_status (*gemm)(mm67_context *, double, const mm67_matrix *, const mm67_matrix *, double,
                        const mm67_matrix *, const mm67_options *);
    const char *(*last_error)(void);
} second;

static int load_ours(struct probe *p)
{
    static const struct bench_symbol symbols[] = {
        {"mm67_context_create", &second.create},
        {"mm67_gemm", &second.gemm},
        {"mm67_last_error", &second.last_error},
    };
    mm67_context *ctx;
    char path[64];

    snprintf(path, sizeof path, "/proc/self/fd/%d", p->copy);
    /* Without DEEPBIND the copy's calls to its own public functions would reach the first. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    const char *reason = library ? bench_bind_in(library, symbols, CLI_COUNT(symbols)) : dlerror();
    if (reason)
        return cli_fail(CLI_EXIT_FAILED, "cannot load a second copy of libmm67: %s", reason);
    if (second.create(&ctx, p->device) != MM67_OK)
        return cli_fail(CLI_EXIT_FAILED, "%s", second.last_error());
    p->handle = ctx;
    return CLI_EXIT_OK;
}

static bool multiply_ours(const struct probe *p)
{
    mm67_options options = MM67_OPTIONS_INIT;

    options.stream = p->stream;
    if (second.gemm(p->handle, 1, &p->a, &p->b, 0, &p->c, &options) == MM67_OK)
        return true;
    cli_note("%s", second.last_error());
    return false;
}

static double our_bytes(void)
{
    return bytes_of_file_holding(mm67_version());
}

static int load_cublas(struct probe *p)
{
    if (!bench_cublas_open(p->settings->cublas))
        return p->settings->cublas ? CLI_EXIT_USAGE : NO_CUBLAS;
    if (bench_cublas.create(&p->handle) || bench_cublas.set_stream(p->handle, p->stream) ||
        bench_cublas.version(p->handle, &p->cublas_version))
        return cli_fail(CLI_EXIT_FAILED, "cannot start cuBLAS");
    return CLI_EXIT_OK;
}

static bool multiply_cublas(const struct probe *p)
{
    const float one = 1, zero = 0;
    int status = bench_cublas.gemm(p->handle, BENCH_CUBLAS_OP_T, BENCH_CUBLAS_OP_N, SIZE, SIZE,
                                   SIZE, &one, p->b.data, BENCH_CUDA_R_16F, SIZE, p->a.data,
                                   BENCH_CUDA_R_16F, SIZE, &zero, p->c.data, BENCH_CUDA_R_16F, SIZE,
                                   BENCH_CUBLAS_COMPUTE_32F, BENCH_CUBLAS_GEMM_DEFAULT);
    if (status != 0)
        cli_note("cublasGemmEx failed with status %d", status);
    return status == 0;
}

static double cublas_bytes(void)
{
    return bytes_of_file_holding((const void *)bench_cublas.gemm) +
           bytes_of_file_holding((const void *)bench_cublas.matmul);
}

static double resident_bytes(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128];
    const char *pages = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;

    if (file)
        fclose(file);
    return pages ? strtod(pages, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN;
}

static double free_gpu_bytes(void)
{
    size_t free_bytes, total;
    return bench_cu.memory_info(&free_bytes, &total) == 0 ? (double)free_bytes : NAN;
}

static bool finish(const struct probe *p)
{
    return bench_cu_ok(bench_cu.stream_wait(p->stream), "finish a product");
}

static bool make_ones(mm67_matrix *matrix)
{
    const size_t count = (size_t)SIZE * SIZE;

    *matrix = mm67_row_major(NULL, MM67_F16, SIZE, SIZE);
    return bench_cu_ok(bench_cu.alloc(&matrix->data, count * sizeof(uint16_t)), "allocate") &&
           bench_cu_ok(bench_cu.memset_16(matrix->data, F16_ONE, count), "fill memory");
}

static bool set_up(struct probe *p)
{
    if (!bench_driver_open(p->device) || !make_ones(&p->a) || !make_ones(&p->b) ||
        !make_ones(&p->c))
        return false;
    p->b = mm67_transposed(p->b);
    return bench_cu_ok(bench_cu.stream_create(&p->stream, BENCH_CU_STREAM_NON_BLOCKING),
                       "create a stream") &&
           bench_cu_ok(bench_cu.stream_wait(NULL), "fill memory");
}

static bool check_result(const struct probe *p)
{
    static uint16_t c[SIZE * SIZE];

    if (!bench_cu_ok(bench_cu.copy_async(c, p->c.data, sizeof c, p->stream), "read the result") ||
        !finish(p))
        return false;
    for (size_t i = 0; i < CLI_COUNT(c); i++) {
        if (c[i] != F16_SIZE) {
            cli_note("element %zu of the first product is wrong", i);
            return false;
        }
    }
    return true;
}

static bool time_calls(struct probe *p, const struct library *library)
{
    double us[BURSTS];

    for (int burst = 0; burst < BURSTS; burst++) {
        double start = cli_seconds();
        for (int i = 0; i < BURST_CALLS; i++)
            if (!library->multiply(p))
                return false;
        us[burst] = (cli_seconds() - start) * 1e6 / BURST_CALLS;
        if (!finish(p))
            return false;
    }
    p->found[CALL_US] = bench_median(us, BURSTS);
    return true;
}

static int measure(struct probe *p, const struct library *library)
{
    if (!set_up(p))
        return CLI_EXIT_FAILED;

    double resident = resident_bytes(), free_bytes = free_gpu_bytes(), start = cli_seconds();
    int code = library->load(p);
    if (code != CLI_EXIT_OK)
        return code;
    if (!library->multiply(p) || !finish(p))
        return CLI_EXIT_FAILED;
    p->found[LOAD_MS] = (cli_seconds() - start) * 1e3;
    p->found[HOST_MIB] = (resident_bytes() - resident) / 0x1p20;
    p->found[GPU_MIB] = (free_bytes - free_gpu_bytes()) / 0x1p20;
    p->found[DISK_MB] = library->file_bytes() / 1e6;
    return check_result(p) && time_calls(p, library) ? CLI_EXIT_OK : CLI_EXIT_FAILED;
}

static int find_device(struct probe *p)
{
    struct bench_rig rig;
    int code = bench_rig_open(&rig, p->settings->device);

    if (code == CLI_EXIT_OK && !rig.gpu)
        code = cli_fail(CLI_EXIT_FAILED, "--footprint needs a GPU");
    if (code == CLI_EXIT_OK) {
        p->device = mm67_context_device(rig.ctx);
        p->info = rig.info;
    }
    bench_rig_close(&rig);
    return code;
}

/* Measures the library, or finds the device if it is NULL. Returns the child's exit code. */
static int in_child(struct probe *p, const struct library *library)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(library ? measure(p, library) : find_device(p));
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return cli_fail(CLI_EXIT_FAILED, "cannot start a process: %s", strerror(errno));
    if (WIFSIGNALED(status))
        return cli_fail(CLI_EXIT_FAILED, "a measurement died: %s", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status);
}

static int copy_library(struct probe *p)
{
    const char *path = file_holding(mm67_version());
    ssize_t sent = -1;

    if (strcmp(path, file_holding(measures)) == 0)
        return cli_fail(CLI_EXIT_FAILED, "--footprint needs mm67 linked with the shared libmm67");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    p->copy = memfd_create("libmm67", MFD_CLOEXEC);
    while (file >= 0 && p->copy >= 0 && (sent = sendfile(p->copy, file, NULL, 1 << 30)) > 0)
        continue;
    int code = sent == 0 ? CLI_EXIT_OK
                         : cli_fail(CLI_EXIT_FAILED, "cannot copy %s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return code;
}

static int take_medians(struct probe *p, const struct library *library, double medians[MEASURES])
{
    const size_t rounds = (size_t)p->settings->method.rounds;
    double *found = bench_resize(NULL, MEASURES * rounds, sizeof *found);
    int code = CLI_EXIT_OK;

    for (size_t round = 0; round < rounds && code == CLI_EXIT_OK; round++) {
        code = in_child(p, library);
        for (size_t i = 0; i < MEASURES; i++)
            found[i * rounds + round] = p->found[i];
    }
    for (size_t i = 0; i < MEASURES && code == CLI_EXIT_OK; i++)
        medians[i] = bench_median(found + i * rounds, (int)rounds);
    free(found);
    return code;
}

static void print(const struct probe *p, const double *ours, const double *theirs)
{
    struct bench_rig rig = {.info = p->info};
    int rounds = p->settings->method.rounds;

    bench_print_machine(p->settings->json, &rig, p->cublas_version);
    if (p->settings->json) {
        bench_json_real("rounds", rounds);
        for (int i = 0; i < MEASURES; i++) {
            printf(",\n  \"%s\": {\"ours\": ", measures[i].key);
            cli_json_real(stdout, ours[i]);
            bench_json_real("peer", theirs ? theirs[i] : NAN);
            putchar('}');
        }
        puts("\n}");
        return;
    }
    printf("# f16 %dx%dx%d nt; medians of %d new processes\n", SIZE, SIZE, SIZE, rounds);
    printf("%-26s %8s%s\n", "", "libmm67", theirs ? "   cuBLAS" : "");
    for (int i = 0; i < MEASURES; i++) {
        printf("%-26s %8.1f", measures[i].label, ours[i]);
        if (theirs)
            printf(" %8.1f", theirs[i]);
        putchar('\n');
    }
}

static int compare(struct probe *p)
{
    static const struct library libmm67 = {load_ours, multiply_ours, our_bytes};
    static const struct library cublas = {load_cublas, multiply_cublas, cublas_bytes};
    double ours[MEASURES], theirs[MEASURES];
    int code = in_child(p, NULL);

    if (code == CLI_EXIT_OK)
        code = copy_library(p);
    if (code == CLI_EXIT_OK)
        code = take_medians(p, &libmm67, ours);
    if (code != CLI_EXIT_OK)
        return code;
    code = p->settings->no_peer ? NO_CUBLAS : take_medians(p, &cublas, theirs);
    if (code != CLI_EXIT_OK && code != NO_CUBLAS)
        return code;
    print(p, ours, code == NO_CUBLAS ? NULL : theirs);
    return CLI_EXIT_OK;
}

int bench_footprint(const struct bench_settings *settings)
{
    struct probe *p =
        mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (p == MAP_FAILED)
        return cli_fail(CLI_EXIT_FAILED, "cannot map memory: %s", strerror(errno));
    *p = (struct probe){.settings = settings, .copy = -1};
    int code = compare(p);
    if (p->copy >= 0)
        close(p->copy);
    munmap(p, sizeof *p);
    return code;
}
