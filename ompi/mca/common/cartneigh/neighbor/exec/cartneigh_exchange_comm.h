/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The per-communicator state of the exchanges: their contexts, tags and statistics.
 *
 * Each context has a graph of its own. The blocking and the nonblocking calls each have one context
 * for alltoall, one for alltoallv and alltoallw, and a direct-mapped cache of contexts by root for
 * the gathers and for the scatters. All ranks make the same calls, so they replace the same
 * entries.
 */

#ifndef CARTNEIGH_EXCHANGE_COMM_H
#define CARTNEIGH_EXCHANGE_COMM_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_context.h"

/** The arguments of any exchange. Those that MPI calls insignificant on a rank are not read. */
typedef struct {
    cartneigh_exchange_t collective;
    cartneigh_neighbor_arguments_t send, receive;
    int root;
} cartneigh_exchange_arguments_t;

typedef struct {
    cartneigh_neighbor_context_t *context; /**< NULL until the first call */
    uint64_t call_count; /**< continues in the next context, as the links' keys must be unique */
} cartneigh_exchange_entry_t;

typedef struct cartneigh_exchange_comm_t {
    ompi_communicator_t *comm;
    cartneigh_exchange_graph_t graph; /**< an alltoall's */
    cartneigh_algorithm_t forced;
    cartneigh_queue_group_t queue_group;
    cartneigh_statistics_t statistics;
    int root_entry_count;                 /**< per call mode and pattern */
    cartneigh_exchange_entry_t entries[]; /**< an entry's index is that of its tag set */
} cartneigh_exchange_comm_t;

/**
 * Create the state for `comm`, which must outlive it. Does not communicate.
 *
 * @param graph   Copied. Has the `nodes`, `costs` and `shared_cores` that all ranks use.
 * @param forced  An algorithm that serves exchanges, or CARTNEIGH_ALGORITHM_AUTO; likewise.
 * @return NULL if allocation fails.
 */
OMPI_DECLSPEC cartneigh_exchange_comm_t *
cartneigh_exchange_comm_create(ompi_communicator_t *comm, const cartneigh_exchange_graph_t *graph,
                               cartneigh_algorithm_t forced);

/** Append the statistics of `exchange_comm` to a report `line`. */
OMPI_DECLSPEC void cartneigh_exchange_comm_print(const cartneigh_exchange_comm_t *exchange_comm,
                                                 FILE *line);

/** Free `exchange_comm`, which has no active call. Does not access its node map. */
OMPI_DECLSPEC void cartneigh_exchange_comm_free(cartneigh_exchange_comm_t *exchange_comm);

/** The slow path of cartneigh_exchange_comm_get_entry(). @return false if allocation fails. */
bool cartneigh_exchange_comm_fill_entry(cartneigh_exchange_comm_t *exchange_comm, int index,
                                        const cartneigh_exchange_arguments_t *arguments,
                                        cartneigh_call_mode_t call_mode);

/**
 * Get the entry for a blocking or nonblocking call. For the latter, the caller holds
 * cartneigh_progress_lock. It must count the call in the entry.
 *
 * @return The entry, whose context has the graph of `arguments`; NULL if allocation fails.
 */
static inline cartneigh_exchange_entry_t *
cartneigh_exchange_comm_get_entry(cartneigh_exchange_comm_t *exchange_comm,
                                  const cartneigh_exchange_arguments_t *arguments,
                                  cartneigh_call_mode_t call_mode)
{
    const cartneigh_exchange_pattern_t pattern
        = cartneigh_exchange_get_pattern(arguments->collective);
    const int root_count = exchange_comm->root_entry_count;
    const int row
        = CARTNEIGH_PATTERN_ALLTOALL == pattern
              ? !cartneigh_exchange_is_regular(arguments->collective)
              : 2
                        * (1
                           + (arguments->root < root_count ? arguments->root
                                                           : arguments->root % root_count))
                    + (CARTNEIGH_PATTERN_SCATTER == pattern);
    const int index = 2 * row + (int) call_mode;
    cartneigh_exchange_entry_t *entry = &exchange_comm->entries[index];

    return OPAL_LIKELY(NULL != entry->context
                       && entry->context->neighborhood->exchange.root == arguments->root)
                   || cartneigh_exchange_comm_fill_entry(exchange_comm, index, arguments, call_mode)
               ? entry
               : NULL;
}

/**
 * Create the context of a persistent request. Collective: the ranks agree on a tag set.
 *
 * @param[out] context  Free it with cartneigh_call_queue_free().
 * @return OMPI_ERR_OUT_OF_RESOURCE, or as cartneigh_tag_set_acquire().
 */
int cartneigh_exchange_comm_create_persistent_context(
    cartneigh_exchange_comm_t *exchange_comm, const cartneigh_exchange_arguments_t *arguments,
    cartneigh_neighbor_context_t **context);

#endif
