#include "report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "show.h"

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

/* Each once, in order. A library's images stay unsorted, since the next file may link it too. */
static void print_architectures(const struct binary *binary, const char *quote, const char *between)
{
    for (const mm67_image *last = NULL;;) {
        const mm67_image *next = NULL;
        for (const mm67_image *at = binary->images; at < binary->images + binary->count; at++)
            if ((!last || by_architecture(at, last) > 0) &&
                (!next || by_architecture(at, next) < 0))
                next = at;
        if (!next)
            return;
        printf("%s%s%s%s", last ? between : "", quote, show_image(next).text, quote);
        last = next;
    }
}

/* Most libraries hold no device code, and would bury those that do. */
static bool is_listed(const struct library *library)
{
    return library_error(library) || library->binary->count > 0;
}

static void print_library(const struct library *library)
{
    printf("  Links %s", library->name);
    if (library->path)
        printf(" => %s", library->path);
    if (library->binary && library->binary->count > 0) {
        printf("\n    ");
        print_architectures(library->binary, "", " ");
    }
    if (library_error(library))
        printf("\n    Not judged: %s", library_error(library));
    printf("\n");
}

/* Those that do not run in full, apart from the one that the verdict is about. */
static void print_other_libraries(const struct program *program, const struct target *target,
                                  int gpu)
{
    static const char *const titles[] = {"Also fails", "Also partial", "Partial by design"};
    for (size_t title = 0; title < CLI_COUNT(titles); title++) {
        int listed = 0;
        for (size_t i = 0; i < program->library_count; i++) {
            const struct library *library = &program->libraries[i];
            const mm67_verdict *verdict = &program_library_verdicts(program, target, i)[gpu];
            bool excused = program_excuses(library, verdict);
            size_t own_title = excused ? 2 : verdict->outcome == MM67_VERDICT_PARTIAL;
            if (verdict->outcome < MM67_VERDICT_PARTIAL || own_title != title ||
                (library == program->worst[gpu].library && !excused))
                continue;
            if (listed++ == 0)
                printf("    %s:", titles[title]);
            printf(" %s", library->name);
        }
        if (listed)
            printf("\n");
    }
}

static void print_verdict(const struct program *program, const struct target *target, int index)
{
    const struct gpu *gpu = &target->gpus[index];
    const struct finding *worst = &program->worst[index];
    if (gpu->index >= 0)
        printf("  GPU %d (%s), capability", gpu->index, gpu->name);
    else
        printf("  Capability");
    printf(" %s", show_capability(gpu->capability).text);
    if (target->driver_version)
        printf(", driver for CUDA %s", show_cuda(target->driver_version).text);
    printf(": %s%s\n    Why: ", show_outcome(worst->verdict.outcome),
           program_is_complete(program) ? "" : ", in the code that could be read");
    if (worst->library)
        printf("in %s, ", worst->library->name);
    printf("%s\n", worst->verdict.reason);
    print_remedies(&worst->verdict);
    print_other_libraries(program, target, index);
}

void report_text(struct program *program, const struct target *target, bool each_image)
{
    struct binary *binary = &program->binary;
    bool links = false;
    for (size_t i = 0; i < program->library_count; i++)
        links |= is_listed(&program->libraries[i]);
    const char *none = links ? ", with no kernels of its own" : ", no device code";
    printf("%s: %s%s\n", program->path, binary->format,
           binary->count || *binary->error ? "" : none);
    if (binary->count > 0 && each_image)
        print_each_image(binary);
    else if (binary->count > 0)
        print_sums(binary);
    for (size_t i = 0; i < program->library_count; i++)
        if (is_listed(&program->libraries[i]))
            print_library(&program->libraries[i]);
    for (int i = 0; i < target->gpu_count; i++)
        if (program->worst[i].verdict.outcome != MM67_VERDICT_NONE)
            print_verdict(program, target, i);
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

/* Leaves the object open. */
static void open_json_gpu(const struct target *target, int index, const mm67_verdict *verdict)
{
    printf("%s{\"capability\": \"%s\"", index ? ", " : "",
           show_capability(target->gpus[index].capability).text);
    json_text("name", target->gpus[index].name);
    json_cuda("driver", target->driver_version);
    json_verdict(verdict);
}

static void print_json_library(const struct library *library, const struct target *target,
                               const mm67_verdict *verdicts)
{
    printf("{\"name\": ");
    cli_json_string(stdout, library->name);
    json_text("path", library->path);
    json_text("error", library_error(library));
    printf(", \"code\": [");
    if (library->binary)
        print_architectures(library->binary, "\"", ", ");
    printf("], \"gpus\": [");
    for (int i = 0; i < target->gpu_count && verdicts[i].outcome != MM67_VERDICT_NONE; i++) {
        open_json_gpu(target, i, &verdicts[i]);
        json_bool("by_design", program_excuses(library, &verdicts[i]));
        printf("}");
    }
    printf("]}");
}

void report_json(const struct program *program, const struct target *target, bool read)
{
    const struct binary *binary = &program->binary;
    printf("{\"file\": ");
    cli_json_string(stdout, program->path);
    json_text("format", read ? binary->format : NULL);
    json_text("error", binary->error);
    json_text("verdict", read ? show_outcome(program->outcome) : NULL);
    json_bool("complete", program_is_complete(program));
    json_bool("judged", program->has_kernels);
    printf(", \"gpus\": [");
    for (int i = 0; read && i < target->gpu_count; i++) {
        const struct finding *worst = &program->worst[i];
        open_json_gpu(target, i, &worst->verdict);
        json_text("library", worst->library ? worst->library->name : NULL);
        printf("}");
    }
    printf("], \"images\": [");
    for (size_t i = 0; read && i < binary->count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_image(binary, &binary->images[i]);
    }
    printf("], \"libraries\": [");
    for (size_t i = 0, listed = 0; read && i < program->library_count; i++) {
        if (!is_listed(&program->libraries[i]))
            continue;
        fputs(listed++ ? ", " : "", stdout);
        print_json_library(&program->libraries[i], target,
                           program_library_verdicts(program, target, i));
    }
    printf("]}\n");
}
