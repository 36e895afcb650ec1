/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_reduce.h"

bool cartneigh_neighbor_reduce_bind(cartneigh_neighbor_reduce_t *reduction,
                                    cartneigh_user_buffer_t *receive,
                                    const cartneigh_neighbor_arguments_t *arguments)
{
    const cartneigh_adjacency_list_t *neighbors = receive->neighbors;
    const size_t degree = (size_t) neighbors->degree,
                 table_bytes = (degree * sizeof(char *) + 63) / 64 * 64;

    reduction->base = (char *) arguments->base;
    reduction->result
        = cartneigh_region_describe(reduction->base, 0, arguments->count, arguments->type);
    const size_t bytes = reduction->result.bytes;
    char *memory = cartneigh_scratch_reserve(&reduction->scratch, table_bytes + degree * bytes);
    if (NULL == memory) {
        return false;
    }
    char **blocks = (char **) memset(memory, 0, table_bytes);
    for (int edge = 0; edge < neighbors->edge_count; edge++) {
        blocks[neighbors->block_indices[edge]]
            = memory + table_bytes + (size_t) neighbors->block_indices[edge] * bytes;
    }
    reduction->source_count = 0;
    for (size_t i = 0; i < degree; i++) {
        blocks[reduction->source_count] = blocks[i];
        reduction->source_count += NULL != blocks[i];
    }
    cartneigh_user_buffer_bind(
        receive, &(const cartneigh_neighbor_arguments_t) {.base = memory + table_bytes,
                                                          .count = (cartneigh_count_t) bytes,
                                                          .type = MPI_BYTE,
                                                          .is_host_memory = true});
    reduction->reducer = (cartneigh_reducer_t) {arguments->op, arguments->type};
    cartneigh_reducer_retain(&reduction->reducer);
    return true;
}

bool cartneigh_neighbor_reduce_apply(const cartneigh_neighbor_reduce_t *reduction)
{
    char *const *blocks = (char *const *) reduction->scratch.data;
    const size_t bytes = reduction->result.bytes;
    if (0 == reduction->source_count || 0 == bytes) {
        return true;
    }
    /* Reduce packed data for every layout, so that the result is bitwise independent of it. */
    char *last_block = blocks[reduction->source_count - 1];
    if (reduction->source_count > 1
        && !cartneigh_reduce(&reduction->reducer, last_block, blocks, reduction->source_count,
                             bytes, true)) {
        return false;
    }
    cartneigh_iterator_t iterator;
    cartneigh_iterator_init(&iterator, reduction->base, &reduction->result);
    cartneigh_iterator_unpack(&iterator, last_block, bytes);
    return true;
}

void cartneigh_neighbor_reduce_unbind(cartneigh_neighbor_reduce_t *reduction)
{
    if (NULL != reduction->reducer.op) {
        cartneigh_reducer_release(&reduction->reducer);
    }
}
