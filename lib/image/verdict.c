/* Which image the driver would take from each module, and what follows for the program. */
#include "base/error.h"
#include "base/sized.h"
#include "image/tally.h"
#include "image/versions.h"

static bool fits_card(const mm67_image *image, int32_t capability)
{
    if (image->kind == MM67_IMAGE_LTO || image->arch > capability)
        return false;
    if (image->arch == capability)
        return true;
    /* CUDA 13's ptxas takes the old name in `a` and `f` PTX too. Nothing shows that for cubins. */
    if (image->kind == MM67_IMAGE_PTX && mm67_arch_renamed(image->arch) == capability)
        return true;
    if (image->suffix == 'a')
        return false;
    if (image->kind == MM67_IMAGE_PTX && image->suffix != 'f')
        return true;
    return image->arch / 10 == capability / 10 && !mm67_arch_is_tegra(image->arch) &&
           !mm67_arch_is_tegra(capability);
}

static enum mm67_obstacle obstacle_of(const mm67_image *image, const struct mm67_platform *p)
{
    bool ptx = image->kind == MM67_IMAGE_PTX;
    if (!fits_card(image, p->capability))
        return MM67_NO_CODE;
    if (!ptx && (p->flags & MM67_JUDGE_FORCE_JIT) && !(image->flags & MM67_IMAGE_BARE))
        return MM67_JIT_FORCED;
    if (ptx && (p->flags & MM67_JUDGE_NO_JIT))
        return MM67_JIT_DISABLED;
    if (p->driver_version && image->driver_version > p->driver_version)
        return MM67_DRIVER_TOO_OLD;
    return MM67_NO_OBSTACLE;
}

static int preference(const mm67_image *image)
{
    int specific = image->suffix == 'a' ? 2 : image->suffix == 'f';
    return (image->kind == MM67_IMAGE_CUBIN ? 4000 : 0) + image->arch * 4 + specific;
}

int mm67_image_rank(const mm67_image *image, const struct mm67_platform *platform)
{
    return obstacle_of(image, platform) == MM67_NO_OBSTACLE ? preference(image) : 0;
}

/* The fate of the module that starts at images[0]. */
static struct mm67_fate module_fate(const mm67_image *images, size_t left,
                                    const struct mm67_platform *p)
{
    struct mm67_fate fate = {.images = images, .obstacle = MM67_NO_CODE};
    for (; fate.count < left && images[fate.count].module == images->module; fate.count++) {
        const mm67_image *image = &images[fate.count];
        enum mm67_obstacle obstacle = obstacle_of(image, p);
        if (obstacle > fate.obstacle || (obstacle == fate.obstacle && fate.image &&
                                         preference(image) > preference(fate.image))) {
            fate.obstacle = obstacle;
            fate.image = image;
        }
    }
    return fate;
}

/* nvcc adds a module without code to every program that it links, for its default architecture.
 * Nothing is ever launched from such a module, so it cannot fail. */
static bool is_empty(const struct mm67_fate *fate)
{
    bool empty = false;
    for (size_t i = 0; i < fate->count; i++) {
        if (fate->images[i].kind == MM67_IMAGE_CUBIN) {
            empty = fate->images[i].flags & MM67_IMAGE_EMPTY;
            if (!empty)
                break;
        }
    }
    return empty;
}

/* To repeat a device link the driver needs every input, so the link fares as the worst of them. The
 * file does not say which inputs went into which link; all are taken to go into each. */
static struct mm67_fate relink_fate(const mm67_image *images, size_t count,
                                    const struct mm67_platform *p)
{
    struct mm67_fate worst = {0}, fate;
    enum mm67_obstacle best = MM67_NO_CODE;
    for (size_t i = 0; i < count; i += fate.count) {
        fate = module_fate(images + i, count - i, p);
        if (!(images[i].flags & MM67_IMAGE_LINK_INPUT))
            continue;
        best = fate.obstacle > best ? fate.obstacle : best;
        if (!worst.images || fate.obstacle < worst.obstacle ||
            (fate.obstacle == worst.obstacle && fate.image && fate.image->kind == MM67_IMAGE_PTX))
            worst = fate;
    }
    worst.relinked = true;
    worst.best_input = best;
    return worst;
}

static bool runtime_is_too_new(const struct mm67_tally *t, const struct mm67_platform *p)
{
    return p->driver_version && t->runtime > p->driver_version;
}

static void count_module(struct mm67_tally *t, struct mm67_fate fate, const struct mm67_platform *p)
{
    if (fate.obstacle >= MM67_DRIVER_TOO_OLD) {
        t->with_code++;
        if (fate.image->driver_version > t->oldest_driver)
            t->oldest_driver = fate.image->driver_version;
    }
    if (runtime_is_too_new(t, p) && fate.obstacle >= MM67_DRIVER_TOO_OLD)
        fate.obstacle = MM67_RUNTIME_TOO_NEW;

    if (fate.obstacle != MM67_NO_OBSTACLE) {
        if (t->failed++ == 0 || fate.obstacle > t->example.obstacle)
            t->example = fate;
    } else if (fate.relinked || fate.image->kind == MM67_IMAGE_PTX) {
        if (t->jit++ == 0 && t->failed == 0)
            t->example = fate;
    } else if (t->native++ == 0 && t->jit + t->failed == 0) {
        t->example = fate;
    }
}

static struct mm67_tally tally_modules(const mm67_image *images, size_t count,
                                       const struct mm67_platform *p)
{
    struct mm67_tally tally = {0};
    /* A fatbin comes with its toolkit's runtime, which refuses drivers of an earlier major. */
    for (size_t i = 0; i < count; i++) {
        int32_t major = mm67_cuda_major(images[i].driver_version);
        if (!(images[i].flags & MM67_IMAGE_BARE) && major > tally.runtime)
            tally.runtime = tally.oldest_driver = major;
    }

    struct mm67_fate relink = relink_fate(images, count, p), fate;
    bool linked = false;
    for (size_t i = 0; i < count; i += fate.count) {
        fate = module_fate(images + i, count - i, p);
        if ((images[i].flags & MM67_IMAGE_LINK_INPUT) || is_empty(&fate))
            continue;
        bool output = images[i].flags & MM67_IMAGE_LINK_OUTPUT;
        linked |= output;
        bool relinks = output && relink.images && relink.best_input > fate.obstacle;
        count_module(&tally, relinks ? relink : fate, p);
    }
    if (relink.images && !linked) /* a link for PTX alone leaves no output */
        count_module(&tally, relink, p);

    /* A program without kernels, such as one that only calls cuBLAS, still starts the runtime. */
    if (tally.native + tally.jit + tally.failed == 0 && runtime_is_too_new(&tally, p)) {
        tally.failed = tally.with_code = 1;
        tally.example = (struct mm67_fate){.images = images, .obstacle = MM67_RUNTIME_TOO_NEW};
    }
    return tally;
}

mm67_verdict mm67_judge(const mm67_image *images, size_t count,
                        const struct mm67_platform *platform)
{
    struct mm67_tally t = tally_modules(images, count, platform);
    mm67_verdict verdict = {
        .code_fits = t.with_code > 0 || t.failed == 0,
        .driver_fits = !platform->driver_version || t.oldest_driver <= platform->driver_version,
        .native_modules = t.native,
        .jit_modules = t.jit,
        .failed_modules = t.failed,
    };
    if (t.failed)
        verdict.outcome = t.native + t.jit ? MM67_VERDICT_PARTIAL : MM67_VERDICT_FAILS;
    else if (count > 0)
        verdict.outcome = t.jit ? MM67_VERDICT_JIT : MM67_VERDICT_NATIVE;
    mm67_word_verdict(&t, platform, &verdict);
    return verdict;
}

static mm67_status check_images(const mm67_image *images, size_t count)
{
    if (!images && count)
        return mm67_fail(MM67_ERROR_ARGUMENT, "images is NULL but count is %zu", count);
    for (size_t i = 0; i < count; i++) {
        if (images[i].kind < MM67_IMAGE_CUBIN || images[i].kind > MM67_IMAGE_LTO ||
            !mm67_arch_is_plausible((uint64_t)images[i].arch))
            return mm67_fail(MM67_ERROR_ARGUMENT,
                             "images[%zu] has kind %d and arch %d, which no scan gives", i,
                             (int)images[i].kind, (int)images[i].arch);
    }
    return MM67_OK;
}

mm67_status mm67_image_judge(const mm67_image *images, size_t count, int32_t capability,
                             int32_t driver_version, uint32_t flags, mm67_verdict *verdict,
                             size_t size)
{
    if (!mm67_arch_is_plausible((uint64_t)capability))
        return mm67_fail(MM67_ERROR_ARGUMENT, "capability is %d; write 8.6 as 86", (int)capability);
    if (driver_version != 0 && driver_version < 1000)
        return mm67_fail(MM67_ERROR_ARGUMENT, "driver_version is %d; write CUDA 12.4 as 12040",
                         (int)driver_version);
    if (flags & ~(uint32_t)(MM67_JUDGE_NO_JIT | MM67_JUDGE_FORCE_JIT))
        return mm67_fail(MM67_ERROR_ARGUMENT, "flags is %#x, with an unknown bit", (unsigned)flags);
    MM67_REQUIRE(verdict);
    MM67_TRY(check_images(images, count));

    mm67_verdict full =
        mm67_judge(images, count, &(struct mm67_platform){capability, driver_version, flags});
    mm67_copy_sized(verdict, size, &full, sizeof full);
    return MM67_OK;
}
