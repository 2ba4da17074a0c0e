#include "show.h"

#include <inttypes.h>
#include <stdarg.h>

static struct word word(const char *format, ...) CLI_PRINTF(1, 2);
static struct word word(const char *format, ...)
{
    struct word result;
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

struct word show_capability(int32_t capability)
{
    return word("%d.%d", capability / 10, capability % 10);
}

struct word show_cuda(int32_t version)
{
    return word("%d.%d", version / 1000, version % 1000 / 10);
}

struct word show_arch(const mm67_image *image)
{
    return word("%d%s", image->arch, (const char[]){(char)image->suffix, 0});
}

struct word show_image(const mm67_image *image)
{
    static const char *const prefixes[] = {
        [MM67_IMAGE_CUBIN] = "sm", [MM67_IMAGE_PTX] = "compute", [MM67_IMAGE_LTO] = "lto"};
    return word("%s_%s", prefixes[image->kind], show_arch(image).text);
}

struct word show_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return word("%" PRIu64 " B", bytes);
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < CLI_COUNT(units); unit++)
        value /= 1024;
    return word("%.1f %s", value, units[unit]);
}

const char *show_kind(const mm67_image *image)
{
    static const char *const kinds[] = {
        [MM67_IMAGE_CUBIN] = "cubin", [MM67_IMAGE_PTX] = "ptx", [MM67_IMAGE_LTO] = "lto"};
    return kinds[image->kind];
}

const char *show_outcome(int32_t outcome)
{
    static const char *const outcomes[] = {NULL, "native", "jit", "partial", "fails"};
    return outcomes[outcome];
}

/* As cudaGetErrorString() has them, since those are the words that a user has met. */
static const char *cuda_error_text(int32_t error)
{
    switch (error) {
    case 35:
        return "CUDA driver version is insufficient for CUDA runtime version";
    case 200:
        return "device kernel image is invalid";
    case 209:
        return "no kernel image is available for execution on the device";
    case 222:
        return "the provided PTX was compiled with an unsupported toolchain";
    case 223:
        return "PTX JIT compilation was disabled";
    case 500:
        return "named symbol not found";
    default:
        return "";
    }
}

void json_text(const char *key, const char *text)
{
    printf(", \"%s\": ", key);
    cli_json_string(stdout, text && *text ? text : NULL);
}

void json_count(const char *key, uint64_t count)
{
    printf(", \"%s\": %" PRIu64, key, count);
}

void json_bool(const char *key, int value)
{
    printf(", \"%s\": %s", key, value ? "true" : "false");
}

void json_cuda(const char *key, int32_t version)
{
    json_text(key, version ? show_cuda(version).text : NULL);
}

void json_verdict(const mm67_verdict *v)
{
    json_text("verdict", show_outcome(v->outcome));
    json_text("reason", v->reason);
    json_bool("code_fits", v->code_fits);
    json_bool("driver_fits", v->driver_fits);
    json_count("native_modules", v->native_modules);
    json_count("jit_modules", v->jit_modules);
    json_count("failed_modules", v->failed_modules);
    json_count("cuda_error", (uint64_t)v->cuda_error);
    json_text("cuda_error_text", cuda_error_text(v->cuda_error));
    json_text("driver_remedy", v->driver_remedy);
    json_text("code_remedy", v->code_remedy);
    json_text("configure_option", v->configure_option);
    json_text("cmake_option", v->cmake_option);
    json_text("nvcc_option", v->nvcc_option);
}

static const char *purpose_of_code_remedy(const mm67_verdict *v)
{
    if (v->outcome == MM67_VERDICT_PARTIAL)
        return "Fix, unless those are meant for other GPUs";
    return v->code_fits && (v->cuda_error == 0 || v->cuda_error == 35) ? "To start faster" : "Fix";
}

void print_remedies(const mm67_verdict *v)
{
    if (v->cuda_error)
        printf("    CUDA error %d: %s\n", v->cuda_error, cuda_error_text(v->cuda_error));
    if (*v->driver_remedy)
        printf("    Fix: %s\n", v->driver_remedy);
    if (*v->code_remedy)
        printf("    %s: %s\n", purpose_of_code_remedy(v), v->code_remedy);
    if (*v->configure_option)
        printf("      configure  %s\n      CMake      %s\n      nvcc       %s\n",
               v->configure_option, v->cmake_option, v->nvcc_option);
}
