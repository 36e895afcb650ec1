/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The PML requests and scratch buffers of one collective call.
 *
 * No function blocks. The first error is stored in `p2p->error`, and later sends and receives do
 * nothing. Buffers and datatypes must stay valid until their transfer is retired.
 */

#ifndef CARTNEIGH_P2P_H
#define CARTNEIGH_P2P_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_buffer_pool.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_pml.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"
#include "ompi/mca/common/cartneigh/util/cartneigh_array.h"

/** Preserves the posting order of one peer and tag if receives are deferred. Initially zero. */
typedef struct {
    unsigned issued_count, posted_count;
} cartneigh_receive_order_t;

/** The arguments of a receive. */
typedef struct {
    void *buffer;
    size_t count;
    ompi_datatype_t *type;
    int peer, tag;
} cartneigh_receive_t;

typedef struct {
    ompi_request_t *request; /**< NULL while the receive is deferred */
    int cookie;              /**< returned by cartneigh_p2p_poll(), unless negative */
    bool is_receive, is_canceled;
    bool has_zero_capacity; /**< any byte that arrives is a truncation */

    /* Valid while the receive is deferred. */
    cartneigh_receive_t receive;
    cartneigh_receive_order_t *order;
    unsigned sequence_number;
} cartneigh_transfer_t;

typedef struct {
    ompi_communicator_t *comm;
    mca_pml_base_send_mode_t mode;
    CARTNEIGH_ARRAY(cartneigh_transfer_t) transfers;
    int retired_count;      /**< transfers before this one are complete and freed */
    int deferred_count;     /**< receives not yet posted to the PML */
    int error;              /**< the first error other than truncation */
    bool is_truncated;      /**< some receive buffer was too short */
    bool has_large_scratch; /**< some scratch buffer needs cartneigh_scratch_trim() */
    size_t messages, bytes; /**< sent to other nodes */
} cartneigh_p2p_t;

/** Initialize the guard against receive overruns. Call this after PML selection. */
void cartneigh_p2p_init(void);

/**
 * Start a send in `p2p->mode` to the rank `peer` of `p2p->comm`.
 *
 * @param is_local  Whether `peer` is on this node; if not, `p2p->messages` and `p2p->bytes` count
 *                  the send.
 */
void cartneigh_p2p_send(cartneigh_p2p_t *p2p, const void *buffer, size_t count,
                        ompi_datatype_t *type, int peer, int tag, bool is_local);

/**
 * Post a receive from the rank `peer` of `p2p->comm`. The message must fit in `buffer`.
 *
 * @param cookie  What cartneigh_p2p_poll() returns on completion, or -1 for no notification.
 */
void cartneigh_p2p_receive(cartneigh_p2p_t *p2p, void *buffer, size_t count, ompi_datatype_t *type,
                           int peer, int tag, int cookie);

/**
 * As cartneigh_p2p_receive(), for a message that may exceed the capacity of `receive`. No byte
 * outside the buffer is written. To ensure that, a long receive may be deferred until its message
 * has arrived; cartneigh_p2p_poll() then posts it.
 *
 * @param order  Shared by all receives of this peer and tag, which must all use this function. NULL
 *               disables deferring, and therefore RDMA.
 */
void cartneigh_p2p_receive_guarded(cartneigh_p2p_t *p2p, const cartneigh_receive_t *receive,
                                   cartneigh_receive_order_t *order, int cookie);

/**
 * After a failure, cancel the receives and free the send requests.
 *
 * @return Whether no receive is active. Repeat the call until it is true: a matched receive cannot
 *         be canceled, and writes to its buffer until it completes.
 */
bool cartneigh_p2p_cancel(cartneigh_p2p_t *p2p);

/**
 * Post the deferred receives that are ready, and retire complete transfers, oldest first, up to the
 * first that has a cookie.
 *
 * @param[out] bytes  The bytes that this transfer received.
 * @return Its cookie, or -1 if there is none or `p2p` has failed.
 */
int cartneigh_p2p_poll(cartneigh_p2p_t *p2p, size_t *bytes);

/** @return Whether the send that was started `distance` sends ago is incomplete. */
bool cartneigh_p2p_is_send_active(const cartneigh_p2p_t *p2p, int distance);

/** @return Whether all transfers of `p2p` are retired. */
static inline bool cartneigh_p2p_is_idle(const cartneigh_p2p_t *p2p)
{
    return p2p->retired_count == p2p->transfers.count;
}

/** Store `error`, which may be OMPI_SUCCESS, unless `p2p` has already failed. */
static inline void cartneigh_p2p_set_error(cartneigh_p2p_t *p2p, int error)
{
    p2p->error = OMPI_SUCCESS == p2p->error ? error : p2p->error;
}

/**
 * Free the complete `*request`, set it to NULL, and store its error or truncation in `p2p`.
 *
 * @return The number of bytes that it received, or SIZE_MAX if the message was truncated.
 */
size_t cartneigh_p2p_free_request(cartneigh_p2p_t *p2p, ompi_request_t **request);

/** As cartneigh_scratch_reserve(), and sets `p2p->error` if allocation fails. */
static inline char *cartneigh_p2p_reserve_scratch(cartneigh_scratch_t *scratch, size_t bytes,
                                                  cartneigh_p2p_t *p2p)
{
    if (OPAL_UNLIKELY(bytes >= scratch->capacity)) {
        if (NULL == cartneigh_scratch_grow(scratch, bytes)) {
            cartneigh_p2p_set_error(p2p, OMPI_ERR_OUT_OF_RESOURCE);
        }
        p2p->has_large_scratch |= scratch->capacity > CARTNEIGH_MAX_RETAINED_SCRATCH;
    }
    return scratch->data;
}

#endif
