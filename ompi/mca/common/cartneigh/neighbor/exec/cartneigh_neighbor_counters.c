/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"

cartneigh_counter_set_t cartneigh_neighbor_counters = {
    .counter_count = CARTNEIGH_NEIGHBOR_COUNTER_COUNT,
    .labels = {
        [CARTNEIGH_BLOCKS_SELF] = {"blocks_self", "Blocks copied to the rank itself"},
        [CARTNEIGH_BLOCKS_SHARED] = {"blocks_shared_memory", "Blocks sent through shared memory"},
        [CARTNEIGH_BLOCKS_MERGED] = {"blocks_merged", "Blocks sent in a message with others"},
        [CARTNEIGH_BLOCKS_DIRECT]
        = {"blocks_direct", "Blocks sent directly to their target through the PML"},
        [CARTNEIGH_MESSAGES] = {"messages", "Messages sent to other nodes"},
        [CARTNEIGH_MESSAGES_SAVED]
        = {"messages_saved", "Internode messages saved, relative to one message per edge"},
        [CARTNEIGH_MESSAGES_ADDED]
        = {"messages_added", "Internode messages added, relative to one message per edge"},
        [CARTNEIGH_BYTES] = {"bytes", "Bytes sent to other nodes"},
        [CARTNEIGH_BYTES_SAVED]
        = {"bytes_saved", "Internode bytes saved, relative to one message per edge"},
        [CARTNEIGH_BYTES_ADDED]
        = {"bytes_added", "Internode bytes added, relative to one message per edge"},
        [CARTNEIGH_BYTES_MAPPED]
        = {"bytes_mapped", "Bytes that ranks of the node access in place in this rank's buffers"},
        [CARTNEIGH_BYTES_UNMAPPED]
        = {"bytes_unmapped", "Bytes that were copied inside the node only because other ranks "
                             "cannot map this rank's buffer"},
        [CARTNEIGH_BYTES_BYPASSED]
        = {"bytes_bypassed", "Bytes written to shared memory with non-temporal stores"},
        [CARTNEIGH_BYTES_PULLED]
        = {"bytes_pulled",
           "Bytes copied directly from the buffer of a sender that was not polling"},
        [CARTNEIGH_BYTES_UNEXPECTED]
        = {"bytes_unexpected", "Bytes moved out of shared memory before their call asked for them"},
        [CARTNEIGH_FIRST_CALLS]
        = {"fallbacks_first_calls",
           "Blocks sent by point-to-point inside the node, before shared memory was set up"},
        [CARTNEIGH_NO_SHARED_MEMORY]
        = {"fallbacks_no_shared_memory",
           "Blocks sent by point-to-point inside the node, for lack of shared memory"},
        [CARTNEIGH_SINGLE_COPY]
        = {"fallbacks_single_copy",
           "Blocks sent by point-to-point inside the node, because of their size"},
        [CARTNEIGH_OPAQUE_BLOCKS]
        = {"fallbacks_opaque",
           "Blocks sent by point-to-point inside the node, as they are on a GPU or "
           "their type is deeply nested"},
        [CARTNEIGH_OVER_MERGE_LIMIT]
        = {"fallbacks_merge_limit", "Blocks that were too large for their merged route"},
        [CARTNEIGH_UNMATCHED_EDGES]
        = {"fallbacks_unmatched_edges",
           "Calls left to the fallback component, as only one end lists some edge"},
        [CARTNEIGH_SKIPPABLE_CALLS]
        = {"fallbacks_skippable_call", "Calls left to the fallback component, as an unpatched Open "
                                       "MPI may skip them on some ranks"},
    }};

void cartneigh_neighbor_counters_register(const mca_base_component_t *component)
{
    cartneigh_counter_set_t *set = &cartneigh_neighbor_counters;

    /* No call runs with the first algorithm, "auto". */
    cartneigh_counter_set_register_calls(set, component, CARTNEIGH_CALLS + 1, "algorithm",
                                         cartneigh_algorithm_names + 1,
                                         CARTNEIGH_ALGORITHM_COUNT - 1, false);
    cartneigh_counter_set_register(set, component);
}

cartneigh_counter_set_t cartneigh_exchange_counters
    = {.counter_count = CARTNEIGH_NEIGHBOR_COUNTER_COUNT + CARTNEIGH_EXCHANGE_COUNT,
       .name_prefix = "exchange_"};

void cartneigh_exchange_counters_register(const mca_base_component_t *component)
{
    cartneigh_counter_set_t *set = &cartneigh_exchange_counters;

    for (int counter = 0; counter <= CARTNEIGH_OVER_MERGE_LIMIT; counter++) {
        if (counter < CARTNEIGH_BYTES_BYPASSED || counter > CARTNEIGH_BYTES_UNEXPECTED) {
            set->labels[counter] = cartneigh_neighbor_counters.labels[counter];
        }
    }
    cartneigh_counter_set_register_calls(set, component, CARTNEIGH_NEIGHBOR_COUNTER_COUNT,
                                         "collective", cartneigh_exchange_names,
                                         CARTNEIGH_EXCHANGE_COUNT, false);
    for (int a = CARTNEIGH_ALGORITHM_AUTO + 1; a < CARTNEIGH_ALGORITHM_COUNT; a++) {
        if (cartneigh_algorithm_serves_exchanges((cartneigh_algorithm_t) a)) {
            cartneigh_counter_set_register_calls(set, component, CARTNEIGH_CALLS + a, "algorithm",
                                                 cartneigh_algorithm_names + a, 1, true);
        }
    }
    cartneigh_counter_set_register(set, component);
}
