/*
 * Copyright (c) 2027 The cartneigh authors
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "calls.h"

#include "extension.h"

/* The forms differ only in the function name and in the arguments from comm onward. */
#define NEIGHBOR_CALL(exchange, stem, suffix, ...)                                             \
    do {                                                                                       \
        const struct bench_buffer_args *send_args = &(exchange)->send,                         \
                                       *recv_args = &(exchange)->receive;                      \
        MPI_Datatype type = send_args->types[0];                                               \
        int size = (exchange)->size,                                                           \
            count = MPI_BYTE == type ? size : size / (int) sizeof(double);                     \
                                                                                               \
        switch ((exchange)->op) {                                                              \
        case OP_ALLGATHER:                                                                     \
            MPI_##stem##_allgather##suffix(send_args->buffer, count, type, recv_args->buffer,  \
                                           count, type, __VA_ARGS__);                          \
            break;                                                                             \
        case OP_ALLGATHERV:                                                                    \
            MPI_##stem##_allgatherv##suffix(send_args->buffer, send_args->counts[0], type,     \
                                            recv_args->buffer, recv_args->counts,              \
                                            recv_args->displacements, type, __VA_ARGS__);      \
            break;                                                                             \
        case OP_ALLTOALL:                                                                      \
            MPI_##stem##_alltoall##suffix(send_args->buffer, count, type, recv_args->buffer,   \
                                          count, type, __VA_ARGS__);                           \
            break;                                                                             \
        case OP_ALLTOALLV:                                                                     \
            MPI_##stem##_alltoallv##suffix(send_args->buffer, send_args->counts,               \
                                           send_args->displacements, type, recv_args->buffer,  \
                                           recv_args->counts, recv_args->displacements, type,  \
                                           __VA_ARGS__);                                       \
            break;                                                                             \
        case OP_ALLTOALLW:                                                                     \
            MPI_##stem##_alltoallw##suffix(                                                    \
                send_args->buffer, send_args->counts, send_args->byte_displacements,           \
                send_args->types, recv_args->buffer, recv_args->counts,                        \
                recv_args->byte_displacements, recv_args->types, __VA_ARGS__);                 \
            break;                                                                             \
        case OP_NEIGHBOR_REDUCE:                                                               \
            if ((exchange)->reduces_locally) {                                                 \
                MPI_##stem##_allgather##suffix(send_args->buffer, send_args->counts[0],        \
                                               MPI_DOUBLE, recv_args->buffer + size,           \
                                               send_args->counts[0], MPI_DOUBLE, __VA_ARGS__); \
            } else {                                                                           \
                BENCH_MPIX(MPIX_##stem##_reduce##suffix(                                       \
                    send_args->buffer, send_args->counts[0], MPI_DOUBLE, recv_args->buffer,    \
                    send_args->counts[0], MPI_DOUBLE, MPI_SUM, __VA_ARGS__));                  \
            }                                                                                  \
            break;                                                                             \
        default:                                                                               \
            break;                                                                             \
        }                                                                                      \
    } while (0)

/*
 * The I prefix changes the case of the next letter (MPI_Allreduce, MPI_Iallreduce), so the
 * prefix_ parameters include that letter.
 */
#define DENSE_CALL(exchange, prefix_a, prefix_b, prefix_e, prefix_r, prefix_s, suffix, ...)        \
    do {                                                                                           \
        const struct bench_buffer_args *send_args = &(exchange)->send,                             \
                                       *recv_args = &(exchange)->receive;                          \
        MPI_Datatype type = send_args->types[0];                                                   \
        int count = send_args->counts[0];                                                          \
                                                                                                   \
        switch ((exchange)->op) {                                                                  \
        case OP_ALLGATHER:                                                                         \
            prefix_a##llgather##suffix(send_args->buffer, count, type, recv_args->buffer, count,   \
                                       type, __VA_ARGS__);                                         \
            break;                                                                                 \
        case OP_ALLGATHERV:                                                                        \
            prefix_a##llgatherv##suffix(send_args->buffer, count, type, recv_args->buffer,         \
                                        recv_args->counts, recv_args->displacements, type,         \
                                        __VA_ARGS__);                                              \
            break;                                                                                 \
        case OP_ALLREDUCE:                                                                         \
            prefix_a##llreduce##suffix(send_args->buffer, recv_args->buffer, count, type, MPI_SUM, \
                                       __VA_ARGS__);                                               \
            break;                                                                                 \
        case OP_REDUCE:                                                                            \
            prefix_r##educe##suffix(send_args->buffer, recv_args->buffer, count, type, MPI_SUM,    \
                                    (exchange)->root, __VA_ARGS__);                                \
            break;                                                                                 \
        case OP_BCAST:                                                                             \
            prefix_b##cast##suffix(                                                                \
                ((exchange)->root == (exchange)->graph->rank ? send_args : recv_args)->buffer,     \
                count, type, (exchange)->root, __VA_ARGS__);                                       \
            break;                                                                                 \
        case OP_SCAN:                                                                              \
            prefix_s##can##suffix(send_args->buffer, recv_args->buffer, count, type, MPI_SUM,      \
                                  __VA_ARGS__);                                                    \
            break;                                                                                 \
        case OP_EXSCAN:                                                                            \
            prefix_e##xscan##suffix(send_args->buffer, recv_args->buffer, count, type, MPI_SUM,    \
                                    __VA_ARGS__);                                                  \
            break;                                                                                 \
        case OP_BARRIER:                                                                           \
            prefix_b##arrier##suffix(__VA_ARGS__);                                                 \
            break;                                                                                 \
        case OP_REDUCE_SCATTER:                                                                    \
            prefix_r##educe_scatter##suffix(send_args->buffer, recv_args->buffer,                  \
                                            recv_args->counts, type, MPI_SUM, __VA_ARGS__);        \
            break;                                                                                 \
        case OP_REDUCE_SCATTER_BLOCK:                                                              \
            prefix_r##educe_scatter_block##suffix(send_args->buffer, recv_args->buffer, count,     \
                                                  type, MPI_SUM, __VA_ARGS__);                     \
            break;                                                                                 \
        default:                                                                                   \
            break;                                                                                 \
        }                                                                                          \
    } while (0)

#define PERSONALIZED_CALL(exchange, prefix_a, prefix_g, prefix_s, suffix, ...)                   \
    do {                                                                                         \
        const struct bench_buffer_args *send_args = &(exchange)->send,                           \
                                       *recv_args = &(exchange)->receive;                        \
        MPI_Datatype type = send_args->types[0];                                                 \
        int count = (exchange)->size / (int) sizeof(double), root = (exchange)->root;            \
                                                                                                 \
        switch ((exchange)->op) {                                                                \
        case OP_ALLTOALL:                                                                        \
            prefix_a##lltoall##suffix(send_args->buffer, count, type, recv_args->buffer, count,  \
                                      type, __VA_ARGS__);                                        \
            break;                                                                               \
        case OP_ALLTOALLV:                                                                       \
            prefix_a##lltoallv##suffix(send_args->buffer, send_args->counts,                     \
                                       send_args->displacements, type, recv_args->buffer,        \
                                       recv_args->counts, recv_args->displacements, type,        \
                                       __VA_ARGS__);                                             \
            break;                                                                               \
        case OP_ALLTOALLW:                                                                       \
            prefix_a##lltoallw##suffix(send_args->buffer, send_args->counts,                     \
                                       send_args->displacements, send_args->types,               \
                                       recv_args->buffer, recv_args->counts,                     \
                                       recv_args->displacements, recv_args->types, __VA_ARGS__); \
            break;                                                                               \
        case OP_GATHER:                                                                          \
            prefix_g##ather##suffix(send_args->buffer, count, type, recv_args->buffer, count,    \
                                    type, root, __VA_ARGS__);                                    \
            break;                                                                               \
        case OP_GATHERV:                                                                         \
            prefix_g##atherv##suffix(send_args->buffer, send_args->counts[root], type,           \
                                     recv_args->buffer, recv_args->counts,                       \
                                     recv_args->displacements, type, root, __VA_ARGS__);         \
            break;                                                                               \
        case OP_SCATTER:                                                                         \
            prefix_s##catter##suffix(send_args->buffer, count, type, recv_args->buffer, count,   \
                                     type, root, __VA_ARGS__);                                   \
            break;                                                                               \
        case OP_SCATTERV:                                                                        \
            prefix_s##catterv##suffix(send_args->buffer, send_args->counts,                      \
                                      send_args->displacements, type, recv_args->buffer,         \
                                      recv_args->counts[root], type, root, __VA_ARGS__);         \
            break;                                                                               \
        default:                                                                                 \
            break;                                                                               \
        }                                                                                        \
    } while (0)

static bool is_dense(const struct bench_exchange *exchange)
{
    return &bench_dense_layout == exchange->layout;
}

static bool is_personalized(const struct bench_exchange *exchange)
{
    return &bench_dense_blocks_layout == exchange->layout
           || &bench_transpose_layout == exchange->layout;
}

/* Edges between the same two ranks differ in their tags, up to the smallest valid MPI_TAG_UB. */
static int get_tag(const struct bench_edge *edge)
{
    return edge->edge_id & 32767;
}

static void exchange_point_to_point(const struct bench_exchange *exchange, MPI_Comm comm)
{
    const struct bench_neighbors *in = &exchange->graph->in, *out = &exchange->graph->out;
    const struct bench_buffer_args *send = &exchange->send, *receive = &exchange->receive;
    MPI_Request *requests = exchange->edge_requests;

    for (int i = 0; i < in->count; i++) {
        MPI_Irecv(receive->buffer + receive->byte_displacements[i], receive->counts[i],
                  receive->types[i], in->ranks[i], get_tag(&in->edges[i]), comm, &requests[i]);
    }
    for (int i = 0; i < out->count; i++) {
        MPI_Isend(send->buffer + send->byte_displacements[i], send->counts[i], send->types[i],
                  out->ranks[i], get_tag(&out->edges[i]), comm, &requests[in->count + i]);
    }
    MPI_Waitall(in->count + out->count, requests, MPI_STATUSES_IGNORE);
}

/*
 * Hoefler and Traeff, "Sparse collective operations for MPI", listing 6. In a periodic star, the
 * i-th source and the i-th destination have the same direction.
 */
static void exchange_in_dimension_order(const struct bench_exchange *exchange, MPI_Comm comm)
{
    const struct bench_neighbors *in = &exchange->graph->in, *out = &exchange->graph->out;
    const struct bench_buffer_args *send = &exchange->send, *receive = &exchange->receive;

    for (int i = 0; i < out->count; i++) {
        MPI_Sendrecv(send->buffer + send->byte_displacements[i], send->counts[i], send->types[i],
                     out->ranks[i], get_tag(&out->edges[i]),
                     receive->buffer + receive->byte_displacements[i], receive->counts[i],
                     receive->types[i], in->ranks[i], get_tag(&in->edges[i]), comm,
                     MPI_STATUS_IGNORE);
    }
}

void bench_call_blocking(const struct bench_exchange *exchange, MPI_Comm comm)
{
    if (exchange->graph->options->dimension_order) {
        exchange_in_dimension_order(exchange, comm);
    } else if (NULL != exchange->edge_requests) {
        exchange_point_to_point(exchange, comm);
    } else if (is_dense(exchange)) {
        DENSE_CALL(exchange, MPI_A, MPI_B, MPI_E, MPI_R, MPI_S, , comm);
    } else if (is_personalized(exchange)) {
        PERSONALIZED_CALL(exchange, MPI_A, MPI_G, MPI_S, , comm);
    } else {
        NEIGHBOR_CALL(exchange, Neighbor, , comm);
    }
}

void bench_call_nonblocking(const struct bench_exchange *exchange, MPI_Comm comm,
                            MPI_Request *request)
{
    if (is_dense(exchange)) {
        DENSE_CALL(exchange, MPI_Ia, MPI_Ib, MPI_Ie, MPI_Ir, MPI_Is, , comm, request);
    } else if (is_personalized(exchange)) {
        PERSONALIZED_CALL(exchange, MPI_Ia, MPI_Ig, MPI_Is, , comm, request);
    } else {
        NEIGHBOR_CALL(exchange, Ineighbor, , comm, request);
    }
}

void bench_call_init(const struct bench_exchange *exchange, MPI_Comm comm, MPI_Request *request)
{
#if BENCH_HAVE_PERSISTENT
    if (is_dense(exchange)) {
        DENSE_CALL(exchange, MPI_A, MPI_B, MPI_E, MPI_R, MPI_S, _init, comm, MPI_INFO_NULL,
                   request);
    } else if (is_personalized(exchange)) {
        PERSONALIZED_CALL(exchange, MPI_A, MPI_G, MPI_S, _init, comm, MPI_INFO_NULL, request);
    } else {
        NEIGHBOR_CALL(exchange, Neighbor, _init, comm, MPI_INFO_NULL, request);
    }
#else
    (void) exchange;
    (void) comm;
    (void) request;
#endif
}
