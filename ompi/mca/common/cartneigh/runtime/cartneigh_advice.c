/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_advice.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "opal/mca/common/nodemem/common_nodemem_arena.h"
#include "opal/mca/installdirs/installdirs.h"
#include "opal/util/minmax.h"
#include "opal/util/printf.h"

#include <libgen.h>
#include <unistd.h>

#define HEAP_LIBRARY "libcartneigh_heap.so"

static void advise_reordering(cartneigh_summary_t *summary)
{
    const cartneigh_profile_grid_t *grid = &summary->profile->grid;

    if (grid->reordered_edge_count < grid->current_edge_count) {
        cartneigh_note_list_add(
            &summary->advice, "reorder", "--mca topo_cartneigh_reorder 1",
            "Reordering would cut the edges between nodes of the %s grid from %.0f to %.0f.%s "
            "Do not use it if the program passes reorder to MPI_Dist_graph_create_adjacent and "
            "keeps its old ranks, as PETSc does.",
            grid->dims, grid->current_edge_count, grid->reordered_edge_count,
            grid->allows_reordering
                ? ""
                : " The program must also pass a true reorder argument to MPI_Cart_create.");
    }
}

/** @return The heap's absolute path, which the caller frees; NULL if it is not in `directory`. */
static char *find_heap_in(const char *directory)
{
    char *absolute_directory = NULL == directory ? NULL : realpath(directory, NULL), *path = NULL;

    if (NULL != absolute_directory
        && opal_asprintf(&path, "%s/" HEAP_LIBRARY, absolute_directory) >= 0
        && 0 != access(path, R_OK)) {
        free(path);
        path = NULL;
    }
    free(absolute_directory);
    return path;
}

/** As find_heap_in(). The heap is installed beside this library, whose prefix may be its own. */
static char *find_heap(void)
{
    const char *loaded_path = cartneigh_get_library_path();
    char *library_path = NULL == loaded_path ? NULL : strdup(loaded_path);
    char *path = NULL == library_path ? NULL : find_heap_in(dirname(library_path));

    free(library_path);
    return NULL != path ? path : find_heap_in(opal_install_dirs.libdir);
}

/** @return The options that preload the heap, which the caller frees; NULL if there is none. */
static char *create_preload_setting(void)
{
    const char *other_libraries = getenv("LD_PRELOAD");
    const bool has_others = NULL != other_libraries && '\0' != other_libraries[0];
    char *path = find_heap(), *setting = NULL;

    /* The heap comes first, so that it gets malloc(). */
    if (NULL != path
        && opal_asprintf(&setting, "-x LD_PRELOAD=%s%s%s", path, has_others ? ":" : "",
                         has_others ? other_libraries : "")
               >= 0) {
        /* The loader accepts both separators, but a shell would split the option at a space. */
        for (char *space = setting + strlen("-x "); NULL != (space = strchr(space, ' '));) {
            *space = ':';
        }
    }
    free(path);
    return setting;
}

static void advise_mapping(cartneigh_summary_t *summary)
{
    /* Copying this takes about a millisecond. */
    enum { MIN_UNMAPPED_BYTES = 8 << 20 };
    const cartneigh_traffic_t *traffic = &summary->traffic;
    const cartneigh_short_text_t size = cartneigh_format_bytes(traffic->unmapped_bytes);

    /* If nearly all is mapped already, the rest is not worth a change. */
    if (traffic->unmapped_bytes < MIN_UNMAPPED_BYTES
        || traffic->unmapped_bytes < traffic->mapped_bytes / 10) {
        return;
    }
    const bool is_preloaded = opal_common_nodemem_is_heap_preloaded();
    char *setting = is_preloaded ? NULL : create_preload_setting();

    if (NULL != setting) {
        cartneigh_note_list_add(&summary->advice, "shared_heap", setting,
                                "With the shared heap, the node's ranks could read %s in place, "
                                "if those buffers come from malloc, new or allocate.",
                                size.text);
    } else {
        cartneigh_note_list_add(
            &summary->advice, "allocation", "",
            "The node's ranks could read %s in place if those buffers came from %s.", size.text,
            is_preloaded ? "MPI_Alloc_mem or a large malloc. Static arrays, the stack and small "
                           "allocations are not in the shared heap"
                         : "MPI_Alloc_mem. " HEAP_LIBRARY " is not installed");
    }
    free(setting);
}

static void advise_shared_memory(cartneigh_summary_t *summary)
{
    enum { GROWTH_FACTOR = 4, MIN_MEBIBYTES = 16, MAX_MEBIBYTES = INT_MAX >> 20 };
    const int limit = cartneigh_settings.shared_memory;
    const int mebibytes = opal_min(opal_max(GROWTH_FACTOR * (limit >> 20), (int) MIN_MEBIBYTES),
                                   (int) MAX_MEBIBYTES);
    char setting[64];

    /* A larger limit does not help if the system has refused the segment or reduced its size. */
    if (0 == summary->traffic.transfers_without_shared_memory || mebibytes << 20 <= limit
        || opal_common_nodemem_get_config()->segment_size < (size_t) limit
        || (0 != opal_common_nodemem_get_segment_size()
            && !opal_common_nodemem_has_reached_limit())) {
        return;
    }
    snprintf(setting, sizeof(setting), "--mca coll_cartneigh_shared_memory %dm", mebibytes);
    cartneigh_note_list_add(&summary->advice, "shared_memory", setting,
                            "This rank needed more shared memory than its limit of %s.",
                            cartneigh_format_bytes((uint64_t) limit).text);
}

void cartneigh_advice_add(cartneigh_summary_t *summary)
{
    advise_reordering(summary);
    advise_mapping(summary);
    advise_shared_memory(summary);
}
