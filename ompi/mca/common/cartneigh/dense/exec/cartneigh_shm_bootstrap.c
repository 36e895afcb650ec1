/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_bootstrap.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_log.h"
#include "opal/util/minmax.h"

typedef struct cartneigh_bootstrap_attempt_t {
    cartneigh_shm_slab_t *slab;
    cartneigh_p2p_t p2p;
    int held_count;     /**< addresses that this rank has or awaits, from its own on */
    bool is_confirming; /**< the second allgather has started */
    /** By local rank. The allgather continues past the last, where it wraps around. */
    cartneigh_slab_address_t addresses[];
} attempt_t;

/** The watched bootstrap to check next, or NULL. Guarded by cartneigh_progress_lock. */
static cartneigh_shm_bootstrap_t *watched_cursor;

static int get_tag(const cartneigh_shm_bootstrap_t *bootstrap)
{
    const cartneigh_tag_range_t tags = cartneigh_get_dense_tags(bootstrap->tag_set);
    return tags.first + tags.count;
}

/** @return The rank that sends to this one in the allgather's round with `distance`. */
static int get_source(const cartneigh_local_group_t *group, int distance)
{
    return group->local_ranks[(group->local_rank + distance) % group->local_rank_count];
}

static void unlink_watched(cartneigh_shm_bootstrap_t *bootstrap)
{
    cartneigh_shm_bootstrap_t *next = bootstrap->next_watched;

    if (NULL == next) {
        return;
    }
    next->previous_watched = bootstrap->previous_watched;
    bootstrap->previous_watched->next_watched = next;
    bootstrap->previous_watched = bootstrap->next_watched = NULL;
    if (bootstrap == watched_cursor) {
        watched_cursor = next == bootstrap ? NULL : next;
    }
}

cartneigh_shm_bootstrap_t *cartneigh_shm_bootstrap_create(const cartneigh_local_group_t *group,
                                                          cartneigh_tag_allocator_t *tag_allocator,
                                                          int tag_set, int block_count)
{
    cartneigh_shm_bootstrap_t *bootstrap = malloc(sizeof(*bootstrap));

    if (NULL == bootstrap) {
        cartneigh_tag_set_release(tag_allocator, tag_set);
        return NULL;
    }
    *bootstrap = (cartneigh_shm_bootstrap_t) {.reference_count = 1,
                                              .group = group,
                                              .tag_allocator = tag_allocator,
                                              .tag_set = tag_set,
                                              .block_count = block_count};
    return bootstrap;
}

void cartneigh_shm_bootstrap_release(cartneigh_shm_bootstrap_t *bootstrap)
{
    if (NULL == bootstrap || 0 != --bootstrap->reference_count) {
        return;
    }
    /* A failed attempt keeps its tag and its memory, which pending transfers may still access. */
    if (NULL == bootstrap->attempt) {
        cartneigh_tag_set_release(bootstrap->tag_allocator, bootstrap->tag_set);
    }
    cartneigh_shm_slab_release(bootstrap->slab);
    free(bootstrap);
}

static bool is_segment_attached_by_group(const cartneigh_local_group_t *group)
{
    for (int i = 0; i < group->local_rank_count; i++) {
        if (i != group->local_rank
            && !opal_common_nodemem_is_attached_by(
                cartneigh_comm_get_proc_name(group->comm, group->local_ranks[i]).vpid)) {
            return false;
        }
    }
    return true;
}

/** @return NULL if allocation fails. Without shared memory, this rank's address is all zeros. */
static attempt_t *create_attempt(const cartneigh_shm_bootstrap_t *bootstrap)
{
    const cartneigh_local_group_t *group = bootstrap->group;
    attempt_t *attempt = calloc(
        1, sizeof(*attempt) + 2 * (size_t) group->local_rank_count * sizeof(attempt->addresses[0]));

    if (NULL != attempt) {
        cartneigh_slab_address_t *address = &attempt->addresses[group->local_rank];

        attempt->slab
            = cartneigh_shm_slab_create(bootstrap->block_count, group->local_rank_count, address);
        address->is_attached = is_segment_attached_by_group(group);
        attempt->p2p = (cartneigh_p2p_t) {.comm = group->comm, .mode = MCA_PML_BASE_SEND_STANDARD};
        attempt->held_count = 1;
    }
    return attempt;
}

/** Bruck's allgather. @return Whether it is complete. */
static bool advance_allgather(const cartneigh_shm_bootstrap_t *bootstrap,
                              cartneigh_activity_t *activity)
{
    const int size = bootstrap->group->local_rank_count, own_index = bootstrap->group->local_rank;
    const int tag = get_tag(bootstrap);
    attempt_t *attempt = bootstrap->attempt;
    cartneigh_slab_address_t *held = &attempt->addresses[own_index];
    size_t unused;

    while (cartneigh_p2p_poll(&attempt->p2p, &unused) < 0 && cartneigh_p2p_is_idle(&attempt->p2p)
           && OMPI_SUCCESS == attempt->p2p.error) {
        const int distance = attempt->held_count, count = opal_min(distance, size - distance);

        activity->event_count++;
        if (0 == count) {
            memcpy(attempt->addresses, attempt->addresses + size,
                   (size_t) own_index * sizeof(*held));
            return true;
        }
        cartneigh_p2p_receive(&attempt->p2p, held + distance, (size_t) count * sizeof(*held),
                              MPI_BYTE, get_source(bootstrap->group, distance), tag, -1);
        cartneigh_p2p_send(&attempt->p2p, held, (size_t) count * sizeof(*held), MPI_BYTE,
                           get_source(bootstrap->group, size - distance), tag, true);
        attempt->held_count += count;
    }
    activity->awaits_pml = true;
    return false;
}

/** Act on the gathered addresses. @return false if they must be gathered again. */
static bool evaluate_addresses(const cartneigh_local_group_t *group, attempt_t *attempt)
{
    bool are_valid = true, are_attached = true;

    for (int i = 0; i < group->local_rank_count; i++) {
        are_valid &= 0 != attempt->addresses[i].offset;
        are_attached &= attempt->addresses[i].is_attached;
    }
    if (!are_valid) {
        return true;
    }
    if (!attempt->is_confirming
        && !cartneigh_shm_slab_connect(attempt->slab, attempt->addresses, group->local_rank)) {
        assert(!are_attached);
        attempt->addresses[group->local_rank].offset = 0;
    }
    attempt->slab->is_connected = attempt->is_confirming || are_attached;
    attempt->is_confirming = true;
    attempt->held_count = 1;
    return attempt->slab->is_connected;
}

bool cartneigh_shm_bootstrap_advance(cartneigh_shm_bootstrap_t *bootstrap, int attempt_count,
                                     cartneigh_activity_t *activity, int *error)
{
    if (NULL != bootstrap->slab || bootstrap->attempt_count >= attempt_count) {
        return true;
    }
    if (NULL == bootstrap->attempt && NULL == (bootstrap->attempt = create_attempt(bootstrap))) {
        *error = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    attempt_t *attempt = bootstrap->attempt;
    do {
        if (!advance_allgather(bootstrap, activity)) {
            *error = attempt->p2p.error;
            return false;
        }
    } while (!evaluate_addresses(bootstrap->group, attempt));

    if (NULL != attempt->slab && attempt->slab->is_connected) {
        bootstrap->slab = attempt->slab;
        unlink_watched(bootstrap);
    } else {
        CARTNEIGH_LOG(CARTNEIGH_LOG_FALLBACK, bootstrap->group->comm,
                      "dense calls use the PML inside the node, as a rank cannot %s",
                      attempt->is_confirming ? "attach a segment" : "allocate shared memory");
        cartneigh_shm_slab_release(attempt->slab);
    }
    free(attempt->p2p.transfers.data);
    free(attempt);
    bootstrap->attempt = NULL;
    bootstrap->attempt_count++;
    return true;
}

/** Advance one watched bootstrap, if this rank or its first source has started an attempt. */
static void join_watched_bootstrap(cartneigh_activity_t *activity)
{
    cartneigh_shm_bootstrap_t *bootstrap = watched_cursor;

    if (NULL == bootstrap) {
        return;
    }
    watched_cursor = bootstrap->next_watched;
    /* A pipeline that needs the attempt reports its errors. */
    int is_started = NULL != bootstrap->attempt, error;
    if (!is_started) {
        ompi_status_public_t status;

        (void) cartneigh_progress_iprobe(get_source(bootstrap->group, 1), get_tag(bootstrap),
                                         bootstrap->group->comm, &is_started, &status);
    }
    if (is_started) {
        (void) cartneigh_shm_bootstrap_advance(bootstrap, bootstrap->attempt_count + 1, activity,
                                               &error);
    }
}

void cartneigh_shm_bootstrap_add_watcher(cartneigh_shm_bootstrap_t *bootstrap)
{
    if (0 != bootstrap->watcher_count++ || NULL != bootstrap->slab
        || 1 == bootstrap->group->local_rank_count) {
        return;
    }
    if (NULL == watched_cursor) {
        watched_cursor = bootstrap->previous_watched = bootstrap;
    }
    bootstrap->next_watched = watched_cursor;
    bootstrap->previous_watched = watched_cursor->previous_watched;
    bootstrap->previous_watched->next_watched = watched_cursor->previous_watched = bootstrap;
    cartneigh_progress_set_stall_handler(join_watched_bootstrap);
}

void cartneigh_shm_bootstrap_remove_watcher(cartneigh_shm_bootstrap_t *bootstrap)
{
    if (0 == --bootstrap->watcher_count) {
        unlink_watched(bootstrap);
    }
}

void cartneigh_shm_bootstrap_fini(void)
{
    while (NULL != watched_cursor) {
        unlink_watched(watched_cursor);
    }
}
