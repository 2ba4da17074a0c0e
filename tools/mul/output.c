#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "attributes.h"
#include "cli.h"

/* The staged file has no name until it is complete, so even SIGKILL leaves nothing behind. On file
 * systems that cannot do that, NFS for one, it has this name from the start. */
static char staged_path[PATH_MAX + 32];
static volatile sig_atomic_t staged_path_exists;
static volatile sig_atomic_t overwriting, deferred_signal;

static void discard_and_die(int signal_number)
{
    static const char cut[] = "mm67 mul: a file shrank or became unreadable while in use\n";
    if (overwriting) {
        deferred_signal = signal_number;
        return;
    }
    if (staged_path_exists)
        unlink(staged_path);
    if (signal_number == SIGBUS && write(STDERR_FILENO, cut, sizeof cut - 1) > 0)
        _exit(CLI_EXIT_FAILED);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void catch_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGPIPE,
                                SIGXCPU, SIGBUS, SIGALRM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < CLI_COUNT(fatal); i++) {
        if (signal(fatal[i], discard_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN); /* under nohup */
    }
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and is reported */
}

static bool cannot(struct array_job *job, const char *action)
{
    return array_fail(job, "cannot %s: %s", action, strerror(errno));
}

static int create_staged(const char *directory, mode_t mode)
{
    uint64_t unique;
    if (getentropy(&unique, sizeof unique) != 0)
        return -1;
    snprintf(staged_path, sizeof staged_path, "%s/.mm67-%016" PRIx64, directory, unique);

    int fd = -1;
    if (access("/proc/self/fd", X_OK) == 0) /* name_staged() goes through it */
        fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (fd < 0) {
        fd = open(staged_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        staged_path_exists = fd >= 0;
    }
    return fd;
}

static bool name_staged(int fd)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!staged_path_exists)
        staged_path_exists = linkat(AT_FDCWD, link, AT_FDCWD, staged_path, AT_SYMLINK_FOLLOW) == 0;
    return staged_path_exists;
}

static bool open_staged(struct output *output, const char *path, bool exists, struct array_job *job)
{
    /* A symbolic link is kept, and the file that it points to is replaced. */
    snprintf(output->path, sizeof output->path, "%s", path);
    if (exists && (!realpath(path, output->path) || access(path, W_OK) != 0))
        return cannot(job, "replace it");
    char copy[PATH_MAX];
    memcpy(copy, output->path, sizeof copy);

    /* A replacement is private until it is given the old file's rights. */
    int fd = create_staged(dirname(copy), exists ? 0600 : 0666);
    if (fd < 0)
        return cannot(job, "create a file in its directory");
    output->staged = true;
    output->stream = fdopen(fd, "wb");
    return output->stream || cannot(job, "open it");
}

static bool is_open_as(int fd, const char *path)
{
    struct stat named;
    struct stat opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/* The descriptor that a path such as /dev/stderr or /dev/fd/3 stands for, or -1. All such paths
 * lead to a link in /proc that has its number for a name. */
static int named_descriptor(const char *path)
{
    enum { MAX_LINKS = 40 }; /* as in Linux */
    char link[PATH_MAX];
    snprintf(link, sizeof link, "%s", path);
    for (int i = 0; i < MAX_LINKS; i++) {
        char target[PATH_MAX] = "";
        if (readlink(link, target, sizeof target - 1) < 0)
            break;
        char *slash = strrchr(link, '/');
        char *name = slash ? slash + 1 : link;
        int fd = (int)strtol(name, NULL, 10);

        struct statfs directory;
        *name = '\0';
        if (statfs(slash ? link : ".", &directory) == 0 && directory.f_type == PROC_SUPER_MAGIC)
            return is_open_as(fd, path) ? fd : -1;
        size_t kept = *target == '/' ? 0 : strlen(link);
        if (snprintf(link + kept, sizeof link - kept, "%s", target) >= (int)(sizeof link - kept))
            break;
    }
    return -1;
}

/* Opening its file anew would lose the descriptor's position and O_APPEND. */
static bool open_inherited(struct output *output, int fd, struct array_job *job)
{
    if (fd == STDOUT_FILENO) {
        output->stream = stdout;
        return true;
    }
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return array_fail(job, "descriptor %d is not open for writing", fd);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0); /* output_close() must leave standard error open */
    output->stream = copy < 0 ? NULL : fdopen(copy, "wb");
    return output->stream || cannot(job, "write to it");
}

bool output_open(struct output *output, const char *path, struct array_job *job)
{
    struct stat old;
    *output = (struct output){0};
    catch_signals();

    int inherited = strcmp(path, "-") == 0 ? STDOUT_FILENO : named_descriptor(path);
    if (inherited >= 0)
        return open_inherited(output, inherited, job);

    bool exists = lstat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'))
        return cannot(job, "create it");
    if (exists && S_ISLNK(old.st_mode) && stat(path, &old) != 0)
        return cannot(job, "follow this link");
    if (!exists || S_ISREG(old.st_mode))
        return open_staged(output, path, exists, job);
    output->stream = fopen(path, "wbe");
    return output->stream || cannot(job, "write to it");
}

bool output_has_room(const struct output *output, uint64_t size, struct array_job *job)
{
    struct statvfs disk;
    if (!output->staged || fstatvfs(fileno(output->stream), &disk) != 0 || disk.f_blocks == 0)
        return true;
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    return size <= room ||
           array_fail(job, "the result needs %.3g GiB, but its disk has %.3g GiB free",
                      (double)size / 0x1p30, (double)room / 0x1p30);
}

void *output_map(struct output *output, size_t size, struct array_job *job)
{
    int fd = fileno(output->stream);
    errno = posix_fallocate(fd, 0, (off_t)size); /* else a full disk would come as SIGBUS */
    void *map = errno ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED) {
        cannot(job, "make room for the result");
        return NULL;
    }
    output->map_size = size;
    output->map = map;
    return map;
}

static bool copy_contents(int to, int from, off_t size)
{
    for (off_t done = 0; done < size;) {
        if (sendfile(to, from, &done, (size_t)(size - done)) <= 0)
            return false;
    }
    return ftruncate(to, size) == 0 && fsync(to) == 0;
}

/* Copies the staged file into the old one. That is not atomic, so the room is reserved first,
 * signals wait, and the staged file keeps its name until the copy is whole. */
static bool overwrite(const struct output *output, int old, struct array_job *job)
{
    int staged = fileno(output->stream);
    off_t size = lseek(staged, 0, SEEK_END);
    if (fallocate(old, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
        return cannot(job, "make room for the result");
    if (!name_staged(staged))
        return cannot(job, "put it in place");

    /* A mask would not do: the driver's and the BLAS's threads take signals too. */
    overwriting = true;
    bool whole = copy_contents(old, staged, size);
    staged_path_exists = whole; /* else it is the only good copy, and must not be discarded */
    overwriting = false;
    if (!whole)
        return array_fail(job, "cannot write to it: %s; the result is beside it, in %s",
                          strerror(errno), strrchr(staged_path, '/') + 1);
    if (deferred_signal)
        raise(deferred_signal);
    return true;
}

static bool put_in_place(const struct output *output, struct array_job *job)
{
    int staged = fileno(output->stream);
    struct stat old;
    if (stat(output->path, &old) == 0 &&
        (old.st_nlink > 1 || !attributes_copy(staged, output->path, &old))) {
        /* A new file would lose the old one's other names, or its owner or rights. */
        int fd = open(output->path, O_WRONLY | O_CLOEXEC);
        if (fd < 0)
            return cannot(job, "replace it");
        bool whole = overwrite(output, fd, job);
        close(fd);
        return whole;
    }
    if (!name_staged(staged) || rename(staged_path, output->path) != 0)
        return cannot(job, "put it in place");
    staged_path_exists = false;
    return true;
}

bool output_commit(struct output *output, struct array_job *job)
{
    int fd = fileno(output->stream);
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return cannot(job, "write to it");
    if (!output->staged)
        return true;
    if ((output->map && msync(output->map, output->map_size, MS_SYNC) != 0) || fsync(fd) != 0)
        return cannot(job, "write to it");
    return put_in_place(output, job);
}

void output_close(struct output *output)
{
    if (output->map)
        munmap(output->map, output->map_size);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (staged_path_exists)
        unlink(staged_path);
    staged_path_exists = false;
}
