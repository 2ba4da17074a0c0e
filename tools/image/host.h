/* What the readers of ELF files (object.c) and archives (archive.c) share, through host.c. */
#ifndef MM67_TOOLS_IMAGE_HOST_H
#define MM67_TOOLS_IMAGE_HOST_H

#include "binary.h"

/* Host code calls the first with its fatbin. A unit compiled with -rdc calls the second, with an
 * ending of its own, and the device link that takes the unit defines it. */
#define REGISTER_FATBIN "__cudaRegisterFatBinary"
#define REGISTER_UNIT "__cudaRegisterLinkedBinary"

struct unit {
    char *symbol;
    bool defined;
    size_t first_image; /* of the object that has the symbol */
};

struct reader {
    struct binary *binary;
    unsigned char *file;
    const char *member; /* that is being read, or NULL */
    int depth;          /* of archives around it */
    bool linked;        /* a device link has been seen */
    struct unit *units;
    size_t unit_count;
};

/* Each reads `size` bytes at `origin` in the file: of any kind, an archive, or an ELF file. */
bool host_read(struct reader *r, uint64_t origin, uint64_t size);
bool host_read_archive(struct reader *r, uint64_t origin, uint64_t size);
bool host_read_object(struct reader *r, uint64_t origin, uint64_t size);

/* Returns false. */
bool host_corrupt(const struct reader *r, uint64_t offset, const char *what);
/* Notes that there is device code out of sight. Returns true, since the rest can still be read. */
bool host_unseen(const struct reader *r, const char *why);
/* Whether a symbol table of any format names one of the two functions above. */
bool host_names_registration(const void *bytes, size_t size);
bool host_add_unit(struct reader *r, const char *symbol, bool defined, size_t first_image);

#endif
