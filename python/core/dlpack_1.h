/* DLPack as of 1.3. Debian 12 and Ubuntu 24.04 package 0.6, so the part of the later ABI that is
 * used here is declared for them. */
#ifndef MM67_PYTHON_DLPACK_1_H
#define MM67_PYTHON_DLPACK_1_H

#include <dlpack/dlpack.h>

#ifdef DLPACK_MAJOR_VERSION
#define DLPACK_HEADER_HAS(minor) (DLPACK_MINOR_VERSION >= (minor))
#else
#define DLPACK_HEADER_HAS(minor) 0
#endif

#if !DLPACK_HEADER_HAS(0)
#define DLPACK_FLAG_BITMASK_READ_ONLY 1
#define DLPACK_FLAG_BITMASK_IS_COPIED 2

typedef struct {
    uint32_t major, minor;
} DLPackVersion;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

#if !DLPACK_HEADER_HAS(1)
enum { kDLFloat8_e4m3fn = 10, kDLFloat8_e5m2 = 12, kDLFloat8_e8m0fnu = 14 };
#endif

#if !DLPACK_HEADER_HAS(2)
typedef struct {
    struct {
        DLPackVersion version;
        void *prev_api;
    } header;
    void (*unused[3])(void);
    int (*dltensor_from_py_object_no_sync)(void *py_object, DLTensor *out);
    int (*current_work_stream)(DLDeviceType device_type, int32_t device_id, void **out);
} DLPackExchangeAPI;
#endif

#endif
