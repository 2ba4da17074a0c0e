/* How large an array's elements are. Every result is surveyed, so this runs at memory's speed. */
#include "array.h"

#include <math.h>

/* For native floats of two or four bytes, which are slow to widen. Without its sign, a float orders
 * as its bits do, with Inf and NaN on top. */
static struct array_survey survey_bits(const struct array *array, size_t first, size_t end)
{
    const double inf = INFINITY;
    const bool half = array->element_size == sizeof(uint16_t);
    const uint16_t *halves = array->data;
    const uint32_t *words = array->data;
    union {
        uint16_t half;
        uint32_t word;
        float single;
    } element;
    mm67_convert(&element, array->type, &inf, MM67_F64, 1);
    const uint32_t infinity = half ? element.half : element.word;

    bool nonfinite = false;
    uint32_t largest = 0;
    for (size_t i = first; i < end; i++) {
        uint32_t bits = half ? halves[i] & INT16_MAX : words[i] & INT32_MAX;
        if (bits >= infinity)
            nonfinite = true;
        else if (bits > largest)
            largest = bits;
    }

    struct array_survey survey = {.nonfinite = nonfinite};
    if (half)
        element.half = (uint16_t)largest;
    else
        element.word = largest;
    mm67_convert(&survey.largest, MM67_F64, &element, array->type, 1);
    return survey;
}

static struct array_survey survey_values(const struct array *array, size_t first, size_t end)
{
    struct array_survey survey = {0};
    for (; first < end; first += ARRAY_CHUNK) {
        double values[ARRAY_CHUNK];
        size_t count = end - first < ARRAY_CHUNK ? end - first : ARRAY_CHUNK;
        array_load(values, array, first, 1, count);
        for (size_t i = 0; i < count; i++) {
            if (!isfinite(values[i]))
                survey.nonfinite = true;
            else if (fabs(values[i]) > survey.largest)
                survey.largest = fabs(values[i]);
        }
    }
    return survey;
}

struct surveys {
    const struct array *array;
    struct array_survey parts[ARRAY_MAX_PARTS];
};

static void survey_part(void *user, size_t part, size_t first, size_t end)
{
    struct surveys *surveys = user;
    const struct array *array = surveys->array;
    bool by_bits = array_is_native(array, MM67_F16) || array_is_native(array, MM67_BF16) ||
                   array_is_native(array, MM67_F32);
    surveys->parts[part] = (by_bits ? survey_bits : survey_values)(array, first, end);
}

struct array_survey array_survey(const struct array *array)
{
    struct surveys surveys = {.array = array};
    struct array_survey whole = {0};
    array_in_parallel(array, survey_part, &surveys);
    for (size_t i = 0; i < ARRAY_MAX_PARTS; i++) {
        whole.largest = fmax(whole.largest, surveys.parts[i].largest);
        whole.nonfinite |= surveys.parts[i].nonfinite;
    }
    return whole;
}
