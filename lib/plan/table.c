/* Every kernel family. Under MM67_FLAG_BATCH_INVARIANT the first that accepts a problem serves it,
 * and the general family, which accepts them all, comes last. */
#include "plan/kernel.h"

extern const struct mm67_family mm67_sm90_family;
extern const struct mm67_family mm67_hmma_family;
extern const struct mm67_family mm67_dmma_family;
extern const struct mm67_family mm67_fma_family;
extern const struct mm67_family mm67_skinny_family;
extern const struct mm67_family mm67_ladder_family;
extern const struct mm67_family mm67_general_family;

const struct mm67_family *const mm67_families[] = {
    &mm67_sm90_family,   &mm67_hmma_family,   &mm67_dmma_family,    &mm67_fma_family,
    &mm67_skinny_family, &mm67_ladder_family, &mm67_general_family, NULL,
};
