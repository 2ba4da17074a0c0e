/* For plain C that kernels run, and that the host or the tests run without a GPU. */
#ifndef MM67_BASE_KERNEL_FN_H
#define MM67_BASE_KERNEL_FN_H

#ifdef __CUDACC__
#define MM67_KERNEL_FN static __device__ __forceinline__
#define MM67_UNROLLED _Pragma("unroll")
#define MM67_ROLLED _Pragma("unroll 1")
#define MM67_LEADING_ZEROS __clz
#else
#define MM67_KERNEL_FN static inline
#define MM67_UNROLLED
#define MM67_ROLLED
#define MM67_LEADING_ZEROS __builtin_clz
#endif

#endif
