#include "image/forge.h"

#include <string.h>

void forge_put(struct forged *file, size_t at, int width, uint64_t value)
{
    for (int i = 0; i < width; i++)
        file->bytes[at++] = (unsigned char)(value >> 8 * i);
    if (at > file->size)
        file->size = at;
}

static void put_section(struct forged *file, int index, uint32_t type, int flags, int at, int size)
{
    size_t header = 64 + 64 * (size_t)index;
    forge_put(file, header + 4, 4, type);
    forge_put(file, header + 8, 8, flags);
    forge_put(file, header + 24, 8, at);
    forge_put(file, header + 32, 8, size);
}

struct forged forge_cubin(int arch, char suffix, int toolkit)
{
    enum { COMPAT = 192, CODE = 200, END = 208 };
    struct forged file = {"\177ELF\2\1\1", END};
    int modern = toolkit >= 130 || arch >= 100;
    forge_put(&file, 8, 1, modern ? 8 : 7);
    forge_put(&file, 18, 2, 190);
    forge_put(&file, 20, 4, modern ? 1 : toolkit);
    forge_put(&file, 40, 8, 64);
    forge_put(&file, 48, 4,
              modern ? arch << 8 | (suffix == 'a' && toolkit < 130 ? 0xa : 0x2)
                     : arch | (suffix == 'a' ? 0x800 : 0));
    forge_put(&file, 58, 2, 64);
    forge_put(&file, 60, 2, 2);
    put_section(&file, 0, 1, 6, CODE, END - CODE);
    put_section(&file, 1, 0x70000086, 0, COMPAT, 4);
    forge_put(&file, COMPAT, 4, toolkit < 130 ? 0x010202 : suffix == 'a' ? 0x010902 : 0x0902);
    return file;
}

void forge_fatbin(struct forged *file, const struct forged_entry *entries, int count)
{
    size_t start = file->size;
    forge_put(file, start, 8, 0x00100001BA55ED50);
    forge_put(file, start + 8, 8, 0);
    for (const struct forged_entry *e = entries; e < entries + count; e++) {
        size_t at = file->size;
        struct forged payload = forge_cubin(e->arch, 0, e->minor == 8 ? 130 : 121);
        forge_put(file, at, 2, e->kind);
        forge_put(file, at + 4, 4, 64);
        forge_put(file, at + 8, 8, payload.size);
        forge_put(file, at + 16, 4, payload.size - 3);
        forge_put(file, at + 24, 2, e->minor);
        forge_put(file, at + 26, 2, e->major);
        forge_put(file, at + 28, 4, e->arch);
        forge_put(file, at + 40, 8, e->flags);
        forge_put(file, at + 56, 8, 5000);
        memcpy(file->bytes + file->size, payload.bytes, payload.size);
        file->size += payload.size;
    }
    forge_put(file, start + 8, 8, file->size - start - 16);
}
