/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/** @file The neighbor executor's use of tag sets, and of the tags in each. */

#ifndef CARTNEIGH_NEIGHBOR_TAGS_H
#define CARTNEIGH_NEIGHBOR_TAGS_H

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_schedule.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_call_queue.h"

/** Offsets in a tag set. Those below CARTNEIGH_PHASE_COUNT are for the messages of each phase. */
enum {
    CARTNEIGH_TAG_DIRECT_TRANSFER = CARTNEIGH_PHASE_COUNT,
    CARTNEIGH_TAG_CONTROL_HEADER,
    CARTNEIGH_TAG_CONTROL_PAYLOAD
};
static_assert(CARTNEIGH_TAG_CONTROL_PAYLOAD < (int) CARTNEIGH_NEIGHBOR_TAG_COUNT);

/** The tag set of an exchange has these too, as each of its contexts plans for itself. */
enum {
    CARTNEIGH_TAG_IN_PLACE = CARTNEIGH_TAG_CONTROL_PAYLOAD + 1,
    /** Added to the control tags of the deferred planning. */
    CARTNEIGH_EXCHANGE_SETUP_TAG_OFFSET = CARTNEIGH_TAG_IN_PLACE + 1 - CARTNEIGH_TAG_CONTROL_HEADER
};
static_assert(CARTNEIGH_EXCHANGE_SETUP_TAG_OFFSET + CARTNEIGH_TAG_CONTROL_PAYLOAD
              < CARTNEIGH_EXCHANGE_TAG_COUNT);

/** The fixed tag sets of a topology. */
enum {
    CARTNEIGH_TAG_SET_SCHEDULE_SETUP,
    CARTNEIGH_TAG_SET_TAG_AGREEMENT,

    /** The first shared context's set; add call_mode * CARTNEIGH_NEIGHBOR_KIND_COUNT + kind. */
    CARTNEIGH_TAG_SET_SHARED_CONTEXTS
};
static_assert(CARTNEIGH_TAG_SET_SHARED_CONTEXTS
                  + CARTNEIGH_PERSISTENT * CARTNEIGH_NEIGHBOR_KIND_COUNT
              <= CARTNEIGH_FIXED_TAG_SET_COUNT);

#endif
