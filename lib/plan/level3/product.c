/* A complex product, or one with a structure, as one real and general product.
 *
 * An input with a structure is packed into a general one. If C cannot take the real product as it
 * lies, that goes to scratch and a pass finishes C. Each method for a complex product has exactly
 * the conventional multiply-adds, and the one that copies least is taken. */
#include "base/error.h"
#include "plan/level3/emulation.h"

enum method {
    AS_IT_IS, /* the product is real, or the kernel takes complex inputs */
    /* Van Zee's 1m: rows of A and C are read as real ones of twice the length, and each row of B is
     * packed beside its product with i. */
    EXPANDED,
    /* For a large B and few rows: B's rows are read as real ones, and so are A's columns. Rows of
     * the product are then Re(A) B and Im(A) B in turn, which a pass adds up. */
    BY_PARTS,
};

/* What is copied. C's copy takes the product. */
struct route {
    enum method method;
    bool copies[3];
    double elements[3];                     /* of each copy */
    double traffic;                         /* elements that the copies write and read again */
    const struct mm67_emulation *emulation; /* which takes any C and general inputs; or NULL */
};

static int64_t rows_of(const struct mm67_problem *p, enum mm67_role role)
{
    return mm67_extent_of(p, mm67_row_axis(role));
}

static int64_t cols_of(const struct mm67_problem *p, enum mm67_role role)
{
    return mm67_extent_of(p, mm67_col_axis(role));
}

static int64_t batch_of(const struct mm67_problem *p, enum mm67_role role)
{
    return role == MM67_C || mm67_operand_of(p, role)->batch_stride ? p->batch : 1;
}

/* The rows of a copy for each of the operand's. */
static int64_t expansion_of(enum method method, enum mm67_role role)
{
    return 1 + (method == EXPANDED && role == MM67_B) + (method == BY_PARTS && role == MM67_C);
}

static bool has_gaps(const struct mm67_operand *x, int64_t cols)
{
    return x->data && cols > 1 && x->col_stride != 1;
}

/* Whether TMA can load a complex input. */
static bool is_aligned(const struct mm67_problem *p, enum mm67_role role)
{
    const struct mm67_operand *x = mm67_operand_of(p, role);
    const int32_t size = mm67_bytes_of(x->type);
    const int64_t pitch = x->col_stride == 1   ? x->row_stride
                          : x->row_stride == 1 ? x->col_stride
                                               : 0;
    return !mm67_has_pointers(x) && (uintptr_t)x->data % MM67_ALIGNMENT == 0 &&
           mm67_is_aligned_stride(2, pitch, size) &&
           mm67_is_aligned_stride(batch_of(p, role), x->batch_stride, size);
}

/* Whether the real product can use a complex operand where it lies. */
static bool is_usable(const struct mm67_problem *p, enum mm67_role role, enum method method)
{
    if (method == BY_PARTS)
        return role == MM67_B && !has_gaps(&p->b, p->n);
    if (role == MM67_C)
        return !p->device_alpha && !p->device_beta && !has_gaps(&p->c, p->n) &&
               !has_gaps(&p->addend, p->n);
    return method == EXPANDED ? role == MM67_A && !has_gaps(&p->a, p->k) : is_aligned(p, role);
}

static struct route route_of(const struct mm67_executor *x, const struct mm67_problem *p,
                             enum method method, const struct mm67_emulation *emulation)
{
    struct route route = {.method = method, .emulation = emulation};
    for (enum mm67_role role = MM67_A; role <= MM67_C; role++) {
        route.copies[role] =
            (mm67_is_complex(p->c.type) && !emulation && !is_usable(p, role, method)) ||
            (p->structure[role] & MM67_TRIANGLE &&
             (role != MM67_C || !(emulation || mm67_kernels_take_triangle(x, p))));
        route.elements[role] = (double)(route.copies[role] * expansion_of(method, role)) *
                               (double)batch_of(p, role) * (double)rows_of(p, role) *
                               (double)cols_of(p, role);
        route.traffic += route.elements[role];
    }
    return route;
}

/* A complex product may also be taken as C' = B' A'. */
static struct route choose_route(const struct mm67_executor *x, struct mm67_problem *p)
{
    /* BY_PARTS takes two more passes, each of which costs as much as copying so many elements. */
    enum { PASS_ELEMENTS = 100000 };
    if (!mm67_is_complex(p->c.type))
        return route_of(x, p, AS_IT_IS, NULL);
    struct mm67_problem both[2] = {*p, *p};
    mm67_swap_ab(&both[1]);
    struct route best;
    double least = 0;
    for (int i = 0; i < 4; i++) {
        const struct mm67_problem *q = &both[i % 2];
        const enum method usual = mm67_kernels_take_complex(x, q) ? AS_IT_IS : EXPANDED;
        const struct route route = route_of(x, q, i < 2 ? usual : BY_PARTS, NULL);
        const double cost =
            route.traffic + (i < 2 ? 0 : route.elements[MM67_C] + 2 * PASS_ELEMENTS);
        if (i == 0 || cost < least) {
            least = cost;
            best = route;
            *p = *q;
        }
    }
    return best;
}

/* ---- One product ---- */

/* Room for an operand, by lines that start as the kernels like them. An input that may keeps its
 * order, since a copy is quicker than a transposition. */
static struct mm67_operand take_copy(struct mm67_executor *x, const struct mm67_problem *p,
                                     enum mm67_role role, enum method method)
{
    const struct mm67_operand *from = mm67_operand_of(p, role);
    const bool by_columns = method == BY_PARTS
                                ? role == MM67_A
                                : method == AS_IT_IS && role != MM67_C && from->row_stride == 1;
    const int64_t lines = by_columns ? cols_of(p, role) : rows_of(p, role);
    const int64_t size = mm67_bytes_of(p->c.type), batch = batch_of(p, role);
    const int64_t bytes = (by_columns ? rows_of(p, role) : cols_of(p, role)) * size;
    const int64_t pitch = expansion_of(method, role) *
                          mm67_round_up(bytes, bytes < 1024 ? MM67_ALIGNMENT : 128) / size;
    const struct mm67_operand copy = {
        .data = mm67_take_scratch(x, mm67_scratch_bytes(batch, lines, pitch, size)),
        .row_stride = pitch,
        .col_stride = 1,
        .batch_stride = batch > 1 ? lines * pitch : 0,
        .type = p->c.type,
        .memory = MM67_MEMORY_DEVICE};
    return by_columns ? mm67_transposed_operand(copy) : copy;
}

/* An expansion also conjugates A, by its sign, and applies a complex alpha. */
static mm67_status pack_input(struct mm67_executor *x, struct mm67_problem *p, enum mm67_role role,
                              enum method method)
{
    struct mm67_pack_step pack = {rows_of(p, role),
                                  cols_of(p, role),
                                  batch_of(p, role),
                                  .to = take_copy(x, p, role, method),
                                  .from = *mm67_operand_of(p, role),
                                  .alpha = {1, 0},
                                  .from_structure = p->structure[role]};
    if (expansion_of(method, role) > 1)
        pack.expansion = p->structure[MM67_A] & MM67_CONJUGATE ? -1 : 1;
    if (pack.expansion && p->alpha_imag != 0) {
        pack.alpha[0] = p->alpha;
        pack.alpha[1] = p->alpha_imag;
        p->alpha = 1;
        p->alpha_imag = 0;
    }
    *mm67_operand_of(p, role) = pack.to;
    p->structure[role] = 0;
    return mm67_execute_pack(x, &pack);
}

/* C = alpha * product + beta * C, or only the latter if there is no product. */
static mm67_status finish(struct mm67_executor *x, const struct mm67_problem *p,
                          const struct mm67_operand *product, uint8_t conjugation)
{
    struct mm67_pack_step pack = {p->m,
                                  p->n,
                                  p->batch,
                                  .to = p->c,
                                  .old = p->addend.data ? p->addend : p->c,
                                  .beta = {p->beta, p->beta_imag},
                                  .device_beta = p->device_beta,
                                  .to_structure = p->structure[MM67_C]};
    if (product) {
        pack.from = *product;
        pack.from_structure = conjugation;
        pack.alpha[0] = p->alpha;
        pack.alpha[1] = p->alpha_imag;
        pack.device_alpha = p->device_alpha;
    }
    return mm67_execute_pack(x, &pack);
}

/* With the parts along its columns, or else along its rows. */
static struct mm67_operand as_real(struct mm67_operand x, bool by_columns)
{
    x.type = mm67_real_type(x.type);
    x.row_stride = by_columns ? 1 : 2 * x.row_stride;
    x.col_stride = by_columns ? 2 * x.col_stride : 1;
    x.batch_stride *= mm67_has_pointers(&x) ? 1 : 2;
    x.offset *= 2;
    return x;
}

static mm67_status multiply_packed(struct mm67_executor *x, struct mm67_problem p,
                                   enum method method)
{
    p.structure[MM67_C] &= MM67_TRIANGLE;
    if (!mm67_is_complex(p.c.type))
        return mm67_execute_product(x, &p);
    p.a = as_real(p.a, method == BY_PARTS || (method == AS_IT_IS && p.a.col_stride != 1));
    p.b = as_real(p.b, method == AS_IT_IS && p.b.col_stride != 1);
    p.c = as_real(p.c, false);
    if (p.addend.data)
        p.addend = as_real(p.addend, false);
    p.b.row_stride /= expansion_of(method, MM67_B);
    p.c.row_stride /= expansion_of(method, MM67_C);
    *(method == BY_PARTS ? &p.m : &p.k) *= 2;
    p.n *= 2;
    for (enum mm67_role role = MM67_A; role <= MM67_B; role++)
        p.structure[role] = method == AS_IT_IS ? p.structure[role] | MM67_PAIRED : 0;
    p.structure[MM67_C] |= p.structure[MM67_C] ? MM67_PAIRED : 0;
    return mm67_execute_product(x, &p);
}

static mm67_status clear_imaginary_diagonal(struct mm67_executor *x, const struct mm67_problem *p)
{
    const struct mm67_operand c = as_real(p->c, false);
    struct mm67_pack_step pack = {1, p->m, p->batch, .to = mm67_operand_from(&c, 0, 0, 1)};
    pack.to.col_stride = 2 * (p->c.row_stride + p->c.col_stride);
    pack.to.row_stride = 0;
    return mm67_execute_pack(x, &pack);
}

static mm67_status multiply_into_c(struct mm67_executor *x, struct mm67_problem p,
                                   enum method method)
{
    if (p.beta_imag != 0) {
        MM67_TRY(finish(x, &p, NULL, 0));
        mm67_accumulate(&p);
    }
    MM67_TRY(multiply_packed(x, p, method));
    return p.structure[MM67_C] & MM67_HERMITIAN ? clear_imaginary_diagonal(x, &p) : MM67_OK;
}

static mm67_status multiply_through_copy(struct mm67_executor *x, const struct mm67_problem *p,
                                         enum method method)
{
    struct mm67_problem product = *p;
    product.c = take_copy(x, p, MM67_C, method);
    product.structure[MM67_C] = 0;
    mm67_accumulate(&product);
    product.alpha = 1;
    product.alpha_imag = 0;
    product.device_alpha = NULL;
    product.beta = 0;
    MM67_TRY(multiply_packed(x, product, method));
    if (method != BY_PARTS)
        return finish(x, p, &product.c, 0);
    /* A conj(B) is the conjugate of Re(A) B - i Im(A) B. */
    const uint8_t conjugation = p->structure[MM67_B];
    struct mm67_pack_step sum = {p->m,
                                 p->n,
                                 p->batch,
                                 product.c,
                                 product.c,
                                 product.c,
                                 .alpha = {0, conjugation ? -1 : 1},
                                 .beta = {1, 0}};
    sum.from.data = (char *)sum.from.data + sum.from.row_stride / 2 * mm67_bytes_of(p->c.type);
    MM67_TRY(mm67_execute_pack(x, &sum));
    return finish(x, p, &product.c, conjugation);
}

/* The copies have taken some of the scratch, so it is planned again. */
/* NOLINTNEXTLINE(misc-no-recursion): that leaves no more to copy */
static mm67_status emulate(struct mm67_executor *x, const struct mm67_problem *p,
                           const struct route *route)
{
    return route->traffic > 0 ? mm67_product_recipe(x, p)
                              : mm67_emulated_recipe(x, p, route->emulation);
}

/* NOLINTNEXTLINE(misc-no-recursion): see above */
static mm67_status follow(struct mm67_executor *x, struct mm67_problem p, const struct route *route)
{
    const uint64_t used = x->used;
    for (enum mm67_role role = MM67_A; role <= MM67_B; role++)
        if (route->copies[role])
            MM67_TRY(pack_input(x, &p, role, route->method));
    MM67_TRY(route->emulation        ? emulate(x, &p, route)
             : route->copies[MM67_C] ? multiply_through_copy(x, &p, route->method)
                                     : multiply_into_c(x, p, route->method));
    x->used = used;
    return MM67_OK;
}

/* ---- Cuts ---- */

enum { LEAST_EDGE = 16, TILE_EDGE = 128 };

/* The axis to halve, or MM67_AXES for none. */
static enum mm67_axis axis_to_cut(const struct mm67_executor *x, const struct mm67_problem *p,
                                  const struct route *route)
{
    /* A triangle that is copied is computed as a square, or multiplies as one. */
    for (enum mm67_role role = MM67_A; role <= MM67_C; role++)
        if (route->copies[role] && p->structure[role] & MM67_TRIANGLE &&
            !(role != MM67_C && p->structure[role] & MM67_MIRRORED) &&
            rows_of(p, role) > x->where.triangle_edge)
            return mm67_row_axis(role);
    if (route->emulation && route->traffic == 0)
        return route->emulation->cut;
    if (route->traffic * mm67_bytes_of(p->c.type) <= (double)x->where.copy_limit)
        return MM67_AXES;
    enum mm67_role largest = MM67_A;
    for (enum mm67_role role = MM67_B; role <= MM67_C; role++)
        largest = route->elements[role] > route->elements[largest] ? role : largest;
    if (batch_of(p, largest) > 1)
        return MM67_AXIS_BATCH;
    const enum mm67_axis longer = rows_of(p, largest) >= cols_of(p, largest)
                                      ? mm67_row_axis(largest)
                                      : mm67_col_axis(largest);
    return mm67_extent_of(p, longer) > LEAST_EDGE ? longer : MM67_AXES;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the problem */
static mm67_status multiply_halves(struct mm67_executor *x, const struct mm67_problem *p,
                                   enum mm67_axis halved)
{
    const int64_t half = mm67_ceil_div(mm67_extent_of(p, halved), 2);
    const int64_t unit = halved == MM67_AXIS_BATCH ? 1 : half > TILE_EDGE ? TILE_EDGE : LEAST_EDGE;
    struct mm67_partition cut;
    for (enum mm67_axis axis = 0; axis < MM67_AXES; axis++)
        cut.edge[axis] = mm67_tied_axes(p, halved) >> axis & 1 ? mm67_round_up(half, unit)
                                                               : mm67_extent_of(p, axis);
    mm67_partition_count(&cut, p);
    struct mm67_part part = {.at = {0}};
    do {
        mm67_part_locate(&part, &cut, p);
        if (!mm67_part_is_stored(&part, p))
            continue;
        const struct mm67_problem q = mm67_structured_part(&part, p);
        MM67_TRY(mm67_product_recipe(x, &q));
    } while (mm67_part_next(&part, &cut, false));
    return MM67_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the problem */
mm67_status mm67_product_recipe(struct mm67_executor *x, const struct mm67_problem *given)
{
    struct mm67_problem p = *given;
    mm67_settle(&p);
    if (p.k == 0)
        return mm67_changes_nothing(&p) ? MM67_OK : finish(x, &p, NULL, 0);
    mm67_fold_batch(&p);
    struct mm67_emulation emulation;
    const struct route route = mm67_plan_emulation(&emulation, x, &p)
                                   ? route_of(x, &p, AS_IT_IS, &emulation)
                                   : choose_route(x, &p);
    const enum mm67_axis axis = axis_to_cut(x, &p, &route);
    return axis == MM67_AXES ? follow(x, p, &route) : multiply_halves(x, &p, axis);
}
