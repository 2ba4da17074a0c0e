/* Finds the fatbins in one ELF file: an executable, a shared library or an object.
 *
 *   .nv_fatbin        whole-program units, and the outputs of device links
 *   __nv_relfatbin    units compiled with -rdc, which alone keep their PTX
 *   .nvFatBinSegment  a wrapper that points to each fatbin; version 2 marks a device link's output
 *
 * Searching the whole file for the fatbin magic would also find data that is never registered. */
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

struct wrapper {
    uint32_t magic, version;
    uint64_t fatbin, unused;
};
enum { WRAPPER_MAGIC = 0x466243B1, WRAPPER_LINKED = 2 };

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
    size_t first_image;
    bool has_fatbins, has_link;
    bool registers;     /* it hands a fatbin to the CUDA runtime */
    bool lto_registers; /* so does the GCC LTO bytecode in it */
    bool lto_slim;      /* that bytecode comes without machine code */
};

static bool corrupt_table(const struct object *o, const char *what)
{
    return host_corrupt(o->reader, o->origin + o->header.e_shoff, what);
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
    o->has_fatbins = true;
    if (section->sh_flags & SHF_COMPRESSED)
        return host_unseen(o->reader,
                           "its section of fatbins is compressed, which no loader undoes");
    if (!claim(o, section))
        return false;
    mm67_status status =
        binary_scan(binary, o->bytes + section->sh_offset, section->sh_size, origin);
    if (status == MM67_ERROR_UNSUPPORTED)
        return host_corrupt(o->reader, origin, "a section of fatbins does not start with one");
    for (size_t i = first; i < binary->count; i++)
        binary->images[i].flags |= flags;
    return status == MM67_OK;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool read_symbols(struct object *o, Elf_Scn *scn, const GElf_Shdr *section)
{
    if (!claim(o, section))
        return false;
    Elf_Data *data = elf_getdata(scn, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        bool defined = symbol.st_shndx != SHN_UNDEF;
        if (defined && o->header.e_type != ET_REL)
            continue;
        const char *name = elf_strptr(o->elf, section->sh_link, symbol.st_name);
        if (!name)
            continue;
        bool unit = has_prefix(name, REGISTER_UNIT);
        o->lto_slim |= strcmp(name, "__gnu_lto_slim") == 0;
        o->registers |= !defined && (unit || has_prefix(name, REGISTER_FATBIN));
        if (unit && o->header.e_type != ET_REL)
            o->reader->binary->lacks_device_link = true;
        else if (unit && !host_add_unit(o->reader, name, defined, o->first_image))
            return false;
    }
    return true;
}

static bool copy_text(struct object *o, const GElf_Shdr *section, const GElf_Dyn *entry,
                      char **text)
{
    const char *value = elf_strptr(o->elf, section->sh_link, entry->d_un.d_val);
    if (!value)
        return host_corrupt(o->reader, o->origin + section->sh_offset,
                            "the dynamic section names a text that is not there");
    free(*text);
    *text = strdup(value);
    return *text || binary_fail(o->reader->binary, "%s", strerror(ENOMEM));
}

static bool add_needed(struct object *o, const GElf_Shdr *section, const GElf_Dyn *entry)
{
    struct binary_dynamic *d = &o->reader->binary->dynamic;
    char **needed = binary_grow(d->needed, d->needed_count, sizeof *needed);
    if (!needed)
        return binary_fail(o->reader->binary, "%s", strerror(ENOMEM));
    d->needed = needed;
    needed[d->needed_count] = NULL;
    if (!copy_text(o, section, entry, &needed[d->needed_count]))
        return false;
    d->needed_count++;
    return true;
}

static bool read_dynamic(struct object *o, Elf_Scn *scn, const GElf_Shdr *section)
{
    struct binary_dynamic *d = &o->reader->binary->dynamic;
    bool ok = claim(o, section);
    Elf_Data *data = elf_getdata(scn, NULL);
    GElf_Dyn entry;
    for (int i = 0; ok && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_FILTER)
            ok = add_needed(o, section, &entry);
        else if (entry.d_tag == DT_SONAME)
            ok = copy_text(o, section, &entry, &d->soname);
        else if (entry.d_tag == DT_RPATH)
            ok = copy_text(o, section, &entry, &d->rpath);
        else if (entry.d_tag == DT_RUNPATH)
            ok = copy_text(o, section, &entry, &d->runpath);
        else if (entry.d_tag == DT_FLAGS_1)
            d->no_default_path = entry.d_un.d_val & DF_1_NODEFLIB;
    }
    return ok;
}

static bool read_section(struct object *o, Elf_Scn *scn, size_t names)
{
    GElf_Shdr section;
    const char *name =
        gelf_getshdr(scn, &section) ? elf_strptr(o->elf, names, section.sh_name) : NULL;
    if (!name)
        return corrupt_table(o, "a section has no name");
    o->registers |= strcmp(name, ".nvFatBinSegment") == 0 && section.sh_size > 0;
    if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL || section.sh_size == 0)
        return true;
    if (section.sh_offset > o->size || section.sh_size > o->size - section.sh_offset)
        return host_corrupt(o->reader, o->origin + o->size, "the data ends before a section does");

    if (strcmp(name, ".nvFatBinSegment") == 0) {
        o->wrappers = section;
        o->wrappers_index = elf_ndxscn(scn);
    } else if (strcmp(name, ".nv_fatbin") == 0) {
        o->fatbins = section;
        return read_fatbins(o, &section, 0);
    } else if (strcmp(name, "__nv_relfatbin") == 0) {
        return read_fatbins(o, &section, MM67_IMAGE_LINK_INPUT);
    } else if (has_prefix(name, ".llvm.offloading") || has_prefix(name, ".gnu.offload_lto_")) {
        return host_unseen(o->reader, "it holds offloaded code in the host compiler's own format");
    } else if (has_prefix(name, ".gnu.lto_.symtab")) {
        if (!claim(o, &section))
            return false;
        o->lto_registers |= host_names_registration(o->bytes + section.sh_offset, section.sh_size);
    } else if (section.sh_type == (o->header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM)) {
        return read_symbols(o, scn, &section);
    } else if (section.sh_type == SHT_DYNAMIC && o->origin == 0) {
        return read_dynamic(o, scn, &section);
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

static bool mark_link_outputs(struct object *o)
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
    o->has_link = is_link(&wrappers[count - 1]);
    o->reader->linked |= o->has_link;
    for (size_t i = o->first_image; i < binary->count; i++) {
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

static bool read_elf(struct object *o)
{
    struct reader *r = o->reader;
    size_t sections = 0, names = 0;
    if (!gelf_getehdr(o->elf, &o->header))
        return host_corrupt(r, o->origin, "the ELF header is incomplete");
    if (o->origin == 0) {
        r->binary->format = object_format(o);
        r->binary->machine = (uint32_t)o->header.e_ident[EI_CLASS] << 16 | o->header.e_machine;
    }
    if (o->header.e_shoff == 0)
        return host_corrupt(r, o->origin,
                            "the ELF section table was stripped, and device code is found by it");
    /* libelf reports a table that runs past the end as having no sections. */
    if (elf_getshdrnum(o->elf, &sections) != 0 || sections == 0 ||
        elf_getshdrstrndx(o->elf, &names) != 0)
        return host_corrupt(r, o->origin + o->size,
                            "the data ends before the ELF section table does");

    for (Elf_Scn *scn = NULL; (scn = elf_nextscn(o->elf, scn)) != NULL;)
        if (!read_section(o, scn, names))
            return false;
    if (!mark_link_outputs(o))
        return false;
    if (o->lto_registers && (o->lto_slim || !o->has_fatbins))
        host_unseen(r, "its device code lies inside GCC's LTO bytecode; inspect what is linked "
                       "from it, or compile with -Xcompiler=-ffat-lto-objects");
    else if ((o->registers && !o->has_fatbins) || (o->has_link && o->fatbins.sh_size == 0))
        host_unseen(r, "it registers device code, but the section .nv_fatbin was stripped, "
                       "emptied or renamed");
    return true;
}

bool host_read_object(struct reader *r, uint64_t origin, uint64_t size)
{
    struct object o = {.reader = r,
                       .elf = elf_memory((char *)r->file + origin, size),
                       .bytes = r->file + origin,
                       .origin = origin,
                       .size = size,
                       .unread = size,
                       .first_image = r->binary->count};
    bool ok = read_elf(&o);
    elf_end(o.elf);
    return ok;
}
