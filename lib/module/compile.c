#include "module/compile.h"
#include "base/error.h"
#include "image/verdict.h"

#include <stdlib.h>
#include <string.h>

/* Guards the list and each `holders`, and is never held while compiling. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mm67_compilation *list;

static bool same_key(const struct mm67_key *a, const struct mm67_key *b)
{
    return a->hash == b->hash && a->ptx_size == b->ptx_size &&
           strcmp(a->settings, b->settings) == 0 && memcmp(a->ptx, b->ptx, a->ptx_size) == 0;
}

static struct mm67_compilation *find_or_add(const struct mm67_key *key)
{
    pthread_mutex_lock(&list_lock);
    struct mm67_compilation *c = list;
    while (c && !same_key(&c->key, key))
        c = c->next;
    if (!c && (c = calloc(1, sizeof *c + key->ptx_size + 1)) != NULL) {
        pthread_mutex_init(&c->compiling, NULL);
        c->key = *key;
        c->key.ptx = memcpy(c->ptx, key->ptx, key->ptx_size);
        c->next = list;
        list = c;
    }
    if (c)
        c->holders++;
    pthread_mutex_unlock(&list_lock);
    return c;
}

void mm67_compilation_release(struct mm67_compilation *compilation)
{
    if (!compilation)
        return;
    pthread_mutex_lock(&list_lock);
    if (--compilation->holders == 0) {
        struct mm67_compilation **link = &list;
        while (*link != compilation)
            link = &(*link)->next;
        *link = compilation->next;
        pthread_mutex_destroy(&compilation->compiling);
        free(compilation->cubin);
        free(compilation);
    }
    pthread_mutex_unlock(&list_lock);
}

static mm67_status compile_failure(const struct mm67_driver *d, int result, const char *log)
{
    mm67_status status = mm67_driver_check(d, result, "compiling");
    const char *remedy = "";
    if (result == MM67_CUDA_JIT_DISABLED)
        remedy = "; unset CUDA_DISABLE_PTX_JIT, or ship a cubin for this GPU";
    if (status == MM67_ERROR_DEVICE && *log) /* such as a call to a function that is not there */
        status = MM67_ERROR_FILE;
    return mm67_fail(status, "%s%s%s%s", mm67_last_error(), remedy, *log ? "\n" : "", log);
}

/* The driver's linker is its only call that hands a cubin back. */
static mm67_status compile(const struct mm67_driver *d, struct mm67_compilation *c)
{
    const struct mm67_key *key = &c->key;
    char log[MM67_MESSAGE_SIZE] = "";
    int options[] = {MM67_CU_JIT_ERROR_LOG_BUFFER, MM67_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                     MM67_CU_JIT_GENERATE_LINE_INFO, MM67_CU_JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)(sizeof log - 1), (void *)(uintptr_t)key->line_info,
                      (void *)(uintptr_t)key->max_registers};
    void *link = NULL, *cubin = NULL;

    int result = MM67_CU(d, cuLinkCreate, key->max_registers ? 4 : 3, options, values, &link);
    if (result != 0)
        return compile_failure(d, result, log);
    result = MM67_CU(d, cuLinkAddData, link, MM67_CU_JIT_INPUT_PTX, key->ptx, key->ptx_size + 1,
                     "PTX", 0, NULL, NULL);
    if (result == 0)
        result = MM67_CU(d, cuLinkComplete, link, &cubin, &c->cubin_size);
    if (result == 0 && (c->cubin = malloc(c->cubin_size)) != NULL)
        memcpy(c->cubin, cubin, c->cubin_size);
    MM67_CU(d, cuLinkDestroy, link);

    if (result != 0)
        return compile_failure(d, result, log);
    return c->cubin ? MM67_OK : mm67_fail(MM67_ERROR_MEMORY, "no memory for the compiled code");
}

mm67_status mm67_compilation_acquire(const struct mm67_driver *driver, const struct mm67_key *key,
                                     struct mm67_compilation **compilation, bool *fresh)
{
    struct mm67_compilation *c = find_or_add(key);
    if (!c)
        return mm67_fail(MM67_ERROR_MEMORY, "no memory for %zu bytes of PTX", key->ptx_size);

    pthread_mutex_lock(&c->compiling);
    *fresh = !c->cubin;
    mm67_status status = *fresh ? compile(driver, c) : MM67_OK;
    pthread_mutex_unlock(&c->compiling);

    if (status == MM67_OK)
        *compilation = c;
    else
        mm67_compilation_release(c);
    return status;
}
