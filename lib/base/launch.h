/* All that it takes to start one kernel, as data. */
#ifndef MM67_BASE_LAUNCH_H
#define MM67_BASE_LAUNCH_H

#include "base/entry.h"
#include "base/tensor_map.h"

enum { MM67_MAX_PARAMS = 4096, MM67_MAX_TENSOR_MAPS = 24 };
enum { MM67_NONCE_ZEROS = 8 }; /* its low bits, which a kernel may count in */

struct mm67_geometry {
    uint32_t grid[3], block[3]; /* 0 counts as 1 */
    uint32_t cluster;           /* blocks along x; 0 or 1 for none */
    uint32_t shared_bytes;      /* dynamic, up to the target's shared_per_block */
    /* The kernel calls wait_for_prior_grids() before it reads or writes global memory, so it may
     * start while its predecessor drains. It calls release_next_grid() too. */
    bool overlap;
    /* It should start on an idle card even so, since only there do neighbouring blocks get
     * neighbouring SMs. */
    bool in_order;
};

struct mm67_launch {
    _Alignas(struct mm67_tensor_map) unsigned char params[MM67_MAX_PARAMS];
    const struct mm67_entry *entry;
    void *user_function; /* a CUfunction to run in its place, or NULL */
    struct mm67_geometry geometry;

    /* Parts of the params that are filled in at the last moment: a random number, or NULL, and the
     * tensor maps, which only the driver can encode. */
    int map_count;
    uint64_t *nonce;
    struct mm67_map_request {
        struct mm67_tensor_map *map;
        struct mm67_tensor tensor;
        int32_t box_cols, box_rows;
    } maps[MM67_MAX_TENSOR_MAPS];
};

static inline void *mm67_params_of(struct mm67_launch *launch)
{
    return launch->params;
}

static inline void mm67_request_map(struct mm67_launch *launch, struct mm67_tensor_map *map,
                                    const struct mm67_tensor *tensor, int64_t box_cols,
                                    int64_t box_rows)
{
    launch->maps[launch->map_count++] =
        (struct mm67_map_request){map, *tensor, (int32_t)box_cols, (int32_t)box_rows};
}

#endif
