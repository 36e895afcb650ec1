/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "result.h"

#include <math.h>
#include <stdlib.h>

void traffic_add_messages(traffic_t *traffic, int round, double message_count, double bytes)
{
    traffic->messages += message_count;
    traffic->bytes += message_count * bytes;
    while (NULL == traffic->is_round_used.data || traffic->is_round_used.count <= round) {
        CARTNEIGH_PUSH(traffic->is_round_used, false);
        check_allocation(!traffic->is_round_used.allocation_failed);
    }
    traffic->round_count += !traffic->is_round_used.data[round];
    traffic->is_round_used.data[round] = true;
}

bool is_rank_traced(const input_t *input, int rank)
{
    enum { MAX_RANKS_DRAWN = 32 };
    const job_t *job = &input->job;
    return FORMAT_SIMGRID == input->options->format
           || (FORMAT_DOT == input->options->format
               && (job->size <= MAX_RANKS_DRAWN
                   || job->node_of_rank[rank] == job->node_of_rank[input->options->rank]));
}

void result_add_row(result_t *result, row_t row)
{
    CARTNEIGH_PUSH(result->rows, row);
    check_allocation(!result->rows.allocation_failed);
}

void result_fini(result_t *result)
{
    for (int rank = 0; NULL != result->traces && rank < result->input->job.size; rank++) {
        free(result->traces[rank].body.data);
        free(result->traces[rank].last.data);
    }
    for (int i = 0; i < result->rows.count; i++) {
        free(result->rows.data[i].traffic.is_round_used.data);
    }
    free(result->traces);
    free(result->rows.data);
    free(result->detected);
    free(result->steps);
}

double find_cutoff(bool (*is_faster)(const void *context, size_t bytes), const void *context,
                   size_t unit)
{
    enum { MAX_BYTES = 1 << 30, PRECISION = 256 };
    size_t low = 0, high = 1;
    for (; is_faster(context, high * unit); low = high, high *= 4) {
        if (high * unit >= MAX_BYTES) {
            return INFINITY;
        }
    }
    while (high - low > 1 + low / PRECISION) {
        const size_t middle = low + (high - low) / 2;
        *(is_faster(context, middle * unit) ? &low : &high) = middle;
    }
    return 0 == low ? NO_CUTOFF : (double) (low * unit);
}
