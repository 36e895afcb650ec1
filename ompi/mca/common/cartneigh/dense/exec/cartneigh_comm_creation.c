/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_comm_creation.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unwind.h>

/** @return Whether `address` is in the C binding of MPI_Iallreduce, which Fortran also calls. */
static bool is_in_binding(void *address)
{
    const void *function = _Unwind_FindEnclosingFunction(address);
    Dl_info symbol;

    /* Without unwind tables, assume the binding. An ABI wrapper may have taken over its symbol. */
    return NULL == function || cartneigh_is_linked_iallreduce(function)
           || (0 != dladdr(function, &symbol) && function == symbol.dli_saddr
               && NULL != strstr(symbol.dli_sname, "MPI_Iallreduce"));
}

typedef struct {
    int remaining_frame_count;
    bool has_binding;
} frame_search_t;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument)
{
    frame_search_t *search = argument;
    void *address = (void *) _Unwind_GetIP(frame);

    search->has_binding = NULL != address && is_in_binding(address);
    return search->has_binding || 0 == --search->remaining_frame_count ? _URC_END_OF_STACK
                                                                       : _URC_NO_REASON;
}

bool cartneigh_is_creation_round(const cartneigh_dense_arguments_t *arguments, void *return_address,
                                 bool is_wrapped)
{
    /* Each of the two callers has one call site. */
    static void *_Atomic binding_site, *_Atomic creation_site;

    /* Other components reduce on behalf of the user, in the order of the user's calls. */
    if (1 != arguments->count || MPI_INT != arguments->type
        || (MPI_MAX != arguments->op && MPI_MIN != arguments->op)
        || MPI_IN_PLACE == arguments->send) {
        return false;
    }
    if (is_wrapped) {
        /*
         * Enough frames for this component and three wrappers. A binding further up the stack would
         * belong to a call that entered the progress engine.
         */
        frame_search_t search = {.remaining_frame_count = 6};

        (void) _Unwind_Backtrace(visit_frame, &search);
        return !search.has_binding;
    }
    if (return_address == binding_site) {
        return false;
    }
    if (return_address == creation_site) {
        return true;
    }
    const bool is_creation = !is_in_binding(return_address);
    atomic_store(is_creation ? &creation_site : &binding_site, return_address);
    return is_creation;
}

static const cartneigh_dense_call_t *get_dense_call(const cartneigh_call_t *round)
{
    return (const cartneigh_dense_call_t *) round;
}

static bool is_proposal(const cartneigh_call_t *round)
{
    return MPI_MAX == get_dense_call(round)->reducer.op;
}

/** A rank without a free context ID proposes pml_max_contextid, and starts no further round. */
static bool is_last_round(const cartneigh_call_t *round)
{
    return is_proposal(round)
               ? *(const unsigned *) get_dense_call(round)->input.base == mca_pml.pml_max_contextid
               : get_dense_call(round)->input.base == get_dense_call(round)->output.base;
}

cartneigh_call_t *cartneigh_admit_creation_round(cartneigh_creation_queue_t *queue,
                                                 cartneigh_call_t *round)
{
    round->next = NULL;
    if (!CARTNEIGH_CREATION_ROUNDS_INTERLEAVE) {
        return round;
    }
    if (is_proposal(round) && NULL != queue->proposal
        && queue->proposal != get_dense_call(round)->input.base) {
        cartneigh_call_t **link = &queue->withheld;

        while (NULL != *link) {
            link = &(*link)->next;
        }
        *link = round;
        return NULL;
    }
    for (cartneigh_call_t *last = round; NULL != last; last = last->next) {
        queue->proposal = is_proposal(last) ? get_dense_call(last)->input.base : queue->proposal;
        if (is_last_round(last)) {
            queue->proposal = NULL;
            last->next = queue->withheld;
        }
        if (NULL != last->next) {
            queue->withheld = last->next->next;
            last->next->next = NULL;
        }
    }
    return round;
}
