/* Which builds have a tile. Each line of a tiles.def stands in one of these macros.
 *
 * MM67_FEW_TILES is for builds that only test packaging: they multiply everything, but slowly. A
 * module with a user's epilogue (MM67_USER_EPILOGUE) takes the user's time for each tile. */
#ifndef MM67_BASE_TIERS_H
#define MM67_BASE_TIERS_H

#define MM67_ALWAYS(...) __VA_ARGS__

/* Not in a build of few tiles. */
#if MM67_FEW_TILES
#define MM67_USUAL(...)
#else
#define MM67_USUAL(...) __VA_ARGS__
#endif

/* In every build of the library, so that each kind of kernel is compiled, but not in a module. */
#ifdef MM67_USER_EPILOGUE
#define MM67_SAMPLE(...)
#else
#define MM67_SAMPLE(...) __VA_ARGS__
#endif

/* In neither. */
#define MM67_EXTRA(...) MM67_SAMPLE(MM67_USUAL(__VA_ARGS__))

#endif
