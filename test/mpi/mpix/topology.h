/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Communicators of six ranks with every kind of topology, and their edges. */

#ifndef TOPOLOGY_H
#define TOPOLOGY_H

#include "check.h"

#define MAX_DEGREE 16

enum topology_kind {
    CART,
    CART_NONPERIODIC,
    GRAPH,
    DIST_GRAPH,
    STENCIL,
    STENCIL_NONPERIODIC,
    STENCIL_DUP,
    TOPOLOGY_KINDS
};

extern const char *const topology_names[TOPOLOGY_KINDS];

/* An edge has the same ID at both ends, which distinguishes multi-edges. */
struct edges {
    int count, ranks[MAX_DEGREE], edge_ids[MAX_DEGREE];
};

struct topology {
    MPI_Comm comm;
    int rank;
    struct edges in, out;
};

/* The communicator's name is test_name. The caller frees it. */
struct topology create_topology(enum topology_kind topology_kind);

#endif
