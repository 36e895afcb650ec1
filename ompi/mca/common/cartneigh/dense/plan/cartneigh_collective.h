/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The table of dense collectives. The planner, the executor, the report, the MPI_T variables
 * and cartneigh-plan read a collective's traits from it and do not branch on its enumerator.
 */

#ifndef CARTNEIGH_COLLECTIVE_H
#define CARTNEIGH_COLLECTIVE_H

/** The ranks that have a buffer. Without a root argument, rank 0 counts as the root. */
typedef enum : unsigned char {
    CARTNEIGH_RANKS_ROOT = 1,
    CARTNEIGH_RANKS_NON_ROOT = 2,
    CARTNEIGH_RANKS_ALL = CARTNEIGH_RANKS_ROOT | CARTNEIGH_RANKS_NON_ROOT
} cartneigh_rank_set_t;

/** Whether the vector consists of one block per rank, and which buffer has only a rank's own. */
typedef enum : unsigned char {
    CARTNEIGH_NO_BLOCKS,
    CARTNEIGH_INPUT_IS_BLOCK,
    CARTNEIGH_OUTPUT_IS_BLOCK
} cartneigh_block_mode_t;

/** The phases of the internode stage, in execution order. See cartneigh_internode.h. */
typedef enum : unsigned char {
    CARTNEIGH_INTERNODE_SCATTER = 1,        /**< the root sends each participant its line */
    CARTNEIGH_INTERNODE_REDUCE_SCATTER = 2, /**< the paper's phase I */
    CARTNEIGH_INTERNODE_ALLREDUCE = 4,      /**< phase II; also permits folding of nodes */
    CARTNEIGH_INTERNODE_ALLGATHER = 8,      /**< phase III */
    CARTNEIGH_INTERNODE_GATHER = 16         /**< each participant sends the root its line */
} cartneigh_internode_phase_t;

typedef struct {
    bool reduces;   /**< the ranks' inputs are combined */
    bool is_rooted; /**< the call has a root argument */
    /** No rank completes before all have started, provided that no block is empty. */
    bool synchronizes;
    /** Only the root's count determines the length; the other ranks' counts may differ. */
    bool uses_root_count;
    /** The call has no buffers. It is planned for CARTNEIGH_TOKEN_BYTES, which are never moved. */
    bool has_no_payload;
    /** A rank's result is a prefix; see cartneigh_scan.h. It is exclusive if rank 0 has no output.
     */
    bool is_scan;
    cartneigh_block_mode_t block_mode;
    cartneigh_rank_set_t input_ranks, output_ranks;
    unsigned char internode_phases; /**< a mask of cartneigh_internode_phase_t */
} cartneigh_collective_traits_t;

enum { CARTNEIGH_TOKEN_BYTES = 1 };

/** ROW(enumerator, name in the report and MPI_T, value of cartneigh-plan --op, traits...) */
/* clang-format off */
#define CARTNEIGH_COLLECTIVE_ROWS(ROW)                                                           \
    ROW(CARTNEIGH_ALLREDUCE, "allreduce", "allreduce",                                           \
        .reduces = true, .synchronizes = true,                                                   \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ALL,                 \
        .internode_phases = CARTNEIGH_INTERNODE_REDUCE_SCATTER | CARTNEIGH_INTERNODE_ALLREDUCE   \
                            | CARTNEIGH_INTERNODE_ALLGATHER)                                     \
    ROW(CARTNEIGH_REDUCE, "reduce", "reduce",                                                    \
        .reduces = true, .is_rooted = true,                                                      \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ROOT,                \
        .internode_phases = CARTNEIGH_INTERNODE_REDUCE_SCATTER | CARTNEIGH_INTERNODE_GATHER)     \
    ROW(CARTNEIGH_REDUCE_SCATTER, "reduce_scatter", "reduce_scatter",                            \
        .reduces = true, .synchronizes = true, .block_mode = CARTNEIGH_OUTPUT_IS_BLOCK,          \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ALL,                 \
        .internode_phases = CARTNEIGH_INTERNODE_REDUCE_SCATTER)                                  \
    ROW(CARTNEIGH_BCAST, "bcast", "bcast",                                                       \
        .is_rooted = true, .uses_root_count = true,                                              \
        .input_ranks = CARTNEIGH_RANKS_ROOT, .output_ranks = CARTNEIGH_RANKS_NON_ROOT,           \
        .internode_phases = CARTNEIGH_INTERNODE_SCATTER | CARTNEIGH_INTERNODE_ALLGATHER)         \
    ROW(CARTNEIGH_ALLGATHERV, "allgatherv", "allgather",                                         \
        .synchronizes = true, .block_mode = CARTNEIGH_INPUT_IS_BLOCK,                            \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ALL,                 \
        .internode_phases = CARTNEIGH_INTERNODE_ALLGATHER)                                       \
    ROW(CARTNEIGH_BARRIER, "barrier", "barrier",                                                 \
        .reduces = true, .synchronizes = true, .has_no_payload = true,                           \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ALL,                 \
        .internode_phases = CARTNEIGH_INTERNODE_REDUCE_SCATTER | CARTNEIGH_INTERNODE_ALLREDUCE   \
                            | CARTNEIGH_INTERNODE_ALLGATHER)                                     \
    ROW(CARTNEIGH_SCAN, "scan", "scan",                                                          \
        .reduces = true, .is_scan = true,                                                        \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_ALL)                 \
    ROW(CARTNEIGH_EXSCAN, "exscan", "exscan",                                                    \
        .reduces = true, .is_scan = true,                                                        \
        .input_ranks = CARTNEIGH_RANKS_ALL, .output_ranks = CARTNEIGH_RANKS_NON_ROOT)
/* clang-format on */

#define CARTNEIGH_COLLECTIVE_ENUMERATOR(id, ...) id,
#define CARTNEIGH_COLLECTIVE_TRAITS(id, name, option_name, ...) {__VA_ARGS__},

typedef enum {
    CARTNEIGH_COLLECTIVE_ROWS(CARTNEIGH_COLLECTIVE_ENUMERATOR) CARTNEIGH_COLLECTIVE_COUNT
} cartneigh_collective_t;

/** The names in the report and in the MPI_T variables. */
extern const char *const cartneigh_collective_names[CARTNEIGH_COLLECTIVE_COUNT];

/** The values of cartneigh-plan's --op. */
extern const char *const cartneigh_collective_option_names[CARTNEIGH_COLLECTIVE_COUNT];

/**
 * The table is visible to the compiler, so a trait costs one load, or none if `collective` is a
 * constant.
 * @return the traits of `collective`, in static storage.
 */
static inline const cartneigh_collective_traits_t *
cartneigh_collective_get_traits(cartneigh_collective_t collective)
{
    static const cartneigh_collective_traits_t table[]
        = {CARTNEIGH_COLLECTIVE_ROWS(CARTNEIGH_COLLECTIVE_TRAITS)};
    return &table[collective];
}

/** @return whether `collective` moves data. */
static inline bool cartneigh_collective_has_payload(cartneigh_collective_t collective)
{
    return !cartneigh_collective_get_traits(collective)->has_no_payload;
}

/** @return whether `collective` combines the ranks' inputs. */
static inline bool cartneigh_collective_reduces(cartneigh_collective_t collective)
{
    return cartneigh_collective_get_traits(collective)->reduces;
}

/** @return whether each rank's result of `collective` is a prefix of the inputs. */
static inline bool cartneigh_collective_is_scan(cartneigh_collective_t collective)
{
    return cartneigh_collective_get_traits(collective)->is_scan;
}

/** @return whether the vector of `collective` consists of one block per rank. */
static inline bool cartneigh_collective_has_blocks(cartneigh_collective_t collective)
{
    return CARTNEIGH_NO_BLOCKS != cartneigh_collective_get_traits(collective)->block_mode;
}

/** @return whether each rank contributes one block to the vector of `collective`. */
static inline bool cartneigh_collective_gathers(cartneigh_collective_t collective)
{
    return CARTNEIGH_INPUT_IS_BLOCK == cartneigh_collective_get_traits(collective)->block_mode;
}

/** @return whether each rank gets one block of the vector of `collective`. */
static inline bool cartneigh_collective_scatters(cartneigh_collective_t collective)
{
    return CARTNEIGH_OUTPUT_IS_BLOCK == cartneigh_collective_get_traits(collective)->block_mode;
}

/** @return whether the internode stage of `collective` has `phase`. */
static inline bool cartneigh_collective_has_phase(cartneigh_collective_t collective,
                                                  cartneigh_internode_phase_t phase)
{
    return 0 != (cartneigh_collective_get_traits(collective)->internode_phases & phase);
}

/** @return whether `set` contains the root if `is_root`, or else the other ranks. */
static inline bool cartneigh_rank_set_contains(cartneigh_rank_set_t set, bool is_root)
{
    return 0 != (set & (is_root ? CARTNEIGH_RANKS_ROOT : CARTNEIGH_RANKS_NON_ROOT));
}

#endif
