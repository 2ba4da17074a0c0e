/* Each kind of config of each kernel, whatever the cost models think of it. Products are drawn
 * until the family lists such a config for one, and that is passed in as text. */
#include "gpu/fixture.h"
#include "kernels/multistage/policy.h"
#include "kernels/sm90/policy.h"
#include "kernels/small_batched/policy.h"
#include "plan/config.h"
#include "plan/placeholder.h"
#include "plan/select.h"
#include "plan/table.h"

/* ---- Products ---- */

struct draw {
    const struct mm67_kernel *kernel;
    uint64_t state;
    struct test_case spec;
};

static int between(struct draw *d, int64_t least, int64_t most)
{
    return (int)(least + test_random_below(&d->state, most - least + 1));
}

static bool one_in(struct draw *d, int odds)
{
    return between(d, 1, odds) == 1;
}

static bool is_hopper(const struct mm67_kernel *kernel)
{
    return kernel->family == &mm67_sm90_family;
}

static bool is_grouped(const struct mm67_kernel *kernel)
{
    return kernel->family == &mm67_sm90_grouped_family;
}

static const struct mm67_sm90_parts *parts_of(const struct mm67_kernel *kernel)
{
    return kernel->variant;
}

static void round_n(struct draw *d)
{
    d->spec.n = mm67_round_up(d->spec.n, MM67_SM90_ROW_GROUP);
}

/* Up to so many tiles along m and n, and so many k blocks. */
static void draw_sizes(struct draw *d, int64_t tiles, int64_t k_blocks)
{
    d->spec.m = between(d, 2, mm67_max(tiles * d->kernel->tile_m, 2));
    d->spec.n = between(d, 2, tiles * d->kernel->tile_n);
    d->spec.k = between(d, k_blocks * d->kernel->tile_k / 4, k_blocks * d->kernel->tile_k);
    d->spec.batch = between(d, 1, 2);
    d->spec.a.col_major = one_in(d, 2);
    d->spec.b.col_major = one_in(d, 2);
    if (one_in(d, 2))
        round_n(d);
}

static void draw_epilogue(struct draw *d)
{
    struct test_case *spec = &d->spec;
    spec->beta = one_in(d, 4);
    spec->c.offset = one_in(d, 4);
    if (mm67_type_size(spec->type) == 2 && one_in(d, 3))
        spec->c_type = MM67_F32;
    if (spec->type != MM67_I8 && one_in(d, 3)) {
        spec->bias.extent = TEST_PER_COL;
        spec->row_scale.extent = TEST_PER_ROW;
        spec->activation = MM67_ACTIVATION_RELU;
    }
}

static void draw_wide(struct draw *d)
{
    draw_sizes(d, 4, 4);
    draw_epilogue(d);
}

static void draw_deep(struct draw *d)
{
    draw_sizes(d, 2, 40);
    draw_epilogue(d);
}

static void draw_partial_wave(struct draw *d)
{
    draw_deep(d);
    d->spec.max_sms = one_in(d, 2) ? between(d, 3, 7) : 0;
}

static void draw_several_waves(struct draw *d)
{
    draw_deep(d);
    d->spec.m += 2 * d->kernel->tile_m;
    d->spec.n += 2 * d->kernel->tile_n;
    d->spec.max_sms = between(d, 2, 8);
}

static void draw_many_tiles(struct draw *d)
{
    draw_sizes(d, 1, 4);
    draw_epilogue(d);
    d->spec.batch = between(d, 280, 400);
    d->spec.a.shared = one_in(d, 2);
}

static void draw_for_swap(struct draw *d)
{
    draw_sizes(d, 3, one_in(d, 2) ? 4 : 20);
    round_n(d);
    d->spec.c_type = mm67_type_size(d->spec.type) == 1 ? MM67_BF16 : d->spec.type;
    d->spec.max_sms = between(d, 0, 6);
    d->spec.bias.extent = one_in(d, 3) ? TEST_PER_COL : TEST_ABSENT;
}

/* Accumulators that are stored as they are, by blocks with a tile or several. The length of k
 * decides on the pauses and the buffers. Few rows and a short k give the smallest ring. */
static void draw_plain(struct draw *d)
{
    static const int64_t k_blocks[] = {1, 4, 12, 40};
    const int64_t most = k_blocks[between(d, 0, TEST_COUNT(k_blocks) - 1)];
    draw_sizes(d, 2, most);
    round_n(d);
    d->spec.m = most == 1 ? between(d, 2, 16) : d->spec.m;
    d->spec.batch = between(d, 1, 3);
    d->spec.max_sms = between(d, 1, 3);
}

static void draw_rounded(struct draw *d)
{
    draw_plain(d);
    d->spec.c_type = MM67_BF16;
}

static void draw_plain_wide(struct draw *d)
{
    draw_plain(d);
    d->spec.c_type = mm67_type_size(d->spec.type) == 2 ? MM67_F32 : 0;
}

static void misalign(struct draw *d, struct test_layout *layout)
{
    layout->pad = between(d, 0, 7);
    layout->offset = between(d, !layout->pad, 7);
}

static void draw_plain_unaligned(struct draw *d)
{
    draw_plain(d);
    d->spec.n -= between(d, 0, MM67_SM90_ROW_GROUP - 2);
    misalign(d, &d->spec.c);
}

/* Its halves are whole blocks of scales, so that any tile can gate. */
static void draw_gated(struct draw *d)
{
    draw_deep(d);
    d->spec.n = INT64_C(2) * MM67_SCALE_BLOCK * between(d, 1, 3);
    d->spec.b.col_major = true;
    d->spec.c_type = d->spec.type == MM67_I8 ? MM67_BF16 : d->spec.c_type;
    d->spec.flags = MM67_FLAG_GATED;
    d->spec.beta = 0;
}

/* With a k that is long enough to share. */
static void draw_groups(struct draw *d)
{
    draw_partial_wave(d);
    d->spec.k += INT64_C(24) * d->kernel->tile_k;
    d->spec.m *= 2;
    d->spec.batch = between(d, 2, 5);
    d->spec.routing = one_in(d, 3) ? TEST_WILD : TEST_UNEVEN;
}

static void draw_many_groups(struct draw *d)
{
    draw_sizes(d, 2, 4);
    draw_epilogue(d);
    d->spec.m = between(d, 400, 900);
    d->spec.batch = between(d, 150, 300);
    d->spec.routing = TEST_UNEVEN;
}

/* What a ping-pong consumer finishes without its general epilogue. */
static void draw_layer(struct draw *d)
{
    draw_plain(d);
    d->spec.data = TEST_NORMAL;
    d->spec.bias.extent = TEST_PER_COL;
    d->spec.activation = MM67_ACTIVATION_SILU;
}

/* A batch several times the size of L2. */
static void draw_long_batch(struct draw *d)
{
    d->spec.m = d->spec.n = d->spec.k = 64;
    d->spec.batch = 8191;
}

/* A B that L2 does not keep, beside a whole raster group and part of another. */
static void draw_large_b(struct draw *d)
{
    d->spec.m = d->kernel->tile_m *
                between(d, MM67_MULTISTAGE_RASTER_GROUP + 2, 2 * MM67_MULTISTAGE_RASTER_GROUP - 1);
    d->spec.k = 1024;
    d->spec.n = target_of(test_context())->l2_bytes / 4 / (int64_t)sizeof(float) / d->spec.k + 1;
}

static void draw_small_matrices(struct draw *d)
{
    draw_sizes(d, 1, 4);
    draw_epilogue(d);
    d->spec.m = between(d, 2, 300);
    d->spec.n = between(d, 2, one_in(d, 2) ? 40 : 300);
    d->spec.batch = between(d, 1, 9);
    d->spec.a.align = d->spec.b.align = d->spec.c.align = one_in(d, 2) ? 16 : 0;
}

static void draw_tiny_matrices(struct draw *d)
{
    draw_small_matrices(d);
    d->spec.m = between(d, 1, one_in(d, 2) ? 4 : 40);
    d->spec.n = between(d, 1, one_in(d, 2) ? 4 : 40);
    d->spec.batch = between(d, 2, 500);
}

/* A realigning loader needs A or B to be unaligned. NaN shows if it leaves in rows of the next
 * matrix. */
static void suit_realign(struct draw *d)
{
    const int operands = between(d, 1, 3);
    if (operands & 1)
        misalign(d, &d->spec.a);
    if (operands & 2)
        misalign(d, &d->spec.b);
    if (one_in(d, 2))
        d->spec.data = TEST_NONFINITE;
}

/* ---- Kinds of config ---- */

/* A config, and what follows from it. */
struct trial {
    struct mm67_config config;
    struct mm67_product x;        /* that the kernel sees */
    struct mm67_sm90_setup setup; /* of a Hopper kernel */
};

static bool is_whole(const struct trial *t)
{
    return !t->config.stream_k && !t->config.split_k && t->config.cluster_k == 1;
}

static bool multicasts_in_pairs(const struct trial *t)
{
    return t->config.cluster_m * t->config.cluster_n == 2;
}

static bool multicasts_widely(const struct trial *t)
{
    return t->config.cluster_m * t->config.cluster_n > 2;
}

static bool swaps(const struct trial *t)
{
    return t->config.swap_ab;
}

static bool stores_by_rows(const struct trial *t)
{
    return !swaps(t);
}

static bool shares_sms(const struct trial *t)
{
    return t->config.ctas_per_sm > 1;
}

static bool streams_k_evenly(const struct trial *t)
{
    return t->config.stream_k == 1;
}

static bool streams_k_in_parts(const struct trial *t)
{
    return t->config.stream_k > 1;
}

static bool splits_k(const struct trial *t)
{
    return t->config.split_k > 1 && t->config.cluster_k == 1;
}

static bool splits_k_in_clusters(const struct trial *t)
{
    return !t->config.split_k && t->config.cluster_k > 1;
}

static bool splits_k_both_ways(const struct trial *t)
{
    return t->config.split_k > 1 && t->config.cluster_k > 1;
}

static bool staggers(const struct trial *t)
{
    return t->setup.stagger > 0 && t->setup.schedule.k_blocks > (uint32_t)t->setup.stagger + 1;
}

static bool has_buffers(const struct trial *t, int count, bool by_strips)
{
    return mm67_sm90_packs(&t->x) && t->setup.buffers == count &&
           (t->setup.buffer_bytes > MM67_SM90_BUFFER_BYTES) == by_strips;
}

static bool buffers_a_piece(const struct trial *t)
{
    return has_buffers(t, 1, false);
}

static bool buffers_two_pieces(const struct trial *t)
{
    return has_buffers(t, 2, false);
}

static bool buffers_a_strip(const struct trial *t)
{
    return has_buffers(t, 1, true);
}

static bool buffers_two_strips(const struct trial *t)
{
    return has_buffers(t, 2, true);
}

/* Of more than its last tile. */
static bool copies_strips(const struct trial *t)
{
    return t->setup.buffer_bytes > MM67_SM90_BUFFER_BYTES && !t->x.c.aligned &&
           t->setup.schedule.dp_tiles > t->setup.schedule.clusters;
}

static bool gates_with_multicast(const struct trial *t)
{
    return t->setup.gated && t->config.cluster_m * t->config.cluster_n > 1;
}

static bool gates_after_cutting_k(const struct trial *t)
{
    return t->setup.gated && !is_whole(t);
}

static bool is_not_persistent(const struct trial *t)
{
    struct mm67_launch launch = {.map_count = 0};
    if (!shares_sms(t))
        return false;
    mm67_sm90_bind(&launch, &t->config, &t->x, NULL);
    return launch.geometry.grid[0] > t->setup.schedule.clusters * (uint32_t)t->setup.cluster_size;
}

static bool cuts_the_tail(const struct trial *t)
{
    return t->config.tail_k;
}

static bool has_tall_raster_groups(const struct trial *t)
{
    return !mm67_stays_in_l2(&t->x.b, t->x.target);
}

static bool takes_some_rows(const struct trial *t)
{
    return t->config.panel_rows < t->x.problem.m;
}

static bool takes_some_columns(const struct trial *t)
{
    return t->config.panel_cols;
}

static bool takes_several_matrices(const struct trial *t)
{
    return t->config.panel_rows > t->x.problem.m;
}

/* ---- The kernels that have them ---- */

static bool is_pingpong(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && parts_of(kernel)->consumer == MM67_SM90_PINGPONG;
}

static bool is_register_a(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && parts_of(kernel)->consumer == MM67_SM90_REGISTER_A;
}

static bool is_realign(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && parts_of(kernel)->loader == MM67_SM90_REALIGN;
}

static bool can_cut_k(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && !is_pingpong(kernel);
}

static bool can_split_k(const struct mm67_kernel *kernel)
{
    return can_cut_k(kernel) && !is_register_a(kernel);
}

static bool stores_any_c(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && !is_register_a(kernel);
}

/* It takes a 16-bit C. */
static bool can_swap(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && !is_realign(kernel) && kernel->a_types != MM67_TYPE_BIT(MM67_F32) &&
           !(kernel->accepts & MM67_BLOCK_SCALES);
}

static bool can_gate(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && kernel->accepts & MM67_GATED;
}

static bool can_gate_and_cut_k(const struct mm67_kernel *kernel)
{
    return can_gate(kernel) && !is_pingpong(kernel);
}

static bool is_low_grouped(const struct mm67_kernel *kernel)
{
    return is_grouped(kernel) && kernel->tile_m == 64;
}

static bool is_blocking_fp8(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && parts_of(kernel)->consumer == MM67_SM90_BLOCKING &&
           kernel->tile_k == 128;
}

static bool can_share_sms(const struct mm67_kernel *kernel)
{
    return is_hopper(kernel) && !is_realign(kernel) && kernel->tile_m == 64 &&
           kernel->tile_n <= 128;
}

static bool is_halves_pingpong(const struct mm67_kernel *kernel)
{
    return is_pingpong(kernel) && kernel->tile_k == 64;
}

/* Two pieces are then less than a strip. */
static bool is_wide_pingpong(const struct mm67_kernel *kernel)
{
    return is_halves_pingpong(kernel) && kernel->tile_n > 128;
}

static bool is_bf16_64x64(const struct mm67_kernel *kernel)
{
    return strcmp(kernel->name, "sm90_bf16_64x64x64") == 0;
}

static bool is_f32_8x8(const struct mm67_kernel *kernel)
{
    return strcmp(kernel->name, "fma_f32_8x8x8") == 0;
}

static bool is_multistage(const struct mm67_kernel *kernel)
{
    return kernel->family == &mm67_multistage_family;
}

/* Blocks that hold several tiles leave k whole. */
static bool can_cut_the_tail(const struct mm67_kernel *kernel)
{
    return is_multistage(kernel) &&
           ((const struct mm67_multistage_tile *)kernel->variant)->teams == 1;
}

/* Clusters need code for sm_90. */
static bool can_share_a_tile(const struct mm67_kernel *kernel)
{
    return can_cut_the_tail(kernel) && target_of(test_context())->code_arch >= 90;
}

static bool is_small_batched(const struct mm67_kernel *kernel)
{
    return kernel->family == &mm67_small_batched_family;
}

enum reach { EACH, SOME }; /* of the kernels must have such a config */

static const struct kind {
    const char *name;
    bool (*is)(const struct trial *);
    void (*draw)(struct draw *);
    bool (*concerns)(const struct mm67_kernel *);
    enum reach reach;
    int products; /* for each kernel */
} kinds[] = {
    {"whole tiles", is_whole, draw_deep, is_hopper, EACH, 2},
    {"multicast in pairs", multicasts_in_pairs, draw_wide, is_hopper, EACH, 1},
    {"multicast in large clusters", multicasts_widely, draw_wide, is_hopper, EACH, 2},
    {"swap_ab", swaps, draw_for_swap, can_swap, EACH, 3},
    {"A in registers", stores_by_rows, draw_wide, is_register_a, EACH, 8},
    {"B in registers", swaps, draw_wide, is_register_a, EACH, 8},
    {"two CTAs an SM", shares_sms, draw_many_tiles, can_share_sms, EACH, 2},
    {"a grid that is not persistent", is_not_persistent, draw_long_batch, is_bf16_64x64, EACH, 1},
    {"even stream-K", streams_k_evenly, draw_partial_wave, can_cut_k, EACH, 2},
    {"stream-K in parts", streams_k_in_parts, draw_partial_wave, can_cut_k, EACH, 1},
    {"split-K", splits_k, draw_deep, can_split_k, EACH, 2},
    {"cluster split-K", splits_k_in_clusters, draw_deep, can_cut_k, EACH, 2},
    {"split-K of clusters", splits_k_both_ways, draw_deep, can_split_k, EACH, 2},
    {"a stagger", staggers, draw_several_waves, can_cut_k, SOME, 2},
    {"a plain C", is_whole, draw_plain, is_hopper, EACH, 4},
    {"a plain, wide C", is_whole, draw_plain_wide, is_hopper, EACH, 4},
    {"a plain, unaligned C", is_whole, draw_plain_unaligned, stores_any_c, EACH, 4},
    {"a buffer of a piece", buffers_a_piece, draw_plain, is_halves_pingpong, SOME, 2},
    {"buffers of two pieces", buffers_two_pieces, draw_plain, is_wide_pingpong, SOME, 2},
    {"a buffer of a strip", buffers_a_strip, draw_plain, is_halves_pingpong, SOME, 2},
    {"buffers of two strips", buffers_two_strips, draw_plain, is_halves_pingpong, SOME, 2},
    {"copied strips", copies_strips, draw_plain_unaligned, is_halves_pingpong, SOME, 2},
    {"a layer's epilogue", is_whole, draw_layer, is_halves_pingpong, EACH, 2},
    {"FP8's strips", buffers_a_strip, draw_rounded, is_blocking_fp8, SOME, 2},
    {"gating with multicast", gates_with_multicast, draw_gated, can_gate, EACH, 1},
    {"gating after a cut of k", gates_after_cutting_k, draw_gated, can_gate_and_cut_k, EACH, 1},
    {"stream-K in groups", streams_k_evenly, draw_groups, is_grouped, EACH, 4},
    {"groups on shared SMs", shares_sms, draw_many_groups, is_low_grouped, EACH, 2},
    {"a cluster's tile", splits_k_in_clusters, draw_deep, can_share_a_tile, EACH, 2},
    {"a cut tail", cuts_the_tail, draw_deep, can_cut_the_tail, EACH, 2},
    {"tall raster groups", has_tall_raster_groups, draw_large_b, is_f32_8x8, EACH, 1},
    {"panels of rows", takes_some_rows, draw_small_matrices, is_small_batched, EACH, 5},
    {"panels of columns", takes_some_columns, draw_small_matrices, is_small_batched, EACH, 5},
    {"several matrices", takes_several_matrices, draw_tiny_matrices, is_small_batched, EACH, 5},
};

/* ---- The search ---- */

/* Of a placed product's configs, one of a kind at random. */
struct choice {
    const struct kind *kind;
    const struct mm67_target *target;
    struct mm67_problem problem;
    uint64_t *state;
    int count;
    char text[MM67_CONFIG_TEXT];
};

static void consider(void *user, const struct mm67_config *config, double microseconds)
{
    struct choice *choice = user;
    struct mm67_plan plan = {.count = 0};
    struct trial t = {.config = *config};
    const struct mm67_inquiry only = {config->kernel, .configs = config, .count = 1};
    (void)microseconds;
    if (mm67_select(&plan, &choice->problem, choice->target, &only) != MM67_OK)
        ck_abort_msg("a config that was listed is refused: %s", mm67_last_error());
    const struct mm67_step *step = plan.steps;
    while (step->config.kernel != config->kernel)
        step++;
    t.x.problem = step->problem;
    mm67_classify(&t.x, choice->target);
    if (is_hopper(config->kernel) || is_grouped(config->kernel))
        mm67_sm90_set_up(&t.setup, &t.config, &t.x);
    if (choice->kind->is(&t) && test_random_below(choice->state, ++choice->count) == 0)
        mm67_config_print(choice->text, config);
}

/* Returns false if the product that it drew has no such config. */
static bool try_kind(struct test_product *p, const struct kind *kind, struct draw *d)
{
    d->spec = (struct test_case){.type = (mm67_type)__builtin_ctz(d->kernel->a_types),
                                 .precision = d->kernel->precision,
                                 .alpha = 1,
                                 .seed = test_random(&d->state),
                                 .a.align = 16,
                                 .b.align = 16,
                                 .c.align = 16};
    kind->draw(d);
    if (is_realign(d->kernel))
        suit_realign(d);
    if (d->kernel->accepts & MM67_BLOCK_SCALES) {
        d->spec.a_scale = (struct test_block_scales){true, {.col_major = one_in(d, 2)}};
        d->spec.b_scale = (struct test_block_scales){true, {.col_major = one_in(d, 2)}};
    }
    if (test_product_place(p, &d->spec) != MM67_OK)
        ck_abort_msg("%s", mm67_last_error());

    const struct mm67_problem problem = problem_of(p);
    struct choice choice = {kind, target_of(p->ctx), .state = &d->state};
    struct mm67_plan plan = {.count = 0};
    mm67_placeholders_for(&choice.problem, &problem);
    const struct mm67_inquiry all = {d->kernel, true, .observe = consider, .user = &choice};
    if (mm67_select(&plan, &choice.problem, choice.target, &all) != MM67_OK || choice.count == 0)
        return false;

    d->spec.kernel = choice.text;
    d->spec.workspace = true;
    test_prepare(p, &d->spec);
    if (test_product_run(p) == MM67_OK && test_product_fetch(p) == MM67_OK &&
        test_product_verify(p, stderr))
        return true;
    test_product_describe(p, stderr);
    (void)fputc('\n', stderr);
    ck_abort_msg("%s fails; the last error is \"%s\"", choice.text, mm67_last_error());
}

START_TEST(each_kind_of_config_is_right)
{
    enum { DRAWS = 300 }; /* for a product, at most */
    const struct kind *kind = &kinds[_i];
    struct test_product p = {.ctx = test_context()};
    const struct mm67_kernel *kernel;
    int kernels = 0, products = 0;
    for (int i = 0; (kernel = mm67_kernel_at(target_of(p.ctx), i)); i++) {
        if (!kind->concerns(kernel))
            continue;
        struct draw d = {.kernel = kernel, .state = (uint64_t)_i << 32 | (uint64_t)i};
        int reached = 0;
        for (int draws = 0; reached < kind->products && draws < DRAWS * (reached + 1); draws++)
            reached += try_kind(&p, kind, &d);
        ck_assert_msg(reached > 0 || kind->reach == SOME, "%s never ran with %s", kernel->name,
                      kind->name);
        kernels++;
        products += reached;
    }
    if (kernels == 0)
        printf("SKIP: in part, as no kernel for this GPU and build has %s\n", kind->name);
    else
        printf("%s: %d products of %d kernels\n", kind->name, products, kernels);
    ck_assert_msg(products > 0 || kernels == 0, "no kernel ran with %s", kind->name);
    test_product_release(&p);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("configs");
    tcase_add_loop_test(test_add_tcase(suite, "configs"), each_kind_of_config_is_right, 0,
                        TEST_COUNT(kinds));
    return test_run_on_gpus(suite);
}
