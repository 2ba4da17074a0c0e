/* Will it run? What device code a file holds, and whether a GPU and its driver can run it. Part of
 * mm67.h. It works for any CUDA binary, and in a build without CUDA.
 *
 * Capabilities and architectures are major * 10 + minor; CUDA versions major * 1000 + minor * 10.
 */
#ifndef MM67_IMAGE_H
#define MM67_IMAGE_H

#ifndef MM67_H
#error "include <mm67.h> instead"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Images ---- */

enum { MM67_IMAGE_CUBIN = 1, MM67_IMAGE_PTX = 2, MM67_IMAGE_LTO = 3 };

enum {
    MM67_IMAGE_BARE = 1 << 0,  /* a file of its own, outside any fatbin */
    MM67_IMAGE_EMPTY = 1 << 1, /* a cubin with nothing to run */
    /* Only the host file around a fatbin shows these two, so its reader sets them. */
    MM67_IMAGE_LINK_OUTPUT = 1 << 2, /* made by a device link */
    MM67_IMAGE_LINK_INPUT = 1 << 3,  /* kept so that the driver can repeat that link */
};

/* One module's code for one architecture. 64 bytes, frozen. */
typedef struct mm67_image {
    uint64_t module;        /* its fatbin's offset; the driver picks one image of each module */
    uint64_t offset, size;  /* of its bytes as stored */
    uint64_t unpacked_size; /* equal to size unless it is compressed */
    int32_t kind;           /* MM67_IMAGE_CUBIN, _PTX or _LTO */
    int32_t arch;
    int32_t suffix;         /* 'a', 'f' or 0 */
    int32_t driver_version; /* the oldest driver that may take it, as a CUDA version; 0: unknown */
    uint32_t flags;         /* MM67_IMAGE_BARE and so on */
    uint32_t reserved[3];   /* zero */
} mm67_image;

/* Any status but MM67_OK ends the scan, which returns it. */
typedef mm67_status mm67_image_fn(void *user, const mm67_image *image);

/* Calls `visit` for each image in a cubin, a PTX text or a run of fatbins, such as an ELF section
 * holds. Offsets count from `origin`, the place of `bytes` in their file. Cut or corrupt bytes give
 * MM67_ERROR_FILE and the offset; bytes of another kind give MM67_ERROR_UNSUPPORTED. */
MM67_API mm67_status mm67_image_scan(const void *bytes, size_t size, uint64_t origin,
                                     mm67_image_fn *visit, void *user);
/* The same for what this build of libmm67 was configured to hold; offsets and sizes are 0. A GPU is
 * usable if it can run module 0. The other modules make particular cards faster. */
MM67_API mm67_status mm67_image_scan_library(mm67_image_fn *visit, void *user);

/* ---- Verdicts ---- */

/* From best to worst. */
enum {
    MM67_VERDICT_NONE = 0, /* there are no images */
    MM67_VERDICT_NATIVE = 1,
    MM67_VERDICT_JIT = 2,     /* runs after the driver has compiled PTX */
    MM67_VERDICT_PARTIAL = 3, /* some modules have no usable image */
    MM67_VERDICT_FAILS = 4,
};

enum {
    MM67_JUDGE_NO_JIT = 1 << 0,    /* as under CUDA_DISABLE_PTX_JIT=1 */
    MM67_JUDGE_FORCE_JIT = 1 << 1, /* as under CUDA_FORCE_PTX_JIT=1 */
};

typedef struct mm67_verdict {
    int32_t outcome;    /* MM67_VERDICT_* */
    int32_t cuda_error; /* the cudaError_t of a module that cannot run, or 0 */
    /* The two gates, each 1 or 0: some module has code for the card; the driver is new enough. */
    int32_t code_fits, driver_fits;
    uint64_t native_modules, jit_modules, failed_modules;
    char reason[256];
    char code_remedy[256], driver_remedy[256]; /* empty where there is nothing to improve */
    /* The option that adds native code for the card. Empty unless code_remedy asks for it. */
    char configure_option[64], cmake_option[64], nvcc_option[64];
} mm67_verdict;

/* Judges the images of one program, in which those of a module lie together. A `driver_version` of
 * 0 stands for any driver that is new enough. Fills the first `size` bytes of *verdict. */
MM67_API mm67_status mm67_image_judge(const mm67_image *images, size_t count, int32_t capability,
                                      int32_t driver_version, uint32_t flags, mm67_verdict *verdict,
                                      size_t size);

/* ---- The installed driver ---- */

/* The newest CUDA known to run on a driver package: 12040 for branch 550. 0 before branch 384. */
MM67_API int32_t mm67_driver_branch_version(int32_t branch);

typedef struct mm67_driver_info {
    int32_t driver_version;  /* the newest CUDA that it takes; 0 without a driver */
    int32_t runtime_version; /* the CUDA that libmm67 was built with; 0 without CUDA */
    int32_t gpu_count;       /* that the driver shows, whether or not libmm67 can use them */
    uint32_t judge_flags;    /* the MM67_JUDGE_* that the environment asks for */
    /* Why libmm67 can reach no GPU, or NULL: "no-driver", "stub-driver", "old-driver", "container",
     * "hidden", "no-access", "no-device", "driver-fault" or "cpu-build". Others may be added. */
    const char *problem;
    char cause[256], remedy[512]; /* of the problem, in words */
} mm67_driver_info;

/* Starts the driver, if there is one, and fills the first `size` bytes of *info. The lack of a
 * driver or a GPU is an answer, not a failure. */
MM67_API mm67_status mm67_driver_query(mm67_driver_info *info, size_t size);
/* Like mm67_device_query, but asks the driver alone and runs nothing, so it also works where the
 * driver is too old for libmm67 and in a build without CUDA. The code_* fields are 0. */
MM67_API mm67_status mm67_driver_query_device(int device, mm67_device_info *info, size_t size);

#ifdef __cplusplus
}
#endif

#endif
