/* A layer of experts in BF16, as in Qwen3-MoE or Mixtral. Each token goes to `active` experts:
 *
 *     output = sum of weight * (silu(input gate) * (input up)) down
 *
 * A token and one of its experts make a pair. Every pointer is to the memory of the context's
 * device, and the host never learns the routing, so one captured graph serves them all. */
#ifndef LAYER_H
#define LAYER_H

#include <mm67.h>

#ifdef __cplusplus
extern "C" {
#endif

struct layer {
    int32_t tokens, experts, active;
    int32_t width, inner; /* of a token, a multiple of 8; and inside an expert */
    /* As checkpoints keep them: experts x 2 inner x width, and experts x width x inner. */
    const uint16_t *gate_up, *down;
    const uint16_t *input; /* tokens x width */
    const int32_t *chosen; /* each pair's expert, tokens x active */
    const float *weights;  /* each pair's share */
    uint16_t *output;      /* tokens x width */

    /* The rest is set by layer_prepare. */
    mm67_context *ctx;
    int32_t *ends;             /* of each expert's rows */
    int32_t *rows;             /* each pair's row */
    uint16_t *sorted, *hidden; /* a row for each pair, of `width` and of `inner` */
    void *graph;
};

/* These end the program if they fail. */
void layer_prepare(struct layer *layer, mm67_context *ctx);
void layer_run(const struct layer *layer, void *stream);
void layer_free(struct layer *layer);

/* ---- Between layer.c, and on_gpu.cu or on_cpu.c ---- */

void must(mm67_status status);
void enqueue_layer(const struct layer *layer, void *stream);

extern const int layer_device; /* for mm67_context_create */
/* Sets `ends` and `rows`, and copies each pair's token to its row of `sorted`. */
void sort_pairs(const struct layer *layer, void *stream);
/* Adds each token's rows of `sorted`, by their weights. */
void combine_pairs(const struct layer *layer, void *stream);
void *capture_layer(const struct layer *layer);
void free_graph(void *graph);

#ifdef __cplusplus
}
#endif

#endif
