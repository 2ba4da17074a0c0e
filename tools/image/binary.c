#include "binary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool binary_fail(struct binary *binary, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(binary->error, sizeof binary->error, format, args);
    va_end(args);
    return false;
}

/* Doubles it whenever the count is a power of two. */
void *binary_grow(void *array, size_t count, size_t element)
{
    return count & (count - 1) ? array : realloc(array, (count ? 2 * count : 1) * element);
}

static mm67_status add_image(void *user, const mm67_image *image)
{
    struct binary *binary = user;
    mm67_image *images = binary_grow(binary->images, binary->count, sizeof *images);
    if (!images)
        return MM67_ERROR_MEMORY;
    binary->images = images;
    images[binary->count++] = *image;
    return MM67_OK;
}

static mm67_status note_error(struct binary *binary, mm67_status status)
{
    if (status != MM67_OK && status != MM67_ERROR_UNSUPPORTED)
        binary_fail(binary, "%s",
                    status == MM67_ERROR_MEMORY ? strerror(ENOMEM) : mm67_last_error());
    return status;
}

mm67_status binary_scan(struct binary *binary, const void *bytes, size_t size, uint64_t origin)
{
    return note_error(binary, mm67_image_scan(bytes, size, origin, add_image, binary));
}

bool binary_read_library(struct binary *binary)
{
    return note_error(binary, mm67_image_scan_library(add_image, binary)) == MM67_OK;
}

bool binary_add_member(struct binary *binary, uint64_t offset, const char *name)
{
    struct binary_member *members =
        binary_grow(binary->members, binary->member_count, sizeof *members);
    if (members)
        binary->members = members;
    char *copy = members ? strndup(name, 255) : NULL;
    if (!copy)
        return binary_fail(binary, "%s", strerror(ENOMEM));
    members[binary->member_count++] = (struct binary_member){offset, copy};
    return true;
}

const char *binary_member_of(const struct binary *binary, const mm67_image *image)
{
    size_t low = 0, high = binary->member_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (binary->members[middle].offset <= image->offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? binary->members[low - 1].name : NULL;
}

bool binary_read(struct binary *binary, unsigned char *bytes, size_t size)
{
    mm67_status status = binary_scan(binary, bytes, size, 0);
    if (status == MM67_OK) {
        bool bare = binary->count == 1 && (binary->images->flags & MM67_IMAGE_BARE);
        binary->format = !bare                                    ? "fatbin"
                         : binary->images->kind == MM67_IMAGE_PTX ? "ptx"
                                                                  : "cubin";
    }
    if (status != MM67_ERROR_UNSUPPORTED)
        return status == MM67_OK;

#if MM67_HAVE_LIBELF
    return binary_read_host(binary, bytes, size);
#else
    return binary_fail(
        binary, "no fatbin, cubin or PTX starts at offset 0, and without libelf this mm67 "
                "reads nothing else; install libelf (Debian: libelf-dev) and build it again");
#endif
}

/* Mapped, so that only the pages with headers are ever read. */
static bool read_descriptor(struct binary *binary, int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return binary_fail(binary, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return binary_fail(binary, "%s",
                           S_ISDIR(file.st_mode) ? strerror(EISDIR) : "not a regular file");
    size_t size = (size_t)file.st_size;
    if (size == 0)
        return binary_read(binary, NULL, 0);

    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (bytes == MAP_FAILED)
        return binary_fail(binary, "%s", strerror(errno));
    bool ok = binary_read(binary, bytes, size);
    munmap(bytes, size);
    return ok;
}

bool binary_read_file(struct binary *binary, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not block */
    if (fd < 0)
        return binary_fail(binary, "%s", strerror(errno));
    bool ok = read_descriptor(binary, fd);
    close(fd);
    return ok;
}

void binary_free(struct binary *binary)
{
    for (size_t i = 0; i < binary->member_count; i++)
        free(binary->members[i].name);
    free(binary->members);
    for (size_t i = 0; i < binary->dynamic.needed_count; i++)
        free(binary->dynamic.needed[i]);
    free(binary->dynamic.needed);
    free(binary->dynamic.soname);
    free(binary->dynamic.rpath);
    free(binary->dynamic.runpath);
    free(binary->images);
}
