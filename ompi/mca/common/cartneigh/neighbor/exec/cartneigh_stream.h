/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file A message that crosses a link as a CARTNEIGH_RECORD_LONG record and a sequence of chunks.
 *
 * The two copies of the chunks overlap, which is fastest while both ends are inside MPI. If the
 * message does not fit in the link's data buffer at once, the ends also share a status word.
 * Through it the receiver may claim all data that the sender has not written yet, and *pull* them
 * with a single copy, which does not involve the sender. On a congested link, the sender waits on
 * that word until the receive has started.
 *
 * A *mapped* stream has no chunks: the status lists the sender's rows, and the receiver copies them
 * out of its mapping. If it cannot map them, the stream continues as one that forbids pulls.
 *
 * No function blocks. The caller holds the lock of its end of the link, except to abort a stream.
 */

#ifndef CARTNEIGH_STREAM_H
#define CARTNEIGH_STREAM_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_reader.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_link_writer.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_row_runs.h"

/** The start of a CARTNEIGH_RECORD_LONG record. The rest is a prefix of the message. */
typedef struct {
    uint64_t size;          /**< of the chunks */
    uint64_t status_offset; /**< in the sender's segment; 0 if there is no status word */
    uint64_t run_count;     /**< of a mapped stream; 0 for any other */
} cartneigh_stream_header_t;

/** The state of one end. */
typedef struct {
    size_t size, remaining_bytes; /**< of the chunks */
    char *base;
    const cartneigh_region_t *regions;
    cartneigh_region_t staging_region; /**< `regions`, unless the data are in the user's buffer */
    struct cartneigh_stream_status_t *status;
    int run_count; /**< sender: of a mapped stream; 0 for any other, or if the mapping has failed */
    bool awaits_match; /**< sender: it writes and completes only once the receive has started */
    uint64_t pull_deadline; /**< receiver: in microseconds; 0 while chunks arrive */
    size_t capacity;        /**< of the pooled buffer that holds this structure */
    cartneigh_iterator_t iterator;
} cartneigh_stream_t;

/** When the receiver of a stream may pull. */
typedef enum {
    CARTNEIGH_PULL_NEVER,      /**< the sender stays inside MPI until it completes */
    CARTNEIGH_PULL_IF_STALLED, /**< once no chunk has arrived for some time */
    CARTNEIGH_PULL_NOW
} cartneigh_pull_policy_t;

/**
 * Create either end of a stream with `size` bytes of chunks.
 *
 * @param base, regions The data, which must stay valid while the stream runs. If `regions` is NULL,
 *     they are the `size` bytes at `base`.
 * @return The stream, which the caller must begin and later free; NULL if allocation fails.
 */
cartneigh_stream_t *cartneigh_stream_create(char *base, const cartneigh_region_t *regions,
                                            size_t size);

/** Begin to send. @return The header of the first record, which the caller publishes. */
cartneigh_stream_header_t cartneigh_stream_begin_send(cartneigh_stream_t *stream,
                                                      cartneigh_link_writer_t *writer,
                                                      cartneigh_pull_policy_t policy);

/**
 * As cartneigh_stream_begin_send(), for a mapped stream unless the segment is full.
 *
 * @param run_count From cartneigh_list_row_runs() for the data, which must be mappable.
 */
cartneigh_stream_header_t cartneigh_stream_begin_mapped_send(cartneigh_stream_t *stream,
                                                             cartneigh_link_writer_t *writer,
                                                             int run_count);

/**
 * Write a few chunks with `key`, or leave the remaining data to the receiver if `policy` says so.
 *
 * @param[in,out] event_count Incremented for each chunk.
 * @return Whether the send is complete.
 */
bool cartneigh_stream_send(cartneigh_stream_t *stream, cartneigh_link_writer_t *writer,
                           const cartneigh_message_key_t *key, cartneigh_pull_policy_t policy,
                           int *event_count);

/** Forbid further pulls of a send that has failed. @return false while a pull is in progress. */
bool cartneigh_stream_abort_send(cartneigh_stream_t *stream);

/** Free the sender's `stream`, which is complete or aborted. */
void cartneigh_stream_free_send(cartneigh_stream_t *stream, cartneigh_link_writer_t *writer);

/**
 * Begin to receive the stream that `header` announces, and copy its data if it is mapped.
 *
 * @param comm, peer The sender.
 */
void cartneigh_stream_begin_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                                    const cartneigh_stream_header_t *header,
                                    ompi_communicator_t *comm, int peer);

/**
 * Read a few chunks with `key`. The receive is complete once `stream->remaining_bytes` is 0.
 *
 * @return The number of chunks read, or -1 if allocation fails.
 */
int cartneigh_stream_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                             const cartneigh_message_key_t *key);

/**
 * Pull the data that the sender has not written yet, if it allows that, and if it asks for it or
 * has stalled. If the single copy fails, the sender continues with chunks.
 *
 * @param comm, peer The sender.
 * @param is_urgent Whether to pull even though the sender has not stalled.
 */
void cartneigh_stream_pull(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader,
                           ompi_communicator_t *comm, int peer, bool is_urgent);

/** Free the receiver's `stream`, which may be incomplete if its call has failed. */
void cartneigh_stream_free_receive(cartneigh_stream_t *stream, cartneigh_link_reader_t *reader);

#endif
