/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* Invalid arguments. Only the expected error handler returns; all others abort the job. */

#include "cases.h"
#include "topology.h"

#include <math.h>
#include <stdio.h>

static const int periods[] = {1, 1};
static const double *const equal = MPIX_WEIGHTS_EQUAL;

static MPI_Comm set_errors_return(MPI_Comm comm)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

/* mpi_compat_mpi3 determines which of the two handles errors without a communicator. */
static void set_handler_without_comm(MPI_Errhandler handler)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

static MPI_Comm split_world(int color)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, color, 0, &comm);
    return set_errors_return(comm);
}

static MPI_Comm create_intercomm(void)
{
    const int parity = get_rank(MPI_COMM_WORLD) % 2;
    MPI_Comm half = split_world(parity), intercomm;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !parity, 0, &intercomm);
    MPI_Comm_free(&half);
    return set_errors_return(intercomm);
}

static void expect_query_errors(int class, MPI_Comm comm)
{
    int out[2];
    EXPECT_CLASS(class, MPIX_Cart_relative_rank(comm, INTS(0, 0), out));
    EXPECT_CLASS(class, MPIX_Cart_relative_shift(comm, INTS(0, 0), out, out + 1));
    EXPECT_CLASS(class, MPIX_Cart_relative_coord(comm, 0, out));
    EXPECT_CLASS(class, MPIX_Cart_neighbor_count(comm, out));
    EXPECT_CLASS(class, MPIX_Cart_neighbor_get(comm, 1, out, unweighted, 1, out + 1, unweighted));
}

/* Valid arguments for the collectives on up to six neighbors. A test invalidates one field. */
struct call {
    const void *send;
    void *receive;
    int sendcount, recvcount;
    MPI_Datatype sendtype, recvtype;
    MPI_Op op;
};

static int input[2], output[12];
static const struct call valid_call = {input, output, 1, 1, MPI_INT, MPI_INT, MPI_SUM};

#define EXPECT_ERROR_IN_ALL_FORMS(class, name, ...)                                             \
    do {                                                                                        \
        MPI_Request request;                                                                    \
        EXPECT_CLASS(class, MPIX_Neighbor_##name(__VA_ARGS__));                                 \
        EXPECT_CLASS(class, MPIX_Ineighbor_##name(__VA_ARGS__, &request));                      \
        EXPECT_CLASS(class, MPIX_Neighbor_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request)); \
    } while (0)

#define REPEAT_6(value) {value, value, value, value, value, value}

static void expect_reduction_errors(int class, MPI_Comm comm, struct call c)
{
    const int counts[] = REPEAT_6(c.sendcount), displs[6] = {};
    EXPECT_ERROR_IN_ALL_FORMS(class, reduce, c.send, c.sendcount, c.sendtype, c.receive,
                              c.recvcount, c.recvtype, c.op, comm);
    EXPECT_ERROR_IN_ALL_FORMS(class, reducev, c.send, counts, displs, c.sendtype, c.receive,
                              c.recvcount, c.recvtype, c.op, comm);
}

static void expect_collective_errors(int class, MPI_Comm comm, struct call c)
{
    const int counts[] = REPEAT_6(c.recvcount);
    const MPI_Aint displs[] = {0, 8, 16, 24, 32, 40};
    const MPI_Datatype types[] = REPEAT_6(c.recvtype);
    EXPECT_ERROR_IN_ALL_FORMS(class, allgatherw, c.send, c.sendcount, c.sendtype, c.receive, counts,
                              displs, types, comm);
    expect_reduction_errors(class, comm, c);
}

#define TEST_INVALID_FIELD(expect_errors, class, comm, field, value)      \
    do {                                                                  \
        struct call call = valid_call;                                    \
        call.field = value;                                               \
        snprintf(test_name, sizeof test_name, "%s", #field " = " #value); \
        expect_errors(class, comm, call);                                 \
    } while (0)

void test_collective_errors(void)
{
    MPI_Comm cart = set_errors_return(create_topology(CART).comm), plain = split_world(0),
             inter = create_intercomm();
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);

    expect_collective_errors(MPI_ERR_TOPOLOGY, plain, valid_call);
    expect_collective_errors(MPI_ERR_COMM, inter, valid_call);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_COUNT, cart, sendcount, -1);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_COUNT, cart, recvcount, -1);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_TYPE, cart, sendtype, MPI_DATATYPE_NULL);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_TYPE, cart, recvtype, MPI_DATATYPE_NULL);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_TYPE, cart, sendtype, uncommitted);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_BUFFER, cart, send, MPI_IN_PLACE);
    TEST_INVALID_FIELD(expect_collective_errors, MPI_ERR_BUFFER, cart, receive, MPI_IN_PLACE);
    TEST_INVALID_FIELD(expect_reduction_errors, MPI_ERR_OP, cart, op, MPI_OP_NULL);
    TEST_INVALID_FIELD(expect_reduction_errors, MPI_ERR_OP, cart, op, MPI_MINLOC);
    EXPECT_ERROR_IN_ALL_FORMS(MPI_ERR_ARG, allgatherw, input, 1, MPI_INT, output, NULL, NULL, NULL,
                              cart);
    EXPECT_ERROR_IN_ALL_FORMS(MPI_ERR_ARG, reducev, input, NULL, NULL, MPI_INT, output, 1, MPI_INT,
                              MPI_SUM, cart);

    MPIX_Neighbor_reduce(INTS(1), 1, MPI_INT, output, 1, MPI_INT, MPI_SUM, cart);
    EXPECT(output[0], 6);
    MPI_Type_free(&uncommitted);
    MPI_Comm_free(&cart);
    MPI_Comm_free(&plain);
    MPI_Comm_free(&inter);
}

/* Rank 0's receive count is smaller than the send count of its sources. */
void test_truncation(void)
{
    MPI_Comm graph = set_errors_return(create_topology(GRAPH).comm);
    const int capacity = 0 == get_rank(graph) ? 1 : 2,
              class = 1 == capacity ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
    for (int call = 0; call < 10; call++) {
        MPI_Request request;
        output[capacity] = -1;
        EXPECT_CLASS(class, MPIX_Neighbor_reduce(input, 2, MPI_INT, output, capacity, MPI_INT,
                                                 MPI_SUM, graph));
        MPIX_Ineighbor_reduce(input, 2, MPI_INT, output, capacity, MPI_INT, MPI_SUM, graph,
                              &request);
        EXPECT_CLASS(class, MPI_Wait(&request, MPI_STATUS_IGNORE));
        EXPECT(output[capacity], -1);
    }
    MPI_Comm_free(&graph);
}

static int create_dims(int nnodes, int ndims, const double *weights, int *dims)
{
    return MPIX_Dims_create_weighted(nnodes, ndims, weights, MPI_INFO_NULL, dims);
}

void test_local_errors(void)
{
    MPI_Comm plain = split_world(0), inter = create_intercomm();
    int out[3];
    expect_query_errors(MPI_ERR_TOPOLOGY, plain);
    expect_query_errors(MPI_ERR_COMM, inter);
    for (enum topology_kind topology_kind = 0; topology_kind < TOPOLOGY_KINDS; topology_kind++) {
        MPI_Comm comm = set_errors_return(create_topology(topology_kind).comm);
        if (GRAPH == topology_kind || DIST_GRAPH == topology_kind) {
            expect_query_errors(MPI_ERR_TOPOLOGY, comm);
        } else {
            EXPECT_CLASS(MPI_ERR_RANK, MPIX_Cart_relative_coord(comm, 6, out));
            EXPECT_CLASS(MPI_ERR_RANK, MPIX_Cart_relative_coord(comm, -1, out));
            EXPECT_CLASS(MPI_ERR_ARG, MPIX_Cart_relative_coord(comm, 0, NULL));
            EXPECT_CLASS(MPI_ERR_ARG, MPIX_Cart_relative_rank(comm, NULL, out));
            EXPECT_CLASS(MPI_ERR_ARG, MPIX_Cart_relative_shift(comm, NULL, out, out + 1));
            EXPECT_CLASS(MPI_ERR_ARG,
                         MPIX_Cart_neighbor_get(comm, 1, NULL, unweighted, 1, out, unweighted));
        }
        MPI_Comm_free(&comm);
    }
    MPI_Comm_free(&plain);
    MPI_Comm_free(&inter);

    set_handler_without_comm(MPI_ERRORS_RETURN);
    expect_query_errors(MPI_ERR_COMM, MPI_COMM_NULL);
    expect_collective_errors(MPI_ERR_COMM, MPI_COMM_NULL, valid_call);
    EXPECT_CLASS(MPI_ERR_DIMS, create_dims(6, 2, equal, INTS(4, 0)));
    EXPECT_CLASS(MPI_ERR_DIMS, create_dims(6, 2, equal, INTS(3, 1)));
    EXPECT_CLASS(MPI_ERR_DIMS, create_dims(6, 2, equal, INTS(-1, 0)));
    EXPECT_CLASS(MPI_ERR_DIMS, create_dims(6, 2, equal, INTS(65536, 65536)));
    EXPECT_CLASS(MPI_ERR_DIMS, create_dims(6, -1, equal, INTS(0, 0)));
    EXPECT_CLASS(MPI_ERR_ARG, create_dims(6, 2, equal, NULL));
    EXPECT_CLASS(MPI_ERR_ARG, create_dims(6, 2, DOUBLES(1, -1), INTS(0, 0)));
    EXPECT_CLASS(MPI_ERR_ARG, create_dims(6, 2, DOUBLES(NAN, 1), INTS(0, 0)));
    EXPECT_CLASS(MPI_ERR_ARG, create_dims(6, 2, DOUBLES(1, INFINITY), INTS(0, 0)));
    set_handler_without_comm(MPI_ERRORS_ARE_FATAL);
}

/* The call's last argument is added here. */
#define EXPECT_CREATION_ERROR(class, function, ...)           \
    do {                                                      \
        MPI_Comm created = MPI_COMM_WORLD;                    \
        EXPECT_CLASS(class, function(__VA_ARGS__, &created)); \
        EXPECT(MPI_COMM_NULL == created, true);               \
    } while (0)

#define EXPECT_WEIGHTED_ERROR(class, comm, ndims, weights, periods, dims)                      \
    do {                                                                                       \
        EXPECT_CREATION_ERROR(class, MPIX_Cart_create_weighted, comm, ndims, weights, periods, \
                              MPI_INFO_NULL, dims);                                            \
        EXPECT_CREATION_ERROR(class, MPIX_Cart_create_weighted_from_comms, comm, 1, &(comm),   \
                              ndims, weights, periods, dims);                                  \
    } while (0)

#define EXPECT_STENCIL_ERROR(class, comm, dims, count, offsets, weights)                       \
    EXPECT_CREATION_ERROR(class, MPIX_Cart_neighborhood_create, comm, 2, dims, periods, count, \
                          offsets, weights, MPI_INFO_NULL, 1)

/* Arguments that are locally invalid on the ranks where `invalid` is true. */
static void expect_invalid_argument_errors(MPI_Comm comm, bool invalid)
{
    const double invalid_weights[] = {-1, NAN, INFINITY};
    const int offsets[] = {0, 1, 1, 0};
    MPI_Info info = create_info("cartneigh_levels", invalid ? "node,rack" : "node");
    for (int i = 0; i < LENGTH(invalid_weights); i++) {
        EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, DOUBLES(1, invalid ? invalid_weights[i] : 1),
                              periods, INTS(0, 0));
    }
    EXPECT_WEIGHTED_ERROR(MPI_ERR_DIMS, comm, 2, equal, periods, INTS(invalid ? 4 : 0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_DIMS, comm, 2, equal, periods, INTS(invalid ? -2 : 0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_DIMS, comm, invalid ? -1 : 2, equal, periods, INTS(0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, equal, invalid ? NULL : periods, INTS(0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, equal, periods, invalid ? NULL : INTS(0, 0));
    EXPECT_CREATION_ERROR(MPI_ERR_INFO_VALUE, MPIX_Cart_create_weighted, comm, 2, equal, periods,
                          info, INTS(0, 0));
    EXPECT_CREATION_ERROR(MPI_ERR_ARG, MPIX_Cart_create_weighted_from_comms, comm, 1,
                          invalid ? NULL : &comm, 2, equal, periods, INTS(0, 0));
    EXPECT_CREATION_ERROR(MPI_ERR_COMM, MPIX_Cart_create_weighted_from_comms, comm, 1,
                          (MPI_Comm[]) {invalid ? MPI_COMM_NULL : comm}, 2, equal, periods,
                          INTS(0, 0));

    EXPECT_STENCIL_ERROR(MPI_ERR_DIMS, comm, INTS(invalid ? 4 : 3, 2), 2, offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_DIMS, comm, INTS(invalid ? -3 : 3, 2), 2, offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, invalid ? NULL : INTS(3, 2), 2, offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 2, invalid ? NULL : offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 2, offsets, INTS(1, invalid ? -1 : 1));
    EXPECT_CREATION_ERROR(MPI_ERR_INFO_VALUE, MPIX_Cart_neighborhood_create, comm, 2, INTS(3, 2),
                          periods, 2, offsets, unweighted, info, 1);
    MPI_Info_free(&info);
}

/* Arguments that are locally valid, but different on the rank where `differs` is true. */
static void expect_mismatch_errors(MPI_Comm comm, bool differs)
{
    const int offsets[] = {0, 1, 1, 0};
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, DOUBLES(1, 1 + differs), periods, INTS(0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, equal, INTS(1, differs), INTS(0, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 2, equal, periods, INTS(2 + differs, 0));
    EXPECT_WEIGHTED_ERROR(MPI_ERR_ARG, comm, 1 + differs, equal, periods, INTS(0, 0));
    EXPECT_CREATION_ERROR(MPI_ERR_ARG, MPIX_Cart_create_weighted_from_comms, comm, 1 + differs,
                          ((MPI_Comm[]) {comm, comm}), 2, equal, periods, INTS(0, 0));
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 2, INTS(0, 1, 1, differs), unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 2, differs ? INTS(1, 0, 0, 1) : offsets,
                         unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 1 + differs, offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(2 + differs, 2), 2, offsets, unweighted);
    EXPECT_STENCIL_ERROR(MPI_ERR_ARG, comm, INTS(3, 2), 2, offsets,
                         differs ? INTS(1, 2) : unweighted);
    EXPECT_CREATION_ERROR(MPI_ERR_ARG, MPIX_Cart_neighborhood_create, comm, 2, INTS(3, 2), periods,
                          2, offsets, unweighted, MPI_INFO_NULL, differs);
}

static void expect_parent_errors(MPI_Comm comm)
{
    EXPECT_WEIGHTED_ERROR(MPI_ERR_COMM, comm, 2, equal, periods, INTS(0, 0));
    EXPECT_STENCIL_ERROR(MPI_ERR_COMM, comm, INTS(1, 1), 1, INTS(0, 1), unweighted);
}

void test_creation_errors(void)
{
    const int rank = get_rank(MPI_COMM_WORLD);
    MPI_Comm comm = split_world(0), inter = create_intercomm(), cart;
    MPI_Comm crossed[] = {split_world(rank / 3), split_world(rank % 3)};
    expect_invalid_argument_errors(comm, true);
    for (int faulty_rank = 0; faulty_rank < 6; faulty_rank += 5) {
        snprintf(test_name, sizeof test_name, "an error on rank %d", faulty_rank);
        expect_invalid_argument_errors(comm, faulty_rank == rank);
        expect_mismatch_errors(comm, faulty_rank == rank);
    }
    EXPECT_CREATION_ERROR(MPI_ERR_ARG, MPIX_Cart_create_weighted_from_comms, comm, 2, crossed, 2,
                          equal, periods, INTS(0, 0));
    expect_parent_errors(inter);
    set_handler_without_comm(MPI_ERRORS_RETURN);
    expect_parent_errors(MPI_COMM_NULL);
    set_handler_without_comm(MPI_ERRORS_ARE_FATAL);

    EXPECT_CLASS(MPI_SUCCESS, MPIX_Cart_create_weighted(comm, 2, equal, periods, MPI_INFO_NULL,
                                                        INTS(0, 0), &cart));
    MPI_Comm_free(&cart);
    MPI_Comm_free(&crossed[0]);
    MPI_Comm_free(&crossed[1]);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&comm);
}

void test_collectives_off(void)
{
    MPI_Comm cart = set_errors_return(create_topology(CART).comm);
    expect_collective_errors(MPI_ERR_UNSUPPORTED_OPERATION, cart, valid_call);
    MPI_Comm_free(&cart);
}

void test_stencils_off(void)
{
    MPI_Comm plain = split_world(0);
    EXPECT_STENCIL_ERROR(MPI_ERR_UNSUPPORTED_OPERATION, plain, INTS(3, 2), 1, INTS(0, 1),
                         unweighted);
    MPI_Comm_free(&plain);
}

void test_fatal_error(void)
{
    int count;
    MPIX_Cart_neighbor_count(MPI_COMM_WORLD, &count);
}
