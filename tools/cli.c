#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <wchar.h>

static const char *program = "mm67";

static const char *const precision_names[] = {
    [MM67_PRECISION_DEFAULT] = "default",
    [MM67_PRECISION_SPLIT] = "split",
    [MM67_PRECISION_TF32] = "tf32",
    [MM67_PRECISION_EMULATED] = "emulated",
};

static const char *const activation_names[] = {
    [MM67_ACTIVATION_NONE] = "none", [MM67_ACTIVATION_RELU] = "relu",
    [MM67_ACTIVATION_GELU] = "gelu", [MM67_ACTIVATION_GELU_TANH] = "gelu-tanh",
    [MM67_ACTIVATION_SILU] = "silu",
};

void cli_set_name(const char *name)
{
    program = name;
}

int cli_flush_stdout(void)
{
    static int error; /* a later flush, with nothing left to write, would not say why */
    int cause = fflush(stdout) != 0 ? errno : EIO;
    if (!error && ferror(stdout))
        error = cause;
    return error;
}

CLI_PRINTF(1, 0) static void say(const char *format, va_list args)
{
    cli_flush_stdout(); /* keeps the order when both streams go to one place */
    fprintf(stderr, "%s: ", program);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

void cli_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
}

int cli_fail(int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    return code;
}

int cli_fail_status(mm67_status status)
{
    cli_note("%s", mm67_last_error());
    return status == MM67_ERROR_ARGUMENT || status == MM67_ERROR_FILE ? CLI_EXIT_USAGE
                                                                      : CLI_EXIT_FAILED;
}

static _Noreturn void point_to_help(void)
{
    fprintf(stderr, "Try '%s --help' for more information.\n", program);
    exit(CLI_EXIT_USAGE);
}

void cli_usage_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    point_to_help();
}

int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help)
{
    char all_letters[128];
    snprintf(all_letters, sizeof all_letters, "%shV", letters);

    int id = getopt_long(argc, argv, all_letters, options, NULL);
    switch (id) {
    case CLI_OPTION_HELP:
        fputs(help, stdout);
        fputs("  -h, --help              show this help and exit\n"
              "  -V, --version           show the version and exit\n",
              stdout);
        exit(CLI_EXIT_OK);
    case CLI_OPTION_VERSION:
        printf("mm67 (libmm67) %s\n", mm67_version());
        exit(CLI_EXIT_OK);
    case '?': /* getopt_long has named the fault */
        point_to_help();
    default:
        return id;
    }
}

int64_t cli_parse_integer(const char *option, const char *text, int64_t min, int64_t max)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end)
        cli_usage_error("%s is '%s'; it must be a whole number", option, text);
    if (errno || value < min || value > max)
        cli_usage_error("%s is %s; it must be from %" PRId64 " to %" PRId64, option, text, min,
                        max);
    return value;
}

double cli_parse_real(const char *option, const char *text)
{
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    if (errno == ERANGE && !*end && (value == 0 || isinf(value)))
        cli_usage_error("%s is %s, which is beyond the range of f64", option, text);
    if (end == text || *end || !isfinite(value))
        cli_usage_error("%s is '%s'; it must be a finite number, such as 0.5", option, text);
    return value;
}

uint64_t cli_parse_bytes(const char *option, const char *text)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double value = strtod(text, &unit);
    for (int i = 0; prefixes[i]; i++) {
        if (strncasecmp(unit, &prefixes[i], 1) == 0) {
            value *= (double)(UINT64_C(1024) << (10 * i));
            unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
            break;
        }
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || !(value >= 1 && value < 0x1p63))
        cli_usage_error("%s is '%s'; it must be a size, such as 512M or 4G", option, text);
    return (uint64_t)value;
}

int cli_parse_choice(const char *option, const char *text, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return (int)i;
    }
    fprintf(stderr, "%s: %s is '%s'; it must be one of", program, option, text);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, " %s%c", names[i], i + 1 < count ? ',' : '\n');
    point_to_help();
}

mm67_type cli_parse_type(const char *option, const char *text)
{
    const char *names[MM67_I32 - MM67_F32 + 1];
    for (size_t i = 0; i < CLI_COUNT(names); i++)
        names[i] = mm67_type_name(MM67_F32 + (mm67_type)i);
    return MM67_F32 + cli_parse_choice(option, text, names, CLI_COUNT(names));
}

int32_t cli_parse_precision(const char *option, const char *text)
{
    return cli_parse_choice(option, text, precision_names, CLI_COUNT(precision_names));
}

int32_t cli_parse_activation(const char *option, const char *text)
{
    return cli_parse_choice(option, text, activation_names, CLI_COUNT(activation_names));
}

int cli_parse_device(const char *option, const char *text)
{
    if (strcasecmp(text, "auto") == 0)
        return MM67_DEVICE_AUTO;
    if (strcasecmp(text, "cpu") == 0)
        return MM67_DEVICE_CPU;
    if (!*text || text[strspn(text, "0123456789")])
        cli_usage_error("%s is '%s'; it must be auto, cpu or a GPU's index", option, text);
    return (int)cli_parse_integer(option, text, 0, INT32_MAX);
}

const char *cli_precision_name(int32_t precision)
{
    return precision_names[precision];
}

const char *cli_activation_name(int32_t activation)
{
    return activation_names[activation];
}

void cli_json_string(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    for (size_t left = strlen(text), length; left > 0; text += length, left -= length) {
        wchar_t c;
        length = mbrtowc(&c, text, left, &(mbstate_t){0}); /* main() chose UTF-8 */
        if (length > left || c > 0x10ffff) {
            fputs("\\ufffd", out);
            length = 1;
        } else if (c == '"' || c == '\\') {
            fprintf(out, "\\%c", *text);
        } else if (c < ' ') {
            fprintf(out, "\\u%04x", (unsigned)c);
        } else {
            fwrite(text, 1, length, out);
        }
    }
    fputc('"', out);
}

void cli_json_real(FILE *out, double value)
{
    if (isfinite(value))
        fprintf(out, "%.6g", value);
    else
        fputs("null", out);
}

double cli_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
