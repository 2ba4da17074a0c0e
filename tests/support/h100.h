/* For planning without a GPU. */
#ifndef MM67_TESTS_SUPPORT_H100_H
#define MM67_TESTS_SUPPORT_H100_H

/* Initialises a struct mm67_target as an H100 SXM reports itself to a build for 90. */
#define TARGET_H100                                                                                \
    {                                                                                              \
        .capability = 90, .code_arch = 90, .sm_count = 132, .shared_per_block = 232448,            \
        .shared_per_sm = 233472, .sm90a = true,                                                    \
        .clusters_of = {0, 132, 66, 39, 30, 22, 17, 15, 15}, .l2_bytes = 50 << 20,                 \
        .scratch_limit = INT64_C(85017493504) / MM67_SCRATCH_FRACTION                              \
    }

#endif
