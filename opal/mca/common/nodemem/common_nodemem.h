/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Memory shared between the processes of a node.
 *
 * A process owns one segment, created on first use, and allocates blocks from it that its peers
 * map. By default the segment is a memfd that peers open through /proc, which leaves no file behind
 * and does not depend on /dev/shm. If the peers cannot use /proc, it is a named file.
 *
 * All functions except init and fini are thread-safe. No failure is fatal: it is logged, and the
 * caller continues without shared memory.
 */

#ifndef OPAL_COMMON_NODEMEM_H
#define OPAL_COMMON_NODEMEM_H

#include "opal_config.h"

#include <stddef.h>
#include <stdint.h>

/** Alignment of blocks: two cache lines, as processors prefetch them in pairs. */
#define OPAL_COMMON_NODEMEM_ALIGN 128

/** Identifies a segment to its owner's peers. */
typedef struct {
    int32_t pid;       /**< of the owner, in its PID namespace; 0 if there is no segment */
    int32_t fd;        /**< the owner's descriptor of the segment */
    uint64_t token[2]; /**< random, as pid, fd and inode numbers repeat on other nodes */
} opal_common_nodemem_address_t;

/** Inode numbers of a process's namespaces; 0 if its /proc is missing or of another namespace. */
typedef struct {
    uint64_t pid_namespace, user_namespace;
} opal_common_nodemem_namespaces_t;

typedef struct {
    size_t segment_size; /**< in bytes; 0 disables shared memory */
    int peer_count;      /**< number of other processes of the job on this node */
    /** Whether opal_common_nodemem_can_share_procfs() is false for any of those processes. */
    bool has_isolated_peer;
    const char
        *backing_directory; /**< for named files, the same on all peers; NULL disables them */
    int output_id;          /**< opal_output stream for the causes of failures; -1 for none */
} opal_common_nodemem_config_t;

/** @return the namespaces of this process. May be called before opal_common_nodemem_init(). */
OPAL_DECLSPEC opal_common_nodemem_namespaces_t opal_common_nodemem_get_namespaces(void);

/**
 * @param first, second  the namespaces of two processes on one node
 * @return whether these allow the processes to open each other's descriptors through /proc
 */
OPAL_DECLSPEC bool
opal_common_nodemem_can_share_procfs(const opal_common_nodemem_namespaces_t *first,
                                     const opal_common_nodemem_namespaces_t *second);

/**
 * Enable shared memory. Creates no segment, and cannot fail.
 *
 * @param config  copied, including `backing_directory`. RLIMIT_FSIZE caps `segment_size`.
 */
OPAL_DECLSPEC void opal_common_nodemem_init(const opal_common_nodemem_config_t *config);

/**
 * Unmap all segments, unlink this process's named file, and disable shared memory. Invalidates all
 * pointers that this module has returned. The mappings of peers remain valid.
 */
OPAL_DECLSPEC void opal_common_nodemem_fini(void);

/** @return the configuration in use; before opal_common_nodemem_init(), one that logs nothing */
const opal_common_nodemem_config_t *opal_common_nodemem_get_config(void);

/** @return the size in bytes that this process's segment has or would have; 0 if it is disabled */
OPAL_DECLSPEC size_t opal_common_nodemem_get_segment_size(void);

/** Record that the segment's size has been too small for an allocation. */
OPAL_DECLSPEC void opal_common_nodemem_note_limit_reached(void);

/** @return whether that has happened since opal_common_nodemem_init() */
OPAL_DECLSPEC bool opal_common_nodemem_has_reached_limit(void);

/**
 * Create this process's segment if it has none.
 *
 * @return its address, whose `pid` is 0 if shared memory is disabled or the creation failed
 */
OPAL_DECLSPEC opal_common_nodemem_address_t opal_common_nodemem_get_address(void);

/**
 * Map a peer's segment. The result, also a failure, is cached for later calls.
 *
 * @param address  from the peer's opal_common_nodemem_get_address(); `pid` must not be 0
 * @param own_id   recorded in the segment for the peer's opal_common_nodemem_is_attached_by()
 * @return the base of the mapping, which this module owns until opal_common_nodemem_fini(); NULL
 *         if shared memory is disabled, or the segment is inaccessible or on another node
 */
OPAL_DECLSPEC char *opal_common_nodemem_attach(const opal_common_nodemem_address_t *address,
                                               uint32_t own_id);

/**
 * @param peer_id  the `own_id` that a peer passes to opal_common_nodemem_attach()
 * @return whether that peer has mapped this process's segment
 */
OPAL_DECLSPEC bool opal_common_nodemem_is_attached_by(uint32_t peer_id);

/** A user of the segment that keeps idle blocks for reuse. */
typedef struct opal_common_nodemem_reclaimer_t {
    /**
     * Called from any opal_common_nodemem_alloc() that finds no space, with whatever locks its
     * caller holds, so it must not wait for a lock. Returns whether it has released a block.
     */
    bool (*release_idle_blocks)(void);
    struct opal_common_nodemem_reclaimer_t *next;
} opal_common_nodemem_reclaimer_t;

/**
 * Register `reclaimer`, which must remain valid until opal_common_nodemem_fini(). Not thread-safe:
 * call this during initialization.
 */
OPAL_DECLSPEC void opal_common_nodemem_add_reclaimer(opal_common_nodemem_reclaimer_t *reclaimer);

/**
 * Allocate an uninitialized block in this process's segment. Its pages are reserved, so that no
 * access raises SIGBUS.
 *
 * @param size         usable bytes
 * @param peer_count   number of peers that hold a reference, in addition to the caller
 * @param[out] offset  of the block from the base of the segment; 0 on failure
 * @return the block; NULL if there is no segment, or it or its file system is full
 */
OPAL_DECLSPEC void *opal_common_nodemem_alloc(size_t size, int peer_count, size_t *offset);

/**
 * Drop one reference. The owner reuses the block after the last reference is dropped.
 *
 * @param block  the block's address in the calling process, which may be the owner or a peer
 */
OPAL_DECLSPEC void opal_common_nodemem_release(void *block);

#endif
