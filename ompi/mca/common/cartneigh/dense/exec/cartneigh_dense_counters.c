/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_counters.h"

cartneigh_counter_set_t cartneigh_dense_counters = {
    .counter_count = CARTNEIGH_DENSE_COUNTER_COUNT,
    .labels = {
        [CARTNEIGH_DENSE_SHARED_MEMORY_MESSAGES]
        = {"messages_shared_memory", "Messages read from shared memory"},
        [CARTNEIGH_DENSE_MESSAGES] = {"messages", "Messages sent to other nodes"},
        [CARTNEIGH_DENSE_BYTES] = {"bytes", "Bytes sent to other nodes"},
        [CARTNEIGH_DENSE_NONTEMPORAL_BYTES]
        = {"bytes_bypassed", "Bytes written to shared memory with non-temporal stores"},
        [CARTNEIGH_DENSE_MAPPED_BYTES]
        = {"bytes_mapped", "Bytes that ranks of the node access in place in this rank's buffers"},
        [CARTNEIGH_DENSE_UNMAPPED_BYTES]
        = {"bytes_unmapped", "Bytes that were copied inside the node only because other ranks "
                             "cannot map this rank's buffer"},
        [CARTNEIGH_DENSE_PLANS] = {"plans", "Plan cache misses"},
        [CARTNEIGH_DENSE_FAST_PATH_CALLS]
        = {"calls_tiny", "Blocking calls that took the fast path for small messages"},
        [CARTNEIGH_DENSE_DEVICE_PATH_CALLS]
        = {"calls_device", "Calls that took the path for device buffers"},
        [CARTNEIGH_DENSE_FIRST_CALLS]
        = {"fallbacks_first_calls",
           "Messages received by point-to-point inside the node, before shared memory was set up"},
        [CARTNEIGH_DENSE_NO_SHARED_MEMORY]
        = {"fallbacks_no_shared_memory",
           "Messages received by point-to-point inside the node, for lack of shared memory"},
        [CARTNEIGH_DENSE_OVERRIDDEN]
        = {"fallbacks_user_choice",
           "Calls left to the fallback component because of a parameter or rule file"},
        [CARTNEIGH_DENSE_UNKNOWN_NODES]
        = {"fallbacks_unknown_nodes", "Reductions and barriers left to the fallback component, as "
                                      "the ranks' nodes are unknown"},
    }};

void cartneigh_dense_counters_register(const mca_base_component_t *component)
{
    cartneigh_counter_set_t *set = &cartneigh_dense_counters;

    /* No call runs with the first algorithm, "auto". */
    cartneigh_counter_set_register_calls(set, component, CARTNEIGH_DENSE_CALLS, "operation",
                                         cartneigh_collective_names, CARTNEIGH_COLLECTIVE_COUNT,
                                         false);
    cartneigh_counter_set_register_calls(set, component, CARTNEIGH_DENSE_ALGORITHM_CALLS + 1,
                                         "algorithm", cartneigh_dense_algorithm_names + 1,
                                         CARTNEIGH_DENSE_ALGORITHM_COUNT - 1, false);
    cartneigh_counter_set_register(set, component);
}
