/* The constants of sm90_cost.c. tools/tune/fit.py rewrites their values. */
#ifndef MM67_PLAN_SM90_FITTED_H
#define MM67_PLAN_SM90_FITTED_H

#ifndef MM67_FITTED /* tools/tune varies them */
#define MM67_FITTED const
#endif

/* Fitted to an H100, on about 14 configs for each of 2,600 shapes. Times are in microseconds. */
static MM67_FITTED struct {
    double launch, cluster, cluster_of_8;
    double seating;
    double spare_sms; /* saved where there is room to set up beside the grid before */
    double cycles_per_us, least_step_cycles;
    double trimmed_step_cycles; /* that a step would keep if it were trimmed to nothing */
    /* The gap between two tiles; and its factors with two blocks on an SM, a lag, or a trio. */
    double between_tiles_cycles, between_sum_cycles, paired_between, lagging_between, trio_between;
    double piece_cycles[2]; /* for one that is not hidden; index 1 with two blocks on an SM */
    double lagging_last;    /* the factor for last_sum */
    /* Cycles for each sum in a tile that an epilogue takes from the tensor cores. */
    double vectors, smooth, beta, beta_by_pieces, wide_c, two_parts, swapped;
    double by_columns[2], unaligned[2]; /* index 1 for an alternator */
    /* An alternator's for storing a sum, its factor for the rest, and what a turn adds. */
    double alternator_narrow, alternator_wide, alternator_factor, alternator_turn_cycles;
    double alternator_gap_cycles; /* between its tiles at best */

    double dram, l2; /* bytes a microsecond */
    double l2_share; /* of its bytes, from which an operand starts to fall out */
    /* The weights of bytes that fell out (index 1 if seated), and of those fetched early (index
     * 1 on crowded SMs). */
    double reread[2], prefetched[2];
    /* Slowdowns of memory: if all SMs were idle, throughout or in the last wave; if rows were read
     * a slab at a time (index 1 in tiles that cut slabs); and for the matrices of a batch, by the
     * logarithm of their tiles. */
    double idle_sms, idle_tail, narrow_reads[2], batch_tiles;
    /* For writing C: the factor if tiles share its lines, and what a slab adds to it if they share
     * sectors. */
    double split_lines, split_sectors;
    double paired_dram; /* a factor */

    /* L2's work for each byte that reaches a block. It merges requests best if they come from
     * neighbouring clusters, if many clusters want the same tile, and (index 0) before they drift
     * apart. */
    double multicast_to_4, near[2], far[2], lone;
    double squares[2]; /* index 1 with layers */
    /* The same where a GPC has neighbouring tiles. As they drift apart, each step adds to it (index
     * 1 with large tiles), and so does the logarithm of the waves. */
    double seated[2], seated_lone, seated_drift[2], seated_waves;
    double seated_straddle[2]; /* factors if rows straddle lines; index 1 if any are MN-major */
    double idle_seats;         /* an exponent for how little the full GPCs gain from idle ones */
    double overhang;           /* the share that tiles save by not loading past an edge */
    double straddle[2]; /* factors for rows that start inside a cache line; inside a sector */
    double multicast_straddle; /* the share of that which a multicast pays */
    double alternator[3], layers,
        both_mn_major; /* factors; the first once they drift, and if seated */
    /* Its work for a byte of C, by rows or by short columns, and in whole sectors or not. */
    double store[2][2];

    /* A block's time for each byte that it asks for, and what slabs or rows that straddle lines
     * add. */
    double request, straddling_slabs, straddling_rows;
    /* For each that wgmma reads; and the factor for both if it has the way to L2, which two SMs
     * share, to itself. */
    double operand, unshared;
    double latency;   /* of a load, which the stages share */
    double one_stage; /* the slowdown of loads, L2 and memory, which is divided by the stages */
    double hardness, hardness_by_k[2]; /* see soft_maximum; index 1 in clusters or seats */

    /* To store a sum of the last tile (index 1 for an alternator); and what transposing adds, and
     * each SM that does so at the same time. */
    double last_sum[2], last_sum_by_columns, last_sum_by_sm;
    double one_turn; /* if an alternator's second group has nothing to do */
    /* For each cluster that wants the same first tile (index 1 if its rows straddle lines); and the
     * factor if that is a few rows of A. */
    double queue[2], queue_for_rows;
    double foot;        /* to change to a trimmed tile's loop and maps */
    double uneven_step; /* the slowdown of a step of an uneven quota, which loses reuse in L2 */
    double combine, combine_sum, combine_part_col;
    double slice, slice_sum, pass; /* the last is a factor */
    double general_end;            /* of a tile whose parts are added up */
    double gather_sum, gather_part_col;
} h100 = {
    .launch = 2.13,
    .cluster = 0.117,
    .cluster_of_8 = 0.155,
    .seating = 0.199,
    .spare_sms = 0.473,
    .cycles_per_us = 1620,
    .least_step_cycles = 173,
    .trimmed_step_cycles = 216,
    .between_tiles_cycles = 814,
    .between_sum_cycles = 0.00266,
    .paired_between = 0.207,
    .lagging_between = 0.995,
    .trio_between = 3.53,
    .piece_cycles = {186, 57.3},
    .lagging_last = 0.419,
    .vectors = 0.024,
    .smooth = 0.19,
    .beta = 0.26,
    .beta_by_pieces = 0.5,
    .wide_c = 0.067,
    .two_parts = 0.016,
    .swapped = 0.07,
    .by_columns = {0.00538, 0.0402},
    .unaligned = {0.0437, 0.343},
    .alternator_narrow = 0.0717,
    .alternator_wide = 0.257,
    .alternator_factor = 1.36,
    .alternator_turn_cycles = 180,
    .alternator_gap_cycles = 40.7,
    .dram = 3.1e6,
    .l2 = 1.62e7,
    .l2_share = 0.362,
    .reread = {1.79, 1.1},
    .prefetched = {0.583, 0.333},
    .idle_sms = 0.255,
    .idle_tail = 0.146,
    .narrow_reads = {0.0628, 0.125},
    .batch_tiles = 0.0234,
    .split_lines = 1.06,
    .split_sectors = 0.0521,
    .paired_dram = 0.953,
    .multicast_to_4 = 0.549,
    .near = {1.26, 1.22},
    .far = {1.13, 1.22},
    .lone = 1.05,
    .squares = {1.19, 1.27},
    .seated = {0.528, 0.556},
    .seated_lone = 1.17,
    .seated_drift = {0.0011, 0.000193},
    .seated_waves = 0.156,
    .seated_straddle = {1.5, 1.24},
    .idle_seats = 0.395,
    .overhang = 1.03,
    .straddle = {1.04, 1.66},
    .multicast_straddle = 0.295,
    .alternator = {1.01, 1.04, 0.901},
    .layers = 1.13,
    .both_mn_major = 1.05,
    .store = {{0.522, 2.53}, {2.45, 7.95}},
    .request = 2.25e-6,
    .straddling_slabs = 2.79,
    .straddling_rows = 2.22,
    .operand = 1.34e-6,
    .unshared = 0.633,
    .latency = 0.678,
    .one_stage = 0.116,
    .hardness = 2.92,
    .hardness_by_k = {0.735, 0.561},
    .last_sum = {3.07e-5, 6.04e-6},
    .last_sum_by_columns = 4.35e-7,
    .last_sum_by_sm = 3.05e-7,
    .one_turn = 0.445,
    .queue = {0.000326, 0.0085},
    .queue_for_rows = 0.562,
    .foot = 0.911,
    .uneven_step = 0.105,
    .combine = 1.94,
    .combine_sum = 0.000162,
    .combine_part_col = 0.00512,
    .slice = 0.0487,
    .slice_sum = 9.97e-6,
    .pass = 0.751,
    .general_end = 0.277,
    .gather_sum = 0.000113,
    .gather_part_col = 0.002,
};

#endif
