#include "gemm/cases.h"

#include "support/harness.h"

/* A case being drawn. m and n are those of a row-major C until `settle` has run. */
struct draw {
    const struct subject *subject;
    int index;
    uint64_t state;
    struct test_case spec;
};

static int between(struct draw *d, int64_t low, int64_t high)
{
    return (int)(low + test_random_below(&d->state, high - low + 1));
}

static bool one_in(struct draw *d, int odds)
{
    return between(d, 1, odds) == 1;
}

static struct test_layout *layout_at(struct draw *d, int operand)
{
    struct test_layout *const all[] = {&d->spec.a, &d->spec.b, &d->spec.c};
    return all[operand];
}

/* Any sizes that end in the given tile of C, and a k that can go round a deep pipeline. */
static void ragged_in(struct draw *d, int tiles_m, int tiles_n)
{
    const struct subject *s = d->subject;
    d->spec.m = between(d, (tiles_m - 1) * s->tile_m + 1, tiles_m * s->tile_m);
    d->spec.n = between(d, (tiles_n - 1) * s->tile_n + 1, tiles_n * s->tile_n);
    d->spec.k = between(d, 1, (one_in(d, 3) ? 13 : 4) * (s->tile_k > 8 ? s->tile_k : 8));
}

static void ragged(struct draw *d)
{
    const int tiles_m = between(d, 1, 3);
    ragged_in(d, tiles_m, between(d, 1, tiles_m == 3 ? 2 : 3));
}

static void any_scalars(struct draw *d)
{
    static const double alphas[] = {1, -1, 0.5, 2};
    static const double betas[] = {0, 0, 1, -0.25};
    d->spec.alpha = alphas[between(d, 0, 3)];
    d->spec.beta = betas[between(d, 0, 3)];
}

static void any_vector(struct draw *d, struct test_vector *vector, enum test_extent extent)
{
    vector->extent = one_in(d, 6) ? TEST_SCALAR : extent;
    vector->narrow = one_in(d, 2);
    vector->layout.shared = one_in(d, 2);
    vector->layout.offset = one_in(d, 4);
    vector->layout.skip = one_in(d, 6);
}

/* Bits 0 to 2 of `parts` ask for the bias and the two scales. */
static void fuse(struct draw *d, int activation, int parts)
{
    d->spec.activation = activation;
    if (parts & 1)
        any_vector(d, &d->spec.bias, one_in(d, 2) ? TEST_PER_ROW : TEST_PER_COL);
    if (parts & 2)
        any_vector(d, &d->spec.row_scale, TEST_PER_ROW);
    if (parts & 4)
        any_vector(d, &d->spec.col_scale, TEST_PER_COL);
}

static void sometimes_fuse(struct draw *d)
{
    const int activation = between(d, MM67_ACTIVATION_NONE, MM67_ACTIVATION_SILU);
    if (one_in(d, 4))
        fuse(d, activation, between(d, 1, 7));
}

static void misalign(struct draw *d, struct test_layout *layout)
{
    const int how = between(d, 0, 3);
    layout->align = how == 0 ? 0 : 16;
    layout->pad = how == 1 || how == 3 ? between(d, 1, 7) : 0;
    layout->offset = how >= 2 ? between(d, 1, 7) : 0;
}

static void draw_tile(struct draw *d)
{
    d->spec.m = d->subject->tile_m;
    d->spec.n = d->subject->tile_n;
    d->spec.k = d->subject->tile_k;
}

static void draw_edges(struct draw *d)
{
    const int tiles = one_in(d, 4) ? 2 : 1;
    d->spec.m = tiles * d->subject->tile_m + d->index % 3 - 1;
    d->spec.n = tiles * d->subject->tile_n + d->index / 3 % 3 - 1;
    d->spec.k = between(d, 1, 2) * d->subject->tile_k + d->index / 9 % 3 - 1;
}

static void draw_ragged(struct draw *d)
{
    ragged(d);
    any_scalars(d);
    d->spec.c.align = one_in(d, 2) ? 16 : 256;
}

/* Long enough in m or n to leave the first group of an L2-friendly order of tiles. */
static void draw_long(struct draw *d)
{
    ragged_in(d, d->index % 2 ? 2 : 19, d->index % 2 ? 19 : 2);
    d->spec.k = between(d, 1, 2 * d->subject->tile_k);
    d->spec.max_sms = d->index < 2 ? 0 : 12;
}

/* Few SMs, so that each block takes several tiles and the last wave is partial. */
static void draw_persistent(struct draw *d)
{
    static const int sms[] = {2, 1, 4, 3, 8, 5, 6, 7};
    ragged_in(d, 3 + d->index % 3, 2 + d->index % 2);
    any_scalars(d);
    sometimes_fuse(d);
    d->spec.max_sms = sms[d->index % TEST_COUNT(sms)];
    d->spec.batch = d->index % 6 == 0 ? 2 : 1;
}

/* Few tiles and a long k, so that k is split. */
static void draw_deep(struct draw *d)
{
    ragged_in(d, 1, 1 + d->index % 2);
    any_scalars(d);
    sometimes_fuse(d);
    d->spec.k = d->index % 4 == 0 ? 2048 : between(d, 1000, 6000);
    d->spec.batch = d->index % 4 == 2 ? 2 : 1;
    d->spec.data = d->index % 8 == 7 ? TEST_POSITIVE : TEST_INTEGERS;
    d->spec.c.pad = d->index % 4 == 3;
    d->spec.a.offset = d->index % 5 == 1;
    d->spec.b.offset = d->index % 3 == 1;
    d->spec.workspace = d->index % 2 == 0;
}

/* Real numbers. At k of 1 to 3 the bound tells rounded factors from truncated ones. */
static void draw_real(struct draw *d)
{
    ragged(d);
    d->spec.k = d->index % 3 == 0 ? between(d, 1, 3) : d->spec.k;
    d->spec.data = d->index % 2 ? TEST_POSITIVE : TEST_NORMAL;
    d->spec.alpha = one_in(d, 2) ? 0.7 : 1;
    d->spec.beta = d->index % 4 == 3 ? -1.3 : 0;
}

static void draw_odd(struct draw *d)
{
    draw_ragged(d);
    for (int operand = 0; operand < 3; operand++)
        if ((d->index % 7 + 1) >> operand & 1)
            misalign(d, layout_at(d, operand));
    d->spec.workspace = one_in(d, 2);
}

static void draw_strides(struct draw *d)
{
    struct test_layout *layout = layout_at(d, d->index % 3);
    const int how = layout == &d->spec.c ? 0 : d->index / 3 % 3;
    draw_ragged(d);
    layout->skip = how == 0 ? between(d, 1, 2) : 0;
    layout->same_rows = how == 1;
    layout->same_cols = how == 2;
}

static void draw_batch(struct draw *d)
{
    ragged_in(d, 1 + one_in(d, 2), 1 + (d->index % 3 == 0));
    any_scalars(d);
    d->spec.batch = between(d, 2, 5);
    if (d->index % 3 == 2) { /* many small matrices */
        d->spec.m = between(d, 1, 33);
        d->spec.n = between(d, 1, 33);
        d->spec.k = between(d, 1, 33);
        d->spec.batch = between(d, 100, 300);
    }
    d->spec.a.shared = d->index % 4 & 1;
    d->spec.b.shared = d->index % 4 & 2;
    for (int operand = 0; operand < 3; operand++)
        layout_at(d, operand)->gap = one_in(d, 6) ? 1 : 16 * between(d, 0, 1);
}

/* So many tiny matrices that a block may take several. */
static void draw_crowd(struct draw *d)
{
    d->spec.m = between(d, 1, d->index % 3 == 1 ? 40 : 9);
    d->spec.n = d->index % 3 == 2 ? between(d, 33, 40) : between(d, 1, 9);
    d->spec.k = between(d, 1, 20);
    d->spec.batch = between(d, 1100, 2200);
    d->spec.a.shared = d->index == 2;
    d->spec.b.shared = d->index == 3;
    for (int operand = 0; operand < 3; operand++) {
        misalign(d, layout_at(d, operand));
        layout_at(d, operand)->gap = one_in(d, 3);
    }
    if (d->index % 4 == 1) {
        any_scalars(d);
        fuse(d, MM67_ACTIVATION_RELU, 1);
    }
}

/* Vectors, and products that drop out. A and B are all NaN when alpha is 0. */
static void draw_thin(struct draw *d)
{
    const int ones = d->index % 10;
    draw_ragged(d);
    d->spec.m = ones < 8 && ones & 1 ? 1 : d->spec.m;
    d->spec.n = ones < 8 && ones & 2 ? 1 : d->spec.n;
    d->spec.k = ones < 8 && ones & 4 ? 1 : d->spec.k;
    d->spec.m = ones == 0 ? between(d, 2, 16) : d->spec.m;
    d->spec.k = ones == 8 ? 0 : d->spec.k;
    d->spec.alpha = ones == 9 ? 0 : d->spec.alpha;
}

static void draw_nonfinite(struct draw *d)
{
    draw_ragged(d);
    d->spec.data = TEST_NONFINITE;
    if (d->index % 3 == 2)
        misalign(d, layout_at(d, between(d, 0, 1)));
}

/* Over 40 indices, each activation meets each set of parts. */
static void draw_epilogue(struct draw *d)
{
    ragged_in(d, 1 + one_in(d, 2), 1 + (d->index % 3 == 0));
    any_scalars(d);
    fuse(d, d->index % 5, (d->index + 1) % 8);
    d->spec.batch = one_in(d, 4) ? 2 : 1;
    d->spec.c.pad = one_in(d, 5);
    d->spec.k = between(d, 1, 40);
    if (d->spec.activation && one_in(d, 2)) { /* arguments where the activations curve */
        d->spec.data = TEST_NORMAL;
        d->spec.alpha = 0.4;
    }
}

/* A network's layer, for which kernels have shortcuts: whole 16 bytes of columns, alpha 1, and a
 * bias for each column with a smooth activation, or else a residual. */
static void draw_layer(struct draw *d)
{
    ragged_in(d, between(d, 1, 3), between(d, 1, 2));
    d->spec.n = (d->spec.n + 7) / 8 * 8;
    d->spec.k = between(d, 1, 80);
    d->spec.data = TEST_NORMAL;
    d->spec.max_sms = between(d, 0, 2);
    d->spec.beta = one_in(d, 3);
    d->spec.activation = one_in(d, 2) ? MM67_ACTIVATION_GELU_TANH : MM67_ACTIVATION_SILU;
    any_vector(d, &d->spec.bias, TEST_PER_COL);
    if (one_in(d, 3))
        any_vector(d, &d->spec.col_scale, TEST_PER_COL);
}

/* A ragged m that is about a tile's width, and a wide n, which a kernel may take as each other. */
static void draw_flat(struct draw *d)
{
    ragged_in(d, 1, 1);
    d->spec.m = between(d, 1, 2) * d->subject->tile_n - between(d, 0, d->subject->tile_n / 4);
    d->spec.n = between(d, 2, 4) * d->subject->tile_m - between(d, 0, d->subject->tile_m / 32) * 8;
    d->spec.k = one_in(d, 4) ? between(d, 1000, 3000) : between(d, 200, 400);
    d->spec.alpha = one_in(d, 2) ? 1 : -0.5;
    d->spec.max_sms = between(d, 1, 6);
    d->spec.batch = one_in(d, 4) ? 2 : 1;
    if (one_in(d, 3))
        fuse(d, between(d, MM67_ACTIVATION_NONE, MM67_ACTIVATION_SILU), 1);
}

/* Each activation on NaN, Inf and very large arguments. */
static void draw_extreme(struct draw *d)
{
    ragged_in(d, 1, 2);
    fuse(d, d->index % 5, 1);
    d->spec.beta = 1;
    d->spec.data = TEST_NONFINITE;
}

static void draw_mixed(struct draw *d)
{
    draw_ragged(d);
    sometimes_fuse(d);
    d->spec.batch = one_in(d, 4) ? between(d, 2, 3) : 1;
    d->spec.data = (enum test_data)between(d, TEST_INTEGERS, TEST_NONFINITE);
    d->spec.max_sms = one_in(d, 3) ? between(d, 1, 9) : 0;
    d->spec.flags = one_in(d, 3) ? MM67_FLAG_BATCH_INVARIANT : 0;
    d->spec.workspace = one_in(d, 3);
    for (int operand = 0; operand < 3; operand++) {
        struct test_layout *layout = layout_at(d, operand);
        if (one_in(d, 4))
            misalign(d, layout);
        layout->skip = one_in(d, 16);
        layout->shared = operand < 2 && one_in(d, 3);
    }
}

/* An output apart from C, which mostly lies alike; and scalars on the device, which may be 0. */
static void draw_apart(struct draw *d)
{
    (d->index % 4 == 3 ? draw_deep : draw_ragged)(d);
    sometimes_fuse(d);
    d->spec.n = d->index % 2 ? d->spec.n : (d->spec.n + 7) / 8 * 8;
    d->spec.batch = one_in(d, 4) ? 2 : 1;
    d->spec.max_sms = one_in(d, 3) ? 2 : 0;
    d->spec.device_alpha = one_in(d, 2);
    d->spec.device_beta = one_in(d, 2);
    d->spec.alpha = d->spec.device_alpha && one_in(d, 4) ? 0 : d->spec.alpha;
    d->spec.apart = !one_in(d, 3);
    d->spec.beta = d->spec.apart && one_in(d, 2) ? 1 : d->spec.beta;
    d->spec.addend = d->spec.c;
    d->spec.addend.pad = one_in(d, 4) * 8;
    d->spec.addend.shared = one_in(d, 4);
    d->spec.addend.same_rows = one_in(d, 10);
    d->spec.addend.col_major = one_in(d, 10);
    if (one_in(d, 6))
        misalign(d, &d->spec.addend);
}

/* Arrays of pointers, to matrices that may each be aligned in a way of its own. */
static void draw_pointers(struct draw *d)
{
    (d->index % 6 == 5 ? draw_crowd : d->index % 6 == 4 ? draw_deep : draw_ragged)(d);
    sometimes_fuse(d);
    d->spec.batch = d->index % 6 == 5 ? d->spec.batch : between(d, 1, 4);
    d->spec.device_alpha = d->spec.device_beta = one_in(d, 4);
    for (int operand = 0; operand < 3; operand++) {
        struct test_layout *layout = layout_at(d, operand);
        layout->by_pointers = d->index % 2 == 0 || !one_in(d, 3);
        layout->gap = one_in(d, 2) ? between(d, 1, 7) : 0;
        layout->shared = operand < 2 && one_in(d, 5);
        if (one_in(d, 4))
            misalign(d, layout);
    }
    d->spec.apart = one_in(d, 4);
    d->spec.addend = d->spec.c;
    d->spec.addend.by_pointers = d->spec.apart && one_in(d, 2);
}

/* For block scales, gating and groups: each of the other kinds in turn. */
static void draw_any(struct draw *d)
{
    static void (*const kinds[])(struct draw *) = {
        draw_ragged, draw_persistent, draw_deep,     draw_odd,     draw_edges,   draw_layer,
        draw_real,   draw_nonfinite,  draw_epilogue, draw_thin,    draw_mixed,   draw_apart,
        draw_long,   draw_flat,       draw_batch,    draw_strides, draw_extreme, draw_pointers};
    const int index = d->index;
    d->index = between(d, 0, 1079); /* every remainder that they take */
    kinds[index % TEST_COUNT(kinds)](d);
    d->index = index;
}

/* Many groups, with a few rows each or fewer rows than groups. */
static void draw_experts(struct draw *d)
{
    static const int counts[] = {256, 1500, 32, 33, 128, 2100};
    draw_ragged(d);
    sometimes_fuse(d);
    d->spec.batch = counts[d->index % TEST_COUNT(counts)];
    d->spec.m = between(d, 1, one_in(d, 2) ? 70 : 2500);
    d->spec.n = between(d, 1, d->spec.batch > 200 ? 24 : 150);
    d->spec.k = between(d, 1, d->spec.batch > 200 ? 48 : 150);
    d->spec.max_sms = one_in(d, 3) ? between(d, 1, 9) : 0;
}

enum { EACH_FORM = -1 };

/* The plainest come first, so that the first failure is the easiest to read. */
static const struct group {
    const char *name;
    void (*draw)(struct draw *);
    int size, small_size;
    int features; /* that each case has */
} groups[] = {
    {"tile", draw_tile, EACH_FORM, 0, 0},
    {"edges", draw_edges, 27, 0, 0},
    {"long", draw_long, 3, 0, 0},
    {"persistent", draw_persistent, 8, 1, 0},
    {"deep", draw_deep, 8, 1, 0},
    {"ragged", draw_ragged, EACH_FORM, 2, 0},
    {"real", draw_real, EACH_FORM, 0, 0},
    {"odd", draw_odd, 21, 3, 0},
    {"strides", draw_strides, 9, 0, 0},
    {"batch", draw_batch, 12, 1, 0},
    {"thin", draw_thin, 10, 1, 0},
    {"nonfinite", draw_nonfinite, 6, 0, 0},
    {"epilogue", draw_epilogue, 40, 1, 0},
    {"extreme", draw_extreme, 5, 0, 0},
    {"mixed", draw_mixed, 16, 0, 0},
    {"layer", draw_layer, EACH_FORM, 1, 0},
    {"flat", draw_flat, EACH_FORM, 1, 0},
    {"crowd", draw_crowd, 8, 1, 0},
    {"apart", draw_apart, 16, 1, 0},
    {"pointers", draw_pointers, 12, 2, 0},
    {"scaled", draw_any, 54, 3, TEST_SCALED},
    {"gated", draw_any, 18, 2, TEST_GATED},
    {"grouped", draw_any, 54, 3, TEST_GROUPED},
    {"experts", draw_experts, 12, 1, TEST_GROUPED},
};
_Static_assert(TEST_COUNT(groups) <= MOST_GROUPS, "raise MOST_GROUPS");

const char *group_name(int group)
{
    return group < TEST_COUNT(groups) ? groups[group].name : NULL;
}

/* The sets of those that have all the features. */
static unsigned sets_with(unsigned sets, int features)
{
    for (int set = 0; set < TEST_FEATURE_SETS; set++)
        sets &= ~((unsigned)((set & features) != features) << set);
    return sets;
}

int group_size(const struct subject *subject, int group)
{
    unsigned sets = 0;
    for (int form = 0; form < subject->form_count; form++)
        sets |= subject->forms[form].feature_sets;
    if (!sets_with(sets, groups[group].features))
        return 0;
    if (subject->small)
        return groups[group].small_size;
    if (groups[group].size == EACH_FORM)
        return subject->form_count;
    return groups[group].size * (subject->kernel ? 1 : 4); /* the planner has more ways to go */
}

/* Into I32, I8 takes alpha 1, beta 0 or 1, and no epilogue. */
static void obey_i32(struct test_case *spec)
{
    spec->alpha = 1;
    spec->device_alpha = spec->device_beta = false;
    spec->beta = spec->beta != 0;
    spec->activation = MM67_ACTIVATION_NONE;
    spec->row_scale = spec->col_scale = spec->bias = (struct test_vector){0};
}

enum { ATTEMPTS = 48, ATTEMPTS_A_STAGE = 8 };

/* Later attempts give way to a choosy kernel: first to multiples of 16, then to small sizes. Every
 * fourth is for one that takes only operands that are not aligned. */
static void give_way(struct draw *d, int attempt)
{
    const int misaligned = attempt % 4 == 3 ? between(d, 1, 3) : 0;
    for (int operand = 0; operand < 2; operand++)
        if (misaligned >> operand & 1)
            misalign(d, layout_at(d, operand));
    int64_t *const sizes[] = {&d->spec.m, &d->spec.n, &d->spec.k};
    for (int i = 0; i < 3; i++) {
        if (attempt >= 2 * ATTEMPTS_A_STAGE && one_in(d, 2) && *sizes[i] > 1)
            *sizes[i] = between(d, 2, 8 << between(d, 0, 3));
        if (attempt / ATTEMPTS_A_STAGE % 2 == 1 && !one_in(d, 4))
            *sizes[i] = (*sizes[i] + 15) / 16 * 16;
    }
}

static struct test_vector turned(struct test_vector vector)
{
    if (vector.extent == TEST_PER_ROW || vector.extent == TEST_PER_COL)
        vector.extent = vector.extent == TEST_PER_ROW ? TEST_PER_COL : TEST_PER_ROW;
    return vector;
}

static void settle(struct test_case *spec, const struct form *form)
{
    spec->type = form->type;
    spec->c_type = form->c_type;
    spec->precision = form->precision;
    spec->a.col_major = form->orders & 1;
    spec->b.col_major = form->orders & 2;
    spec->c.col_major = form->orders & 4;
    spec->addend.col_major ^= spec->c.col_major;
    if (spec->c.col_major) { /* kernels see its transpose */
        const int64_t m = spec->m;
        spec->m = spec->n;
        spec->n = m;
        const struct test_vector row_scale = spec->row_scale;
        spec->row_scale = turned(spec->col_scale);
        spec->col_scale = turned(row_scale);
        spec->bias = turned(spec->bias);
    }
    if (spec->c_type == MM67_I32)
        obey_i32(spec);
}

static void any_block_scales(struct draw *d, struct test_block_scales *scales)
{
    *scales = (struct test_block_scales){true, {.col_major = one_in(d, 2), .shared = one_in(d, 5)}};
    if (one_in(d, 2))
        misalign(d, &scales->layout);
    scales->layout.skip = one_in(d, 6);
    scales->layout.same_rows = one_in(d, 12);
    scales->layout.same_cols = one_in(d, 12);
}

static void add_features(struct draw *d, int features)
{
    struct test_case *s = &d->spec;
    const bool few = s->batch < 10;
    if (features & TEST_SCALED) {
        any_block_scales(d, &s->a_scale);
        any_block_scales(d, &s->b_scale);
        if (one_in(d, 6))
            (one_in(d, 2) ? &s->a_scale : &s->b_scale)->present = false;
        s->k += few && s->k > 3 && s->k < 128 && !one_in(d, 3) ? 128 * between(d, 1, 3) : 0;
        s->n += few && s->n > 1 && s->n <= 128 && one_in(d, 2) ? 128 : 0;
    }
    if (features & TEST_GATED) {
        s->flags |= MM67_FLAG_GATED;
        s->n += s->n % 2 || (s->n < 600 && one_in(d, 2)) ? s->n : 0;
        s->beta = 0;
        s->device_beta = false;
        s->activation = s->activation ? s->activation : between(d, 0, MM67_ACTIVATION_SILU);
    }
    if (features & TEST_GROUPED) {
        s->routing =
            (enum test_routing)between(d, TEST_UNEVEN, one_in(d, 4) ? TEST_NO_ROWS : TEST_WILD);
        s->batch = few ? between(d, 1, s->n * s->k < 100000 ? 9 : 3) : s->batch;
        s->m *= s->m < 300 && one_in(d, 2) ? 3 : 1;
    }
}

/* Only a kernel asked for by name may decline; any other error is kept, to fail when it runs. */
static bool draw_accepted(struct draw *d, const struct group *group, const struct form *form,
                          int features, int attempt, struct test_product *probe)
{
    d->spec = (struct test_case){.kernel = d->subject->kernel,
                                 .alpha = 1,
                                 .seed = test_random(&d->state),
                                 .a.align = 16,
                                 .b.align = 16,
                                 .c.align = 16};
    group->draw(d);
    give_way(d, attempt);
    settle(&d->spec, form);
    add_features(d, features);
    if (!d->spec.kernel)
        return true;
    mm67_gemm_info info;
    mm67_status status = test_product_place(probe, &d->spec);
    if (status == MM67_OK)
        status = test_product_query(probe, &info);
    return status != MM67_ERROR_UNSUPPORTED;
}

/* One of the form's sets that suits the group. A kernel that needs some feature gets it in
 * every case. */
static int any_features(struct draw *d, const struct group *group, const struct form *form)
{
    const unsigned sets = sets_with(form->feature_sets, group->features);
    if (sets & 1)
        return 0;
    int set = one_in(d, 3) ? group->features : between(d, 0, TEST_FEATURE_SETS - 1);
    while (!(sets >> set & 1))
        set = between(d, 0, TEST_FEATURE_SETS - 1);
    return set;
}

int case_make(const struct subject *subject, struct case_id id, struct test_product *probe,
              struct test_case *spec)
{
    const struct group *group = &groups[id.group];
    struct draw d = {.subject = subject, .index = id.index};
    d.state = subject->seed << 32 ^ (uint64_t)id.group << 16 ^ (uint64_t)id.index;
    for (int attempt = 0; attempt < ATTEMPTS && subject->form_count > 0; attempt++) {
        const bool in_turn = group->size == EACH_FORM && !subject->small;
        int form = in_turn ? id.index : between(&d, 0, subject->form_count - 1);
        while (!sets_with(subject->forms[form].feature_sets, group->features))
            form = between(&d, 0, subject->form_count - 1);
        const int features = any_features(&d, group, &subject->forms[form]);
        if (draw_accepted(&d, group, &subject->forms[form], features, attempt, probe)) {
            *spec = d.spec;
            spec->tight = subject->small;
            return form;
        }
    }
    return -1;
}

/* Most kernels refuse most features, so those get only one attempt in each stage. */
static unsigned feature_sets_of(const struct subject *subject, const struct form *form,
                                struct test_product *probe)
{
    const bool is_fp8 = form->type == MM67_F8E4M3 || form->type == MM67_F8E5M2;
    const int invalid = (is_fp8 ? 0 : TEST_SCALED) | (form->c_type == MM67_I32 ? TEST_GATED : 0);
    struct draw d = {.subject = subject};
    unsigned sets = 0;
    for (int set = 0; set < TEST_FEATURE_SETS; set++)
        for (int attempt = 0; attempt < ATTEMPTS && !(set & invalid) && !(sets >> set & 1);
             attempt += set ? ATTEMPTS_A_STAGE + 3 : 1)
            sets |= (unsigned)draw_accepted(&d, &groups[0], form, set, attempt, probe) << set;
    return sets;
}

/* A kernel gets only the permission that it needs, and so the tightest bound. */
static void find_forms(struct subject *subject, struct test_product *probe)
{
    static const mm67_type pairs[][2] = {
        {MM67_BF16, MM67_BF16},   {MM67_BF16, MM67_F32},   {MM67_F16, MM67_F16},
        {MM67_F16, MM67_F32},     {MM67_F32, MM67_F32},    {MM67_F64, MM67_F64},
        {MM67_F8E4M3, MM67_BF16}, {MM67_F8E4M3, MM67_F16}, {MM67_F8E4M3, MM67_F32},
        {MM67_F8E5M2, MM67_BF16}, {MM67_F8E5M2, MM67_F16}, {MM67_F8E5M2, MM67_F32},
        {MM67_I8, MM67_I32},      {MM67_I8, MM67_F32},     {MM67_I8, MM67_BF16},
        {MM67_I8, MM67_F16},
    };
    subject->form_count = 0;
    for (int i = 0; i < 8 * TEST_COUNT(pairs); i++) {
        struct form form = {pairs[i / 8][0], pairs[i / 8][1], MM67_PRECISION_DEFAULT, i % 8, 0};
        const int32_t last = form.type == MM67_F32 ? MM67_PRECISION_TF32 : MM67_PRECISION_DEFAULT;
        for (; form.precision <= last; form.precision++) {
            form.feature_sets = feature_sets_of(subject, &form, probe);
            if (!form.feature_sets)
                continue;
            subject->forms[subject->form_count++] = form;
            if (subject->kernel)
                break;
        }
    }
}

mm67_status subject_explore(struct subject *subject, struct test_product *probe)
{
    const bool on_cpu = mm67_context_device(probe->ctx) == MM67_DEVICE_CPU;
    mm67_kernel_info info = {0};
    const mm67_status status =
        subject->kernel ? mm67_kernel_query(probe->ctx, subject->kernel, &info, sizeof info)
                        : mm67_context_warmup(probe->ctx);
    const int64_t usual = on_cpu ? 16 : 128;
    subject->tile_m = info.tile_m > 1 && !on_cpu ? info.tile_m : usual;
    subject->tile_n = info.tile_n > 1 && !on_cpu ? info.tile_n : usual;
    subject->tile_k = info.tile_k > 1 && !on_cpu ? info.tile_k : usual / 2;
    if (status == MM67_OK)
        find_forms(subject, probe);
    return status;
}

void form_name(const struct form *form, char name[NAME_BYTES])
{
    static const char *const precisions[] = {"", "-split", "-tf32"};
    (void)snprintf(name, NAME_BYTES, "%s%s>%s/%c%c%c", mm67_type_name(form->type),
                   precisions[form->precision], mm67_type_name(form->c_type),
                   "RC"[form->orders & 1], "RC"[form->orders >> 1 & 1],
                   "RC"[form->orders >> 2 & 1]);
}
