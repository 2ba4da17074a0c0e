#include "input.h"

#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t input_memory_limit(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t container = 0; /* stays 0 for "max" */
    char text[32];
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (file) {
        if (fgets(text, sizeof text, file))
            container = strtoull(text, NULL, 10);
        fclose(file);
    }
    return container > 0 && container < machine ? container : machine;
}

static bool read_stream(struct input *input, int fd, struct array_job *job)
{
    for (size_t room = 0;;) {
        if (input->size == room) {
            room += room / 2 + 65536;
            void *bytes = room <= job->memory_left ? realloc(input->bytes, room) : NULL;
            if (!bytes)
                return array_fail(job, "the stream does not fit in memory; give a .npy file");
            input->bytes = bytes;
        }
        ssize_t count = read(fd, (char *)input->bytes + input->size, room - input->size);
        if (count < 0)
            return array_fail(job, "%s", strerror(errno));
        if (count == 0)
            break;
        input->size += (size_t)count;
    }
    job->memory_left -= input->size;
    return true;
}

static bool load(struct input *input, int fd, struct array_job *job)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return read_stream(input, fd, job);

    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return array_fail(job, "cannot map it: %s", strerror(errno));
    input->bytes = bytes;
    input->size = (size_t)status.st_size;
    input->mapped = true;
    return true;
}

bool input_open(struct input *input, const char *path, struct array_job *job)
{
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){.name = standard ? "standard input" : path};

    int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return array_fail(job, "%s", strerror(errno));
    bool loaded = load(input, fd, job);
    if (!standard)
        close(fd);
    if (!loaded || !array_parse(&input->array, input->bytes, input->size, job))
        return false;
    if (input->array.open_ended)
        cli_note("%s has no final line end; if it was cut short, its last number is wrong",
                 input->name);
    return true;
}

void input_close(struct input *input, struct array_job *job)
{
    array_free(&input->array, job);
    if (input->mapped)
        munmap(input->bytes, input->size);
    else
        free(input->bytes);
}
