/* Captures a layer of experts once, replays it with three routings, and checks each in double
 * precision. layer.c has the products. With a GPU, and without:
 *
 *     nvcc main.c layer.c on_gpu.cu $(pkg-config --cflags --libs mm67) -o experts && ./experts
 *     cc main.c layer.c on_cpu.c $(pkg-config --cflags --libs mm67) -lm -o experts && ./experts
 */
#include "layer.h"

#include <math.h>
#include <stdio.h>

enum { TOKENS = 100, EXPERTS = 16, ACTIVE = 2, WIDTH = 128, INNER = 64 };

static float gate_up[EXPERTS][2 * INNER][WIDTH], down[EXPERTS][WIDTH][INNER];
static float input[TOKENS][WIDTH], weights[TOKENS][ACTIVE], output[TOKENS][WIDTH];
static int32_t chosen[TOKENS][ACTIVE];
static uint16_t bf16[EXPERTS * 2 * INNER * WIDTH];

static mm67_context *ctx;

static int below(int limit)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (int)(state >> 16) % limit;
}

static void *on_device(size_t bytes)
{
    void *data;
    must(mm67_alloc(ctx, &data, bytes));
    return data;
}

/* Fills `values` with numbers that BF16 holds exactly, and returns their copy on the device. */
static uint16_t *invent(float *values, size_t bytes)
{
    const size_t count = bytes / sizeof *values;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(below(65) - 32) / 64;
    uint16_t *copy = on_device(count * sizeof *copy);
    must(mm67_convert(bf16, MM67_BF16, values, MM67_F32, count));
    must(mm67_copy(ctx, copy, bf16, count * sizeof *copy, NULL));
    return copy;
}

/* In a model, a router's kernel writes these on the device. */
static void route(const struct layer *layer, int first_expert, int experts)
{
    for (int t = 0; t < TOKENS; t++) {
        const int start = below(experts);
        for (int i = 0; i < ACTIVE; i++) {
            chosen[t][i] = first_expert + (start + i) % experts;
            weights[t][i] = (float)(1 + below(9)) / 10;
        }
    }
    must(mm67_copy(ctx, (void *)layer->chosen, chosen, sizeof chosen, NULL));
    must(mm67_copy(ctx, (void *)layer->weights, weights, sizeof weights, NULL));
}

static void add_expert(double exact[WIDTH], const float x[WIDTH], int expert, double weight)
{
    for (int h = 0; h < INNER; h++) {
        double gate = 0, up = 0;
        for (int i = 0; i < WIDTH; i++) {
            gate += (double)x[i] * gate_up[expert][h][i];
            up += (double)x[i] * gate_up[expert][INNER + h][i];
        }
        for (int i = 0; i < WIDTH; i++)
            exact[i] += weight * gate / (1 + exp(-gate)) * up * down[expert][i][h];
    }
}

static double relative_error(const struct layer *layer)
{
    const size_t count = sizeof output / sizeof(float);
    must(mm67_copy(ctx, bf16, layer->output, count * sizeof *bf16, NULL));
    must(mm67_convert(output, MM67_F32, bf16, MM67_BF16, count));
    double error = 0, size = 0;
    for (int t = 0; t < TOKENS; t++) {
        double exact[WIDTH] = {0};
        for (int i = 0; i < ACTIVE; i++)
            add_expert(exact, input[t], chosen[t][i], weights[t][i]);
        for (int i = 0; i < WIDTH; i++) {
            error = hypot(error, output[t][i] - exact[i]);
            size = hypot(size, exact[i]);
        }
    }
    return error / size;
}

int main(void)
{
    must(mm67_context_create(&ctx, layer_device));
    struct layer layer = {TOKENS, EXPERTS, ACTIVE, WIDTH, INNER, .graph = NULL};
    layer.gate_up = invent((float *)gate_up, sizeof gate_up);
    layer.down = invent((float *)down, sizeof down);
    layer.input = invent((float *)input, sizeof input);
    layer.chosen = on_device(sizeof chosen);
    layer.weights = on_device(sizeof weights);
    layer.output = on_device(sizeof *layer.output * TOKENS * WIDTH);
    layer_prepare(&layer, ctx);

    const struct {
        int first, count;
    } in_use[] = {{0, EXPERTS}, {5, 7}, {EXPERTS - ACTIVE, ACTIVE}};
    int wrong = 0;
    for (size_t i = 0; i < sizeof in_use / sizeof *in_use; i++) {
        route(&layer, in_use[i].first, in_use[i].count);
        layer_run(&layer, NULL);
        const double error = relative_error(&layer); /* from three roundings to BF16's 8 bits */
        printf("%d experts in use, relative error %.1e: %s\n", in_use[i].count, error,
               error < 0x1p-8 ? "right" : "WRONG");
        wrong |= !(error < 0x1p-8);
    }

    layer_free(&layer);
    const void *const allocations[] = {layer.gate_up, layer.down,    layer.input,
                                       layer.chosen,  layer.weights, layer.output};
    for (size_t i = 0; i < sizeof allocations / sizeof *allocations; i++)
        must(mm67_free(ctx, (void *)allocations[i]));
    mm67_context_destroy(ctx);
    return wrong;
}
