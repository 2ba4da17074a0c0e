/* The loader and its cache, on the mock driver. Its GPUs have the capabilities 9.0, 9.0 and 8.6. */
#include "image/forge.h"
#include "mock_driver.h"
#include "module/cache.h"
#include "module/module.h"
#include "module/scratch.h"
#include "support/harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

enum { CUBIN = MM67_SOURCE_CUBIN, CACHE = MM67_SOURCE_CACHE, PTX = MM67_SOURCE_PTX };
#define HEAD ".version 9.0\n.target sm_75\n"
#define ADD1 "add1 for 90 with 0 registers"

static struct mock *mock;
static mm67_module_options options = {.size = sizeof options};

static void write_ptx(const char *text)
{
    scratch_write("k.ptx", text, strlen(text));
}

static void write_cubin(const char *path, int arch, char suffix)
{
    struct forged cubin = forge_cubin(arch, suffix, 130);
    scratch_write(path, cubin.bytes, cubin.size);
}

static void set_up(void)
{
    scratch_enter();
    write_ptx(HEAD ".entry add1() {}");
}

static void tear_down(void)
{
    ck_assert_int_eq(mock->modules, 0);
    ck_assert_int_eq(mock->contexts, 0);
    scratch_leave();
}

static const char *code_of(const mm67_module *module)
{
    return ((const struct mock_module *)module->handle)->code;
}

static void expect_on(int gpu, const char *path, int source, const char *code, const char *reason)
{
    mm67_module *module;
    mm67_module_info info;
    ck_assert_ok(mm67_module_open(gpu, &module, path, &options));
    ck_assert_ok(mm67_module_query(module, &info, sizeof info));
    ck_assert_msg(info.source == source && strstr(info.reason, reason),
                  "source %d, not %d with \"%s\": %s", info.source, source, reason, info.reason);
    ck_assert_str_eq(code_of(module), code);
    mm67_module_unload(module);
}

static void expect(int source, const char *reason)
{
    expect_on(0, "k", source, ADD1, reason);
}

static void expect_failure(const char *path, mm67_status status, const char *text)
{
    mm67_module *module;
    ck_assert_fails(mm67_module_open(0, &module, path, &options), status, text);
    ck_assert_ptr_null(module);
}

static char last_match[PATH_MAX];

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(last_match, sizeof last_match, "%s", found.gl_pathv[0]);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static const char *only_entry(void)
{
    ck_assert_uint_eq(count_files("cache/*"), 1);
    return last_match;
}

/* ---- Which source ---- */

START_TEST(takes_a_cubin_then_the_cache_then_the_compiler)
{
    write_cubin("k.sm_80.cubin", 80, 0);
    write_cubin("kk.sm_90.cubin", 90, 0);
    expect(PTX, "no cubin fits capability 9.0; the cache had no entry");
    expect(CACHE, "the cache holds");
    expect_on(1, "./k.ptx", CACHE, ADD1, "");
    expect_on(2, "k", CUBIN, "cubin sm_80", "fits capability 8.6");
    write_cubin("k.sm_86.cubin", 86, 0);
    write_cubin("k.sm_89.cubin", 89, 0);
    expect_on(2, "k.ptx", CUBIN, "cubin sm_86", "");
    expect_on(2, "k.sm_80.cubin", CUBIN, "cubin sm_80", "");
    write_cubin("k.cubin", 90, 0);
    expect_on(0, "k", CUBIN, "cubin sm_90", "the sm_90 cubin");
    write_cubin("k.sm_90a.cubin", 90, 'a');
    expect_on(0, "k", CUBIN, "cubin sm_90", "the sm_90a cubin");
    ck_assert_int_eq(mock->compilations, 1);

    options.flags = MM67_MODULE_NO_CUBIN;
    expect(CACHE, "rule out cubins");
    options.flags |= MM67_MODULE_NO_CACHE;
    expect(PTX, "rule out the cache");
}
END_TEST

START_TEST(a_bad_cubin_gives_way_to_the_ptx)
{
    scratch_write("k.sm_90.cubin", forge_cubin(90, 0, 130).bytes, 100);
    expect(PTX, "k.sm_90.cubin: cut or corrupt at offset 100");
    expect_failure("k.sm_90.cubin", MM67_ERROR_FILE, "offset 100");
    write_cubin("k.sm_90.cubin", 80, 0);
    expect(CACHE, "no cubin fits");
    write_cubin("k.sm_90.cubin", 90, 0);
    mock->refusals = 1;
    expect(CACHE, "CUDA error 200");
    mock->refusals = 1;
    expect_failure("k.sm_90.cubin", MM67_ERROR_FILE, "CUDA error 200");
}
END_TEST

START_TEST(failures_name_their_cause)
{
    expect_failure("missing", MM67_ERROR_FILE, "there is no missing.ptx");
    expect_failure(NULL, MM67_ERROR_ARGUMENT, "path");
    write_cubin("old.sm_80.cubin", 80, 0);
    expect_failure("old", MM67_ERROR_NO_IMAGE, "only sm_80");
    expect_failure("old", MM67_ERROR_NO_IMAGE, "--with-cuda-arch=90");
    ck_assert_int_eq(mkfifo("pipe.ptx", 0600), 0);
    expect_failure("pipe", MM67_ERROR_FILE, "pipe.ptx");

    write_ptx(".version 9.1\n.target sm_75\n");
    expect_failure("k", MM67_ERROR_NO_IMAGE, "package 590");
    write_ptx(HEAD "nonsense");
    expect_failure("k", MM67_ERROR_FILE, "\nptxas fatal: no kernel near line 3");
    ck_assert_uint_eq(count_files("cache/*"), 0);

    options.max_registers = 256;
    expect_failure("k", MM67_ERROR_ARGUMENT, "max_registers is 256");
    options = (mm67_module_options){.size = sizeof options, .flags = 8};
    expect_failure("k", MM67_ERROR_ARGUMENT, "flags is 0x8");
    options.size = 0;
    expect_failure("k", MM67_ERROR_ARGUMENT, "size is 0");
}
END_TEST

START_TEST(ptx_from_a_windows_editor_loads)
{
    write_ptx("\xEF\xBB\xBF.version 9.0\r\n.target sm_75\r\n.entry add1() {}\r\n");
    expect(PTX, "");
}
END_TEST

START_TEST(the_cpu_has_no_modules)
{
    mm67_module *module;
    ck_assert_fails(mm67_module_load(test_context(), &module, "k", NULL), MM67_ERROR_NO_DEVICE,
                    "a module needs a GPU");
}
END_TEST

START_TEST(a_launch_reaches_the_driver)
{
    mm67_module *module;
    mm67_function *function;
    void *arguments[1];
    mm67_launch_options launch = {sizeof launch, &module, {7, 0, 3}, {32, 2}, 100000};
    ck_assert_ok(mm67_module_open(0, &module, "k", NULL));
    ck_assert_fails(mm67_module_function(module, "sub1", &function), MM67_ERROR_ARGUMENT,
                    "k.ptx has no kernel named \"sub1\"");
    ck_assert_ok(mm67_module_function(module, "add1", &function));
    ck_assert_int_eq(mock->shared_limit, 232448 - 1024);

    ck_assert_ok(mm67_module_launch(module, function, arguments, &launch));
    const unsigned expected[] = {7, 1, 3, 32, 2, 1, 100000};
    ck_assert(memcmp(mock->launch, expected, sizeof expected) == 0);
    ck_assert(mock->stream == &module && mock->arguments == arguments);
    launch.block[1] = 64;
    ck_assert_fails(mm67_module_launch(module, function, arguments, &launch), MM67_ERROR_ARGUMENT,
                    "32 x 64 x 1 threads");
    launch.shared_bytes = 1ull << 32;
    ck_assert_fails(mm67_module_launch(module, function, arguments, &launch), MM67_ERROR_ARGUMENT,
                    "shared_bytes is 4294967296");
    mm67_module_unload(module);
}
END_TEST

/* ---- The key ---- */

START_TEST(whatever_changes_the_code_changes_the_key)
{
    expect(PTX, "now cached");
    expect_on(2, "k", PTX, "add1 for 86 with 0 registers", "");
    options.max_registers = 32;
    expect_on(0, "k", PTX, "add1 for 90 with 32 registers", "");
    options = (mm67_module_options){.size = sizeof options, .flags = MM67_MODULE_LINE_INFO};
    expect(PTX, "");
    options.flags = 0;

    struct mm67_driver *driver;
    ck_assert_ok(mm67_driver_open((const struct mm67_driver **)&driver));
    ck_assert_ptr_nonnull(strstr(driver->identity, "libcuda.so.1"));
    driver->version += 10;
    expect(PTX, "");
    driver->identity[0] ^= 1;
    expect(PTX, "");
    write_ptx(HEAD ".entry add2() {}");
    expect_on(0, "k", PTX, "add2 for 90 with 0 registers", "");
    ck_assert_uint_eq(count_files("cache/*"), 7);
}
END_TEST

START_TEST(colliding_hashes_do_not_mix_kernels)
{
    struct mm67_key key = {.ptx = "one", .ptx_size = 3, .settings = "sm_90", .hash = 5};
    struct mm67_cache cache;
    struct mm67_file entry;
    const void *cubin;
    ck_assert(mm67_cache_open(&cache) && mm67_cache_store(&cache, &key, "code", 4));
    for (int change = 0; change < 3; change++) {
        key.ptx = change == 1 ? "two" : "one";
        key.settings[3] = change == 2 ? '8' : '9';
        ck_assert_int_eq(mm67_cache_find(&cache, &key, &entry, &cubin), change == 0);
        free(entry.bytes);
    }
    mm67_cache_close(&cache);
}
END_TEST

/* ---- Trouble costs a compilation ---- */

START_TEST(any_corrupt_or_cut_entry_is_replaced)
{
    struct mm67_file sound;
    expect(PTX, "");
    const char *entry = only_entry();
    ck_assert_int_eq(mm67_file_read(&sound, AT_FDCWD, entry, 0, 4096), 0);
    for (size_t at = 0; at < sound.size; at++) {
        sound.bytes[at] ^= 1 << at % 8;
        scratch_write(entry, sound.bytes, at % 5 ? sound.size : at);
        sound.bytes[at] ^= 1 << at % 8;
        expect(PTX, "corrupt");
    }
    free(sound.bytes);
    expect(CACHE, "");
    mock->refusals = 1;
    expect(PTX, "the driver refused");
}
END_TEST

START_TEST(what_others_can_write_is_not_trusted)
{
    struct stat status;
    umask(0);
    expect(PTX, "");
    ck_assert(stat("cache", &status) == 0 && (status.st_mode & 0777) == 0700);
    ck_assert(stat(only_entry(), &status) == 0 && (status.st_mode & 0777) == 0600);

    ck_assert_int_eq(chmod(only_entry(), 0606), 0);
    expect(PTX, "entry was not trusted");
    ck_assert(rename(only_entry(), "moved") == 0 && symlink("../moved", last_match) == 0);
    expect(PTX, "unreadable");
    for (mode_t mode = 0702; mode <= 0720; mode += 016) {
        ck_assert_int_eq(chmod("cache", mode), 0);
        expect(PTX, "is not trusted");
    }
    ck_assert_int_eq(chmod("cache", 0700), 0);
    expect(CACHE, "");
    if (geteuid() == 0 && chown("cache", 1, 1) == 0)
        expect(PTX, "is not trusted");
}
END_TEST

START_TEST(a_cache_that_cannot_be_written_fails_nothing)
{
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    mm67_module *module; /* Check logs to a file, so nothing is asserted under the limit */
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    mm67_status status = mm67_module_open(0, &module, "k", NULL);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_ok(status);
    ck_assert_ptr_nonnull(strstr(module->reason, "could not be cached"));
    mm67_module_unload(module);

    expect(PTX, "now cached");
    ck_assert(unlink(only_entry()) == 0 && mkdir(last_match, 0700) == 0);
    expect(PTX, "could not be cached");
    only_entry(); /* and no draft */

    setenv("MM67_CACHE_DIR", "k.ptx/cache", 1);
    expect(PTX, "cannot be opened");
}
END_TEST

START_TEST(the_directory_follows_the_environment)
{
    char here[PATH_MAX], xdg[PATH_MAX + 8];
    ck_assert_ptr_nonnull(getcwd(here, sizeof here));
    snprintf(xdg, sizeof xdg, "%s/x/y", here);
    setenv("MM67_CACHE_DIR", "", 1);
    setenv("XDG_CACHE_HOME", xdg, 1);
    setenv("HOME", here, 1);
    expect(PTX, "");
    ck_assert_uint_eq(count_files("x/y/mm67/*"), 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    expect(PTX, "");
    ck_assert_uint_eq(count_files(".cache/mm67/*"), 1);
    unsetenv("HOME");
    expect(PTX, "no place for a cache");
}
END_TEST

static void set_age(const char *path, time_t seconds)
{
    time_t then = time(NULL) - seconds;
    ck_assert_int_eq(utime(path, &(struct utimbuf){then, then}), 0);
}

START_TEST(the_longest_unused_entries_make_room)
{
    static const char cubin[1000], draft[] = "cache/00000000000000ff.mm67.1.2";
    struct mm67_key key = {.ptx = "x", .ptx_size = 1};
    struct mm67_cache cache;
    struct mm67_file entry;
    const void *found;
    ck_assert(mm67_cache_open(&cache));
    cache.limit = 3500;
    for (key.hash = 1; key.hash <= 3; key.hash++) {
        char path[64];
        ck_assert(mm67_cache_store(&cache, &key, cubin, sizeof cubin));
        snprintf(path, sizeof path, "cache/%016d.mm67", (int)key.hash);
        set_age(path, 9000 - 1000 * (time_t)key.hash);
    }
    scratch_write("cache/notes", cubin, sizeof cubin);
    scratch_write(draft, cubin, 1);
    set_age("cache/notes", 9000);
    set_age(draft, 1000);

    key.hash = 1;
    ck_assert(mm67_cache_find(&cache, &key, &entry, &found));
    free(entry.bytes);
    key.hash = 4;
    ck_assert(mm67_cache_store(&cache, &key, cubin, sizeof cubin));
    ck_assert_uint_eq(count_files("cache/*[134].mm67") + count_files("cache/notes"), 4);
    ck_assert_uint_eq(count_files("cache/*"), 4);
    cache.limit = 1000;
    ck_assert(!mm67_cache_store(&cache, &key, cubin, sizeof cubin));
    mm67_cache_close(&cache);
}
END_TEST

/* ---- Many at once ---- */

enum { RACERS = 8 };

static void *load_in_thread(void *gpu)
{
    mm67_module *module;
    return mm67_module_open((int)(intptr_t)gpu, &module, "k", &options) == MM67_OK ? module : NULL;
}

START_TEST(threads_and_gpus_of_a_kind_share_one_compilation)
{
    pthread_t threads[RACERS];
    void *modules[RACERS];
    options.flags = _i ? MM67_MODULE_NO_CACHE : 0;
    mock->compile_microseconds = 20000;
    for (intptr_t i = 0; i < RACERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, load_in_thread, (void *)(i % 3)), 0);
    for (int i = 0; i < RACERS; i++)
        ck_assert(pthread_join(threads[i], &modules[i]) == 0 && modules[i]);
    ck_assert_int_eq(mock->compilations, 2);
    for (int i = 0; i < RACERS; i++) {
        ck_assert_str_eq(code_of(modules[i]), i % 3 < 2 ? ADD1 : "add1 for 86 with 0 registers");
        mm67_module_unload(modules[i]);
    }
}
END_TEST

/* Loads and empties the cache until it is killed, and exits at a wrong result or a torn entry. */
static _Noreturn void churn(void)
{
    alarm(60);
    for (;;) {
        mm67_module *module;
        if (mm67_module_open(0, &module, "k", NULL) != MM67_OK ||
            strcmp(code_of(module), ADD1) != 0 || strstr(module->reason, "corrupt"))
            _exit(1);
        if (module->source == CACHE && count_files("cache/*.mm67"))
            unlink(last_match);
        mm67_module_unload(module);
    }
}

START_TEST(processes_may_race_and_be_killed)
{
    pid_t racers[RACERS];
    for (int i = 0; i < RACERS; i++) {
        racers[i] = fork();
        if (racers[i] == 0)
            churn();
        ck_assert_int_gt(racers[i], 0);
    }
    int killed = 0;
    for (int i = 0, status; i < RACERS; i++) {
        usleep(30000);
        kill(racers[i], SIGKILL);
        killed += waitpid(racers[i], &status, 0) > 0 && WIFSIGNALED(status) &&
                  WTERMSIG(status) == SIGKILL;
    }
    ck_assert_int_eq(killed, RACERS);
    mm67_module_unload(load_in_thread(0));
    expect(CACHE, "");
}
END_TEST

START_TEST(a_forked_child_is_told_so)
{
    mm67_module *module = load_in_thread(0), *other;
    mm67_function *function;
    int status;
    pid_t child = fork();
    if (child == 0) {
        bool told = mm67_module_open(0, &other, "k", NULL) == MM67_ERROR_FORKED &&
                    mm67_module_function(module, "add1", &function) == MM67_ERROR_FORKED;
        mm67_module_unload(module);
        _exit(told && mock->modules == 1 ? 0 : 1);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    mm67_module_unload(module);
}
END_TEST

int main(void)
{
    /* Once it is loaded, its soname answers the library's own dlopen(). */
    char *path = realpath("tests/module/mock/libcuda.so.1", NULL);
    void *driver = path ? dlopen(path, RTLD_NOW) : NULL;
    free(path);
    if (!driver || !(mock = dlsym(driver, "mock"))) {
        printf("cannot load the mock driver; run this from the top of the build\n");
        return TEST_FAIL;
    }
    setenv("CK_FORK", "yes", 1); /* each test needs a driver that has not started */

    Suite *suite = suite_create("loader");
    TCase *tcase = test_add_tcase(suite, "loader");
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, takes_a_cubin_then_the_cache_then_the_compiler);
    tcase_add_test(tcase, a_bad_cubin_gives_way_to_the_ptx);
    tcase_add_test(tcase, failures_name_their_cause);
    tcase_add_test(tcase, ptx_from_a_windows_editor_loads);
    tcase_add_test(tcase, the_cpu_has_no_modules);
    tcase_add_test(tcase, a_launch_reaches_the_driver);
    tcase_add_test(tcase, whatever_changes_the_code_changes_the_key);
    tcase_add_test(tcase, colliding_hashes_do_not_mix_kernels);
    tcase_add_test(tcase, any_corrupt_or_cut_entry_is_replaced);
    tcase_add_test(tcase, what_others_can_write_is_not_trusted);
    tcase_add_test(tcase, a_cache_that_cannot_be_written_fails_nothing);
    tcase_add_test(tcase, the_directory_follows_the_environment);
    tcase_add_test(tcase, the_longest_unused_entries_make_room);
    tcase_add_loop_test(tcase, threads_and_gpus_of_a_kind_share_one_compilation, 0, 2);
    tcase_add_test(tcase, processes_may_race_and_be_killed);
    tcase_add_test(tcase, a_forked_child_is_told_so);
    return test_run(suite);
}
