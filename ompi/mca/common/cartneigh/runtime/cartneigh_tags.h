/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file Partitioning of the negative tag space, and allocation of our tags.
 *
 * Open MPI assigns every negative 32-bit tag to some component, and a PML with fewer bits makes
 * those ranges alias. So we repartition the N usable tags, and cartneigh_pml.c folds the other
 * components' tags into the first two ranges:
 *
 *     -1 down to about -0.84 N   the static tags, and the counter of the nonblocking collectives
 *     the next N / 32            coll/basic's neighbor tags and hcoll's, unless the PML has 32 bits
 *     the last N / 8             ours
 *
 * Our range is divided into tag sets, each exclusive to one call queue of a communicator. Neighbor
 * collectives, dense collectives and exchanges have separate sets.
 */

#ifndef CARTNEIGH_TAGS_H
#define CARTNEIGH_TAGS_H

#include "ompi_config.h"

#include "opal/class/opal_bitmap.h"

/* The tags per set. Each executor asserts that they suffice. */
enum {
    CARTNEIGH_NEIGHBOR_TAG_COUNT = 21,
    CARTNEIGH_EXCHANGE_TAG_COUNT = 24,
    /* The dense sets have as many as the PML permits, since each chunk in flight needs one. */
    CARTNEIGH_MIN_DENSE_TAG_COUNT = 4,
    CARTNEIGH_MAX_DENSE_TAG_COUNT = 1024,
    /* These fixed dense sets have more than the others. */
    CARTNEIGH_FIRST_WIDE_TAG_SET = 1,
    CARTNEIGH_WIDE_TAG_SET_COUNT = 2,
};

/** Tag sets below this index are never allocated; each executor gives them fixed uses. */
enum { CARTNEIGH_FIXED_TAG_SET_COUNT = 8 };

/** The same on all processes. Constant after cartneigh_tags_init(). */
typedef struct {
    int lowest_unfolded; /**< the last tag of the nonblocking collectives' range */
    int lowest_foreign;  /**< the last tag of the next range */
    int lowest_own;
    int set_count, exchange_set_count;
    int dense_count, wide_count; /**< see cartneigh_get_dense_tags() */
    bool has_32_bits;
} cartneigh_tag_ranges_t;

extern cartneigh_tag_ranges_t cartneigh_tag_ranges;

/** Set the ranges. Call this once the PML is selected. */
void cartneigh_tags_init(void);

/** The slow path of cartneigh_fold_foreign_tag(). */
int cartneigh_fold_low_tag(int tag);

/** @return The tag to pass to the PML for a `tag` of the user or of another component. */
static inline int cartneigh_fold_foreign_tag(int tag)
{
    return OPAL_LIKELY(tag >= cartneigh_tag_ranges.lowest_unfolded) ? tag
                                                                    : cartneigh_fold_low_tag(tag);
}

/** @return The lowest of the consecutive tags of the neighbor tag set `index`. */
static inline int cartneigh_get_neighbor_tag(int index)
{
    return cartneigh_tag_ranges.lowest_own
           + index * (CARTNEIGH_NEIGHBOR_TAG_COUNT + cartneigh_tag_ranges.dense_count + 1);
}

/** @return The lowest of the consecutive tags of the exchange tag set `index`. */
static inline int cartneigh_get_exchange_tag(int index)
{
    return cartneigh_tag_ranges.lowest_foreign - (index + 1) * CARTNEIGH_EXCHANGE_TAG_COUNT;
}

typedef struct {
    int first, count;
} cartneigh_tag_range_t;

/** @return A power of 2 of consecutive tags. The dense tag set `index` has those, and the next. */
static inline cartneigh_tag_range_t cartneigh_get_dense_tags(int index)
{
    const cartneigh_tag_ranges_t *ranges = &cartneigh_tag_ranges;
    const int wide_index = index - CARTNEIGH_FIRST_WIDE_TAG_SET;

    return wide_index >= 0 && wide_index < CARTNEIGH_WIDE_TAG_SET_COUNT
               ? (cartneigh_tag_range_t) {cartneigh_get_neighbor_tag(ranges->set_count)
                                              + wide_index * (ranges->wide_count + 1),
                                          ranges->wide_count}
               : (cartneigh_tag_range_t) {cartneigh_get_neighbor_tag(index)
                                              + CARTNEIGH_NEIGHBOR_TAG_COUNT,
                                          ranges->dense_count};
}

/**
 * Allocates the tag sets of one communicator's persistent requests. Initially zero.
 *
 * Ranks create requests in the same order, but free them at any time. So the sets are allocated in
 * ascending order. After the last one, a reduction finds the sets that some rank still uses, and
 * the next pass skips them.
 */
typedef struct {
    int set_count; /**< if 0, that of cartneigh_tag_ranges */
    int next_index;
    opal_bitmap_t *in_use;     /**< by this rank */
    uint64_t *in_use_globally; /**< bitmap of the sets in use at the last reduction, or NULL */
} cartneigh_tag_allocator_t;

/**
 * Replace `words` by their bitwise OR over all ranks that share the allocator. Blocking.
 *
 * @return An Open MPI error code.
 */
typedef int cartneigh_reduce_bits_fn_t(void *context, uint64_t *words, int word_count);

/**
 * Allocate a tag set. Collective over the ranks that `reduce_bits` spans, but communicates only
 * once in each pass over the sets. The caller must not hold cartneigh_progress_lock.
 *
 * @param context     Passed to `reduce_bits`.
 * @param[out] index  The same on all those ranks. Release it with cartneigh_tag_set_release().
 * @return OMPI_SUCCESS; OMPI_ERR_NOT_SUPPORTED, on all those ranks, if every set is in use; or a
 *         local error.
 */
int cartneigh_tag_set_acquire(cartneigh_tag_allocator_t *allocator,
                              cartneigh_reduce_bits_fn_t *reduce_bits, void *context, int *index);

/**
 * Release the tag set `index`, which no transfer may be using. Ignores a fixed set. Thread-safe;
 * does not communicate.
 */
void cartneigh_tag_set_release(cartneigh_tag_allocator_t *allocator, int index);

/** Free the allocator's memory. */
void cartneigh_tag_allocator_fini(cartneigh_tag_allocator_t *allocator);

#endif
