#include "device/launch.h"
#include "device/runtime.h"

_Static_assert(sizeof(struct mm67_tensor_map) == sizeof(CUtensorMap), "it is a CUtensorMap");

static CUtensorMapDataType type_of(int32_t element_bytes, bool round_to_tf32)
{
    if (element_bytes == 1)
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    if (element_bytes == 2)
        return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    return round_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

mm67_status mm67_encode_map(const struct mm67_map_request *request)
{
    const struct mm67_tensor *tensor = &request->tensor;
    static const CUtensorMapSwizzle swizzles[] = {[MM67_SWIZZLE_ROWS] = CU_TENSOR_MAP_SWIZZLE_128B,
                                                  [MM67_SWIZZLE_SHORT_ROWS] =
                                                      CU_TENSOR_MAP_SWIZZLE_32B,
                                                  [MM67_SWIZZLE_NONE] = CU_TENSOR_MAP_SWIZZLE_NONE};
    const cuuint64_t extents[3] = {tensor->cols, tensor->rows, tensor->batch};
    /* An axis of extent 1 still needs a valid stride. */
    const cuuint64_t strides[2] = {tensor->rows > 1 ? tensor->row_stride : MM67_TMA_ALIGN,
                                   tensor->batch > 1 ? tensor->batch_stride : MM67_TMA_ALIGN};
    const cuuint32_t box[3] = {request->box_cols, request->box_rows, 1};
    const cuuint32_t every_element[3] = {1, 1, 1};
    const CUresult result = mm67_cuda.encode_tensor_map(
        (CUtensorMap *)request->map, type_of(tensor->element_bytes, tensor->round_to_tf32), 3,
        tensor->data, extents, strides, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzles[tensor->swizzle], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS)
        return mm67_fail(MM67_ERROR_DEVICE,
                         "cannot describe a %lld x %lld operand to TMA: driver error %d",
                         (long long)tensor->rows, (long long)tensor->cols, (int)result);
    return MM67_OK;
}
