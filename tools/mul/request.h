/* What the command line of `mm67 mul` asks for. */
#ifndef MM67_TOOLS_MUL_REQUEST_H
#define MM67_TOOLS_MUL_REQUEST_H

#include "array/array.h"

enum mul_operand {
    MUL_A,
    MUL_B,
    MUL_ADDEND,
    MUL_BIAS,
    MUL_ROW_SCALE,
    MUL_COL_SCALE,
    MUL_A_SCALE,
    MUL_B_SCALE,
    MUL_GROUP_ENDS,
    MUL_OPERANDS
};

struct mul_request {
    const char *paths[MUL_OPERANDS]; /* NULL where absent */
    bool transpose[2];               /* of MUL_A and MUL_B */
    double alpha, beta;              /* the imaginary parts are in `options` */
    mm67_type type, out_type;        /* 0 leaves the choice to the inputs */
    int device;
    mm67_options options; /* all but the matrices and the progress callback */

    const char *output; /* NULL prints the result */
    bool format_chosen; /* by --format or the output's name; else A's serves */
    enum array_format format;
    bool quiet, verbose;
};

/* Exits after --help or bad usage. */
struct mul_request mul_parse_request(int argc, char **argv);

static inline bool mul_is_gated(const struct mul_request *request)
{
    return request->options.flags & MM67_FLAG_GATED;
}

static inline bool mul_has_block_scales(const struct mul_request *request)
{
    return request->paths[MUL_A_SCALE] || request->paths[MUL_B_SCALE];
}

/* The sums of their parts' magnitudes. */
double mul_alpha_size(const struct mul_request *request);
double mul_beta_size(const struct mul_request *request);

#endif
