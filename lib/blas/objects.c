#include "blas/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* ---- Dynamic sections ---- */

static uintptr_t entry(const struct link_map *map, ElfW(Sxword) tag, int index)
{
    for (const ElfW(Dyn) *d = map->l_ld; d && d->d_tag != DT_NULL; d++)
        if (d->d_tag == tag && index-- == 0)
            return d->d_un.d_val;
    return 0;
}

/* The dynamic linker adds the base to some of these pointers, and leaves others. */
static const void *table(const struct link_map *map, ElfW(Sxword) tag)
{
    const uintptr_t at = entry(map, tag, 0);
    return (const void *)(at && at < map->l_addr ? at + map->l_addr : at);
}

static const char *string(const struct link_map *map, uintptr_t offset)
{
    return offset ? (const char *)table(map, DT_STRTAB) + offset : NULL;
}

static bool links(const struct link_map *user, const struct link_map *library)
{
    const char *soname = string(library, entry(library, DT_SONAME, 0)), *name;
    for (int i = 0; (name = string(user, entry(user, DT_NEEDED, i))); i++)
        if (strcmp(basename(name), basename(library->l_name)) == 0 ||
            (soname && strcmp(name, soname) == 0))
            return true;
    return false;
}

/* An object is loaded after the first that links it. */
static const struct link_map *root_of(const struct link_map *map)
{
    for (const struct link_map *earlier = map->l_prev; earlier; earlier = earlier->l_prev)
        if (links(earlier, map))
            map = earlier;
    return map;
}

/* The index of `symbol` if a relocation in that table names it, else 0. */
static size_t relocated(const struct link_map *map, ElfW(Sxword) tag, ElfW(Sxword) size_tag,
                        const char *symbol)
{
    const ElfW(Sym) *symbols = table(map, DT_SYMTAB);
    const char *names = table(map, DT_STRTAB), *relocations = table(map, tag);
    const bool addends = tag == DT_RELA || entry(map, DT_PLTREL, 0) == DT_RELA;
    const size_t size = relocations && symbols && names ? entry(map, size_tag, 0) : 0;
    for (size_t at = 0; at < size; at += addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel))) {
        const uint64_t info = ((const ElfW(Rel) *)(relocations + at))->r_info;
        const size_t index = sizeof(void *) == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        if (index && strcmp(names + symbols[index].st_name, symbol) == 0)
            return index;
    }
    return 0;
}

static const char *needed_version(const struct link_map *map, size_t index)
{
    const ElfW(Versym) *versions = table(map, DT_VERSYM);
    for (const char *file = table(map, DT_VERNEED); file && versions;) {
        const ElfW(Verneed) *need = (const void *)file;
        const char *at = file + need->vn_aux;
        for (int i = 0; i < need->vn_cnt; i++) {
            const ElfW(Vernaux) *version = (const void *)at;
            if (version->vna_other == versions[index])
                return string(map, version->vna_name);
            at += version->vna_next;
        }
        file = need->vn_next ? file + need->vn_next : NULL;
    }
    return NULL;
}

struct reference {
    bool imports, lazy;
    const char *version;
};

static struct reference reference_to(const struct link_map *map, const char *symbol)
{
    const size_t in_plt = relocated(map, DT_JMPREL, DT_PLTRELSZ, symbol);
    const size_t index = in_plt ? in_plt : relocated(map, DT_RELA, DT_RELASZ, symbol);
    if (!index)
        return (struct reference){.imports = false};
    const ElfW(Sym) *symbols = table(map, DT_SYMTAB);
    /* The third word of the GOT is given the resolver's address only where binding is lazy. */
    const uintptr_t *got = table(map, DT_PLTGOT);
    return (struct reference){.imports = symbols[index].st_shndx == SHN_UNDEF,
                              .lazy = in_plt && got && got[2],
                              .version = needed_version(map, index)};
}

const char *mm67_blas_needed(void *handle, int index)
{
    struct link_map *map;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? string(map, entry(map, DT_NEEDED, index))
                                                      : NULL;
}

/* ---- The list of objects, which stands still during dl_iterate_phdr ---- */

/* A child would inherit dl_iterate_phdr's own lock in the locked state, so fork waits for this. */
static pthread_mutex_t visiting = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&visiting);
}

static void unlock(void)
{
    pthread_mutex_unlock(&visiting);
}

static void guard_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void visit(int (*visitor)(struct dl_phdr_info *, size_t, void *), void *data)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_fork);
    lock();
    dl_iterate_phdr(visitor, data);
    unlock();
}

static const struct link_map *map_of(const struct dl_phdr_info *info)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && (map->l_addr != info->dlpi_addr || map->l_name != info->dlpi_name))
        map = map->l_next;
    return map;
}

struct search {
    const void *address;
    const char *symbol;
    int position, first_position;
    struct mm67_blas_object found;
};

static int describe_if_there(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *s = data;
    struct mm67_blas_object o = {.address = s->address,
                                 .begin = UINTPTR_MAX,
                                 .base = info->dlpi_addr,
                                 .position = s->position++,
                                 .generation = info->dlpi_adds + info->dlpi_subs};
    s->found.generation = o.generation;
    for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD) { /* which come in ascending order */
            if (o.begin == UINTPTR_MAX)
                o.begin = o.base + p->p_vaddr;
            o.end = o.base + p->p_vaddr + p->p_memsz;
        }
    if ((uintptr_t)s->address < o.begin || (uintptr_t)s->address >= o.end)
        return 0;
    const struct link_map *map = map_of(info);
    if (!map)
        return 1;
    const struct reference r = s->symbol ? reference_to(map, s->symbol) : (struct reference){0};
    o.defines_versions = entry(map, DT_VERDEF, 0);
    o.imports = r.imports;
    o.lazy = r.lazy;
    o.version = r.version ? strdup(r.version) : NULL;
    o.file = strdup(map->l_name);
    o.root = strdup(root_of(map)->l_name);
    if (o.file && o.root && (o.version || !r.version))
        s->found = o;
    else
        mm67_blas_object_free(&o);
    return 1;
}

struct mm67_blas_object mm67_blas_object_at(const void *address, const char *symbol)
{
    struct search s = {.address = address, .symbol = symbol};
    visit(describe_if_there, &s);
    return s.found;
}

void mm67_blas_object_free(struct mm67_blas_object *object)
{
    free(object->file);
    free(object->root);
    free(object->version);
}

static int stop_at_importer(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *s = data;
    const struct link_map *map = s->position++ < s->first_position ? NULL : map_of(info);
    if (map && reference_to(map, s->symbol).imports)
        s->address = map->l_ld;
    return s->address != NULL;
}

const void *mm67_blas_next_importer(const char *symbol, int *position)
{
    struct search s = {.symbol = symbol, .first_position = *position};
    visit(stop_at_importer, &s);
    *position = s.position;
    return s.address;
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation)
{
    (void)size;
    *(unsigned long long *)generation = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

unsigned long long mm67_blas_generation(void)
{
    unsigned long long generation = 0;
    visit(read_generation, &generation);
    return generation;
}

/* Each call from a plug-in asks this, and only _dl_find_object answers without a lock. */
bool mm67_blas_object_remains(const struct mm67_blas_object *object)
{
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object now;
    return object->address && _dl_find_object((void *)object->address, &now) == 0 &&
           now.dlfo_link_map->l_addr == object->base &&
           strcmp(now.dlfo_link_map->l_name, object->file) == 0;
#else
    return object->generation == mm67_blas_generation();
#endif
}
