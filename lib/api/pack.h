/* The part of mm67_pack that needs a GPU. */
#ifndef MM67_API_PACK_H
#define MM67_API_PACK_H

#include "api/context.h"
#include "kernels/packed/encode.h"

enum { MM67_PACK_INPUTS = 3 }; /* the codes, the scales and the zeros, which may be NULL */

/* Makes those the inputs of the job. */
void mm67_encode_aim(struct mm67_encode_params *job, const mm67_matrix *const *inputs);

/* Runs the job on those inputs, wherever they lie, and waits. */
mm67_status mm67_encode_on_gpu(mm67_context *ctx, struct mm67_encode_params job,
                               const mm67_matrix *const *inputs, uint32_t *findings, void *stream);

/* mm67_free, which does not break a capture that is under way. */
mm67_status mm67_free_packed_on_gpu(mm67_context *ctx, void *data);

#endif
