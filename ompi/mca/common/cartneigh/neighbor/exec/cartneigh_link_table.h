/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file This process's links to and from the other processes of its node.
 *
 * All communicators and requests share them, so a new one needs no setup, and an idle one holds no
 * shared memory. Except for init and fini, the functions are thread-safe.
 */

#ifndef CARTNEIGH_LINK_TABLE_H
#define CARTNEIGH_LINK_TABLE_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_reader.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_writer.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"

/** This process's ends of the two links with one peer. */
typedef struct cartneigh_link_pair_t {
    /* A short message accesses only the first cache line of each. */
    alignas(CARTNEIGH_LINK_LINE_BYTES) cartneigh_link_reader_t reader;
    alignas(CARTNEIGH_LINK_LINE_BYTES) cartneigh_link_writer_t writer;
    struct cartneigh_link_pair_t *next;
    uint32_t peer_id;
} cartneigh_link_pair_t;

/** Let idle data buffers return to a full segment. Call this after opal_common_nodemem_init(). */
void cartneigh_link_table_init(void);

/** Free all links, which no call may be using. Call this before opal_common_nodemem_fini(). */
void cartneigh_link_table_fini(void);

/**
 * Find or add the links with a rank of `comm` that is on this node. Does not communicate.
 *
 * @return The links, valid until cartneigh_link_table_fini(); NULL if allocation fails.
 */
cartneigh_link_pair_t *cartneigh_link_table_get(const ompi_communicator_t *comm, int rank);

/**
 * Drop the records that failed or omitted calls have left behind on `comm`, which is being freed.
 * They could otherwise match the calls on a later communicator with the same ID.
 */
void cartneigh_link_table_discard_records(const ompi_communicator_t *comm);

#endif
