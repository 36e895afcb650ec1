/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

#include "opal/class/opal_hash_table.h"
#include "opal/mca/common/nodemem/common_nodemem_file.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/mca/smsc/smsc.h"
#include "opal/mca/threads/mutex.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const char modex_key[] = "nodemem.arena";

/** Limit on the peers' arenas in total: a quarter of a 47-bit address space. */
static constexpr uint64_t max_mapped_size = UINT64_C(1) << 45;

struct opal_common_nodemem_peer_t {
    /** Not retained: MPI_Finalize destroys all procs before it closes the components. */
    opal_proc_t *proc;
    opal_common_nodemem_arena_t arena;
    char *arena_mapping;
    size_t arena_size; /**< of that mapping */
    mca_smsc_endpoint_t *endpoint;
    _Atomic uint8_t tried_providers; /**< a bit publishes arena_mapping or endpoint */
};

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static int init_count;
static opal_common_nodemem_arena_t own_arena;
static opal_hash_table_t peers; /**< by process name */
static uint64_t mapped_size;

static bool is_in_arena(const opal_common_nodemem_arena_t *arena, uintptr_t address, size_t size)
{
    if (NULL == arena->bounds) {
        return false;
    }
    const uint64_t arena_size = arena->bounds->size;
    const uint64_t offset = address - arena->bounds->base;
    return offset < arena_size && size <= arena_size - offset;
}

void opal_common_nodemem_mapping_init(void)
{
    if (0 != init_count++) {
        return;
    }
    OBJ_CONSTRUCT(&peers, opal_hash_table_t);
    opal_hash_table_init(&peers, 16);
    own_arena = opal_common_nodemem_get_arena();
    int rc;
    OPAL_MODEX_SEND_STRING(rc, PMIX_LOCAL, modex_key, &own_arena.file, sizeof(own_arena.file));
    if (PMIX_SUCCESS != rc) {
        own_arena.bounds = NULL;
    }
}

void opal_common_nodemem_mapping_fini(void)
{
    if (0 != --init_count) {
        return;
    }
    uint64_t key;
    opal_common_nodemem_peer_t *peer;
    OPAL_HASH_TABLE_FOREACH (key, uint64, peer, &peers) {
        if (NULL != peer->arena_mapping) {
            munmap(peer->arena_mapping, peer->arena_size);
        }
        if (NULL != peer->arena.bounds) {
            munmap((void *) peer->arena.bounds, sizeof(*peer->arena.bounds));
        }
        if (NULL != peer->endpoint) {
            MCA_SMSC_CALL(return_endpoint, peer->endpoint);
        }
        free(peer);
    }
    OBJ_DESTRUCT(&peers);
    own_arena.bounds = NULL;
    mapped_size = 0;
}

opal_common_nodemem_provider_t opal_common_nodemem_get_provider(const void *address, size_t size)
{
    if (is_in_arena(&own_arena, (uintptr_t) address, size)) {
        return OPAL_COMMON_NODEMEM_PROVIDER_ARENA;
    }
    return mca_smsc_base_has_feature(MCA_SMSC_FEATURE_CAN_MAP) ? OPAL_COMMON_NODEMEM_PROVIDER_SMSC
                                                               : OPAL_COMMON_NODEMEM_PROVIDER_NONE;
}

/** @return a mapping of the first `size` bytes of a peer's `file`, or NULL */
static void *map_file(const opal_common_nodemem_address_t *file, size_t size)
{
    const opal_common_nodemem_config_t *config = opal_common_nodemem_get_config();
    const int fd = opal_common_nodemem_file_open(config, file);
    if (fd < 0) {
        return NULL;
    }
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    const int error_number = errno;
    close(fd);
    if (MAP_FAILED == base) {
        opal_common_nodemem_log_failure(config, "mmap", "a peer's arena", error_number);
        return NULL;
    }
    /* A core dump would fill the file's holes, and a child has no use for the peer's memory. */
    madvise(base, size, MADV_DONTDUMP);
    madvise(base, size, MADV_DONTFORK);
    return base;
}

static opal_common_nodemem_peer_t *create_peer(opal_proc_t *proc, uint64_t key)
{
    opal_common_nodemem_peer_t *peer = calloc(1, sizeof(*peer));
    if (NULL == peer || OPAL_SUCCESS != opal_hash_table_set_value_uint64(&peers, key, peer)) {
        free(peer);
        return NULL;
    }
    int rc;
    void *value;
    size_t size;
    OPAL_MODEX_RECV_STRING_IMMEDIATE(rc, modex_key, &proc->proc_name, &value, &size);
    if (PMIX_SUCCESS == rc && sizeof(peer->arena.file) == size) {
        memcpy(&peer->arena.file, value, size);
    }
    if (0 != peer->arena.file.pid) {
        peer->arena.bounds = map_file(&peer->arena.file, sizeof(*peer->arena.bounds));
    }
    free(value);
    return peer;
}

opal_common_nodemem_peer_t *opal_common_nodemem_get_peer(opal_proc_t *proc)
{
    const uint64_t key = (uint64_t) proc->proc_name.jobid << 32 | proc->proc_name.vpid;
    void *peer;
    OPAL_THREAD_LOCK(&lock);
    if (OPAL_SUCCESS != opal_hash_table_get_value_uint64(&peers, key, &peer)) {
        peer = create_peer(proc, key);
    }
    /* A process of another job gets a new proc if it disconnects and connects again. */
    if (NULL != peer && proc != ((opal_common_nodemem_peer_t *) peer)->proc) {
        ((opal_common_nodemem_peer_t *) peer)->proc = proc;
    }
    OPAL_THREAD_UNLOCK(&lock);
    return peer;
}

/** Map the whole arena of `peer`, if that is possible. The caller holds the lock. */
static void map_arena(opal_common_nodemem_peer_t *peer)
{
    const uint64_t size = NULL == peer->arena.bounds ? 0 : peer->arena.bounds->size;
    /* Under a limit on address space, the mapping would take what the program needs. */
    struct rlimit limit;
    if (0 == size || size > max_mapped_size - mapped_size || 0 != getrlimit(RLIMIT_AS, &limit)
        || RLIM_INFINITY != limit.rlim_cur) {
        return;
    }
    peer->arena_mapping = map_file(&peer->arena.file, size);
    peer->arena_size = NULL == peer->arena_mapping ? 0 : size;
    mapped_size += peer->arena_size;
}

static void prepare_provider(opal_common_nodemem_peer_t *peer,
                             opal_common_nodemem_provider_t provider)
{
    OPAL_THREAD_LOCK(&lock);
    const bool is_new = 0 == (peer->tried_providers & provider);
    if (is_new && OPAL_COMMON_NODEMEM_PROVIDER_ARENA == provider) {
        map_arena(peer);
        peer->tried_providers |= provider;
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (!is_new || OPAL_COMMON_NODEMEM_PROVIDER_SMSC != provider) {
        return;
    }
    /* Without the lock, as the smsc module may call opal_common_nodemem_get_peer(). */
    mca_smsc_endpoint_t *endpoint = mca_smsc_base_has_feature(MCA_SMSC_FEATURE_CAN_MAP)
                                        ? MCA_SMSC_CALL(get_endpoint, peer->proc)
                                        : NULL;
    OPAL_THREAD_LOCK(&lock);
    if (0 == (peer->tried_providers & provider)) {
        peer->endpoint = endpoint;
        endpoint = NULL;
        peer->tried_providers |= provider;
    }
    OPAL_THREAD_UNLOCK(&lock);
    if (NULL != endpoint) {
        MCA_SMSC_CALL(return_endpoint, endpoint);
    }
}

bool opal_common_nodemem_can_map(opal_common_nodemem_peer_t *peer,
                                 opal_common_nodemem_provider_t provider)
{
    if (0 == (atomic_load_explicit(&peer->tried_providers, memory_order_acquire) & provider)) {
        prepare_provider(peer, provider);
    }
    return OPAL_COMMON_NODEMEM_PROVIDER_ARENA == provider ? NULL != peer->arena_mapping
                                                          : NULL != peer->endpoint;
}

char *opal_common_nodemem_map_in_arena(opal_common_nodemem_peer_t *peer, uintptr_t address,
                                       size_t size)
{
    return is_in_arena(&peer->arena, address, size)
                   && opal_common_nodemem_can_map(peer, OPAL_COMMON_NODEMEM_PROVIDER_ARENA)
               ? peer->arena_mapping + (address - peer->arena.bounds->base)
               : NULL;
}

char *opal_common_nodemem_map(opal_common_nodemem_peer_t *peer, uintptr_t address, size_t size,
                              void **handle)
{
    *handle = NULL;
    void *mapping = opal_common_nodemem_map_in_arena(peer, address, size);
    if (NULL != mapping) {
        return mapping;
    }
    if (opal_common_nodemem_can_map(peer, OPAL_COMMON_NODEMEM_PROVIDER_SMSC)) {
        *handle
            = MCA_SMSC_CALL(map_peer_region, peer->endpoint, 0, (void *) address, size, &mapping);
    }
    return NULL == *handle ? NULL : mapping;
}

void opal_common_nodemem_unmap(void *handle)
{
    if (NULL != handle) {
        MCA_SMSC_CALL(unmap_peer_region, handle);
    }
}
