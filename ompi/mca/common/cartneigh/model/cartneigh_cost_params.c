/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/model/cartneigh_cost_params.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const cartneigh_cost_param_info_t cartneigh_cost_param_table[CARTNEIGH_COST_PARAM_COUNT] = {
    [CARTNEIGH_NETWORK_MESSAGE_COST]
    = {"network_message_cost", "Picoseconds of processor time per message between nodes",
       CARTNEIGH_PICOSECONDS, 12000000, 500000},
    [CARTNEIGH_NETWORK_BYTE_COST]
    = {"network_byte_cost", "Picoseconds per byte that one rank sends to another node",
       CARTNEIGH_PICOSECONDS, 400, 80},
    [CARTNEIGH_NETWORK_LATENCY]
    = {"network_latency", "Picoseconds that a message between nodes is in flight",
       CARTNEIGH_PICOSECONDS, 5000000, 1200000},
    [CARTNEIGH_LINK_BYTE_COST]
    = {"link_byte_cost", "Picoseconds per byte on a node's link, which its ranks share",
       CARTNEIGH_PICOSECONDS, 1, 80},
    [CARTNEIGH_PORT_CONTENTION]
    = {"port_contention",
       "Thousandths that each additional message in a step adds to the cost of a byte",
       CARTNEIGH_THOUSANDTHS, 20, 20},
    [CARTNEIGH_EAGER_LIMIT]
    = {"eager_limit",
       "Maximum size in bytes of a message between nodes that needs no rendezvous. Dense "
       "collectives split longer messages into segments of this size",
       CARTNEIGH_BYTES_OR_OFF, 63 * 1024, CARTNEIGH_SIZE_OFF},
    [CARTNEIGH_NODE_MESSAGE_COST] = {"node_message_cost", "Picoseconds per message inside a node",
                                     CARTNEIGH_PICOSECONDS, 150000, 150000},
    [CARTNEIGH_COPY_BYTE_COST]
    = {"copy_byte_cost", "Picoseconds to copy a byte", CARTNEIGH_PICOSECONDS, 80, 80},
    /*
     * Lower values were measured. On 2 ranks they did not reach the target speed-up at 4 KiB or 256
     * KiB. On oversubscribed nodes, 64k raised that of a 128 KiB star from 0.96-1.2 to 1.1-1.2.
     */
    [CARTNEIGH_SINGLE_COPY_MIN]
    = {"single_copy_min",
       "Contiguous neighbor blocks of at least this many bytes go through the point-to-point "
       "layer inside a node, which copies them once where the system allows it",
       CARTNEIGH_BYTES_OR_OFF, 4 << 20, 4 << 20},
};

bool cartneigh_cost_param_parse(int index, const char *text, int *value)
{
    return cartneigh_quantity_parse(cartneigh_cost_param_table[index].kind, text, value)
           || (cartneigh_parse_int(text, value) && *value >= 0);
}

void cartneigh_cost_params_merge(cartneigh_cost_params_t *params,
                                 const cartneigh_cost_params_t *fallback)
{
    for (int index = 0; index < CARTNEIGH_COST_PARAM_COUNT; index++) {
        params->values[index]
            = 0 != params->values[index] ? params->values[index] : fallback->values[index];
    }
}

cartneigh_costs_t cartneigh_cost_params_get_costs(const cartneigh_cost_params_t *params, bool tcp)
{
    int values[CARTNEIGH_COST_PARAM_COUNT];
    for (int index = 0; index < CARTNEIGH_COST_PARAM_COUNT; index++) {
        const cartneigh_cost_param_info_t *info = &cartneigh_cost_param_table[index];
        values[index] = 0 != params->values[index] ? params->values[index]
                        : tcp                      ? info->tcp_default
                                                   : info->rdma_default;
    }
    return (cartneigh_costs_t) {.network_message = values[CARTNEIGH_NETWORK_MESSAGE_COST] / 1000.0,
                                .network_byte = values[CARTNEIGH_NETWORK_BYTE_COST] / 1000.0,
                                .network_latency = values[CARTNEIGH_NETWORK_LATENCY] / 1000.0,
                                .link_byte = values[CARTNEIGH_LINK_BYTE_COST] / 1000.0,
                                .contention = values[CARTNEIGH_PORT_CONTENTION] / 1000.0,
                                .node_message = values[CARTNEIGH_NODE_MESSAGE_COST] / 1000.0,
                                .copy_byte = values[CARTNEIGH_COPY_BYTE_COST] / 1000.0,
                                .eager_bytes = CARTNEIGH_SIZE_OFF == values[CARTNEIGH_EAGER_LIMIT]
                                                   ? 0
                                                   : (size_t) values[CARTNEIGH_EAGER_LIMIT],
                                .single_copy_min = (size_t) values[CARTNEIGH_SINGLE_COPY_MIN]};
}

bool cartneigh_parse_int(const char *text, int *value)
{
    static const char suffixes[] = "kmg";
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || number < INT_MIN || number > INT_MAX) {
        return false;
    }
    const char *suffix = '\0' == *end ? NULL : strchr(suffixes, tolower((unsigned char) *end));
    if (NULL != suffix) {
        number *= 1LL << (10 * (1 + suffix - suffixes));
        end++;
    }
    while (isspace((unsigned char) *end)) {
        end++;
    }
    *value = (int) number;
    return '\0' == *end && number >= INT_MIN && number <= INT_MAX;
}
