/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_schedule_binding.h"

/**
 * Initialize the step's channel. @return false if the step is skipped: its bundle is unannounced.
 */
static bool bind_step(cartneigh_binding_t *binding, int step_index)
{
    const cartneigh_adjacency_t *adjacency = binding->adjacency;
    const cartneigh_step_t *step = &binding->schedule->steps.data[step_index];
    if (CARTNEIGH_STEP_COPY == step->type) {
        return true;
    }
    if (CARTNEIGH_PHASE_DIRECT == step->phase) {
        const int bundle_index = cartneigh_step_get_ranges(binding->schedule, step)->first;
        const bool is_send = CARTNEIGH_STEP_SEND == step->type;
        const cartneigh_bundle_t *bundle
            = &(is_send ? &adjacency->out : &adjacency->in)->bundles[bundle_index];
        if (CARTNEIGH_PROTOCOL_UNANNOUNCED
            == cartneigh_protocol_get_unrouted(bundle, binding->schedule->kind,
                                               binding->algorithm)) {
            if (!is_send) {
                CARTNEIGH_PUSH(binding->unannounced_bundles, bundle_index);
            }
            return false;
        }
        if (is_send) {
            binding->direct_channels[bundle_index] = &binding->channels[step_index];
        }
    }
    /* The adjacency's context is its communicator. */
    binding->active_steps.allocation_failed |= !cartneigh_channel_init(
        &binding->channels[step_index], adjacency->context, step->peer, binding->tag + step->phase,
        adjacency->is_local(adjacency->context, step->peer), binding->first_call);
    return true;
}

int cartneigh_binding_init(cartneigh_binding_t *binding)
{
    const size_t step_count = (size_t) binding->schedule->steps.count;
    const size_t bundle_count = (size_t) binding->adjacency->out.bundle_count;
    binding->channels = calloc(
        1,
        step_count * sizeof(cartneigh_channel_t)
            + bundle_count * (sizeof(void *) + sizeof(unsigned) + sizeof(cartneigh_send_protocol_t))
            + (size_t) binding->adjacency->in.bundle_count * sizeof(cartneigh_receive_order_t) + 1);
    if (NULL == binding->channels) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    binding->direct_channels = (cartneigh_channel_t **) (binding->channels + step_count);
    binding->bundle_synchronous_counts = (unsigned *) (binding->direct_channels + bundle_count);
    binding->planned_protocols
        = (cartneigh_send_protocol_t *) (binding->bundle_synchronous_counts + bundle_count);
    binding->receive_orders
        = (cartneigh_receive_order_t *) (binding->planned_protocols + bundle_count);
    cartneigh_protocol_get_planned(binding->schedule, binding->algorithm, binding->adjacency,
                                   CARTNEIGH_STEP_SEND, binding->planned_protocols);
    for (int step_index = 0; step_index < (int) step_count; step_index++) {
        if (bind_step(binding, step_index)) {
            CARTNEIGH_PUSH(binding->active_steps, step_index);
        }
    }
    return binding->active_steps.allocation_failed || binding->unannounced_bundles.allocation_failed
               ? OMPI_ERR_OUT_OF_RESOURCE
               : OMPI_SUCCESS;
}

void cartneigh_binding_fini(cartneigh_binding_t *binding)
{

    free(binding->channels);
    free(binding->active_steps.data);
    free(binding->unannounced_bundles.data);
    *binding = (cartneigh_binding_t) {};
}
