/* Where operands and scratch may lie. */
#include "gpu/fixture.h"

#include <stdlib.h>

/* With any operand on the host the call finishes first, so C is read here without a wait. */
static void assert_finishes(struct test_product *p, cudaStream_t side)
{
    void *stream = p->options.stream;
    ck_assert_ok(test_product_run(p));
    p->options.stream = side;
    test_assert_right(p);
    p->options.stream = stream;
}

START_TEST(operands_may_be_on_either_side)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    cudaStream_t side = new_stream();
    for (int i = 0; i < 4 * PATHS; i++) {
        struct test_case spec = path_case(i / 4);
        const int on_host = i % 4 == 0 ? 15 : 1 + i * 7 % 15;
        spec.a.on_host = on_host & 1;
        spec.b.on_host = on_host & 2;
        spec.c.on_host = on_host & 4 || on_host == 8;
        spec.bias.layout.on_host = spec.row_scale.layout.on_host = on_host & 8;
        spec.beta = i % 2;
        spec.a.pad = spec.c.pad = i % 3;
        spec.b.skip = spec.c.skip = i % 5 == 0;
        prepare_path(&p, spec);
        assert_finishes(&p, side);
    }

    struct test_case spec = path_case(PATH_PLAIN);
    spec.bias = (struct test_vector){.extent = TEST_PER_ROW, .layout.on_host = true};
    test_prepare(&p, &spec);
    assert_finishes(&p, side);
    test_product_release(&p);
}
END_TEST

/* Points the operand at `memory`, which the host can reach, and moves its bytes there. */
static void move_to(struct test_operand *x, void *memory)
{
    memcpy(memory, x->before, x->bytes);
    x->view.data = (char *)memory + x->first;
}

static void assert_right_in(struct test_product *p, bool managed)
{
    struct test_operand *const operands[] = {&p->a, &p->b, &p->c};
    void *memory[3];
    for (int i = 0; i < 3; i++) {
        ck_assert_cuda(managed
                           ? cudaMallocManaged(&memory[i], operands[i]->bytes, cudaMemAttachGlobal)
                           : cudaMallocHost(&memory[i], operands[i]->bytes));
        move_to(operands[i], memory[i]);
    }
    if (managed) /* counts as the device's, so the call only enqueues */
        ck_assert_cuda(cudaGraphDestroy(capture(p)));
    ck_assert_ok(test_product_run(p));
    if (managed)
        ck_assert_ok(mm67_wait(p->ctx, p->options.stream));
    for (int i = 0; i < 3; i++)
        memcpy(operands[i]->after, memory[i], operands[i]->bytes);
    for (int i = 0; i < 3; i++)
        ck_assert_cuda(managed ? cudaFree(memory[i]) : cudaFreeHost(memory[i]));
    ck_assert(test_product_verify(p, stderr));
}

START_TEST(managed_is_the_devices_and_pinned_the_hosts)
{
    struct test_product p = {.ctx = test_context(), .options.stream = new_stream()};
    for (int i = 0; i < 4; i++) {
        struct test_case spec = path_case(i / 2 ? PATH_ODD : PATH_PLAIN);
        spec.beta = 1;
        test_prepare(&p, &spec);
        assert_right_in(&p, i % 2);
    }
    test_product_release(&p);
}
END_TEST

START_TEST(memory_of_the_wrong_side_is_refused)
{
    struct test_product p = {.ctx = test_context()};
    const struct test_case spec = path_case(PATH_PLAIN);
    test_prepare(&p, &spec);
    p.b.view.memory = MM67_MEMORY_HOST;
    ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "b.memory");
    p.b.view.memory = MM67_MEMORY_AUTO;

    int count = 0;
    ck_assert_ok(mm67_device_count(&count));
    for (int device = -1; device < count; device++) {
        if (device == test_device())
            continue;
        ck_assert_ok(mm67_context_create(&p.ctx, device < 0 ? MM67_DEVICE_CPU : device));
        ck_assert_fails(test_product_run(&p), MM67_ERROR_ARGUMENT, "a.data");
        mm67_context_destroy(p.ctx);
    }
    p.ctx = test_context();
    test_assert_untouched(&p);
    test_product_release(&p);
}
END_TEST

static void assert_same_bits(struct test_product *p, const unsigned char *first)
{
    ck_assert_ok(mm67_copy(p->ctx, p->c.device, p->c.before, p->c.bytes, NULL));
    ck_assert_ok(test_product_run(p));
    test_assert_right(p);
    ck_assert_msg(memcmp(p->c.after, first, p->c.bytes) == 0, "the workspace changed the bits");
}

/* `p` starts with just the workspace that it asked for: misaligned, all ones, and no pool. */
static void try_workspaces(struct test_product *p)
{
    const uint64_t size = p->options.workspace_size;
    void *workspace = p->options.workspace;
    p->options.workspace_size = size / 2;
    ck_assert_fails(test_product_run(p), MM67_ERROR_MEMORY, "workspace_size");
    p->options.workspace_size = size;
    p->options.workspace = p->scratch.before;
    ck_assert_fails(test_product_run(p), MM67_ERROR_ARGUMENT, "workspace");
    p->options.workspace = workspace;
    test_assert_untouched(p);

    ck_assert_ok(test_product_run(p));
    test_assert_right(p);
    unsigned char *first = test_copy_of_c(p);
    assert_same_bits(p, first); /* on its own leavings */
    ck_assert_cuda(cudaMemset(workspace, 1, size));
    assert_same_bits(p, first);
    p->options.flags &= ~(uint32_t)MM67_FLAG_NO_ALLOC;
    p->options.workspace_size = size / 2; /* the pool serves */
    assert_same_bits(p, first);
    free(first);
}

START_TEST(any_workspace_gives_the_same_bits)
{
    struct test_product p = {.ctx = test_context()};
    use_test_device();
    for (int path = 0; path < PATHS; path++) {
        struct test_case spec = path_case(path);
        spec.data = TEST_NORMAL;
        spec.workspace = true;
        test_prepare(&p, &spec);
        if (spec.kernel && (path == PATH_ODD || path == PATH_DEEP))
            ck_assert_uint_gt(p.options.workspace_size, 0);
        if (p.options.workspace_size)
            try_workspaces(&p);
    }
    test_product_release(&p);
}
END_TEST

void add_memory_tests(Suite *suite)
{
    TCase *tcase = test_add_tcase(suite, "memory");
    tcase_add_test(tcase, operands_may_be_on_either_side);
    tcase_add_test(tcase, managed_is_the_devices_and_pinned_the_hosts);
    tcase_add_test(tcase, memory_of_the_wrong_side_is_refused);
    tcase_add_test(tcase, any_workspace_gives_the_same_bits);
}
