/* The readers of cubins, PTX and fatbins. */
#include "image/forge.h"
#include "image/verdict.h"
#include "image/versions.h"
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

struct found {
    mm67_image images[8];
    int count;
    char labels[256];
};

static mm67_status keep(void *user, const mm67_image *image)
{
    struct found *found = user;
    size_t used = strlen(found->labels);
    ck_assert_int_lt(found->count, TEST_COUNT(found->images));
    found->images[found->count++] = *image;
    snprintf(found->labels + used, sizeof found->labels - used, "%s%s/%d", used ? " " : "",
             mm67_image_label(image).text, image->driver_version);
    return MM67_OK;
}

/* From a copy of the exact size, so that a sanitizer sees any read past the end. */
static mm67_status scan(const void *bytes, size_t size, struct found *found)
{
    void *copy = malloc(size + !size);
    *found = (struct found){.count = 0};
    mm67_status status = mm67_image_scan(memcpy(copy, bytes, size), size, 1000, keep, found);
    free(copy);
    return status;
}

static const struct {
    int arch, suffix, toolkit;
    const char *labels;
} cubins[] = {{75, 0, 130, "sm_75/13000"},      {90, 'a', 130, "sm_90a/13000"},
              {90, 'a', 121, "sm_90a/12000"},   {60, 0, 118, "sm_60/11000"},
              {120, 0, 130, "sm_120/13000"},    {100, 'a', 130, "sm_100a/13000"},
              {100, 'a', 128, "sm_100a/12000"}, {103, 'a', 129, "sm_103a/12000"},
              {120, 'a', 129, "sm_120a/12000"}, {120, 0, 129, "sm_120/12000"}};

START_TEST(cubin_gives_its_architecture_and_toolkit)
{
    struct forged file = forge_cubin(cubins[_i].arch, (char)cubins[_i].suffix, cubins[_i].toolkit);
    struct found found;
    ck_assert_ok(scan(file.bytes, file.size, &found));
    ck_assert_str_eq(found.labels, cubins[_i].labels);
    ck_assert_uint_eq(found.images->flags, MM67_IMAGE_BARE);

    forge_put(&file, FORGED_CODE_SIZE_AT, 8, 0);
    ck_assert_ok(scan(file.bytes, file.size, &found));
    ck_assert_uint_eq(found.images->flags, MM67_IMAGE_BARE | MM67_IMAGE_EMPTY);
}
END_TEST

#define HEAD ".version 8.1\n.target sm_80\n.address_size 64\n"
static const struct {
    const char *text, *expected;
    mm67_status status;
} texts[] = {
    {"// x\n/* .target sm_1 */\n.version 9.0\n.target sm_100f\n", "compute_100f/13000", MM67_OK},
    {"\xEF\xBB\xBF.version 8.5\r\n.target sm_90a, debug\r\n.entry k()\r\n{\r\n}",
     "compute_90a/12050", MM67_OK},
    {".version 9.7 .target texmode_independent, sm_75", "compute_75/13070", MM67_OK},
    {".version 8.1 .target sm_80 .entry k() {\nret; }", "compute_80/12010", MM67_OK},
    {HEAD ".entry k() { .pragma \"}\"; // }\n}\n.file 1 \"a{.cu\"", "compute_80/12010", MM67_OK},
    {HEAD ".global .u8 x[2] = {1, 2};", "compute_80/12010", MM67_OK},
    {HEAD ".entry k() { ret;", "offset 1061: the PTX ends inside", MM67_ERROR_FILE},
    {HEAD ".visible .ent", "ends inside", MM67_ERROR_FILE},
    {HEAD "}", "offset 1044", MM67_ERROR_FILE},
    {".version 8.1\n.target sm_8", "names no architecture", MM67_ERROR_FILE},
    {".version 99999999999.1\n", "no version", MM67_ERROR_FILE},
    {"/* never closed", "offset 1000", MM67_ERROR_UNSUPPORTED},
    {"", "offset 1000", MM67_ERROR_UNSUPPORTED},
};

START_TEST(ptx_is_read_or_refused)
{
    struct found found;
    const char *text = texts[_i].text;
    for (size_t nul = 0; nul < 2; nul++) {
        ck_assert_int_eq(scan(text, strlen(text) + nul, &found), texts[_i].status);
        if (texts[_i].status == MM67_OK)
            ck_assert_str_eq(found.labels, texts[_i].expected);
        else
            ck_assert_msg(strstr(mm67_last_error(), texts[_i].expected), "%s", mm67_last_error());
    }
}
END_TEST

enum { PTX = 1, ELF = 2, LTO = 8, LZ4 = 0x2000, ZSTD = 0x8000, A = 0x100000, F = 0x200000 };
static const struct forged_entry entries[] = {{ELF, 1, 7, 80, 0},        {ELF, 1, 7, 90, LZ4 | A},
                                              {ELF, 1, 7, 86, ZSTD},     {ELF, 1, 8, 75, ZSTD},
                                              {ELF, 1, 8, 100, LZ4 | F}, {PTX, 8, 8, 120, ZSTD},
                                              {LTO, 1, 65, 80, LZ4},     {64, 1, 0, 0, 0}};

START_TEST(fatbins_give_each_entry)
{
    struct forged file = {.size = 0};
    struct found found;
    forge_fatbin(&file, entries, 3);
    file.size += 8; /* padding */
    size_t second = file.size;
    forge_fatbin(&file, entries + 3, 2);
    forge_fatbin(&file, NULL, 0);
    ck_assert_ok(scan(file.bytes, file.size, &found));
    ck_assert_str_eq(found.labels,
                     "sm_80/12000 sm_90a/11000 sm_86/12040 sm_75/13000 sm_100f/12000");
    ck_assert_uint_eq(found.images[2].module, 1000);
    ck_assert_uint_eq(found.images[3].module, 1000 + second);
    ck_assert_uint_eq(found.images[0].offset, 1000 + 16 + 64);
    ck_assert_uint_eq(found.images[0].size, found.images[0].unpacked_size);
    ck_assert_uint_eq(found.images[1].size, found.images[0].size - 3);
    ck_assert_uint_eq(found.images[1].unpacked_size, 5000);

    file = (struct forged){.size = 0};
    forge_fatbin(&file, entries + 5, 3);
    ck_assert_ok(scan(file.bytes, file.size, &found));
    ck_assert_str_eq(found.labels, "compute_120/12090 lto_80/0");
}
END_TEST

/* A fatbin of one entry, with `extra` bytes of zeros after the fixed part of its header. */
static struct forged wrap(const struct forged_entry *entry, const void *code, size_t size,
                          size_t extra)
{
    struct forged file = {.size = 0};
    forge_fatbin(&file, entry, 1);
    memset(file.bytes + 80, 0, extra);
    memcpy(file.bytes + 80 + extra, code, size);
    file.size = 80 + extra + size;
    forge_put(&file, 8, 8, file.size - 16);
    forge_put(&file, 16 + 4, 4, 64 + extra);
    forge_put(&file, 16 + 8, 8, size);
    forge_put(&file, 16 + 16, 4, size);
    return file;
}

static void expect_labels(struct forged file, const char *labels)
{
    struct found found;
    ck_assert_ok(scan(file.bytes, file.size, &found));
    ck_assert_str_eq(found.labels, labels);
}

START_TEST(code_is_as_specific_as_it_says_itself)
{
    static const char ptx[] = ".version 8.8\n.target sm_100f\n";
    struct forged cubin = forge_cubin(100, 'a', 129);
    expect_labels(wrap(&(struct forged_entry){ELF, 1, 8, 100, 0}, cubin.bytes, cubin.size, 0),
                  "sm_100a/12000");
    expect_labels(wrap(&(struct forged_entry){PTX, 8, 8, 100, 0}, ptx, sizeof ptx, 0),
                  "compute_100f/12090");
}
END_TEST

START_TEST(a_compressed_cubin_is_known_by_its_attributes)
{
    struct forged file = wrap(&(struct forged_entry){ELF, 1, 8, 100, LZ4}, "packed", 6, 24);
    forge_put(&file, 16 + 64, 4, 72);
    forge_put(&file, 16 + 68, 4, 12);
    forge_put(&file, 16 + 72, 8, 0x0001090200040b04); /* a sized one, whose data looks like `a` */
    expect_labels(file, "sm_100/12000");
    forge_put(&file, 16 + 80, 4, 0x000902);
    expect_labels(file, "sm_100/13000");
    forge_put(&file, 16 + 80, 4, 0x010902);
    expect_labels(file, "sm_100a/13000");
}
END_TEST

static struct forged sample(int fatbin)
{
    struct forged file = {.size = 0};
    if (!fatbin)
        return forge_cubin(90, 'a', 130);
    forge_fatbin(&file, entries, 2);
    return file;
}

START_TEST(every_cut_is_refused_with_an_offset)
{
    struct forged file = sample(_i);
    struct found found;
    for (size_t size = 0; size < file.size; size++) {
        ck_assert_msg(scan(file.bytes, size, &found) != MM67_OK, "%zu bytes passed", size);
        ck_assert_ptr_nonnull(strstr(mm67_last_error(), "offset 1"));
    }
}
END_TEST

START_TEST(no_corrupt_byte_leads_outside_the_file)
{
    const struct forged sound = sample(_i);
    struct found found;
    for (size_t at = 0; at < sound.size; at++) {
        for (int value = 0; value < 256; value += 85) {
            struct forged file = sound;
            file.bytes[at] = (unsigned char)value;
            scan(file.bytes, file.size, &found);
            for (const mm67_image *image = found.images; image < found.images + found.count;
                 image++)
                ck_assert_uint_le(image->offset + image->size, 1000 + file.size);
        }
    }
}
END_TEST

START_TEST(gencode_options_give_their_images)
{
    struct found found = {.count = 0};
    ck_assert_ok(
        mm67_gencode_scan("-gencode arch=compute_75,code=sm_75 -gencode=arch=compute_90a,"
                          "code=[sm_90a,compute_90a] -gencode arch=compute_80,code=compute_80",
                          12040, keep, &found));
    ck_assert_str_eq(found.labels, "sm_75/12000 sm_90a/12000 compute_90a/12040 compute_80/12040");
}
END_TEST

START_TEST(driver_branches_give_their_cuda)
{
    static const int pairs[][2] = {{383, 0},     {470, 11040}, {535, 12020}, {550, 12040},
                                   {552, 12040}, {580, 13000}, {590, 13010}, {999, 13030}};
    for (int i = 0; i < TEST_COUNT(pairs); i++)
        ck_assert_int_eq(mm67_driver_branch_version(pairs[i][0]), pairs[i][1]);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("scan");
    TCase *tcase = test_add_tcase(suite, "scan");
    tcase_add_loop_test(tcase, cubin_gives_its_architecture_and_toolkit, 0, TEST_COUNT(cubins));
    tcase_add_loop_test(tcase, ptx_is_read_or_refused, 0, TEST_COUNT(texts));
    tcase_add_test(tcase, fatbins_give_each_entry);
    tcase_add_test(tcase, code_is_as_specific_as_it_says_itself);
    tcase_add_test(tcase, a_compressed_cubin_is_known_by_its_attributes);
    tcase_add_loop_test(tcase, every_cut_is_refused_with_an_offset, 0, 2);
    tcase_add_loop_test(tcase, no_corrupt_byte_leads_outside_the_file, 0, 2);
    tcase_add_test(tcase, gencode_options_give_their_images);
    tcase_add_test(tcase, driver_branches_give_their_cuda);
    return test_run(suite);
}
