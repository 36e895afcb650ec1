/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Converts a call's arguments to a planning problem and two buffer descriptions. */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_call.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_user_op.h"

static inline void set_contiguous(cartneigh_dense_buffer_t *buffer, const void *address)
{
    buffer->base = (char *) address;
    buffer->regions = NULL;
}

static inline void set_regions(cartneigh_dense_buffer_t *buffer, const void *base,
                               const cartneigh_region_t *regions, size_t bytes, int iterator_count)
{
    buffer->base = (char *) base;
    buffer->regions = regions;
    buffer->skipped_region = NULL;
    buffer->bytes = bytes;
    buffer->iterator_count = iterator_count;
}

static inline void set_region(cartneigh_dense_buffer_t *buffer, const void *base,
                              cartneigh_region_t region)
{
    if (CARTNEIGH_LAYOUT_CONTIGUOUS == region.layout) {
        set_contiguous(buffer, (const char *) base + region.offset);
    } else {
        buffer->single_region = region;
        set_regions(buffer, base, &buffer->single_region, region.bytes,
                    CARTNEIGH_LAYOUT_STRIDED == region.layout);
    }
}

void cartneigh_dense_call_init(cartneigh_dense_call_t *call, cartneigh_cached_plan_t *cached,
                               void *input, void *output)
{
    call->cached = cached;
    call->reducer = (cartneigh_reducer_t) {};
    call->synchronizes = call->super.is_truncated = false;
    call->max_bytes = call->received_bytes = SIZE_MAX;
    call->started_chunk_count = call->completed_chunk_count = 0;
    call->read_chunks_end = 0;
    call->position.pipeline = NULL;
    call->iterator = NULL;
    call->first_chunk = NULL;
    call->phases = NULL;
    call->own_block.type = NULL;
    call->block_regions = NULL;
    set_contiguous(&call->input, input);
    set_contiguous(&call->output, output);
}

static inline void describe_vector(cartneigh_dense_call_t *call,
                                   const cartneigh_dense_arguments_t *arguments, int rank,
                                   cartneigh_problem_t *problem)
{
    const cartneigh_collective_traits_t *traits
        = cartneigh_collective_get_traits(arguments->collective);
    const bool is_root = rank == arguments->root;
    const bool has_input = cartneigh_rank_set_contains(traits->input_ranks, is_root);
    const void *send = MPI_IN_PLACE == arguments->send ? arguments->receive : arguments->send;
    problem->bytes = (size_t) arguments->count * cartneigh_datatype_get_size(arguments->type);
    cartneigh_region_t region;
    if (has_input) {
        region = cartneigh_region_describe(send, 0, arguments->count, arguments->type);
        set_region(&call->input, send, region);
    }
    if (cartneigh_rank_set_contains(traits->output_ranks, is_root)) {
        if (!has_input || send != arguments->receive) {
            region = cartneigh_region_describe(arguments->receive, 0, arguments->count,
                                               arguments->type);
        }
        set_region(&call->output, arguments->receive, region);
        /* Communicator creation passes one buffer as both. */
        problem->in_place = has_input && send == arguments->receive;
    }
}

static cartneigh_count_t get_block_count(const cartneigh_dense_arguments_t *arguments, int rank)
{
    return !cartneigh_count_array_exists(arguments->counts)
               ? arguments->count
               : cartneigh_count_array_get(arguments->counts, rank);
}

/** @param is_on_device  The kind of the buffer at `base`; ignored if `needs_query`. */
static inline cartneigh_region_t describe_block(const void *base, ptrdiff_t offset,
                                                cartneigh_count_t count, ompi_datatype_t *type,
                                                bool needs_query, bool is_on_device)
{
    return needs_query ? cartneigh_region_describe(base, offset, count, type)
                       : cartneigh_region_make(offset, count, type, is_on_device);
}

/**
 * Describe the `buffer` at `base` that holds every rank's block.
 *
 * @param[out] own_block  This rank's block in `buffer`.
 * @return false if allocation fails.
 */
static bool describe_all_blocks(cartneigh_dense_call_t *call, cartneigh_dense_buffer_t *buffer,
                                const void *base, const cartneigh_dense_arguments_t *arguments,
                                const cartneigh_cluster_t *cluster, cartneigh_problem_t *problem,
                                cartneigh_scratch_t *block_arrays, cartneigh_region_t *own_block)
{
    const int rank_count = cluster->nodes->rank_count;
    const ompi_datatype_t *type = arguments->type;
    const ptrdiff_t extent = cartneigh_datatype_get_extent(type);

    ptrdiff_t first_offset = 0;
    problem->bytes
        = (size_t) rank_count * (size_t) arguments->count * cartneigh_datatype_get_size(type);
    ptrdiff_t own_offset = (ptrdiff_t) cluster->rank * arguments->count * extent;
    if (cartneigh_count_array_exists(arguments->counts)) {
        size_t *sizes = (size_t *) cartneigh_scratch_reserve(
            block_arrays, (size_t) rank_count * (sizeof(size_t) + sizeof(ptrdiff_t)));
        if (NULL == sizes) {
            return false;
        }
        ptrdiff_t *offsets = (ptrdiff_t *) (sizes + rank_count), next_displacement = 0;
        for (int rank = 0; rank < rank_count;
             next_displacement += cartneigh_count_array_get(arguments->counts, rank++)) {
            sizes[rank] = (size_t) cartneigh_count_array_get(arguments->counts, rank)
                          * cartneigh_datatype_get_size(type);
            offsets[rank] = (!cartneigh_count_array_exists(arguments->displacements)
                                 ? next_displacement
                                 : cartneigh_count_array_get(arguments->displacements, rank))
                            * extent;
            first_offset = 0 == problem->bytes ? offsets[rank] : first_offset;
            problem->bytes += sizes[rank];
            call->synchronizes &= sizes[rank] > 0;
        }
        problem->sizes = sizes;
        problem->offsets = offsets;
        own_offset = offsets[cluster->rank];
    }
    /* Only blocks relative to MPI_BOTTOM may be in different allocations. */
    const bool is_scattered = cartneigh_settings.has_device_memory && MPI_BOTTOM == base;
    const bool is_on_device = problem->bytes > 0 && !is_scattered
                              && cartneigh_is_device_element(base, first_offset, type);
    *own_block = describe_block(base, own_offset, get_block_count(arguments, cluster->rank),
                                arguments->type, is_scattered, is_on_device);
    if (0 == problem->bytes
        || (!cartneigh_datatype_has_gaps(type) && !is_scattered && !is_on_device)) {
        set_contiguous(buffer, (const void *) ((uintptr_t) base
                                               + (uintptr_t) cartneigh_datatype_get_true_lb(type)));
        return true;
    }
    call->block_regions = malloc((size_t) rank_count * sizeof(cartneigh_region_t));
    int region_count = 0;
    problem->is_staged_by_chunk = true;
    for (int rank = 0; NULL != call->block_regions && rank < rank_count; rank++) {
        call->block_regions[region_count] = describe_block(
            base,
            !cartneigh_count_array_exists(arguments->counts) ? rank * extent * arguments->count
                                                             : problem->offsets[rank],
            get_block_count(arguments, rank), arguments->type, is_scattered, is_on_device);
        problem->is_staged_by_chunk
            &= CARTNEIGH_LAYOUT_OPAQUE != call->block_regions[region_count].layout;
        region_count += call->block_regions[region_count].bytes > 0;
    }
    problem->offsets = NULL;
    set_regions(buffer, base, call->block_regions, problem->bytes,
                problem->is_staged_by_chunk ? region_count : 0);
    return NULL != call->block_regions;
}

static void describe_gather_input(cartneigh_dense_call_t *call,
                                  const cartneigh_dense_arguments_t *arguments,
                                  cartneigh_region_t own_block, cartneigh_problem_t *problem)
{
    if (MPI_IN_PLACE != arguments->send) {
        call->mismatched_input = cartneigh_region_describe(
            arguments->send, 0, arguments->send_count, arguments->send_type);
        /* MPI forbids this, but stock copies the input before another block overwrites it. */
        const bool is_in_other_block = arguments->send == arguments->receive
                                       && MPI_BOTTOM != arguments->send
                                       && call->mismatched_input.offset != own_block.offset;
        if (call->mismatched_input.bytes == own_block.bytes && !is_in_other_block
            && !(call->mismatched_input.is_on_device && own_block.is_on_device)) {
            set_region(&call->input, arguments->send, call->mismatched_input);
            return;
        }
        call->mismatched_input_base = (char *) arguments->send;
        call->own_block_base = arguments->receive;
        call->own_block = own_block;
    }
    if (own_block.is_on_device) {
        call->output.skipped_region = call->output.regions;
        while (call->output.skipped_region->offset != own_block.offset) {
            call->output.skipped_region++;
        }
    }
    problem->in_place = NULL == call->output.regions;
    set_region(&call->input, arguments->receive, own_block);
}

/** Describe both buffers of a collective with blocks. @return false if allocation fails. */
static bool describe_blocks(cartneigh_dense_call_t *call,
                            const cartneigh_dense_arguments_t *arguments,
                            const cartneigh_cluster_t *cluster, cartneigh_problem_t *problem,
                            cartneigh_scratch_t *block_arrays)
{
    const cartneigh_count_t count = get_block_count(arguments, cluster->rank);
    const bool in_place = MPI_IN_PLACE == arguments->send || arguments->send == arguments->receive;
    cartneigh_region_t own_block;
    if (cartneigh_collective_gathers(arguments->collective)) {
        if (!describe_all_blocks(call, &call->output, arguments->receive, arguments, cluster,
                                 problem, block_arrays, &own_block)) {
            return false;
        }
        describe_gather_input(call, arguments, own_block, problem);
        return true;
    }
    if (!describe_all_blocks(call, &call->input, in_place ? arguments->receive : arguments->send,
                             arguments, cluster, problem, block_arrays, &own_block)) {
        return false;
    }
    call->output.single_region = describe_block(arguments->receive, 0, count, arguments->type,
                                                !in_place, own_block.is_on_device);
    if (in_place) {
        /* Stage the whole result: it overwrites input that later chunks still need. */
        set_regions(&call->output, arguments->receive, &call->output.single_region,
                    call->output.single_region.bytes, 0);
    } else {
        set_region(&call->output, arguments->receive, call->output.single_region);
    }
    return true;
}

static inline cartneigh_ordering_t get_ordering(ompi_op_t *op, const ompi_datatype_t *type)
{
    if (!ompi_op_is_intrinsic(op)) {
        return ompi_op_is_commute(op) ? CARTNEIGH_CONSISTENT_ORDER : CARTNEIGH_RANK_ORDER;
    }
    return cartneigh_op_is_exact(op, type) ? CARTNEIGH_ANY_ORDER : CARTNEIGH_CONSISTENT_ORDER;
}

bool cartneigh_dense_call_bind(cartneigh_dense_call_t *call,
                               const cartneigh_dense_arguments_t *arguments,
                               cartneigh_plan_cache_t *plan_cache,
                               const cartneigh_cluster_t *cluster,
                               cartneigh_scratch_t *block_arrays, bool is_blocking,
                               bool lacks_shared_memory)
{
    cartneigh_problem_t problem = {.collective = arguments->collective,
                                   .root = arguments->root,
                                   .lacks_shared_memory = lacks_shared_memory,
                                   .unit_bytes = 1};
    cartneigh_dense_call_init(call, NULL, NULL, NULL);
    call->synchronizes = cartneigh_collective_get_traits(problem.collective)->synchronizes;
    if (NULL != arguments->op) {
        call->reducer = (cartneigh_reducer_t) {arguments->op, arguments->type};
        problem.ordering = get_ordering(arguments->op, arguments->type);
        problem.unit_bytes = cartneigh_datatype_get_size(arguments->type);
    }
    if (!cartneigh_collective_has_payload(problem.collective)) {
        problem.bytes = CARTNEIGH_TOKEN_BYTES;
    } else if (!cartneigh_collective_has_blocks(problem.collective)) {
        describe_vector(call, arguments, cluster->rank, &problem);
    } else if (!describe_blocks(call, arguments, cluster, &problem, block_arrays)) {
        return false;
    }
    if (OPAL_UNLIKELY(NULL != arguments->op && !ompi_op_is_intrinsic(arguments->op))
        && problem.bytes > 0) {
        problem.splitting = cartneigh_get_user_op_splitting(&problem, cluster->nodes, is_blocking);
    }
    call->cached = cartneigh_plan_cache_get(plan_cache, cluster, &problem);
    if (NULL == call->cached) {
        free(call->block_regions);
    }
    return NULL != call->cached;
}
