/* A cubin is a 64-bit little-endian ELF file for machine 190. The loader needs to read one, and the
 * library cannot link libelf, so the few fields that matter are read here. */
#include "image/format.h"
#include "image/versions.h"

#include <string.h>

/* The offset and width of each. */
#define E_MACHINE 18, 2
#define E_VERSION 20, 4
#define E_PHOFF 32, 8
#define E_SHOFF 40, 8
#define E_FLAGS 48, 4
#define E_PHENTSIZE 54, 2
#define E_PHNUM 56, 2
#define E_SHENTSIZE 58, 2
#define E_SHNUM 60, 2
#define SH_TYPE 4, 4
#define SH_FLAGS 8, 8
#define SH_OFFSET 24, 8
#define SH_SIZE 32, 8
#define N_TYPE 8, 4

enum { ELF_HEADER = 64, SECTION_HEADER = 64, EI_CLASS = 4, ELFCLASS64 = 2, EI_ABIVERSION = 8 };
enum { SHT_NULL = 0, SHT_NOTE = 7, SHT_NOBITS = 8, SHT_LOPROC = 0x70000000, SHF_ALLOC = 2 };

enum { MACHINE_CUDA = 190 };
/* An `a` cubin is marked in e_flags by CUDA 12, and in .nv.compat by CUDA 13. A bare `f` cubin has
 * no mark, and needs none: it runs where the plain one does. */
enum { OLD_ABI_FLAG_A = 0x800, FLAG_A = 0x8 };    /* up to ABI version 7, and from 8 */
enum { SHT_CUDA_COMPAT = SHT_LOPROC + 0x86 };     /* .nv.compat */
enum { NOTE_CUINFO = 1000, CUINFO_TOOLKIT = 28 }; /* .note.nv.cuinfo, and 130 in it for 13.0 */

bool mm67_is_cubin(struct mm67_span s)
{
    return s.size >= 20 && memcmp(s.bytes, "\177ELF", 4) == 0 &&
           mm67_span_uint(s, E_MACHINE) == MACHINE_CUDA;
}

/* `toolkit` is major * 10 + minor. A cubin runs on every driver of its toolkit's major version. */
static void set_toolkit(mm67_image *image, uint64_t toolkit)
{
    if (toolkit >= 10 && toolkit < 1000)
        image->driver_version = (int32_t)(toolkit / 10 * 1000);
}

/* An attribute is a byte for its format, one for its name, and two for its value or size. */
void mm67_cubin_read_compat(struct mm67_span s, mm67_image *image)
{
    enum { ATTRIBUTE = 4, FORMAT_SIZED = 4, NAME_A = 9 };
    for (uint64_t at = 0; mm67_span_holds(s, at, ATTRIBUTE); at += ATTRIBUTE) {
        if (s.bytes[at] == FORMAT_SIZED) {
            at += mm67_span_uint(s, at + 2, 2);
        } else if (s.bytes[at + 1] == NAME_A) {
            if (s.bytes[at + 2])
                image->suffix = 'a';
            if (image->driver_version < 13000) /* CUDA 12 never writes it, not even as 0 */
                image->driver_version = 13000;
        }
    }
}

/* Shared and global variables take no room in the file, though some have types of NVIDIA's own. */
static bool has_contents(uint64_t type)
{
    return type != SHT_NULL && type != SHT_NOBITS && (type < SHT_LOPROC || type == SHT_CUDA_COMPAT);
}

static mm67_status read_section(struct mm67_span s, struct mm67_span header, mm67_image *image)
{
    uint64_t type = mm67_span_uint(header, SH_TYPE);
    uint64_t offset = mm67_span_uint(header, SH_OFFSET);
    uint64_t size = mm67_span_uint(header, SH_SIZE);

    if ((mm67_span_uint(header, SH_FLAGS) & SHF_ALLOC) && size > 0)
        image->flags &= ~(uint32_t)MM67_IMAGE_EMPTY;
    if (!has_contents(type))
        return MM67_OK;
    if (!mm67_span_holds(s, offset, size))
        return mm67_span_corrupt(header, 0, "a section runs past the end of its cubin");

    struct mm67_span data = mm67_span_part(s, offset, size);
    if (type == SHT_CUDA_COMPAT)
        mm67_cubin_read_compat(data, image);
    if (type == SHT_NOTE && size >= CUINFO_TOOLKIT + 2 &&
        mm67_span_uint(data, N_TYPE) == NOTE_CUINFO)
        set_toolkit(image, mm67_span_uint(data, CUINFO_TOOLKIT, 2));
    return MM67_OK;
}

static mm67_status read_sections(struct mm67_span s, mm67_image *image)
{
    const uint64_t entry = SECTION_HEADER;
    uint64_t table = mm67_span_uint(s, E_SHOFF);
    uint64_t count = mm67_span_uint(s, E_SHNUM);

    if (count == 0 && mm67_span_holds(s, table, entry)) /* too many for the header's 16 bits */
        count = mm67_span_uint(mm67_span_part(s, table, entry), SH_SIZE);
    if (mm67_span_uint(s, E_SHENTSIZE) != entry || count == 0)
        return mm67_span_corrupt(s, 0, "a cubin has no sections");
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
    if (s.size < ELF_HEADER)
        return mm67_span_corrupt(s, s.size, "a cubin ends inside its header");

    *image = mm67_bare_image(s, MM67_IMAGE_CUBIN);
    image->flags |= MM67_IMAGE_EMPTY;
    uint64_t flags = mm67_span_uint(s, E_FLAGS);
    if (s.bytes[EI_ABIVERSION] <= 7) {
        image->arch = (int32_t)(flags & 0xff);
        image->suffix = flags & OLD_ABI_FLAG_A ? 'a' : 0;
        set_toolkit(image, mm67_span_uint(s, E_VERSION));
    } else {
        image->arch = (int32_t)(flags >> 8 & 0xff);
        image->suffix = flags & FLAG_A ? 'a' : 0;
        image->driver_version = image->arch < 100 ? 13000 : 12000;
    }
    if (!mm67_arch_is_plausible((uint64_t)image->arch))
        return mm67_span_corrupt(s, 0, "a cubin names no architecture");

    mm67_status status = read_sections(s, image);
    if (status == MM67_OK &&
        !mm67_span_holds(s, mm67_span_uint(s, E_PHOFF),
                         mm67_span_uint(s, E_PHNUM) * mm67_span_uint(s, E_PHENTSIZE)))
        return mm67_span_corrupt(s, s.size, "a cubin ends before its program headers do");
    return status;
}
