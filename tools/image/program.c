/* Each file is judged apart, since it has its own device links and may have its own toolkit. */
#include "program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* NVIDIA's libraries hold modules for single GPUs, and choose among them as they run. */
static const char *const nvidia_libraries[] = {
    "libcublas[.-]*",   "libcublasLt[.-]*",   "libcudnn[._-]*",   "libcudss[.-]*",
    "libcufft[.-]*",    "libcurand[.-]*",     "libcusolver[.-]*", "libcusolverMg[.-]*",
    "libcusparse[.-]*", "libcusparseLt[.-]*", "libcutensor[.-]*", "libnccl[.-]*",
    "libnpp[cis]*",     "libnvinfer[._-]*",   "libnvjpeg[.-]*",   NULL};

bool program_read(struct program *p, struct library_cache *cache)
{
    return binary_read_file(&p->binary, p->path) &&
           libraries_find(&p->binary, p->path, cache, &p->libraries, &p->library_count);
}

bool program_is_complete(const struct program *p)
{
    for (size_t i = 0; i < p->library_count; i++)
        if (library_error(&p->libraries[i]))
            return false;
    return !*p->binary.error;
}

mm67_verdict *program_library_verdicts(const struct program *p, const struct target *target,
                                       size_t library)
{
    return p->verdicts + library * (size_t)target->gpu_count;
}

static uint64_t count_modules(const mm67_verdict *v)
{
    return v->native_modules + v->jit_modules + v->failed_modules;
}

static mm67_verdict fail_for_lack_of_device_link(const mm67_verdict *v)
{
    return (mm67_verdict){
        .outcome = MM67_VERDICT_FAILS,
        .driver_fits = v->driver_fits,
        .failed_modules = count_modules(v),
        .reason = "code compiled with -rdc has had no device link, so ld.so will stop at the "
                  "undefined symbol __cudaRegisterLinkedBinary",
        .code_remedy = "link with nvcc, or add the object that `nvcc -dlink` makes"};
}

/* Without any cubin for the GPU, a stray module of PTX does not show that the library serves it. */
bool program_excuses(const struct library *library, const mm67_verdict *v)
{
    return v->outcome == MM67_VERDICT_PARTIAL && v->native_modules > 0 && v->driver_fits &&
           library_matches(library->name, nvidia_libraries);
}

static mm67_verdict without_failed_modules(const mm67_verdict *v)
{
    return (mm67_verdict){
        .outcome = MM67_VERDICT_NATIVE,
        .code_fits = true,
        .driver_fits = true,
        .native_modules = v->native_modules,
        .jit_modules = v->jit_modules,
        .reason = "there are cubins that fit, and its other modules are meant for other GPUs"};
}

/* Of the file itself if `library` is NULL. */
static bool judge(struct program *p, const struct library *library, const struct target *target,
                  int gpu, mm67_verdict *v)
{
    const struct binary *binary = library ? library->binary : &p->binary;
    if (mm67_image_judge(binary->images, binary->count, target->gpus[gpu].capability,
                         target->driver_version, target->judge_flags, v, sizeof *v) != MM67_OK)
        return binary_fail(&p->binary, "%s", mm67_last_error());
    if (binary->lacks_device_link && binary->count > 0)
        *v = fail_for_lack_of_device_link(v);
    mm67_verdict counted = library && program_excuses(library, v) ? without_failed_modules(v) : *v;

    /* Among equals the first counts, unless it has no kernels. */
    struct finding *worst = &p->worst[gpu];
    if (!library || counted.outcome > worst->verdict.outcome ||
        (counted.outcome == worst->verdict.outcome && count_modules(&counted) > 0 &&
         count_modules(&worst->verdict) == 0))
        *worst = (struct finding){counted, library};
    return true;
}

bool program_judge(struct program *p, const struct target *target)
{
    p->verdicts = calloc(p->library_count * (size_t)target->gpu_count + 1, sizeof *p->verdicts);
    if (!p->verdicts)
        return binary_fail(&p->binary, "%s", strerror(ENOMEM));
    for (int gpu = 0; gpu < target->gpu_count; gpu++) {
        mm67_verdict own;
        if (!judge(p, NULL, target, gpu, &own))
            return false;
        for (size_t i = 0; i < p->library_count; i++)
            if (p->libraries[i].binary && !judge(p, &p->libraries[i], target, gpu,
                                                 &program_library_verdicts(p, target, i)[gpu]))
                return false;

        mm67_verdict *worst = &p->worst[gpu].verdict;
        if (count_modules(worst) > 0)
            p->has_kernels = true;
        else if (!program_is_complete(p))
            p->worst[gpu] = (struct finding){.verdict.reason = "no kernels could be read"};
        p->outcome = worst->outcome > p->outcome ? worst->outcome : p->outcome;
    }
    return true;
}

void program_free(struct program *p)
{
    for (size_t i = 0; i < p->library_count; i++)
        free(p->libraries[i].path);
    free(p->libraries);
    free(p->verdicts);
    binary_free(&p->binary);
}
