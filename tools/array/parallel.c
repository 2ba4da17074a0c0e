/* A pass over an array's elements on several threads. */
#include "array.h"

#include <pthread.h>

struct part {
    array_part_fn *work;
    void *user;
    size_t number, first, end;
    pthread_t thread;
    bool threaded;
};

static void *run_part(void *argument)
{
    const struct part *part = argument;
    part->work(part->user, part->number, part->first, part->end);
    return NULL;
}

void array_in_parallel(const struct array *array, array_part_fn *work, void *user)
{
    enum { MIN_PART = 1 << 18 };
    struct part parts[ARRAY_MAX_PARTS];
    size_t total = (size_t)array_count(array);
    size_t share = total / ARRAY_MAX_PARTS + MIN_PART;
    size_t count = 0;
    for (size_t first = 0; first < total; first += share, count++) {
        struct part *part = &parts[count];
        size_t end = total - first < share ? total : first + share;
        *part =
            (struct part){.work = work, .user = user, .number = count, .first = first, .end = end};
        part->threaded = end < total && pthread_create(&part->thread, NULL, run_part, part) == 0;
        if (!part->threaded)
            run_part(part);
    }
    while (count-- > 0) {
        if (parts[count].threaded)
            pthread_join(parts[count].thread, NULL);
    }
}
