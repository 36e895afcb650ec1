/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"

#include "opal/util/minmax.h"
#include "opal/util/string_copy.h"

static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT;
static cartneigh_profile_t profile;

void cartneigh_profile_reset(void)
{
    memset(&profile, 0, sizeof(profile));
}

static int compare_entries(const void *first, const void *second)
{
    const cartneigh_profile_entry_t *a = first, *b = second;
    const int order = strcmp(a->collective, b->collective);

    return 0 != order           ? order
           : a->mode != b->mode ? (int) a->mode - (int) b->mode
                                : strcmp(a->algorithm, b->algorithm);
}

static int compare_fallbacks(const void *first, const void *second)
{
    const cartneigh_profile_fallback_t *a = first, *b = second;
    int order = strcmp(a->slot, b->slot);

    order = 0 != order ? order : strcmp(a->component, b->component);
    return 0 != order ? order : strcmp(a->reason, b->reason);
}

const cartneigh_profile_t *cartneigh_profile_get_sorted(void)
{
    qsort(profile.entries, (size_t) profile.entry_count, sizeof(profile.entries[0]),
          compare_entries);
    qsort(profile.fallbacks, (size_t) profile.fallback_count, sizeof(profile.fallbacks[0]),
          compare_fallbacks);
    return &profile;
}

void cartneigh_call_totals_add(cartneigh_call_totals_t *sum, const cartneigh_call_totals_t *addend)
{
    sum->min_bytes
        = 0 == sum->call_count ? addend->min_bytes : opal_min(sum->min_bytes, addend->min_bytes);
    sum->max_bytes = opal_max(sum->max_bytes, addend->max_bytes);
    sum->call_count += addend->call_count;
    sum->nanoseconds += addend->nanoseconds;
}

void cartneigh_profile_add_call(const cartneigh_call_sample_t *sample, const char *algorithm)
{
    if (!cartneigh_settings.is_profiled) {
        return;
    }
    const cartneigh_call_totals_t totals
        = {1, cartneigh_get_nanoseconds() - sample->start_time, sample->bytes, sample->bytes};

    OPAL_THREAD_LOCK(&lock);
    cartneigh_profile_entry_t *entry = profile.entries, *end = entry + profile.entry_count;
    while (entry < end
           && (entry->collective != sample->collective || entry->algorithm != algorithm
               || entry->mode != sample->mode)) {
        entry++;
    }
    if (entry == end && profile.entry_count < CARTNEIGH_MAX_PROFILE_ENTRIES) {
        *end++ = (cartneigh_profile_entry_t) {sample->collective, algorithm, sample->mode, {}};
        profile.entry_count++;
    }
    if (entry < end) {
        cartneigh_call_totals_add(&entry->totals, &totals);
    }
    OPAL_THREAD_UNLOCK(&lock);
}

static const char *get_component_name(const ompi_communicator_t *comm,
                                      const mca_coll_base_module_t *module)
{
    const mca_coll_base_avail_coll_t *item;

    OPAL_LIST_FOREACH (item, cartneigh_comm_get_coll_modules(comm), mca_coll_base_avail_coll_t) {
        if (item->ac_module == module) {
            return item->ac_component_name;
        }
    }
    return "unknown";
}

void cartneigh_profile_add_fallback(const cartneigh_fallback_call_t *call)
{
    if (!cartneigh_settings.is_profiled) {
        return;
    }
    const uint64_t nanoseconds = cartneigh_get_nanoseconds() - call->start_time;
    cartneigh_profile_fallback_t key = {.is_blocking = CARTNEIGH_BLOCKING == call->mode};

    opal_string_copy(key.slot, call->slot, sizeof(key.slot));
    opal_string_copy(key.component, get_component_name(call->comm, call->module),
                     sizeof(key.component));
    opal_string_copy(key.reason, call->reason, sizeof(key.reason));

    OPAL_THREAD_LOCK(&lock);
    cartneigh_profile_fallback_t *entry = profile.fallbacks, *end = entry + profile.fallback_count;
    while (entry < end && 0 != compare_fallbacks(entry, &key)) {
        entry++;
    }
    if (entry == end && profile.fallback_count < CARTNEIGH_MAX_PROFILE_FALLBACKS) {
        *end++ = key;
        profile.fallback_count++;
    }
    if (entry < end) {
        entry->call_count++;
        entry->nanoseconds += entry->is_blocking ? nanoseconds : 0;
    }
    OPAL_THREAD_UNLOCK(&lock);
}

/** False for the wrappers, which pass each call on, and for components with other collectives. */
static bool competes_with_nodeaware(const char *component)
{
    static const char *const names[]
        = {"accelerator", "cartneigh", "cuda", "ftagree", "monitoring", "sync"};

    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
        if (0 == strcmp(component, names[i])) {
            return false;
        }
    }
    return true;
}

static void list_preferred_components(const ompi_communicator_t *comm)
{
    const mca_coll_base_avail_coll_t *item;
    bool is_above_nodeaware = false;

    OPAL_LIST_FOREACH (item, cartneigh_comm_get_coll_modules(comm), mca_coll_base_avail_coll_t) {
        if (is_above_nodeaware && competes_with_nodeaware(item->ac_component_name)) {
            const size_t length = strlen(profile.preferred_components);
            snprintf(profile.preferred_components + length,
                     sizeof(profile.preferred_components) - length, "%s%s", length > 0 ? ", " : "",
                     item->ac_component_name);
        }
        is_above_nodeaware |= 0 == strcmp(item->ac_component_name, "nodeaware");
    }
}

void cartneigh_profile_add_comm(const ompi_communicator_t *comm)
{
    if (!cartneigh_settings.is_profiled) {
        return;
    }
    OPAL_THREAD_LOCK(&lock);
    profile.intercomm_count += 0 != OMPI_COMM_IS_INTER(comm);
    /* MPI_Init selects the modules of MPI_COMM_SELF after those of MPI_COMM_WORLD. */
    if (MPI_COMM_SELF == comm && NULL != cartneigh_comm_get_slots(MPI_COMM_WORLD)) {
        list_preferred_components(MPI_COMM_WORLD);
    }
    OPAL_THREAD_UNLOCK(&lock);
}

bool cartneigh_profile_admit_grid(int rank_count)
{
    enum { MAX_GRIDS_PER_SIZE = 16 };

    if (!cartneigh_settings.is_profiled) {
        return false;
    }
    OPAL_THREAD_LOCK(&lock);
    if (rank_count > profile.grid.rank_count) {
        profile.grid = (cartneigh_profile_grid_t) {.rank_count = rank_count};
        profile.grid_count = 0;
    }
    const bool is_admitted
        = rank_count == profile.grid.rank_count && profile.grid_count < MAX_GRIDS_PER_SIZE;
    profile.grid_count += is_admitted;
    OPAL_THREAD_UNLOCK(&lock);
    return is_admitted;
}

static double get_saved_edge_count(const cartneigh_profile_grid_t *grid)
{
    return grid->current_edge_count - grid->reordered_edge_count;
}

void cartneigh_profile_add_grid(const cartneigh_profile_grid_t *grid)
{
    OPAL_THREAD_LOCK(&lock);
    if (grid->rank_count == profile.grid.rank_count
        && get_saved_edge_count(grid) > get_saved_edge_count(&profile.grid)) {
        profile.grid = *grid;
    }
    OPAL_THREAD_UNLOCK(&lock);
}
