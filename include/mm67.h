/* libmm67: matrix multiplication on NVIDIA GPUs. C99 or C++; no CUDA header is needed.
 *
 * A function that returns mm67_status gives MM67_OK or an error, which mm67_last_error() explains.
 * The library never prints, exits or aborts. Every function is thread-safe unless it says
 * otherwise.
 */
#ifndef MM67_H
#define MM67_H

#include <stddef.h>
#include <stdint.h>

#define MM67_VERSION_MAJOR 0
#define MM67_VERSION_MINOR 2
#define MM67_VERSION_PATCH 0

#if defined(__GNUC__)
#define MM67_API __attribute__((visibility("default")))
#else
#define MM67_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that is running, such as "0.1.0". */
MM67_API const char *mm67_version(void);

/* ---- Errors ---- */

typedef int32_t mm67_status;
enum {
    MM67_OK = 0,
    MM67_ERROR_ARGUMENT = 1,    /* the call breaks the contract; nothing was written */
    MM67_ERROR_UNSUPPORTED = 2, /* valid, but not for this build, device or named kernel */
    MM67_ERROR_NO_DEVICE = 3,   /* no driver, or no such GPU */
    MM67_ERROR_NO_IMAGE = 4,    /* the GPU is there, but cannot run the code it was offered */
    MM67_ERROR_MEMORY = 5,      /* host memory, device memory or scratch ran out */
    MM67_ERROR_DEVICE = 6,      /* CUDA reported a fault */
    MM67_ERROR_FORKED = 7,      /* the driver was started before fork(), in the parent */
    MM67_ERROR_FILE = 8,        /* a file is unreadable, cut or corrupt */
};

/* This thread's last failure: the argument, its value and what to do. Never NULL; valid until the
 * thread's next failure. */
MM67_API const char *mm67_last_error(void);

/* ---- Matrices ---- */

typedef int32_t mm67_type;
enum {
    MM67_F32 = 1,
    MM67_F64 = 2,
    MM67_F16 = 3,
    MM67_BF16 = 4,
    MM67_F8E4M3 = 5,
    MM67_F8E5M2 = 6,
    MM67_I8 = 7,
    MM67_I32 = 8,
    /* Complex: the real part, then the imaginary. An address need only be aligned for a part. */
    MM67_CF32 = 9,
    MM67_CF64 = 10,
    /* The formats of 4-bit weights, which only a B from mm67_pack has. */
    MM67_U4 = 11,    /* (code - zero) * scale */
    MM67_MXFP4 = 12, /* E2M1 codes with E8M0 scales */
    MM67_U8 = 13,    /* their codes, zeros and E8M0 scales, as mm67_pack takes them */
};

/* Bytes in one element; 0 for a 4-bit or unknown type. */
MM67_API size_t mm67_type_size(mm67_type type);
/* "f32", "f64", "f16", "bf16", "e4m3", "e5m2", "i8", "i32", "cf32", "cf64", "u4", "mxfp4" or "u8";
 * NULL for an unknown type. */
MM67_API const char *mm67_type_name(mm67_type type);

/* Converts `count` contiguous host elements, rounding once to nearest even. Overflow gives Inf, or
 * NaN in F8E4M3, which has no Inf; integers saturate and take NaN as 0. A real number may become
 * complex, but not the reverse. The arrays may not overlap. */
MM67_API mm67_status mm67_convert(void *to, mm67_type to_type, const void *from,
                                  mm67_type from_type, size_t count);

/* Managed memory counts as the device's, pinned memory as the host's. */
enum {
    MM67_MEMORY_AUTO = 0, /* ask CUDA */
    MM67_MEMORY_HOST = 1,
    MM67_MEMORY_DEVICE = 2,
    /* For A, B, C and the output of mm67_gemm: `data` is an array on the device with the device
     * address of each matrix of the batch, and batch_stride counts addresses. Only the kernels read
     * it, so earlier work on the stream may still write it. */
    MM67_MEMORY_POINTERS = 3,
    MM67_MEMORY_PACKED = 4, /* only in a view that mm67_pack made */
};

/* A view of memory that the caller owns: element (i, j) of matrix b is
 * data[b * batch_stride + i * row_stride + j * col_stride]. Any element-aligned address and any
 * non-negative strides work; a stride of 0 broadcasts an input. 64 bytes, frozen. */
typedef struct mm67_matrix {
    void *data;
    int64_t rows, cols;
    int64_t row_stride, col_stride; /* in elements */
    int64_t batch, batch_stride;    /* batch >= 1; an input with batch 1 is shared by the batch */
    mm67_type type;
    int32_t memory; /* MM67_MEMORY_* */
} mm67_matrix;

/* Views of one dense matrix. For a leading dimension, set row_stride or col_stride afterwards. */
MM67_API mm67_matrix mm67_row_major(const void *data, mm67_type type, int64_t rows, int64_t cols);
MM67_API mm67_matrix mm67_col_major(const void *data, mm67_type type, int64_t rows, int64_t cols);
/* The same memory with rows and columns exchanged. */
MM67_API mm67_matrix mm67_transposed(mm67_matrix matrix);
/* `batch` such matrices, `batch_stride` elements apart. */
MM67_API mm67_matrix mm67_batched(mm67_matrix matrix, int64_t batch, int64_t batch_stride);

/* ---- Contexts and devices ---- */

/* One device. It serves many threads and streams at once, and keeps up to 8,192 of their plans. */
typedef struct mm67_context mm67_context;

enum {
    /* The first usable GPU, else the CPU. MM67_DEVICE in the environment (cpu or an index) steers
       it. */
    MM67_DEVICE_AUTO = -1,
    MM67_DEVICE_CPU = -2,
};

/* `device` is a CUDA device index or one of MM67_DEVICE_*. The first context on a GPU loads every
 * kernel, which waits for the kernels that are running there. */
MM67_API mm67_status mm67_context_create(mm67_context **ctx, int device);
/* No call on `ctx` may be running; work already enqueued completes. NULL is allowed. */
MM67_API void mm67_context_destroy(mm67_context *ctx);
/* The GPU's index, or MM67_DEVICE_CPU. */
MM67_API int mm67_context_device(const mm67_context *ctx);
/* Why the context has that device, in words. Valid as long as the context. */
MM67_API const char *mm67_context_reason(const mm67_context *ctx);
/* Loads now what a product might have to: the CPU's BLAS, or the kernels after cudaDeviceReset. */
MM67_API mm67_status mm67_context_warmup(mm67_context *ctx);

enum { MM67_LOG_ERROR = 1, MM67_LOG_INFO = 2, MM67_LOG_DEBUG = 3 };
typedef void mm67_log_fn(void *user, int level, const char *message);
/* Sends messages up to `level` to `log` (NULL: nowhere), on the thread of the call that causes
 * them. No other call on `ctx` may be running. */
MM67_API void mm67_context_set_log(mm67_context *ctx, int level, mm67_log_fn *log, void *user);

/* Capabilities and architectures are major * 10 + minor; CUDA versions major * 1000 + minor * 10.
 */
typedef struct mm67_device_info {
    char name[256];
    int32_t capability;
    int32_t sm_count;
    int32_t warp_size;
    int32_t threads_per_block, threads_per_sm;
    int32_t registers_per_block, registers_per_sm;
    int32_t runtime_version; /* the CUDA that the library was built with */
    int32_t driver_version;  /* the newest CUDA that the driver takes */
    int32_t code_arch;       /* __CUDA_ARCH__ / 10 in a running kernel; 0 if none can run */
    int32_t code_from_ptx;   /* 1 if the driver compiled that kernel, 0 if it was a cubin */
    int32_t code_sm90a;      /* 1 if the Hopper kernels are loaded too */
    uint64_t memory_bytes;
    uint64_t shared_bytes_per_block, shared_bytes_per_block_optin, shared_bytes_per_sm;
    uint64_t l2_bytes;
} mm67_device_info;

/* The number of visible GPUs. With none, *count is 0 and the status is MM67_ERROR_NO_DEVICE. */
MM67_API mm67_status mm67_device_count(int *count);
/* Fills the first `size` bytes of *info; pass sizeof *info. Works for a GPU that cannot run this
 * build, too. */
MM67_API mm67_status mm67_device_query(int device, mm67_device_info *info, size_t size);

/* Memory on the context's device (ordinary memory on the CPU), aligned to 256 bytes. */
MM67_API mm67_status mm67_alloc(mm67_context *ctx, void **data, size_t bytes);
MM67_API mm67_status mm67_free(mm67_context *ctx, void *data);
/* Copies in any direction, after the work already on `stream`, and returns when it is done. */
MM67_API mm67_status mm67_copy(mm67_context *ctx, void *to, const void *from, size_t bytes,
                               void *stream);
/* Copies between views of one type and equal extents, after the work already on `stream`. Within
 * the device it enqueues; with a view on the host it finishes first. */
MM67_API mm67_status mm67_copy_matrix(mm67_context *ctx, const mm67_matrix *to,
                                      const mm67_matrix *from, void *stream);
/* Swaps rows i and pivots[i] of each matrix, for i from 0 to count - 1, as LAPACK's laswp does. A
 * negative count makes -count swaps in the reverse order, which undoes them. The pivots count from
 * 0, lie on the host, and are read before it returns. On the device it enqueues. */
MM67_API mm67_status mm67_swap_rows(mm67_context *ctx, const mm67_matrix *x, const int64_t *pivots,
                                    int64_t count, void *stream);
/* Waits for the work on `stream`, and reports a fault in it. */
MM67_API mm67_status mm67_wait(mm67_context *ctx, void *stream);

/* ---- Products ---- */

/* What the library may do with F32 or F64 inputs. It is permission, never a silent downgrade. */
enum {
    MM67_PRECISION_DEFAULT = 0,  /* IEEE multiply-adds, in the inputs' precision or wider */
    MM67_PRECISION_SPLIT = 1,    /* F32: tensor cores on operands split to 22 bits */
    MM67_PRECISION_TF32 = 2,     /* F32: TF32 products */
    MM67_PRECISION_EMULATED = 3, /* F64: integer tensor cores, within the default's bound */
};

enum {
    /* A row of C has the same bits whatever m, its position and the batch around it. */
    MM67_FLAG_BATCH_INVARIANT = 1 << 0,
    /* Scratch comes from `workspace` or the call fails. */
    MM67_FLAG_NO_ALLOC = 1 << 1,
    /* C has half of B's columns: activation(left half) * right half, where the halves are those of
     * alpha * row_scale * col_scale * (A B) + bias. Beta must be 0. */
    MM67_FLAG_GATED = 1 << 2,
};

enum {
    MM67_ACTIVATION_NONE = 0,
    MM67_ACTIVATION_RELU = 1,
    MM67_ACTIVATION_GELU = 2, /* by erf */
    MM67_ACTIVATION_GELU_TANH = 3,
    MM67_ACTIVATION_SILU = 4,
};

/* The structure of an operand; 0 is a general matrix. Rows and columns are those of the view, so
 * the transpose of a LOWER matrix is UPPER. */
enum {
    /* The matrix is square, and only that triangle, with the diagonal, is stored. The other may
     * hold anything and is never written. In A or B it counts as zeros, unless it is mirrored. */
    MM67_LOWER = 1 << 0,
    MM67_UPPER = 1 << 1,
    MM67_SYMMETRIC = 1 << 2, /* mirrored */
    /* Mirrored and conjugated. The diagonal's imaginary parts count as 0, and in C become 0. */
    MM67_HERMITIAN = 1 << 3,
    MM67_UNIT_DIAGONAL = 1 << 4, /* of a triangular A or B: it counts as ones */
    MM67_CONJUGATE = 1 << 5,     /* each element of A or B; it does nothing to a real one */
};

/* A block of C that has just taken its final value. Later releases may add fields at the end. */
typedef struct mm67_progress {
    double fraction; /* of C's elements that are final; 1 in the last report */
    int64_t first_batch, first_row, first_col;
    int64_t batch, rows, cols;
} mm67_progress;
typedef void mm67_progress_fn(void *user, const mm67_progress *progress);

struct mm67_module;

/* Zero is the default in each field. Fields beyond `size` read as zero; non-zero bytes beyond the
 * fields that the library knows are refused. */
typedef struct mm67_options {
    uint64_t size; /* sizeof(mm67_options) as the caller compiled it */
    void *stream;  /* a cudaStream_t; NULL is the legacy default stream */
    /* Device scratch, with any contents. If it is too small the context's pool serves. A product
     * that would need over 1/32 of the GPU's memory runs in panels, unless it names a config. */
    void *workspace;
    uint64_t workspace_size;
    int32_t precision; /* MM67_PRECISION_* */
    uint32_t flags;    /* MM67_FLAG_* */
    int32_t max_sms;   /* persistent kernels leave the other SMs free */
    /* C = activation(alpha * row_scale[i] * col_scale[j] * (A B) + beta * C + bias), computed in
     * FP32 (FP64 for F64) and rounded once. */
    int32_t activation; /* MM67_ACTIVATION_* */
    /* Run this kernel, or fail if it does not apply. On a GPU a config may follow the name, as in
     * "sm90_bf16_128x256x64,c2x1"; api.md lists the fields. */
    const char *kernel;
    /* Each has that arithmetic's type or C's, and batch 1 or C's; 1 x 1 serves every element. */
    const mm67_matrix *row_scale; /* m x 1 */
    const mm67_matrix *col_scale; /* 1 x n */
    const mm67_matrix *bias;      /* m x 1 or 1 x n */
    /* The most device memory, in bytes, that a product with host operands may use. */
    uint64_t memory_budget;
    /* Called on the caller's thread by a product that finishes before it returns: one with a host
     * operand, or on the CPU. If such a product fails, a host C has changed in the reported blocks
     * and nowhere else. */
    mm67_progress_fn *progress;
    void *progress_user;
    /* A loaded module made with mm67/epilogue.cuh, whose function comes after the activation, and
     * the device address that it is given. */
    const struct mm67_module *epilogue;
    void *epilogue_data;
    /* The result goes here, and C is only read. It has C's type and extents, and either is C or
     * shares no element with it. C may then broadcast. */
    const mm67_matrix *output;
    /* In the memory of the context's device, and read when the product runs. Each takes the place
     * of that argument, and has the type of the arithmetic: F32, F64 or complex. An I32 C takes
     * none.
     */
    const void *device_alpha, *device_beta;
    double alpha_imag, beta_imag;                   /* for complex operands */
    uint32_t a_structure, b_structure, c_structure; /* MM67_LOWER and so on */
    uint32_t reserved;
    /* In device memory, or NULL. The product adds to it the real multiply-adds that the GPU takes
     * from SPLIT or EMULATED and does natively, because of the data. */
    uint64_t *fallbacks;
    /* Block scales of FP8 operands, in F32, with any strides; either may be NULL. Each multiplies
     * the elements of its block, and has batch 1 or its operand's. */
    const mm67_matrix *a_scale; /* m x ceil(k / 128) */
    const mm67_matrix *b_scale; /* ceil(k / 128) x ceil(n / 128) */
    /* A grouped product: rows from group_ends[g - 1] (0 for the first) up to group_ends[g] of A and
     * C go with matrix g of B, b_scale, col_scale and a 1 x n bias. There are b->batch ends, in the
     * memory of the context's device, and they are read when the product runs. An end counts as at
     * least the one before and at most m. Rows of C past the last are left alone. */
    const int32_t *group_ends;
} mm67_options;

/* clang-format off */
#define MM67_OPTIONS_INIT \
    {sizeof(mm67_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
     0, 0, 0}
/* clang-format on */
MM67_API void mm67_options_init(mm67_options *options, size_t size);

/* C = alpha * A B + beta * C, for each matrix of the batch. `options` may be NULL.
 *
 * beta = 0 never reads C, and alpha = 0 never reads A or B. Nothing outside C's elements is
 * written, and a refused call writes nothing. With every operand on the device the call enqueues on
 * the stream and returns, and can be captured in a graph; with any on the host it finishes first.
 * The same call gives the same bits on one GPU model, number of SMs and build. */
MM67_API mm67_status mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                               const mm67_matrix *b, double beta, const mm67_matrix *c,
                               const mm67_options *options);

typedef struct mm67_gemm_info {
    const char *kernel;      /* its name alone; lives as long as the library */
    uint64_t workspace_size; /* with this much, at any address, the call needs no pool */
} mm67_gemm_info;

/* What mm67_gemm would do with these arguments, or why it would refuse. Reads no element. Fills the
 * first `size` bytes of *info; pass sizeof *info. */
MM67_API mm67_status mm67_gemm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                                     const mm67_matrix *b, double beta, const mm67_matrix *c,
                                     const mm67_options *options, mm67_gemm_info *info,
                                     size_t size);

/* B = alpha * A B, and B = alpha * inverse(A) B, in place, for each matrix of the batch. A is
 * triangular, as options->a_structure says; the types are F32, F64, CF32 and CF64. To have A on the
 * right, transpose both views. All else is as in mm67_gemm, with B in the place of C; the blocks of
 * a progress report are whole columns. */
MM67_API mm67_status mm67_trmm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                               const mm67_matrix *b, const mm67_options *options);
MM67_API mm67_status mm67_trsm(mm67_context *ctx, double alpha, const mm67_matrix *a,
                               const mm67_matrix *b, const mm67_options *options);
/* As mm67_gemm_query, for each of the two. */
MM67_API mm67_status mm67_trmm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                                     const mm67_matrix *b, const mm67_options *options,
                                     mm67_gemm_info *info, size_t size);
MM67_API mm67_status mm67_trsm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                                     const mm67_matrix *b, const mm67_options *options,
                                     mm67_gemm_info *info, size_t size);

/* ---- 4-bit weights ---- */

/* Packs weights for the context's device, where they serve as the B of an F16 or BF16 A. `format`
 * is MM67_U4 or MM67_MXFP4. `codes` is k x n of MM67_U8, a code in each, and may be a batch.
 * `scale` and `zero` are k / g x n, for groups of g = 32, 64 or 128 rows, or 1 x n; a NULL zero
 * is 8. They may lie anywhere, with any strides, and are read after the work on `stream` and before
 * it returns. *packed is to be used as it is, and is no file format. */
MM67_API mm67_status mm67_pack(mm67_context *ctx, mm67_matrix *packed, mm67_type format,
                               const mm67_matrix *codes, const mm67_matrix *scale,
                               const mm67_matrix *zero, void *stream);
/* Frees them once the work already enqueued has completed, and clears the view. */
MM67_API mm67_status mm67_packed_free(mm67_context *ctx, mm67_matrix *packed);

/* ---- Kernels ---- */

/* The name of the index-th kernel that the context's device can run, or NULL past the last. Only
 * naive, coalesced, tiled, tiled-extern-fma and registers keep their names between releases. */
MM67_API const char *mm67_kernel_name(const mm67_context *ctx, int index);

typedef struct mm67_kernel_info {
    int32_t registers;                  /* for each thread */
    int32_t tile_m, tile_n, tile_k;     /* one block's step through the product */
    uint64_t shared_bytes, local_bytes; /* static, for each block; for each thread */
} mm67_kernel_info;

/* Fills the first `size` bytes of *info; pass sizeof *info. */
MM67_API mm67_status mm67_kernel_query(mm67_context *ctx, const char *name, mm67_kernel_info *info,
                                       size_t size);

#ifdef __cplusplus
}
#endif

#include "mm67/image.h"
#include "mm67/module.h"

#endif
