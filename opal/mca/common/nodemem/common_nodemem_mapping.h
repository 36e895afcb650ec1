/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Loads and stores on the buffers of other processes of the node.
 *
 * A buffer is mappable if it is in its owner's arena, or if Open MPI's smsc module can map any
 * address, as with XPMEM. The cache has one mapping per peer, of its whole arena, within a limit on
 * address space. smsc caches its own mappings.
 *
 * All functions except init and fini are thread-safe.
 */

#ifndef OPAL_COMMON_NODEMEM_MAPPING_H
#define OPAL_COMMON_NODEMEM_MAPPING_H

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_arena.h"
#include "opal/util/proc.h"

/** The ways to map a buffer, as bits. */
typedef enum : uint8_t {
    OPAL_COMMON_NODEMEM_PROVIDER_NONE = 0,
    OPAL_COMMON_NODEMEM_PROVIDER_ARENA = 1,
    OPAL_COMMON_NODEMEM_PROVIDER_SMSC = 2,
} opal_common_nodemem_provider_t;

/** Another process of the node. */
typedef struct opal_common_nodemem_peer_t opal_common_nodemem_peer_t;

/**
 * Publish this process's arena in the modex. Call this in MPI_Init before the modex is committed.
 * The calls nest with those of opal_common_nodemem_mapping_fini().
 */
OPAL_DECLSPEC void opal_common_nodemem_mapping_init(void);

/** The last call invalidates all peers and all mapped addresses. */
OPAL_DECLSPEC void opal_common_nodemem_mapping_fini(void);

/**
 * @param address, size  a range of host memory in this process
 * @return the one provider through which peers should map it, or none
 */
OPAL_DECLSPEC opal_common_nodemem_provider_t opal_common_nodemem_get_provider(const void *address,
                                                                              size_t size);

/**
 * Find a peer. The first call for `proc` reads the modex, without waiting for another process.
 *
 * @param proc  a process on this node; the caller must hold a reference while it uses the peer
 * @return the peer, which this module owns; NULL if memory is exhausted
 */
OPAL_DECLSPEC opal_common_nodemem_peer_t *opal_common_nodemem_get_peer(opal_proc_t *proc);

/**
 * Prepare `provider` for `peer`. The result, also a failure, is cached.
 *
 * @return whether opal_common_nodemem_map() can map the buffers for which the peer's
 *         opal_common_nodemem_get_provider() returns `provider`
 */
OPAL_DECLSPEC bool opal_common_nodemem_can_map(opal_common_nodemem_peer_t *peer,
                                               opal_common_nodemem_provider_t provider);

/**
 * Map a range of a peer for reading and writing.
 *
 * @param address, size  the range, in the peer's address space
 * @param[out] handle    for opal_common_nodemem_unmap()
 * @return the range's address in this process; NULL if no provider can map it
 */
OPAL_DECLSPEC char *opal_common_nodemem_map(opal_common_nodemem_peer_t *peer, uintptr_t address,
                                            size_t size, void **handle);

/** As opal_common_nodemem_map(), but only through the peer's arena, which needs no unmapping. */
OPAL_DECLSPEC char *opal_common_nodemem_map_in_arena(opal_common_nodemem_peer_t *peer,
                                                     uintptr_t address, size_t size);

/** End the use of a range. `handle` is NULL if that needs no work. */
OPAL_DECLSPEC void opal_common_nodemem_unmap(void *handle);

#endif
