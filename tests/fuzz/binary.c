/* libFuzzer target: all that `mm67 inspect` does with a file's bytes. */
#include "image/binary.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void judge(const struct binary *binary, size_t size)
{
    static const int32_t capabilities[] = {60, 75, 87, 90, 103};
    static const int32_t drivers[] = {0, 12040, 13000};
    mm67_verdict verdict;

    for (const mm67_image *image = binary->images; image < binary->images + binary->count; image++)
        if (image->offset > size || image->size > size - image->offset)
            abort();
    for (size_t i = 0; i < CLI_COUNT(capabilities); i++) {
        if (mm67_image_judge(binary->images, binary->count, capabilities[i],
                             drivers[(size + i) % 3], (size + i) % 4, &verdict,
                             sizeof verdict) != MM67_OK)
            abort();
        if ((verdict.outcome >= MM67_VERDICT_PARTIAL) != (verdict.cuda_error != 0) ||
            !*verdict.reason)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct binary binary = {0};
    unsigned char *copy = malloc(size + !size); /* libelf may write to it */
    if (binary_read(&binary, memcpy(copy, bytes, size), size)) {
        if (binary.count > 0)
            judge(&binary, size);
    } else if (!strstr(binary.error, "offset")) {
        abort();
    }
    binary_free(&binary);
    free(copy);
    return 0;
}
