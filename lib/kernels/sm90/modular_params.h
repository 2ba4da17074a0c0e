/* What the host tells modular_kernel.cu. */
#ifndef MM67_KERNELS_SM90_MODULAR_PARAMS_H
#define MM67_KERNELS_SM90_MODULAR_PARAMS_H

#include "kernels/passes/residues.h"
#include "kernels/sm90/params.h"

enum { MM67_SM90_MODULAR_M = 128, MM67_SM90_MODULAR_N = 256 };

struct mm67_sm90_modular_params {
    struct mm67_sm90_tma_params tma;
    const struct mm67_moduli *moduli;
    uint32_t parts; /* the matrices that each modulus has */
};

#endif
