/* What the test and its epilogue agree on. */
#ifndef MM67_TESTS_EPILOGUE_FUNCTION_H
#define MM67_TESTS_EPILOGUE_FUNCTION_H

#include <stdint.h>

/* The epilogue's data. A count for each element of C follows, and then one for any other call. */
struct test_extents {
    int32_t batch, rows, cols;
};

/* The epilogue multiplies an element by this: 1, 2, -1 or -2, which commutes with rounding. */
#define TEST_WEIGHT(batch, row, col)                                                               \
    ((int)(((uint32_t)((batch)*5 + (row)*3 + (col)*1009) * 2654435761U >> 30) % 2 + 1) *           \
     (((row) + (col) / 3) % 2 ? -1 : 1))

#endif
