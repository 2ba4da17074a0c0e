#pragma once

// a * b + sum, rounded once. Defined in fma.cu, so its callers need -rdc and a device link.
__device__ float mm67_extern_fma(float a, float b, float sum);
