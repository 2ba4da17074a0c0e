/* The constants of sm90_cost.c. tools/tune/fit.py rewrites their values. */
#ifndef MM67_PLAN_SM90_FITTED_H
#define MM67_PLAN_SM90_FITTED_H

#ifndef MM67_FITTED /* tools/tune varies them */
#define MM67_FITTED const
#endif

/* Fitted to an H100, on about 12 configs for each of several thousand shapes. Times are in
 * microseconds. */
static MM67_FITTED struct {
    double launch, cluster, cluster_of_8;
    double seating;
    double spare_sms; /* saved where there is room to set up beside the grid before */
    double cycles_per_us, least_step_cycles;
    double throttling, half_throttled; /* the slowdown at its worst, and a time with half of it */
    double least_tile_cycles[2];       /* index 1 if C is not aligned */
    double trimmed_step_cycles;        /* that a step would keep if it were trimmed to nothing */
    /* What shifting adds to a step (index 1 for both operands), and each line of A and of B. */
    double shift_cycles[2], shift_line_cycles[2];
    /* What it adds to a launch, for each SM, and where slices follow. */
    double first_shift, first_shift_by_sm, shifted_slices;
    /* For a shifted operand, in place of straddling_rows and straddle, and as a factor on its bytes
     * from memory (index 1 if it is MN-major); and in place of queue (index 1 for short rows). */
    double shifted_rows, shifted_l2[2], shifted_reads[2], shifted_queue[2];
    double after_repack, repack; /* the second is a factor */
    /* The gap between two tiles; and its factors with two blocks on an SM, a lag, or a trio. */
    double between_tiles_cycles, between_sum_cycles, paired_between, lagging_between, trio_between;
    double shifting_between, fp8_between;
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
    double far_8_bits, uneven_l2; /* factors; the second for quotas that cross tiles */
    double squares[2];            /* index 1 with layers */
    /* The same where a GPC has neighbouring tiles. As they drift apart, each step adds to it (index
     * 1 with large tiles), and so does the logarithm of the waves (index 1 if swapped). */
    double seated[2], seated_lone, seated_drift[2], seated_waves[2];
    double seated_straddle[2]; /* factors if rows straddle lines; index 1 if any are MN-major */
    double idle_seats;         /* an exponent for how little the full GPCs gain from idle ones */
    double overhang;           /* the share that tiles save by not loading past an edge */
    double straddle[2];   /* factors for rows that start inside a cache line; inside a sector */
    double both_split[2]; /* a factor if both do so, and nothing is multicast; index 1 if seated */
    double multicast_straddle; /* the share of that which a multicast pays */
    double alternator[3], layers,
        both_mn_major; /* factors; the first once they drift, and if seated */
    /* Its work for a byte of C, by rows or by short columns, and in whole sectors or not. */
    double store[2][2];

    double requests; /* that L2 serves in a microsecond */
    /* The weight of those that nothing multicasts, which L2 may merge: if rows start on a line, on
     * a sector, or inside one; and index 1 if seated. */
    double merged_requests[3][2];
    double store_requests, fill_requests; /* the weights of C's, and of a line of A or B */
    double idle_requests;                 /* the share of the last wave's idle SMs that is lost */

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
    double one_turn;       /* if an alternator's second group has nothing to do */
    double wide_last_turn; /* if one group stores the last tile in 32 bits */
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
    .launch = 2.02,
    .cluster = 0.117,
    .cluster_of_8 = 0.12,
    .seating = 0.324,
    .spare_sms = 0.36,
    .cycles_per_us = 1680,
    .least_step_cycles = 183,
    .throttling = 0.089,
    .half_throttled = 23,
    .least_tile_cycles = {448, 1380},
    .trimmed_step_cycles = 161,
    .shift_cycles = {420, 610},
    .shift_line_cycles = {0.121, 0.647},
    .first_shift = 0.218,
    .first_shift_by_sm = 0.000939,
    .shifted_slices = 2.22,
    .shifted_rows = 6.24,
    .shifted_l2 = {0.931, 1.83},
    .shifted_reads = {1.19, 0.943},
    .shifted_queue = {0.0917, 0.221},
    .after_repack = 0.641,
    .repack = 1.01,
    .between_tiles_cycles = 992,
    .between_sum_cycles = 0.00174,
    .paired_between = 0.34,
    .lagging_between = 0.902,
    .trio_between = 3.4,
    .shifting_between = 0.64,
    .fp8_between = 1.29,
    .piece_cycles = {334, 51.1},
    .lagging_last = 0.585,
    .vectors = 0.024,
    .smooth = 0.19,
    .beta = 0.26,
    .beta_by_pieces = 0.5,
    .wide_c = 0.0417,
    .two_parts = 0.0194,
    .swapped = 0.0688,
    .by_columns = {0.00231, 0.0333},
    .unaligned = {0.055, 0.335},
    .alternator_narrow = 0.0658,
    .alternator_wide = 0.257,
    .alternator_factor = 1.53,
    .alternator_turn_cycles = 278,
    .alternator_gap_cycles = 29.6,
    .dram = 3.03e6,
    .l2 = 1.58e7,
    .l2_share = 0.665,
    .reread = {4.13, 1.28},
    .prefetched = {0.752, 0.408},
    .idle_sms = 0.23,
    .idle_tail = 0.166,
    .narrow_reads = {0.079, 0.179},
    .batch_tiles = 0.024,
    .split_lines = 1.19,
    .split_sectors = 0.0395,
    .paired_dram = 0.948,
    .multicast_to_4 = 0.727,
    .near = {1.17, 1.35},
    .far = {1.22, 1.29},
    .lone = 1.41,
    .far_8_bits = 1.29,
    .uneven_l2 = 1.02,
    .squares = {1.16, 1.31},
    .seated = {0.366, 0.655},
    .seated_lone = 1.29,
    .seated_drift = {0.00343, 0.000375},
    .seated_waves = {0.151, 0.35},
    .seated_straddle = {1.36, 1.33},
    .idle_seats = 0.46,
    .overhang = 0.664,
    .straddle = {0.978, 1.21},
    .both_split = {1.18, 1.23},
    .multicast_straddle = 0.324,
    .alternator = {1.03, 1.03, 0.836},
    .layers = 1.11,
    .both_mn_major = 1.09,
    .store = {{0.256, 1.67}, {1.34, 7.41}},
    .requests = 1.7e5,
    .merged_requests = {{0.752, 0.857}, {0.707, 1.02}, {1.25, 1.44}},
    .store_requests = 1.23,
    .fill_requests = 0.846,
    .idle_requests = 0.431,
    .request = 1.17e-6,
    .straddling_slabs = 5.58,
    .straddling_rows = 5.39,
    .operand = 1.4e-6,
    .unshared = 0.496,
    .latency = 0.596,
    .one_stage = 0.128,
    .hardness = 2.09,
    .hardness_by_k = {1.05, 0.959},
    .last_sum = {2.57e-5, 3.58e-6},
    .last_sum_by_columns = 3.74e-7,
    .last_sum_by_sm = 2.32e-7,
    .one_turn = 0.428,
    .wide_last_turn = 2.29,
    .queue = {0.000336, 0.00862},
    .queue_for_rows = 1.12,
    .foot = 0.617,
    .uneven_step = 0.0632,
    .combine = 1.62,
    .combine_sum = 0.000146,
    .combine_part_col = 0.00412,
    .slice = 0.0632,
    .slice_sum = 6.72e-6,
    .pass = 0.738,
    .general_end = 0.435,
    .gather_sum = 0.000122,
    .gather_part_col = 0.0015,
};

#endif
