/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Maps irregular graphs with the TreeMatch library in Open MPI's source tree.
 *
 * topo/treematch itself is not called. It binds unbound processes, ignores unweighted graphs,
 * declines oversubscribed nodes, and assumes that all nodes have as many ranks as cores.
 */

#ifndef CARTNEIGH_TREEMATCH_H
#define CARTNEIGH_TREEMATCH_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/mapping/cartneigh_graph_mapping.h"

/** TreeMatch needs a dense matrix of doubles, and exits if an allocation fails. */
enum { CARTNEIGH_MAX_TREEMATCH_RANKS = 4096 };

/**
 * A cartneigh_graph_mapper_fn_t. `graph` must have at least two ranks. Thread-safe. Has no result
 * if the library is not linked, `graph` has more than CARTNEIGH_MAX_TREEMATCH_RANKS ranks, or the
 * matrix cannot be allocated.
 */
bool cartneigh_map_with_treematch(const cartneigh_weighted_graph_t *graph,
                                  const cartneigh_hw_layout_t *layout, int *cells);

#endif
