/* Concurrent calls, changing roots, ranks that run ahead, and neighbor calls. */
#include <stdlib.h>

#include "../driver/sync.h"
#include "../driver/usage.h"
#include "cases.h"

enum { ROOTED_OPS = EXCHANGE_OPS - GATHER };

static struct exchange *create_rooted_call(struct fixture *fixture, int index, int root)
{
    struct exchange_spec spec
        = draw_exchange(fixture, GATHER + index % ROOTED_OPS, is_one_in(fixture, 10) ? 9000 : 40);
    spec.root = root;
    spec.in_place = is_one_in(fixture, 4);
    return exchange_create(&spec, fixture->comm);
}

/* The root rotates with each call. Every rank is the root of every operation. */
void case_exchange_roots(struct fixture *fixture)
{
    const int round_count = fixture->comm_size > MAX_RANKS ? ROOTED_OPS : 3 * ROOTED_OPS;
    for (int round = 0; round < round_count; ++round) {
        for (int root = 0; root < fixture->comm_size; ++root) {
            consume_call(fixture, create_rooted_call(fixture, round + root, root), 1);
        }
    }
}

/* Each root has a gather and a scatter in flight. Each rank completes them in its own order. */
void case_exchange_roots_in_flight(struct fixture *fixture)
{
    const int call_count = 2 * fixture->comm_size;
    void **calls = allocate(call_count, sizeof(*calls));
    int *order = allocate(call_count, sizeof(*order));
    for (int i = 0; i < call_count; ++i) {
        calls[i] = create_rooted_call(fixture, 2 * i + is_one_in(fixture, 2), i / 2);
    }
    for (int round = 0; round < (fixture->comm_size > MAX_RANKS ? 2 : WARMUP_ITERATIONS); ++round) {
        permute(PERSISTENT == fixture->form ? &fixture->local_rng : &fixture->shared_rng, order,
                call_count);
        for (int i = 0; i < call_count; ++i) {
            exchange_start(calls[order[i]]);
        }
        permute(&fixture->local_rng, order, call_count);
        for (int i = 0; i < call_count; ++i) {
            exchange_finish(calls[order[i]]);
        }
    }
    for (int i = 0; i < call_count; ++i) {
        exchange_free(calls[i]);
    }
    free(order);
    free(calls);
}

/*
 * For more than ROOT_CACHE_SIZE ranks. Two roots share a cache entry and alternate, after runs of
 * calls that end at different stages of an algorithm selection. All calls of a run are in flight.
 */
void case_exchange_root_eviction(struct fixture *fixture)
{
    enum { ROOT_CACHE_SIZE = 37, MAX_RUN_LENGTH = 13 };
    struct exchange *calls[2][MAX_RUN_LENGTH];
    for (int length = 1; length <= MAX_RUN_LENGTH; length += 2) {
        for (int run = 0; run < 2; ++run) {
            for (int i = 0; i < length; ++i) {
                calls[run][i]
                    = create_rooted_call(fixture, (length & 2) + i % 2, 1 + run * ROOT_CACHE_SIZE);
                exchange_start(calls[run][i]);
            }
        }
        for (int i = 2 * length - 1; i >= 0; --i) {
            exchange_finish(calls[i / length][i % length]);
            exchange_free(calls[i / length][i % length]);
        }
    }
}

/* Start `calls`, complete them in reverse order, do both again, and free them. */
static void run_concurrently(struct exchange **calls, int call_count)
{
    for (int iteration = 0; iteration < 2; ++iteration) {
        for (int i = 0; i < call_count; ++i) {
            exchange_start(calls[i]);
        }
        for (int i = call_count - 1; i >= 0; --i) {
            exchange_finish(calls[i]);
        }
    }
    for (int i = 0; i < call_count; ++i) {
        exchange_free(calls[i]);
    }
}

/* Rank 0 sends a long block to each rank, which may be more sends than it keeps active at once. */
void case_exchange_many_targets(struct fixture *fixture)
{
    static const enum exchange_op ops[] = {ALLTOALLV, ALLTOALLW, SCATTER, SCATTERV};
    struct exchange *calls[LENGTH(ops)];
    for (int i = 0; i < LENGTH(ops); ++i) {
        struct exchange_spec spec = draw_exchange(fixture, ops[i], 70000);
        spec.root = 0;
        spec.pattern = PATTERN_ONE_SOURCE;
        calls[i] = exchange_create(&spec, fixture->comm);
    }
    run_concurrently(calls, LENGTH(calls));
}

/* In place, with more than 8 MiB per rank or blocks of that share of it, and with short ones too.
 */
void case_exchange_long_in_place(struct fixture *fixture)
{
    struct exchange *calls[GATHER];
    for (enum exchange_op op = 0; op < GATHER; ++op) {
        struct exchange_spec spec = draw_exchange(fixture, op, (9 << 20) / fixture->comm_size);
        spec.in_place = true;
        spec.root = below(&fixture->shared_rng, fixture->comm_size - 1);
        spec.pattern = PATTERN_SKEWED;
        spec.element = MPI_DOUBLE;
        spec.types = (int) op == (int) (fixture->form + 2) % FORMS ? TYPES_COLUMNS : TYPES_PLAIN;
        calls[op] = exchange_create(&spec, fixture->comm);
    }
    run_concurrently(calls, LENGTH(calls));
}

/*
 * For two ranks. Rank 0 sends 60 MB, while rank 1 twice polls the PML without entering the call.
 * Every second call is empty, and so cannot throttle rank 0. Each form takes one operation.
 */
void case_exchange_run_ahead(struct fixture *fixture)
{
    enum { BLOCK_BYTES = 4000, CALL_COUNT = 30000, LIMIT_KIB = 24000 };
    static const enum exchange_op ops[FORMS] = {ALLTOALLV, GATHERV, SCATTERV};
    static char data[DIRECTIONS][BLOCK_BYTES];
    const enum exchange_op op = ops[fixture->form];
    const long before = read_usage().private_kib;
    int displacements[2] = {};
    for (int i = 0; i < CALL_COUNT; ++i) {
        const int block_bytes = 0 == i % 2 ? BLOCK_BYTES : 0;
        int send_counts[] = {0, 0 == fixture->rank ? block_bytes : 0};
        int receive_counts[] = {1 == fixture->rank ? block_bytes : 0, 0};
        const struct exchange_arguments arguments[]
            = {{data[SEND], send_counts[1], send_counts, displacements, MPI_BYTE, NULL},
               {data[RECEIVE], receive_counts[0], receive_counts, displacements, MPI_BYTE, NULL}};
        if (1 == fixture->rank && (2 == i || 2 * SELECTION_ITERATIONS == i)) {
            progress_pml(fixture->comm, 0.25);
        }
        MPI_Request request = MPI_REQUEST_NULL;
        exchange_invoke(op, fixture->form, arguments, GATHERV == op, fixture->comm, &request);
        complete_once(fixture->form, &request);
    }
    const long growth = read_usage().private_kib - before;
    if (growth > LIMIT_KIB) {
        fail("%s, rank %d: private memory grew by %ld KiB", exchange_names[op], fixture->rank,
             growth);
    }
}

/*
 * More live requests than OFI's 20-bit tags have sets for, and then as many short-lived ones, which
 * must skip the sets of the requests that remain.
 */
void case_exchange_many_requests(struct fixture *fixture)
{
    enum { REQUEST_COUNT = 360 };
    struct exchange *calls[REQUEST_COUNT];
    for (int i = 0; i < REQUEST_COUNT; ++i) {
        calls[i] = create_family_call(fixture, i, SHORT_CALL);
        exchange_start(calls[i]);
    }
    for (int i = 0; i < REQUEST_COUNT; ++i) {
        exchange_finish(calls[i]);
        if (i % 2) {
            exchange_free(calls[i]);
        } else {
            exchange_start(calls[i]);
        }
    }
    for (int i = 0; i < REQUEST_COUNT; ++i) {
        consume_call(fixture, create_family_call(fixture, i, SHORT_CALL), 1);
    }
    for (int i = 0; i < REQUEST_COUNT; i += 2) {
        exchange_finish(calls[i]);
        exchange_free(calls[i]);
    }
}

/* Start a neighbor alltoall of one int. A persistent request is created for this call alone. */
static MPI_Request start_neighbor_call(MPI_Comm comm, enum form form, const int *input, int *output)
{
    MPI_Request handle = MPI_REQUEST_NULL, *request = &handle;
    IN_FORM(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, input, 1, MPI_INT, output, 1, MPI_INT);
    if (PERSISTENT == form) {
        MPI_Start(request);
    }
    return handle;
}

/* On a graph, ranks 1 and above form a ring. Rank 0 is isolated and skips the neighbor calls. */
void case_exchange_topology(struct fixture *fixture)
{
    const int rank = fixture->rank, ring_size = fixture->comm_size - 1, degree = rank > 0;
    const int source = 1 + (rank + 2 * ring_size - 2) % ring_size, target = 1 + rank % ring_size;
    const int weight = 1;
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(fixture->comm, degree, &source, &weight, degree, &target,
                                   &weight, MPI_INFO_NULL, 0, &graph);
    struct fixture graph_fixture = fixture_derive(fixture, graph, "graph");
    for (int i = 0; i < 2 * SELECTION_ITERATIONS; ++i) {
        const int input = 1000 * i + rank;
        int output = -1;
        MPI_Request request = degree > 0
                                  ? start_neighbor_call(graph, fixture->form, &input, &output)
                                  : MPI_REQUEST_NULL;
        consume_call(fixture, create_family_call(&graph_fixture, i, SHORT_CALL), 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (MPI_REQUEST_NULL != request) {
            MPI_Request_free(&request);
        }
        if (degree > 0 && output != 1000 * i + source) {
            fail("rank %d received %d in neighbor call %d", rank, output, i);
        }
    }
    fixture_destroy(&graph_fixture);
}
