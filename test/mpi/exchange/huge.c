/*
 * Offsets, blocks and totals past 2 GiB. Only one item in SAMPLE_SPACING carries a value, so most
 * pages of a send buffer stay unbacked.
 */
#include <sys/mman.h>

#include "cases.h"

enum { SAMPLE_SPACING = 65521 };

/* The buffers have a slot of `slot_items` items per rank. An item is a uint64_t and padding. */
struct huge_call {
    enum exchange_op op;
    bool in_place;
    int slot_items;
    MPI_Aint item_extent;
    int root, rank, comm_size;
};

/* In a v or w operation only the block from rank 0 to rank 1 fills its slot. */
static int count_items(const struct huge_call *call, int source, int target)
{
    if (is_rooted(call->op)
        && call->root != (SEND == get_root_direction(call->op) ? source : target)) {
        return 0;
    }
    return is_regular(call->op) || (0 == source && 1 == target) ? call->slot_items : 2;
}

static int get_next_sample(int index, int count)
{
    return index + SAMPLE_SPACING < count - 1 ? index + SAMPLE_SPACING
           : index < count - 1                ? count - 1
                                              : count;
}

static uint64_t *get_item(const struct huge_call *call, void *buffer, int slot, int index)
{
    return (uint64_t *) ((char *) buffer
                         + ((MPI_Aint) slot * call->slot_items + index) * call->item_extent);
}

static int get_slot(const struct huge_call *call, enum direction direction, int peer)
{
    return is_rooted(call->op) && get_root_direction(call->op) != direction ? 0 : peer;
}

static uint64_t get_sample_value(int source, int target, int index)
{
    return mix(mix(source, target), index);
}

static void write_samples(const struct huge_call *call, void *buffer)
{
    for (int peer = 0; peer < call->comm_size; ++peer) {
        const int count = count_items(call, call->rank, peer);
        for (int i = 0; i < count; i = get_next_sample(i, count)) {
            *get_item(call, buffer, get_slot(call, SEND, peer), i)
                = get_sample_value(call->rank, peer, i);
        }
    }
}

static void check_samples(const struct huge_call *call, void *buffer)
{
    for (int peer = 0; peer < call->comm_size; ++peer) {
        const int count = count_items(call, peer, call->rank);
        for (int i = 0; i < count; i = get_next_sample(i, count)) {
            if (*get_item(call, buffer, get_slot(call, RECEIVE, peer), i)
                != get_sample_value(peer, call->rank, i)) {
                fail("%s, rank %d: item %d from rank %d is incorrect", exchange_names[call->op],
                     call->rank, i, peer);
            }
        }
    }
}

/* The displacements of an alltoallw are ints, so its types contain the offsets. */
static MPI_Datatype create_slot_type(const struct huge_call *call, int slot)
{
    const MPI_Aint offset = ALLTOALLW == call->op ? call->item_extent * slot * call->slot_items : 0;
    MPI_Datatype shifted, type;
    MPI_Type_create_hindexed_block(1, 1, &offset, MPI_UINT64_T, &shifted);
    MPI_Type_create_resized(shifted, offset, call->item_extent, &type);
    MPI_Type_free(&shifted);
    MPI_Type_commit(&type);
    return type;
}

static void run_huge_call(const struct fixture *fixture, struct huge_call call)
{
    int counts[DIRECTIONS][MAX_RANKS], displacements[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    struct exchange_arguments arguments[DIRECTIONS];
    call.root = is_rooted(call.op) && RECEIVE == get_root_direction(call.op);
    call.rank = fixture->rank;
    call.comm_size = fixture->comm_size;
    for (int peer = 0; peer < call.comm_size; ++peer) {
        counts[SEND][peer] = count_items(&call, call.rank, peer);
        counts[RECEIVE][peer] = count_items(&call, peer, call.rank);
        displacements[peer] = ALLTOALLW == call.op ? 0 : peer * call.slot_items;
        types[peer] = create_slot_type(&call, peer);
    }
    const size_t byte_count = (size_t) call.comm_size * call.slot_items * call.item_extent;
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        void *buffer = mmap(NULL, byte_count, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (MAP_FAILED == buffer) {
            die("out of memory", exchange_names[call.op]);
        }
        arguments[direction] = (struct exchange_arguments) {
            buffer,
            is_regular(call.op) ? call.slot_items : counts[direction][call.root],
            counts[direction],
            displacements,
            types[0],
            types};
    }
    void *send_buffer = arguments[SEND].buffer, *receive_buffer = arguments[RECEIVE].buffer;
    if (sizeof(uint64_t) == call.item_extent) {
        madvise(receive_buffer, byte_count, MADV_HUGEPAGE);
    }
    write_samples(&call, call.in_place ? receive_buffer : send_buffer);
    arguments[SEND].buffer = call.in_place ? MPI_IN_PLACE : send_buffer;

    MPI_Request request = MPI_REQUEST_NULL;
    exchange_invoke(call.op, fixture->form, arguments, call.root, fixture->comm, &request);
    complete_once(fixture->form, &request);

    check_samples(&call, receive_buffer);
    munmap(send_buffer, byte_count);
    munmap(receive_buffer, byte_count);
    for (int peer = 0; peer < call.comm_size; ++peer) {
        MPI_Type_free(&types[peer]);
    }
}

/* Three items per block, whose extent is above 1 GiB. */
void case_exchange_far_offsets(struct fixture *fixture)
{
    struct huge_call call = {.slot_items = 3, .item_extent = (1 << 30) + 4096};
    for (call.op = 0; call.op < EXCHANGE_OPS; ++call.op) {
        run_huge_call(fixture, call);
    }
    call.op = ALLTOALL;
    call.in_place = true;
    run_huge_call(fixture, call);
}

/* For two ranks. Each operation takes one form. Regular ones have a total, not a block, of 2 GiB.
 */
void case_exchange_huge(struct fixture *fixture)
{
    run_all_ops(fixture);
    for (enum exchange_op op = (int) fixture->form; op < EXCHANGE_OPS; op += FORMS) {
        run_huge_call(fixture,
                      (struct huge_call) {.op = op,
                                          .in_place = ALLTOALL == op,
                                          .slot_items = (1 << (is_regular(op) ? 27 : 28)) + 4099,
                                          .item_extent = sizeof(uint64_t)});
    }
}
