/* What the subcommands of mm67 share: exit codes, messages, option parsing and JSON output. */
#ifndef MM67_TOOLS_CLI_H
#define MM67_TOOLS_CLI_H

#include <getopt.h>
#include <stdint.h>
#include <stdio.h>

#include "mm67.h"

#define CLI_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    CLI_EXIT_OK = 0,     /* yes, or done */
    CLI_EXIT_FAILED = 1, /* no, or failed */
    CLI_EXIT_USAGE = 2,  /* bad usage or input */
};

/* Subcommands. argv[0] is "mm67 NAME", and the result is the exit code. main() flushes stdout
 * afterwards and reports a failure to write it. */
int bench_main(int argc, char **argv);
int check_main(int argc, char **argv);
int info_main(int argc, char **argv);
int inspect_main(int argc, char **argv);
int mul_main(int argc, char **argv);
int run_main(int argc, char **argv);

/* ---- Messages: one line on stderr, after "mm67 NAME: " ---- */

/* Sets that prefix; `name` must outlive every message. */
void cli_set_name(const char *name);
void cli_note(const char *format, ...) CLI_PRINTF(1, 2);
/* Returns `code`. */
int cli_fail(int code, const char *format, ...) CLI_PRINTF(2, 3);
/* Prints mm67_last_error() and returns the exit code for `status`. */
int cli_fail_status(mm67_status status);
/* Adds a pointer to --help, and exits with CLI_EXIT_USAGE. */
_Noreturn void cli_usage_error(const char *format, ...) CLI_PRINTF(1, 2);

/* ---- Options. Each of these exits through cli_usage_error() on bad text ---- */

/* Ends every table of long options. Ids of other options without a letter start at 256. */
enum { CLI_OPTION_HELP = 'h', CLI_OPTION_VERSION = 'V' };
/* clang-format off */
#define CLI_OPTIONS_END                                     \
    {"help", no_argument, NULL, CLI_OPTION_HELP},           \
    {"version", no_argument, NULL, CLI_OPTION_VERSION},     \
    {NULL, 0, NULL, 0}
/* clang-format on */

/* getopt_long(), but it deals with -h, -V and unknown options itself: -1 follows the last option,
 * and the operands are then argv[optind] onwards. `letters` and `help` leave out -h and -V, whose
 * lines are appended to `help` with their descriptions at column 27. */
int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
                    const char *help);

/* `option`, such as "--alpha", names the culprit in the message. */
int64_t cli_parse_integer(const char *option, const char *text, int64_t min, int64_t max);
/* A finite number. */
double cli_parse_real(const char *option, const char *text);
/* A positive count of bytes, with an optional K, M, G or T (powers of 1024). */
uint64_t cli_parse_bytes(const char *option, const char *text);
/* The index of `text` among `names`, ignoring case. */
int cli_parse_choice(const char *option, const char *text, const char *const *names, size_t count);
/* One of mm67_type_name()'s names. */
mm67_type cli_parse_type(const char *option, const char *text);
/* "default", "split", "tf32" or "emulated". */
int32_t cli_parse_precision(const char *option, const char *text);
/* "none", "relu", "gelu", "gelu-tanh" or "silu". */
int32_t cli_parse_activation(const char *option, const char *text);
/* "auto", "cpu" or a GPU's index, for mm67_context_create(). */
int cli_parse_device(const char *option, const char *text);

const char *cli_precision_name(int32_t precision);
const char *cli_activation_name(int32_t activation);

/* ---- Output ---- */

/* 0, or the errno of the first failure to write stdout. */
int cli_flush_stdout(void);

/* A quoted JSON string, or null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void cli_json_string(FILE *out, const char *text);
/* A JSON number of six significant digits, or null if `value` is not finite. */
void cli_json_real(FILE *out, double value);

/* Seconds on a monotonic clock. */
double cli_seconds(void);

#endif
