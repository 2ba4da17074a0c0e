#include "tune/predict.h"

#include "bench/util.h"
#include "cli.h"
#include "kernels/common/fitted.h"
#include "kernels/multistage/policy.h"
#include "kernels/sm90/fitted.h"
#include "kernels/small_batched/fitted.h"
#include "tune/configs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    SM90 = sizeof mm67_sm90_fitted / sizeof(double),
    COMMON = sizeof mm67_common_fitted / sizeof(double),
    SMALL_BATCHED = sizeof mm67_small_batched_fitted / sizeof(double)
};
enum { MOST_CONSTANTS = SM90 + COMMON + SMALL_BATCHED + MM67_MAX_KERNELS };

/* In the order of fit.py's files, and of each. Returns their number. */
static size_t find_constants(double *places[MOST_CONSTANTS])
{
    size_t count = 0;
    for (int i = 0; i < SM90; i++)
        places[count++] = (double *)&mm67_sm90_fitted + i;
    for (int i = 0; i < COMMON; i++)
        places[count++] = (double *)&mm67_common_fitted + i;
    for (int i = 0; i < SMALL_BATCHED; i++)
        places[count++] = (double *)&mm67_small_batched_fitted + i;
    for (int i = 0; i < mm67_multistage_family.count; i++) {
        struct mm67_multistage_tile *tile = (void *)mm67_multistage_family.kernels[i].variant;
        if (places[count - 1] != &tile->efficiency) /* F16 and BF16 share one */
            places[count++] = &tile->efficiency;
    }
    return count;
}

/* A config whose kernel is gone keeps its place, and matches none. */
static bool read_configs(struct tune_race *race, char *line, const struct mm67_target *target)
{
    for (char *rest, *field = strtok_r(line, " \t\r\n", &rest); field;
         field = strtok_r(NULL, " \t\r\n", &rest)) {
        char *const equals = strchr(field, '=');
        if (!equals)
            continue;
        if (race->count == TUNE_MOST_CONFIGS)
            return false;
        *equals = '\0';
        struct mm67_config *config = &race->configs[race->count++];
        if (mm67_config_parse(config, target, field) != MM67_OK)
            config->kernel = NULL;
    }
    return true;
}

static int read_races(struct tune_race *races, const struct bench_shapes *shapes, const char *path,
                      const struct mm67_target *target)
{
    FILE *file = fopen(path, "r");
    char line[4096];
    size_t count = 0;
    bool ok = true;

    if (!file)
        return cli_fail(CLI_EXIT_USAGE, "cannot open %s: %s", path, strerror(errno));
    while (ok && fgets(line, sizeof line, file))
        if (strchr(line, '=') && line[0] != '#') {
            ok = count < shapes->count && tune_is_fitted(&shapes->items[count]) &&
                 tune_race_init(&races[count], &shapes->items[count]) &&
                 read_configs(&races[count], line, target);
            count++;
        }
    fclose(file);
    return ok && count == shapes->count ? CLI_EXIT_OK
                                        : cli_fail(CLI_EXIT_USAGE,
                                                   "%s is not the output of tune time, whose rows "
                                                   "end in up to %d of CONFIG=MICROSECONDS",
                                                   path, TUNE_MOST_CONFIGS);
}

static bool answer(const double *values, size_t count)
{
    printf("%zu\n", count);
    fwrite(values, sizeof *values, count, stdout);
    return cli_flush_stdout() == 0;
}

static bool converse(struct tune_race *races, size_t race_count, const struct mm67_target *target)
{
    double *places[MOST_CONSTANTS], constants[MOST_CONSTANTS];
    double *times = bench_resize(NULL, race_count * TUNE_MOST_CONFIGS + 1, sizeof *times);
    const size_t count = find_constants(places);

    for (size_t i = 0; i < count; i++)
        constants[i] = *places[i];
    bool ok = answer(constants, count);
    while (ok && fread(constants, sizeof *constants, count, stdin) == count) {
        double *next = times;
        for (size_t i = 0; i < count; i++)
            *places[i] = constants[i];
        for (struct tune_race *race = races; race < races + race_count; next += race++->count) {
            tune_race_predict(race, target);
            memcpy(next, race->us, (size_t)race->count * sizeof *next);
        }
        ok = answer(times, (size_t)(next - times));
    }
    free(times);
    return ok;
}

int tune_predict(const struct bench_shapes *shapes, const char *path,
                 const struct mm67_target *target)
{
    struct tune_race *races = bench_resize(NULL, shapes->count + 1, sizeof *races);
    int code = read_races(races, shapes, path, target);

    if (code == CLI_EXIT_OK && !converse(races, shapes->count, target))
        code = CLI_EXIT_FAILED;
    free(races);
    return code;
}
