/*
 * Collectives on the arena of accelerator/mock. Every call's result is checked.
 *
 * device_traffic count OPERATION...  prints what one warm call costs each rank, as "OPERATION KIND
 *                                    SIZE RANK QUERIES TO_HOST TO_DEVICE WITHIN_DEVICE"
 * device_traffic change OPERATION... changes the kind of memory between calls with equal arguments:
 *                                    by block where blocks may be in different allocations
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../faults/accelerator.h"
#include "driver/random.h"

enum { DEGREE = 26, SMALL_COUNT = 6, LARGE_COUNT = 20000, CALL_COUNT = 12, ROOT = 0 };
enum { BUFFER_BYTES = MOCK_ARENA_BYTES / 2, UNTOUCHED = -1 };

enum operation {
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_SUBARRAYS,
    NEIGHBOR_ALLTOALLW,
    NEIGHBOR_BOTTOM,
    ALLREDUCE,
    ALLREDUCE_IN_PLACE,
    REDUCE,
    REDUCE_SCATTER_BLOCK,
    BCAST,
    ALLGATHER,
    OPERATION_COUNT
};

static const char *const operation_names[OPERATION_COUNT] = {"neighbor_allgather",
                                                             "neighbor_allgatherv",
                                                             "neighbor_alltoall",
                                                             "neighbor_alltoallv",
                                                             "neighbor_subarrays",
                                                             "neighbor_alltoallw",
                                                             "neighbor_bottom",
                                                             "allreduce",
                                                             "allreduce_in_place",
                                                             "reduce",
                                                             "reduce_scatter_block",
                                                             "bcast",
                                                             "allgather"};

/* The arguments for blocks of `count` integers. */
struct call {
    enum operation operation;
    int count, counts[DEGREE], ones[DEGREE], displacements[DEGREE];
    MPI_Aint zeros[DEGREE], offsets[DEGREE], send_addresses[DEGREE], receive_addresses[DEGREE];
    MPI_Datatype integers[DEGREE], subarrays[DEGREE];
};

static int rank, rank_count, sources[DEGREE], *send, *receive;
static MPI_Comm graph;

/* A periodic 27-point stencil, which has duplicate and self edges on few ranks. */
static void create_graph(void)
{
    int dims[3] = {}, destinations[DEGREE], weights[DEGREE] = {};
    MPI_Dims_create(rank_count, 3, dims);
    for (int i = 0; i < DEGREE; i++) {
        sources[i] = destinations[i] = 0;
        for (int d = 0, stride = 1, digits = i + (i >= DEGREE / 2); d < 3;
             stride *= dims[d++], digits /= 3) {
            const int coordinate = rank / stride % dims[d] + dims[d], step = digits % 3 - 1;
            destinations[i] += (coordinate + step) % dims[d] * stride;
            sources[i] += (coordinate - step) % dims[d] * stride;
        }
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, DEGREE, sources, weights, DEGREE, destinations,
                                   weights, MPI_INFO_NULL, 0, &graph);
}

/* `count` must be even: subarray i is column block i of an array with two rows. */
static void init_call(struct call *call, enum operation operation, int count)
{
    *call = (struct call) {.operation = operation, .count = count};
    for (int i = 0; i < DEGREE; i++) {
        call->counts[i] = count;
        call->ones[i] = 1;
        call->displacements[i] = i * count;
        call->offsets[i] = call->displacements[i] * (MPI_Aint) sizeof(int);
        call->integers[i] = MPI_INT;
        MPI_Get_address(send + call->displacements[i], &call->send_addresses[i]);
        MPI_Get_address(receive + call->displacements[i], &call->receive_addresses[i]);
        MPI_Type_create_subarray(2, (int[]) {2, DEGREE * count / 2}, (int[]) {2, count / 2},
                                 (int[]) {0, i * count / 2}, MPI_ORDER_C, MPI_INT,
                                 &call->subarrays[i]);
        MPI_Type_commit(&call->subarrays[i]);
    }
}

static void free_call(struct call *call)
{
    for (int i = 0; i < DEGREE; i++) {
        MPI_Type_free(&call->subarrays[i]);
    }
}

static void invoke_call(const struct call *call)
{
    const int count = call->count, *counts = call->counts, *displacements = call->displacements;
    switch (call->operation) {
    case NEIGHBOR_ALLGATHER:
        MPI_Neighbor_allgather(send, count, MPI_INT, receive, count, MPI_INT, graph);
        break;
    case NEIGHBOR_ALLGATHERV:
        MPI_Neighbor_allgatherv(send, count, MPI_INT, receive, counts, displacements, MPI_INT,
                                graph);
        break;
    case NEIGHBOR_ALLTOALL:
        MPI_Neighbor_alltoall(send, count, MPI_INT, receive, count, MPI_INT, graph);
        break;
    case NEIGHBOR_ALLTOALLV:
        MPI_Neighbor_alltoallv(send, counts, displacements, MPI_INT, receive, counts, displacements,
                               MPI_INT, graph);
        break;
    case NEIGHBOR_SUBARRAYS:
        MPI_Neighbor_alltoallw(send, call->ones, call->zeros, call->subarrays, receive, call->ones,
                               call->zeros, call->subarrays, graph);
        break;
    case NEIGHBOR_ALLTOALLW:
        MPI_Neighbor_alltoallw(send, counts, call->offsets, call->integers, receive, counts,
                               call->offsets, call->integers, graph);
        break;
    case NEIGHBOR_BOTTOM:
        MPI_Neighbor_alltoallw(MPI_BOTTOM, counts, call->send_addresses, call->integers, MPI_BOTTOM,
                               counts, call->receive_addresses, call->integers, graph);
        break;
    case ALLREDUCE:
    case ALLREDUCE_IN_PLACE:
        MPI_Allreduce(ALLREDUCE == call->operation ? send : MPI_IN_PLACE, receive, count, MPI_INT,
                      MPI_SUM, MPI_COMM_WORLD);
        break;
    case REDUCE:
        MPI_Reduce(send, receive, count, MPI_INT, MPI_SUM, ROOT, MPI_COMM_WORLD);
        break;
    case REDUCE_SCATTER_BLOCK:
        MPI_Reduce_scatter_block(send, receive, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        break;
    case BCAST:
        MPI_Bcast(ROOT == rank ? send : receive, count, MPI_INT, ROOT, MPI_COMM_WORLD);
        break;
    default:
        MPI_Allgather(send, count, MPI_INT, receive, count, MPI_INT, MPI_COMM_WORLD);
    }
}

static int get_input(int owner, int index, int iteration)
{
    return 31 * index + 7 * owner + iteration;
}

static int get_sum(int index, int iteration)
{
    int sum = 0;
    for (int owner = 0; owner < rank_count; owner++) {
        sum += get_input(owner, index, iteration);
    }
    return sum;
}

static int get_expected(const struct call *call, int index, int iteration)
{
    const int count = call->count, block = index / count;
    switch (call->operation) {
    case NEIGHBOR_ALLGATHER:
    case NEIGHBOR_ALLGATHERV:
        return get_input(sources[block], index % count, iteration);
    case NEIGHBOR_SUBARRAYS:
        return get_input(sources[index / (count / 2) % DEGREE], index, iteration);
    case ALLREDUCE:
    case ALLREDUCE_IN_PLACE:
        return 0 == block ? get_sum(index, iteration) : UNTOUCHED;
    case REDUCE:
        return 0 == block && ROOT == rank ? get_sum(index, iteration) : UNTOUCHED;
    case REDUCE_SCATTER_BLOCK:
        return 0 == block ? get_sum(rank * count + index, iteration) : UNTOUCHED;
    case BCAST:
        return 0 == block && ROOT != rank ? get_input(ROOT, index, iteration) : UNTOUCHED;
    case ALLGATHER:
        return block < rank_count ? get_input(block, index % count, iteration) : UNTOUCHED;
    default:
        return get_input(sources[block], index, iteration);
    }
}

/*
 * Bit i of `device_blocks` says whether block i of the send buffer is device memory, and bit
 * DEGREE + i does so for the receive buffer. Returns the call's share of the mock's counters.
 */
static struct mock_counters run_checked_call(const struct call *call, uint64_t device_blocks,
                                             int iteration)
{
    const int length = DEGREE * call->count;
    for (int i = 0; i < length; i++) {
        send[i] = get_input(rank, i, iteration);
        receive[i] = ALLREDUCE_IN_PLACE == call->operation && i < call->count ? send[i] : UNTOUCHED;
    }
    for (int i = 0; i < 2 * DEGREE; i++) {
        mock_set_memory_kind((i < DEGREE ? send : receive) + call->displacements[i % DEGREE],
                             call->count * sizeof(int), device_blocks >> i & 1);
    }
    const struct mock_counters before = mock_get_counters();
    invoke_call(call);
    const struct mock_counters after = mock_get_counters();
    mock_set_memory_kind(send, MOCK_ARENA_BYTES, false);
    for (int i = 0; i < length; i++) {
        if (receive[i] != get_expected(call, i, iteration)) {
            fprintf(stderr, "rank %d: %s with count %d, iteration %d: element %d is %d, not %d\n",
                    rank, operation_names[call->operation], call->count, iteration, i, receive[i],
                    get_expected(call, i, iteration));
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    return (struct mock_counters) {after.query_count - before.query_count,
                                   after.bytes_to_host - before.bytes_to_host,
                                   after.bytes_to_device - before.bytes_to_device,
                                   after.bytes_within_device - before.bytes_within_device};
}

static void print_counters(enum operation operation, bool is_device, bool is_large)
{
    static struct call call;
    struct mock_counters counters = {};
    init_call(&call, operation, is_large ? LARGE_COUNT : SMALL_COUNT);
    for (int iteration = 0; iteration < (is_large ? 1 : CALL_COUNT); iteration++) {
        counters = run_checked_call(&call, is_device ? UINT64_MAX : 0, iteration);
    }
    printf("%s %s %s %d %zu %zu %zu %zu\n", operation_names[operation],
           is_device ? "device" : "host", is_large ? "large" : "small", rank, counters.query_count,
           counters.bytes_to_host, counters.bytes_to_device, counters.bytes_within_device);
    fflush(stdout);
    free_call(&call);
}

/* Each block fills one page, so that host and device blocks are adjacent. */
static void change_memory_kinds(enum operation operation)
{
    static struct call call;
    const bool is_scattered = NEIGHBOR_ALLTOALLW == operation || NEIGHBOR_BOTTOM == operation;
    const uint64_t send_blocks = (UINT64_C(1) << DEGREE) - 1;
    init_call(&call, operation, (int) (sysconf(_SC_PAGESIZE) / sizeof(int)));
    for (int iteration = 0; iteration < CALL_COUNT; iteration++) {
        const uint64_t bits = mix(rank, iteration);
        run_checked_call(
            &call,
            is_scattered ? bits : (bits & 1 ? send_blocks : 0) | (bits & 2 ? ~send_blocks : 0),
            iteration);
    }
    free_call(&call);
}

static enum operation find_operation(const char *name)
{
    for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
        if (0 == strcmp(name, operation_names[operation])) {
            return operation;
        }
    }
    fprintf(stderr, "unknown operation \"%s\"\n", name);
    exit(1);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    send = mock_get_arena();
    receive = (int *) ((char *) send + BUFFER_BYTES);
    create_graph();
    for (int i = 2; i < argc; i++) {
        const enum operation operation = find_operation(argv[i]);
        if (0 == strcmp(argv[1], "change")) {
            change_memory_kinds(operation);
        } else {
            print_counters(operation, false, false);
            print_counters(operation, true, false);
            print_counters(operation, true, true);
        }
    }
    MPI_Comm_free(&graph);
    MPI_Finalize();
    return 0;
}
