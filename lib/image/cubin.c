/* A cubin is a 64-bit little-endian ELF file for machine 190. The loader needs to read one, and the
 * library cannot link libelf, so the few fields that matter are read here. */
#include "image/format.h"
#include "image/versions.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>

#define FIELD(span, type, member)                                                                  \
    mm67_span_uint(span, offsetof(type, member), sizeof(((type *)0)->member))

enum { MACHINE_CUDA = 190 };
enum { OLD_ABI_FLAG_A = 0x800 };                  /* in e_flags, up to ABI version 7 */
enum { SHT_CUDA_COMPAT = SHT_LOPROC + 0x86 };     /* .nv.compat */
enum { COMPAT_A = 0x010902 };                     /* its first three bytes, for an `a` cubin */
enum { NOTE_CUINFO = 1000, CUINFO_TOOLKIT = 28 }; /* .note.nv.cuinfo, and 130 in it for 13.0 */

bool mm67_is_cubin(struct mm67_span s)
{
    return s.size >= offsetof(Elf64_Ehdr, e_version) && memcmp(s.bytes, ELFMAG, SELFMAG) == 0 &&
           FIELD(s, Elf64_Ehdr, e_machine) == MACHINE_CUDA;
}

/* `toolkit` is major * 10 + minor. A cubin runs on every driver of its toolkit's major version. */
static void set_toolkit(mm67_image *image, uint64_t toolkit)
{
    if (toolkit >= 10 && toolkit < 1000)
        image->driver_version = (int32_t)(toolkit / 10 * 1000);
}

/* Shared and global variables take no room in the file, though some have types of NVIDIA's own. */
static bool has_contents(uint64_t type)
{
    return type != SHT_NULL && type != SHT_NOBITS && (type < SHT_LOPROC || type == SHT_CUDA_COMPAT);
}

static mm67_status read_section(struct mm67_span s, struct mm67_span header, mm67_image *image)
{
    uint64_t type = FIELD(header, Elf64_Shdr, sh_type);
    uint64_t offset = FIELD(header, Elf64_Shdr, sh_offset);
    uint64_t size = FIELD(header, Elf64_Shdr, sh_size);

    if ((FIELD(header, Elf64_Shdr, sh_flags) & SHF_ALLOC) && size > 0)
        image->flags &= ~(uint32_t)MM67_IMAGE_EMPTY;
    if (!has_contents(type))
        return MM67_OK;
    if (!mm67_span_holds(s, offset, size))
        return mm67_span_corrupt(header, 0, "a section runs past the end of its cubin");

    struct mm67_span data = mm67_span_part(s, offset, size);
    if (type == SHT_CUDA_COMPAT && size >= 3 && mm67_span_uint(data, 0, 3) == COMPAT_A)
        image->suffix = 'a';
    if (type == SHT_NOTE && size >= CUINFO_TOOLKIT + 2 &&
        FIELD(data, Elf64_Nhdr, n_type) == NOTE_CUINFO)
        set_toolkit(image, mm67_span_uint(data, CUINFO_TOOLKIT, 2));
    return MM67_OK;
}

static mm67_status read_sections(struct mm67_span s, mm67_image *image)
{
    const uint64_t entry = sizeof(Elf64_Shdr);
    uint64_t table = FIELD(s, Elf64_Ehdr, e_shoff);
    uint64_t count = FIELD(s, Elf64_Ehdr, e_shnum);

    if (count == 0 && mm67_span_holds(s, table, entry)) /* too many for the header's 16 bits */
        count = FIELD(mm67_span_part(s, table, entry), Elf64_Shdr, sh_size);
    if (FIELD(s, Elf64_Ehdr, e_shentsize) != entry || count == 0)
        return mm67_span_corrupt(s, offsetof(Elf64_Ehdr, e_shentsize), "a cubin has no sections");
    if (count > s.size / entry || !mm67_span_holds(s, table, count * entry))
        return mm67_span_corrupt(s, s.size, "a cubin ends before its section table does");

    mm67_status status = MM67_OK;
    for (uint64_t i = 0; i < count && status == MM67_OK; i++)
        status = read_section(s, mm67_span_part(s, table + i * entry, entry), image);
    return status;
}

mm67_status mm67_cubin_read(struct mm67_span s, mm67_image *image)
{
    if (!mm67_is_cubin(s) || s.bytes[EI_CLASS] != ELFCLASS64)
        return mm67_span_corrupt(s, 0, "this is no 64-bit cubin");
    if (s.size < sizeof(Elf64_Ehdr))
        return mm67_span_corrupt(s, s.size, "a cubin ends inside its header");

    *image = mm67_bare_image(s, MM67_IMAGE_CUBIN);
    image->flags |= MM67_IMAGE_EMPTY;
    uint64_t flags = FIELD(s, Elf64_Ehdr, e_flags);
    if (s.bytes[EI_ABIVERSION] <= 7) {
        image->arch = (int32_t)(flags & 0xff);
        image->suffix = flags & OLD_ABI_FLAG_A ? 'a' : 0;
        set_toolkit(image, FIELD(s, Elf64_Ehdr, e_version));
    } else {
        image->arch = (int32_t)(flags >> 8 & 0xff);
        image->driver_version = image->arch < 100 ? 13000 : 12000;
    }
    if (!mm67_arch_is_plausible((uint64_t)image->arch))
        return mm67_span_corrupt(s, offsetof(Elf64_Ehdr, e_flags), "a cubin names no architecture");

    mm67_status status = read_sections(s, image);
    if (status == MM67_OK &&
        !mm67_span_holds(s, FIELD(s, Elf64_Ehdr, e_phoff),
                         FIELD(s, Elf64_Ehdr, e_phnum) * FIELD(s, Elf64_Ehdr, e_phentsize)))
        return mm67_span_corrupt(s, s.size, "a cubin ends before its program headers do");
    return status;
}
