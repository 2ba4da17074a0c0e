/* Prints timed products as they arrive, as a table or as JSON, and then each group's mean. */
#ifndef MM67_BENCH_REPORT_H
#define MM67_BENCH_REPORT_H

#include "bench/race.h"
#include "bench/ratios.h"

struct bench_row {
    const struct bench_shape *shape;
    const struct bench_contender *ours;
    const struct bench_contender *peer;  /* NULL if there is none */
    const struct bench_contender *plain; /* ours without the epilogue; NULL if there is none */
    bool planned;                        /* the planner's choice, which the means count */
    const mm67_kernel_info *resources;   /* NULL if not wanted */
    double fell_back;                    /* the share that was done natively; NaN if none can be */
};

struct bench_group;

struct bench_report {
    bool json;
    const struct bench_epilogue *epilogue;
    uint32_t flags;
    const uint32_t *seed;        /* of a draw, which ends in a table by group and type; else NULL */
    bool peer, resources, fused; /* which columns the table has */
    bool operation, data, fallback;
    bool pointers;
    bool rivals; /* there are other rows than the planner's */
    int type_width, kernel_width, peer_width;

    size_t rows;
    struct bench_group *groups;
    size_t group_count;
    struct bench_ratios ratios;
};

/* Adds those that some of the shapes call for. */
void bench_report_choose_columns(struct bench_report *report, const struct bench_shapes *shapes);
/* `cublas_version` is 0 without the peer. */
void bench_report_begin(struct bench_report *report, const struct bench_rig *rig,
                        const struct bench_method *method, int cublas_version);
void bench_report_row(struct bench_report *report, const struct bench_row *row);
void bench_report_end(struct bench_report *report);

/* For every mode. In JSON this opens the object, whose further members each start with a comma. */
void bench_print_machine(bool json, const struct bench_rig *rig, int cublas_version);
void bench_json_real(const char *key, double value);
void bench_json_flag(const char *key, bool value);
void bench_json_string(const char *key, const char *value);
/* Opens an object with the shape's members. */
void bench_json_shape(const struct bench_shape *shape);

#endif
