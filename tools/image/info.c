/* mm67 info: the GPUs, the driver and this build, and whether they go together. */
#include <dlfcn.h>
#include <stdlib.h>

#include "binary.h"
#include "show.h"

static const char help[] =
    "Usage: mm67 info [OPTION]...\n"
    "Describe each GPU, the driver and this build of libmm67, and try a kernel on each\n"
    "GPU. Where that cannot work, say why and what to do.\n"
    "\n"
    "The exit status is 0 if this build can use a GPU, and 1 if not.\n"
    "\n"
    "Options:\n"
    "      --json              print one JSON object\n";

struct gpu {
    mm67_device_info facts;
    mm67_verdict verdict;
    char error[1024]; /* why no kernel ran */
};

struct report {
    struct binary build;
    size_t required; /* the images of module 0, which come first */
    mm67_driver_info driver;
    char package[80];
    struct gpu *gpus;
    bool usable;
};

/* ---- Finding out ---- */

/* The number that nvidia-smi shows, which CUDA itself does not tell. */
static void ask_package_version(char *text, unsigned size)
{
    int (*init)(void), (*get_version)(char *, unsigned);
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!nvml)
        return;
    *(void **)&init = dlsym(nvml, "nvmlInit_v2");
    *(void **)&get_version = dlsym(nvml, "nvmlSystemGetDriverVersion");
    if (!init || !get_version || init() != 0 || get_version(text, size) != 0)
        *text = 0;
}

static void try_a_kernel(int device, struct gpu *gpu)
{
    mm67_context *ctx = NULL;
    mm67_device_info probed;
    if (mm67_context_create(&ctx, device) == MM67_OK &&
        mm67_device_query(device, &probed, sizeof probed) == MM67_OK)
        gpu->facts = probed;
    else
        snprintf(gpu->error, sizeof gpu->error, "%s", mm67_last_error());
    mm67_context_destroy(ctx);
}

static mm67_status examine(struct report *r, int device)
{
    struct gpu *gpu = &r->gpus[device];
    mm67_status status = mm67_driver_query_device(device, &gpu->facts, sizeof gpu->facts);
    if (status != MM67_OK)
        return status;
    if (!r->driver.problem)
        try_a_kernel(device, gpu);
    r->usable |= gpu->facts.code_arch != 0;
    return mm67_image_judge(r->build.images, r->required, gpu->facts.capability,
                            r->driver.driver_version, r->driver.judge_flags, &gpu->verdict,
                            sizeof gpu->verdict);
}

static int gather(struct report *r)
{
    mm67_status status = mm67_driver_query(&r->driver, sizeof r->driver);
    if (status != MM67_OK)
        return cli_fail_status(status);
    r->gpus = calloc((size_t)r->driver.gpu_count + 1, sizeof *r->gpus);
    if (!r->gpus || !binary_read_library(&r->build))
        return cli_fail(CLI_EXIT_FAILED, "out of memory");
    while (r->required < r->build.count && r->build.images[r->required].module == 0)
        r->required++;
    if (r->driver.driver_version)
        ask_package_version(r->package, sizeof r->package);

    for (int i = 0; i < r->driver.gpu_count && status == MM67_OK; i++)
        status = examine(r, i);
    return status == MM67_OK ? CLI_EXIT_OK : cli_fail_status(status);
}

static int32_t warps_per_sm(const mm67_device_info *f)
{
    return f->warp_size ? f->threads_per_sm / f->warp_size : 0;
}

/* ---- Text ---- */

static void print_images(const struct report *r, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf(" %s", show_image(&r->build.images[i]).text);
}

static void print_versions(const struct report *r)
{
    printf("Build:   libmm67 %s", mm67_version());
    if (r->driver.runtime_version) {
        printf(", with CUDA %s; holds", show_cuda(r->driver.runtime_version).text);
        print_images(r, r->build.count);
    } else {
        printf(", without CUDA");
    }
    if (!r->driver.driver_version)
        printf("\nDriver:  none\n");
    else
        printf("\nDriver:  takes up to CUDA %s; its package version is %s\n",
               show_cuda(r->driver.driver_version).text, *r->package ? r->package : "unknown");
}

static void print_facts(const mm67_device_info *f)
{
    printf("  Capability     %s (--with-cuda-arch=%d)\n", show_capability(f->capability).text,
           f->capability);
    printf("  SMs            %d\n", f->sm_count);
    printf("  Warps          %d threads each, %d an SM\n", f->warp_size, warps_per_sm(f));
    printf("  Threads        %d a block, %d an SM, %d resident\n", f->threads_per_block,
           f->threads_per_sm, f->threads_per_sm * f->sm_count);
    printf("  Registers      %d a block, %d an SM\n", f->registers_per_block, f->registers_per_sm);
    printf("  Memory         %s\n", show_bytes(f->memory_bytes).text);
    printf("  L2 cache       %s\n", show_bytes(f->l2_bytes).text);
    printf("  Shared memory  %s a block, %s by opt-in, %s an SM\n",
           show_bytes(f->shared_bytes_per_block).text,
           show_bytes(f->shared_bytes_per_block_optin).text,
           show_bytes(f->shared_bytes_per_sm).text);
}

static void print_gates(const struct report *r, const struct gpu *gpu)
{
    const mm67_verdict *v = &gpu->verdict;
    const mm67_device_info *f = &gpu->facts;

    printf("\n  Card %s | built for", show_capability(f->capability).text);
    print_images(r, r->required);
    printf(" with CUDA %s | driver takes CUDA %s\n", show_cuda(r->driver.runtime_version).text,
           show_cuda(r->driver.driver_version).text);
    printf("  Code against card:       %s\n", v->code_fits ? "pass" : "fail");
    printf("  Toolkit against driver:  %s\n", v->driver_fits ? "pass" : "fail");
    printf("    Why: %s\n", v->reason);
    print_remedies(v);

    if (f->code_arch)
        printf("  A real launch:           __CUDA_ARCH__ %d, %s%s\n", f->code_arch * 10,
               f->code_from_ptx ? "compiled from PTX" : "native",
               f->code_sm90a ? "; the Hopper kernels are loaded" : "");
    else if (*gpu->error)
        printf("  A real launch:           failed: %s\n", gpu->error);
}

static void print_text(const struct report *r)
{
    print_versions(r);
    for (int i = 0; i < r->driver.gpu_count; i++) {
        printf("\nGPU %d: %s\n", i, r->gpus[i].facts.name);
        print_facts(&r->gpus[i].facts);
        if (r->driver.runtime_version)
            print_gates(r, &r->gpus[i]);
    }
    if (r->driver.problem)
        printf("\nNo usable GPU: %s.\nNext step: %s.\n", r->driver.cause, r->driver.remedy);
    else if (!r->usable)
        printf("\nNo usable GPU: this build runs on none of these.\n");
}

/* ---- JSON ---- */

static void print_json_gpu(int index, const struct gpu *gpu)
{
    const mm67_device_info *f = &gpu->facts;
    printf("%s{\"index\": %d", index ? ", " : "", index);
    json_text("name", f->name);
    json_text("capability", show_capability(f->capability).text);
    printf(", \"cuda_arch\": \"%d\"", f->capability);
    json_count("sm_count", f->sm_count);
    json_count("warp_size", f->warp_size);
    json_count("warps_per_sm", warps_per_sm(f));
    json_count("threads_per_block", f->threads_per_block);
    json_count("threads_per_sm", f->threads_per_sm);
    json_count("resident_threads", (uint64_t)f->threads_per_sm * f->sm_count);
    json_count("registers_per_block", f->registers_per_block);
    json_count("registers_per_sm", f->registers_per_sm);
    json_count("memory_bytes", f->memory_bytes);
    json_count("l2_bytes", f->l2_bytes);
    json_count("shared_bytes_per_block", f->shared_bytes_per_block);
    json_count("shared_bytes_per_block_optin", f->shared_bytes_per_block_optin);
    json_count("shared_bytes_per_sm", f->shared_bytes_per_sm);
    json_verdict(&gpu->verdict);
    json_bool("usable", f->code_arch != 0);
    json_count("launched_arch", (uint64_t)f->code_arch * 10);
    json_bool("launched_from_ptx", f->code_from_ptx);
    json_bool("hopper_kernels", f->code_sm90a);
    json_text("launch_error", gpu->error);
    printf("}");
}

static void print_json(const struct report *r)
{
    printf("{\"version\": \"%s\"", mm67_version());
    json_bool("usable", r->usable);
    json_cuda("toolkit", r->driver.runtime_version);
    json_cuda("driver", r->driver.driver_version);
    json_text("driver_package", r->package);
    json_text("problem", r->driver.problem);
    json_text("cause", r->driver.cause);
    json_text("remedy", r->driver.remedy);
    printf(", \"images\": [");
    for (size_t i = 0; i < r->build.count; i++)
        printf("%s{\"kind\": \"%s\", \"arch\": \"%s\"}", i ? ", " : "",
               show_kind(&r->build.images[i]), show_arch(&r->build.images[i]).text);
    printf("], \"gpus\": [");
    for (int i = 0; i < r->driver.gpu_count; i++)
        print_json_gpu(i, &r->gpus[i]);
    printf("]}\n");
}

int info_main(int argc, char **argv)
{
    enum { JSON = 256 };
    static const struct option options[] = {{"json", no_argument, NULL, JSON}, CLI_OPTIONS_END};
    bool json = false;
    while (cli_next_option(argc, argv, "", options, help) != -1)
        json = true;
    if (optind < argc)
        cli_usage_error("unexpected argument '%s'; to look into a file, use 'mm67 inspect'",
                        argv[optind]);

    struct report report = {0};
    int code = gather(&report);
    if (code == CLI_EXIT_OK) {
        (json ? print_json : print_text)(&report);
        code = report.usable ? CLI_EXIT_OK : CLI_EXIT_FAILED;
    }
    free(report.gpus);
    binary_free(&report.build);
    return code;
}
