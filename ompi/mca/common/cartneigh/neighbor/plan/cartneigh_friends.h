/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The bounds on the planning work of the `friends` algorithm. */

#ifndef CARTNEIGH_FRIENDS_H
#define CARTNEIGH_FRIENDS_H

enum {
    /**
     * A target is common to two of its sources only if they are at most this far apart in its
     * sorted list of sources. So a round's work is linear in the degree, and not quadratic.
     */
    CARTNEIGH_FRIENDS_WINDOW = 16,

    /** The rounds end earlier once no two ranks are friends. */
    CARTNEIGH_FRIENDS_MAX_ROUNDS = 64
};

#endif
