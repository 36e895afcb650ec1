/*
 * Runs each collective in each form with buffers on an NVIDIA GPU, and checks every element.
 *
 *     mpicc cuda.c dense/operations.c -o cuda
 *     mpirun -n 3 cuda wrapped|bare|ucx both changing neither
 *
 * The first argument says whether coll/cuda is in use, or that only UCX supports the GPU. A word
 * for each rank says which of its buffers are on the device: both, send, receive, neither or
 * changing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda_driver.h"
#include "dense/operations.h"
#include "driver/random.h"

enum { N_ALLGATHER = OPS, N_ALLGATHERV, N_ALLTOALL, N_ALLTOALLV, N_ALLTOALLW, ALL_OPS };
enum { DEGREE = 4, MAX_RANKS = 8, GUARD = 16, CAPACITY = MAX_RANKS << 20 };

static const char *const neighbor_names[]
    = {"allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"};

/* A block has up to `count` items of `rows` rows. Each row of a strided item is a copy of its own
 * on the device, so the large items have few. Nine rounds outlast the first vote. */
static const struct shape {
    int count, rows, width, send_gap, receive_gap, rounds;
} shapes[]
    = {{2, 1, 1, 0, 0, 9}, {300, 1, 1, 0, 0, 2},  {20011, 1, 1, 0, 0, 2}, {800011, 1, 1, 0, 0, 1},
       {3, 2, 1, 1, 1, 2}, {5, 3, 1001, 0, 3, 2}, {4, 2, 77, 5, 0, 2},    {7, 2, 40009, 9, 9, 1}};

/* The data that a buffer should hold are in `model`. MPI gets `host` or `device`. */
static struct side {
    unsigned *model, *host, *device, *used;
    MPI_Datatype type;
    int gap, counts[MAX_RANKS], places[MAX_RANKS];
    size_t length;
} sides[2], *const send = &sides[0], *const receive = &sides[1];

static const struct shape *shape;
static int rank, ranks, turn;

static void open_device(void)
{
    open_driver();
    send->device = allocate_device_memory(CAPACITY * sizeof(unsigned));
    receive->device = allocate_device_memory(CAPACITY * sizeof(unsigned));
}

static void copy(const struct side *side, unsigned *to, const unsigned *from)
{
    if (side->used == side->device) {
        CUDA("cuMemcpy", (void *, const void *, size_t), to, from, side->length * sizeof(*to));
        CUDA("cuStreamSynchronize", (void *), NULL);
    } else if (to != from) {
        memcpy(to, from, side->length * sizeof(*to));
    }
}

/* The index of a row's first element. Items follow each other without a gap. */
static size_t row_at(const struct side *side, int item, int row)
{
    const size_t stride = shape->width + side->gap;
    return item * (shape->rows * stride - side->gap) + row * stride;
}

static void add(void *in, void *inout, int *items, MPI_Datatype *)
{
    for (int row = 0; row < *items * shape->rows; ++row) {
        const size_t at = row_at(receive, row / shape->rows, row % shape->rows);
        for (int i = 0; i < shape->width; ++i) {
            ((unsigned *) inout)[at + i] += ((unsigned *) in)[at + i];
        }
    }
}

/*
 * The model gets, at item `place`, the source's items from `first` on. If `source` is negative, it
 * gets their sum over the first -`source` ranks.
 */
static void put(const struct side *side, int place, int items, int source, int first)
{
    const unsigned weight = source < 0 ? source * source : 2 * source + 1;
    unsigned index = first * shape->rows * shape->width;
    for (int item = place; item < place + items; ++item) {
        for (int row = 0; row < shape->rows; ++row) {
            unsigned *at = side->model + GUARD + row_at(side, item, row);
            for (int i = 0; i < shape->width; ++i) {
                at[i] = weight * (++index * 2654435761U + turn);
            }
        }
    }
}

static int count_of(int op, int source)
{
    const bool varied = ALLGATHERV == op || REDUCE_SCATTER == op || N_ALLGATHERV == op
                        || N_ALLTOALLV == op || N_ALLTOALLW == op;
    return varied ? shape->count * (3 - source % 3) / 3 : shape->count;
}

/* Fills the models with the call's input, and with its result if it is `done`. */
static void model(int op, bool in_place, int root, const int *peers, bool done)
{
    const struct side *input = in_place ? receive : send;
    const int own = count_of(op, rank), count = shape->count;
    const bool reversed = ALLGATHERV == op || N_ALLGATHERV == op || op > N_ALLTOALL;
    const int blocks = op < OPS ? ranks : DEGREE;
    int total = 0;
    for (int i = 0; i < blocks; ++i) {
        const int source = op < OPS ? i : peers[i];
        send->counts[i] = own;
        send->places[i] = i * count;
        receive->counts[i] = count_of(op, source);
        receive->places[i] = reversed ? (blocks - 1 - i) * count : total;
        total += receive->counts[i];
        if (!done && op >= N_ALLTOALL) {
            put(send, i * count, own, rank, i * count);
        } else if (done && op > BCAST) {
            put(receive, receive->places[i], receive->counts[i], source,
                op >= N_ALLTOALL ? (i ^ 1) * count : 0);
        }
    }
    if (!done && op < N_ALLTOALL && (BCAST != op || rank == root)) {
        put(input, in_place && gathers(op) ? receive->places[rank] : 0, scatters(op) ? total : own,
            rank, 0);
    } else if (done && op <= BCAST && count_contributors(op, rank, root, ranks) > 0) {
        put(receive, 0, own, BCAST == op ? root : -count_contributors(op, rank, root, ranks),
            scatters(op) ? receive->places[rank] : 0);
    }
}

#define IN_FORM(name, ...)                                     \
    (BLOCKING == form ? MPI_Neighbor_##name(__VA_ARGS__, comm) \
     : NONBLOCKING == form                                     \
         ? MPI_Ineighbor_##name(__VA_ARGS__, comm, request)    \
         : MPI_Neighbor_##name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, request))
#define SAME(side, count) side->used + GUARD, count, side->type
#define VARIED(side) side->used + GUARD, side->counts, side->places, side->type
#define TYPED(i) sides[i].used + GUARD, sides[i].counts, offsets[i], types[i]

static void invoke_neighbor(int op, enum form form, MPI_Comm comm, MPI_Request *request)
{
    static MPI_Aint offsets[2][DEGREE];
    static MPI_Datatype types[2][DEGREE];
    const int own = count_of(op, rank);
    for (int s = 0; s < 2; ++s) {
        for (int i = 0; i < DEGREE; ++i) {
            offsets[s][i] = row_at(&sides[s], sides[s].places[i], 0) * sizeof(unsigned);
            types[s][i] = sides[s].type;
        }
    }
    if (N_ALLGATHER == op) {
        IN_FORM(allgather, SAME(send, own), SAME(receive, own));
    } else if (N_ALLGATHERV == op) {
        IN_FORM(allgatherv, SAME(send, own), VARIED(receive));
    } else if (N_ALLTOALL == op) {
        IN_FORM(alltoall, SAME(send, own), SAME(receive, own));
    } else if (N_ALLTOALLV == op) {
        IN_FORM(alltoallv, VARIED(send), VARIED(receive));
    } else {
        IN_FORM(alltoallw, TYPED(0), TYPED(1));
    }
}

static void prepare(struct side *side, int op, int gap, bool on_device)
{
    side->gap = gap;
    side->used = on_device ? side->device : side->host;
    side->length = GUARD + row_at(side, (op < OPS ? ranks : DEGREE) * shape->count, 0) + GUARD;
    side->type = MPI_UNSIGNED;
    if (shape->rows > 1) {
        MPI_Type_vector(shape->rows, shape->width, shape->width + gap, MPI_UNSIGNED, &side->type);
        MPI_Type_commit(&side->type);
    }
}

static void verify(const struct side *side, size_t length, const char *name, bool in_place)
{
    copy(side, side->host, side->used);
    for (size_t i = 0; i < length; ++i) {
        if (side->host[i] != side->model[i]) {
            fprintf(stderr, "%s%s, shape %td: element %zu of the %s buffer is %#x, not %#x\n", name,
                    in_place ? " in place" : "", shape - shapes, i,
                    side == send ? "send" : "receive", side->host[i], side->model[i]);
            exit_with_failure(name);
        }
    }
}

static void exercise(int op, enum form form, bool in_place, const char *word, MPI_Comm comm)
{
    static uint64_t rng;
    char name[MPI_MAX_OBJECT_NAME];
    int peers[DEGREE], length;
    const int root = turn % ranks;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Op sum = MPI_SUM;
    MPI_Comm_get_name(comm, name, &length);
    MPI_Cart_shift(comm, 0, 1, &peers[0], &peers[1]);
    MPI_Cart_shift(comm, 1, 1, &peers[2], &peers[3]);
    in_place = BCAST == op || (in_place && (REDUCE != op || rank == root));
    rng += rank;
    prepare(send, op, reduces(op) ? shape->receive_gap : shape->send_gap,
            'c' == *word ? below(&rng, 2) : 'b' == *word || 's' == *word);
    prepare(receive, op, shape->receive_gap,
            'c' == *word ? below(&rng, 2) : 'b' == *word || 'r' == *word);
    if (shape->rows > 1) {
        MPI_Op_create(add, true, &sum);
    }
    const struct arguments arguments = {.send = in_place ? MPI_IN_PLACE : send->used + GUARD,
                                        .receive = receive->used + GUARD,
                                        .send_count = count_of(op, rank),
                                        .count = shape->count,
                                        .counts = receive->counts,
                                        .displacements = receive->places,
                                        .root = root,
                                        .send_type = send->type,
                                        .type = receive->type,
                                        .op = sum};

    for (int round = 0; round < shape->rounds; ++round, ++turn) {
        memset(send->model, 0x40 + rank, send->length * sizeof(unsigned));
        memset(receive->model, 0x60 + rank, receive->length * sizeof(unsigned));
        model(op, in_place, root, peers, false);
        copy(send, send->used, send->model);
        copy(receive, receive->used, receive->model);
        if (MPI_REQUEST_NULL == request && op < OPS) {
            dense_invoke(op, form, &arguments, comm, &request);
        } else if (MPI_REQUEST_NULL == request) {
            invoke_neighbor(op, form, comm, &request);
        }
        if (PERSISTENT == form) {
            MPI_Start(&request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        model(op, in_place, root, peers, true);
        /* In place, a reduce_scatter leaves the rest of its input undefined. */
        const size_t own = GUARD + row_at(receive, count_of(op, rank), 0);
        verify(receive, in_place && scatters(op) ? own : receive->length, name, in_place);
        verify(send, send->length, name, in_place);
    }
    if (PERSISTENT == form) {
        MPI_Request_free(&request);
    }
    if (shape->rows > 1) {
        MPI_Op_free(&sum);
        MPI_Type_free(&send->type);
        MPI_Type_free(&receive->type);
    }
}

static void run(int op, enum form form, const char *mode, const char *word)
{
    int dims[2] = {0, 0}, periods[2] = {1, 1};
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm comm;
    MPI_Dims_create(ranks, 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &comm);
    snprintf(name, sizeof(name), "%s/%s/%s", op < OPS ? "dense" : "neighbor",
             op < OPS ? dense_names[op] : neighbor_names[op - OPS], form_names[form]);
    MPI_Comm_set_name(comm, name);

    for (shape = shapes; shape < shapes + sizeof(shapes) / sizeof(*shapes); ++shape) {
        /* pml/ucx cannot send non-contiguous device memory without an accelerator component. */
        if (op >= OPS && shape->rows > 1 && 0 == strcmp(mode, "ucx")) {
            continue;
        }
        exercise(op, form, false, word, comm);
        if (op < OPS && BCAST != op) {
            exercise(op, form, true, word, comm);
        }
    }
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    /* UCX's allocation hooks do not see memory that predates MPI_Init. */
    if (NULL != getenv("ALLOCATE_BEFORE_INIT")) {
        open_device();
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(argc == 2 + ranks && ranks <= MAX_RANKS);
    const char *word = argv[2 + rank];
    if (NULL == driver && 0 != strcmp(word, "neither")) {
        open_device();
    }
    for (int s = 0; s < 2; ++s) {
        sides[s].model = calloc(CAPACITY, sizeof(unsigned));
        sides[s].host = calloc(CAPACITY, sizeof(unsigned));
        REQUIRE(NULL != sides[s].model && NULL != sides[s].host);
    }
    for (int i = 0; i < ALL_OPS * FORMS; ++i) {
        run(i / FORMS, i % FORMS, argv[1], word);
    }
    MPI_Finalize();
    return 0;
}
