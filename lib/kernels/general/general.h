/* What the general kernel and its launcher agree on. */
#ifndef MM67_KERNELS_GENERAL_GENERAL_H
#define MM67_KERNELS_GENERAL_GENERAL_H

enum { MM67_GENERAL_TILE = 64, MM67_GENERAL_TILE_K = 16, MM67_GENERAL_THREADS = 256 };

#endif
