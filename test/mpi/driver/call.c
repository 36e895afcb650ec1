#include "call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator.h"
#include "case.h"
#include "random.h"
#include "types.h"

enum { GUARD_BYTES = 256 };

/* Reserve space for the buffer at the end of the arena. */
static void reserve_in_arena(struct call *call, struct call_buffer *call_buffer)
{
    call_buffer->origin = call->arena_size - call_buffer->block_list.low;
    call->arena_size
        = (call_buffer->origin + call_buffer->block_list.high + GUARD_BYTES + 63) / 64 * 64;
}

static void choose_buffer(struct call *call, struct call_buffer *call_buffer, uint64_t *rng)
{
    struct arguments *arguments = &call_buffer->arguments;
    int length = call_buffer->block_list.length;
    arguments->counts = allocate(length, sizeof(int));
    arguments->displacements = allocate(length, sizeof(int));
    arguments->byte_displacements = allocate(length, sizeof(MPI_Aint));
    arguments->types = allocate(length, sizeof(MPI_Datatype));

    arguments->buffer = call->arena + call_buffer->origin;
    if (ALLTOALLW == call->op && get_option_int("one_array")) {
        arguments->buffer = call->arena;
    } else if (call_buffer->block_list.zeroed) {
        arguments->buffer = NULL;
    } else if (!option_is("types", "plain") && 0 == below(rng, 4)) {
        arguments->buffer = MPI_BOTTOM;
        call_buffer->absolute = ALLTOALLW != call->op || 0 == below(rng, 2);
    }
}

/* Pass duplicates of the model's datatypes, so that they can be freed early. */
static void write_arguments(struct call *call, struct call_buffer *call_buffer)
{
    struct arguments *arguments = &call_buffer->arguments;
    char *buffer = call->arena + call_buffer->origin;
    MPI_Aint shift = call_buffer->absolute ? 0 : (MPI_Aint) buffer - (MPI_Aint) arguments->buffer;
    for (int i = 0; i < call_buffer->block_list.length; ++i) {
        const struct block *block = &call_buffer->block_list.blocks[i];
        arguments->counts[i] = block->count;
        arguments->displacements[i] = block->displacement;
        arguments->byte_displacements[i] = block->offset + shift;
        arguments->types[i] = call_buffer->absolute ? create_absolute_type(block->type, buffer)
                                                    : type_copy(block->type);
    }
    arguments->count = arguments->counts[0];
    arguments->type = arguments->types[0];
}

/* Keep the datatype array intact: Open MPI's bindings read it when a request completes. */
static void invalidate_arguments(struct call_buffer *call_buffer)
{
    struct arguments *arguments = &call_buffer->arguments;
    if (NULL == arguments->type) {
        return;
    }
    for (int i = 0; i < call_buffer->block_list.length; ++i) {
        type_release(arguments->types[i]);
        arguments->counts[i] = arguments->displacements[i] = 1 << 28;
        arguments->byte_displacements[i] = 1 << 28;
    }
    arguments->type = NULL;
}

static struct arguments get_call_arguments(struct call *call, struct call_buffer *call_buffer)
{
    if (NULL == call_buffer->arguments.type) {
        write_arguments(call, call_buffer);
    }
    struct arguments all = call_buffer->arguments;
    if (0 == call_buffer->block_list.degree && get_option_int("null_arrays")) {
        return (struct arguments) {.buffer = all.buffer, .count = all.count, .type = all.type};
    }
    return all;
}

static void call_mpi(struct call *call)
{
    struct arguments send = get_call_arguments(call, &call->send);
    struct arguments receive = get_call_arguments(call, &call->receive);
    MPI_Info info = create_algorithm_info("request_algorithm");
    call->error = invoke_collective(call->op, call->form, &send, &receive, call->graph->comm, info,
                                    &call->request);
    free_algorithm_info(&info);
    if (get_option_int("free_early")) {
        invalidate_arguments(&call->send);
        invalidate_arguments(&call->receive);
    }
}

struct call *call_create(const struct graph *graph, const struct shared_params *shared_params,
                         enum form form, int variant)
{
    struct call *call = allocate(1, sizeof(*call));
    *call = (struct call) {.graph = graph,
                           .op = shared_params->op,
                           .form = form,
                           .arena_size = GUARD_BYTES,
                           .request = MPI_REQUEST_NULL};
    uint64_t rng = mix(mix(~shared_params->seed, graph->rank), variant);
    block_list_create(&call->send.block_list, true, graph, shared_params, &rng);
    block_list_create(&call->receive.block_list, false, graph, shared_params, &rng);
    for (int i = 0; i < call->receive.block_list.degree; ++i) {
        const struct block *block = &call->receive.block_list.blocks[i];
        call->truncates |= MPI_PROC_NULL != block->peer && block->capacity < block->sent;
    }
    reserve_in_arena(call, &call->send);
    reserve_in_arena(call, &call->receive);
    call->arena = memset(allocate_buffer(call->arena_size), 0, call->arena_size);
    call->expected = allocate(call->arena_size, 1);
    choose_buffer(call, &call->send, &rng);
    choose_buffer(call, &call->receive, &rng);
    if (PERSISTENT == form) {
        call_mpi(call);
    }
    return call;
}

static void call_buffer_free(struct call_buffer *call_buffer)
{
    invalidate_arguments(call_buffer);
    free(call_buffer->arguments.counts);
    free(call_buffer->arguments.displacements);
    free(call_buffer->arguments.byte_displacements);
    free(call_buffer->arguments.types);
    block_list_free(&call_buffer->block_list);
}

void call_free(struct call *call)
{
    if (NULL == call) {
        return;
    }
    if (MPI_REQUEST_NULL != call->request) {
        MPI_Request_free(&call->request);
    }
    call_buffer_free(&call->send);
    call_buffer_free(&call->receive);
    free_buffer(call->arena);
    free(call->expected);
    free(call);
}

/* Differs between ranks, so that copied guard bytes of a neighbor are detected. */
static int get_guard_value(const struct call *call)
{
    return 0x80 | (call->iteration + call->graph->rank) % 128;
}

static void write_blocks(const struct call *call, const struct call_buffer *call_buffer,
                         char *arena)
{
    for (int i = 0; i < call_buffer->block_list.length; ++i) {
        const struct block *block = &call_buffer->block_list.blocks[i];
        if (call_buffer == &call->send || MPI_PROC_NULL != block->peer) {
            block_write(&call_buffer->block_list, block, call->iteration, get_guard_value(call),
                        arena + call_buffer->origin);
        }
    }
}

void call_fill(struct call *call, int iteration)
{
    call->iteration = iteration;
    memset(call->arena, get_guard_value(call), call->arena_size);
    write_blocks(call, &call->send, call->arena);
    memcpy(call->expected, call->arena, call->arena_size);
    write_blocks(call, &call->receive, call->expected);
}

void call_start(struct call *call)
{
    if (PERSISTENT != call->form) {
        call_mpi(call);
    } else if (MPI_REQUEST_NULL != call->request) {
        call->error = MPI_Start(&call->request);
    }
}

static void fail_call(const struct call *call, const char *problem)
{
    fail("%s rank %d, %s %s, iteration %d: %s", call->graph->name, call->graph->rank,
         form_names[call->form], op_names[call->op], call->iteration, problem);
}

static void report_difference(const struct call *call)
{
    size_t offset = 0;
    while (call->arena[offset] == call->expected[offset]) {
        ++offset;
    }
    char problem[256], location[128] = "outside the receive blocks";
    const struct block_list *block_list = &call->receive.block_list;
    for (int i = 0; i < block_list->degree; ++i) {
        const struct block *block = &block_list->blocks[i];
        MPI_Aint low, high,
            block_offset = (MPI_Aint) (offset - call->receive.origin) - block->offset;
        get_type_span(block->type, block->count, &low, &high);
        if (low <= block_offset && block_offset < high) {
            snprintf(location, sizeof(location),
                     "at %td in block %d from rank %d (%d bytes sent, count %d, extent %td)",
                     block_offset, i, block->peer, block->sent * block_list->element_size,
                     block->count, get_type_extent(block->type));
        }
    }
    snprintf(problem, sizeof(problem), "byte 0x%02hhx, expected 0x%02hhx (guard 0x%02x), %s",
             call->arena[offset], call->expected[offset], get_guard_value(call), location);
    fail_call(call, problem);
}

void call_finish(struct call *call)
{
    if (MPI_SUCCESS == call->error) {
        call->error = MPI_Wait(&call->request, MPI_STATUS_IGNORE);
    }
    int returned, handled = take_handled_error();
    int expected = call->truncates ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
    MPI_Error_class(call->error, &returned);
    bool dropped = get_option_int("unpatched")
                   && (call->send.block_list.zeroed || call->receive.block_list.zeroed);
    if (!dropped && (returned != expected || handled != expected)) {
        char problem[128];
        snprintf(problem, sizeof(problem), "error class %d returned and %d handled, expected %d",
                 returned, handled, expected);
        fail_call(call, problem);
        return;
    }
    if (dropped || call->truncates) {
        /* The blocks' contents are undefined, but the bytes around them must be unchanged. */
        write_blocks(call, &call->receive, call->arena);
    }
    if (0 != memcmp(call->arena, call->expected, call->arena_size)) {
        report_difference(call);
    }
}
