/*
 * Random bcasts and allgathers on accelerator/mock, in each form, and several in flight unless they
 * are blocking. Ranks differ in their kinds of memory, their datatypes and their bcast counts.
 * Checks every element, and prints the expected and actual number of calls on the device path.
 */
#include "../faults/device.h"
#include "dense/operations.h"
#include "driver/random.h"

enum { MAX_RANKS = 8, ROUND_COUNT = 5, CALL_COUNT = 6, UNTOUCHED = -1 };
/* LARGE_COUNT makes a long bcast, and an allgather(v) that needs the agreement. */
enum { SMALL_COUNT = 50, LARGE_COUNT = 26001 };

struct buffer {
    int *data;
    int length, stride;
    bool is_on_device;
};

struct call {
    enum op op;
    enum form form;
    int seed, root_count, counts[MAX_RANKS], displacements[MAX_RANKS];
    bool is_in_place, takes_device_path;
    struct buffer send, receive;
    struct arguments arguments;
    MPI_Request request;
    int result;
};

static int rank, rank_count;
static MPI_Datatype strided_type;

#define REQUIRE(condition) ((condition) ? (void) 0 : abort_job(call, #condition))

static void abort_job(const struct call *call, const char *condition)
{
    fprintf(stderr, "rank %d: %s with seed %d: failed: %s\n", rank, dense_names[call->op],
            call->seed, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Every rank can compute the layout of the buffer `index` of `owner`. */
static struct buffer describe_buffer(int seed, int owner, int index)
{
    const uint64_t bits = mix(seed, 2 * owner + index + 1);
    return (struct buffer) {.stride = 0 == bits % 5 ? 2 : 1, .is_on_device = 0 != bits / 5 % 4};
}

static bool suits_device_path(int seed, int owner)
{
    const struct buffer receive = describe_buffer(seed, owner, 1);
    return receive.is_on_device && 1 == receive.stride;
}

/* Returns the address to pass to MPI. */
static void *allocate_buffer(struct buffer *buffer, int count, MPI_Datatype *type)
{
    buffer->length = count * buffer->stride + 1;
    buffer->data = malloc(buffer->length * sizeof(int));
    for (int i = 0; i < buffer->length; i++) {
        buffer->data[i] = UNTOUCHED;
    }
    *type = 1 == buffer->stride ? MPI_INT : strided_type;
    return (void *) ((uintptr_t) buffer->data | (buffer->is_on_device ? DEVICE_BIT : 0));
}

static int get_value(const struct call *call, int owner, int index)
{
    return 31 * index + 7 * owner + call->seed;
}

/*
 * Non-root ranks also pass counts that are short, too small and too large. A persistent request is
 * never truncated, as Open MPI would free it.
 */
static int describe_bcast(struct call *call, int count, uint64_t *rng)
{
    const int counts[] = {count, count, count, SMALL_COUNT - 1, LARGE_COUNT - 9, LARGE_COUNT + 9};
    const int root = call->arguments.root = (int) below(rng, rank_count);
    call->root_count = count;
    call->takes_device_path = LARGE_COUNT == count && suits_device_path(call->seed, root);
    call->arguments.count = counts[mix(call->seed, 100 + rank) % 6];
    if (root == rank || (PERSISTENT == call->form && call->arguments.count < count)) {
        call->arguments.count = count;
    }
    call->counts[root] = call->arguments.count < count ? call->arguments.count : count;
    call->is_in_place = true;
    return call->arguments.count;
}

/* An allgatherv has an empty block, and the others in reverse order with gaps between them. */
static int describe_allgather(struct call *call, int count, uint64_t *rng)
{
    const int empty_rank = (int) below(rng, rank_count);
    int device_rank_count = 0;
    for (int i = 0; i < rank_count; i++) {
        call->counts[i] = ALLGATHER == call->op ? count : empty_rank == i ? 0 : count - i;
        call->displacements[i] = ALLGATHER == call->op ? i * count : (rank_count - 1 - i) * count;
        device_rank_count += suits_device_path(call->seed, i);
    }
    call->takes_device_path = LARGE_COUNT == count && device_rank_count >= 2;
    call->arguments.count = count;
    call->arguments.send_count = call->counts[rank];
    call->is_in_place = 0 == below(rng, 3);
    return rank_count * count;
}

static void prepare_call(struct call *call, enum form form, int seed)
{
    uint64_t rng = seed;
    *call = (struct call) {.op = (enum op[]) {BCAST, BCAST, ALLGATHER, ALLGATHERV}[below(&rng, 4)],
                           .form = form,
                           .seed = seed,
                           .send = describe_buffer(seed, rank, 0),
                           .receive = describe_buffer(seed, rank, 1),
                           .arguments
                           = {.counts = call->counts, .displacements = call->displacements},
                           .request = MPI_REQUEST_NULL};
    struct arguments *arguments = &call->arguments;
    const int count = 0 == below(&rng, 4) ? SMALL_COUNT : LARGE_COUNT;
    const int receive_count
        = (BCAST == call->op ? describe_bcast : describe_allgather)(call, count, &rng);
    void *send = allocate_buffer(&call->send, count, &arguments->send_type);
    arguments->send = call->is_in_place ? MPI_IN_PLACE : send;
    arguments->receive = allocate_buffer(&call->receive, receive_count, &arguments->type);
}

static void fill_input(struct call *call)
{
    const struct buffer *input = call->is_in_place ? &call->receive : &call->send;
    const int first = call->is_in_place ? call->displacements[rank] : 0;
    for (int i = 0; i < call->counts[rank]; i++) {
        input->data[(first + i) * input->stride] = get_value(call, rank, i);
    }
}

/* Also resets the receive buffer. */
static void check_result(struct call *call)
{
    const struct buffer *receive = &call->receive;
    const bool is_truncated = BCAST == call->op && call->arguments.count < call->root_count;
    REQUIRE(call->result == (is_truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    for (int owner = 0; owner < rank_count; owner++) {
        for (int i = 0; i < call->counts[owner]; i++) {
            int *element = &receive->data[(call->displacements[owner] + i) * receive->stride];
            REQUIRE(*element == get_value(call, owner, i));
            *element = UNTOUCHED;
        }
    }
    for (int i = 0; i < receive->length; i++) {
        REQUIRE(UNTOUCHED == receive->data[i]);
    }
}

static int last_error;

static void record_error(MPI_Comm *, int *error, ...)
{
    MPI_Error_class(*error, &last_error);
}

/* Returns the number of calls that must have taken the device path. */
static int run_round(enum form form, int first_seed)
{
    static struct call calls[CALL_COUNT];
    int expected_count = 0;
    for (int i = 0; i < CALL_COUNT; i++) {
        prepare_call(&calls[i], form, first_seed + i);
    }
    for (int start = 0; start < (PERSISTENT == form ? 2 : 1); start++) {
        for (struct call *call = calls; call < calls + CALL_COUNT; call++) {
            fill_input(call);
            last_error = MPI_SUCCESS;
            if (0 == start) {
                dense_invoke(call->op, form, &call->arguments, MPI_COMM_WORLD, &call->request);
            }
            if (PERSISTENT == form) {
                MPI_Start(&call->request);
            }
            call->result = last_error;
            expected_count += call->takes_device_path;
        }
        for (int i = 0; i < CALL_COUNT; i++) {
            struct call *call = &calls[(i + rank) % CALL_COUNT];
            last_error = call->result;
            MPI_Wait(&call->request, MPI_STATUS_IGNORE);
            call->result = last_error;
            check_result(call);
        }
    }
    for (struct call *call = calls; call < calls + CALL_COUNT; call++) {
        if (PERSISTENT == form) {
            MPI_Request_free(&call->request);
        }
        free(call->send.data);
        free(call->receive.data);
    }
    return expected_count;
}

int main(int argc, char **argv)
{
    int provided, index, value_count, expected_count = 0;
    unsigned long long actual_count;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    MPI_Comm_create_errhandler(record_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &strided_type);
    MPI_Type_commit(&strided_type);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("coll_nodeaware_calls_device", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &value_count);
    MPI_T_pvar_start(session, handle);
    for (int round = 0; round < ROUND_COUNT * FORMS; round++) {
        expected_count += run_round(round % FORMS, round * CALL_COUNT);
    }
    MPI_T_pvar_read(session, handle, &actual_count);
    printf("%d %llu\n", expected_count, actual_count);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    MPI_Finalize();
    return 0;
}
