/* One product over many ranks, by ScaLAPACK. Nothing here names libmm67: linked before the BLAS, or
 * preloaded, libmm67-blas takes each rank's share to a GPU.
 *
 *     mpicc -O2 pdgemm.c -o pdgemm -lscalapack-openmpi
 *     mpirun -n 4 --bind-to none -x LD_PRELOAD=libmm67-blas.so.0 ./pdgemm 16384 4096
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* ScaLAPACK installs no header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
void Cblacs_gridexit(int context);
int numroc_(const int *n, const int *block, const int *rank, const int *first, const int *ranks);
void pdgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja, const int *desc_a,
             const double *b, const int *ib, const int *jb, const int *desc_b, const double *beta,
             double *c, const int *ic, const int *jc, const int *desc_c);

static int block;

/* The depth of the panels that pdgemm hands to dgemm. ScaLAPACK's own pilaenv says 32, whatever the
 * matrices' block size, and no GPU can repay so thin a product. */
__attribute__((visibility("default"))) int pilaenv_(const int *context, const char *type)
{
    (void)context;
    (void)type;
    return block;
}

/* One axis of the grid of ranks, and this rank's part of a matrix along it. */
struct axis {
    int ranks, rank, count;
};

static int global_index(struct axis axis, int local)
{
    return (local / block * axis.ranks + axis.rank) * block + local % block;
}

/* Small integers with short periods: every sum is exact, and there are few to check against. */
enum { A_PERIOD = 7, B_PERIOD = 11 };

static double a_element(int row, int col)
{
    return (row % A_PERIOD + 1) * (col % 13 + 1) % 17;
}

static double b_element(int row, int col)
{
    return (row % 5 + 1) * (col % B_PERIOD + 1) % 19;
}

static double *make_matrix(struct axis rows, struct axis cols, double (*element)(int, int))
{
    double *x = malloc(((size_t)rows.count * (size_t)cols.count + 1) * sizeof *x), *next = x;
    if (!x) {
        perror("pdgemm");
        exit(1);
    }
    for (int j = 0; j < cols.count; j++)
        for (int i = 0; i < rows.count; i++)
            *next++ = element(global_index(rows, i), global_index(cols, j));
    return x;
}

static long count_wrong(const double *c, struct axis rows, struct axis cols, int n)
{
    double sums[A_PERIOD][B_PERIOD] = {{0}};
    for (int i = 0; i < A_PERIOD; i++)
        for (int j = 0; j < B_PERIOD; j++)
            for (int l = 0; l < n; l++)
                sums[i][j] += a_element(i, l) * b_element(l, j);
    long wrong = 0;
    for (int j = 0; j < cols.count; j++)
        for (int i = 0; i < rows.count; i++)
            wrong +=
                *c++ != sums[global_index(rows, i) % A_PERIOD][global_index(cols, j) % B_PERIOD];
    return wrong;
}

static int read_size(const char *text)
{
    char *end;
    const long size = strtol(text, &end, 10);
    return *end || size < 1 || size > 1 << 24 ? 0 : (int)size;
}

int main(int argc, char **argv)
{
    const int n = argc == 3 ? read_size(argv[1]) : 0;
    if (!n || !(block = read_size(argv[2]))) {
        fputs("usage: pdgemm SIZE BLOCK\n", stderr);
        return 2;
    }
    int ranks, grid, shape[2] = {0, 0};
    struct axis rows, cols;
    const int zero = 0, one = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    Cblacs_get(0, 0, &grid);
    Cblacs_gridinit(&grid, "Row", shape[0], shape[1]);
    Cblacs_gridinfo(grid, &rows.ranks, &cols.ranks, &rows.rank, &cols.rank);
    rows.count = numroc_(&n, &block, &rows.rank, &zero, &rows.ranks);
    cols.count = numroc_(&n, &block, &cols.rank, &zero, &cols.ranks);

    const int layout[9] = {1, grid, n, n, block, block, 0, 0, rows.count > 0 ? rows.count : 1};
    const double alpha = 1, beta = 0;
    double *a = make_matrix(rows, cols, a_element), *b = make_matrix(rows, cols, b_element);
    double *c = make_matrix(rows, cols, a_element);
    double seconds[2]; /* the first includes starting CUDA */
    for (int round = 0; round < 2; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        pdgemm_("N", "N", &n, &n, &n, &alpha, a, &one, &one, layout, b, &one, &one, layout, &beta,
                c, &one, &one, layout);
        MPI_Barrier(MPI_COMM_WORLD);
        seconds[round] = MPI_Wtime() - start;
    }

    long mine = count_wrong(c, rows, cols, n), wrong;
    MPI_Allreduce(&mine, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rows.rank == 0 && cols.rank == 0)
        printf("n %d, block %d, %d x %d ranks: %.3f s, then %.3f s (%.0f GFLOP/s), %ld wrong\n", n,
               block, rows.ranks, cols.ranks, seconds[0], seconds[1], 2e-9 * n * n * n / seconds[1],
               wrong);
    free(a);
    free(b);
    free(c);
    Cblacs_gridexit(grid);
    MPI_Finalize();
    return wrong != 0;
}
