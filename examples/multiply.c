/* Multiplies two matrices on the best device there is. No CUDA header is needed:
 *
 *     cc multiply.c $(pkg-config --cflags --libs mm67)
 */
#include <mm67.h>
#include <stdio.h>

int main(void)
{
    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const float b[3][2] = {{7, 8}, {9, 10}, {11, 12}};
    float c[2][2] = {{0}};

    const mm67_matrix a_view = mm67_row_major(a, MM67_F32, 2, 3);
    const mm67_matrix b_view = mm67_row_major(b, MM67_F32, 3, 2);
    const mm67_matrix c_view = mm67_row_major(c, MM67_F32, 2, 2);

    mm67_context *ctx = NULL;
    mm67_status status = mm67_context_create(&ctx, MM67_DEVICE_AUTO);
    if (status == MM67_OK)
        status = mm67_gemm(ctx, 1.0, &a_view, &b_view, 0.0, &c_view, NULL);

    if (status == MM67_OK) {
        printf("%g %g\n%g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]);
        fprintf(stderr, "%s\n", mm67_context_reason(ctx));
    } else {
        fprintf(stderr, "multiply: %s\n", mm67_last_error());
    }
    mm67_context_destroy(ctx);
    return status != MM67_OK;
}
