/* mm67 inspect: the device code in any CUDA binary, and whether it runs on a GPU. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "report.h"

static const char help[] =
    "Usage: mm67 inspect [OPTION]... FILE...\n"
    "List the GPU code in executables, libraries, objects, archives, fatbins, cubins\n"
    "and PTX, and judge it for the installed GPUs: native, jit (runs after compiling\n"
    "PTX), partial (some modules cannot run) or fails. The shared libraries that a\n"
    "file links count too. No file is run.\n"
    "\n"
    "The exit status is 1 if a file fails, and 2 if one cannot be read.\n"
    "\n"
    "Options:\n"
    "      --gpu=CAPABILITY    judge for this GPU instead, such as 8.6; may be a list\n"
    "      --driver=VERSION    and for this driver: its CUDA (13.0) or package (550.54)\n"
    "      --strict            exit with 1 for partial too, if a linked library\n"
    "                          cannot be read, and if nothing was judged\n"
    "      --exclude=PATTERN   leave out the linked libraries that match, as 'libx*'\n"
    "  -l, --list              list every image, not the sums by architecture\n"
    "      --json              print one JSON object for each file\n";

enum { MOST_PATTERNS = 64 };

struct settings {
    struct target target;
    const char *excluded[MOST_PATTERNS + 1];
    int excluded_count;
    bool strict, list, json;
};

/* ---- Options ---- */

/* Reads up to five digits, and moves *text past them. -1 if there are none. */
static int take_number(const char **text)
{
    int value = isdigit((unsigned char)**text) ? 0 : -1;
    for (int digits = 0; digits < 5 && isdigit((unsigned char)**text); digits++)
        value = value * 10 + *(*text)++ - '0';
    return value;
}

/* "8.6", "86" or "sm_86", with commas, semicolons or spaces between them. */
static void parse_gpus(struct target *t, const char *list)
{
    static const char separators[] = ",; ";
    const char *at = list + strspn(list, separators);
    do {
        if (strncasecmp(at, "sm_", 3) == 0)
            at += 3;
        int capability = take_number(&at);
        if (capability > 0 && at[0] == '.' && isdigit((unsigned char)at[1])) {
            capability = capability * 10 + at[1] - '0';
            at += 2;
        }
        if (capability < 20 || capability > 999 || !strchr(separators, *at))
            cli_usage_error("--gpu is '%s'; it must be a compute capability, such as 8.6", list);
        if (t->gpu_count == MOST_GPUS)
            cli_usage_error("--gpu names more than %d GPUs", MOST_GPUS);
        t->gpus[t->gpu_count++] = (struct gpu){.index = -1, .capability = capability};
        at += strspn(at, separators);
    } while (*at);
}

static int32_t parse_driver(const char *text)
{
    const char *at = text;
    int parts[3] = {take_number(&at), 0, 0};
    for (int i = 1; i < 3 && at[0] == '.' && isdigit((unsigned char)at[1]); i++) {
        at++;
        parts[i] = take_number(&at);
    }
    int32_t version = 0;
    if (parts[0] >= 100 && parts[0] < 1000)
        version = mm67_driver_branch_version(parts[0]);
    else if (parts[0] >= 9 && parts[0] < 100 && parts[1] < 100)
        version = parts[0] * 1000 + parts[1] * 10;
    if (*at || version == 0)
        cli_usage_error("--driver is '%s'; it must be a CUDA version from 9.0, such as 13.0, or a "
                        "driver package from 384, such as 550.54",
                        text);
    return version;
}

static void parse_options(struct settings *s, int argc, char **argv)
{
    enum { GPU = 256, DRIVER, STRICT, EXCLUDE, JSON };
    static const struct option options[] = {{"gpu", required_argument, NULL, GPU},
                                            {"driver", required_argument, NULL, DRIVER},
                                            {"strict", no_argument, NULL, STRICT},
                                            {"list", no_argument, NULL, 'l'},
                                            {"json", no_argument, NULL, JSON},
                                            {"exclude", required_argument, NULL, EXCLUDE},
                                            CLI_OPTIONS_END};
    for (int id; (id = cli_next_option(argc, argv, "l", options, help)) != -1;) {
        if (id == GPU)
            parse_gpus(&s->target, optarg);
        else if (id == DRIVER)
            s->target.driver_version = parse_driver(optarg);
        else if (id == EXCLUDE && s->excluded_count == MOST_PATTERNS)
            cli_usage_error("--exclude is given more than %d times", MOST_PATTERNS);
        else if (id == EXCLUDE)
            s->excluded[s->excluded_count++] = optarg;
        s->strict |= id == STRICT;
        s->list |= id == 'l';
        s->json |= id == JSON;
    }
    if (optind == argc)
        cli_usage_error("no file given");
}

static mm67_status find_gpus(struct target *t)
{
    mm67_driver_info driver;
    mm67_status status = mm67_driver_query(&driver, sizeof driver);
    if (status != MM67_OK)
        return status;
    if (driver.gpu_count == 0)
        cli_note("no GPU to judge for: %s; name one with --gpu", driver.cause);
    if (!t->driver_version)
        t->driver_version = driver.driver_version;
    t->judge_flags = driver.judge_flags;

    for (int i = 0; i < driver.gpu_count && i < MOST_GPUS; i++) {
        mm67_device_info info;
        status = mm67_driver_query_device(i, &info, sizeof info);
        if (status != MM67_OK)
            return status;
        struct gpu *gpu = &t->gpus[t->gpu_count++];
        *gpu = (struct gpu){.index = i, .capability = info.capability};
        memcpy(gpu->name, info.name, sizeof gpu->name);
    }
    return MM67_OK;
}

/* ---- The command ---- */

/* `*judged` is set once a verdict rests on some kernel. */
static int inspect_file(const struct settings *s, const char *path, struct library_cache *cache,
                        bool *judged)
{
    struct program program = {.path = path};
    int code = CLI_EXIT_OK;
    bool read = program_read(&program, cache) && program_judge(&program, &s->target);
    if (s->json)
        report_json(&program, &s->target, read);
    else if (read)
        report_text(&program, &s->target, s->list);

    if (*program.binary.error)
        code = cli_fail(CLI_EXIT_USAGE, "%s: %s", path, program.binary.error);
    else if (program.outcome >= (s->strict ? MM67_VERDICT_PARTIAL : MM67_VERDICT_FAILS))
        code = CLI_EXIT_FAILED;
    else if (s->strict && !program_is_complete(&program))
        code = cli_fail(CLI_EXIT_FAILED,
                        "%s: --strict fails, since a library that it links could not be read; set "
                        "LD_LIBRARY_PATH, or leave that library out with --exclude",
                        path);
    *judged |= program.has_kernels;
    program_free(&program);
    return code;
}

int inspect_main(int argc, char **argv)
{
    struct settings settings = {0};
    parse_options(&settings, argc, argv);
    mm67_status status = settings.target.gpu_count ? MM67_OK : find_gpus(&settings.target);
    if (status != MM67_OK)
        return cli_fail_status(status);

    struct library_cache cache = {.excluded = settings.excluded};
    int worst = CLI_EXIT_OK;
    bool judged = false;
    for (int i = optind; i < argc; i++) {
        int code = inspect_file(&settings, argv[i], &cache, &judged);
        worst = code > worst ? code : worst;
    }
    library_cache_free(&cache);
    if (settings.strict && !judged && worst == CLI_EXIT_OK)
        return cli_fail(CLI_EXIT_FAILED, "--strict fails, since nothing was judged: %s",
                        settings.target.gpu_count ? "no kernel was found" : "there is no GPU");
    return worst;
}
