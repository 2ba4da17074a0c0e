/* Walks the members of an archive. libelf would hide a member that was cut, and takes a BSD name
 * for the start of the contents, so the headers are read here. */
#include <ar.h>
#include <libelf.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

enum { MOST_DEPTH = 16, MOST_NAME = 255 };

struct extent {
    uint64_t origin, size;
};

/* A field of up to 15 decimal digits. */
static uint64_t read_number(const char *field, int width)
{
    char text[16];
    snprintf(text, sizeof text, "%.*s", width, field);
    return strtoull(text, NULL, 10);
}

static void copy_name(char name[MOST_NAME + 1], const void *from, uint64_t size)
{
    size_t length = size < MOST_NAME ? size : MOST_NAME;
    memcpy(name, from, length);
    name[length] = 0;
    length = strcspn(name, "\n");
    while (length > 0 && name[length - 1] == ' ')
        length--;
    name[length - (length > 0 && name[length - 1] == '/')] = 0;
}

/* GNU keeps long names in a table, and BSD before the contents, which then start later. */
static bool read_name(const struct reader *r, const struct ar_hdr *header, struct extent table,
                      struct extent *contents, char name[MOST_NAME + 1])
{
    if (header->ar_name[0] == '/') {
        uint64_t at = read_number(header->ar_name + 1, sizeof header->ar_name - 1);
        if (at >= table.size)
            return false;
        copy_name(name, r->file + table.origin + at, table.size - at);
    } else if (memcmp(header->ar_name, "#1/", 3) == 0) {
        uint64_t length = read_number(header->ar_name + 3, sizeof header->ar_name - 3);
        if (length > contents->size)
            return false;
        copy_name(name, r->file + contents->origin, length);
        *contents = (struct extent){contents->origin + length, contents->size - length};
    } else {
        copy_name(name, header->ar_name, sizeof header->ar_name);
    }
    return true;
}

/* BSD's index, and the list of libraries that `ar --record-libdeps` adds. */
static bool is_reserved(const char *name)
{
    return strncmp(name, "__.SYMDEF", 9) == 0 || strcmp(name, "__.LIBDEP") == 0;
}

static bool read_member(struct reader *r, const char *name, struct extent contents)
{
    const char *outer = r->member;
    char nested[2 * MOST_NAME + 3];
    if (outer)
        snprintf(nested, sizeof nested, "%.255s(%.255s)", outer, name);
    if (!binary_add_member(r->binary, contents.origin, outer ? nested : name))
        return false;

    mm67_status status =
        binary_scan(r->binary, r->file + contents.origin, contents.size, contents.origin);
    if (status != MM67_ERROR_UNSUPPORTED)
        return status == MM67_OK;
    r->member = r->binary->members[r->binary->member_count - 1].name;
    r->depth++;
    bool ok = host_read(r, contents.origin, contents.size);
    r->depth--;
    r->member = outer;
    return ok;
}

/* Only the index shows a cut that fell between members. */
static bool check_index(const struct reader *r, uint64_t origin, uint64_t size)
{
    Elf *archive = elf_memory((char *)r->file + origin, size);
    size_t count = 0;
    const Elf_Arsym *index = elf_getarsym(archive, &count);
    bool whole = true;
    for (size_t i = 0; index && i < count; i++)
        whole &= !index[i].as_name || index[i].as_off < size;
    elf_end(archive);
    return whole ||
           host_corrupt(r, origin + size, "the archive ends before a member that its index names");
}

bool host_read_archive(struct reader *r, uint64_t origin, uint64_t size)
{
    const uint64_t end = origin + size;
    struct extent table = {0, 0};
    r->binary->format = "archive";
    if (r->depth == MOST_DEPTH)
        return host_corrupt(r, origin, "archives are nested more than 16 deep");

    for (uint64_t at = origin + SARMAG; at < end;) {
        const struct ar_hdr *header = (const struct ar_hdr *)(r->file + at);
        if (end - at < sizeof *header || memcmp(header->ar_fmag, ARFMAG, 2) != 0)
            return host_corrupt(r, at, "this is no whole member of an archive");
        struct extent contents = {at + sizeof *header,
                                  read_number(header->ar_size, sizeof header->ar_size)};
        if (contents.size > end - contents.origin)
            return host_corrupt(r, end, "the archive ends inside a member");
        uint64_t next = contents.origin + contents.size + contents.size % 2;

        /* After a slash, a number leads to a long name; anything else is GNU's index. */
        char name[MOST_NAME + 1];
        if (memcmp(header->ar_name, "//", 2) == 0) {
            table = contents;
        } else if (header->ar_name[0] != '/' ||
                   (header->ar_name[1] >= '0' && header->ar_name[1] <= '9')) {
            if (!read_name(r, header, table, &contents, name))
                return host_corrupt(r, at, "a member's name lies outside the archive");
            if (!is_reserved(name) && !read_member(r, name, contents))
                return false;
        }
        at = next;
    }
    return check_index(r, origin, size);
}
