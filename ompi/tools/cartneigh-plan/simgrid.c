/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * One call as a time-independent SimGrid trace. One flop stands for one nanosecond. A replayed
 * process blocks in a wait, whereas a rank would continue with another chunk. So each chunk that
 * can be in flight concurrently has its own process, number `rank + slot * rank_count`.
 */

#include "result.h"
#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_program.h"

#include <math.h>

static void print_events(const event_array_t *events, int process, int base)
{
    for (int i = 0; i < events->count; i++) {
        const event_t *event = &events->data[i];
        if (EVENT_SEND == event->type || EVENT_RECEIVE == event->type) {
            printf("%d %s %d %d %lld\n", process, EVENT_SEND == event->type ? "isend" : "irecv",
                   base + event->peer, event->tag, llrint(event->amount));
        } else if (EVENT_WAIT == event->type) {
            printf("%d wait %d %d %d\n", process, base + event->peer, process, event->tag);
        } else if (EVENT_WAIT_ALL == event->type) {
            printf("%d waitall\n", process);
        } else if (event->amount >= 1) {
            printf("%d compute %lld\n", process, llrint(event->amount));
        }
    }
}

void print_trace(const result_t *result)
{
    const job_t *job = &result->input->job;
    const int slots = result->chunk_count < CARTNEIGH_MAX_ACTIVE_CHUNKS
                          ? (int) result->chunk_count
                          : CARTNEIGH_MAX_ACTIVE_CHUNKS;
    printf("# %s; the node of each process:\n#", result->chosen);
    for (int process = 0; process < slots * job->size; process++) {
        printf(" %d", job->ranks[process % job->size].node);
    }
    putchar('\n');
    for (int process = 0; process < slots * job->size; process++) {
        const trace_t *trace = &result->traces[process % job->size];
        printf("%d init\n", process);
        for (size_t chunk = (size_t) (process / job->size); chunk < result->chunk_count;
             chunk += (size_t) slots) {
            print_events(chunk + 1 == result->chunk_count ? &trace->last : &trace->body, process,
                         process - process % job->size);
        }
        printf("%d finalize\n", process);
    }
}
