/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Output in Graphviz's DOT language. */

#include "result.h"

#include <math.h>
#include <stdlib.h>

enum { COLORS = 8 };

static const event_array_t *get_first_chunk(const result_t *result, int rank)
{
    return result->chunk_count > 1 ? &result->traces[rank].body : &result->traces[rank].last;
}

static void draw_nodes(const job_t *job, const bool *drawn)
{
    cartneigh_node_map_t nodes;
    job_get_node_map(job, -1, &nodes);
    for (int node = 0; node < nodes.node_count; node++) {
        const int *ranks = cartneigh_node_map_get_ranks(&nodes, node);
        bool is_cluster_open = false;
        for (int i = 0; i < cartneigh_node_map_get_node_size(&nodes, node); i++) {
            if (drawn[ranks[i]] && !is_cluster_open) {
                printf("  subgraph cluster_%d {\n    label=\"node %d\";\n", node,
                       job->ranks[ranks[i]].node);
                is_cluster_open = true;
            }
            if (drawn[ranks[i]]) {
                printf("    %d;\n", ranks[i]);
            }
        }
        fputs(is_cluster_open ? "  }\n" : "", stdout);
    }
    cartneigh_node_map_fini(&nodes);
}

void draw_schedule(const result_t *result)
{
    const job_t *job = &result->input->job;
    bool *drawn = allocate_zeroed((size_t) job->size, sizeof(bool));
    printf("digraph schedule {\n  label=\"%s: %s\";\n  node [shape=circle];\n  edge "
           "[colorscheme=dark28, fontsize=9];\n",
           result->input->options->op, result->chosen);
    for (int rank = 0; rank < job->size; rank++) {
        const event_array_t *events = get_first_chunk(result, rank);
        for (int i = 0; i < events->count; i++) {
            const event_t *event = &events->data[i];
            if (EVENT_SEND != event->type) {
                continue;
            }
            drawn[rank] = drawn[event->peer] = true;
            if (job->ranks[event->peer].node == job->ranks[rank].node) {
                printf("  %d -> %d [color=\"#bbbbbb\", constraint=false];\n", rank, event->peer);
            } else {
                const int color = 1 + event->round % COLORS;
                printf("  %d -> %d [color=%d, fontcolor=%d, label=\"%d: %lld B\"];\n", rank,
                       event->peer, color, color, event->round, llrint(event->amount));
            }
        }
    }
    draw_nodes(job, drawn);
    puts("}");
    free(drawn);
}

/** The last two dimensions form a plane, and the planes are arranged in rows. */
void draw_placement(const input_t *input)
{
    const cartneigh_stencil_bounds_t *grid = &input->grid;
    const int columns = grid->dims[grid->ndims - 1],
              rows = grid->ndims > 1 ? grid->dims[grid->ndims - 2] : 1;
    const int planes = input->job.size / rows / columns;
    const int per_row = grid->ndims > 3 ? grid->dims[grid->ndims - 3] : (int) ceil(sqrt(planes));
    puts("graph placement {\n  layout=neato;\n  label=\"The node of each cell\";\n  node "
         "[shape=square, style=filled, width=0.5, fixedsize=true];");
    for (int cell = 0; cell < input->job.size; cell++) {
        const int plane = cell / rows / columns, node = input->job.ranks[cell].node;
        const int x = cell % columns + plane % per_row * (columns + 1),
                  y = cell / columns % rows + plane / per_row * (rows + 1);
        /* Steps of the golden ratio keep the hues of any number of nodes apart. */
        printf("  %d [label=%d, pos=\"%.1f,%.1f!\", fillcolor=\"%.3f 0.45 1\"];\n", cell, node,
               0.5 * x, -0.5 * y, fmod(node * 0.618034, 1));
    }
    puts("}");
}
