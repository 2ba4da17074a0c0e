/* For planning without a GPU. */
#ifndef MM67_TESTS_SUPPORT_H100_H
#define MM67_TESTS_SUPPORT_H100_H

/* Initialises a struct mm67_target as an H100 SXM reports itself to a build for 90. */
#define TARGET_H100                                                                                \
    {                                                                                              \
        90, 90, true, 132, 232448, 233472, 50 << 20,                                               \
        {                                                                                          \
            0, 132, 66, 39, 30, 22, 17, 15, 15                                                     \
        }                                                                                          \
    }

#endif
