/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The reductions by which Open MPI agrees on a new communicator's context ID.
 *
 * Open MPI starts them through the parent's iallreduce slot, for MPI_Comm_idup from the progress
 * engine. Their order relative to the user's calls, and to the reductions of another MPI_Comm_idup,
 * therefore differs between ranks. One creation is a sequence of rounds, each on one int:
 *
 *     1. propose (MPI_MAX)
 *     2. check (MPI_MIN); on failure, repeat from 1
 *     3. activate (MPI_MIN, in place)
 *
 * That is the protocol of 5.0. 6.0 needs no serialization; see
 * CARTNEIGH_CREATION_ROUNDS_INTERLEAVE.
 */
#ifndef CARTNEIGH_COMM_CREATION_H
#define CARTNEIGH_COMM_CREATION_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"

/**
 * Determine whether a call of the iallreduce slot comes from Open MPI's communicator code. The
 * calling function decides this, since a user may pass the same `arguments`. Thread-safe.
 *
 * @param return_address  The return address of the slot's function.
 * @param is_wrapped      Whether another component's slot may be between the caller and ours.
 */
OMPI_DECLSPEC bool cartneigh_is_creation_round(const cartneigh_dense_arguments_t *arguments,
                                               void *return_address, bool is_wrapped);

/** Serializes one parent's creations in the order of their first rounds. Initially zero. */
typedef struct {
    const void *proposal;       /**< input buffer of the running creation's proposals, or NULL */
    cartneigh_call_t *withheld; /**< the first rounds of later creations, oldest first */
} cartneigh_creation_queue_t;

/**
 * Admit `round` to the creation context, or withhold it until the running creation is complete. The
 * caller holds cartneigh_progress_lock.
 *
 * @param round  A bound dense call; `queue` holds it while it is withheld.
 * @return The calls to submit now, linked by `next`; NULL if there are none.
 */
cartneigh_call_t *cartneigh_admit_creation_round(cartneigh_creation_queue_t *queue,
                                                 cartneigh_call_t *round);

#endif
