/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_call.h"

cartneigh_neighbor_call_t *cartneigh_neighbor_call_create(ompi_communicator_t *comm,
                                                          const cartneigh_adjacency_t *adjacency,
                                                          cartneigh_neighbor_kind_t kind)
{
    cartneigh_neighbor_call_t *call = calloc(1, sizeof(*call));
    if (NULL == call) {
        return NULL;
    }
    call->p2p.comm = comm;
    cartneigh_comm_get_id(comm, call->comm_id);
    if (OMPI_SUCCESS
            != cartneigh_user_buffer_init(&call->send, &adjacency->out, kind,
                                          CARTNEIGH_NEIGHBOR_ALLGATHER == kind)
        || OMPI_SUCCESS
               != cartneigh_user_buffer_init(&call->receive, &adjacency->in, kind, false)) {
        cartneigh_neighbor_call_free(call);
        return NULL;
    }
    call->send.mapping_cost = adjacency->out.bundle_count > adjacency->in.bundle_count
                                  ? CARTNEIGH_MAPPING_ENDS_LEAD
                                  : CARTNEIGH_MAPPING_ADDS_WAIT;
    return call;
}

static void free_arrays(cartneigh_neighbor_call_t *call)
{
    for (int i = 0; i < call->scratch_count; i++) {
        free(call->scratch[i].data);
    }
    free(call->scratch);
    call->scratch = NULL;
    call->scratch_count = 0;
    call->binding_stamp = 0;
}

void cartneigh_neighbor_call_free(cartneigh_neighbor_call_t *call)
{
    cartneigh_user_buffer_fini(&call->send);
    cartneigh_user_buffer_fini(&call->receive);
    cartneigh_neighbor_reduce_unbind(&call->reduction);
    /* After an error, the PML may still be using the scratch memory. */
    if (OMPI_SUCCESS == call->p2p.error) {
        free_arrays(call);
        free(call->reduction.scratch.data);
        free(call->in_place.scratch.data);
    }
    free(call->p2p.transfers.data);
    free(call);
}

bool cartneigh_neighbor_call_bind_schedule(cartneigh_neighbor_call_t *call,
                                           cartneigh_binding_t *binding)
{
    const size_t step_count = (size_t) binding->schedule->steps.count;
    const size_t transit_count = (size_t) binding->schedule->transit_count;
    const size_t out_bundle_count = (size_t) binding->adjacency->out.bundle_count,
                 in_bundle_count = (size_t) binding->adjacency->in.bundle_count;
    const size_t scratch_count = step_count + out_bundle_count + in_bundle_count;

    free_arrays(call);
    /* The extra byte distinguishes a rank without edges from a failed allocation. */
    call->scratch = calloc(
        1, 1 + scratch_count * sizeof(cartneigh_scratch_t) + transit_count * sizeof(char *)
               + step_count * (sizeof(uint64_t) + sizeof(void *) + sizeof(int))
               + out_bundle_count
                     * (sizeof(cartneigh_send_order_entry_t) + sizeof(cartneigh_send_protocol_t)));
    if (NULL == call->scratch) {
        cartneigh_p2p_set_error(&call->p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return false;
    }
    call->completion_stamps = (uint64_t *) (call->scratch + scratch_count);
    call->streams = (cartneigh_stream_t **) (call->completion_stamps + step_count);
    call->transit_bundles = (const char **) (call->streams + step_count);
    call->send_order = (cartneigh_send_order_entry_t *) (call->transit_bundles + transit_count);
    call->protocols = (cartneigh_send_protocol_t *) (call->send_order + out_bundle_count);
    call->pending_steps = (int *) (call->protocols + out_bundle_count);
    call->scratch_count = (int) scratch_count;
    call->binding = binding;
    call->binding_stamp = 1 + binding->first_call;
    return true;
}

static inline __opal_attribute_always_inline__ void prefetch_range(const void *start, size_t bytes)
{
    enum { CACHE_LINE_BYTES = 64 };
    for (size_t offset = 0; offset < bytes + CACHE_LINE_BYTES; offset += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *) start + offset);
    }
}

void cartneigh_neighbor_call_prefetch(const cartneigh_neighbor_call_t *call,
                                      const cartneigh_binding_t *binding)
{
    /* The hardware's prefetcher follows longer arrays. */
    enum { ARRAY_BYTES = 256 };
    prefetch_range(binding, sizeof(*binding));
    prefetch_range(call, sizeof(*call));
    prefetch_range(binding->channels, ARRAY_BYTES);
    prefetch_range(binding->active_steps.data, 0);
    prefetch_range(call->send.bundles, ARRAY_BYTES);
    prefetch_range(call->receive.bundles, ARRAY_BYTES);
    prefetch_range(call->completion_stamps, 0);
}
