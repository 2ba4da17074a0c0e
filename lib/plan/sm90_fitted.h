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
    double meeting_cycles;  /* that over two blocks of a cluster wait for each other, for a tile */
    double lagging_last;    /* the factor for last_sum */
    /* Cycles for each sum in a tile that an epilogue takes from the tensor cores. */
    double vectors, smooth, beta, beta_by_pieces, wide_c, two_parts, swapped;
    double by_columns[2], unaligned[3]; /* index 1 for an alternator; 2 if it copies by strips */
    double unaligned_last; /* in place of the first, for a last tile that is copied by strips */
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
     * sectors (index 1 if it is not aligned). */
    double split_lines, split_sectors[2];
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
    double repacked_requests[2]; /* a factor for lines that have just been written; index 1 if
                                    multicast */
    double copied_requests;      /* for 128 bytes of a C that is not aligned */
    double idle_requests;        /* the share of the last wave's idle SMs that is lost */

    /* A block's time for each byte that it asks for, and what slabs or rows that straddle lines
     * add. */
    double request, straddling_slabs, straddling_rows;
    /* For each that wgmma reads; and the factor for both if it has the way to L2, which two SMs
     * share, to itself. */
    double operand, unshared;
    double sent;      /* for each byte of C, which takes the same way */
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
    .launch = 2.04,
    .cluster = 0.154,
    .cluster_of_8 = 0.0745,
    .seating = 0.398,
    .spare_sms = 0.506,
    .cycles_per_us = 1680,
    .least_step_cycles = 170,
    .throttling = 0.0675,
    .half_throttled = 30.9,
    .least_tile_cycles = {448, 1480},
    .trimmed_step_cycles = 239,
    .shift_cycles = {349, 568},
    .shift_line_cycles = {0.199, 0.464},
    .first_shift = 0.0551,
    .first_shift_by_sm = 0.00302,
    .shifted_slices = 1.54,
    .shifted_rows = 8.55,
    .shifted_l2 = {0.809, 2.18},
    .shifted_reads = {1.25, 1.03},
    .shifted_queue = {0.0741, 0.0402},
    .after_repack = 0.584,
    .repack = 0.81,
    .between_tiles_cycles = 918,
    .between_sum_cycles = 0.00156,
    .paired_between = 0.332,
    .lagging_between = 0.945,
    .trio_between = 3.55,
    .shifting_between = 0.293,
    .fp8_between = 1.04,
    .piece_cycles = {151, 26.8},
    .meeting_cycles = 300,
    .lagging_last = 0.631,
    .vectors = 0.024,
    .smooth = 0.19,
    .beta = 0.26,
    .beta_by_pieces = 0.5,
    .wide_c = 0.0234,
    .two_parts = 0.0667,
    .swapped = 0.0655,
    .by_columns = {0.00186, 0.0221},
    .unaligned = {0.0942, 0.232, 0.0848},
    .unaligned_last = 0.0597,
    .alternator_narrow = 0.048,
    .alternator_wide = 0.166,
    .alternator_factor = 1.53,
    .alternator_turn_cycles = 382,
    .alternator_gap_cycles = 24.9,
    .dram = 3.13e6,
    .l2 = 1.67e7,
    .l2_share = 0.679,
    .reread = {4.07, 1.24},
    .prefetched = {0.346, 0.451},
    .idle_sms = 0.233,
    .idle_tail = 0.221,
    .narrow_reads = {0.107, 0.278},
    .batch_tiles = 0.00927,
    .split_lines = 1.05,
    .split_sectors = {0.0328, 0.908},
    .paired_dram = 0.968,
    .multicast_to_4 = 0.736,
    .near = {1.19, 1.26},
    .far = {1.35, 1.19},
    .lone = 1.05,
    .far_8_bits = 1.2,
    .uneven_l2 = 1.09,
    .squares = {1.04, 1.42},
    .seated = {0.499, 0.596},
    .seated_lone = 0.612,
    .seated_drift = {0.00455, 0.000431},
    .seated_waves = {0.291, 0.725},
    .seated_straddle = {1.3, 1.19},
    .idle_seats = 0.652,
    .overhang = 0.549,
    .straddle = {1.18, 1.3},
    .both_split = {1.21, 1.63},
    .multicast_straddle = 0.84,
    .alternator = {1.06, 1.05, 0.827},
    .layers = 1.07,
    .both_mn_major = 1.05,
    .store = {{0.184, 0.768}, {0.686, 7.33}},
    .requests = 1.76e5,
    .merged_requests = {{0.888, 0.635}, {0.622, 0.823}, {1.27, 1.31}},
    .store_requests = 1.27,
    .fill_requests = 1.15,
    .repacked_requests = {2.08, 1.33},
    .copied_requests = 2.41,
    .idle_requests = 0.24,
    .request = 1.19e-6,
    .straddling_slabs = 6.37,
    .straddling_rows = 4.12,
    .operand = 2.28e-6,
    .unshared = 0.783,
    .sent = 3.33e-6,
    .latency = 0.166,
    .one_stage = 0.176,
    .hardness = 1.77,
    .hardness_by_k = {0.965, 0.909},
    .last_sum = {3.23e-5, 2.19e-6},
    .last_sum_by_columns = 3.43e-7,
    .last_sum_by_sm = 1.89e-7,
    .one_turn = 0.509,
    .wide_last_turn = 3.03,
    .queue = {0.000565, 0.00677},
    .queue_for_rows = 1.26,
    .foot = 0.752,
    .uneven_step = 0.0391,
    .combine = 1.43,
    .combine_sum = 0.000155,
    .combine_part_col = 0.00405,
    .slice = 0.0633,
    .slice_sum = 6.37e-6,
    .pass = 0.638,
    .general_end = 0.363,
    .gather_sum = 0.000124,
    .gather_part_col = 0.00129,
};

#endif
