#include "request.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

static const char help[] =
    "Usage: mm67 mul [OPTION]... A B [-o C]\n"
    "Multiply the matrices in two files, each NumPy .npy or Matrix Market; - is\n"
    "standard input. Shapes follow NumPy's @: one axis is a vector, three a batch.\n"
    "\n"
    "  C = activation(alpha * row-scale * col-scale * (A B) + beta * addend + bias)\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE       write C to FILE (- is standard output); without it,\n"
    "                          print a small C\n"
    "      --format=FORMAT     npy or mtx (default: by FILE's name, else as A)\n"
    "\n"
    "Arithmetic:\n"
    "  -t, --type=TYPE         round A and B to f64, f32, f16, bf16, e4m3, e5m2 or i8\n"
    "                          (default: their own; f64 for integers and text);\n"
    "                          complex numbers take cf64 or cf32\n"
    "      --out-type=TYPE     C's type (default: the same; f32 for 8-bit floats, i32\n"
    "                          for plain i8; widened to hold the addend);\n"
    "                          16-bit floats may give f32, and all may give f64\n"
    "      --precision=MODE    default (IEEE); for f32 and cf32, split or tf32;\n"
    "                          for f64 and cf64, emulated\n"
    "      --transpose-a       use the transpose of A\n"
    "      --transpose-b       use the transpose of B\n"
    "      --conjugate-a       use the complex conjugate of A\n"
    "      --conjugate-b       use the complex conjugate of B\n"
    "      --alpha=NUMBER      scale the product, as by 0.5 or 1-2j (default: 1)\n"
    "  -c, --addend=FILE       add this matrix, of C's shape; it may be the output\n"
    "      --beta=NUMBER       scale the addend (default: 1)\n"
    "      --bias=FILE         add this row to each row, or column to each column\n"
    "      --row-scale=FILE    a factor for each row of the product\n"
    "      --col-scale=FILE    a factor for each column of the product\n"
    "      --activation=NAME   none, relu, gelu, gelu-tanh or silu\n"
    "\n"
    "Layers of models:\n"
    "      --gated             C = activation(left half) * right half\n"
    "      --a-scale=FILE      for 8-bit floats: a factor for each 1 x 128 of A\n"
    "      --b-scale=FILE      and for each 128 x 128 of B; each is stored, and\n"
    "                          transposed, as its matrix is\n"
    "      --group-ends=FILE   the rows of A up to each end meet one matrix of B\n"
    "\n"
    "Running:\n"
    "  -d, --device=DEVICE     auto (the default), cpu or a GPU's index\n"
    "      --kernel=NAME       run this kernel, or fail if it does not apply\n"
    "      --memory=SIZE       use at most this much GPU memory, such as 2G\n"
    "  -q, --quiet             show no progress and no summary\n"
    "  -v, --verbose           show the library's log\n";

enum {
    OPTION_FORMAT = 256,
    OPTION_OUT_TYPE,
    OPTION_PRECISION,
    OPTION_TRANSPOSE_A,
    OPTION_TRANSPOSE_B,
    OPTION_CONJUGATE_A,
    OPTION_CONJUGATE_B,
    OPTION_ALPHA,
    OPTION_BETA,
    OPTION_BIAS,
    OPTION_ROW_SCALE,
    OPTION_COL_SCALE,
    OPTION_ACTIVATION,
    OPTION_GATED,
    OPTION_A_SCALE,
    OPTION_B_SCALE,
    OPTION_GROUP_ENDS,
    OPTION_KERNEL,
    OPTION_MEMORY,
};

static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"type", required_argument, NULL, 't'},
    {"out-type", required_argument, NULL, OPTION_OUT_TYPE},
    {"precision", required_argument, NULL, OPTION_PRECISION},
    {"transpose-a", no_argument, NULL, OPTION_TRANSPOSE_A},
    {"transpose-b", no_argument, NULL, OPTION_TRANSPOSE_B},
    {"conjugate-a", no_argument, NULL, OPTION_CONJUGATE_A},
    {"conjugate-b", no_argument, NULL, OPTION_CONJUGATE_B},
    {"alpha", required_argument, NULL, OPTION_ALPHA},
    {"addend", required_argument, NULL, 'c'},
    {"beta", required_argument, NULL, OPTION_BETA},
    {"bias", required_argument, NULL, OPTION_BIAS},
    {"row-scale", required_argument, NULL, OPTION_ROW_SCALE},
    {"col-scale", required_argument, NULL, OPTION_COL_SCALE},
    {"activation", required_argument, NULL, OPTION_ACTIVATION},
    {"gated", no_argument, NULL, OPTION_GATED},
    {"a-scale", required_argument, NULL, OPTION_A_SCALE},
    {"b-scale", required_argument, NULL, OPTION_B_SCALE},
    {"group-ends", required_argument, NULL, OPTION_GROUP_ENDS},
    {"device", required_argument, NULL, 'd'},
    {"kernel", required_argument, NULL, OPTION_KERNEL},
    {"memory", required_argument, NULL, OPTION_MEMORY},
    {"quiet", no_argument, NULL, 'q'},
    {"verbose", no_argument, NULL, 'v'},
    CLI_OPTIONS_END,
};

static const char *const format_names[] = {[ARRAY_NPY] = "npy", [ARRAY_MTX] = "mtx"};

/* A real number, or a complex one such as 1-2j, 0.5i or (1+2j), which is how Python prints them. */
static void parse_factor(const char *option, const char *text, double *real, double *imaginary)
{
    size_t length = strlen(text);
    bool bracketed = length > 2 && text[0] == '(' && text[length - 1] == ')';
    const char *start = text + bracketed, *unit = text + length - 1 - bracketed;
    *imaginary = 0;
    if (length == 0 || (*unit != 'j' && *unit != 'i')) {
        *real = cli_parse_real(option, text);
        return;
    }
    char *end;
    errno = 0;
    *real = strtod(start, &end);
    if (end == unit && end != start) {
        *imaginary = *real;
        *real = 0;
    } else if (*end == '+' || *end == '-') {
        *imaginary = strtod(end, &end);
    }
    if (end != unit || end == start || errno || !isfinite(*real) || !isfinite(*imaginary))
        cli_usage_error("%s is '%s'; it must be a finite number, such as 0.5 or 1-2j", option,
                        text);
}

static mm67_type parse_type(const char *option, const char *text)
{
    for (mm67_type type = MM67_CF32; type <= MM67_CF64; type++) {
        if (strcasecmp(text, mm67_type_name(type)) == 0)
            return type;
    }
    return cli_parse_type(option, text);
}

static void apply_option(struct mul_request *request, int id, const char *value)
{
    switch (id) {
    case 'o':
        request->output = value;
        break;
    case OPTION_FORMAT:
        request->format = (enum array_format)cli_parse_choice("--format", value, format_names,
                                                              CLI_COUNT(format_names));
        request->format_chosen = true;
        break;
    case 't':
        request->type = parse_type("--type", value);
        if (request->type == MM67_I32)
            cli_usage_error("--type is i32, which only a result can have; use i8 or f64");
        break;
    case OPTION_OUT_TYPE:
        request->out_type = parse_type("--out-type", value);
        break;
    case OPTION_PRECISION:
        request->options.precision = cli_parse_precision("--precision", value);
        break;
    case OPTION_TRANSPOSE_A:
    case OPTION_TRANSPOSE_B:
        request->transpose[id == OPTION_TRANSPOSE_A ? MUL_A : MUL_B] = true;
        break;
    case OPTION_CONJUGATE_A:
        request->options.a_structure = MM67_CONJUGATE;
        break;
    case OPTION_CONJUGATE_B:
        request->options.b_structure = MM67_CONJUGATE;
        break;
    case OPTION_ALPHA:
        parse_factor("--alpha", value, &request->alpha, &request->options.alpha_imag);
        break;
    case 'c':
        request->paths[MUL_ADDEND] = value;
        break;
    case OPTION_BETA:
        parse_factor("--beta", value, &request->beta, &request->options.beta_imag);
        break;
    case OPTION_BIAS:
        request->paths[MUL_BIAS] = value;
        break;
    case OPTION_ROW_SCALE:
        request->paths[MUL_ROW_SCALE] = value;
        break;
    case OPTION_COL_SCALE:
        request->paths[MUL_COL_SCALE] = value;
        break;
    case OPTION_ACTIVATION:
        request->options.activation = cli_parse_activation("--activation", value);
        break;
    case OPTION_GATED:
        request->options.flags |= MM67_FLAG_GATED;
        break;
    case OPTION_A_SCALE:
    case OPTION_B_SCALE:
        request->paths[id == OPTION_A_SCALE ? MUL_A_SCALE : MUL_B_SCALE] = value;
        break;
    case OPTION_GROUP_ENDS:
        request->paths[MUL_GROUP_ENDS] = value;
        break;
    case 'd':
        request->device = cli_parse_device("--device", value);
        break;
    case OPTION_KERNEL:
        request->options.kernel = value;
        break;
    case OPTION_MEMORY:
        request->options.memory_budget = cli_parse_bytes("--memory", value);
        break;
    case 'q':
        request->quiet = true;
        break;
    case 'v':
        request->verbose = true;
        break;
    default:
        break;
    }
}

/* Endings that promise a format which we do not write. Others, such as .tmp, promise none. */
static const struct {
    bool compressed; /* readers unpack such a file by its name, so --format cannot overrule it */
    const char *endings, *remedy;
} foreign_names[] = {
    {true, "gz gzip bgz bz2 bzip2 xz lzma lz lz4 lzo z zst zstd br sz zip 7z rar tgz tbz tbz2 txz",
     "give -o - and pipe the result through the compressor"},
    {false, "csv tsv tab psv ssv txt text asc prn",
     "write a .mtx file, or a .npy file for numpy.savetxt()"},
    {false,
     "npz tar safetensors pt pth ckpt gguf onnx pb keras pkl pickle "
     "joblib h5 hdf hdf4 hdf5 he5 h5ad loom nc nc4 cdf zarr mat m jld jld2 rds rda rdata dta sav "
     "parquet pq feather arrow ipc orc avro arff svm libsvm db sqlite sqlite3 xls xlsx xlsm xlsb "
     "ods json jsonl ndjson yaml yml toml xml html htm md tex pdf msgpack cbor bson fits fit nii "
     "mrc tif tiff png jpg jpeg gif bmp pgm ppm exr svg wav raw hb rb rua rsa petsc tns",
     "write a .npy or .mtx file, and convert that"},
};

static bool is_listed(const char *word, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == strlen(word) && strncasecmp(word, list, length) == 0)
            return true;
    }
    return false;
}

static void choose_format(struct mul_request *request)
{
    static const char *const endings[] = {[ARRAY_NPY] = "npy", [ARRAY_MTX] = "mtx mm"};
    if (request->format_chosen && !request->output)
        request->output = "-";
    const char *dot = request->output ? strrchr(request->output, '.') : NULL;
    if (!dot)
        return;
    for (enum array_format named = ARRAY_NPY; named < CLI_COUNT(endings); named++) {
        if (!is_listed(dot + 1, endings[named]))
            continue;
        if (request->format_chosen && request->format != named)
            cli_usage_error("%s: the name promises %s, but --format is %s; change one of them",
                            request->output, format_names[named], format_names[request->format]);
        request->format = named;
        request->format_chosen = true;
    }
    for (size_t i = 0; i < CLI_COUNT(foreign_names); i++) {
        if (is_listed(dot + 1, foreign_names[i].endings) &&
            (foreign_names[i].compressed || !request->format_chosen))
            cli_usage_error("%s: cannot write the %s format; %s", request->output, dot,
                            foreign_names[i].remedy);
    }
}

double mul_alpha_size(const struct mul_request *request)
{
    return fabs(request->alpha) + fabs(request->options.alpha_imag);
}

double mul_beta_size(const struct mul_request *request)
{
    return fabs(request->beta) + fabs(request->options.beta_imag);
}

struct mul_request mul_parse_request(int argc, char **argv)
{
    struct mul_request request = {
        .alpha = 1, .beta = NAN, .device = MM67_DEVICE_AUTO, .options = MM67_OPTIONS_INIT};
    for (int id; (id = cli_next_option(argc, argv, "o:t:c:d:qv", options, help)) != -1;)
        apply_option(&request, id, optarg);

    if (argc - optind < 2)
        cli_usage_error("two files are needed, A and B");
    if (argc - optind > 2)
        cli_usage_error("extra operand '%s'; the output goes after -o", argv[optind + 2]);
    request.paths[MUL_A] = argv[optind];
    request.paths[MUL_B] = argv[optind + 1];

    int from_stdin = 0;
    for (int i = 0; i < MUL_OPERANDS; i++)
        from_stdin += request.paths[i] && strcmp(request.paths[i], "-") == 0;
    if (from_stdin > 1)
        cli_usage_error("only one file can be standard input");

    if (isnan(request.beta))
        request.beta = request.paths[MUL_ADDEND] ? 1 : 0;
    if (mul_beta_size(&request) != 0 && !request.paths[MUL_ADDEND])
        cli_usage_error("--beta scales a matrix that --addend=FILE must name");
    if (mul_is_gated(&request) && request.paths[MUL_ADDEND])
        cli_usage_error("--gated takes no --addend");
    choose_format(&request);
    return request;
}
