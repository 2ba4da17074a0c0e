/* A fatbin is a container of entries, each one image of the same module. NVIDIA does not document
 * the layout; the offsets below were read from the output of CUDA 12.1, 12.8, 12.9 and 13.0. */
#include "base/error.h"
#include "image/format.h"
#include "image/versions.h"

#define FATBIN_MAGIC 0xBA55ED50u

enum { CONTAINER_VERSION = 4, CONTAINER_HEADER_SIZE = 6, CONTAINER_BODY_SIZE = 8, CONTAINER = 16 };

enum {
    ENTRY_KIND = 0,
    ENTRY_HEADER_SIZE = 4,
    ENTRY_PADDED_SIZE = 8,
    ENTRY_PACKED_SIZE = 16,
    ENTRY_MINOR = 24,
    ENTRY_MAJOR = 26,
    ENTRY_ARCH = 28,
    ENTRY_FLAGS = 40,
    ENTRY_UNPACKED_SIZE = 56,
    ENTRY = 64,
    /* From sm_100 up, a cubin's entry goes on to hold a copy of its .nv.compat. */
    ENTRY_COMPAT_OFFSET = 64,
    ENTRY_COMPAT_SIZE = 68,
};

enum { KIND_PTX = 1, KIND_ELF = 2, KIND_LTO = 8 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_A = 0x100000, FLAG_F = 0x200000 };

/* Drivers unpack zstd from this release on. */
enum { ZSTD_DRIVER = 12040 };

bool mm67_is_fatbin(struct mm67_span s)
{
    return s.size >= 4 && mm67_span_uint(s, 0, 4) == FATBIN_MAGIC;
}

/* What its entry says of a cubin that is compressed. Version 1.7 serves CUDA 11 and 12 alike; 1.8
 * serves CUDA 13, and CUDA 12 from sm_100 up. A kernel that does nothing makes a cubin of 1544
 * bytes in the first (12.1, sm_50) and 2856 in the second (13.0, sm_75), so much less holds no
 * kernel. */
static void infer_packed_cubin(int major, int minor, mm67_image *image)
{
    bool modern = major * 10 + minor >= 18;
    image->driver_version =
        modern && image->arch < 100 ? 13000 : mm67_cuda_major(mm67_first_cuda(image->arch));
    if (image->unpacked_size < (modern ? 2048 : 1024))
        image->flags = MM67_IMAGE_EMPTY;
}

static void read_compat_copy(struct mm67_span header, mm67_image *image)
{
    if (!mm67_span_holds(header, ENTRY_COMPAT_SIZE, 4))
        return;
    uint64_t offset = mm67_span_uint(header, ENTRY_COMPAT_OFFSET, 4);
    uint64_t size = mm67_span_uint(header, ENTRY_COMPAT_SIZE, 4);
    if (mm67_span_holds(header, offset, size))
        mm67_cubin_read_compat(mm67_span_part(header, offset, size), image);
}

/* fatbinary labels an entry as it is told to, so the code inside may be the more specific. */
static void take_suffix(const mm67_image *inner, mm67_image *image)
{
    if (inner->suffix && image->suffix != 'a')
        image->suffix = inner->suffix;
}

static mm67_status read_entry(struct mm67_span header, struct mm67_span payload, mm67_image *image)
{
    uint64_t flags = mm67_span_uint(header, ENTRY_FLAGS, 8);
    uint64_t arch = mm67_span_uint(header, ENTRY_ARCH, 4);
    int major = (int)mm67_span_uint(header, ENTRY_MAJOR, 2);
    int minor = (int)mm67_span_uint(header, ENTRY_MINOR, 2);
    bool packed = flags & (FLAG_LZ4 | FLAG_ZSTD);

    if (!mm67_arch_is_plausible(arch))
        return mm67_span_corrupt(header, ENTRY_ARCH, "a fatbin entry names no architecture");
    image->arch = (int32_t)arch;
    image->suffix = flags & FLAG_A ? 'a' : flags & FLAG_F ? 'f' : 0;
    image->offset = payload.origin;
    image->size = packed ? mm67_span_uint(header, ENTRY_PACKED_SIZE, 4) : payload.size;
    image->unpacked_size = packed ? mm67_span_uint(header, ENTRY_UNPACKED_SIZE, 8) : payload.size;
    if (image->size == 0 || image->size > payload.size)
        return mm67_span_corrupt(header, ENTRY_PACKED_SIZE, "a fatbin entry's sizes disagree");

    mm67_image inner;
    if (image->kind == MM67_IMAGE_PTX) {
        image->driver_version = mm67_ptx_cuda(major, minor);
        if (!packed && mm67_is_ptx(payload) && mm67_ptx_read(payload, &inner) == MM67_OK)
            take_suffix(&inner, image);
    } else if (image->kind == MM67_IMAGE_CUBIN && packed) {
        infer_packed_cubin(major, minor, image);
        read_compat_copy(header, image);
    } else if (image->kind == MM67_IMAGE_CUBIN) {
        MM67_TRY(mm67_cubin_read(payload, &inner));
        take_suffix(&inner, image);
        image->driver_version = inner.driver_version;
        image->flags = inner.flags & MM67_IMAGE_EMPTY;
    }
    if ((flags & FLAG_ZSTD) && image->driver_version < ZSTD_DRIVER)
        image->driver_version = ZSTD_DRIVER;
    return MM67_OK;
}

static int32_t image_kind(uint64_t entry_kind)
{
    switch (entry_kind) {
    case KIND_PTX:
        return MM67_IMAGE_PTX;
    case KIND_ELF:
        return MM67_IMAGE_CUBIN;
    case KIND_LTO:
        return MM67_IMAGE_LTO;
    default:
        return 0;
    }
}

static mm67_status scan_entries(struct mm67_span body, uint64_t module, mm67_image_fn *visit,
                                void *user)
{
    for (uint64_t at = 0; at < body.size;) {
        if (!mm67_span_holds(body, at, ENTRY))
            return mm67_span_corrupt(body, at, "a fatbin ends inside an entry's header");
        uint64_t kind = mm67_span_uint(body, at + ENTRY_KIND, 2);
        uint64_t header_size = mm67_span_uint(body, at + ENTRY_HEADER_SIZE, 4);
        uint64_t size = mm67_span_uint(body, at + ENTRY_PADDED_SIZE, 8);
        /* Each kind is one bit. Those that hold no code, such as an index, are passed over. */
        if (kind == 0 || (kind & (kind - 1)) || header_size < ENTRY)
            return mm67_span_corrupt(body, at, "this is no fatbin entry");
        if (!mm67_span_holds(body, at + header_size, size))
            return mm67_span_corrupt(body, at, "an entry runs past the end of its fatbin");

        mm67_image image = {.module = module, .kind = image_kind(kind)};
        if (image.kind) {
            MM67_TRY(read_entry(mm67_span_part(body, at, header_size),
                                mm67_span_part(body, at + header_size, size), &image));
            MM67_TRY(visit(user, &image));
        }
        at += header_size + size;
    }
    return MM67_OK;
}

mm67_status mm67_fatbin_scan(struct mm67_span s, mm67_image_fn *visit, void *user)
{
    for (uint64_t at = 0; at < s.size;) {
        if (s.bytes[at] == 0) { /* the linker's padding between containers */
            at++;
            continue;
        }
        if (!mm67_span_holds(s, at, CONTAINER))
            return mm67_span_corrupt(s, at, "the data ends inside a fatbin's header");
        uint64_t header_size = mm67_span_uint(s, at + CONTAINER_HEADER_SIZE, 2);
        uint64_t size = mm67_span_uint(s, at + CONTAINER_BODY_SIZE, 8);
        if (mm67_span_uint(s, at, 4) != FATBIN_MAGIC ||
            mm67_span_uint(s, at + CONTAINER_VERSION, 2) != 1 || header_size < CONTAINER)
            return mm67_span_corrupt(s, at, "this is no header of a version 1 fatbin");
        if (!mm67_span_holds(s, at + header_size, size))
            return mm67_span_corrupt(s, at, "a fatbin runs past the end of the data");

        MM67_TRY(
            scan_entries(mm67_span_part(s, at + header_size, size), s.origin + at, visit, user));
        at += header_size + size;
    }
    return MM67_OK;
}
