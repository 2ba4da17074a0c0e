/* Every way to run every Hopper kernel, whatever the cost model thinks of it. A model that draws
 * lots takes its place, and favours each way in turn. */
#include "device/launch.h"
#include "gpu/seats.h"
#include "plan/repack.h"
#include "plan/sm90.h"
#include "support/harness.h"
#include "support/product.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

extern const struct mm67_family mm67_sm90_family, mm67_sm90_swapped_family,
    mm67_sm90_shifting_family;

enum way {
    LARGE_MULTICAST,
    PAIRED,
    SHARED_TILES,
    SLICES,
    LAYERS,
    LAYERS_OF_SLICES,
    FOOT,
    WHOLE,
    LAG,
    PLAIN,
    PLAIN_WIDE,
    PLAIN_UNALIGNED,
    SEATS,
    OTHER_SEATS,
    SEATED_SLICES,
    WAYS
};
static const char *const way_names[WAYS] = {
    "large multicast", "paired blocks",       "shared tiles",    "slices",
    "layers",          "layers of slices",    "a foot",          "whole tiles",
    "a lag",           "a plain C",           "a plain, wide C", "a plain, unaligned C",
    "seats",           "seats on a busy GPU", "seated slices"};
enum { DRAWS = 2, PLAIN_DRAWS = 6, MOST_FOOT_DRAWS = 1000, HANG_SECONDS = 60 };

static enum way favoured;
static uint64_t trial;
static struct mm67_sm90_config launched;
static bool card_has_seats, was_crowded;
static unsigned plain_layouts; /* an alternator's: bit 2 * (buffers hold strips) + buffers - 1 */
static int copied_strips;   /* products in which an alternator copied more than its last tile so */
static int launched_layout; /* bits 0 and 1: the kernel's A and B are MN-major */

static bool goes(const struct mm67_sm90_config *c, enum way way)
{
    const bool whole =
        !c->schedule.foot.rows && !c->schedule.stream_k_share && !c->splits && c->cluster.k == 1;
    const bool ways[WAYS] = {[LARGE_MULTICAST] = c->cluster.m * c->cluster.n > 2,
                             [PAIRED] = c->residents > 1,
                             [SHARED_TILES] = c->schedule.stream_k_share > 0,
                             [SLICES] = c->cluster.k == 1 && c->splits > 1,
                             [LAYERS] = c->cluster.k > 1 && !c->splits,
                             [LAYERS_OF_SLICES] = c->cluster.k > 1 && c->splits > 1,
                             [FOOT] = c->schedule.foot.rows > 0,
                             [LAG] =
                                 c->stagger > 0 && c->schedule.k_blocks > (uint32_t)c->stagger + 1,
                             [SEATS] = c->seated,
                             [OTHER_SEATS] = c->seated,
                             [SEATED_SLICES] = c->seated && c->splits > 1,
                             [PLAIN] = whole,
                             [PLAIN_WIDE] = whole,
                             [PLAIN_UNALIGNED] = whole,
                             [WHOLE] = whole};
    return ways[way];
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
__typeof__(mm67_sm90_time) __wrap_mm67_sm90_time;
double __wrap_mm67_sm90_time(const struct mm67_kernel *kernel, const struct mm67_problem *p,
                             const struct mm67_target *target, const struct mm67_sm90_config *c,
                             double enough)
{
    (void)kernel, (void)target, (void)enough;
    const int64_t facts[] = {p->m,
                             c->cluster.m,
                             c->cluster.n,
                             c->cluster.k,
                             c->splits,
                             c->residents,
                             c->schedule.stream_k_share};
    uint64_t state = trial;
    for (int i = 0; i < TEST_COUNT(facts); i++)
        state = test_random(&state) + (uint64_t)facts[i];
    return !goes(c, favoured) + test_random_uniform(&state);
}

__typeof__(mm67_sm90_launch) __wrap_mm67_sm90_launch, __real_mm67_sm90_launch;
mm67_status __wrap_mm67_sm90_launch(const struct mm67_kernel *kernel, const struct mm67_call *call,
                                    const struct mm67_sm90_config *config)
{
    const struct mm67_problem p = mm67_sm90_orient(call->problem, config->swapped);
    const struct mm67_input a = mm67_input_a(&p), b = mm67_input_b(&p);
    launched_layout = mm67_layout_of(&a, false).mn_major + 2 * mm67_layout_of(&b, false).mn_major;
    launched = *config;
    const bool by_strips = config->buffer_bytes > MM67_SM90_BUFFER_BYTES;
    if (favoured == PLAIN && ((const struct mm67_sm90_variant *)kernel->variant)->alternates &&
        mm67_sm90_packs(&p))
        plain_layouts |= 1u << (2 * by_strips + config->buffers - 1);
    copied_strips += by_strips && !mm67_sm90_c_is_aligned(&p) &&
                     config->schedule.dp_tiles > config->schedule.clusters;
    card_has_seats = mm67_sm90_has_seats(call->target);
    const bool crowds =
        config->seated && (favoured == OTHER_SEATS || (favoured == SEATED_SLICES && trial % 2));
    if (crowds && !occupy_sms(1 + (int)(trial * 37 % 120)))
        return MM67_ERROR_DEVICE;
    const mm67_status status = __real_mm67_sm90_launch(kernel, call, config);
    was_crowded = crowds && vacate_sms_after(call->stream);
    return status;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static int64_t between(uint64_t *state, int64_t least, int64_t most)
{
    return least + test_random_below(state, most - least + 1);
}

/* Layouts, an output type and an epilogue, which the swapped kernels have no choice of. */
static void vary(struct test_case *spec, uint64_t *state)
{
    spec->a.col_major = between(state, 0, 1);
    spec->b.col_major = between(state, 0, 1);
    spec->c.offset = between(state, 0, 3) == 0;
    if (mm67_type_size(spec->type) == 2 && between(state, 0, 2) == 0)
        spec->c_type = MM67_F32;
    if (spec->type != MM67_I8 && between(state, 0, 2) == 0) {
        spec->bias.extent = TEST_PER_COL;
        spec->row_scale.extent = TEST_PER_ROW;
        spec->activation = MM67_ACTIVATION_RELU;
    }
}

static int trimmed_widths(const struct mm67_kernel *row)
{
    return (row->tile_n - MM67_SM90_LEAST_TRIMMED(row->tile_n)) / MM67_SM90_TRIM;
}

/* A few waves on a few SMs. Half of the time, tiles of some trimmed width just fill the last. */
static void size_for_a_foot(struct test_case *spec, const struct mm67_kernel *row, uint64_t *state)
{
    const int64_t rows = between(state, 1, 4), columns = between(state, 2, 4);
    const int64_t width = row->tile_n - MM67_SM90_TRIM * between(state, 1, trimmed_widths(row));
    spec->m = rows * row->tile_m - between(state, 0, row->tile_m - 2);
    spec->n = columns * (between(state, 0, 1) * row->tile_n + width) - between(state, 0, 16);
    spec->n = between(state, 0, 1) ? spec->n : mm67_round_up(spec->n, MM67_SM90_ROW_GROUP);
    spec->k = between(state, 1, (between(state, 0, 3) ? 6 : 48) * (int64_t)row->tile_k);
    spec->batch = 1;
    spec->max_sms = (int32_t)(between(state, 0, 1) ? rows * columns : between(state, 2, 12));
}

/* From under one wave to three, with few rows or with all; k may end within the ring. */
static void size_for_seats(struct test_case *spec, const struct mm67_kernel *row, uint64_t *state)
{
    const bool tall = between(state, 0, 1) || (row->tile_m == MM67_SM90_MAX_ROWS && trial % 2);
    spec->m =
        tall ? between(state, 1, 3) * row->tile_m - between(state, 0, 15) : between(state, 2, 20);
    const int64_t tiles = mm67_ceil_div(spec->m, row->tile_m) * mm67_ceil_div(spec->n, row->tile_n);
    spec->batch = mm67_ceil_div(between(state, 70, between(state, 0, 1) ? 128 : 400), tiles);
    spec->k = between(state, 1, (tall && between(state, 0, 3) ? 2 : 12) * (int64_t)row->tile_k);
}

/* What an alternator finishes without its general epilogue. */
static void streamline(struct test_case *spec)
{
    spec->n = mm67_round_up(spec->n, MM67_SM90_ROW_GROUP);
    spec->beta = 0;
    spec->bias.extent = TEST_PER_COL;
    spec->activation = MM67_ACTIVATION_SILU;
}

static bool favours_plain(void)
{
    return favoured == PLAIN || favoured == PLAIN_WIDE || favoured == PLAIN_UNALIGNED;
}

/* Sums that are stored as they are, by blocks with a tile or several. The length of k decides on
 * the pauses and the buffers. Few rows and a short k give the smallest ring. */
static void make_plain(struct test_case *spec, uint64_t *state, int32_t step)
{
    static const int64_t most_steps[] = {4, 12, 40};
    const bool tiny = between(state, 0, 3) == 0;
    const int64_t most = tiny ? 1 : most_steps[between(state, 0, TEST_COUNT(most_steps) - 1)];
    spec->m = tiny ? between(state, 2, 16) : spec->m;
    if (favoured == PLAIN_UNALIGNED) {
        spec->c.pad = (int)between(state, 0, 7);
        spec->c.offset = (int)between(state, !spec->c.pad, 7);
    } else {
        spec->n = mm67_round_up(spec->n, MM67_SM90_ROW_GROUP);
    }
    spec->k = between(state, 1, most * step);
    spec->batch = between(state, 1, 3);
    spec->max_sms = (int32_t)between(state, 1, 3);
    spec->beta = 0;
    spec->a.col_major = between(state, 0, 1);
    spec->b.col_major = between(state, 0, 1);
    if (favoured == PLAIN_WIDE && mm67_type_size(spec->type) == 2)
        spec->c_type = MM67_F32;
}

/* A, B or both, with any pitch. A batch's matrices then lie whole 16 bytes apart only by chance. */
static void misalign(struct test_case *spec, const struct mm67_kernel *row, uint64_t *state)
{
    struct test_layout *const layouts[] = {&spec->a, &spec->b};
    const int64_t operands = between(state, 1, row->tile_n > MM67_SM90_MOST_REALIGNED ? 1 : 3);
    for (int i = 0; i < TEST_COUNT(layouts); i++)
        if (operands >> i & 1) {
            layouts[i]->pad = (int)between(state, 0, 7);
            layouts[i]->offset = (int)between(state, !layouts[i]->pad, 7);
        }
    if (between(state, 0, 1)) /* which shows if rows of the next matrix are not cleared */
        spec->data = TEST_NONFINITE;
    spec->m = mm67_max(spec->m, MM67_SM90_CLASSES);
    spec->n = mm67_max(spec->n, MM67_SM90_CLASSES);
    spec->k = mm67_max(spec->k, MM67_SM90_CLASSES);
}

/* Pairs need many tiles, and the ways that cut k need few. */
static struct test_case draw_case(const struct mm67_kernel *row)
{
    const struct mm67_sm90_variant *variant = row->variant;
    const int64_t side = favoured == LARGE_MULTICAST ? 4 : 2,
                  k_blocks = favoured <= PAIRED ? 4 : 40;
    uint64_t state = trial;
    struct test_case spec = {.kernel = row->name,
                             .type = (mm67_type)__builtin_ctz(row->types),
                             .precision = row->precision,
                             .alpha = 1,
                             .seed = trial,
                             .a.align = 16,
                             .b.align = 16,
                             .c.align = 16,
                             .workspace = true};
    spec.m = between(&state, 2, side * row->tile_m);
    spec.n = between(&state, 2, side * row->tile_n);
    spec.n = between(&state, 0, 1) ? spec.n : mm67_round_up(spec.n, MM67_SM90_ROW_GROUP);
    spec.k = between(&state, k_blocks * row->tile_k / 4, k_blocks * row->tile_k);
    spec.batch =
        favoured == PAIRED && row->tile_m == MM67_SM90_GROUP_ROWS ? 300 : between(&state, 1, 2);
    spec.a.shared = spec.batch > 2;
    spec.beta = between(&state, 0, 3) == 0;
    if (favoured == SHARED_TILES && between(&state, 0, 1))
        spec.max_sms = (int32_t)between(&state, 3, 7);
    if (favoured == LAG) {
        spec.m += 2 * row->tile_m;
        spec.n += 2 * row->tile_n;
        spec.k += between(&state, 0, 32 * (int64_t)row->tile_k);
        spec.max_sms = (int32_t)between(&state, 2, 8);
    }
    if (favoured == SEATS || favoured == OTHER_SEATS)
        size_for_seats(&spec, row, &state);
    if (favoured == SEATED_SLICES)
        spec.k = between(&state, 140, 200) * row->tile_k - between(&state, 0, 8);
    if (favoured == FOOT)
        size_for_a_foot(&spec, row, &state);
    if (favoured == OTHER_SEATS && variant->alternates && spec.type != MM67_I8 && trial % 2)
        streamline(&spec);
    else if (!variant->swapped && favours_plain())
        make_plain(&spec, &state, row->tile_k);
    else if (!variant->swapped)
        vary(&spec, &state);
    if (variant->shifts)
        misalign(&spec, row, &state);
    if (spec.max_sms)
        spec.max_sms = (int32_t)mm67_max(spec.max_sms, mm67_sm90_least_cluster_m(row));
    return spec;
}

static bool is_right(struct test_product *p, const struct test_case *spec)
{
    alarm(HANG_SECONDS);
    const bool ran = test_product_place(p, spec) == MM67_OK && test_product_fill(p) == MM67_OK &&
                     test_product_run(p) == MM67_OK && test_product_fetch(p) == MM67_OK;
    if (ran && test_product_verify(p, stdout))
        return true;
    printf("FAIL trial %" PRIu64 ", %s with %s: ", trial, spec->kernel, way_names[favoured]);
    test_product_describe(p, stdout);
    printf("\n  %s\n", ran ? "wrong result" : mm67_last_error());
    return false;
}

static bool has_the_same_bits(struct test_product *p, const struct test_case *spec, enum way other)
{
    unsigned char *const first = test_copy_of_c(p);
    const enum way way = favoured;
    favoured = other;
    const bool same =
        is_right(p, spec) && goes(&launched, other) && memcmp(first, p->c.after, p->c.bytes) == 0;
    favoured = way;
    if (!same)
        printf("FAIL trial %" PRIu64 ", %s: other bits with %s than with %s\n", trial, spec->kernel,
               way_names[way], way_names[other]);
    free(first);
    return same;
}

/* Each width of a trimmed tile has a main loop for each layout, and all must be reached. */
static bool run_feet(struct test_product *p, const struct mm67_kernel *row, int *reached)
{
    const struct mm67_sm90_variant *variant = row->variant;
    const int layouts = variant->k_major_only ? 1 : 4;
    uint32_t missing = (1u << layouts * trimmed_widths(row)) - 1;
    for (int i = 0; i < MOST_FOOT_DRAWS && missing; i++, trial++) {
        struct test_case spec = draw_case(row);
        spec.data = TEST_NORMAL;
        if (!is_right(p, &spec))
            return false;
        if (!goes(&launched, FOOT))
            continue;
        const int width = (row->tile_n - (int)launched.schedule.foot.cols) / MM67_SM90_TRIM - 1;
        missing &= ~(1u << (layouts * width + launched_layout));
        ++*reached;
        if (!has_the_same_bits(p, &spec, WHOLE))
            return false;
    }
    if (missing)
        printf("FAIL: %s never ran its trimmed loops %#x\n", row->name, missing);
    return !missing;
}

static bool run_family(struct test_product *p, const struct mm67_family *family, int reached[WAYS])
{
    for (int i = 0; i < family->count * WAYS; i++) {
        const struct mm67_kernel *row = &family->kernels[i / WAYS];
        const struct mm67_sm90_variant *variant = row->variant;
        favoured = i % WAYS;
        if (favoured == FOOT && variant->trims && !run_feet(p, row, &reached[FOOT]))
            return false;
        const int draws = favours_plain() ? PLAIN_DRAWS : DRAWS;
        for (int draw = 0; favoured != FOOT && draw < draws; draw++, trial++) {
            struct test_case spec = draw_case(row);
            const bool compares = favoured == OTHER_SEATS && draw == 0;
            spec.data =
                compares || spec.activation == MM67_ACTIVATION_SILU ? TEST_NORMAL : spec.data;
            if (!is_right(p, &spec))
                return false;
            reached[favoured] += favoured == OTHER_SEATS ? was_crowded : goes(&launched, favoured);
            if (compares && was_crowded && !has_the_same_bits(p, &spec, SEATS))
                return false;
        }
    }
    return true;
}

/* It takes a batch several times the size of L2, so one kernel stands for all. */
static bool run_relay(struct test_product *p)
{
    const struct test_case spec = {.kernel = "sm90_bf16_64x64x64",
                                   .type = MM67_BF16,
                                   .m = 64,
                                   .n = 64,
                                   .k = 64,
                                   .batch = 8191,
                                   .alpha = 1};
    favoured = PAIRED;
    if (!is_right(p, &spec))
        return false;
    if (!launched.relayed)
        puts("FAIL: a long batch of small matrices is not relayed");
    return launched.relayed;
}

static int run_ways(mm67_context *ctx)
{
    struct test_product p = {.ctx = ctx};
    int reached[WAYS] = {0}, realigned[WAYS] = {0};
    trial = 0;
    alarm(HANG_SECONDS);
    bool passed = ledgers_give_each_seat_once() && run_relay(&p) &&
                  run_family(&p, &mm67_sm90_family, reached) &&
                  run_family(&p, &mm67_sm90_swapped_family, reached) &&
                  run_family(&p, &mm67_sm90_shifting_family, realigned);
    test_product_release(&p);
    for (enum way way = 0; way < WAYS; way++) {
        printf("%s: %d products, and %d with shifting\n", way_names[way], reached[way],
               realigned[way]);
        passed &= realigned[way] > 0 || way == PAIRED || way == FOOT || way >= SEATS;
        passed &= reached[way] > 0 || (way >= SEATS && !card_has_seats);
    }
    printf("the alternators' four layouts of buffers: %#x\n", plain_layouts);
    printf("alternators that copied strips: %d products\n", copied_strips);
    return passed && plain_layouts == 0xf && copied_strips > 0 ? TEST_PASS : TEST_FAIL;
}

static int run_on(int device, void *unused)
{
    (void)unused;
    mm67_context *ctx;
    mm67_kernel_info info;
    if (mm67_context_create(&ctx, device) != MM67_OK) {
        printf("FAIL: %s\n", mm67_last_error());
        return TEST_FAIL;
    }
    int result = TEST_SKIP;
    const char *name = mm67_sm90_family.kernels->name;
    if (mm67_kernel_query(ctx, name, &info, sizeof info) == MM67_ERROR_UNSUPPORTED)
        printf("SKIP: %s\n", mm67_last_error());
    else
        result = cudaSetDevice(device) == cudaSuccess ? run_ways(ctx) : TEST_FAIL;
    mm67_context_destroy(ctx);
    return result;
}

int main(void)
{
    return test_each_gpu(run_on, NULL);
}
