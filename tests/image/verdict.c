/* Verdicts on programs, and diagnoses of machines, as tables. */
#include "driver/diagnose.h"
#include "image/diagnosis.h"
#include "image/versions.h"
#include "support/harness.h"

#include <stdio.h>

enum { NONE, NATIVE, JIT, PARTIAL, FAILS };
enum { NO_JIT = MM67_JUDGE_NO_JIT, FORCE_JIT = MM67_JUDGE_FORCE_JIT };

/* In `program`, "|" starts the next module, and "in", "out", "bare" and "empty" give flags to the
 * rest of this one. */
static const struct {
    const char *program;
    int toolkit, capability, driver, flags;
    int outcome, error;
    const char *words;
} cases[] = {
    {"", 13000, 86, 0, 0, NONE, 0, "no device code"},
    {"sm_86", 13000, 86, 0, 0, NATIVE, 0, "package 580 or later"},
    {"sm_80", 13000, 89, 13000, 0, NATIVE, 0, "sm_80"},
    {"sm_80 sm_86 compute_86", 13000, 89, 13000, 0, NATIVE, 0, "sm_86 cubin"},
    {"sm_86", 13000, 80, 0, 0, FAILS, 209, "--with-cuda-arch=80"},
    {"sm_80", 13000, 90, 0, 0, FAILS, 209, "-DCMAKE_CUDA_ARCHITECTURES=90"},
    {"sm_75 compute_75", 13000, 90, 0, 0, JIT, 0, "-gencode arch=compute_90,code=sm_90"},
    {"compute_75 compute_80 compute_90", 13000, 86, 0, 0, JIT, 0, "compute_80"},
    {"compute_75", 13000, 60, 0, 0, FAILS, 209, "CUDA 13 dropped it"},
    {"sm_90", 12010, 120, 0, 0, FAILS, 209, "CUDA 12.8 or later"},

    {"sm_90a", 13000, 90, 0, 0, NATIVE, 0, "sm_90a"},
    {"sm_90a compute_90a", 13000, 100, 0, 0, FAILS, 209, "its own capability"},
    {"sm_100a", 13000, 103, 0, 0, FAILS, 209, "its own capability"},
    {"sm_100f", 13000, 103, 0, 0, NATIVE, 0, "sm_100f"},
    {"compute_100f", 13000, 103, 0, 0, JIT, 0, "compute_100f"},
    {"compute_103f", 13000, 100, 0, 0, FAILS, 209, "only compute_103f"},
    {"sm_100f compute_100f", 13000, 120, 0, 0, FAILS, 209, "within its major"},

    {"compute_101a", 12090, 110, 0, 0, JIT, 0, "compute_101a"},
    {"compute_101f", 12090, 110, 0, 0, JIT, 0, "compute_101f"},
    {"compute_101f", 12090, 103, 0, 0, FAILS, 209, "only compute_101f"},
    {"compute_101a", 12090, 120, 0, 0, FAILS, 209, "its own capability"},
    {"compute_100f", 12090, 101, 0, 0, FAILS, 209, "Tegra"},
    {"compute_100f", 12090, 110, 0, 0, FAILS, 209, "within its major"},
    {"sm_101", 12090, 110, 0, 0, FAILS, 209, "calls 10.1 11.0"},
    {"compute_110f", 13000, 101, 0, 0, FAILS, 209, "CUDA 13 renamed it"},

    {"sm_80 sm_86", 13000, 87, 0, 0, FAILS, 209, "Tegra"},
    {"sm_87", 13000, 89, 0, 0, FAILS, 209, "Tegra"},
    {"sm_87", 13000, 87, 0, 0, NATIVE, 0, "sm_87"},
    {"sm_80 compute_80", 13000, 87, 0, 0, JIT, 0, "compute_80"},

    {"sm_86", 12080, 86, 12000, 0, NATIVE, 0, "sm_86"},
    {"sm_86", 13000, 86, 12040, 0, FAILS, 35, "package 580"},
    {"sm_75", 13000, 86, 12040, 0, FAILS, 35, "also, no cubin"},
    {"sm_75 compute_75", 12080, 86, 12040, 0, FAILS, 222, "package 570"},
    {"sm_86 compute_75", 12080, 86, 12040, 0, NATIVE, 0, "sm_86"},
    {"sm_86 | compute_75", 12080, 86, 12040, 0, PARTIAL, 222, "1 of 2"},
    {"bare compute_75", 13000, 86, 12040, 0, FAILS, 222, "needs CUDA 13.0"},
    {"bare sm_86", 13000, 86, 12040, 0, FAILS, 200, "needs CUDA 13.0"},

    {"compute_75", 13000, 90, 0, NO_JIT, FAILS, 223, "unset CUDA_DISABLE_PTX_JIT"},
    {"sm_90 compute_90", 13000, 90, 0, NO_JIT, NATIVE, 0, "sm_90"},
    {"sm_90 compute_90", 13000, 90, 0, FORCE_JIT, JIT, 0, "unset CUDA_FORCE_PTX_JIT"},
    {"sm_90", 13000, 90, 0, FORCE_JIT, FAILS, 209, "unset CUDA_FORCE_PTX_JIT"},

    {"sm_80 sm_90 | sm_90a", 13000, 80, 0, 0, PARTIAL, 209, "1 of 2"},
    {"sm_90 | compute_75", 13000, 90, 0, 0, JIT, 0, "1 of 2"},
    {"out empty sm_75 | sm_90", 13000, 90, 0, 0, NATIVE, 0, "sm_90"},
    {"empty sm_75", 13000, 90, 0, 0, NATIVE, 0, "no kernels"},
    {"empty sm_75", 13000, 90, 13000, 0, NATIVE, 0, "no kernels"},
    {"out empty sm_75 | empty sm_75", 13000, 90, 12040, 0, FAILS, 35, "package 580 or later"},
    {"out empty sm_90 | sm_75", 13000, 90, 0, 0, FAILS, 209, "only sm_75"},

    {"out sm_75 | in sm_75 compute_75 | in sm_75 compute_75", 13000, 75, 0, 0, NATIVE, 0, "sm_75"},
    {"out sm_75 | in sm_75 compute_75 | in sm_75 compute_75", 13000, 90, 0, 0, JIT, 0,
     "compute_75"},
    {"out sm_75 | in sm_75 compute_75 | in sm_75", 13000, 90, 0, 0, FAILS, 500, "only sm_75"},
    {"out sm_75 | in compute_75 | in sm_75", 13000, 90, 0, 0, FAILS, 500, "may be 300"},
    {"out sm_75 | in compute_75 | in sm_75", 13000, 90, 0, NO_JIT, FAILS, 500, "may be 223"},
    {"in compute_75 | in compute_75", 13000, 90, 0, 0, JIT, 0, "compute_75"},
    {"out sm_75 | in sm_75 compute_75 | sm_80", 13000, 90, 0, 0, PARTIAL, 209, "only sm_80"},
};

static size_t read_program(const char *program, int toolkit, mm67_image *images)
{
    char word[32];
    size_t count = 0, module = 0;
    uint32_t flags = 0;
    for (int used; sscanf(program, "%31s%n", word, &used) == 1; program += used) {
        mm67_image *image = &images[count];
        if (mm67_image_from_label(word, image)) {
            image->module = module;
            image->flags = flags;
            image->driver_version =
                image->kind == MM67_IMAGE_PTX ? toolkit : mm67_cuda_major(toolkit);
            count++;
        } else if (*word == '|') {
            module++;
            flags = 0;
        } else {
            flags |= *word == 'i'   ? MM67_IMAGE_LINK_INPUT
                     : *word == 'o' ? MM67_IMAGE_LINK_OUTPUT
                     : *word == 'b' ? MM67_IMAGE_BARE
                                    : MM67_IMAGE_EMPTY;
        }
    }
    return count;
}

START_TEST(program_gets_its_verdict)
{
    mm67_image images[16];
    mm67_verdict v;
    char text[sizeof v];
    size_t count = read_program(cases[_i].program, cases[_i].toolkit, images);
    ck_assert_ok(mm67_image_judge(images, count, cases[_i].capability, cases[_i].driver,
                                  cases[_i].flags, &v, sizeof v));
    snprintf(text, sizeof text, "%s %s %s %s %s %s", v.reason, v.code_remedy, v.driver_remedy,
             v.configure_option, v.cmake_option, v.nvcc_option);
    ck_assert_msg(v.outcome == cases[_i].outcome && v.cuda_error == cases[_i].error &&
                      strstr(text, cases[_i].words),
                  "%s on %d: outcome %d, error %d, %s", cases[_i].program, cases[_i].capability,
                  v.outcome, v.cuda_error, text);
    ck_assert_int_eq(v.driver_fits,
                     v.cuda_error != 35 && v.cuda_error != 222 && v.cuda_error != 200);
    if (v.outcome == FAILS)
        ck_assert(!(v.code_fits && v.driver_fits) && (*v.code_remedy || *v.driver_remedy));
    else
        ck_assert(v.code_fits);
}
END_TEST

START_TEST(bad_arguments_are_named)
{
    mm67_verdict v;
    mm67_image blank = {0};
    ck_assert_fails(mm67_image_judge(NULL, 0, 9, 0, 0, &v, sizeof v), MM67_ERROR_ARGUMENT,
                    "capability is 9");
    ck_assert_fails(mm67_image_judge(NULL, 0, 90, 580, 0, &v, sizeof v), MM67_ERROR_ARGUMENT,
                    "580");
    ck_assert_fails(mm67_image_judge(NULL, 0, 90, 0, 4, &v, sizeof v), MM67_ERROR_ARGUMENT,
                    "flags");
    ck_assert_fails(mm67_image_judge(&blank, 1, 90, 0, 0, &v, sizeof v), MM67_ERROR_ARGUMENT,
                    "images[0]");
    ck_assert_fails(mm67_image_judge(NULL, 0, 90, 0, 0, NULL, sizeof v), MM67_ERROR_ARGUMENT,
                    "verdict");
}
END_TEST

/* No CUDA 12 or 13 builds for a Kepler card. */
START_TEST(the_library_refuses_a_gpu_in_the_verdicts_words)
{
    const mm67_device_info k80 = {.name = "K80", .capability = 37, .driver_version = 13030};
    ck_assert_fails(
        mm67_fail_no_image(1, &k80, 209), MM67_ERROR_NO_IMAGE,
        "GPU 1 (K80) cannot run this build (CUDA error 209): no cubin or PTX fits capability 3.7");
    ck_assert_ptr_nonnull(strstr(mm67_last_error(), "--with-cuda-arch=37"));
}
END_TEST

#define BUILT .runtime_version = 13000
#define DRIVER BUILT, .library = true, .driver_version = 13000
#define HOST DRIVER, .hardware = true, .node = true

static const struct {
    struct mm67_machine machine;
    const char *problem, *words;
} machines[] = {
    {{HOST, .gpu_count = 1}, NULL, ""},
    {{HOST, .gpu_count = 1, .container = true, .visible_devices = "2"}, NULL, ""},
    {{BUILT}, "no-driver", "Colab"},
    {{BUILT, .hardware = true}, "no-driver", "ubuntu-drivers"},
    {{BUILT, .wsl = true}, "no-driver", "never inside WSL"},
    {{BUILT, .container = true}, "no-driver", "--gpus all"},
    {{BUILT, .container = true, .hardware = true}, "container", "--gpus all"},
    {{DRIVER, .init_error = 100, .container = true, .hardware = true}, "container", "--gpus all"},
    {{DRIVER, .init_error = 34, .container = true, .hardware = true},
     "stub-driver",
     "LD_LIBRARY_PATH"},
    {{BUILT, .library = true, .driver_version = 12040, .gpu_count = 1},
     "old-driver",
     "package 580"},
    {{HOST, .init_error = 100, .visible_devices = ""}, "hidden", "unset CUDA_VISIBLE_DEVICES"},
    {{HOST, .init_error = 101, .visible_devices = "0,0", .container = true}, "hidden", "\"0,0\""},
    {{HOST, .init_error = 100, .visible_devices = "0"}, "no-device", "kernel module"},
    {{HOST, .init_error = 100, .node_denied = true}, "no-access", "group"},
    {{DRIVER, .init_error = 100}, "no-device", "Kaggle"},
    {{DRIVER, .init_error = 100, .hardware = true}, "no-device", "kernel module"},
    {{HOST, .init_error = 803}, "driver-fault", "different versions"},
    {{HOST, .init_error = 999, .visible_devices = "0"}, "driver-fault", "999"},
    {{.library = true, .driver_version = 13000, .gpu_count = 1}, "cpu-build", "toolkit"},
};

START_TEST(machine_gets_its_diagnosis)
{
    mm67_driver_info info = mm67_diagnose(&machines[_i].machine);
    ck_assert_pstr_eq(info.problem, machines[_i].problem);
    ck_assert_msg(strstr(info.cause, machines[_i].words) || strstr(info.remedy, machines[_i].words),
                  "%s; %s", info.cause, info.remedy);
    ck_assert_uint_lt(strlen(info.remedy), sizeof info.remedy - 1);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("verdict");
    TCase *tcase = test_add_tcase(suite, "verdict");
    tcase_add_loop_test(tcase, program_gets_its_verdict, 0, TEST_COUNT(cases));
    tcase_add_test(tcase, bad_arguments_are_named);
    if (MM67_HAVE_CUDA)
        tcase_add_test(tcase, the_library_refuses_a_gpu_in_the_verdicts_words);
    tcase_add_loop_test(tcase, machine_gets_its_diagnosis, 0, TEST_COUNT(machines));
    return test_run(suite);
}
