/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_opaque_region.h"

#include "opal/datatype/opal_convertor.h"

/**
 * Sequential access to the packed bytes of a region. For device memory the convertor only
 * enumerates the segments, since it cannot copy memory that only UCX recognizes.
 */
typedef struct {
    opal_convertor_t convertor;
    bool is_packing, is_on_device, has_convertor;
    struct iovec segment; /**< if is_on_device: the uncopied part of the current segment */
} stream_t;

static void open_stream(stream_t *stream, char *base, const cartneigh_region_t *region,
                        bool is_packing)
{
    stream->is_packing = is_packing;
    stream->is_on_device = region->is_on_device;
    /* Preparing a convertor queries the driver again. */
    stream->has_convertor
        = !region->is_on_device
          || !cartneigh_datatype_is_contiguous(region->type, (size_t) region->count);
    if (stream->has_convertor) {
        stream->segment = (struct iovec) {};
        cartneigh_convertor_init(&stream->convertor, region->type, (size_t) region->count,
                                 base + region->offset, is_packing);
    } else {
        stream->segment = (struct iovec) {
            base + region->offset + cartneigh_datatype_get_true_lb(region->type), region->bytes};
    }
}

static void close_stream(stream_t *stream)
{
    if (stream->has_convertor) {
        OBJ_DESTRUCT(&stream->convertor);
    }
}

/** @return The next 1 to `max_bytes` contiguous bytes of a device `stream` that has some left. */
static struct iovec take_segment(stream_t *stream, size_t max_bytes)
{
    struct iovec *segment = &stream->segment;
    while (0 == segment->iov_len) {
        uint32_t segment_count = 1;
        size_t segment_bytes;
        opal_convertor_raw(&stream->convertor, segment, &segment_count, &segment_bytes);
    }
    const struct iovec part
        = {segment->iov_base, max_bytes < segment->iov_len ? max_bytes : segment->iov_len};
    *segment
        = (struct iovec) {(char *) part.iov_base + part.iov_len, segment->iov_len - part.iov_len};
    return part;
}

/**
 * @param packed  May be device memory if the stream is.
 * @return The bytes transferred. In host memory they are fewer than `byte_count` if that splits an
 *         element.
 */
static size_t transfer_stream(stream_t *stream, char *packed, size_t byte_count)
{
    if (!stream->is_on_device) {
        struct iovec vector = {packed, byte_count};
        uint32_t vector_count = 1;
        (stream->is_packing ? opal_convertor_pack : opal_convertor_unpack)(
            &stream->convertor, &vector, &vector_count, &byte_count);
        return byte_count;
    }
    for (size_t offset = 0; offset < byte_count;) {
        const struct iovec segment = take_segment(stream, byte_count - offset);
        cartneigh_copy_device_memory(stream->is_packing ? packed + offset : segment.iov_base,
                                     stream->is_packing ? segment.iov_base : packed + offset,
                                     segment.iov_len);
        offset += segment.iov_len;
    }
    return byte_count;
}

void cartneigh_opaque_region_transfer(char *base, const cartneigh_region_t *region, char *packed,
                                      size_t byte_count, bool is_packing)
{
    stream_t stream;
    open_stream(&stream, base, region, is_packing);
    transfer_stream(&stream, packed, byte_count);
    close_stream(&stream);
}

/**
 * Unlike ompi_datatype_sndrcv(), this can stop inside an element.
 *
 * @param unread_bytes  The size of the source. A convertor reads past `byte_count` if that splits
 *                      an element.
 */
static void copy_through_host(stream_t *writer, stream_t *reader, size_t unread_bytes,
                              size_t byte_count)
{
    /* Only device copies have a latency that justifies a large bounce buffer. */
    enum { STACK_BOUNCE_BYTES = 1024, HEAP_BOUNCE_BYTES = 64 * 1024 };
    char stack_bounce[STACK_BOUNCE_BYTES];
    const bool is_large_device_copy
        = byte_count > STACK_BOUNCE_BYTES && (writer->is_on_device || reader->is_on_device);
    char *heap_bounce = is_large_device_copy ? malloc(HEAP_BOUNCE_BYTES) : NULL;
    char *bounce = NULL != heap_bounce ? heap_bounce : stack_bounce;
    const size_t capacity = NULL != heap_bounce ? HEAP_BOUNCE_BYTES : STACK_BOUNCE_BYTES;

    for (size_t chunk_bytes; byte_count > 0; byte_count -= chunk_bytes) {
        chunk_bytes
            = transfer_stream(reader, bounce, unread_bytes < capacity ? unread_bytes : capacity);
        unread_bytes -= chunk_bytes;
        chunk_bytes = chunk_bytes < byte_count ? chunk_bytes : byte_count;
        transfer_stream(writer, bounce, chunk_bytes);
    }
    free(heap_bounce);
}

void cartneigh_opaque_region_copy(char *destination_base, const cartneigh_region_t *destination,
                                  char *source_base, const cartneigh_region_t *source,
                                  size_t byte_count)
{
    stream_t reader, writer;
    open_stream(&reader, source_base, source, true);
    open_stream(&writer, destination_base, destination, false);
    if (source->is_on_device && destination->is_on_device) {
        while (byte_count > 0) {
            const struct iovec segment = take_segment(&reader, byte_count);
            byte_count -= transfer_stream(&writer, segment.iov_base, segment.iov_len);
        }
    } else {
        copy_through_host(&writer, &reader, source->is_on_device ? byte_count : source->bytes,
                          byte_count);
    }
    close_stream(&reader);
    close_stream(&writer);
}
