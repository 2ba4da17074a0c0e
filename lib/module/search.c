/* The order of the loader's sources: a cubin that fits, the cache, the compiler. */
#include "base/error.h"
#include "image/format.h"
#include "image/text.h"
#include "image/verdict.h"
#include "image/versions.h"
#include "module/cache.h"
#include "module/compile.h"
#include "module/module.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CUBINS = 64 }; /* more than nvcc has architectures */
enum { LARGEST_FILE = 1 << 30 };

struct search {
    mm67_module *module;
    const mm67_module_options *options;
    struct mm67_platform platform;
    char stem[PATH_MAX];
    /* The files that do not fit, for the verdict if none does. */
    mm67_image misfits[MOST_CUBINS + 2];
    size_t misfit_count;
    mm67_status failure; /* of the last file that was there but did not load; see mm67_last_error */
};

#define EXPLAIN(s, ...) MM67_APPEND((s)->module->reason, __VA_ARGS__)

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), tail = strlen(end);
    return length >= tail && strcmp(text + length - tail, end) == 0;
}

static mm67_status load_cubin(struct search *s, const void *cubin, int32_t source)
{
    const struct mm67_driver *d = s->module->driver;
    void *handle = NULL;
    MM67_TRY(mm67_driver_check(d, MM67_CU(d, cuModuleLoadData, &handle, cubin), "loading"));
    s->module->handle = handle;
    s->module->source = source;
    return MM67_OK;
}

static bool load_cached(struct search *s, struct mm67_cache *cache, const struct mm67_key *key)
{
    struct mm67_file entry;
    const void *cubin;
    if (!mm67_cache_find(cache, key, &entry, &cubin))
        EXPLAIN(s, "%s; ", cache->trouble);
    else if (load_cubin(s, cubin, MM67_SOURCE_CACHE) != MM67_OK)
        EXPLAIN(s, "the driver refused the cache's entry; ");
    else
        EXPLAIN(s, "the cache holds the compiled PTX");
    free(entry.bytes);
    return s->module->handle != NULL;
}

static mm67_status load_compiled(struct search *s, struct mm67_cache *cache,
                                 const struct mm67_key *key)
{
    mm67_module *m = s->module;
    bool fresh;
    MM67_TRY(mm67_compilation_acquire(m->driver, key, &m->compilation, &fresh));
    const struct mm67_compilation *c = m->compilation;
    MM67_TRY(load_cubin(s, c->cubin, fresh ? MM67_SOURCE_PTX : MM67_SOURCE_CACHE));

    EXPLAIN(s, fresh ? "the driver compiled the PTX" : "another module shares its compiled PTX");
    if (cache->directory < 0)
        return MM67_OK;
    if (mm67_cache_store(cache, key, c->cubin, c->cubin_size))
        EXPLAIN(s, ", which is now cached");
    else
        EXPLAIN(s, ", which could not be cached: %s", cache->trouble);
    return MM67_OK;
}

static mm67_status load_ptx(struct search *s, const char *ptx, size_t size)
{
    struct mm67_key key;
    struct mm67_cache cache = {.directory = -1};
    mm67_key_init(&key, s->module->driver, s->module->capability, s->options, ptx, size);

    if (s->options->flags & MM67_MODULE_NO_CACHE)
        EXPLAIN(s, "the options rule out the cache; ");
    else if (!mm67_cache_open(&cache))
        EXPLAIN(s, "%s; ", cache.trouble);
    bool cached = cache.directory >= 0 && load_cached(s, &cache, &key);
    mm67_status status = cached ? MM67_OK : load_compiled(s, &cache, &key);
    mm67_cache_close(&cache);
    return status;
}

/* Loads nothing, and succeeds, if the image does not fit. */
static mm67_status load_file(struct search *s, const struct mm67_file *file, int32_t kind)
{
    struct mm67_span span = {file->bytes, file->size, 0};
    mm67_image *image = &s->module->image;
    MM67_TRY(kind == MM67_IMAGE_PTX ? mm67_ptx_read(span, image) : mm67_cubin_read(span, image));
    image->module = 0;
    if (!mm67_image_rank(image, &s->platform)) {
        s->misfits[s->misfit_count++] = *image;
        return MM67_OK;
    }
    if (kind == MM67_IMAGE_PTX)
        return load_ptx(s, (const char *)file->bytes + image->offset, image->size);
    MM67_TRY(load_cubin(s, file->bytes, MM67_SOURCE_CUBIN));
    EXPLAIN(s, "the %s cubin fits capability %d.%d", mm67_image_label(image).text,
            MM67_ARCH_PARTS(s->platform.capability));
    return MM67_OK;
}

/* Whether the module was loaded from the stem with this ending. A file that is there but fails is
 * noted, and the search goes on. */
static bool try_file(struct search *s, const char *ending, int32_t kind)
{
    char path[PATH_MAX + 80];
    struct mm67_file file;
    snprintf(path, sizeof path, "%s%s", s->stem, ending);
    int error = mm67_file_read(&file, AT_FDCWD, path, 0, LARGEST_FILE);
    if (error == ENOENT)
        return false;
    mm67_status status = error ? mm67_fail(error == ENOMEM ? MM67_ERROR_MEMORY : MM67_ERROR_FILE,
                                           "%s", strerror(error))
                               : load_file(s, &file, kind);
    free(file.bytes);
    if (status != MM67_OK) {
        s->failure = mm67_fail(status, "%s: %s", path, mm67_last_error());
        EXPLAIN(s, "%s; ", mm67_last_error());
    } else if (s->module->handle) {
        s->module->path = strdup(path);
    }
    return s->module->handle != NULL;
}

/* The image that the ending ".sm_90a.cubin" promises. */
static bool read_ending(const char *ending, mm67_image *image)
{
    char spelt[80];
    if (*ending != '.' || !mm67_image_from_label(ending + 1, image))
        return false;
    image->flags = MM67_IMAGE_BARE;
    snprintf(spelt, sizeof spelt, ".%s.cubin", mm67_image_label(image).text);
    return image->kind == MM67_IMAGE_CUBIN && strcmp(ending, spelt) == 0;
}

/* Goes by names, so that a cubin for another GPU is never opened. */
static size_t list_cubins(const char *stem, mm67_image cubins[MOST_CUBINS])
{
    char folder[PATH_MAX];
    const char *slash = strrchr(stem, '/'), *base = slash ? slash + 1 : stem;
    snprintf(folder, sizeof folder, "%.*s.", (int)(base - stem), stem);
    DIR *directory = opendir(folder);
    if (!directory)
        return 0;
    size_t count = 0, length = strlen(base);
    for (const struct dirent *e; count < MOST_CUBINS && (e = readdir(directory)) != NULL;)
        if (strncmp(e->d_name, base, length) == 0 &&
            read_ending(e->d_name + length, &cubins[count]))
            count++;
    closedir(directory);
    return count;
}

static bool try_cubins(struct search *s)
{
    mm67_image cubins[MOST_CUBINS];
    for (size_t left = list_cubins(s->stem, cubins); left > 0; left--) {
        size_t best = 0;
        for (size_t i = 1; i < left; i++)
            if (mm67_image_rank(&cubins[i], &s->platform) >
                mm67_image_rank(&cubins[best], &s->platform))
                best = i;
        char ending[80];
        snprintf(ending, sizeof ending, ".%s.cubin", mm67_image_label(&cubins[best]).text);
        if (!mm67_image_rank(&cubins[best], &s->platform))
            s->misfits[s->misfit_count++] = cubins[best];
        else if (try_file(s, ending, MM67_IMAGE_CUBIN))
            return true;
        cubins[best] = cubins[left - 1];
    }
    return try_file(s, ".cubin", MM67_IMAGE_CUBIN);
}

static bool try_all(struct search *s)
{
    if (s->options->flags & MM67_MODULE_NO_CUBIN)
        EXPLAIN(s, "the options rule out cubins; ");
    else if (try_cubins(s))
        return true;
    else if (s->failure == MM67_OK)
        EXPLAIN(s, "no cubin fits capability %d.%d; ", MM67_ARCH_PARTS(s->platform.capability));
    return try_file(s, ".ptx", MM67_IMAGE_PTX);
}

mm67_status mm67_module_fill(mm67_module *module, const char *path,
                             const mm67_module_options *options)
{
    struct search s = {.module = module,
                       .options = options,
                       .platform = {module->capability, module->driver->version, 0}};
    bool exact = ends_with(path, ".cubin"), no_cubin = options->flags & MM67_MODULE_NO_CUBIN;
    size_t length = strlen(path) - (ends_with(path, ".ptx") ? strlen(".ptx") : 0);
    if (length >= sizeof s.stem)
        return mm67_fail(MM67_ERROR_ARGUMENT, "path is longer than %d bytes", PATH_MAX - 1);
    if (exact && no_cubin)
        return mm67_fail(MM67_ERROR_ARGUMENT, "path is %s, but options.flags rules out cubins",
                         path);
    memcpy(s.stem, path, length);

    if (exact ? try_file(&s, "", MM67_IMAGE_CUBIN) : try_all(&s))
        return module->path ? MM67_OK : mm67_fail(MM67_ERROR_MEMORY, "no memory for a module");
    if (s.failure != MM67_OK)
        return s.failure;
    if (s.misfit_count == 0)
        return mm67_fail(MM67_ERROR_FILE, "there is no %s%s%s", s.stem, exact ? "" : ".ptx",
                         exact || no_cubin ? "" : ", and no cubin of that name");
    mm67_verdict verdict = mm67_judge(s.misfits, s.misfit_count, &s.platform);
    return mm67_fail_verdict(&verdict, "GPU %d cannot run %s", module->index, path);
}
