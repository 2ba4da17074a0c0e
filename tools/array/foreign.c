/* Tells the user what a file that we do not read is, and how to make a .npy file of it. */
#include "array.h"

#include <ctype.h>
#include <string.h>

enum { HEAD = 1 << 16 }; /* the bytes that are searched */

#define SAVE(expression) "convert it in Python: numpy.save('x.npy', " expression ")"
#define ZIP "PK\x03\x04"
#define TORCH SAVE("torch.load(FILE)[NAME].float().numpy()")
#define SAFETENSORS SAVE("safetensors.numpy.load_file(FILE)[NAME]")
#define EXCEL SAVE("pandas.read_excel(FILE, header=None).to_numpy(float)")
#define IMAGE SAVE("imageio.v3.imread(FILE)")

/* The first match counts. */
static const struct signature {
    size_t offset;
    const char *magic;
    const char *within; /* must occur too, if not NULL */
    const char *name, *remedy;
} signatures[] = {
    {8, "{", "\"data_offsets\"", "a safetensors file", SAFETENSORS},
    {8, "{\"__metadata__\"", NULL, "a safetensors file", SAFETENSORS},
    {0, "\x1f\x8b", NULL, "compressed with gzip", "gunzip it, or give <(zcat FILE)"},
    {0, "BZh", NULL, "compressed with bzip2", "bunzip2 it, or give <(bzcat FILE)"},
    {0, "\3757zXZ", NULL, "compressed with xz", "unxz it, or give <(xzcat FILE)"},
    {0, "\x28\xb5\x2f\xfd", NULL, "compressed with zstd", "unzstd it, or give <(zstdcat FILE)"},
    {0, "\x04\x22\x4d\x18", NULL, "compressed with lz4", "unlz4 it, or give <(lz4cat FILE)"},
    {0, "7z\xbc\xaf", NULL, "a 7-Zip archive", "unpack it and give one member"},
    {257, "ustar", NULL, "a tar archive", "unpack it and give one member"},
    {0, ZIP, "data.pkl", "a PyTorch file", TORCH},
    {0, ZIP, "indices.npy", "a sparse .npz file of SciPy",
     SAVE("scipy.sparse.load_npz(FILE).toarray()")},
    {0, ZIP, "xl/work", "an Excel workbook", EXCEL},
    {0, ZIP, "opendocument.spreadsheet", "an OpenDocument spreadsheet", EXCEL},
    {0, ZIP, NULL, "a zip archive, such as .npz", "unzip it and give one member"},
    {0, "\xd0\xcf\x11\xe0", NULL, "an Excel workbook or another Office file", EXCEL},
    {0, "MATLAB 7.3", NULL, "a MATLAB 7.3 file", SAVE("h5py.File(FILE)[NAME][()].T")},
    {0, "MATLAB", NULL, "a MATLAB file", SAVE("scipy.io.loadmat(FILE)[NAME]")},
    {0, "\x89HDF", NULL, "an HDF5 file", SAVE("h5py.File(FILE)[NAME][()]")},
    {0, "CDF", NULL, "a NetCDF file", SAVE("xarray.open_dataset(FILE)[NAME].values")},
    {0, "PAR1", NULL, "a Parquet file", SAVE("pandas.read_parquet(FILE).to_numpy(float)")},
    {0, "ARROW1", NULL, "an Arrow or Feather file",
     SAVE("pandas.read_feather(FILE).to_numpy(float)")},
    {0, "GGUF", NULL, "a GGUF file", SAVE("gguf.GGUFReader(FILE).tensors[INDEX].data")},
    {0, "SIMPLE  =", NULL, "a FITS file", SAVE("astropy.io.fits.getdata(FILE)")},
    {0, "\x89PNG", NULL, "a PNG image", IMAGE},
    {0, "\xff\xd8\xff", NULL, "a JPEG image", IMAGE},
    {0, "II*", NULL, "a TIFF image", IMAGE},
    {0, "\x80\x02\x8a\x0a", NULL, "a PyTorch file", TORCH},
    {0, "\x80", "numpy", "a Python pickle", "if you trust it, " SAVE("pandas.read_pickle(FILE)")},
    {0, "version https://git-lfs", NULL, "a Git LFS pointer", "fetch the file with git lfs pull"},
    {0, "[", ",", "JSON", SAVE("json.load(open(FILE))")},
    {0, "{", "\":", "JSON", SAVE("json.load(open(FILE))[NAME]")},
};

static bool contains(const char *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static bool matches(const struct signature *s, const char *bytes, size_t size)
{
    size_t length = strlen(s->magic);
    return size >= s->offset + length && memcmp(bytes + s->offset, s->magic, length) == 0 &&
           (!s->within || contains(bytes, size, s->within));
}

/* The last line that ends in a number, which lies past any title or header; NULL if none does. */
static const char *find_row(const char *text, size_t size, size_t *length)
{
    const char *row = NULL;
    const char *line = text;
    char last = '\0';
    for (const char *at = text; at <= text + size; at++) {
        bool cut = at == text + size;
        if (!cut && *at != '\n' && *at != '\r') {
            if (!strchr(" \t,;.\"", *at))
                last = *at;
            continue;
        }
        if (isdigit((unsigned char)last) && !(cut && row)) {
            row = line;
            *length = (size_t)(at - line);
        }
        line = at + 1;
        last = '\0';
    }
    return row;
}

static bool refuse_text(const char *text, size_t size, struct array_job *job)
{
    static const char neither[] =
        "it is neither a .npy file nor Matrix Market text, which starts with %%MatrixMarket";
    size_t length = 0;
    const char *row = find_row(text, size, &length);
    if (contains(text, size, "%MatrixMarket"))
        return array_fail(job, "%s; remove what comes before that word, and put a space after it",
                          neither);
    if (memchr(text, '\0', size))
        return array_fail(job, "%s; if it holds bare elements, %s", neither,
                          SAVE("numpy.fromfile(FILE, DTYPE).reshape(ROWS, COLS)"));
    if (!row)
        return array_fail(job, "%s", neither);

    const char *name = "a text table, as numpy.savetxt() writes";
    const char *delimiter = "None";
    if (memchr(row, ';', length)) {
        name = "CSV with semicolons";
        delimiter = "';'";
    } else if (memchr(row, '\t', length)) {
        name = "a table with tabs (TSV)";
    } else if (memchr(row, ',', length)) {
        name = "CSV";
        delimiter = "','";
    }
    return array_fail(
        job,
        "%s; it looks like %s, so " SAVE(
            "numpy.loadtxt(FILE, delimiter=%s, ndmin=2)") ", with skiprows=1 for a header",
        neither, name, delimiter);
}

bool array_refuse_foreign(const char *bytes, size_t size, struct array_job *job)
{
    size = size < HEAD ? size : HEAD;
    for (size_t i = 0; i < sizeof signatures / sizeof signatures[0]; i++) {
        if (matches(&signatures[i], bytes, size))
            return array_fail(job, "it is %s; %s", signatures[i].name, signatures[i].remedy);
    }
    return refuse_text(bytes, size, job);
}
