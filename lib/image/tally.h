/* What verdict.c finds, and wording.c puts into words. */
#ifndef MM67_IMAGE_TALLY_H
#define MM67_IMAGE_TALLY_H

#include "image/verdict.h"

#include <stdbool.h>

/* Why a module cannot run. Of its images, the one that comes closest, and so last here, counts. */
enum mm67_obstacle {
    MM67_NO_CODE,
    MM67_JIT_FORCED,
    MM67_JIT_DISABLED,
    MM67_DRIVER_TOO_OLD,  /* for this image */
    MM67_RUNTIME_TOO_NEW, /* for the driver, which stops the whole program */
    MM67_NO_OBSTACLE,
};

/* The images of one module, and how it fares. */
struct mm67_fate {
    const mm67_image *images;
    size_t count;
    enum mm67_obstacle obstacle;
    const mm67_image *image;       /* the one that runs or comes closest; NULL with MM67_NO_CODE */
    bool relinked;                 /* the driver has to repeat a device link */
    enum mm67_obstacle best_input; /* if so, of the input that fares best */
};

struct mm67_tally {
    uint64_t native, jit, failed;
    uint64_t with_code; /* modules that a new enough driver would run */
    int32_t runtime;    /* the major CUDA version that the program was built with, as 13000 */
    int32_t oldest_driver;
    struct mm67_fate example; /* of the worst kind that there is */
};

void mm67_word_verdict(const struct mm67_tally *tally, const struct mm67_platform *platform,
                       mm67_verdict *verdict);

#endif
