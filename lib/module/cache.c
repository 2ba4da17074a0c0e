#include "module/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* An entry is this header, the cubin, the key's settings and the key's PTX. */
struct header {
    char magic[8];
    uint64_t version, cubin_size, checksum;
};

static const struct header blank_header = {"mm67cub", 1, 0, 0};

/* A name is 16 hex digits and this, with more after it while the entry is being written. */
#define SUFFIX ".mm67"
enum { HASH_DIGITS = 16, NAME_SIZE = 64 };

/* An entry's time is its last use, to within this; a part-written one as old has lost its writer.
 */
enum { STALE_SECONDS = 600 };

__attribute__((format(printf, 2, 3))) static bool trouble(struct mm67_cache *cache,
                                                          const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(cache->trouble, sizeof cache->trouble, format, args);
    va_end(args);
    return false;
}

/* ---- The directory ---- */

static bool find_path(char path[PATH_MAX])
{
    const char *own = getenv("MM67_CACHE_DIR"), *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    int length = 0;
    if (own && *own)
        length = snprintf(path, PATH_MAX, "%s", own);
    else if (xdg && *xdg == '/') /* the XDG specification has relative paths ignored */
        length = snprintf(path, PATH_MAX, "%s/mm67", xdg);
    else if (home && *home == '/')
        length = snprintf(path, PATH_MAX, "%s/.cache/mm67", home);
    return length > 0 && length < PATH_MAX;
}

static int open_or_make(char *path)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int fd = open(path, flags);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, flags) : -1;
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

bool mm67_cache_open(struct mm67_cache *cache)
{
    char path[PATH_MAX];
    struct stat status;
    *cache = (struct mm67_cache){.directory = -1, .limit = MM67_CACHE_BYTES};
    if (getuid() != geteuid() || getgid() != getegid())
        return trouble(cache, "a set-user-ID program uses no cache");
    if (!find_path(path))
        return trouble(cache, "MM67_CACHE_DIR, XDG_CACHE_HOME and HOME give no place for a cache");

    /* All that follows goes through this descriptor, so the path cannot be changed under it. */
    int fd = open_or_make(path);
    if (fd < 0)
        return trouble(cache, "the cache %.256s cannot be opened: %s", path, strerror(errno));
    if (fstat(fd, &status) != 0 || !is_private(&status)) {
        close(fd);
        return trouble(cache, "the cache %.256s is not trusted, since others can write to it",
                       path);
    }
    cache->directory = fd;
    return true;
}

void mm67_cache_close(struct mm67_cache *cache)
{
    if (cache->directory >= 0)
        close(cache->directory);
    cache->directory = -1;
}

/* ---- Reading ---- */

static void name_entry(char name[NAME_SIZE], const struct mm67_key *key)
{
    snprintf(name, NAME_SIZE, "%016" PRIx64 SUFFIX, key->hash);
}

static struct header make_header(const struct mm67_key *key, const void *cubin, size_t size)
{
    struct header header = blank_header;
    header.cubin_size = size;
    header.checksum = mm67_hash(key->hash, cubin, size);
    return header;
}

static bool is_sound(const struct mm67_file *entry, const struct mm67_key *key)
{
    size_t settings = strlen(key->settings);
    size_t others = sizeof(struct header) + settings + key->ptx_size;
    if (entry->size <= others)
        return false;
    size_t size = entry->size - others;
    const unsigned char *cubin = entry->bytes + sizeof(struct header);
    struct header header = make_header(key, cubin, size);
    return memcmp(entry->bytes, &header, sizeof header) == 0 &&
           memcmp(cubin + size, key->settings, settings) == 0 &&
           memcmp(cubin + size + settings, key->ptx, key->ptx_size) == 0;
}

bool mm67_cache_find(struct mm67_cache *cache, const struct mm67_key *key, struct mm67_file *entry,
                     const void **cubin)
{
    char name[NAME_SIZE];
    name_entry(name, key);
    int error = mm67_file_read(entry, cache->directory, name, O_NOFOLLOW, cache->limit);
    if (error == ENOENT)
        return trouble(cache, "the cache had no entry");
    if (error)
        return trouble(cache, "the cache's entry was unreadable: %s", strerror(error));
    if (!is_private(&entry->status))
        return trouble(cache, "the cache's entry was not trusted, since others can write to it");
    if (!is_sound(entry, key))
        return trouble(cache, "the cache's entry was corrupt, or of another format");

    if (time(NULL) - entry->status.st_mtime > STALE_SECONDS)
        utimensat(cache->directory, name, NULL, AT_SYMLINK_NOFOLLOW);
    *cubin = entry->bytes + sizeof(struct header);
    return true;
}

/* ---- Making room ---- */

struct tenant {
    char name[NAME_SIZE];
    time_t used;
    uint64_t size;
};

static int newest_first(const void *a, const void *b)
{
    time_t x = ((const struct tenant *)a)->used, y = ((const struct tenant *)b)->used;
    return (x < y) - (x > y);
}

/* MM67_CACHE_DIR may hold other people's files, which must be left alone. */
static bool is_ours(const char *name)
{
    return strspn(name, "0123456789abcdef") == HASH_DIGITS && strlen(name) < NAME_SIZE &&
           strncmp(name + HASH_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

/* Also removes what killed writers have left. */
static size_t list_tenants(DIR *directory, struct tenant **tenants)
{
    size_t count = 0, room = 0;
    for (const struct dirent *e; (e = readdir(directory)) != NULL;) {
        struct stat status;
        if (!is_ours(e->d_name) ||
            fstatat(dirfd(directory), e->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bool unfinished = e->d_name[HASH_DIGITS + strlen(SUFFIX)] != 0;
        if (unfinished && time(NULL) - status.st_mtime > STALE_SECONDS) {
            unlinkat(dirfd(directory), e->d_name, 0);
            continue;
        }
        if (count == room) {
            room = 2 * room + 64;
            struct tenant *more = realloc(*tenants, room * sizeof *more);
            if (!more)
                break;
            *tenants = more;
        }
        struct tenant *t = &(*tenants)[count++];
        *t = (struct tenant){.used = status.st_mtime, .size = (uint64_t)status.st_size};
        memcpy(t->name, e->d_name, strlen(e->d_name));
    }
    return count;
}

static void shrink_to(const struct mm67_cache *cache, uint64_t limit)
{
    int fd = openat(cache->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        if (fd >= 0)
            close(fd);
        return;
    }
    struct tenant *tenants = NULL;
    size_t count = list_tenants(directory, &tenants);
    if (count > 0)
        qsort(tenants, count, sizeof *tenants, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += tenants[i].size;
        if (total > limit)
            unlinkat(fd, tenants[i].name, 0);
    }
    free(tenants);
    closedir(directory);
}

/* ---- Writing ---- */

/* Closes `fd`. Returns 0 or an errno. */
static int write_entry(int fd, const struct mm67_key *key, const void *cubin, size_t size)
{
    FILE *file = fdopen(fd, "wb");
    if (!file) {
        close(fd);
        return ENOMEM;
    }
    struct header header = make_header(key, cubin, size);
    bool written = fwrite(&header, sizeof header, 1, file) == 1 &&
                   fwrite(cubin, size, 1, file) == 1 && fputs(key->settings, file) != EOF &&
                   fwrite(key->ptx, key->ptx_size, 1, file) == 1;
    int error = written ? 0 : errno;
    return fclose(file) == 0 ? error : errno;
}

bool mm67_cache_store(struct mm67_cache *cache, const struct mm67_key *key, const void *cubin,
                      size_t size)
{
    uint64_t total = sizeof(struct header) + size + strlen(key->settings) + key->ptx_size;
    struct rlimit most;
    if (total > cache->limit)
        return trouble(cache, "it is larger than the cache");
    /* Writing past this limit would end the process, with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && total > most.rlim_cur)
        return trouble(cache, "it is larger than `ulimit -f` allows");
    shrink_to(cache, cache->limit - total);

    /* Process ids repeat across containers that share a cache, so the time is added. */
    char name[NAME_SIZE], draft[NAME_SIZE];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    name_entry(name, key);
    snprintf(draft, sizeof draft, "%.24s.%d.%d", name, (int)getpid(), (int)now.tv_nsec);

    int fd = openat(cache->directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return trouble(cache, "%s", strerror(errno));
    int error = write_entry(fd, key, cubin, size);
    if (!error && renameat(cache->directory, draft, cache->directory, name) != 0)
        error = errno;
    if (!error)
        return true;
    unlinkat(cache->directory, draft, 0);
    return trouble(cache, "%s", strerror(error));
}
