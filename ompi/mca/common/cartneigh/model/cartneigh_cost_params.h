/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The inputs of the cost models. Each is an MCA parameter and a key of the tuning file, and
 * cartneigh-tune measures it. docs/tuning.md describes them.
 */

#ifndef CARTNEIGH_COST_PARAMS_H
#define CARTNEIGH_COST_PARAMS_H

#include "ompi/mca/common/cartneigh/model/cartneigh_quantity.h"

#include <limits.h>
#include <stddef.h>

/** Indices into cartneigh_cost_param_table and cartneigh_cost_params_t.values. */
enum {
    CARTNEIGH_NETWORK_MESSAGE_COST,
    CARTNEIGH_NETWORK_BYTE_COST,
    CARTNEIGH_NETWORK_LATENCY,
    CARTNEIGH_LINK_BYTE_COST,
    CARTNEIGH_PORT_CONTENTION,
    CARTNEIGH_EAGER_LIMIT,
    CARTNEIGH_NODE_MESSAGE_COST,
    CARTNEIGH_COPY_BYTE_COST,
    CARTNEIGH_SINGLE_COPY_MIN,
    CARTNEIGH_COST_PARAM_COUNT
};

/** The value of a size threshold that is disabled: "off" as text. */
enum { CARTNEIGH_SIZE_OFF = INT_MAX };

typedef struct {
    const char *name, *help;
    cartneigh_quantity_kind_t kind;
    int tcp_default, rdma_default;
} cartneigh_cost_param_info_t;

extern const cartneigh_cost_param_info_t cartneigh_cost_param_table[CARTNEIGH_COST_PARAM_COUNT];

/** The parameters as the user gives them: times in picoseconds, and 0 where unset. */
typedef struct {
    int values[CARTNEIGH_COST_PARAM_COUNT];
} cartneigh_cost_params_t;

/** The parameters as the models use them: times in nanoseconds, of sender plus receiver. */
typedef struct {
    double network_message, network_byte;
    double network_latency; /**< time in flight, in addition to `network_message` */
    double link_byte;       /**< the part of `network_byte` on the link that a node's ranks share */
    double contention;      /**< relative increase of `network_byte` per additional port */
    double node_message;
    double copy_byte;
    size_t eager_bytes; /**< longer messages use a rendezvous that is worth avoiding; 0 if off */
    size_t single_copy_min; /**< intranode blocks of at least this many bytes go through the PML */
} cartneigh_costs_t;

/**
 * Parse `text`, from an MCA parameter or the command line, as a value of the cost `index`. Besides
 * the syntax of cartneigh_quantity_parse(), any cost takes that of cartneigh_parse_int(), as all of
 * Open MPI's integer parameters do.
 * @return false if it is malformed or negative; `*value` is then undefined.
 */
bool cartneigh_cost_param_parse(int index, const char *text, int *value);

/** Copy from `fallback` each value that is unset in `params`. */
void cartneigh_cost_params_merge(cartneigh_cost_params_t *params,
                                 const cartneigh_cost_params_t *fallback);

/** Convert `params` to costs. Unset values get the TCP defaults if `tcp`, else the RDMA ones. */
cartneigh_costs_t cartneigh_cost_params_get_costs(const cartneigh_cost_params_t *params, bool tcp);

/** @return the part of `costs->network_byte` that the ranks of a node can spend concurrently. */
static inline double cartneigh_costs_get_rank_byte_cost(const cartneigh_costs_t *costs)
{
    return costs->network_byte > costs->link_byte ? costs->network_byte - costs->link_byte : 0;
}

/**
 * Parse `text` as a decimal int with an optional binary suffix k, m or g, and surrounding white
 * space.
 * @return false if it is malformed or out of range; `*value` is then undefined.
 */
bool cartneigh_parse_int(const char *text, int *value);

#endif
