/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "opal/util/minmax.h"

#include <assert.h>

/* MAX_SET_COUNT bounds an allocator's bitmaps to 32 KiB each. */
enum { MAX_SET_COUNT = 1 << 18, BITS_PER_WORD = 64 };

cartneigh_tag_ranges_t cartneigh_tag_ranges;
static opal_mutex_t lock = OPAL_MUTEX_STATIC_INIT; /**< guards every allocator's `in_use` */

void cartneigh_tags_init(void)
{
    const int negative_count = cartneigh_get_negative_tag_count();
    const int usable_count = opal_min(negative_count, -MCA_COLL_BASE_TAG_NONBLOCKING_END);
    const int own_count = usable_count / 8;
    const int dense_count = own_count >= 1 << 26   ? 256
                            : own_count >= 1 << 19 ? 32
                                                   : CARTNEIGH_MIN_DENSE_TAG_COUNT;
    const int wide_count = own_count >= 1 << 19 ? CARTNEIGH_MAX_DENSE_TAG_COUNT : 64;
    const int exchange_count = own_count / 8;

    cartneigh_tag_ranges = (cartneigh_tag_ranges_t) {
        .lowest_unfolded = -usable_count + own_count + usable_count / 32,
        .lowest_foreign = -usable_count + own_count,
        .lowest_own = -usable_count,
        .set_count
        = opal_min((own_count - exchange_count - CARTNEIGH_WIDE_TAG_SET_COUNT * (wide_count + 1))
                       / (CARTNEIGH_NEIGHBOR_TAG_COUNT + dense_count + 1),
                   (int) MAX_SET_COUNT),
        .exchange_set_count
        = opal_min(exchange_count / CARTNEIGH_EXCHANGE_TAG_COUNT, (int) MAX_SET_COUNT),
        .dense_count = dense_count,
        .wide_count = wide_count,
        .has_32_bits = INT_MAX == negative_count};
}

int cartneigh_fold_low_tag(int tag)
{
    const cartneigh_tag_ranges_t *ranges = &cartneigh_tag_ranges;
    const int first_tag = MCA_COLL_BASE_TAG_NONBLOCKING_BASE;

    if (tag >= MCA_COLL_BASE_TAG_NONBLOCKING_END) {
        return first_tag - (first_tag - tag) % (first_tag - ranges->lowest_unfolded + 1);
    }
    if (ranges->has_32_bits) {
        return tag;
    }
    return ranges->lowest_unfolded - 1
           - (MCA_COLL_BASE_TAG_NEIGHBOR_BASE - tag)
                 % (ranges->lowest_unfolded - ranges->lowest_foreign);
}

static int get_set_count(const cartneigh_tag_allocator_t *allocator)
{
    return 0 != allocator->set_count ? allocator->set_count : cartneigh_tag_ranges.set_count;
}

/** Collective: find the sets that any rank uses, and restart the allocation at the first set. */
static int reduce_used_sets(cartneigh_tag_allocator_t *allocator,
                            cartneigh_reduce_bits_fn_t *reduce_bits, void *context)
{
    const int word_count = (get_set_count(allocator) + BITS_PER_WORD - 1) / BITS_PER_WORD;

    free(allocator->in_use_globally);
    allocator->in_use_globally = calloc((size_t) word_count, sizeof(uint64_t));
    if (NULL == allocator->in_use_globally) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OPAL_THREAD_LOCK(&lock);
    memcpy(allocator->in_use_globally, allocator->in_use->bitmap,
           (size_t) opal_min(allocator->in_use->array_size, word_count) * sizeof(uint64_t));
    OPAL_THREAD_UNLOCK(&lock);

    const int rc = reduce_bits(context, allocator->in_use_globally, word_count);
    if (OMPI_SUCCESS == rc) {
        allocator->next_index = CARTNEIGH_FIXED_TAG_SET_COUNT;
    }
    return rc;
}

/** Advance `next_index` to a set that no rank uses. @return false if this pass has none left. */
static bool find_free_set(cartneigh_tag_allocator_t *allocator)
{
    int index = opal_max(allocator->next_index, (int) CARTNEIGH_FIXED_TAG_SET_COUNT);

    while (
        index < get_set_count(allocator) && NULL != allocator->in_use_globally
        && 0 != (allocator->in_use_globally[index / BITS_PER_WORD] >> index % BITS_PER_WORD & 1)) {
        index++;
    }
    allocator->next_index = index;
    return index < get_set_count(allocator);
}

static int mark_in_use(cartneigh_tag_allocator_t *allocator, int index)
{
    if (NULL == allocator->in_use && NULL == (allocator->in_use = OBJ_NEW(opal_bitmap_t))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OPAL_THREAD_LOCK(&lock);
    const int rc = opal_bitmap_set_bit(allocator->in_use, index);
    OPAL_THREAD_UNLOCK(&lock);
    return rc;
}

int cartneigh_tag_set_acquire(cartneigh_tag_allocator_t *allocator,
                              cartneigh_reduce_bits_fn_t *reduce_bits, void *context, int *index)
{
    if (!find_free_set(allocator)) {
        const int rc = reduce_used_sets(allocator, reduce_bits, context);
        if (OMPI_SUCCESS != rc) {
            return rc;
        }
        if (!find_free_set(allocator)) {
            return OMPI_ERR_NOT_SUPPORTED;
        }
    }
    *index = allocator->next_index++;
    return mark_in_use(allocator, *index);
}

void cartneigh_tag_set_release(cartneigh_tag_allocator_t *allocator, int index)
{
    if (index >= CARTNEIGH_FIXED_TAG_SET_COUNT) {
        OPAL_THREAD_LOCK(&lock);
        assert(opal_bitmap_is_set_bit(allocator->in_use, index));
        (void) opal_bitmap_clear_bit(allocator->in_use, index);
        OPAL_THREAD_UNLOCK(&lock);
    }
}

void cartneigh_tag_allocator_fini(cartneigh_tag_allocator_t *allocator)
{
    if (NULL != allocator->in_use) {
        OBJ_RELEASE(allocator->in_use);
    }
    free(allocator->in_use_globally);
}
