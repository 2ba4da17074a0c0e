/* Hands a file to the reader that its signature names. */
#include "array.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const void *bytes, size_t size, const char *signature)
{
    return size >= strlen(signature) && memcmp(bytes, signature, strlen(signature)) == 0;
}

/* What Notepad calls Unicode, and what Windows PowerShell's > writes. */
static bool mtx_parse_utf16(struct array *array, const void *bytes, size_t size,
                            struct array_job *job)
{
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return array_fail(job, "cannot decode UTF-16: %s", strerror(errno));

    size_t room = size / 2 * 3;
    char *text = malloc(room);
    char *in = (char *)bytes;
    char *out = text;
    bool ok = text && iconv(decoder, &in, &size, &out, &room) != (size_t)-1;
    if (ok)
        ok = mtx_parse(array, text, (size_t)(out - text), job);
    else
        array_fail(job, "its UTF-16 text is cut or corrupt at byte %td", in - (const char *)bytes);
    free(text);
    iconv_close(decoder);
    return ok;
}

bool array_parse(struct array *array, const void *bytes, size_t size, struct array_job *job)
{
    if (size == 0)
        return array_fail(job, "the file is empty");
    if (memcmp(bytes, NPY_MAGIC, size < strlen(NPY_MAGIC) ? size : strlen(NPY_MAGIC)) == 0)
        return npy_parse(array, bytes, size, job);
    if (starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff"))
        return mtx_parse_utf16(array, bytes, size, job);
    return mtx_parse(array, bytes, size, job);
}
