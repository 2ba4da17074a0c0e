/* The order of the search is that of ld.so(8): DT_RPATH, LD_LIBRARY_PATH, DT_RUNPATH, ld.so.cache
 * and the default directories. ldd is no way to learn it, since it may run the file. */
#include "libraries.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* They come with the machine that runs the program, and --driver stands for them. */
static const char *const driver_libraries[] = {"libcuda.so*", "libnvidia-*", "libnvcuvid.so*",
                                               NULL};

struct library_file {
    struct library_file *next;
    dev_t device;
    ino_t inode;
    struct binary binary;
};

struct search {
    struct library_cache *cache;
    struct library program; /* the file itself */
    struct library *libraries;
    size_t count;
    char lib[PATH_MAX]; /* the value of $LIB */
    bool out_of_memory;
};

bool library_matches(const char *name, const char *const *patterns)
{
    const char *slash = strrchr(name, '/');
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, slash ? slash + 1 : name, 0) == 0)
            return true;
    return false;
}

const char *library_error(const struct library *library)
{
    if (!library->binary)
        return "not found";
    if (*library->binary->error)
        return library->binary->error;
    return library->binary->machine ? NULL : "this is no shared library";
}

/* ---- One place ---- */

static const struct binary *read_once(struct search *s, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return NULL;
    struct library_file *file = s->cache->files;
    while (file && (file->device != status.st_dev || file->inode != status.st_ino))
        file = file->next;
    if (file)
        return &file->binary;

    if (!(file = malloc(sizeof *file))) {
        s->out_of_memory = true;
        return NULL;
    }
    *file = (struct library_file){
        .next = s->cache->files, .device = status.st_dev, .inode = status.st_ino};
    s->cache->files = file;
    if (!binary_read_file(&file->binary, path))
        file->binary.count = 0;
    return &file->binary;
}

/* ld.so passes over a library for another machine, and stops at any other file of the name. */
static bool try_path(struct search *s, const char *path, struct library *library)
{
    const struct binary *binary = read_once(s, path);
    if (!binary || (binary->machine && binary->machine != s->program.binary->machine))
        return false;
    library->binary = binary;
    library->path = strdup(path);
    s->out_of_memory |= !library->path;
    return true;
}

/* The length of "$NAME" or "${NAME}" at the start of `text`, or 0. */
static size_t token_length(const char *text, const char *name)
{
    size_t length = strlen(name);
    bool braced = text[0] == '$' && text[1] == '{';
    if (text[0] != '$' || strncmp(text + 1 + braced, name, length) != 0)
        return 0;
    char after = text[1 + braced + length];
    if (braced)
        return after == '}' ? length + 3 : 0;
    return isalnum((unsigned char)after) || after == '_' ? 0 : length + 1;
}

/* Replaces the tokens in `length` bytes of `text`, which `owner` holds. False if too long. */
static bool expand(const struct search *s, const struct library *owner, const char *text,
                   size_t length, char path[PATH_MAX])
{
    char origin[PATH_MAX];
    snprintf(origin, sizeof origin, "%s", owner->path);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds it as an integer */
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    const char *const tokens[][2] = {
        {"ORIGIN", dirname(origin)}, {"LIB", s->lib}, {"PLATFORM", platform ? platform : ""}};

    size_t used = 0;
    *path = 0;
    for (size_t at = 0; at < length && used < PATH_MAX;) {
        size_t i = 0, taken = 0;
        while (i < CLI_COUNT(tokens) && !(taken = token_length(text + at, tokens[i][0])))
            i++;
        used += (size_t)snprintf(path + used, PATH_MAX - used, "%.*s", taken ? PATH_MAX : 1,
                                 taken ? tokens[i][1] : text + at);
        at += taken ? taken : 1;
    }
    return used < PATH_MAX;
}

/* An empty element of the list is the current directory. */
static bool try_directories(struct search *s, const struct library *owner, const char *list,
                            const char *separators, struct library *library)
{
    for (const char *at = list && *list ? list : NULL; at;) {
        size_t length = strcspn(at, separators);
        char directory[PATH_MAX], path[PATH_MAX];
        if (expand(s, owner, at, length, directory) &&
            snprintf(path, sizeof path, "%s/%s", length ? directory : ".", library->name) <
                PATH_MAX &&
            try_path(s, path, library))
            return true;
        at = at[length] ? at + length + 1 : NULL;
    }
    return false;
}

/* ---- ld.so.cache ---- */

static void read_system_cache(struct library_cache *cache)
{
    FILE *file = cache->system ? NULL : fopen("/etc/ld.so.cache", "rbe");
    struct stat status;
    if (!file)
        return;
    if (fstat(fileno(file), &status) == 0 &&
        (cache->system = calloc((size_t)status.st_size + 1, 1)))
        cache->system_size = fread(cache->system, 1, (size_t)status.st_size, file);
    fclose(file);
}

static bool try_system_cache(struct search *s, struct library *library)
{
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum { HEADER = 48 };
    struct {
        uint32_t flags, name, path, os_version; /* the texts as offsets from the header */
        uint64_t hwcap;
    } entry;

    /* Before glibc 2.32, a table in an older format comes first. */
    const struct library_cache *cache = s->cache;
    const char *header =
        cache->system ? memmem(cache->system, cache->system_size, magic, strlen(magic)) : NULL;
    size_t size = header ? cache->system_size - (size_t)(header - cache->system) : 0;
    uint32_t count;
    if (size < HEADER)
        return false;
    memcpy(&count, header + strlen(magic), sizeof count);
    for (size_t i = 0; i < count && i < (size - HEADER) / sizeof entry; i++) {
        memcpy(&entry, header + HEADER + i * sizeof entry, sizeof entry);
        if (entry.hwcap == 0 && entry.name < size && entry.path < size &&
            strcmp(header + entry.name, library->name) == 0 &&
            try_path(s, header + entry.path, library))
            return true;
    }
    return false;
}

/* $LIB is built into ld.so: "lib64", or "lib/x86_64-linux-gnu". The C library lies there. */
static void find_lib(struct search *s)
{
    struct library libc = {.name = "libc.so.6"};
    const char *directory = try_system_cache(s, &libc) && libc.path ? dirname(libc.path) : "/lib";
    snprintf(s->lib, sizeof s->lib, "%s", directory + (strncmp(directory, "/usr/", 5) ? 1 : 5));
    free(libc.path);
}

/* ---- The search ---- */

static const struct library *library_at(const struct search *s, ptrdiff_t index)
{
    return index < 0 ? &s->program : &s->libraries[index];
}

static bool locate(struct search *s, struct library *library)
{
    const struct library *loader = library_at(s, library->loader);
    const struct binary_dynamic *dynamic = &loader->binary->dynamic;
    char path[PATH_MAX];
    if (!expand(s, loader, library->name, strlen(library->name), path))
        return false;
    if (strchr(path, '/'))
        return try_path(s, path, library);

    /* A DT_RPATH also serves all that its file loads in turn. A DT_RUNPATH does not. */
    for (const struct library *owner = loader; !dynamic->runpath;
         owner = library_at(s, owner->loader)) {
        const struct binary_dynamic *own = &owner->binary->dynamic;
        if (!own->runpath && try_directories(s, owner, own->rpath, ":", library))
            return true;
        if (owner == &s->program)
            break;
    }
    if (try_directories(s, &s->program, getenv("LD_LIBRARY_PATH"), ":;", library) ||
        try_directories(s, loader, dynamic->runpath, ":", library))
        return true;
    return !dynamic->no_default_path &&
           (try_system_cache(s, library) ||
            try_directories(s, loader, "/$LIB:/usr/$LIB:/lib:/usr/lib", ":", library));
}

/* A name stands for the first library that was loaded under it or has it as its soname. */
static bool is_loaded(const struct search *s, const struct library *wanted)
{
    for (ptrdiff_t i = -1; i < (ptrdiff_t)s->count; i++) {
        const struct library *library = library_at(s, i);
        const char *soname = library->binary ? library->binary->dynamic.soname : NULL;
        /* With a token in it, one name may stand for several files. */
        bool same_name = strcmp(library->name, wanted->name) == 0 && !strchr(wanted->name, '$');
        if (same_name || (soname && strcmp(soname, wanted->name) == 0) ||
            (wanted->binary && wanted->binary == library->binary))
            return true;
    }
    return false;
}

static void load(struct search *s, const char *name, ptrdiff_t loader)
{
    struct library library = {.name = name, .loader = loader};
    if (library_matches(name, driver_libraries) || library_matches(name, s->cache->excluded) ||
        is_loaded(s, &library))
        return;
    if (locate(s, &library) && is_loaded(s, &library)) {
        free(library.path);
        return;
    }
    struct library *libraries = binary_grow(s->libraries, s->count, sizeof *libraries);
    if (libraries) {
        s->libraries = libraries;
        libraries[s->count++] = library;
    } else {
        s->out_of_memory = true;
        free(library.path);
    }
}

bool libraries_find(struct binary *binary, const char *path, struct library_cache *cache,
                    struct library **libraries, size_t *count)
{
    if (binary->dynamic.needed_count == 0)
        return true;
    /* $ORIGIN follows symbolic links for a program, and not for a library. */
    char own_path[PATH_MAX];
    if (strcmp(binary->format, "executable") != 0 || !realpath(path, own_path))
        snprintf(own_path, sizeof own_path, "%s", path);
    struct search s = {.cache = cache, .program = {"", own_path, binary, -1}};
    read_system_cache(cache);
    find_lib(&s);

    for (ptrdiff_t i = -1; i < (ptrdiff_t)s.count; i++) {
        const struct binary *loader = library_at(&s, i)->binary;
        for (size_t n = 0; loader && n < loader->dynamic.needed_count && !s.out_of_memory; n++)
            load(&s, loader->dynamic.needed[n], i);
    }
    *libraries = s.libraries;
    *count = s.count;
    return !s.out_of_memory || binary_fail(binary, "%s", strerror(ENOMEM));
}

void library_cache_free(struct library_cache *cache)
{
    for (struct library_file *file = cache->files, *next; file; file = next) {
        next = file->next;
        binary_free(&file->binary);
        free(file);
    }
    free(cache->system);
}
