/* Arrays as text: Matrix Market for programs, aligned rows for people. */
#include "array.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct number {
    char text[DBL_MAX_10_EXP + 3]; /* the largest double in full, with a sign */
};

/* Enough digits to read the element back exactly, and no noise: 0.1, not 0.10000000000000001.
 * Integers are given in full, since 3.355443e+07 is 33554432 only to a reader that rounds to F32.
 */
static struct number format_element(const mm67_matrix *view, bool integers, int64_t matrix,
                                    int64_t row, int64_t col)
{
    int64_t index = matrix * view->batch_stride + row * view->row_stride + col * view->col_stride;
    double value;
    mm67_convert(&value, MM67_F64,
                 (const char *)view->data + (size_t)index * mm67_type_size(view->type), view->type,
                 1);

    struct number number = {"nan"};
    if (integers || (value == trunc(value) && fabs(value) <= 0x1p53)) {
        snprintf(number.text, sizeof number.text, "%.0f", value);
        return number;
    }
    bool single = view->type != MM67_F64;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG && !isnan(value);
         digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if ((single ? strtof(number.text, NULL) : strtod(number.text, NULL)) == value)
            break;
    }
    return number;
}

void mtx_write(FILE *out, const struct array *array)
{
    mm67_matrix view = array->rank == 1 ? mm67_transposed(array_view(array)) : array_view(array);
    fprintf(out, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
            array->type == MM67_I32 ? "integer" : "real", view.rows, view.cols);
    for (int64_t i = 0, count = array_count(array); i < count && !ferror(out); i++)
        fprintf(out, "%s\n",
                format_element(&view, array->integers, 0, i % view.rows, i / view.rows).text);
}

void array_print(FILE *out, const struct array *array)
{
    mm67_matrix view = array_view(array);
    int64_t count = array_count(array);
    int width = 0;
    for (int pass = 0; pass < 2; pass++) { /* measure, then print */
        for (int64_t i = 0; i < count; i++) {
            int64_t col = i % view.cols;
            int64_t row = i / view.cols % view.rows;
            struct number number =
                format_element(&view, array->integers, i / view.cols / view.rows, row, col);
            if ((int)strlen(number.text) > width)
                width = (int)strlen(number.text);
            if (pass == 1)
                fprintf(out, "%s%*s%s", i > 0 && row == 0 && col == 0 ? "\n" : "", width,
                        number.text, col + 1 < view.cols ? "  " : "\n");
        }
    }
}
