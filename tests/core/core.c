#include "core.h"

void *test_address(int index)
{
    return (void *)((uintptr_t)(index + 1) << 44);
}

static mm67_matrix dense(int index, mm67_type type, int64_t rows, int64_t cols, int64_t batch)
{
    mm67_matrix x = mm67_row_major(test_address(index), type, rows, cols);
    x.memory = MM67_MEMORY_DEVICE;
    return mm67_batched(x, batch, rows * cols);
}

void test_call_init(struct test_call *call, mm67_type type, int64_t m, int64_t n, int64_t k,
                    int64_t batch)
{
    const mm67_type c_type = type == MM67_I8             ? MM67_I32
                             : mm67_type_size(type) == 1 ? MM67_F16
                                                         : type;
    call->a = dense(0, type, m, k, batch);
    call->b = dense(1, type, k, n, batch);
    call->c = dense(2, c_type, m, n, batch);
    call->arguments =
        (struct mm67_arguments){1, 0, &call->a, &call->b, &call->c, MM67_OPTIONS_INIT};
}

struct mm67_problem test_call_problem(const struct test_call *call)
{
    struct mm67_problem problem;
    ck_assert_ok(mm67_validate(&call->arguments));
    mm67_normalise(&problem, &call->arguments);
    return problem;
}

int main(void)
{
    Suite *suite = suite_create("core");
    add_context_tests(test_add_tcase(suite, "context"));
    add_convert_tests(test_add_tcase(suite, "convert"));
    add_validate_tests(test_add_tcase(suite, "validate"));
    add_overlap_tests(test_add_tcase(suite, "overlap"));
    add_normalise_tests(test_add_tcase(suite, "normalise"));
    add_model_tests(test_add_tcase(suite, "models"));
    add_staging_tests(test_add_tcase(suite, "staging"));
    add_stream_copy_tests(test_add_tcase(suite, "stream_copy"));
    return test_run(suite);
}
