/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_device_path.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_staging.h"

#include <sys/uio.h>

/**
 * The arguments of one advance. The state is in `chunk`, which has no program: `index` counts the
 * steps that are posted, `spill` holds `blocks`, and `work` holds the vector if it is staged.
 */
typedef struct {
    const cartneigh_dense_comm_t *dense_comm;
    cartneigh_dense_call_t *call;
    cartneigh_dense_buffer_t *buffer; /**< the user's buffer for the whole vector */
    cartneigh_chunk_t *chunk;
    struct iovec *blocks; /**< one for each rank; a bcast has only one */
    size_t bytes;
    bool is_bcast, is_staged;
} transfer_t;

bool cartneigh_device_path_accepts(const cartneigh_dense_buffer_t *buffer)
{
    const cartneigh_region_t *region = buffer->regions;

    for (size_t offset = 0; NULL != region && offset < buffer->bytes; offset += region++->bytes) {
        if (!region->is_on_device
            || !cartneigh_datatype_is_contiguous(region->type, (size_t) region->count)) {
            return false;
        }
    }
    return NULL != region;
}

static void post_send(const transfer_t *transfer, int block_index, int peer)
{
    const struct iovec *block = &transfer->blocks[block_index];
    const int *node_of_rank = transfer->dense_comm->nodes.node_of_rank;

    if (block->iov_len > 0) {
        cartneigh_p2p_send(&transfer->chunk->sends, block->iov_base, block->iov_len, MPI_BYTE, peer,
                           transfer->chunk->tag,
                           node_of_rank[peer] == node_of_rank[transfer->dense_comm->cluster.rank]);
    }
}

static void post_receive(const transfer_t *transfer, int block_index, int peer)
{
    const struct iovec *block = &transfer->blocks[block_index];

    if (block->iov_len > 0) {
        cartneigh_p2p_receive(&transfer->chunk->receives, block->iov_base, block->iov_len, MPI_BYTE,
                              peer, transfer->chunk->tag, -1);
    }
}

/** A binomial tree over the nodes or over the ranks of this node. Those are its members. */
typedef struct {
    bool is_internode;
    int member_count, root_member, own_member;
} tree_t;

/** @return The rank of the member that is `distance` after the root of `tree`, cyclically. */
static int get_tree_rank(const transfer_t *transfer, const tree_t *tree, int distance)
{
    const int member = (tree->root_member + distance) % tree->member_count;

    if (!tree->is_internode) {
        return transfer->dense_comm->local_group.local_ranks[member];
    }
    return 0 == distance ? transfer->call->cached->problem.root
                         : cartneigh_node_map_get_ranks(&transfer->dense_comm->nodes, member)[0];
}

/** Step 0 receives from the parent in `tree`, and step 1 sends to the children. */
static void post_tree_step(const transfer_t *transfer, const tree_t *tree, size_t step)
{
    const int distance
        = (tree->own_member - tree->root_member + tree->member_count) % tree->member_count;

    if (0 == step && distance > 0) {
        post_receive(transfer, 0, get_tree_rank(transfer, tree, distance & (distance - 1)));
    }
    for (int stride = 0 == distance ? 1 << 30 : (distance & -distance) / 2; 1 == step && stride > 0;
         stride /= 2) {
        if (stride < tree->member_count - distance) {
            post_send(transfer, 0, get_tree_rank(transfer, tree, distance + stride));
        }
    }
}

/** @return false if there is no such `step`. */
static bool post_bcast_step(const transfer_t *transfer, size_t step)
{
    const cartneigh_node_map_t *nodes = &transfer->dense_comm->nodes;
    const cartneigh_local_group_t *group = &transfer->dense_comm->local_group;
    const int root = transfer->call->cached->problem.root, root_node = nodes->node_of_rank[root];
    const int node = nodes->node_of_rank[transfer->dense_comm->cluster.rank];
    const int leader = node != root_node
                           ? 0
                           : cartneigh_search_by_key(group->local_ranks, group->local_rank_count,
                                                     sizeof(int), root);

    if (leader == group->local_rank) {
        post_tree_step(transfer, &(tree_t) {true, nodes->node_count, root_node, node}, step);
    }
    post_tree_step(transfer, &(tree_t) {false, group->local_rank_count, leader, group->local_rank},
                   step);
    return step < 2;
}

/**
 * On one node, all pairs exchange their blocks in one step. Otherwise the blocks go around a ring
 * that has the ranks of each node next to each other. @return false if there is no such `step`.
 */
static bool post_allgather_step(const transfer_t *transfer, size_t step)
{
    const cartneigh_node_map_t *nodes = &transfer->dense_comm->nodes;
    const int rank = transfer->dense_comm->cluster.rank, rank_count = nodes->rank_count;

    if (step >= (size_t) (1 == nodes->node_count ? 1 : rank_count - 1)) {
        return false;
    }
    if (1 == nodes->node_count) {
        for (int distance = 1; distance < rank_count; distance++) {
            const int source = (rank + rank_count - distance) % rank_count;
            post_receive(transfer, source, source);
            post_send(transfer, rank, (rank + distance) % rank_count);
        }
        return true;
    }
    const int index = rank_count + nodes->node_offsets[nodes->node_of_rank[rank]]
                      + transfer->dense_comm->local_group.local_rank;
    post_receive(transfer, nodes->ranks[(index - 1 - (int) step) % rank_count],
                 nodes->ranks[(index - 1) % rank_count]);
    post_send(transfer, nodes->ranks[(index - (int) step) % rank_count],
              nodes->ranks[(index + 1) % rank_count]);
    return true;
}

/**
 * Copy this rank's input to its `block`, unless it is there.
 *
 * @param region  The block's region in the user's buffer, or NULL if `block` is in host memory.
 */
static void copy_input(const transfer_t *transfer, const struct iovec *block,
                       const cartneigh_region_t *region)
{
    cartneigh_dense_call_t *call = transfer->call;
    const cartneigh_region_t host_region = {.bytes = block->iov_len};

    cartneigh_staging_copy_own_block(call);
    if (transfer->is_staged
        || !(transfer->is_bcast || call->cached->problem.in_place
             || (NULL != region && region == call->output.skipped_region))) {
        cartneigh_region_copy(NULL == region ? block->iov_base : transfer->buffer->base,
                              NULL == region ? &host_region : region, call->input.base,
                              NULL == call->input.regions ? &host_region : call->input.regions,
                              block->iov_len);
    }
}

/** Fill in the `block_count` blocks of `transfer`, and give this rank's block its data. */
static void prepare_blocks(const transfer_t *transfer, int block_count)
{
    const cartneigh_problem_t *problem = &transfer->call->cached->problem;
    const int rank = transfer->dense_comm->cluster.rank;
    const cartneigh_region_t *next_region = transfer->is_staged ? NULL : transfer->buffer->regions;
    char *base = transfer->is_staged ? transfer->chunk->work.data : transfer->buffer->base;
    ptrdiff_t packed_offset = 0;

    for (int i = 0; i < block_count; i++) {
        const size_t bytes
            = NULL != problem->sizes ? problem->sizes[i] : transfer->bytes / (size_t) block_count;
        const cartneigh_region_t *region = NULL != next_region && bytes > 0 ? next_region++ : NULL;
        const ptrdiff_t offset = NULL != region
                                     ? region->offset + cartneigh_datatype_get_true_lb(region->type)
                                 : NULL != problem->offsets ? problem->offsets[i]
                                                            : packed_offset;

        transfer->blocks[i]
            = (struct iovec) {(char *) ((uintptr_t) base + (uintptr_t) offset), bytes};
        packed_offset += (ptrdiff_t) bytes;
        if (rank == (transfer->is_bcast ? problem->root : i)) {
            copy_input(transfer, &transfer->blocks[i], region);
        }
    }
}

/** Give `transfer->call` its chunk. @return false if that cannot start yet, or allocation fails. */
static bool begin_transfer(cartneigh_dense_context_t *context, transfer_t *transfer)
{
    cartneigh_dense_call_t *call = transfer->call;
    const cartneigh_call_position_t *position = &call->position;
    const int block_count = transfer->is_bcast ? 1 : context->dense_comm->nodes.rank_count;

    if (!cartneigh_pipeline_has_room(position->pipeline, position->first_number, 0, SIZE_MAX)) {
        return false;
    }
    cartneigh_chunk_t *chunk = cartneigh_spares_take_chunk(context->spares, context->queue.comm);
    if (NULL == chunk) {
        context->queue.error = OMPI_ERR_OUT_OF_RESOURCE;
        return false;
    }
    call->first_chunk = transfer->chunk = chunk;
    call->super.is_truncated = false;
    chunk->next_chunk = NULL;
    chunk->index = 0;
    chunk->tag = cartneigh_pipeline_get_tag(position->pipeline, position->first_number);
    chunk->sends.mode = cartneigh_call_queue_select_send_mode(
        &context->queue, call->synchronizes ? 0 : transfer->bytes);
    transfer->blocks = (struct iovec *) cartneigh_p2p_reserve_scratch(
        &chunk->spill, (size_t) block_count * sizeof(struct iovec), &chunk->sends);
    if (transfer->is_staged) {
        (void) cartneigh_p2p_reserve_scratch(&chunk->work, transfer->bytes, &chunk->sends);
    }
    if (OMPI_SUCCESS != (context->queue.error = chunk->sends.error)) {
        return false;
    }
    prepare_blocks(transfer, block_count);
    return true;
}

static void finish_transfer(cartneigh_dense_context_t *context, const transfer_t *transfer)
{
    cartneigh_dense_call_t *call = transfer->call;
    cartneigh_chunk_t *chunk = transfer->chunk;

    if (transfer->is_staged && transfer->buffer == &call->output) {
        cartneigh_staging_unpack_vector(call, chunk->work.data, transfer->bytes);
    }
    call->super.is_truncated |= chunk->receives.is_truncated;
    chunk->receives.is_truncated = false;
    call->first_chunk = NULL;
    cartneigh_pipeline_finish_chunk(call->position.pipeline, call->position.first_number);
    context->exec.counts[CARTNEIGH_DENSE_DEVICE_PATH_CALLS]++;
    cartneigh_dense_context_recycle_chunk(context, chunk);
}

/** @return Whether all transfers of `p2p` are complete. Stores its error in the queue. */
static bool poll_transfers(cartneigh_dense_context_t *context, cartneigh_p2p_t *p2p)
{
    size_t unused;

    (void) cartneigh_p2p_poll(p2p, &unused);
    if (OMPI_SUCCESS != p2p->error) {
        context->queue.error = p2p->error;
    }
    return cartneigh_p2p_is_idle(p2p) && OMPI_SUCCESS == context->queue.error;
}

bool cartneigh_device_path_advance(cartneigh_dense_context_t *context, cartneigh_dense_call_t *call,
                                   size_t bytes, cartneigh_activity_t *activity)
{
    const cartneigh_problem_t *problem = &call->cached->problem;
    transfer_t transfer = {.dense_comm = context->dense_comm,
                           .call = call,
                           .chunk = call->first_chunk,
                           .bytes = bytes,
                           .is_bcast = CARTNEIGH_BCAST == problem->collective};

    transfer.buffer = transfer.is_bcast && problem->root == context->dense_comm->cluster.rank
                          ? &call->input
                          : &call->output;
    transfer.is_staged
        = bytes != problem->bytes
          || (NULL != transfer.buffer->regions && !cartneigh_device_path_accepts(transfer.buffer));
    if (!cartneigh_phases_admit_data(context, call, 0, 1, activity)
        || (NULL == transfer.chunk && !begin_transfer(context, &transfer))) {
        return false;
    }
    cartneigh_chunk_t *chunk = transfer.chunk;
    transfer.blocks = (struct iovec *) chunk->spill.data;
    while (
        poll_transfers(context, &chunk->receives)
        && (transfer.is_bcast ? post_bcast_step : post_allgather_step)(&transfer, chunk->index)) {
        chunk->index++;
        activity->event_count++;
    }
    if (!poll_transfers(context, &chunk->sends) || !cartneigh_p2p_is_idle(&chunk->receives)) {
        activity->awaits_pml = true;
        return false;
    }
    finish_transfer(context, &transfer);
    activity->event_count++;
    return true;
}
