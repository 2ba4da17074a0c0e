/* What the tests of the GPU contract share. They link the library's own CUDA runtime. */
#ifndef MM67_TESTS_GPU_FIXTURE_H
#define MM67_TESTS_GPU_FIXTURE_H

#include "gpu/planning.h"
#include "support/harness.h"
#include "support/hopper_paths.h"
#include "support/product.h"

#include <cuda_runtime_api.h>

#define ck_assert_cuda(call)                                                                       \
    do {                                                                                           \
        const cudaError_t error_ = (call);                                                         \
        ck_assert_msg(error_ == cudaSuccess, "%s: %s", #call, cudaGetErrorString(error_));         \
    } while (0)

/* Products that between them take each way from a call to the device: one launch, repacking
 * (PATH_ODD), parts of k in scratch (PATH_DEEP), a fused epilogue, each type and precision. Those
 * that need a certain config name it, if the GPU has its kernel. Any thread may make those before
 * PATH_SPLIT, and no kernel is loaded for them. */
enum { PATH_PLAIN, PATH_ODD, PATH_DEEP, PATH_HOPPER = 14 };
enum { PATH_SPLIT = PATH_HOPPER + HOPPER_PATHS, PATHS };
struct test_case path_case(int path);

/* test_prepare for a path that was changed, or whose stream has few SMs. If its config no longer
 * suits it, the planner chooses. */
void prepare_path(struct test_product *p, struct test_case spec);

/* Gives a product alpha 1 and one of the sets, which cover every input type and precision. */
enum { TYPE_SETS = 10 };
struct test_case with_types(struct test_case spec, int set);

/* A kernel that runs only with MM67_PRECISION_SPLIT, or NULL. */
const char *split_kernel(void);

/* Makes the device under test current, for the test's own CUDA calls. */
void use_test_device(void);

/* A stream that does not wait for the default stream. */
cudaStream_t new_stream(void);

/* The calls that `p` makes on its stream, captured in CUDA's strictest mode. */
cudaGraph_t capture(const struct test_product *p);

/* Runs a graph on the stream of `p`, waits for it, and destroys it. */
void replay_once(const struct test_product *p, cudaGraph_t graph);

/* Runs the product with those of the axes cut that may be: the batch into pairs, and the others at
 * `edge`. The planner chooses only within a panel. */
void run_in_panels(const struct test_product *p, unsigned axes, int64_t edge);

/* Brings back C alone. */
void fetch_c(struct test_product *p);

void add_device_tests(Suite *suite);
void add_stream_tests(Suite *suite);
void add_memory_tests(Suite *suite);
void add_bits_tests(Suite *suite);
void add_panel_tests(Suite *suite);
void add_split_tests(Suite *suite);
void add_window_tests(Suite *suite);
void add_green_tests(Suite *suite);
void add_overlap_tests(Suite *suite);
void add_subnormal_tests(Suite *suite);
void add_huge_tests(Suite *suite);
void add_exhaustion_tests(Suite *suite);

#endif
