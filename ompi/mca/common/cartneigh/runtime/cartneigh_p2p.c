/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_p2p.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_progress.h"

/*
 * An unpatched pml/ob1 transfers the sender's full length by RDMA, even into a contiguous buffer
 * that is too short. It does not use RDMA for a datatype that is not flagged as gap-free. So short
 * receives use such a variant of MPI_BYTE, and long ones, which need RDMA for speed, are deferred
 * until a probe has returned the message's length.
 */
enum { MAX_UNPROBED_BYTES = 128 * 1024 };

static bool needs_guard;
static ompi_datatype_t guarded_byte;        /**< for counts above 1; copied with one memcpy() */
static ompi_datatype_t guarded_single_byte; /**< for a count of 1 */

void cartneigh_p2p_init(void)
{
    needs_guard = cartneigh_pml_overruns_short_receives();
    cartneigh_datatype_init_noncontiguous_byte(&guarded_byte, false);
    cartneigh_datatype_init_noncontiguous_byte(&guarded_single_byte, true);
}

/** Append a transfer without a request. @return NULL if `p2p` has failed or allocation fails. */
static cartneigh_transfer_t *add_transfer(cartneigh_p2p_t *p2p, bool is_receive, int cookie)
{
    if (OMPI_SUCCESS != p2p->error) {
        return NULL;
    }
    if (cartneigh_p2p_is_idle(p2p)) {
        p2p->transfers.count = p2p->retired_count = 0;
    }
    CARTNEIGH_PUSH(p2p->transfers,
                   (cartneigh_transfer_t) {.cookie = cookie, .is_receive = is_receive});
    if (p2p->transfers.allocation_failed) {
        cartneigh_p2p_set_error(p2p, OMPI_ERR_OUT_OF_RESOURCE);
        return NULL;
    }
    return &p2p->transfers.data[p2p->transfers.count - 1];
}

static void check_start_result(cartneigh_p2p_t *p2p, cartneigh_transfer_t *transfer, int rc)
{
    if (OPAL_UNLIKELY(OMPI_SUCCESS != rc)) {
        cartneigh_p2p_set_error(p2p, rc);
        transfer->request = NULL;
    }
}

void cartneigh_p2p_send(cartneigh_p2p_t *p2p, const void *buffer, size_t count,
                        ompi_datatype_t *type, int peer, int tag, bool is_local)
{
    cartneigh_transfer_t *transfer = add_transfer(p2p, false, -1);

    if (NULL != transfer) {
        check_start_result(p2p, transfer,
                           cartneigh_pml.pml_isend(buffer, count, type, peer, tag, p2p->mode,
                                                   p2p->comm, &transfer->request));
        p2p->messages += !is_local;
        p2p->bytes += is_local ? 0 : count * cartneigh_datatype_get_size(type);
    }
}

static void start_receive(cartneigh_p2p_t *p2p, cartneigh_transfer_t *transfer,
                          const cartneigh_receive_t *receive)
{
    check_start_result(p2p, transfer,
                       cartneigh_pml.pml_irecv(receive->buffer, receive->count, receive->type,
                                               receive->peer, receive->tag, p2p->comm,
                                               &transfer->request));
}

void cartneigh_p2p_receive(cartneigh_p2p_t *p2p, void *buffer, size_t count, ompi_datatype_t *type,
                           int peer, int tag, int cookie)
{
    cartneigh_transfer_t *transfer = add_transfer(p2p, true, cookie);

    if (NULL != transfer) {
        start_receive(p2p, transfer, &(cartneigh_receive_t) {buffer, count, type, peer, tag});
    }
}

static size_t get_capacity(const cartneigh_receive_t *receive)
{
    return receive->count * cartneigh_datatype_get_size(receive->type);
}

static bool is_contiguous(const cartneigh_receive_t *receive)
{
    return cartneigh_datatype_is_contiguous(receive->type, receive->count);
}

static bool needs_probe(const cartneigh_receive_t *receive)
{
    return get_capacity(receive) > MAX_UNPROBED_BYTES && is_contiguous(receive);
}

static void start_receive_without_rdma(cartneigh_p2p_t *p2p, cartneigh_transfer_t *transfer,
                                       cartneigh_receive_t receive)
{
    /* ob1 treats an empty receive as contiguous, whatever its datatype. */
    static char discard_buffer;
    const size_t capacity = get_capacity(&receive);

    transfer->has_zero_capacity = 0 == capacity;
    if (0 == capacity) {
        receive = (cartneigh_receive_t) {&discard_buffer, 1, &guarded_single_byte, receive.peer,
                                         receive.tag};
    } else if (is_contiguous(&receive)) {
        receive.buffer = (char *) receive.buffer + cartneigh_datatype_get_true_lb(receive.type);
        receive.count = capacity;
        receive.type = 1 == capacity ? &guarded_single_byte : &guarded_byte;
    }
    start_receive(p2p, transfer, &receive);
}

void cartneigh_p2p_receive_guarded(cartneigh_p2p_t *p2p, const cartneigh_receive_t *receive,
                                   cartneigh_receive_order_t *order, int cookie)
{
    cartneigh_transfer_t *transfer = add_transfer(p2p, true, cookie);

    if (NULL == transfer) {
        return;
    }
    if (!needs_guard) {
        start_receive(p2p, transfer, receive);
    } else if (NULL != order
               && (order->posted_count != order->issued_count || needs_probe(receive))) {
        transfer->receive = *receive;
        transfer->order = order;
        transfer->sequence_number = order->issued_count++;
        p2p->deferred_count++;
    } else {
        start_receive_without_rdma(p2p, transfer, *receive);
    }
}

static void start_deferred_receive(cartneigh_p2p_t *p2p, cartneigh_transfer_t *transfer)
{
    const cartneigh_receive_t *receive = &transfer->receive;
    bool fits_buffer = false;

    if (needs_probe(receive)) {
        ompi_status_public_t status;
        int is_matched = 0;

        cartneigh_p2p_set_error(p2p, cartneigh_progress_iprobe(receive->peer, receive->tag,
                                                               p2p->comm, &is_matched, &status));
        if (!is_matched) {
            return;
        }
        fits_buffer = cartneigh_status_get_bytes(&status) <= get_capacity(receive);
    }
    transfer->order->posted_count++;
    transfer->order = NULL;
    p2p->deferred_count--;
    if (fits_buffer) {
        start_receive(p2p, transfer, receive);
    } else {
        start_receive_without_rdma(p2p, transfer, *receive);
    }
}

size_t cartneigh_p2p_free_request(cartneigh_p2p_t *p2p, ompi_request_t **request)
{
    opal_atomic_rmb();
    const ompi_status_public_t status = *cartneigh_request_get_status(*request);
    if (MPI_ERR_TRUNCATE == status.MPI_ERROR) {
        p2p->is_truncated = true;
    } else {
        cartneigh_p2p_set_error(p2p, status.MPI_ERROR);
    }
    ompi_request_free(request);
    *request = NULL;
    /* mtl/ofi leaves the length of a truncated message undefined. */
    return MPI_ERR_TRUNCATE == status.MPI_ERROR ? SIZE_MAX : cartneigh_status_get_bytes(&status);
}

static bool is_complete(const cartneigh_transfer_t *transfer)
{
    return NULL != transfer->request && REQUEST_COMPLETE(transfer->request);
}

bool cartneigh_p2p_is_send_active(const cartneigh_p2p_t *p2p, int distance)
{
    for (int i = p2p->transfers.count - 1; i >= p2p->retired_count; i--) {
        if (!p2p->transfers.data[i].is_receive && 0 == --distance) {
            return !is_complete(&p2p->transfers.data[i]);
        }
    }
    return false;
}

int cartneigh_p2p_poll(cartneigh_p2p_t *p2p, size_t *bytes)
{
    for (int i = p2p->retired_count; p2p->deferred_count > 0 && i < p2p->transfers.count; i++) {
        cartneigh_transfer_t *transfer = &p2p->transfers.data[i];

        if (NULL != transfer->order && transfer->sequence_number == transfer->order->posted_count) {
            start_deferred_receive(p2p, transfer);
        }
    }
    while (OMPI_SUCCESS == p2p->error && !cartneigh_p2p_is_idle(p2p)
           && is_complete(&p2p->transfers.data[p2p->retired_count])) {
        cartneigh_transfer_t *transfer = &p2p->transfers.data[p2p->retired_count++];

        *bytes = cartneigh_p2p_free_request(p2p, &transfer->request);
        if (transfer->has_zero_capacity) {
            p2p->is_truncated |= *bytes > 0;
            *bytes = 0;
        }
        if (transfer->cookie >= 0 && OMPI_SUCCESS == p2p->error) {
            return transfer->cookie;
        }
    }
    return -1;
}

bool cartneigh_p2p_cancel(cartneigh_p2p_t *p2p)
{
    bool is_drained = true;

    for (int i = p2p->retired_count; i < p2p->transfers.count; i++) {
        cartneigh_transfer_t *transfer = &p2p->transfers.data[i];

        if (NULL == transfer->request) {
            continue;
        }
        if (transfer->is_receive && !transfer->is_canceled && !is_complete(transfer)) {
            transfer->is_canceled = true;
            (void) ompi_request_cancel(transfer->request);
        }
        if (transfer->is_receive && !is_complete(transfer)) {
            is_drained = false;
        } else {
            ompi_request_free(&transfer->request);
            transfer->request = NULL;
        }
    }
    return is_drained;
}
