/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Packs and unpacks the buffers of a call that programs cannot access directly. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_staging.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"
#include "opal/align.h"

static size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

/** @return The bytes of `region` in each chunk but the last. */
static size_t get_chunk_bytes(const cartneigh_cached_plan_t *cached,
                              const cartneigh_region_t *region)
{
    return cartneigh_collective_has_blocks(cached->problem.collective)
               ? cartneigh_block_get_chunk_bytes(&cached->problem, region->bytes,
                                                 cached->plan.chunk_count)
               : cached->plan.chunk_stride;
}

/** @return The maximum number of bytes of `region` in any chunk. */
static size_t get_max_chunk_bytes(const cartneigh_cached_plan_t *cached,
                                  const cartneigh_region_t *region)
{
    return cartneigh_collective_has_blocks(cached->problem.collective)
               ? cartneigh_block_get_last_chunk_bytes(&cached->problem, region->bytes,
                                                      cached->plan.chunk_count)
               : cached->plan.chunk_stride;
}

/* With staging per chunk, the scratch memory starts with one iterator per region. */
static cartneigh_iterator_t *get_iterators(const cartneigh_dense_buffer_t *buffer)
{
    return (cartneigh_iterator_t *) buffer->scratch.data;
}

static size_t get_iterators_bytes(const cartneigh_dense_buffer_t *buffer)
{
    return OPAL_ALIGN((size_t) buffer->iterator_count * sizeof(cartneigh_iterator_t),
                      alignof(max_align_t), size_t);
}

static char *get_chunk_data(const cartneigh_dense_buffer_t *buffer, size_t index)
{
    return buffer->scratch.data + get_iterators_bytes(buffer)
           + index % CARTNEIGH_MAX_ACTIVE_CHUNKS * buffer->chunk_capacity;
}

/** @return Whether the chunks of a bcast can pack into a publication, or unpack from it. */
static bool accepts_iterator(const cartneigh_cached_plan_t *cached, int space)
{
    return CARTNEIGH_BCAST == cached->problem.collective
           && (1 == cached->plan.chunk_count
               || cartneigh_program_accepts_iterator(&cached->plan.body, space))
           && cartneigh_program_accepts_iterator(&cached->plan.last, space);
}

static void reserve_scratch(cartneigh_dense_call_t *call, cartneigh_dense_buffer_t *buffer,
                            cartneigh_p2p_t *p2p)
{
    const cartneigh_cached_plan_t *cached = call->cached;
    const size_t chunk_count = cached->plan.chunk_count;
    buffer->scratch = (cartneigh_scratch_t) {};
    buffer->chunk_capacity = 0;
    if (NULL == buffer->regions) {
        return;
    }
    const bool passes_iterator
        = buffer->iterator_count > 0
          && accepts_iterator(cached, buffer == &call->input ? CARTNEIGH_DENSE_SPACE_INPUT
                                                             : CARTNEIGH_DENSE_SPACE_OUTPUT);
    for (int i = 0; (chunk_count > 1 || passes_iterator) && i < buffer->iterator_count; i++) {
        buffer->chunk_capacity += get_max_chunk_bytes(cached, &buffer->regions[i]);
    }
    const size_t bytes
        = 0 == buffer->chunk_capacity ? buffer->bytes
          : passes_iterator
              ? get_iterators_bytes(buffer)
              : get_iterators_bytes(buffer)
                    + min_size(chunk_count, CARTNEIGH_MAX_ACTIVE_CHUNKS) * buffer->chunk_capacity;
    if (NULL != cartneigh_p2p_reserve_scratch(&buffer->scratch, bytes, p2p)
        && buffer->chunk_capacity > 0) {
        for (int i = 0; i < buffer->iterator_count; i++) {
            cartneigh_iterator_init(&get_iterators(buffer)[i], buffer->base, &buffer->regions[i]);
        }
        call->iterator = passes_iterator ? get_iterators(buffer) : NULL;
    }
}

static void convert_regions(char *base, const cartneigh_region_t *regions, char *packed,
                            size_t bytes, bool is_pack)
{
    cartneigh_iterator_t iterator;
    cartneigh_iterator_init(&iterator, base, regions);
    if (is_pack) {
        cartneigh_iterator_pack(&iterator, packed, bytes);
    } else {
        cartneigh_iterator_unpack(&iterator, packed, bytes);
    }
}

/** Extend `run` by `next`, which has the same type, if both are on a device and are adjacent. */
static bool append_device_region(cartneigh_region_t *run, const cartneigh_region_t *next)
{
    const bool is_adjacent
        = run->is_on_device && next->is_on_device && next->count <= INT_MAX - run->count
          && next->offset == run->offset + run->count * cartneigh_datatype_get_extent(run->type);
    if (is_adjacent) {
        run->count += next->count;
        run->bytes += next->bytes;
    }
    return is_adjacent;
}

void cartneigh_staging_convert_buffer(const cartneigh_dense_buffer_t *buffer, char *packed,
                                      size_t bytes, bool is_pack)
{
    const cartneigh_region_t *next = buffer->regions;

    if (!next->is_on_device) {
        convert_regions(buffer->base, next, packed, bytes, is_pack);
        return;
    }
    /* Each device copy has a latency of microseconds, so adjacent blocks share one. */
    for (size_t offset = 0; offset < bytes;) {
        const bool is_skipped = next == buffer->skipped_region;
        cartneigh_region_t run = *next++;

        while (!is_skipped && offset + run.bytes < bytes && next != buffer->skipped_region
               && append_device_region(&run, next)) {
            next++;
        }
        if (!is_skipped) {
            convert_regions(buffer->base, &run, packed + offset,
                            min_size(run.bytes, bytes - offset), is_pack);
        }
        offset += run.bytes;
    }
}

void cartneigh_staging_unpack_vector(cartneigh_dense_call_t *call, char *packed, size_t bytes)
{
    const size_t capacity = call->cached->problem.bytes;

    if (NULL == call->output.regions) {
        cartneigh_copy(call->output.base, packed, min_size(bytes, capacity));
    } else {
        cartneigh_staging_convert_buffer(&call->output, packed, min_size(bytes, capacity), false);
    }
    call->super.is_truncated |= bytes > capacity;
}

/** Pack or unpack chunk `index` of each region of `buffer`. */
static void convert_chunk(const cartneigh_cached_plan_t *cached, cartneigh_dense_buffer_t *buffer,
                          size_t index, bool is_pack)
{
    char *data = get_chunk_data(buffer, index);
    for (int i = 0; i < buffer->iterator_count;
         data += get_max_chunk_bytes(cached, &buffer->regions[i++])) {
        const size_t chunk_bytes = get_chunk_bytes(cached, &buffer->regions[i]);
        const size_t bytes = index + 1 < cached->plan.chunk_count
                                 ? chunk_bytes
                                 : buffer->regions[i].bytes - index * chunk_bytes;
        if (is_pack) {
            cartneigh_iterator_pack(&get_iterators(buffer)[i], data, bytes);
        } else {
            cartneigh_iterator_unpack(&get_iterators(buffer)[i], data, bytes);
        }
    }
}

void cartneigh_staging_copy_own_block(cartneigh_dense_call_t *call)
{
    if (NULL != call->own_block.type) {
        cartneigh_region_copy(call->own_block_base, &call->own_block, call->mismatched_input_base,
                              &call->mismatched_input,
                              min_size(call->mismatched_input.bytes, call->own_block.bytes));
        call->super.is_truncated = call->mismatched_input.bytes > call->own_block.bytes;
    }
}

void cartneigh_staging_begin(cartneigh_dense_call_t *call, cartneigh_p2p_t *p2p)
{
    cartneigh_staging_copy_own_block(call);
    call->iterator = NULL;
    reserve_scratch(call, &call->input, p2p);
    reserve_scratch(call, &call->output, p2p);
    if (NULL != call->input.scratch.data && 0 == call->input.chunk_capacity) {
        cartneigh_staging_convert_buffer(&call->input, call->input.scratch.data, call->input.bytes,
                                         true);
    }
}

char *cartneigh_staging_prepare_chunk(cartneigh_dense_call_t *call,
                                      cartneigh_dense_buffer_t *buffer, size_t index)
{
    const cartneigh_cached_plan_t *cached = call->cached;
    if (NULL != call->iterator) {
        return NULL;
    }
    if (0 == buffer->chunk_capacity) {
        return buffer->scratch.data + index * cached->plan.chunk_stride;
    }
    if (buffer == &call->input) {
        convert_chunk(cached, buffer, index, true);
    }
    /* Programs address a chunk of this rank's own block by its offset in the whole block. */
    const bool is_own_block = buffer->regions == &buffer->single_region
                              && cartneigh_collective_has_blocks(cached->problem.collective);
    return (char *) ((uintptr_t) get_chunk_data(buffer, index)
                     - (is_own_block ? index * get_chunk_bytes(cached, buffer->regions) : 0));
}

void cartneigh_staging_finish_chunk(cartneigh_dense_call_t *call, size_t index, size_t max_bytes)
{
    cartneigh_dense_buffer_t *output = &call->output;
    const bool is_last = index + 1 == call->cached->plan.chunk_count;
    if (output->chunk_capacity > 0) {
        if (NULL == call->iterator) {
            convert_chunk(call->cached, output, index, false);
        }
    } else if (NULL != output->regions && is_last) {
        cartneigh_staging_convert_buffer(output, output->scratch.data,
                                         min_size(max_bytes, output->bytes), false);
    }
    for (int i = 0; is_last && i < 2; i++) {
        cartneigh_scratch_t *scratch = 0 == i ? &call->input.scratch : &output->scratch;
        cartneigh_scratch_trim(scratch);
        free(scratch->data);
    }
}
