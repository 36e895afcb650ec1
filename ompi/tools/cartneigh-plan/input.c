/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "input.h"

#include "edge_list.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_dims_create.h"
#include "ompi/mca/common/cartneigh/mapping/cartneigh_rank_mapping.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef CARTNEIGH_ARRAY(cartneigh_offset_t) offsets_t;

static void assign_nodes(job_t *job, const options_t *options)
{
    const cartneigh_int_array_t *layout = &options->layout;
    struct slot {
        int local_rank, node;
    } *slots = allocate_zeroed((size_t) job->size, sizeof(*slots));
    for (int node = 0, rank = 0; node < layout->count; node++) {
        for (int local_rank = 0; local_rank < layout->data[node]; local_rank++) {
            slots[rank++] = (struct slot) {options->round_robin ? local_rank : 0, node};
        }
    }
    check_allocation(CARTNEIGH_SORT(slots, job->size, struct slot, local_rank));
    for (int rank = 0; rank < job->size; rank++) {
        job->ranks[rank].node = slots[rank].node;
    }
    free(slots);
}

/** Parse the offsets in `text`. @return their number of dimensions. */
static int parse_offsets(const char *text, offsets_t *offsets)
{
    char *copy = strdup(text), *rest;
    int ndims = 0;
    check_allocation(NULL != copy);
    for (char *word = strtok_r(copy, " \t\r\n;", &rest); NULL != word;
         word = strtok_r(NULL, " \t\r\n;", &rest)) {
        cartneigh_int_array_t numbers = {};
        cartneigh_offset_t offset = {};
        parse_int_list("an offset of --stencil, which is not \"box\" or \"star\",", word, ',',
                       -MAX_RANKS, MAX_RANKS, &numbers);
        if (numbers.count > CARTNEIGH_MAX_DIMS || (ndims > 0 && numbers.count != ndims)) {
            reject_input("all offsets need the same number of coordinates, up to %d; \"%s\" has %d",
                         CARTNEIGH_MAX_DIMS, word, numbers.count);
        }
        ndims = numbers.count;
        memcpy(offset.coords, numbers.data, (size_t) ndims * sizeof(int));
        CARTNEIGH_PUSH(*offsets, offset);
        free(numbers.data);
    }
    free(copy);
    if (0 == ndims) {
        reject_input("--stencil is empty");
    }
    return ndims;
}

static void check_edge_count(double edges)
{
    if (edges > MAX_EDGES) {
        reject_input("the graph has more than %d edges", MAX_EDGES);
    }
}

static void generate_offsets(const options_t *options, int ndims, bool box, offsets_t *offsets)
{
    double points = box ? 1 : ndims * options->width;
    for (int k = 0; box && k < ndims; k++) {
        points *= options->width;
    }
    check_edge_count((points - 1) * options->rank_count);
    int count;
    cartneigh_offset_t *all
        = create_box_offsets(box ? ndims : 1, options->width, options->first, &count);
    for (int i = 0; i < count * (box ? 1 : ndims); i++) {
        cartneigh_offset_t offset = {};
        if (box) {
            offset = all[i];
        } else {
            offset.coords[i / count] = all[i % count].coords[0];
        }
        if (0 != memcmp(&offset, &(cartneigh_offset_t) {}, sizeof(offset))) {
            CARTNEIGH_PUSH(*offsets, offset);
        }
    }
    free(all);
}

static void choose_grid(cartneigh_stencil_bounds_t *grid, const options_t *options)
{
    double cells = 1;
    if (options->grid.count > 0 && options->grid.count != grid->ndims) {
        reject_input("--grid has %d dimensions, and the offsets have %d", options->grid.count,
                     grid->ndims);
    }
    for (int k = 0; k < grid->ndims; k++) {
        grid->periods[k] = !options->non_periodic;
        grid->dims[k] = k < options->grid.count ? options->grid.data[k] : 0;
        cells *= grid->dims[k];
    }
    if (0 == options->grid.count) {
        check_allocation(cartneigh_dims_create(options->rank_count, grid->ndims, NULL, grid->dims));
    } else if (cells != options->rank_count) {
        reject_input("--grid has %.0f cells, and the layout has %d ranks", cells,
                     options->rank_count);
    }
}

/** Assign to each cell the node of the rank that is mapped to it. */
static void reorder_ranks(job_t *job, const cartneigh_stencil_bounds_t *grid,
                          const offsets_t *offsets)
{
    int *flat = allocate_zeroed((size_t) offsets->count * (size_t) grid->ndims, sizeof(int));
    for (int k = 0; k < grid->ndims; k++) {

        for (int i = 0; i < offsets->count; i++) {
            flat[i * grid->ndims + k] = offsets->data[i].coords[k];
        }
    }
    const cartneigh_weighted_stencil_t stencil
        = {{grid->ndims, grid->dims, grid->periods}, offsets->count, flat, NULL, false};
    cartneigh_hw_layout_t layout
        = {job->size, 1, allocate_zeroed((size_t) job->size, sizeof(cartneigh_hw_coords_t))};
    cartneigh_rank_mapping_t mapping;
    for (int rank = 0; rank < job->size; rank++) {
        layout.coords[rank] = (cartneigh_hw_coords_t) {{job->ranks[rank].node}, rank};
    }
    check_allocation(cartneigh_hw_layout_sort(&layout)
                     && cartneigh_rank_mapping_create(&mapping, &stencil, &layout));
    for (int i = 0; i < job->size; i++) {
        job->ranks[mapping.cell_of_rank[layout.coords[i].rank]].node = layout.coords[i].units[0];
    }
    free(mapping.cell_of_rank);
    free(layout.coords);
    free(flat);
}

static void read_stencil(input_t *input)
{
    const options_t *options = input->options;
    const bool box = 0 == strcasecmp(options->stencil, "box");
    offsets_t offsets = {};
    if (box || 0 == strcasecmp(options->stencil, "star")) {
        input->grid.ndims = options->grid.count > 0 ? options->grid.count : options->dims;
        if (input->grid.ndims > CARTNEIGH_MAX_DIMS) {
            reject_input("--grid has more than %d dimensions", CARTNEIGH_MAX_DIMS);
        }
        generate_offsets(options, input->grid.ndims, box, &offsets);
    } else {
        input->grid.ndims = parse_offsets(options->stencil, &offsets);
    }
    check_allocation(!offsets.allocation_failed);
    check_edge_count((double) offsets.count * options->rank_count);
    choose_grid(&input->grid, options);
    if (options->reorder && offsets.count > 0) {
        reorder_ranks(&input->job, &input->grid, &offsets);
    }
    if (FORMAT_PLACEMENT != options->format) {
        job_add_stencil(&input->job, &input->grid, offsets.data, offsets.count);
    }
    free(offsets.data);
}

static void read_edges(input_t *input)
{
    enum { LINE_NANOSECONDS = 60, CHARACTER_NANOSECONDS = 8 };
    const char *path = input->options->edges;
    edge_list_t list = {.reader.file = 0 == strcmp(path, "-") ? stdin : fopen(path, "r"),
                        .rank_count = input->job.size};
    if (NULL == list.reader.file) {
        reject_input("%s: %s", path, strerror(errno));
    }
    input->sizes = allocate_zeroed((size_t) input->job.size, sizeof(cartneigh_int_array_t));
    int count = 0;
    for (int values[COLUMN_KIND_COUNT]; edge_list_read_edge(&list, values);) {
        check_edge_count(++count);
        if (input->options->is_exchange && 0 == values[COLUMN_SIZE]) {
            continue;
        }
        job_add_edge(&input->job, values[COLUMN_SOURCE], values[COLUMN_TARGET]);
        CARTNEIGH_PUSH(input->sizes[values[COLUMN_SOURCE]], values[COLUMN_SIZE]);
        check_allocation(!input->sizes[values[COLUMN_SOURCE]].allocation_failed);
    }
    if ('\0' != list.reader.error[0]) {
        reject_input("%s:%ld: %s", path, list.reader.line_number, list.reader.error);
    }
    if (0 == count) {
        reject_input("%s has no edges", path);
    }
    input->reading_nanoseconds = (double) list.reader.line_number * LINE_NANOSECONDS
                                 + list.character_count * CHARACTER_NANOSECONDS;
    fclose(list.reader.file);
}

/** Exit unless each edge of a gather ends at the root, and each of a scatter starts there. */
static void check_rooted_edges(const input_t *input)
{
    const bool is_gather = CARTNEIGH_PATTERN_GATHER == input->exchange.pattern;
    for (int rank = 0; rank < input->job.size; rank++) {
        const cartneigh_adjacency_t *adjacency = &input->job.ranks[rank].adjacency;
        if (rank != input->exchange.root
            && (is_gather ? adjacency->in : adjacency->out).edge_count > 0) {
            reject_input("an edge %s at rank %d, but the root of the %s is %d",
                         is_gather ? "ends" : "starts", rank, input->options->op,
                         input->exchange.root);
        }
    }
}

/** Replace the graph by that of the exchange, whose nonempty blocks it lists. */
static void build_exchange(input_t *input)
{
    const options_t *options = input->options;
    cartneigh_exchange_graph_t *graph = &input->exchange;

    job_get_node_map(&input->job, -1, &input->nodes);
    *graph = (cartneigh_exchange_graph_t) {.shared_cores = options->tuning.shared_cores,
                                           .nodes = &input->nodes,
                                           .costs = &options->tuning.costs};
    cartneigh_exchange_set_call(graph, options->exchange, options->root,
                                MODE_PERSISTENT == options->call_mode);
    if (cartneigh_exchange_is_rooted(graph)) {
        check_rooted_edges(input);
    } else if (!graph->omits_empty_edges || !options_have_graph(options)) {
        check_edge_count((double) options->rank_count * options->rank_count);
    }
    job_build_exchange(&input->job, graph, options_have_graph(options));
}

void input_read(input_t *input, const options_t *options)
{
    *input = (input_t) {.options = options};
    job_init(&input->job, options->rank_count);
    assign_nodes(&input->job, options);
    if (NULL != options->stencil) {
        read_stencil(input);
    } else if (NULL != options->edges) {
        read_edges(input);
    }
    job_build_adjacency(&input->job);
    if (options->is_exchange) {
        build_exchange(input);
    }
}

void input_fini(input_t *input)
{
    for (int rank = 0; NULL != input->sizes && rank < input->job.size; rank++) {
        free(input->sizes[rank].data);
    }
    free(input->sizes);
    cartneigh_node_map_fini(&input->nodes);
    job_fini(&input->job);
}
