/* A two-layer perceptron in BF16, as two products with nothing between them:
 *
 *     hidden = silu(input w1 + b1)     by the epilogue in bias_silu.cu
 *     output = hidden w2 + b2          by the built-in bias
 *
 * Build bias_silu.cu as it says, and then:
 *
 *     cc perceptron.c $(pkg-config --cflags --libs mm67) -lm -o perceptron && ./perceptron
 */
#include <math.h>
#include <mm67.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 300, INPUTS = 96, HIDDEN = 200, OUTPUTS = 10 };

static float input[SAMPLES][INPUTS], output[SAMPLES][OUTPUTS];
static float w1[INPUTS][HIDDEN], b1[HIDDEN], w2[HIDDEN][OUTPUTS], b2[OUTPUTS];

static mm67_context *ctx;

static void must(mm67_status status)
{
    if (status != MM67_OK) {
        fprintf(stderr, "perceptron: %s\n", mm67_last_error());
        exit(1);
    }
}

static mm67_matrix on_device(mm67_type type, int rows, int cols)
{
    void *data;
    must(mm67_alloc(ctx, &data, (size_t)rows * cols * mm67_type_size(type)));
    return mm67_row_major(data, type, rows, cols);
}

/* Fills `values` with numbers that BF16 holds exactly, and returns their copy on the device. */
static mm67_matrix invent(float *values, int rows, int cols)
{
    static uint16_t bf16[SAMPLES * HIDDEN];
    static uint32_t state = 1;
    const size_t count = (size_t)rows * cols;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = (float)((int)(state >> 26) - 32) / 128;
    }
    const mm67_matrix matrix = on_device(MM67_BF16, rows, cols);
    must(mm67_convert(bf16, MM67_BF16, values, MM67_F32, count));
    must(mm67_copy(ctx, matrix.data, bf16, count * sizeof *bf16, NULL));
    return matrix;
}

/* How far `output` is from the same network in double precision. */
static double relative_error(void)
{
    double error = 0, size = 0;
    for (int s = 0; s < SAMPLES; s++) {
        double exact[OUTPUTS] = {0};
        for (int h = 0; h < HIDDEN; h++) {
            double x = b1[h];
            for (int i = 0; i < INPUTS; i++)
                x += (double)input[s][i] * w1[i][h];
            for (int o = 0; o < OUTPUTS; o++)
                exact[o] += x / (1 + exp(-x)) * w2[h][o];
        }
        for (int o = 0; o < OUTPUTS; o++) {
            error = hypot(error, output[s][o] - (exact[o] + b2[o]));
            size = hypot(size, exact[o] + b2[o]);
        }
    }
    return error / size;
}

int main(int argc, char **argv)
{
    mm67_module *bias_silu;
    must(mm67_context_create(&ctx, MM67_DEVICE_AUTO));
    must(mm67_module_load(ctx, &bias_silu, argc > 1 ? argv[1] : "bias_silu", NULL));

    const mm67_matrix x = invent((float *)input, SAMPLES, INPUTS);
    const mm67_matrix weights1 = invent((float *)w1, INPUTS, HIDDEN), bias1 = invent(b1, 1, HIDDEN);
    const mm67_matrix weights2 = invent((float *)w2, HIDDEN, OUTPUTS);
    const mm67_matrix hidden = on_device(MM67_BF16, SAMPLES, HIDDEN);
    for (int o = 0; o < OUTPUTS; o++)
        b2[o] = (float)o / 16;

    mm67_options first = MM67_OPTIONS_INIT;
    first.epilogue = bias_silu;
    first.epilogue_data = bias1.data;
    must(mm67_gemm(ctx, 1, &x, &weights1, 0, &hidden, &first));

    /* These two are on the host, so this call finishes before it returns. */
    const mm67_matrix bias2 = mm67_row_major(b2, MM67_F32, 1, OUTPUTS);
    const mm67_matrix y = mm67_row_major(output, MM67_F32, SAMPLES, OUTPUTS);
    mm67_options second = MM67_OPTIONS_INIT;
    second.bias = &bias2;
    must(mm67_gemm(ctx, 1, &hidden, &weights2, 0, &y, &second));

    const double error = relative_error(); /* from rounding `hidden` to BF16's 8 bits */
    printf("relative error %.1e: %s\n", error, error < 0x1p-8 ? "right" : "WRONG");

    void *const allocations[] = {x.data, weights1.data, bias1.data, weights2.data, hidden.data};
    for (size_t i = 0; i < sizeof allocations / sizeof *allocations; i++)
        must(mm67_free(ctx, allocations[i]));
    mm67_module_unload(bias_silu);
    mm67_context_destroy(ctx);
    return !(error < 0x1p-8);
}
