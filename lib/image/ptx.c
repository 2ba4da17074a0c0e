/* PTX is text that opens with ".version 9.0" and ".target sm_90a". */
#include "base/error.h"
#include "image/format.h"
#include "image/versions.h"

#include <string.h>

struct text {
    struct mm67_span s;
    uint64_t at;
};

/* The next character, or -1 at the end. */
static int peek(const struct text *t)
{
    return t->at < t->s.size ? t->s.bytes[t->at] : -1;
}

static bool accept(struct text *t, const char *word)
{
    size_t length = strlen(word);
    if (!mm67_span_holds(t->s, t->at, length) || memcmp(t->s.bytes + t->at, word, length) != 0)
        return false;
    t->at += length;
    return true;
}

static void skip_past(struct text *t, const char *end)
{
    while (t->at < t->s.size && !accept(t, end))
        t->at++;
}

/* Passes white space, comments and the preprocessor's lines. */
static void skip_blanks(struct text *t)
{
    for (;;) {
        int c = peek(t);
        if (c == ' ' || (c >= '\t' && c <= '\r'))
            t->at++;
        else if (c == '#' || (c == '/' && accept(t, "//")))
            skip_past(t, "\n");
        else if (c == '/' && accept(t, "/*"))
            skip_past(t, "*/");
        else
            return;
    }
}

/* A number of up to four digits, or -1. */
static int read_number(struct text *t)
{
    int value = 0, digits = 0;
    for (; peek(t) >= '0' && peek(t) <= '9'; t->at++) {
        if (++digits > 4)
            return -1;
        value = value * 10 + (peek(t) - '0');
    }
    return digits ? value : -1;
}

/* Editors put a byte order mark first, and NVRTC a NUL last. */
static struct text open_text(struct mm67_span s)
{
    struct text t = {s, 0};
    if (accept(&t, "\xEF\xBB\xBF"))
        t = (struct text){mm67_span_part(s, t.at, s.size - t.at), 0};
    while (t.s.size > 0 && t.s.bytes[t.s.size - 1] == 0)
        t.s.size--;
    skip_blanks(&t);
    return t;
}

bool mm67_is_ptx(struct mm67_span s)
{
    struct text t = open_text(s);
    return accept(&t, ".version");
}

/* .target takes a list, such as "texmode_independent, sm_90a, debug". */
static bool read_target(struct text *t, mm67_image *image)
{
    do {
        skip_blanks(t);
        if (accept(t, "sm_") || accept(t, "compute_")) {
            image->arch = read_number(t);
            image->suffix = accept(t, "a") ? 'a' : accept(t, "f") ? 'f' : 0;
            return mm67_arch_is_plausible((uint64_t)image->arch);
        }
        while (peek(t) == '_' || (peek(t) >= 'a' && peek(t) <= 'z') ||
               (peek(t) >= '0' && peek(t) <= '9'))
            t->at++;
        skip_blanks(t);
    } while (accept(t, ","));
    return false;
}

static mm67_status read_header(struct text *t, mm67_image *image)
{
    *image = mm67_bare_image(t->s, MM67_IMAGE_PTX);
    if (!accept(t, ".version"))
        return mm67_span_corrupt(t->s, t->at, "PTX starts with .version");
    skip_blanks(t);
    int major = read_number(t);
    int minor = accept(t, ".") ? read_number(t) : -1;
    if (major < 0 || minor < 0)
        return mm67_span_corrupt(t->s, t->at, "the PTX has no version after .version");
    image->driver_version = mm67_ptx_cuda(major, minor);
    skip_blanks(t);
    if (!accept(t, ".target") || !read_target(t, image))
        return mm67_span_corrupt(t->s, t->at, "the PTX names no architecture with .target");
    return MM67_OK;
}

mm67_status mm67_ptx_read(struct mm67_span s, mm67_image *image)
{
    struct text t = open_text(s);
    mm67_status status = read_header(&t, image);
    const unsigned char *nul = status == MM67_OK ? memchr(t.s.bytes, 0, t.s.size) : NULL;
    if (nul)
        return mm67_span_corrupt(t.s, (uint64_t)(nul - t.s.bytes), "the PTX holds a NUL byte");
    return status;
}

/* These end with their line, as does the rest of .target's list. Every other statement ends with a
 * semicolon or a closing brace. */
static bool accept_line_directive(struct text *t)
{
    return accept(t, ",") || accept(t, ".target") || accept(t, ".file") || accept(t, "@@DWARF");
}

mm67_status mm67_ptx_check_whole(struct mm67_span s)
{
    struct text t = open_text(s);
    uint64_t depth = 0;
    bool open = false;

    mm67_image image;
    MM67_TRY(read_header(&t, &image));
    for (skip_blanks(&t); peek(&t) >= 0; skip_blanks(&t)) {
        if (!open && accept_line_directive(&t)) {
            skip_past(&t, "\n");
            continue;
        }
        if (!open && accept(&t, ".address_size")) {
            skip_blanks(&t);
            open = read_number(&t) < 0;
            continue;
        }
        int c = t.s.bytes[t.at++];
        if (c == '"')
            skip_past(&t, "\"");
        else if (c == '{')
            depth++;
        else if (c == '}' && depth-- == 0)
            return mm67_span_corrupt(t.s, t.at - 1, "this brace in the PTX closes nothing");
        open = depth > 0 || (c != ';' && c != '}');
    }
    return open ? mm67_span_corrupt(t.s, t.at, "the PTX ends inside a statement") : MM67_OK;
}
