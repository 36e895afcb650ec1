#include "call.h"

#include <stdlib.h>

#include "../driver/case.h"
#include "../driver/random.h"
#include "../driver/types.h"

/* Returns the units that a gather's receive buffer spans. */
static int assign_displacements(struct call *call)
{
    const struct spec *spec = &call->spec;
    uint64_t local_rng = mix(spec->seed, call->rank);
    bool displaced = ALLGATHERV == spec->op;
    int order[MAX_RANKS], end = 0;
    permute(&local_rng, order, call->comm_size);
    for (int rank = 0; rank < call->comm_size; ++rank) {
        call->lengths[rank] = spec_get_block_length(spec, rank, call->comm_size);
        call->starts[rank] = call->total;
        call->total += call->lengths[rank];
    }
    for (int i = 0; i < call->comm_size; ++i) {
        int rank = displaced && spec->permuted ? order[i] : i;
        call->displacements[rank] = end + (displaced && spec->gapped ? below(&local_rng, 4) : 0);
        end = call->displacements[rank] + call->lengths[rank];
    }
    if (!gathers(spec->op) && !scatters(spec->op)) {
        call->total = spec->count;
    }
    return end;
}

static void create_call_buffer(struct call *call, struct call_buffer *call_buffer, int units)
{
    MPI_Datatype type = spec_create_type(&call->spec, call->rank, call_buffer == &call->send,
                                         &call_buffer->items);
    buffer_create(&call_buffer->buffer, type, units * call_buffer->items);
}

static void pass_buffer(const struct call *call, const struct call_buffer *call_buffer,
                        void **address, MPI_Datatype *type)
{
    const struct buffer *buffer = &call_buffer->buffer;
    bool absolute = BOTTOM == call->spec.types;
    *address = absolute ? MPI_BOTTOM : buffer->origin;
    *type = absolute ? create_absolute_type(buffer->type, buffer->origin) : type_copy(buffer->type);
}

static void create_arguments(struct call *call)
{
    const struct spec *spec = &call->spec;
    struct arguments *a = &call->arguments;
    pass_buffer(call, &call->send, &a->send, &a->send_type);
    pass_buffer(call, &call->receive, &a->receive, &a->type);
    a->send_count = call->lengths[call->rank] * call->send.items;
    a->count = spec->count * call->receive.items;
    a->root = spec->root;
    a->op = reduction_create(spec->reduction);
    a->counts = allocate(call->comm_size, sizeof(int));
    a->displacements = allocate(call->comm_size, sizeof(int));
    for (int rank = 0; rank < call->comm_size; ++rank) {
        a->counts[rank] = call->lengths[rank] * call->receive.items;
        a->displacements[rank] = call->displacements[rank] * call->receive.items;
    }
    call->owns_arguments = true;
}

static void free_arguments(struct call *call)
{
    struct arguments *a = &call->arguments;
    type_release(a->send_type);
    type_release(a->type);
    reduction_release(call->spec.reduction, a->op);
    free(a->counts);
    free(a->displacements);
    call->owns_arguments = false;
}

static void invoke_call(struct call *call)
{
    if (!call->owns_arguments) {
        create_arguments(call);
    }
    /* Pass invalid values for the arguments that the standard says are ignored. */
    struct arguments passed = call->arguments;
    if (call->in_place) {
        passed.send = MPI_IN_PLACE;
        passed.send_count = 0;
        passed.send_type = MPI_DATATYPE_NULL;
    }
    if (REDUCE == call->spec.op && call->rank != call->spec.root) {
        passed.receive = NULL;
        passed.type = BOTTOM == call->spec.types ? passed.send_type : passed.type;
    }
    if (EXSCAN == call->spec.op && 0 == call->rank && !call->in_place && call->spec.count % 2) {
        passed.receive = NULL;
    }
    dense_invoke(call->spec.op, call->spec.form, &passed, call->comm, &call->request);
    if (call->spec.free_early) {
        free_arguments(call);
    }
}

struct call *dense_create(const struct spec *spec, MPI_Comm comm)
{
    struct call *call = allocate(1, sizeof(*call));
    *call = (struct call) {.spec = *spec, .comm = comm, .request = MPI_REQUEST_NULL};
    MPI_Comm_rank(comm, &call->rank);
    MPI_Comm_size(comm, &call->comm_size);
    if (call->comm_size > MAX_RANKS) {
        die("too many ranks", "small integers would overflow");
    }
    enum op op = spec->op;
    call->in_place = BCAST == op || (spec->in_place && (REDUCE != op || call->rank == spec->root));

    int span = assign_displacements(call), local_length = call->lengths[call->rank];
    int received = gathers(op) ? span : call->in_place ? call->total : local_length;
    create_call_buffer(call, &call->send,
                       call->in_place ? 0
                       : gathers(op)  ? local_length
                                      : call->total);
    create_call_buffer(call, &call->receive, received);
    if (PERSISTENT == spec->form) {
        invoke_call(call);
    }
    return call;
}

void dense_free(struct call *call)
{
    if (MPI_REQUEST_NULL != call->request) {
        MPI_Request_free(&call->request);
    }
    if (call->owns_arguments) {
        free_arguments(call);
    }
    buffer_destroy(&call->send.buffer);
    buffer_destroy(&call->receive.buffer);
    free(call);
}

void dense_start(struct call *call)
{
    if (PERSISTENT == call->spec.form) {
        MPI_Start(&call->request);
    } else {
        invoke_call(call);
    }
}

void dense_wait(struct call *call)
{
    MPI_Wait(&call->request, MPI_STATUS_IGNORE);
}

void dense_fail(const struct call *call, const char *problem, long value)
{
    static const char *const type_names[]
        = {"plain", "derived", "MPI_BOTTOM", "mixed", "descending"};
    const struct spec *spec = &call->spec;
    fail("%s %s%s, count %d, type %s (%s), %s, root %d, blocks %d, iteration %d, rank %d of %d: %s "
         "%ld",
         form_names[spec->form], dense_names[spec->op], spec->in_place ? " in place" : "",
         spec->count, spec->element->name, type_names[spec->types],
         reduces(spec->op) ? get_reduction_name(spec->reduction) : "no op", spec->root,
         spec->blocks, call->iteration, call->rank, call->comm_size, problem, value);
}
