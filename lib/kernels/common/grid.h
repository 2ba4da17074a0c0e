/* The one model of a grid whose blocks each load, multiply and store once, and take turns on the
 * SMs. Times are in microseconds. */
#ifndef MM67_KERNELS_COMMON_GRID_H
#define MM67_KERNELS_COMMON_GRID_H

#include "base/product.h"
#include "kernels/common/fitted.h"

/* What a family knows of a block. */
struct mm67_cta {
    enum mm67_grid_kind kind;
    double efficiency;       /* of its main loop, beside others of its kind */
    int32_t threads, stages; /* the former without any that only load */
    int32_t most_per_sm;     /* that the registers allow */
    int64_t shared_bytes;
    double arithmetic, bytes; /* of a k block: its time at the SM's peak rate, and what it loads */
    double least_wait;        /* for a k block's loads, whatever the fitted latency */
    int unaligned;            /* operands */
    double elements;          /* of C */
    bool scattered;           /* it stores them one by one */
    bool splits_sectors;      /* of C, with its neighbours */
    double sliced_bytes;      /* of sums that its warps add up in shared memory */
    double reread_bytes;      /* that the grid seems to read beyond the operands */
    double run_bytes;         /* that it reads together of the larger operand */
};

struct mm67_grid {
    const struct mm67_grid_constants *constants;
    int64_t sms, resident; /* blocks on each */
    /* The SM's time for a k block; that block's if no other hides its waits; and a tile's end. */
    double busy, alone, store;
    double slices; /* the part of the latter that adds up its warps' sums */
    double memory; /* the time of the product's traffic */
};

struct mm67_grid mm67_grid_of(const struct mm67_cta *cta, const struct mm67_product *x);

/* Of so many blocks on one SM, and on all. */
double mm67_wave_time(const struct mm67_grid *grid, int64_t ctas, double k_blocks);
double mm67_ctas_time(const struct mm67_grid *grid, int64_t ctas, double k_blocks);

/* The launch's, from the time of its blocks. */
double mm67_grid_time(const struct mm67_grid *grid, double ctas_time);

/* How many an SM holds. */
int64_t mm67_resident_ctas(const struct mm67_target *t, int64_t shared_bytes, int64_t most);

/* The shared memory for so many to ask for. A grid that starts early fills whichever SMs come free
 * first, and asking for more than it needs stops it from crowding those while others stay idle. */
uint32_t mm67_spreading_bytes(const struct mm67_target *t, int64_t shared_bytes, int64_t most,
                              int64_t ctas);

#endif
