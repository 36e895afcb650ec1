/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Transports the control messages of a planning state machine (see
 * cartneigh_control_queue.h) over the PML.
 */

#ifndef CARTNEIGH_CONTROL_TRANSPORT_H
#define CARTNEIGH_CONTROL_TRANSPORT_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_control_queue.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"

typedef struct {
    cartneigh_control_queue_t queue;
    cartneigh_p2p_t p2p;
    int tag;
    CARTNEIGH_ARRAY(void *) send_buffers; /**< freed once all sends are complete */
    ompi_request_t *receive_request;
    struct cartneigh_control_header_t *header; /**< the receive buffer for headers */

    /** The incoming message; its payload is non-NULL while that is being received separately. */
    cartneigh_control_message_t message;
} cartneigh_control_transport_t;

/**
 * Initialize `transport`. Does not communicate or allocate.
 *
 * @param comm Not retained; must outlive `transport`.
 * @param tag The first tag of a tag set.
 */
void cartneigh_control_transport_init(cartneigh_control_transport_t *transport,
                                      ompi_communicator_t *comm, int tag);

/** Free the memory of `transport`. After an error, it leaks buffers that the PML may still use. */
void cartneigh_control_transport_fini(cartneigh_control_transport_t *transport);

/**
 * Advance a state machine and transfer its messages, without blocking. A state machine that has
 * finished may be driven again.
 *
 * @param advance Called with `state_machine`; returns whether that has finished.
 * @return true once the state machine has finished and its sends are complete, or on an error,
 *     which is then in `transport->p2p.error`.
 */
bool cartneigh_control_transport_drive(cartneigh_control_transport_t *transport,
                                       bool (*advance)(void *state_machine,
                                                       cartneigh_control_queue_t *queue),
                                       void *state_machine);

#endif
