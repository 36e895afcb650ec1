/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Checks the division of the tags for each PML's width. It is linked with cartneigh_tags.c. */

#include "ompi_config.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_tags.h"
#include "ompi/mca/pml/base/base.h"

#include <stdio.h>

#define CHECK(condition)                                   \
    do {                                                   \
        if (!(condition)) {                                \
            fprintf(stderr, "%s: %s\n", name, #condition); \
            exit(1);                                       \
        }                                                  \
    } while (0)

static void check_pml(const char *name, int max_tag, int bit_count)
{
    snprintf(mca_pml_base_selected_component.pmlm_version.mca_component_name,
             MCA_BASE_MAX_COMPONENT_NAME_LEN, "%s", name);
    mca_pml.pml_max_tag = max_tag;
    cartneigh_tags_init();

    const long lowest_tag = -(1L << (bit_count - 1));
    const int first = cartneigh_get_neighbor_tag(0);
    const cartneigh_tag_range_t last_set
        = cartneigh_get_dense_tags(cartneigh_tag_ranges.set_count - 1);
    const cartneigh_tag_range_t first_wide = cartneigh_get_dense_tags(CARTNEIGH_FIRST_WIDE_TAG_SET);
    const cartneigh_tag_range_t last_wide
        = cartneigh_get_dense_tags(CARTNEIGH_FIRST_WIDE_TAG_SET + 1);
    const int end = cartneigh_get_exchange_tag(0) + CARTNEIGH_EXCHANGE_TAG_COUNT;
    CHECK(last_wide.first + last_wide.count
          < cartneigh_get_exchange_tag(cartneigh_tag_ranges.exchange_set_count - 1));
    CHECK(last_set.first + last_set.count < first_wide.first
          && first_wide.first + first_wide.count < last_wide.first);
    CHECK(cartneigh_tag_ranges.set_count > 1000);
    CHECK(first >= lowest_tag && first >= MCA_COLL_BASE_TAG_NONBLOCKING_END);
    for (long tag = -1; tag >= MCA_COLL_BASE_TAG_END; tag -= tag > -(1 << 25) ? 1 : 61) {
        const int folded = cartneigh_fold_foreign_tag((int) tag);
        CHECK(folded >= lowest_tag && (folded < first || folded >= end));
        CHECK(tag > MCA_COLL_BASE_TAG_NONBLOCKING_BASE
                  ? folded == tag
                  : folded <= MCA_COLL_BASE_TAG_NONBLOCKING_BASE);
        CHECK((tag < MCA_COLL_BASE_TAG_NONBLOCKING_END)
              == (folded < cartneigh_tag_ranges.lowest_unfolded));
    }
    CHECK(0 == cartneigh_fold_foreign_tag(0) && max_tag == cartneigh_fold_foreign_tag(max_tag));
    printf("%s ", name);
}

int main(void)
{
    check_pml("ob1", INT_MAX, 32);
    check_pml("ucx", (1 << 23) - 1, 24);
    check_pml("cm", (1 << 19) - 1, 20); /* OFI */
    check_pml("cm", (1 << 24) - 1, 24); /* Portals 4 */
    check_pml("cm", 1 << 30, 32);       /* PSM2 */
    return 0;
}
