/* Tells the host's formats apart, and says why device code in one of them cannot be read. */
#include "host.h"

#include <ar.h>
#include <errno.h>
#include <inttypes.h>
#include <libelf.h>
#include <stdlib.h>
#include <string.h>

bool host_corrupt(const struct reader *r, uint64_t offset, const char *what)
{
    return binary_fail(r->binary, "cut or corrupt at offset %" PRIu64 ": %s", offset, what);
}

bool host_unseen(const struct reader *r, const char *why)
{
    if (!*r->binary->error)
        binary_fail(r->binary, "%s%s%s", r->member ? r->member : "", r->member ? ": " : "", why);
    return true;
}

static bool contains(const void *bytes, size_t size, const char *text)
{
    return size > 0 && memmem(bytes, size, text, strlen(text));
}

bool host_names_registration(const void *bytes, size_t size)
{
    return contains(bytes, size, REGISTER_FATBIN) || contains(bytes, size, REGISTER_UNIT);
}

/* ---- Which -rdc units are still to be linked ---- */

bool host_add_unit(struct reader *r, const char *symbol, bool defined, size_t first_image)
{
    struct unit *units = binary_grow(r->units, r->unit_count, sizeof *units);
    if (units)
        r->units = units;
    char *copy = units ? strndup(symbol, 1024) : NULL;
    if (!copy)
        return binary_fail(r->binary, "%s", strerror(ENOMEM));
    units[r->unit_count++] = (struct unit){copy, defined, first_image};
    return true;
}

/* Each definition comes before the references to it. */
static int by_symbol(const void *a, const void *b)
{
    const struct unit *x = a, *y = b;
    int order = strcmp(x->symbol, y->symbol);
    return order ? order : y->defined - x->defined;
}

/* From images[first] to the end of its member. */
static void release_member(struct binary *binary, size_t first)
{
    for (size_t i = first; i < binary->count; i++) {
        if (binary_member_of(binary, &binary->images[i]) !=
            binary_member_of(binary, &binary->images[first]))
            break;
        binary->images[i].flags &= ~(uint32_t)MM67_IMAGE_LINK_INPUT;
    }
}

/* Units that no device link in this file has taken are judged as the code that they will become. */
static void release_unlinked_units(struct reader *r)
{
    for (size_t i = 0; i < r->binary->count && !r->linked; i++)
        r->binary->images[i].flags &= ~(uint32_t)MM67_IMAGE_LINK_INPUT;
    if (!r->linked || r->unit_count == 0)
        return;
    qsort(r->units, r->unit_count, sizeof *r->units, by_symbol);
    const char *defined = "";
    for (const struct unit *unit = r->units; unit < r->units + r->unit_count; unit++) {
        if (unit->defined)
            defined = unit->symbol;
        else if (strcmp(unit->symbol, defined) != 0)
            release_member(r->binary, unit->first_image);
    }
}

/* ---- Kinds of file ---- */

static bool starts_with(const unsigned char *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

/* As glibc's libc.so is. */
static bool is_linker_script(const unsigned char *bytes, size_t size)
{
    static const char *const commands[] = {"GROUP(", "GROUP (", "INPUT(", "INPUT ("};
    size_t start = size < 4096 ? size : 4096;
    for (size_t i = 0; i < CLI_COUNT(commands); i++)
        if (contains(bytes, start, commands[i]))
            return !memchr(bytes, 0, start);
    return false;
}

static bool refuse(const struct reader *r, const char *why)
{
    return r->member ? host_unseen(r, why) : binary_fail(r->binary, "at offset 0: %s", why);
}

bool host_read(struct reader *r, uint64_t origin, uint64_t size)
{
    const unsigned char *bytes = size ? r->file + origin : NULL;
    if (starts_with(bytes, size, ELFMAG))
        return host_read_object(r, origin, size);
    if (starts_with(bytes, size, ARMAG))
        return host_read_archive(r, origin, size);
    if (starts_with(bytes, size, "BC\xC0\xDE")) {
        if (origin == 0)
            r->binary->format = "object";
        return !host_names_registration(bytes, size) ||
               host_unseen(r, "its device code lies inside LLVM bitcode; inspect what is linked "
                              "from it, or compile without -flto");
    }
    if (starts_with(bytes, size, "!<thin>\n"))
        return refuse(r, "a thin archive holds no code; inspect the files that `ar t` lists");
    if (is_linker_script(bytes, size))
        return refuse(r, "a linker script holds no code; inspect the files that it names");
    if (r->member && (size == 0 || !memchr(bytes, 0, size)))
        return true; /* a text, such as a licence */
    return refuse(r, size ? "this is no ELF file, archive, fatbin, cubin or PTX"
                          : "the file is empty");
}

bool binary_read_host(struct binary *binary, unsigned char *bytes, size_t size)
{
    struct reader r = {.binary = binary};
    r.file = bytes;
    elf_version(EV_CURRENT);
    bool ok = host_read(&r, 0, size);
    release_unlinked_units(&r);
    for (size_t i = 0; i < r.unit_count; i++)
        free(r.units[i].symbol);
    free(r.units);
    return ok;
}
