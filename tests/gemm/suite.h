/* Every kernel of a device, and the planner's own choice ("auto"), against the FP64 reference.
 *
 *     MM67_TEST_KERNELS  shell patterns for kernel names: 'sm90_bf16_* auto'
 *     MM67_TEST_CASES    and for cases, which are GROUP.INDEX (cases.c): 'edges.* deep.3'
 *     MM67_TEST_SEED     other sizes and data
 *     MM67_TEST_SMALL=1  ten cases a kernel, in allocations without slack, for compute-sanitizer
 *     MM67_TEST_TIMEOUT  the seconds after which a launch counts as hung (60)
 *     CK_FORK=no         stay in one process, for a debugger
 */
#ifndef MM67_TESTS_GEMM_SUITE_H
#define MM67_TESTS_GEMM_SUITE_H

/* `program` is argv[0]. Returns an exit status. */
int gemm_suite_run(int device, void *program);

#endif
