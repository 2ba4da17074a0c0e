/* The layer's two grouped products. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

void must(mm67_status status)
{
    if (status != MM67_OK) {
        fprintf(stderr, "experts: %s\n", mm67_last_error());
        exit(1);
    }
}

/* Checkpoints keep an expert's k x n matrix with k last. */
static mm67_matrix of_each_expert(const struct layer *layer, const uint16_t *data, int64_t k,
                                  int64_t n)
{
    return mm67_batched(mm67_col_major(data, MM67_BF16, k, n), layer->experts, k * n);
}

void enqueue_layer(const struct layer *layer, void *stream)
{
    const int64_t pairs = (int64_t)layer->tokens * layer->active;
    const int64_t width = layer->width, inner = layer->inner;
    const mm67_matrix sorted = mm67_row_major(layer->sorted, MM67_BF16, pairs, width);
    const mm67_matrix hidden = mm67_row_major(layer->hidden, MM67_BF16, pairs, inner);
    const mm67_matrix gate_up = of_each_expert(layer, layer->gate_up, width, 2 * inner);
    const mm67_matrix down = of_each_expert(layer, layer->down, inner, width);

    mm67_options grouped = MM67_OPTIONS_INIT;
    grouped.stream = stream;
    grouped.group_ends = layer->ends;
    /* A token's bits then depend neither on the other tokens nor on the row that it gets. */
    grouped.flags = MM67_FLAG_BATCH_INVARIANT;
    mm67_options gated = grouped;
    gated.flags |= MM67_FLAG_GATED;
    gated.activation = MM67_ACTIVATION_SILU;

    sort_pairs(layer, stream);
    must(mm67_gemm(layer->ctx, 1, &sorted, &gate_up, 0, &hidden, &gated));
    must(mm67_gemm(layer->ctx, 1, &hidden, &down, 0, &sorted, &grouped));
    combine_pairs(layer, stream);
}

void layer_prepare(struct layer *layer, mm67_context *ctx)
{
    const size_t pairs = (size_t)layer->tokens * layer->active;
    layer->ctx = ctx;
    must(mm67_alloc(ctx, (void **)&layer->ends, layer->experts * sizeof *layer->ends));
    must(mm67_alloc(ctx, (void **)&layer->rows, pairs * sizeof *layer->rows));
    must(mm67_alloc(ctx, (void **)&layer->sorted, pairs * layer->width * sizeof *layer->sorted));
    must(mm67_alloc(ctx, (void **)&layer->hidden, pairs * layer->inner * sizeof *layer->hidden));
    layer->graph = capture_layer(layer);
}

void layer_free(struct layer *layer)
{
    free_graph(layer->graph);
    must(mm67_free(layer->ctx, layer->ends));
    must(mm67_free(layer->ctx, layer->rows));
    must(mm67_free(layer->ctx, layer->sorted));
    must(mm67_free(layer->ctx, layer->hidden));
}
