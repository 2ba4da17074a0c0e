#include "plan/sm90_fixture.h"

#include "api/normalise.h"
#include "support/h100.h"

/* The first was read from the card; the others have its SMs in the numbers that NVIDIA lists, and
 * guesses at their clusters. */
const struct mm67_target targets[CARDS] = {
    TARGET_H100,
    {90, 90, true, 114, 232448, 233472, 50 << 20, {[3] = 35, 26, 21, 14, 14, 12}}, /* H100 PCIe */
    {90, 90, true, 16, 232448, 233472, 5 << 20, {0}}, /* a MIG instance */
};

uint64_t trial;

char *address(int index)
{
    return (char *)((uintptr_t)(index + 1) << 44); /* NOLINT(performance-no-int-to-ptr) */
}

int64_t random_size(uint64_t *state, int bits)
{
    const int64_t size = INT64_C(1) << test_random_below(state, bits);
    return test_random_below(state, 2) ? size : size + test_random_below(state, size);
}

/* In either order; sometimes padded, misaligned or without a contiguous axis. */
static mm67_matrix random_view(uint64_t *state, int index, mm67_type type, int64_t rows,
                               int64_t cols, int64_t batch)
{
    const bool by_columns = test_random_below(state, 2);
    const int64_t step = test_random_below(state, 8) ? 1 : 2;
    const int64_t pitch =
        mm67_round_up(step * (by_columns ? rows : cols), test_random_below(state, 2) ? 16 : 1);
    const size_t offset = test_random_below(state, 8) ? 0 : mm67_type_size(type);
    mm67_matrix x = mm67_row_major(address(index) + offset, type, rows, cols);
    x.row_stride = by_columns ? step : pitch;
    x.col_stride = by_columns ? pitch : step;
    return mm67_batched(x, batch, pitch * (by_columns ? cols : rows));
}

struct mm67_problem random_problem(uint64_t variant, uint32_t flags)
{
    static const mm67_type types[][2] = {
        {MM67_BF16, MM67_BF16}, {MM67_F16, MM67_F32},     {MM67_F32, MM67_F32},
        {MM67_I8, MM67_I32},    {MM67_F8E4M3, MM67_BF16},
    };
    uint64_t state = trial;
    const mm67_type *type = types[test_random_below(&state, TEST_COUNT(types))];
    const int64_t n = random_size(&state, 13), k = random_size(&state, 18);
    state += variant;
    const int64_t m = random_size(&state, 13);
    const int64_t batch = test_random_below(&state, 4) ? 1 : random_size(&state, 4);
    const mm67_matrix a = random_view(&state, 0, type[0], m, k, batch);
    const mm67_matrix b = random_view(&state, 1, type[0], k, n, state % 3 ? batch : 1);
    const mm67_matrix c = random_view(&state, 2, type[1], m, n, batch);
    const mm67_matrix bias = mm67_row_major(address(3), MM67_F32, 1, n);

    struct mm67_arguments call = {1, 0, &a, &b, &c, MM67_OPTIONS_INIT};
    call.beta = test_random_below(&state, 4) == 0;
    call.options.precision = MM67_PRECISION_TF32;
    call.options.flags = flags;
    call.options.max_sms = test_random_below(&state, 3) ? 0 : (int32_t)random_size(&state, 8);
    call.options.bias = c.type == MM67_I32 || test_random_below(&state, 4) ? NULL : &bias;
    ck_assert_ok(mm67_validate(&call));
    struct mm67_problem p;
    mm67_normalise(&p, &call);
    mm67_fold_batch(&p);
    return p;
}

const struct mm67_kernel *next_row(const struct mm67_kernel *row, const struct mm67_problem *p)
{
    const struct mm67_family *const families[] = {&mm67_sm90_family, &mm67_sm90_shifting_family};
    const int count = p->flags & MM67_FLAG_BATCH_INVARIANT ? 1 : TEST_COUNT(families);
    bool passed = !row;
    for (int f = 0; f < count; f++)
        for (int i = 0; i < families[f]->count; i++) {
            const struct mm67_kernel *const next = &families[f]->kernels[i];
            if (passed && next->types & MM67_TYPE_BIT(p->a.type) &&
                !families[f]->refusal(next, p, &targets[0]))
                return next;
            passed |= next == row;
        }
    return NULL;
}
