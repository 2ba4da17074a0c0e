#include "bench/features.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "element.h"

/* One word, without its +. */
struct word {
    const char *text;
    size_t length;
};

static bool is(struct word word, const char *name)
{
    return strlen(name) == word.length && strncasecmp(word.text, name, word.length) == 0;
}

/* Whether the word is the prefix and then a whole number. */
static bool is_numbered(struct word word, const char *prefix, unsigned long long *number)
{
    const size_t length = strlen(prefix);

    if (word.length <= length || strncasecmp(word.text, prefix, length) != 0 ||
        length + strspn(word.text + length, "0123456789") != word.length)
        return false;
    *number = strtoull(word.text + length, NULL, 10);
    return true;
}

static bool take_format(struct word word, struct bench_features *f)
{
    unsigned long long group = is(word, "u4") ? 128 : 0;

    if (is(word, "mxfp4")) {
        f->packed = MM67_MXFP4;
        f->group = 32;
    } else if (is(word, "u4") || is(word, "u4:k") ||
               (is_numbered(word, "u4:", &group) && (group == 32 || group == 64 || group == 128))) {
        f->packed = MM67_U4;
        f->group = (int32_t)group;
    }
    return f->packed;
}

/* False for a word that is unknown, or says again what an earlier one did. */
static bool take_word(struct word word, struct bench_features *f)
{
    unsigned long long seed = 0;

    if (!f->scaled && (is(word, "scaled") || is(word, "scaled:t"))) {
        f->scaled = true;
        f->scales_transposed = is(word, "scaled:t");
    } else if (!f->gated && is(word, "gated")) {
        f->gated = true;
    } else if (!f->zeros && is(word, "zeros")) {
        f->zeros = true;
    } else if (!f->grouped && (is(word, "grouped") ||
                               (is_numbered(word, "grouped:", &seed) && seed <= UINT32_MAX))) {
        f->grouped = true;
        f->seed = (uint32_t)seed;
    } else {
        return !f->packed && take_format(word, f);
    }
    return true;
}

const char *bench_parse_features(const char *text, mm67_type input, struct bench_features *f)
{
    *f = (struct bench_features){0};
    while (*text) {
        const struct word word = {text + 1, strcspn(text + 1, "+")};
        if (!take_word(word, f))
            return "a type, and at most one each of +scaled[:t], +gated, +grouped[:SEED], "
                   "+u4[:32|64|128|k] or +mxfp4, and +zeros";
        text = word.text + word.length;
    }
    if (f->scaled && input != MM67_F8E4M3 && input != MM67_F8E5M2)
        return "e4m3 or e5m2, to take +scaled";
    if (f->packed && input != MM67_F16 && input != MM67_BF16)
        return "bf16 or f16, to take 4-bit weights";
    if (f->zeros && f->packed != MM67_U4)
        return "one with +u4, to take +zeros";
    if (bench_has_features(f) && element_is_complex(input))
        return "a real type, to take +gated or +grouped";
    return NULL;
}
