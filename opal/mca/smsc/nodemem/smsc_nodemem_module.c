/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "opal_config.h"

#include "opal/mca/smsc/nodemem/smsc_nodemem.h"

#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/common/nodemem/common_nodemem_copy.h"
#include "opal/mca/common/nodemem/common_nodemem_counters.h"
#include "opal/mca/common/nodemem/common_nodemem_mapping.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    mca_smsc_endpoint_t super;
    mca_smsc_endpoint_t *next;
    /** NULL until the first copy, as the lookup would slow MPI_Init for every peer. */
    opal_common_nodemem_peer_t *_Atomic peer;
} endpoint_t;

static void destruct_endpoint(endpoint_t *endpoint);

static OBJ_CLASS_INSTANCE(endpoint_t, opal_object_t, NULL, destruct_endpoint);

static const mca_smsc_module_t *next_module;

static void destruct_endpoint(endpoint_t *endpoint)
{
    if (NULL != endpoint->next) {
        next_module->return_endpoint(endpoint->next);
    }
}

static mca_smsc_endpoint_t *get_endpoint(opal_proc_t *proc)
{
    endpoint_t *endpoint = OBJ_NEW(endpoint_t);
    if (NULL == endpoint) {
        return NULL;
    }
    endpoint->super.proc = proc;
    atomic_init(&endpoint->peer, NULL);
    endpoint->next = next_module->get_endpoint(proc);
    if (NULL == endpoint->next) {
        OBJ_RELEASE(endpoint);
        return NULL;
    }
    return &endpoint->super;
}

static void return_endpoint(mca_smsc_endpoint_t *endpoint)
{
    OBJ_RELEASE(endpoint);
}

/** @return the address of `remote` in this process; NULL if the next module must do the copy */
static void *map_range(endpoint_t *endpoint, const void *local, const void *remote, size_t size)
{
    opal_common_nodemem_peer_t *peer = endpoint->peer;
    if (NULL == peer) {
        endpoint->peer = peer = opal_common_nodemem_get_peer(endpoint->super.proc);
    }
    void *mapping
        = NULL == peer ? NULL : opal_common_nodemem_map_in_arena(peer, (uintptr_t) remote, size);
    /* ob1 passes receive buffers in device memory, and changes its protocol when the copy fails. */
    int device;
    uint64_t flags;
    if (NULL != mapping && 0 != opal_accelerator.check_addr(local, &device, &flags)) {
        mapping = NULL;
    }
    opal_common_nodemem_count_copy(NULL != mapping, size);
    return mapping;
}

static int copy_to(mca_smsc_endpoint_t *base_endpoint, void *local, void *remote, size_t size,
                   void *registration)
{
    endpoint_t *endpoint = (endpoint_t *) base_endpoint;
    void *mapping = map_range(endpoint, local, remote, size);
    if (NULL == mapping) {
        return next_module->copy_to(endpoint->next, local, remote, size, registration);
    }
    opal_common_nodemem_copy(mapping, local, size);
    return OPAL_SUCCESS;
}

static int copy_from(mca_smsc_endpoint_t *base_endpoint, void *local, void *remote, size_t size,
                     void *registration)
{
    endpoint_t *endpoint = (endpoint_t *) base_endpoint;
    const void *mapping = map_range(endpoint, local, remote, size);
    if (NULL == mapping) {
        return next_module->copy_from(endpoint->next, local, remote, size, registration);
    }
    opal_common_nodemem_copy_interleaved(local, mapping, size);
    return OPAL_SUCCESS;
}

static void *map_peer_region(mca_smsc_endpoint_t *endpoint, uint64_t flags, void *remote,
                             size_t size, void **mapping)
{
    return next_module->map_peer_region(((endpoint_t *) endpoint)->next, flags, remote, size,
                                        mapping);
}

mca_smsc_module_t *mca_smsc_nodemem_wrap_module(const mca_smsc_module_t *next)
{
    static mca_smsc_module_t module;
    next_module = next;
    /* Only the functions that take an endpoint need a wrapper. */
    module = *next;
    module.get_endpoint = get_endpoint;
    module.return_endpoint = return_endpoint;
    module.copy_to = copy_to;
    module.copy_from = copy_from;
    module.map_peer_region = NULL == next->map_peer_region ? NULL : map_peer_region;
    return &module;
}
