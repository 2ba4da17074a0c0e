#include "module/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int read_open(struct mm67_file *file, int fd, size_t limit)
{
    if (fstat(fd, &file->status) != 0)
        return errno;
    if (!S_ISREG(file->status.st_mode))
        return S_ISDIR(file->status.st_mode) ? EISDIR : EINVAL;
    size_t size = (size_t)file->status.st_size;
    if (size > limit)
        return EFBIG;
    file->bytes = malloc(size + 1);
    if (!file->bytes)
        return ENOMEM;

    while (file->size < size) {
        ssize_t got = read(fd, file->bytes + file->size, size - file->size);
        if (got == 0)
            break;
        if (got > 0)
            file->size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    file->bytes[file->size] = 0;
    return 0;
}

int mm67_file_read(struct mm67_file *file, int directory, const char *name, int flags, size_t limit)
{
    *file = (struct mm67_file){0};
    /* Without O_NONBLOCK, a FIFO of that name would block the call. */
    int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (fd < 0)
        return errno;
    int error = read_open(file, fd, limit);
    close(fd);
    if (error) {
        free(file->bytes);
        *file = (struct mm67_file){0};
    }
    return error;
}
