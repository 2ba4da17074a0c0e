/* The constants of cost.c. Times are in microseconds, or in cycles where a name says so. */
#ifndef MM67_KERNELS_SM90_FITTED_H
#define MM67_KERNELS_SM90_FITTED_H

struct mm67_sm90_constants {
    double launch, cluster[3]; /* the latter by the logarithm of its size, from 2 */

    /* A block's own work. */
    double cycles_per_us, least_k_block_cycles;
    double k_block_cycles[4];            /* that each adds, by consumer */
    double fp8[2], emulated, register_a; /* factors on a k block; index 1 if blocking */
    double throttling, half_throttled;   /* the slowdown at its worst, and a time with half of it */
    double least_tile_cycles[2];         /* index 1 if C is not aligned */
    double scaled_cycles[2];             /* that block scales add to a k block; 1 if blocking */
    /* What realigning adds to a k block (index 1 for both operands), and for a line of A or B. */
    double realign_cycles[2], realign_line_cycles[2];
    /* The gap between two tiles, and its factors. */
    double gap_cycles, shared_sm_gap, blocking_gap[2], realign_gap; /* index 1 for FP8 */
    double blocking_store[2]; /* what each accumulator adds to that, in one pass or two */
    double piece_cycles[2];   /* for one that is not hidden; index 1 with two blocks on an SM */
    double meeting_cycles; /* that over two blocks of a cluster wait for each other, for a tile */
    /* Cycles for each accumulator that an epilogue takes from the tensor cores. */
    double vectors, smooth, beta, beta_by_pieces, wide_c, two_parts;
    double by_columns[2], unaligned[3]; /* index 1 for ping-pong; 2 if it copies by strips */
    double direct_store[2];   /* from a register-A consumer's registers; index 1 by columns */
    double unaligned_last;    /* in place of the first, for a last tile that is copied by strips */
    double unaligned_wide[2]; /* in place of those, for 32-bit elements */
    /* Ping-pong's for storing one (index 1 by strips), its factor for the rest, what a turn adds,
     * and the least gap between its tiles. */
    double pingpong_store[2], pingpong_factor, turn_cycles, pingpong_gap_cycles;

    /* Its loads: for each byte that it asks for, and what slabs or rows that straddle lines add. */
    double request, straddling_slabs, straddling_rows, realigned_rows;
    /* The share that an edge tile saves, and what rows add that end before their 128 bytes. */
    double edge_requests, short_rows;
    /* For each that wgmma reads; and the factor for both if it has the way to L2, which two SMs
     * share, to itself (index 1 if it realigns). */
    double operand, unshared[2];

    /* L2's work for each byte that reaches a block. It merges requests best if they come from
     * neighbouring clusters, if many clusters want the same tile, and before they drift apart: the
     * index is 0 for one wave, 1 for few and 2 for more. */
    double l2; /* bytes a microsecond */
    double multicast_to_4, near[3], far[3], lone;
    double squares[3];      /* index 0 in one wave, and 2 with cluster split-K */
    double overhang;        /* the share that tiles save by not loading past an edge */
    double straddle[2];     /* factors for rows that start inside a cache line; inside a sector */
    double realigned_l2[2]; /* in their place; index 1 if MN-major */
    double multicast_straddle;       /* the share of those which a multicast pays */
    double both_split, cluster_k_l2; /* factors */
    double scattered;                /* likewise, for lone blocks that start while a pass ends */
    /* For a byte of C, by rows or by short columns, and in whole sectors or not. */
    double store[2][2];

    double requests; /* that L2 serves in a microsecond */
    /* The weight of those that nothing multicasts, which L2 may merge: if rows start on a line, on
     * a sector, or inside one. */
    double merged_requests[3];
    double one_wave_merging[2]; /* their factor, and what it adds over the clusters that share */
    double store_requests, fill_requests; /* the weights of C's, and of a line of A or B */
    double copied_requests;               /* for 128 bytes of a C that is not aligned */
    double direct_requests[2]; /* of one that is stored from registers; index 1 by columns */
    double idle_requests;      /* the share of the last wave's idle SMs that is lost */

    double dram;     /* bytes a microsecond */
    double l2_share; /* of its bytes, from which an operand starts to fall out */
    /* The weights of bytes that fell out, and of those that are realigned (index 1 if MN-major). */
    double reread, realigned_reads[2];
    /* Slowdowns of memory: if all SMs were idle, throughout or in the last wave; and if rows were
     * read a slab at a time (index 1 in tiles that cut slabs). */
    double idle_sms, idle_tail, narrow_reads[2];
    double large_tiles; /* and for each accumulator, since few large stages make it idle in turn */
    /* For writing C: the factor if tiles share its lines, and what a slab adds to it if they share
     * sectors (index 1 if it is not aligned). */
    double split_lines, split_sectors[2];

    double hardness, hardness_by_k[2]; /* see soft_maximum; index 1 in clusters */

    /* To store an accumulator of the last tile (index 1 for ping-pong); the factor with a stagger;
     * and what each SM adds that stores at the same time. */
    double last[2], staggered_last, last_by_sm;
    double later_waves;    /* if a block has several tiles, whose code starts cold */
    double one_turn;       /* if ping-pong's second group has nothing to do */
    double wide_last_turn; /* if one group stores the last tile in 32 bits */
    double idle_start;     /* if the grid does not start until a pass has ended */
    /* What realigning adds to a launch for each SM, and where split-K follows. */
    double realign_start, realign_split;
    /* For each cluster that wants the same first tile (index 1 if its rows straddle lines, or are
     * realigned and short); and the factor if that is a few rows of A. */
    double queue[2], realigned_queue[2], queue_for_rows;
    /* To add up parts of k: at all, for each accumulator, and for each column of each part. */
    double fixup, stream_k, stream_k_accumulator, stream_k_col;
    double cluster_k_accumulator, cluster_k_col;
};

/* Not const, so that tools/tune can vary them. */
extern struct mm67_sm90_constants mm67_sm90_fitted;

#endif
