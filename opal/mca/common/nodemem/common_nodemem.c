/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem.h"

#include "opal/mca/common/nodemem/common_nodemem_file.h"
#include "opal/mca/common/nodemem/common_nodemem_heap.h"
#include "opal/mca/threads/mutex.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_SIZE = 8192, MAX_PEERS = 2046, RESERVE_GRANULARITY = 64 * 1024, BUCKET_COUNT = 256 };

/** The start of a segment. */
typedef struct {
    _Atomic uint32_t attach_count;
    /**
     * The peer that raises attach_count to this value unlinks the named file, so that it does not
     * outlive a killed job. 0 for a memfd.
     */
    _Atomic uint32_t unlink_count;
    _Atomic uint32_t attached_ids[MAX_PEERS]; /**< a hash table of 1 + each peer's ID */
} segment_header_t;

static_assert(sizeof(segment_header_t) <= HEADER_SIZE);
static_assert(24 == sizeof(opal_common_nodemem_address_t), "addresses are part of message headers");

typedef struct mapping {
    struct mapping *next;
    opal_common_nodemem_address_t address;
    char *base; /**< NULL if the segment is not mapped */
    size_t size;
} mapping_t;

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static _Atomic bool has_reached_limit;
/* segment_size is also set to 0 once creating the own segment has failed. */
static opal_common_nodemem_config_t active_config = {.output_id = -1};
static char backing_directory[PATH_MAX];
static mapping_t own_mapping;
static bool own_file_is_named;
static size_t reserved_size;
static opal_common_nodemem_heap_t heap;
static mapping_t *peer_mappings[BUCKET_COUNT]; /**< a hash table by token, which is random */
static opal_common_nodemem_reclaimer_t *reclaimers;

/** Reserve the own segment's pages below the offset `end`, as a missing one may raise SIGBUS. */
static bool reserve_pages(size_t end)
{
    if (end <= reserved_size) {
        return true;
    }
    size_t new_size = (end + RESERVE_GRANULARITY - 1) / RESERVE_GRANULARITY * RESERVE_GRANULARITY;
    new_size = new_size < own_mapping.size ? new_size : own_mapping.size;
    if (!opal_common_nodemem_file_reserve(&active_config, own_mapping.address.fd, own_file_is_named,
                                          reserved_size, new_size - reserved_size)) {
        return false;
    }
    reserved_size = new_size;
    return true;
}

/** Map the whole file `fd`, and set `mapping->base` and `mapping->size` on success. */
static bool map_file(int fd, mapping_t *mapping)
{
    struct stat status;
    void *base = 0 != fstat(fd, &status) ? MAP_FAILED
                                         : mmap(NULL, (size_t) status.st_size,
                                                PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (MAP_FAILED == base) {
        opal_common_nodemem_log_failure(&active_config, "mmap", "a segment", errno);
        return false;
    }
    mapping->base = base;
    mapping->size = (size_t) status.st_size;
    return true;
}

/** Also disables shared memory. */
static void destroy_own_segment(void)
{
    if (NULL != own_mapping.base) {
        munmap(own_mapping.base, own_mapping.size);
    }
    if (own_file_is_named) {
        opal_common_nodemem_file_unlink(&active_config, &own_mapping.address);
    }
    if (0 != own_mapping.address.pid) {
        close(own_mapping.address.fd);
    }
    own_mapping = (mapping_t) {};
    own_file_is_named = false;
    active_config.segment_size = 0;
}

/** Create the own segment on the first call. The caller holds the lock. */
static bool ensure_own_segment(void)
{
    if (NULL != own_mapping.base || active_config.segment_size <= HEADER_SIZE) {
        return NULL != own_mapping.base;
    }
    if (!opal_common_nodemem_file_create(&active_config, HEADER_SIZE, &own_mapping.address,
                                         &own_file_is_named)
        || !map_file(own_mapping.address.fd, &own_mapping)) {
        destroy_own_segment();
        return false;
    }
    segment_header_t *header = (segment_header_t *) own_mapping.base;
    header->unlink_count = own_file_is_named ? (uint32_t) active_config.peer_count : 0;
    reserved_size = HEADER_SIZE;
    heap = (opal_common_nodemem_heap_t) {own_mapping.base, HEADER_SIZE, HEADER_SIZE, HEADER_SIZE,
                                         own_mapping.size};
    return true;
}

void opal_common_nodemem_init(const opal_common_nodemem_config_t *config)
{
    active_config = *config;
    has_reached_limit = false;
    if (NULL != config->backing_directory) {
        snprintf(backing_directory, sizeof(backing_directory), "%s", config->backing_directory);
        active_config.backing_directory = backing_directory;
    }
    /* Growing a file beyond RLIMIT_FSIZE raises SIGXFSZ. */
    struct rlimit limit;
    if (0 == getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < config->segment_size) {
        opal_common_nodemem_log_failure(config, "using the full segment size", "RLIMIT_FSIZE",
                                        EFBIG);
        active_config.segment_size = (size_t) limit.rlim_cur;
    }
}

void opal_common_nodemem_fini(void)
{
    for (int i = 0; i < BUCKET_COUNT; i++) {
        while (NULL != peer_mappings[i]) {
            mapping_t *mapping = peer_mappings[i];
            peer_mappings[i] = mapping->next;
            if (NULL != mapping->base) {
                munmap(mapping->base, mapping->size);
            }
            free(mapping);
        }
    }
    destroy_own_segment();
    reclaimers = NULL;
}

const opal_common_nodemem_config_t *opal_common_nodemem_get_config(void)
{
    return &active_config;
}

void opal_common_nodemem_note_limit_reached(void)
{
    has_reached_limit = true;
}

bool opal_common_nodemem_has_reached_limit(void)
{
    return has_reached_limit;
}

size_t opal_common_nodemem_get_segment_size(void)
{
    OPAL_THREAD_LOCK(&lock);
    const size_t size = active_config.segment_size;
    OPAL_THREAD_UNLOCK(&lock);
    return size;
}

opal_common_nodemem_address_t opal_common_nodemem_get_address(void)
{
    OPAL_THREAD_LOCK(&lock);
    ensure_own_segment();
    const opal_common_nodemem_address_t address = own_mapping.address;
    OPAL_THREAD_UNLOCK(&lock);
    return address;
}

/** Map the segment at `mapping->address`, and record `own_id` in its header. */
static void map_peer_segment(mapping_t *mapping, uint32_t own_id)
{
    const int fd = opal_common_nodemem_file_open(&active_config, &mapping->address);
    if (fd < 0) {
        return;
    }
    const bool is_mapped = map_file(fd, mapping);
    close(fd);
    if (!is_mapped) {
        return;
    }
    segment_header_t *header = (segment_header_t *) mapping->base;
    const uint32_t index
        = atomic_fetch_add_explicit(&header->attach_count, 1, memory_order_relaxed);
    for (uint32_t i = 0, empty = 0;
         i < MAX_PEERS
         && !atomic_compare_exchange_strong(&header->attached_ids[(own_id + i) % MAX_PEERS], &empty,
                                            1 + own_id);
         i++) {
        empty = 0;
    }
    if (index + 1 == atomic_load_explicit(&header->unlink_count, memory_order_relaxed)) {
        opal_common_nodemem_file_unlink(&active_config, &mapping->address);
    }
}

char *opal_common_nodemem_attach(const opal_common_nodemem_address_t *address, uint32_t own_id)
{
    OPAL_THREAD_LOCK(&lock);
    mapping_t **bucket = &peer_mappings[address->token[0] % BUCKET_COUNT], *mapping = *bucket;
    while (NULL != mapping
           && 0 != memcmp(mapping->address.token, address->token, sizeof(address->token))) {
        mapping = mapping->next;
    }
    if (NULL == mapping && 0 != active_config.segment_size) {
        if (NULL == (mapping = malloc(sizeof(*mapping)))) {
            opal_common_nodemem_log_failure(&active_config, "malloc", "a peer's mapping", ENOMEM);
        } else {
            *mapping = (mapping_t) {.next = *bucket, .address = *address};
            *bucket = mapping;
            map_peer_segment(mapping, own_id);
        }
    }
    OPAL_THREAD_UNLOCK(&lock);
    return NULL == mapping ? NULL : mapping->base;
}

bool opal_common_nodemem_is_attached_by(uint32_t peer_id)
{
    OPAL_THREAD_LOCK(&lock);
    segment_header_t *header = (segment_header_t *) own_mapping.base;
    OPAL_THREAD_UNLOCK(&lock);

    for (uint32_t i = 0; NULL != header && i < MAX_PEERS; i++) {
        const uint32_t entry = atomic_load_explicit(
            &header->attached_ids[(peer_id + i) % MAX_PEERS], memory_order_acquire);
        if (0 == entry || 1 + peer_id == entry) {
            return 0 != entry;
        }
    }
    return false;
}

/** @return the offset of the block, or 0. The caller holds the lock, and the own segment exists. */
static size_t allocate_block(size_t size, int reference_count)
{
    const size_t offset = opal_common_nodemem_heap_reuse_block(&heap, size, reference_count);
    if (0 != offset) {
        return offset;
    }
    const size_t top = opal_common_nodemem_heap_get_required_top(&heap, size);
    if (top > heap.end) {
        opal_common_nodemem_note_limit_reached();
        opal_common_nodemem_log_failure(&active_config, "allocating a block", "the own segment",
                                        ENOSPC);
        return 0;
    }
    return reserve_pages(top) ? opal_common_nodemem_heap_append_block(&heap, size, reference_count)
                              : 0;
}

void opal_common_nodemem_add_reclaimer(opal_common_nodemem_reclaimer_t *reclaimer)
{
    reclaimer->next = reclaimers;
    reclaimers = reclaimer;
}

void *opal_common_nodemem_alloc(size_t size, int peer_count, size_t *offset)
{
    for (const opal_common_nodemem_reclaimer_t *reclaimer = reclaimers;;
         reclaimer = reclaimer->next) {
        OPAL_THREAD_LOCK(&lock);
        const bool has_segment = ensure_own_segment();
        *offset = has_segment ? allocate_block(size, 1 + peer_count) : 0;
        OPAL_THREAD_UNLOCK(&lock);
        if (0 != *offset || !has_segment) {
            break;
        }
        while (NULL != reclaimer && !reclaimer->release_idle_blocks()) {
            reclaimer = reclaimer->next;
        }
        if (NULL == reclaimer) {
            break;
        }
    }
    return 0 == *offset ? NULL : own_mapping.base + *offset;
}
