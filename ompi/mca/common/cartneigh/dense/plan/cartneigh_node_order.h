/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file An order of the nodes that balances the message sizes if their lines are unequal.
 *
 * Jocksch et al. (see cartneigh_cyclic_shift.h), section 2.2.3 and figure 6.
 *
 * Pair the smallest line with the largest, the second smallest with the second largest and so on,
 * and repeat with the pairs. If the count is odd, the smallest is deferred until the next iteration
 * with an odd count.
 *
 * Example: of the sizes 1 2 6 9 10 11 14, the first iteration defers 1 and forms (2 14), (6 11) and
 * (9 10). The second forms (1 9 10) and (2 14 6 11). The order of the nodes is 0 3 4 1 6 2 5.
 */

#ifndef CARTNEIGH_NODE_ORDER_H
#define CARTNEIGH_NODE_ORDER_H

#include <stddef.h>

/**
 * @param sizes the line size of each of `count` nodes
 * @param[out] order the `count` nodes, in their new order
 * @return false if allocation fails; `order` is then unchanged.
 */
bool cartneigh_order_nodes_by_pairing(const size_t *sizes, int count, int *order);

#endif
