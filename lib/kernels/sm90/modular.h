/* The Hopper kernel for the planes of MM67_PRECISION_EMULATED (passes/emulated_f64.h). Its product
 * is a gated batch of I8 into I8. It is no row of the table, since it serves nothing else. */
#ifndef MM67_KERNELS_SM90_MODULAR_H
#define MM67_KERNELS_SM90_MODULAR_H

#include "base/family.h"

struct mm67_moduli;

extern const struct mm67_kernel mm67_sm90_modular_kernel;

/* At the full clock, as the model of native FP64 has it. The power limit slows both. */
double mm67_sm90_modular_time(const struct mm67_product *x);

/* Only the matrices of the device's count of moduli are multiplied, `parts` for each. */
void mm67_sm90_bind_modular(struct mm67_launch *launch, const struct mm67_product *x,
                            const struct mm67_moduli *moduli, int32_t parts);

#endif
