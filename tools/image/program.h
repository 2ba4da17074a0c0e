/* A file with the libraries that it links, and the verdict on them together. */
#ifndef MM67_TOOLS_IMAGE_PROGRAM_H
#define MM67_TOOLS_IMAGE_PROGRAM_H

#include "libraries.h"

enum { MOST_GPUS = 64 };

struct gpu {
    int index; /* -1 for one named by --gpu */
    int32_t capability;
    char name[256];
};

/* What to judge for. */
struct target {
    struct gpu gpus[MOST_GPUS];
    int gpu_count;
    int32_t driver_version;
    uint32_t judge_flags;
};

struct finding {
    mm67_verdict verdict;
    const struct library *library; /* that it is about; NULL for the file itself */
};

/* Starts as zeros, but for `path`. Each function that returns false has set binary.error. */
struct program {
    const char *path;
    struct binary binary;
    struct library *libraries;
    size_t library_count;

    mm67_verdict *verdicts;          /* for each library and each GPU */
    struct finding worst[MOST_GPUS]; /* of the file and its libraries */
    int32_t outcome;                 /* the worst over the GPUs */
    bool has_kernels;                /* some module that is not empty was judged */
};

bool program_read(struct program *program, struct library_cache *cache);
bool program_judge(struct program *program, const struct target *target);
void program_free(struct program *program);

/* Whether all the device code of the file and its libraries could be read. */
bool program_is_complete(const struct program *program);
/* Whether the verdict is partial only as it always is for one of NVIDIA's libraries. */
bool program_excuses(const struct library *library, const mm67_verdict *verdict);
/* One for each GPU. */
mm67_verdict *program_library_verdicts(const struct program *program, const struct target *target,
                                       size_t library);

#endif
