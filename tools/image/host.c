/* Finds the fatbins in executables, shared libraries, objects and archives.
 *
 *   .nv_fatbin        whole-program units, and the outputs of device links
 *   __nv_relfatbin    units compiled with -rdc, which alone keep their PTX
 *   .nvFatBinSegment  a wrapper that points to each fatbin; version 2 marks a device link's output
 *
 * Searching the whole file for the fatbin magic would also find data that is never registered. */
#include <ar.h>
#include <errno.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "binary.h"

struct wrapper {
    uint32_t magic, version;
    uint64_t fatbin, unused;
};
enum { WRAPPER_MAGIC = 0x466243B1, WRAPPER_LINKED = 2 };

struct reader {
    struct binary *binary;
    const unsigned char *file;
    size_t file_size;
    bool linked; /* a device link has been seen */
};

/* One ELF file, which may be a member of an archive. */
struct object {
    struct reader *reader;
    Elf *elf;
    GElf_Ehdr header;
    const unsigned char *bytes;
    uint64_t origin, size;
    uint64_t unread; /* sections do not overlap; holding them to that bounds the work */
    GElf_Shdr fatbins, wrappers;
    size_t wrappers_index;
};

static bool corrupt(const struct reader *r, uint64_t offset, const char *what)
{
    return binary_fail(r->binary, "cut or corrupt at offset %" PRIu64 ": %s", offset, what);
}

static bool corrupt_table(const struct object *o, const char *what)
{
    return corrupt(o->reader, o->origin + o->header.e_shoff, what);
}

static bool claim(struct object *o, const GElf_Shdr *section)
{
    if (section->sh_size > o->unread)
        return corrupt_table(o, "sections overlap");
    o->unread -= section->sh_size;
    return true;
}

static bool read_fatbins(struct object *o, const GElf_Shdr *section, uint32_t flags)
{
    struct binary *binary = o->reader->binary;
    size_t first = binary->count;
    uint64_t origin = o->origin + section->sh_offset;
    if (!claim(o, section))
        return false;
    mm67_status status =
        binary_scan(binary, o->bytes + section->sh_offset, section->sh_size, origin);
    if (status == MM67_ERROR_UNSUPPORTED)
        return corrupt(o->reader, origin, "a section of fatbins does not start with one");
    for (size_t i = first; i < binary->count; i++)
        binary->images[i].flags |= flags;
    return status == MM67_OK;
}

static bool read_section(struct object *o, Elf_Scn *scn, size_t names)
{
    GElf_Shdr section;
    const char *name =
        gelf_getshdr(scn, &section) ? elf_strptr(o->elf, names, section.sh_name) : NULL;
    if (!name)
        return corrupt_table(o, "a section has no name");
    if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL || section.sh_size == 0)
        return true;
    if (section.sh_offset > o->size || section.sh_size > o->size - section.sh_offset)
        return corrupt(o->reader, o->origin + o->size, "the data ends before a section does");

    if (strcmp(name, ".nvFatBinSegment") == 0) {
        o->wrappers = section;
        o->wrappers_index = elf_ndxscn(scn);
    } else if (strcmp(name, ".nv_fatbin") == 0) {
        o->fatbins = section;
        return read_fatbins(o, &section, 0);
    } else if (strcmp(name, "__nv_relfatbin") == 0) {
        return read_fatbins(o, &section, MM67_IMAGE_LINK_INPUT);
    }
    return true;
}

/* ---- Which fatbins a device link made ---- */

/* In an object, and in what lld links, a wrapper's pointer is filled in by a relocation. */
static bool relocate(struct object *o, struct wrapper *wrappers, size_t count)
{
    GElf_Shdr section;
    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(o->elf, scn)) != NULL;) {
        if (!gelf_getshdr(scn, &section) || section.sh_type != SHT_RELA ||
            (o->header.e_type == ET_REL && section.sh_info != o->wrappers_index))
            continue;
        if (!claim(o, &section))
            return false;
        Elf_Data *data = elf_getdata(scn, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(o->elf, section.sh_link), NULL);
        GElf_Rela rela;
        for (int i = 0; gelf_getrela(data, i, &rela); i++) {
            uint64_t at = rela.r_offset - o->wrappers.sh_addr;
            if (at / sizeof *wrappers >= count ||
                at % sizeof *wrappers != offsetof(struct wrapper, fatbin))
                continue;
            GElf_Sym symbol;
            bool named = gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &symbol);
            wrappers[at / sizeof *wrappers].fatbin =
                (named ? symbol.st_value : 0) + (uint64_t)rela.r_addend;
        }
    }
    return true;
}

static bool is_link(const struct wrapper *wrapper)
{
    return wrapper->magic == WRAPPER_MAGIC && wrapper->version == WRAPPER_LINKED;
}

static int by_link_and_fatbin(const void *a, const void *b)
{
    const struct wrapper *x = a, *y = b;
    if (is_link(x) != is_link(y))
        return is_link(x) - is_link(y);
    return (x->fatbin > y->fatbin) - (x->fatbin < y->fatbin);
}

static bool mark_link_outputs(struct object *o, size_t first_image)
{
    struct binary *binary = o->reader->binary;
    size_t count = o->wrappers.sh_size / sizeof(struct wrapper);
    if (count == 0)
        return true;
    struct wrapper *wrappers = malloc(count * sizeof *wrappers);
    if (!wrappers)
        return binary_fail(binary, "%s", strerror(ENOMEM));
    memcpy(wrappers, o->bytes + o->wrappers.sh_offset, count * sizeof *wrappers);

    bool ok = relocate(o, wrappers, count);
    qsort(wrappers, count, sizeof *wrappers, by_link_and_fatbin);
    o->reader->linked |= is_link(&wrappers[count - 1]);
    for (size_t i = first_image; i < binary->count; i++) {
        mm67_image *image = &binary->images[i];
        uint64_t address = image->module - o->origin - o->fatbins.sh_offset + o->fatbins.sh_addr;
        const struct wrapper link = {WRAPPER_MAGIC, WRAPPER_LINKED, address, 0};
        if (!(image->flags & MM67_IMAGE_LINK_INPUT) &&
            bsearch(&link, wrappers, count, sizeof *wrappers, by_link_and_fatbin))
            image->flags |= MM67_IMAGE_LINK_OUTPUT;
    }
    free(wrappers);
    return ok;
}

/* ---- Files ---- */

/* A position-independent executable differs from a library in naming its interpreter. */
static const char *object_format(const struct object *o)
{
    GElf_Phdr segment;
    for (int i = 0; o->header.e_type == ET_DYN && gelf_getphdr(o->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return "executable";
    return o->header.e_type == ET_DYN    ? "shared library"
           : o->header.e_type == ET_EXEC ? "executable"
                                         : "object";
}

static bool read_object(struct reader *r, Elf *elf, uint64_t origin, uint64_t size)
{
    struct object o = {.reader = r,
                       .elf = elf,
                       .bytes = r->file + origin,
                       .origin = origin,
                       .size = size,
                       .unread = size};
    size_t first_image = r->binary->count, sections = 0, names = 0;
    if (!gelf_getehdr(elf, &o.header))
        return corrupt(r, origin, "the ELF header is incomplete");
    if (o.header.e_shoff == 0)
        return corrupt(r, origin,
                       "the ELF section table was stripped, and device code is found by it");
    /* libelf reports a table that runs past the end as having no sections. */
    if (elf_getshdrnum(elf, &sections) != 0 || sections == 0 || elf_getshdrstrndx(elf, &names) != 0)
        return corrupt(r, origin + size, "the data ends before the ELF section table does");
    if (!r->binary->format)
        r->binary->format = object_format(&o);

    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn)) != NULL;)
        if (!read_section(&o, scn, names))
            return false;
    return mark_link_outputs(&o, first_image);
}

/* libelf shortens the size of a member that was cut, which would hide the cut. */
static uint64_t declared_size(const unsigned char *header)
{
    char text[sizeof((struct ar_hdr *)0)->ar_size + 1] = "";
    memcpy(text, header + offsetof(struct ar_hdr, ar_size), sizeof text - 1);
    return strtoull(text, NULL, 10);
}

/* Reads the member whose header is at *end, and moves *end past it. */
static bool read_member(struct reader *r, Elf *member, uint64_t *end)
{
    const Elf_Arhdr *header = elf_getarhdr(member);
    uint64_t origin = *end + sizeof(struct ar_hdr);
    if (!header || !header->ar_name || origin != (uint64_t)elf_getbase(member) ||
        origin > r->file_size)
        return corrupt(r, *end, "this is no member of an archive");
    uint64_t size = declared_size(r->file + *end);
    if (size > r->file_size - origin)
        return corrupt(r, r->file_size, "the archive ends inside a member");
    *end = origin + size + size % 2;
    if (header->ar_name[0] == '/') /* the index, or the table of long names */
        return true;
    if (!binary_add_member(r->binary, origin, header->ar_name))
        return false;

    mm67_status status = binary_scan(r->binary, r->file + origin, size, origin);
    if (status != MM67_ERROR_UNSUPPORTED)
        return status == MM67_OK;
    bool is_elf = size >= SELFMAG && memcmp(r->file + origin, ELFMAG, SELFMAG) == 0;
    return !is_elf || read_object(r, member, origin, size);
}

static bool read_archive(struct reader *r, Elf *archive)
{
    uint64_t end = SARMAG;
    r->binary->format = "archive";
    Elf *member;
    for (Elf_Cmd next = ELF_C_READ_MMAP; (member = elf_begin(-1, next, archive)) != NULL;) {
        bool ok = read_member(r, member, &end);
        next = elf_next(member);
        elf_end(member);
        if (!ok)
            return false;
    }
    if (end < r->file_size)
        return corrupt(r, end, "this is no whole member of an archive");

    /* Only the index shows a cut that fell between members. */
    size_t count = 0;
    const Elf_Arsym *index = elf_getarsym(archive, &count);
    for (size_t i = 0; index && i < count; i++)
        if (index[i].as_name && index[i].as_off >= r->file_size)
            return corrupt(r, r->file_size,
                           "the archive ends before a member that its index names");
    return true;
}

bool binary_read_host(struct binary *binary, unsigned char *bytes, size_t size)
{
    struct reader r = {binary, bytes, size, false};
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)bytes, size);
    bool ok = elf_kind(elf) == ELF_K_AR ? read_archive(&r, elf) : read_object(&r, elf, 0, size);
    elf_end(elf);

    /* Units that are still to be linked are judged as the code that they will become. */
    for (size_t i = 0; i < binary->count && !r.linked; i++)
        binary->images[i].flags &= ~(uint32_t)MM67_IMAGE_LINK_INPUT;
    return ok;
}
