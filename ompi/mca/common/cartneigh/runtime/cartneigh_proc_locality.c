/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_proc_locality.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_job_map.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_modex.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MODEX_KEY "cartneigh.process"

/** What each process publishes for the other processes of its node. */
typedef struct {
    cartneigh_domain_t domain;
    opal_common_nodemem_namespaces_t namespaces;
} process_info_t;

static bool is_published;
static process_info_t own_info;
static int own_node;
/** Indexed by vpid, and set for this node's processes. NULL if its allocation failed. */
static cartneigh_domain_t *cached_domains;

/** @return 1 + the first number after `prefix` in a `locality` such as "SK1:L32:NM3", or 0. */
static int parse_locality_index(const char *locality, const char *prefix)
{
    const char *field = NULL == locality ? NULL : strstr(locality, prefix);
    return NULL == field ? 0 : 1 + (int) (strtoul(field + strlen(prefix), NULL, 10) % INT_MAX);
}

cartneigh_domain_t cartneigh_locality_get_own_domain(void)
{
    return (cartneigh_domain_t) {parse_locality_index(opal_process_info.locality, "SK"),
                                 parse_locality_index(opal_process_info.locality, "NM")};
}

void cartneigh_locality_publish(void)
{
    if (is_published) {
        return;
    }
    is_published = true;
    own_info = (process_info_t) {cartneigh_locality_get_own_domain(),
                                 opal_common_nodemem_get_namespaces()};
    cartneigh_modex_send(MODEX_KEY, &own_info, sizeof(own_info));
    cartneigh_job_map_publish();
    opal_common_nodemem_mapping_init();
}

static process_info_t fetch_process_info(opal_vpid_t vpid)
{
    process_info_t info = own_info;
    if (vpid != OPAL_PROC_MY_NAME.vpid) {
        cartneigh_modex_receive(MODEX_KEY, vpid, &info, sizeof(info));
    }
    return info;
}

static bool is_local_process(opal_vpid_t vpid)
{
    return vpid == OPAL_PROC_MY_NAME.vpid
           || (own_node >= 0 && own_node == cartneigh_job_map_get_node(vpid));
}

void cartneigh_locality_init(opal_common_nodemem_config_t *nodemem_config)
{
    /* With MPI sessions, Open MPI may be initialized again, with a new modex. */
    is_published = false;
    cartneigh_job_map_init();
    own_node = cartneigh_job_map_get_node(OPAL_PROC_MY_NAME.vpid);
    cached_domains = calloc(opal_process_info.num_procs, sizeof(*cached_domains));
    nodemem_config->peer_count = 0;
    nodemem_config->has_isolated_peer = false;
    for (opal_vpid_t vpid = 0; vpid < opal_process_info.num_procs; vpid++) {
        if (!is_local_process(vpid)) {
            continue;
        }
        const process_info_t info = fetch_process_info(vpid);
        if (NULL != cached_domains) {
            cached_domains[vpid] = info.domain;
        }
        if (vpid != OPAL_PROC_MY_NAME.vpid) {
            nodemem_config->peer_count++;
            nodemem_config->has_isolated_peer
                |= !opal_common_nodemem_can_share_procfs(&own_info.namespaces, &info.namespaces);
        }
    }
}

void cartneigh_locality_fini(void)
{
    free(cached_domains);
    cached_domains = NULL;
    cartneigh_job_map_fini();
    opal_common_nodemem_mapping_fini();
}

static opal_process_name_t get_process_name(const ompi_communicator_t *comm, int rank)
{
    return cartneigh_comm_get_proc_name(comm, rank);
}

bool cartneigh_is_rank_local(const void *comm, int rank)
{
    const opal_process_name_t name = get_process_name(comm, rank);
    return name.jobid == OPAL_PROC_MY_NAME.jobid && is_local_process(name.vpid);
}

/** Store each rank and its node index in the job. @return false if any node is unknown. */
static bool get_rank_locations(ompi_communicator_t *comm, cartneigh_rank_location_t *locations)
{
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        const opal_process_name_t name = get_process_name(comm, rank);
        if (own_node < 0 || name.jobid != OPAL_PROC_MY_NAME.jobid) {
            return false;
        }
        locations[rank] = (cartneigh_rank_location_t) {rank, cartneigh_job_map_get_node(name.vpid)};
    }
    return true;
}

bool cartneigh_locality_get_node_map(ompi_communicator_t *comm, cartneigh_node_map_t *nodes,
                                     bool *are_known)
{
    const int size = ompi_comm_size(comm);
    cartneigh_rank_location_t *locations = malloc((size_t) size * sizeof(*locations));
    *nodes = (cartneigh_node_map_t) {};
    bool ok = NULL != locations;
    *are_known = ok && get_rank_locations(comm, locations);

    for (int rank = 0; ok && !*are_known && rank < size; rank++) {
        locations[rank] = (cartneigh_rank_location_t) {rank, rank};
    }
    /* Number each node by its first rank. */
    ok = ok && CARTNEIGH_SORT(locations, size, cartneigh_rank_location_t, node);
    for (int i = 0, node = -1, first_rank = 0; ok && i < size; locations[i++].node = first_rank) {
        first_rank = locations[i].node == node ? first_rank : locations[i].rank;
        node = locations[i].node;
    }
    ok = ok && cartneigh_node_map_init(nodes, locations, size, size);
    free(locations);
    return ok;
}

cartneigh_domain_t cartneigh_locality_get_domain(ompi_communicator_t *comm, int rank)
{
    const opal_vpid_t vpid = get_process_name(comm, rank).vpid;
    return NULL != cached_domains ? cached_domains[vpid] : fetch_process_info(vpid).domain;
}
