#include "api/packed_view.h"

#include "api/view.h"
#include "base/hash.h"
#include "base/integers.h"

/* What row_stride holds; col_stride has the checksum. Neither is negative. */
enum { ZERO_FORMAT_AT = 32, GROUP_AT = 40, DEVICE_AT = 48 };

static int64_t checksum_of(mm67_matrix x)
{
    x.col_stride = 0;
    return mm67_hash(&x, sizeof x);
}

mm67_matrix mm67_view_of_packed(const struct mm67_problem *p, int device)
{
    mm67_matrix x = {.data = p->b.data,
                     .rows = p->k,
                     .cols = p->n,
                     .row_stride = (uint32_t)p->packing.scale_format |
                                   (int64_t)p->packing.zero_format << ZERO_FORMAT_AT |
                                   (int64_t)p->packing.group << GROUP_AT |
                                   (int64_t)(device - MM67_DEVICE_CPU) << DEVICE_AT,
                     .batch = p->batch,
                     .batch_stride = p->b.batch_stride,
                     .type = p->b.type,
                     .memory = MM67_MEMORY_PACKED};
    x.col_stride = checksum_of(x);
    return x;
}

static bool is_intact(mm67_matrix x)
{
    return x.memory == MM67_MEMORY_PACKED && x.col_stride == checksum_of(x);
}

mm67_status mm67_check_packed(const char *name, const mm67_matrix *x)
{
    if (is_intact(*x))
        return MM67_OK;
    if (is_intact(mm67_transposed(*x)))
        return MM67_REFUSE("%s is the transpose of packed weights; transpose the codes, and pack "
                           "those",
                           name);
    return MM67_REFUSE("%s is not a view as mm67_pack made it; only that gives 4-bit weights, and "
                       "no field of its view may change",
                       name);
}

static int device_of(const mm67_matrix *x)
{
    return (int)(x->row_stride >> DEVICE_AT) + MM67_DEVICE_CPU;
}

mm67_status mm67_check_packed_device(const char *name, const mm67_matrix *x, int device)
{
    if (!mm67_is_packed_view(x) || device_of(x) == device)
        return MM67_OK;
    if (device_of(x) == MM67_DEVICE_CPU)
        return MM67_REFUSE("%s was packed for the CPU, but the context has GPU %d", name, device);
    if (device == MM67_DEVICE_CPU)
        return MM67_REFUSE("%s was packed for GPU %d, but the context has the CPU", name,
                           device_of(x));
    return MM67_REFUSE("%s was packed for GPU %d, but the context has GPU %d", name, device_of(x),
                       device);
}

void mm67_read_packed(struct mm67_problem *p, const mm67_matrix *x)
{
    p->b = (struct mm67_operand){.data = x->data,
                                 .batch_stride = x->batch > 1 ? x->batch_stride : 0,
                                 .type = x->type,
                                 .memory = MM67_MEMORY_DEVICE};
    p->packing = (struct mm67_packing){.group = (uint8_t)(x->row_stride >> GROUP_AT),
                                       .scale_format = (int32_t)x->row_stride,
                                       .zero_format = (uint8_t)(x->row_stride >> ZERO_FORMAT_AT),
                                       .cols = mm67_round_up(x->cols, MM67_PACKED_COLS)};
}
