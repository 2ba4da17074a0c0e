## The passes of MM67_PRECISION_SPLIT and MM67_PRECISION_EMULATED, and their guard.
library_sources += \
    lib/kernels/passes/emulated_f32.h \
    lib/kernels/passes/emulated_f32_bind.c \
    lib/kernels/passes/emulated_f64.h \
    lib/kernels/passes/emulated_f64_bind.c \
    lib/kernels/passes/emulated_f64_bind.h \
    lib/kernels/passes/guard.h \
    lib/kernels/passes/guard_bind.c \
    lib/kernels/passes/guard_bind.h \
    lib/kernels/passes/residues.h \
    lib/kernels/passes/scaling.h \
    lib/kernels/sm90/modular.c \
    lib/kernels/sm90/modular.h \
    lib/kernels/sm90/modular_params.h

cuda_sources += \
    lib/kernels/common/emulated_f32.cuh \
    lib/kernels/passes/choose_moduli.cu \
    lib/kernels/passes/emulated_f64.cuh \
    lib/kernels/passes/guard.cu \
    lib/kernels/passes/guard.cuh \
    lib/kernels/passes/recompute.cuh \
    lib/kernels/passes/recompute_f64.cu \
    lib/kernels/passes/residues.cu \
    lib/kernels/passes/residues.cuh

sm90a_sources += \
    lib/kernels/passes/emulated_f32.cu \
    lib/kernels/passes/recompute_f32.cu \
    lib/kernels/sm90/modular_kernel.cu
