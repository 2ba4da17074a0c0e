#include "gpu/tensor_map.h"

#include "core/hash.h"
#include "gpu/runtime.h"

#include <cuda.h>
#include <stdatomic.h>
#include <string.h>

_Static_assert(sizeof(struct mm67_tensor_map) == sizeof(CUtensorMap), "it is a CUtensorMap");

typedef __typeof__(cuTensorMapEncodeTiled) encode_fn;

static CUtensorMapDataType type_of(int32_t element_bytes, bool round_to_tf32)
{
    if (element_bytes == 1)
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    if (element_bytes == 2)
        return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    return round_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

static mm67_status encode_map(struct mm67_tensor_map *map, const struct mm67_tensor *tensor,
                              int32_t box_cols, int32_t box_rows)
{
    static const CUtensorMapSwizzle swizzles[] = {[MM67_SWIZZLE_ROWS] = CU_TENSOR_MAP_SWIZZLE_128B,
                                                  [MM67_SWIZZLE_SHORT_ROWS] =
                                                      CU_TENSOR_MAP_SWIZZLE_32B,
                                                  [MM67_SWIZZLE_NONE] = CU_TENSOR_MAP_SWIZZLE_NONE};
    static _Atomic(encode_fn *) kept;
    encode_fn *encode = kept;
    if (!encode)
        kept = encode = (encode_fn *)mm67_driver_function("cuTensorMapEncodeTiled");
    if (!encode)
        return mm67_fail(MM67_ERROR_DEVICE, "the driver has no cuTensorMapEncodeTiled; update it");

    const cuuint64_t extents[3] = {tensor->cols, tensor->rows, tensor->batch};
    /* An axis of extent 1 still needs a valid stride. */
    const cuuint64_t strides[2] = {tensor->rows > 1 ? tensor->row_stride : MM67_TMA_ALIGN,
                                   tensor->batch > 1 ? tensor->batch_stride : MM67_TMA_ALIGN};
    const cuuint32_t box[3] = {box_cols, box_rows, 1};
    const cuuint32_t every_element[3] = {1, 1, 1};
    const CUresult result =
        encode((CUtensorMap *)map, type_of(tensor->element_bytes, tensor->round_to_tf32), 3,
               tensor->data, extents, strides, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
               swizzles[tensor->swizzle], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS)
        return mm67_fail(MM67_ERROR_DEVICE,
                         "cannot describe a %lld x %lld operand to TMA: driver error %d",
                         (long long)tensor->rows, (long long)tensor->cols, (int)result);
    return MM67_OK;
}

/* A map is a pure function of its arguments, and programs repeat their operands, so each thread
 * remembers its recent ones. */
mm67_status mm67_tensor_map_init(struct mm67_tensor_map *map, const struct mm67_tensor *tensor,
                                 int32_t box_cols, int32_t box_rows)
{
    enum { KEY_WORDS = 11, PLACE_BITS = 6 };
    static _Thread_local struct memory {
        int64_t key[KEY_WORDS];
        unsigned char map[sizeof *map];
    } recent[1 << PLACE_BITS];
    const int64_t key[KEY_WORDS] = {(intptr_t)tensor->data,
                                    tensor->cols,
                                    tensor->rows,
                                    tensor->batch,
                                    tensor->row_stride,
                                    tensor->batch_stride,
                                    tensor->element_bytes,
                                    tensor->round_to_tf32,
                                    tensor->swizzle,
                                    box_cols,
                                    box_rows};
    struct memory *memory = &recent[mm67_hash(key, KEY_WORDS, PLACE_BITS)];
    if (memcmp(memory->key, key, sizeof key) == 0) {
        memcpy(map, memory->map, sizeof *map);
        return MM67_OK;
    }
    MM67_TRY(encode_map(map, tensor, box_cols, box_rows));
    memcpy(memory->key, key, sizeof key);
    memcpy(memory->map, map, sizeof *map);
    return MM67_OK;
}
