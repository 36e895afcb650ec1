#include "check.h"

#include <stdlib.h>

#include "../driver/case.h"

enum { ALL_RANKS = -1 };

/* `length` units at `offset` in a buffer hold the vector of `source` from index `start`. */
struct region {
    const struct call_buffer *call_buffer;
    int offset, length, source, start;
};

static int get_unit_elements(const struct call *call)
{
    return PLAIN == call->spec.types ? 1 : UNIT;
}

static struct value get_expected_value(const struct call *call, const struct region *region,
                                       int index)
{
    const struct spec *spec = &call->spec;
    uint64_t key = spec->seed + ((uint64_t) call->iteration << 32)
                   + region->start * get_unit_elements(call) + index;
    if (ALL_RANKS == region->source) {
        return get_reduction_result(
            spec->reduction, spec->element, key,
            count_contributors(spec->op, call->rank, spec->root, call->comm_size));
    }
    return get_reduction_input(spec->reduction, spec->element, key, region->source);
}

static struct region get_input_region(const struct call *call)
{
    int rank = call->rank;
    struct region region = {call->in_place ? &call->receive : &call->send, 0, call->total, rank, 0};
    if (gathers(call->spec.op)) {
        region.offset = call->in_place ? call->displacements[rank] : 0;
        region.length = call->lengths[rank];
    } else if (BCAST == call->spec.op && rank != call->spec.root) {
        region.length = 0;
    }
    return region;
}

static void write_region(const struct call *call, struct region region)
{
    const struct element *element = call->spec.element;
    int count = region.length * get_unit_elements(call), items = region.call_buffer->items;
    size_t bytes = get_element_bytes(element);
    char *packed = allocate(count, bytes);
    for (int i = 0; i < count; ++i) {
        element_store(element, packed + i * bytes, get_expected_value(call, &region, i));
    }
    buffer_put(&region.call_buffer->buffer, region.offset * items, region.length * items, packed);
    free(packed);
}

static void check_region(const struct call *call, struct region region, const char *problem)
{
    const struct element *element = call->spec.element;
    int count = region.length * get_unit_elements(call), items = region.call_buffer->items;
    size_t bytes = get_element_bytes(element);
    char *packed
        = buffer_take(&region.call_buffer->buffer, region.offset * items, region.length * items);
    for (int i = 0; i < count; ++i) {
        if (!element_equals(element, packed + i * bytes, get_expected_value(call, &region, i))) {
            dense_fail(call, problem, region.offset * get_unit_elements(call) + i);
            break;
        }
    }
    free(packed);
}

static void check_result(const struct call *call)
{
    static const char problem[] = "first incorrect element of the receive buffer is";
    const struct spec *spec = &call->spec;
    const struct call_buffer *call_buffer = &call->receive;
    int rank = call->rank;
    if (gathers(spec->op)) {
        for (int peer = 0; peer < call->comm_size; ++peer) {
            check_region(call,
                         (struct region) {call_buffer, call->displacements[peer],
                                          call->lengths[peer], peer, 0},
                         problem);
        }
    } else if (scatters(spec->op)) {
        check_region(
            call,
            (struct region) {call_buffer, 0, call->lengths[rank], ALL_RANKS, call->starts[rank]},
            problem);
        /* In place, the rest of the input is undefined now. */
        free(buffer_take(&call_buffer->buffer, 0, call->in_place ? call->total : 0));
    } else if (EXSCAN == spec->op && 0 == rank) {
        /* The buffer is unchanged. Out of place, buffer_find_overwrite() checks that. */
        if (call->in_place) {
            check_region(call, get_input_region(call), problem);
        }
    } else if (REDUCE != spec->op || rank == spec->root) {
        int source = BCAST == spec->op ? spec->root : ALL_RANKS;
        check_region(call, (struct region) {call_buffer, 0, call->total, source, 0}, problem);
    }
}

void start_with_input(struct call *call)
{
    ++call->iteration;
    write_region(call, get_input_region(call));
    dense_start(call);
}

void wait_and_check(struct call *call)
{
    ptrdiff_t offset;
    dense_wait(call);
    check_result(call);
    if (!call->in_place) {
        check_region(call, get_input_region(call), "first changed element of the send buffer is");
    }
    if (buffer_find_overwrite(&call->receive.buffer, &offset)) {
        dense_fail(call, "a gap or guard of the receive buffer changed at byte", offset);
    }
    if (buffer_find_overwrite(&call->send.buffer, &offset)) {
        dense_fail(call, "a gap or guard of the send buffer changed at byte", offset);
    }
}

void run_checked_calls(const struct spec *spec, MPI_Comm comm, int iteration_count)
{
    struct call *call = dense_create(spec, comm);
    for (int iteration = 0; iteration < iteration_count; ++iteration) {
        start_with_input(call);
        wait_and_check(call);
    }
    dense_free(call);
}
