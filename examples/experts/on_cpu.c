/* In place of on_gpu.cu, for a machine without a GPU: plain loops, and no graph. */
#include "layer.h"

#include <string.h>

const int layer_device = MM67_DEVICE_CPU;

void sort_pairs(const struct layer *l, void *stream)
{
    (void)stream;
    const size_t width = l->width;
    int32_t row = 0;
    for (int expert = 0; expert < l->experts; expert++) {
        for (int pair = 0; pair < l->tokens * l->active; pair++) {
            if (l->chosen[pair] != expert)
                continue;
            memcpy(&l->sorted[row * width], &l->input[pair / l->active * width],
                   width * sizeof *l->input);
            l->rows[pair] = row++;
        }
        l->ends[expert] = row;
    }
}

void combine_pairs(const struct layer *l, void *stream)
{
    (void)stream;
    const size_t width = l->width;
    for (size_t i = 0; i < l->tokens * width; i++) {
        float sum = 0, value;
        for (size_t pair = i / width * l->active; pair < (i / width + 1) * l->active; pair++) {
            const uint16_t *element = &l->sorted[l->rows[pair] * width + i % width];
            must(mm67_convert(&value, MM67_F32, element, MM67_BF16, 1));
            sum += l->weights[pair] * value;
        }
        must(mm67_convert(&l->output[i], MM67_BF16, &sum, MM67_F32, 1));
    }
}

void *capture_layer(const struct layer *l)
{
    (void)l;
    return NULL;
}

void layer_run(const struct layer *l, void *stream)
{
    enqueue_layer(l, stream);
}

void free_graph(void *graph)
{
    (void)graph;
}
