/* How `mm67 info` and `mm67 inspect` write images, versions and verdicts. */
#ifndef MM67_TOOLS_IMAGE_SHOW_H
#define MM67_TOOLS_IMAGE_SHOW_H

#include "cli.h"

/* Short texts, returned by value so that they can be arguments of printf. */
struct word {
    char text[32];
};

struct word show_capability(int32_t capability); /* "8.6" */
struct word show_cuda(int32_t version);          /* "13.0" */
struct word show_arch(const mm67_image *image);  /* "90a" */
struct word show_image(const mm67_image *image); /* "sm_90a", "compute_75", "lto_80" */
struct word show_bytes(uint64_t bytes);          /* "1.5 MiB" */
const char *show_kind(const mm67_image *image);  /* "cubin", "ptx", "lto" */
const char *show_outcome(int32_t outcome);       /* "native" and so on; NULL for none */

/* Each writes `, "key": value`. An empty text and a version of 0 are null. */
void json_text(const char *key, const char *text);
void json_count(const char *key, uint64_t count);
void json_bool(const char *key, int value);
void json_cuda(const char *key, int32_t version);
/* The verdict's members, each after a comma. */
void json_verdict(const mm67_verdict *verdict);

/* The CUDA error and the remedies, a line each. */
void print_remedies(const mm67_verdict *verdict);

#endif
