/* mm67 inspect: the device code in any CUDA binary, and whether it runs on a GPU. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "binary.h"
#include "show.h"

static const char help[] =
    "Usage: mm67 inspect [OPTION]... FILE...\n"
    "List the GPU code in executables, libraries, objects, archives, fatbins, cubins\n"
    "and PTX, and judge it for the installed GPUs: native, jit (runs after compiling\n"
    "PTX), partial (some modules cannot run) or fails. No file is run.\n"
    "\n"
    "The exit status is 1 if a file fails, and 2 if one cannot be read.\n"
    "\n"
    "Options:\n"
    "      --gpu=CAPABILITY    judge for this GPU instead, such as 8.6; may be a list\n"
    "      --driver=VERSION    and for this driver: its CUDA (13.0) or package (550.54)\n"
    "      --strict            exit with 1 for partial too\n"
    "  -l, --list              list every image, not the sums by architecture\n"
    "      --json              print one JSON object for each file\n";

enum { MOST_GPUS = 64 };

struct gpu {
    int index; /* -1 for one named by --gpu */
    int32_t capability;
    char name[256];
};

struct settings {
    struct gpu gpus[MOST_GPUS];
    int gpu_count;
    int32_t driver_version;
    uint32_t judge_flags;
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
static void parse_gpus(struct settings *s, const char *list)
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
        if (s->gpu_count == MOST_GPUS)
            cli_usage_error("--gpu names more than %d GPUs", MOST_GPUS);
        s->gpus[s->gpu_count++] = (struct gpu){.index = -1, .capability = capability};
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
    enum { GPU = 256, DRIVER, STRICT, JSON };
    static const struct option options[] = {
        {"gpu", required_argument, NULL, GPU}, {"driver", required_argument, NULL, DRIVER},
        {"strict", no_argument, NULL, STRICT}, {"list", no_argument, NULL, 'l'},
        {"json", no_argument, NULL, JSON},     CLI_OPTIONS_END};
    for (int id; (id = cli_next_option(argc, argv, "l", options, help)) != -1;) {
        if (id == GPU)
            parse_gpus(s, optarg);
        else if (id == DRIVER)
            s->driver_version = parse_driver(optarg);
        s->strict |= id == STRICT;
        s->list |= id == 'l';
        s->json |= id == JSON;
    }
    if (optind == argc)
        cli_usage_error("no file given");
}

static mm67_status find_gpus(struct settings *s)
{
    mm67_driver_info driver;
    mm67_status status = mm67_driver_query(&driver, sizeof driver);
    if (status != MM67_OK)
        return status;
    if (driver.gpu_count == 0)
        cli_note("no GPU to judge for: %s; name one with --gpu", driver.cause);
    if (!s->driver_version)
        s->driver_version = driver.driver_version;
    s->judge_flags = driver.judge_flags;

    for (int i = 0; i < driver.gpu_count && i < MOST_GPUS; i++) {
        mm67_device_info info;
        status = mm67_driver_query_device(i, &info, sizeof info);
        if (status != MM67_OK)
            return status;
        struct gpu *gpu = &s->gpus[s->gpu_count++];
        *gpu = (struct gpu){.index = i, .capability = info.capability};
        memcpy(gpu->name, info.name, sizeof gpu->name);
    }
    return MM67_OK;
}

/* ---- Text ---- */

/* NULL unless the image has to do with a device link. */
static const char *link_role(const mm67_image *image)
{
    if (image->flags & MM67_IMAGE_LINK_INPUT)
        return "input";
    return image->flags & MM67_IMAGE_LINK_OUTPUT ? "output" : NULL;
}

static void print_each_image(const struct binary *binary)
{
    printf("  %-13s %-5s %10s %10s %11s %11s\n", "code", "kind", "size", "unpacked", "offset",
           "module");
    for (size_t i = 0; i < binary->count; i++) {
        const mm67_image *image = &binary->images[i];
        const char *member = binary_member_of(binary, image), *role = link_role(image);
        printf("  %-13s %-5s %10" PRIu64 " %10" PRIu64 " %11" PRIu64 " %11" PRIu64,
               show_image(image).text, show_kind(image), image->size, image->unpacked_size,
               image->offset, image->module);
        printf("%s%s%s%s%s\n", role ? "  link " : "", role ? role : "",
               image->flags & MM67_IMAGE_EMPTY ? "  empty" : "", member ? "  in " : "",
               member ? member : "");
    }
}

static int by_architecture(const void *a, const void *b)
{
    const mm67_image *x = a, *y = b;
    if (x->kind != y->kind)
        return x->kind - y->kind;
    return x->arch != y->arch ? x->arch - y->arch : x->suffix - y->suffix;
}

/* Sorts the images, after which they can no longer be judged. */
static void print_sums(struct binary *binary)
{
    qsort(binary->images, binary->count, sizeof *binary->images, by_architecture);
    printf("  %-13s %-5s %6s %11s %11s\n", "code", "kind", "images", "size", "unpacked");
    const mm67_image *end = binary->images + binary->count;
    for (const mm67_image *first = binary->images, *next = first; first < end; first = next) {
        uint64_t size = 0, unpacked = 0;
        uint32_t shared_flags = first->flags;
        for (; next < end && by_architecture(first, next) == 0; next++) {
            size += next->size;
            unpacked += next->unpacked_size;
            shared_flags &= next->flags;
        }
        printf("  %-13s %-5s %6td %11s %11s%s\n", show_image(first).text, show_kind(first),
               next - first, show_bytes(size).text, show_bytes(unpacked).text,
               shared_flags & MM67_IMAGE_EMPTY ? "  empty" : "");
    }
}

static void print_text(const struct settings *s, const char *path, struct binary *binary,
                       const mm67_verdict *verdicts)
{
    printf("%s: %s%s\n", path, binary->format, binary->count ? "" : ", no device code");
    if (binary->count == 0)
        return;
    if (s->list)
        print_each_image(binary);
    else
        print_sums(binary);

    for (int i = 0; i < s->gpu_count; i++) {
        const struct gpu *gpu = &s->gpus[i];
        if (gpu->index >= 0)
            printf("  GPU %d (%s), capability", gpu->index, gpu->name);
        else
            printf("  Capability");
        printf(" %s", show_capability(gpu->capability).text);
        if (s->driver_version)
            printf(", driver for CUDA %s", show_cuda(s->driver_version).text);
        printf(": %s\n    Why: %s\n", show_outcome(verdicts[i].outcome), verdicts[i].reason);
        print_remedies(&verdicts[i]);
    }
}

/* ---- JSON ---- */

static void print_json_image(const struct binary *binary, const mm67_image *image)
{
    printf("{\"kind\": \"%s\"", show_kind(image));
    json_text("arch", show_arch(image).text);
    json_count("size", image->size);
    json_count("unpacked_size", image->unpacked_size);
    json_count("offset", image->offset);
    json_count("module", image->module);
    json_cuda("min_driver", image->driver_version);
    json_text("link", link_role(image));
    json_text("member", binary_member_of(binary, image));
    printf("}");
}

static void open_json(const char *path, const char *format, const char *error, int32_t outcome)
{
    printf("{\"file\": ");
    cli_json_string(stdout, path);
    json_text("format", format);
    json_text("error", error);
    json_text("verdict", show_outcome(outcome));
}

static void print_json(const struct settings *s, const char *path, const struct binary *binary,
                       const mm67_verdict *verdicts, int32_t worst)
{
    open_json(path, binary->format, NULL, worst);
    printf(", \"gpus\": [");
    for (int i = 0; i < s->gpu_count; i++) {
        printf("%s{\"capability\": \"%s\"", i ? ", " : "",
               show_capability(s->gpus[i].capability).text);
        json_text("name", s->gpus[i].name);
        json_cuda("driver", s->driver_version);
        json_verdict(&verdicts[i]);
        printf("}");
    }
    printf("], \"images\": [");
    for (size_t i = 0; i < binary->count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_image(binary, &binary->images[i]);
    }
    printf("]}\n");
}

/* ---- The command ---- */

static int judge_and_print(const struct settings *s, const char *path, struct binary *binary)
{
    mm67_verdict verdicts[MOST_GPUS];
    int32_t worst = MM67_VERDICT_NONE;
    for (int i = 0; i < s->gpu_count; i++) {
        mm67_status status =
            mm67_image_judge(binary->images, binary->count, s->gpus[i].capability,
                             s->driver_version, s->judge_flags, &verdicts[i], sizeof *verdicts);
        if (status != MM67_OK)
            return cli_fail_status(status);
        if (verdicts[i].outcome > worst)
            worst = verdicts[i].outcome;
    }
    if (s->json)
        print_json(s, path, binary, verdicts, worst);
    else
        print_text(s, path, binary, verdicts);
    bool fails = worst >= (s->strict ? MM67_VERDICT_PARTIAL : MM67_VERDICT_FAILS);
    return fails ? CLI_EXIT_FAILED : CLI_EXIT_OK;
}

static int inspect_file(const struct settings *s, const char *path)
{
    struct binary binary = {0};
    int code;
    if (binary_read_file(&binary, path)) {
        code = judge_and_print(s, path, &binary);
    } else {
        code = cli_fail(CLI_EXIT_USAGE, "%s: %s", path, binary.error);
        if (s->json) {
            open_json(path, NULL, binary.error, MM67_VERDICT_NONE);
            printf(", \"gpus\": [], \"images\": []}\n");
        }
    }
    binary_free(&binary);
    return code;
}

int inspect_main(int argc, char **argv)
{
    struct settings settings = {0};
    parse_options(&settings, argc, argv);
    mm67_status status = settings.gpu_count ? MM67_OK : find_gpus(&settings);
    if (status != MM67_OK)
        return cli_fail_status(status);

    int worst = CLI_EXIT_OK;
    for (int i = optind; i < argc; i++) {
        int code = inspect_file(&settings, argv[i]);
        worst = code > worst ? code : worst;
    }
    return worst;
}
