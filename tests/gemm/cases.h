/* The cases for one kernel, made from its tile and from what it says it accepts. */
#ifndef MM67_TESTS_GEMM_CASES_H
#define MM67_TESTS_GEMM_CASES_H

#include "support/product.h"

enum { MOST_FORMS = 256, MOST_GROUPS = 32, NAME_BYTES = 64 };

/* What kernels specialise on: types, precision and the order of each operand. */
struct form {
    mm67_type type, c_type;
    int32_t precision;
    int orders;            /* bits 0, 1 and 2: A, B and C are column-major */
    unsigned feature_sets; /* a bit for each that the kernel takes */
};

struct subject {
    const char *kernel; /* NULL: the planner, which must accept everything */
    int64_t tile_m, tile_n, tile_k;
    uint64_t seed;
    bool small; /* a few cases in tight allocations, for memory checkers */
    int form_count;
    struct form forms[MOST_FORMS];
};

struct case_id {
    int group, index;
};

/* Finds the tile and the forms. `probe` is only placed and queried, here and in case_make. */
mm67_status subject_explore(struct subject *subject, struct test_product *probe);

/* NULL past the last group. */
const char *group_name(int group);
int group_size(const struct subject *subject, int group);

/* Makes the case, which depends on nothing but the subject and the id, and returns the index of its
 * form; or -1 if the kernel refuses all such cases. */
int case_make(const struct subject *subject, struct case_id id, struct test_product *probe,
              struct test_case *spec);

/* As in "bf16>f32/RCR". */
void form_name(const struct form *form, char name[NAME_BYTES]);

#endif
