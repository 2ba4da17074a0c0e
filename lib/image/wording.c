/* A verdict's reason, error and remedies. */
#include "base/error.h"
#include "image/tally.h"
#include "image/text.h"
#include "image/versions.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static bool holds_only_lto(const struct mm67_fate *fate)
{
    for (size_t i = 0; i < fate->count; i++)
        if (fate->images[i].kind != MM67_IMAGE_LTO)
            return false;
    return true;
}

/* The rule that a reader is likeliest to have missed. */
static const char *surprise(const struct mm67_fate *fate, int32_t capability)
{
    if (holds_only_lto(fate))
        return "; LTO code runs only after a device link";
    for (size_t i = 0; i < fate->count; i++) {
        const mm67_image *image = &fate->images[i];
        bool ptx = image->kind == MM67_IMAGE_PTX, kin = image->arch / 10 == capability / 10;
        if (mm67_arch_renamed(image->arch) == mm67_arch_renamed(capability) &&
            image->arch != capability)
            return "; CUDA 13 calls 10.1 11.0, and only PTX for 10.1 serves both";
        if (image->arch > capability || image->kind == MM67_IMAGE_LTO || !(ptx || kin))
            continue;
        if (image->suffix == 'a')
            return "; `a` code runs on its own capability alone";
        return kin ? "; Tegra parts share no cubins with other GPUs"
                   : "; `f` code runs within its major version alone";
    }
    return "";
}

static void explain_no_code(const struct mm67_fate *fate, int32_t capability, mm67_verdict *v)
{
    enum { LISTED = 8 };
    MM67_APPEND(v->reason, "no cubin or PTX fits capability %d.%d; there is only",
                MM67_ARCH_PARTS(capability));
    for (size_t i = 0; i < fate->count && i < LISTED; i++)
        MM67_APPEND(v->reason, " %s", mm67_image_label(&fate->images[i]).text);
    MM67_APPEND(v->reason, "%s%s", fate->count > LISTED ? " ..." : "", surprise(fate, capability));
}

/* The driver links the inputs that fit. If they refer to one that does not, that fails first. */
static void warn_of_earlier_error(const struct mm67_fate *fate, mm67_verdict *v)
{
    static const int errors[] = {[MM67_JIT_DISABLED] = MM67_CUDA_JIT_DISABLED,
                                 [MM67_DRIVER_TOO_OLD] = MM67_CUDA_UNSUPPORTED_PTX_VERSION,
                                 [MM67_NO_OBSTACLE] = MM67_CUDA_INVALID_SOURCE};
    if (errors[fate->best_input])
        MM67_APPEND(v->reason, "; other inputs of its device link fit, so the error may be %d",
                    errors[fate->best_input]);
}

/* Returns the CUDA error. */
static int32_t explain_failure(const struct mm67_tally *t, const struct mm67_platform *p,
                               mm67_verdict *v)
{
    const struct mm67_fate *fate = &t->example;
    bool linked = fate->relinked || (fate->images->flags & MM67_IMAGE_LINK_OUTPUT);
    int32_t no_image = linked ? MM67_CUDA_NOT_FOUND : MM67_CUDA_NO_KERNEL_IMAGE;

    if (p->driver_version && t->runtime > p->driver_version) {
        MM67_APPEND(v->reason, "it was built with CUDA %d, and the driver takes up to CUDA %d.%d",
                    (int)(t->runtime / 1000), MM67_CUDA_PARTS(p->driver_version));
        if (fate->obstacle == MM67_NO_CODE) {
            MM67_APPEND(v->reason, "; also, ");
            explain_no_code(fate, p->capability, v);
        }
        return MM67_CUDA_INSUFFICIENT_DRIVER;
    }
    switch (fate->obstacle) {
    case MM67_JIT_FORCED:
        MM67_APPEND(v->reason, "CUDA_FORCE_PTX_JIT rules out the %s cubin, and no PTX fits",
                    mm67_image_label(fate->image).text);
        return no_image;
    case MM67_JIT_DISABLED:
        MM67_APPEND(v->reason,
                    "only the %s PTX is left to run, and CUDA_DISABLE_PTX_JIT rules it out",
                    mm67_image_label(fate->image).text);
        return MM67_CUDA_JIT_DISABLED;
    case MM67_DRIVER_TOO_OLD:
        MM67_APPEND(v->reason, "the %s %s needs CUDA %d.%d, and the driver takes up to CUDA %d.%d",
                    mm67_image_label(fate->image).text,
                    fate->image->kind == MM67_IMAGE_PTX ? "PTX" : "cubin",
                    MM67_CUDA_PARTS(fate->image->driver_version),
                    MM67_CUDA_PARTS(p->driver_version));
        return fate->image->kind == MM67_IMAGE_PTX ? MM67_CUDA_UNSUPPORTED_PTX_VERSION
                                                   : MM67_CUDA_INVALID_IMAGE;
    default:
        explain_no_code(fate, p->capability, v);
        warn_of_earlier_error(fate, v);
        return no_image;
    }
}

static void explain_success(const struct mm67_tally *t, const struct mm67_platform *p,
                            mm67_verdict *v)
{
    const mm67_image *image = t->example.image;
    if (image->kind == MM67_IMAGE_PTX)
        MM67_APPEND(v->reason, "the driver compiles the %s PTX at first use",
                    mm67_image_label(image).text);
    else if (t->example.relinked)
        MM67_APPEND(v->reason, "the driver links the %s objects at first use",
                    mm67_image_label(image).text);
    else
        MM67_APPEND(v->reason,
                    t->native > 1 ? "every module has a cubin that fits, such as %s"
                                  : "the %s cubin fits",
                    mm67_image_label(image).text);
    if (!p->driver_version && t->oldest_driver)
        MM67_APPEND(v->reason, ", given %s", mm67_driver_label(t->oldest_driver).text);
}

static void advise_rebuild(const struct mm67_tally *t, int32_t capability, mm67_verdict *v)
{
    int arch = (int)capability;
    int32_t first = mm67_first_cuda(capability), last = mm67_last_cuda_major(capability);

    MM67_APPEND(v->code_remedy, "rebuild with native code for capability %d.%d",
                MM67_ARCH_PARTS(arch));
    if (last)
        MM67_APPEND(v->code_remedy, ", using CUDA %d or earlier (CUDA %d %s it)", (int)last,
                    (int)last + 1, mm67_arch_renamed(arch) != arch ? "renamed" : "dropped");
    else if (first > t->runtime && first > 12000)
        MM67_APPEND(v->code_remedy, ", using CUDA %d.%d or later", MM67_CUDA_PARTS(first));
    MM67_APPEND(v->configure_option, "--with-cuda-arch=%d", arch);
    MM67_APPEND(v->cmake_option, "-DCMAKE_CUDA_ARCHITECTURES=%d", arch);
    MM67_APPEND(v->nvcc_option, "-gencode arch=compute_%d,code=sm_%d", arch, arch);
}

static void advise(const struct mm67_tally *t, const struct mm67_platform *p, mm67_verdict *v)
{
    const struct mm67_fate *fate = &t->example;
    bool from_ptx = fate->image && fate->image->kind == MM67_IMAGE_PTX;

    if (!v->driver_fits) {
        MM67_APPEND(v->driver_remedy, "install %s", mm67_driver_label(t->oldest_driver).text);
        if (mm67_first_cuda(p->capability) <= p->driver_version)
            MM67_APPEND(v->driver_remedy, ", or rebuild with CUDA %d.%d",
                        MM67_CUDA_PARTS(p->driver_version));
    }
    if (fate->obstacle == MM67_JIT_FORCED || (from_ptx && (p->flags & MM67_JUDGE_FORCE_JIT))) {
        MM67_APPEND(v->code_remedy, "unset CUDA_FORCE_PTX_JIT");
    } else if (fate->obstacle == MM67_NO_CODE || fate->relinked || from_ptx) {
        if (fate->obstacle == MM67_JIT_DISABLED)
            MM67_APPEND(v->code_remedy, "unset CUDA_DISABLE_PTX_JIT, or ");
        advise_rebuild(t, p->capability, v);
    }
}

void mm67_word_verdict(const struct mm67_tally *t, const struct mm67_platform *p, mm67_verdict *v)
{
    uint64_t all = t->native + t->jit + t->failed, worst = t->failed ? t->failed : t->jit;
    if (all == 0) {
        MM67_APPEND(v->reason, v->outcome ? "its modules hold no kernels, so none can fail"
                                          : "there is no device code");
        return;
    }
    if (worst > 0 && worst < all)
        MM67_APPEND(v->reason, "for %" PRIu64 " of %" PRIu64 " modules, ", worst, all);
    if (t->failed)
        v->cuda_error = explain_failure(t, p, v);
    else
        explain_success(t, p, v);
    advise(t, p, v);
}

mm67_status mm67_fail_verdict(const mm67_verdict *v, const char *format, ...)
{
    char text[MM67_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    MM67_APPEND(text, ": %s.", v->reason);
    if (*v->driver_remedy)
        MM67_APPEND(text, " For the driver: %s.", v->driver_remedy);
    if (*v->code_remedy)
        MM67_APPEND(text, " For the code: %s%s%s", v->code_remedy,
                    *v->configure_option ? "; configure with " : "", v->configure_option);
    return mm67_fail(MM67_ERROR_NO_IMAGE, "%s", text);
}
