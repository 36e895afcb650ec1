/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The slots: each collective is blocking, nonblocking and persistent. */

#include "ompi_config.h"

#include "ompi/mca/coll/nodeaware/coll_nodeaware.h"

#include "ompi/info/info.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_coll.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_exchange_coll.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_slot_arguments.h"

#define EXPAND(...) __VA_ARGS__
/* Expands to nothing for a barrier, which has no parameter before its communicator. */
#define EXPAND_WITH_COMMA(...) __VA_ARGS__ __VA_OPT__(, )

/** Whether a call is a reduction that creates a communicator. No override applies to those. */
static inline bool is_creation_round(const mca_coll_nodeaware_module_t *module,
                                     const ompi_communicator_t *comm,
                                     const cartneigh_dense_arguments_t *arguments,
                                     cartneigh_call_mode_t call_mode, void *return_address)
{
    return CARTNEIGH_NONBLOCKING == call_mode && CARTNEIGH_ALLREDUCE == arguments->collective
           && cartneigh_is_creation_round(
               arguments, return_address,
               &module->super != cartneigh_comm_get_slots(comm)->coll_iallreduce_module);
}

/** @return OMPI_ERR_NOT_SUPPORTED, on all ranks, if the fallback component must run the call. */
static inline int run_dense(mca_coll_nodeaware_module_t *module, ompi_communicator_t *comm,
                            const cartneigh_dense_arguments_t *arguments,
                            cartneigh_call_mode_t call_mode, ompi_request_t **request,
                            void *return_address)
{
    cartneigh_dense_comm_t *dense_comm
        = atomic_load_explicit(&module->dense_comm, memory_order_acquire);
    if (OPAL_UNLIKELY(NULL == dense_comm)
        && NULL == (dense_comm = mca_coll_nodeaware_get_dense_comm(module, comm))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    if (is_creation_round(module, comm, arguments, call_mode, return_address)) {
        return cartneigh_dense_start_nonblocking(dense_comm, arguments, true, request);
    }
    /* Without a node map this component is no faster. It still runs bcast and allgather(v): the
     * fallback components select algorithms by count, and hang if ranks pass different types. */
    if (dense_comm->has_unknown_nodes && cartneigh_collective_reduces(arguments->collective)) {
        cartneigh_statistics_increment(&dense_comm->statistics, CARTNEIGH_DENSE_UNKNOWN_NODES);
        return OMPI_ERR_NOT_SUPPORTED;
    }
    return CARTNEIGH_BLOCKING == call_mode ? cartneigh_dense_run_blocking(dense_comm, arguments)
           : CARTNEIGH_NONBLOCKING == call_mode
               ? cartneigh_dense_start_nonblocking(dense_comm, arguments, false, request)
               : cartneigh_dense_create_persistent(dense_comm, arguments, request);
}

/** As run_dense(). */
static inline int run_exchange(mca_coll_nodeaware_module_t *module, ompi_communicator_t *comm,
                               const cartneigh_exchange_arguments_t *arguments,
                               cartneigh_call_mode_t call_mode, ompi_request_t **request, void *)
{
    const int rc = OPAL_LIKELY(NULL != module->exchange_comm)
                       ? OMPI_SUCCESS
                       : mca_coll_nodeaware_create_exchange_comm(module, comm);
    return OMPI_SUCCESS != rc
               ? rc
               : cartneigh_exchange_run(module->exchange_comm, arguments, call_mode, request);
}

#define IS_CREATION_ROUND_dense is_creation_round
#define IS_CREATION_ROUND_exchange(...) false

/* `start_time` is a variable, so that it is read before the call. */
#define CALL_FALLBACK(name, NAMES, start_time)                                             \
    mca_coll_nodeaware_finish_fallback(                                                    \
        module->fallback.name(EXPAND NAMES, module->fallback.name##_module), module, comm, \
        MCA_COLL_NODEAWARE_SLOT_##name, start_time)

/* KIND is dense or exchange. */
#define DEFINE_SLOT(KIND, name, call_mode, request, PARAMETERS, NAMES, FIELDS)                   \
    static int name(EXPAND PARAMETERS, mca_coll_base_module_t *base)                             \
    {                                                                                            \
        mca_coll_nodeaware_module_t *module = (mca_coll_nodeaware_module_t *) base;              \
        const cartneigh_##KIND##_arguments_t arguments = {EXPAND FIELDS};                        \
        const int rc = run_##KIND(module, comm, &arguments, call_mode, request,                  \
                                  __builtin_return_address(0));                                  \
        if (OPAL_LIKELY(OMPI_ERR_NOT_SUPPORTED != rc)) {                                         \
            return OPAL_LIKELY(OMPI_SUCCESS == rc) ? rc                                          \
                                                   : cartneigh_dense_raise_if_fatal(comm, rc);   \
        }                                                                                        \
        const uint64_t start_time = cartneigh_profile_get_start_time();                          \
        return CALL_FALLBACK(name, NAMES, start_time);                                           \
    }                                                                                            \
    static int forward_##name(EXPAND PARAMETERS, mca_coll_base_module_t *base)                   \
    {                                                                                            \
        mca_coll_nodeaware_module_t *module = (mca_coll_nodeaware_module_t *) base;              \
        const cartneigh_##KIND##_arguments_t arguments = {EXPAND FIELDS};                        \
        void *return_address = __builtin_return_address(0);                                      \
        if (IS_CREATION_ROUND_##KIND(module, comm, &arguments, call_mode, return_address)) {     \
            return cartneigh_dense_raise_if_fatal(                                               \
                comm, run_##KIND(module, comm, &arguments, call_mode, request, return_address)); \
        }                                                                                        \
        mca_coll_nodeaware_count_forwarded_call(module, comm, MCA_COLL_NODEAWARE_SLOT_##name);   \
        const uint64_t start_time = cartneigh_profile_get_start_time();                          \
        return CALL_FALLBACK(name, NAMES, start_time);                                           \
    }

#define DEFINE_SLOTS_OF(KIND, name, PARAMETERS, NAMES, FIELDS)                                \
    DEFINE_SLOT(KIND, name, CARTNEIGH_BLOCKING, NULL,                                         \
                (EXPAND_WITH_COMMA PARAMETERS ompi_communicator_t * comm),                    \
                (EXPAND_WITH_COMMA NAMES comm), FIELDS)                                       \
    DEFINE_SLOT(                                                                              \
        KIND, i##name, CARTNEIGH_NONBLOCKING, request,                                        \
        (EXPAND_WITH_COMMA PARAMETERS ompi_communicator_t * comm, ompi_request_t * *request), \
        (EXPAND_WITH_COMMA NAMES comm, request), FIELDS)                                      \
    DEFINE_SLOT(KIND, name##_init, CARTNEIGH_PERSISTENT, request,                             \
                (EXPAND_WITH_COMMA PARAMETERS ompi_communicator_t * comm, ompi_info_t * info, \
                 ompi_request_t * *request),                                                  \
                (EXPAND_WITH_COMMA NAMES comm, info, request), FIELDS)

#define DEFINE_SLOTS(...) DEFINE_SLOTS_OF(dense, __VA_ARGS__)

/* SEND and RECEIVE are forms of cartneigh_slot_arguments.h. */
#define DEFINE_EXCHANGE_SLOTS(name, NAME, SEND, RECEIVE, ...)                                \
    DEFINE_SLOTS_OF(                                                                         \
        exchange, name,                                                                      \
        (const void *CARTNEIGH_##SEND##_PARAMETERS(send),                                    \
         void *CARTNEIGH_##RECEIVE##_PARAMETERS(receive) __VA_OPT__(, int __VA_ARGS__)),     \
        (CARTNEIGH_##SEND##_NAMES(send),                                                     \
         CARTNEIGH_##RECEIVE##_NAMES(receive) __VA_OPT__(, __VA_ARGS__)),                    \
        (.collective = CARTNEIGH_EXCHANGE_##NAME, .send = {CARTNEIGH_##SEND##_FIELDS(send)}, \
         .receive = {CARTNEIGH_##RECEIVE##_FIELDS(receive)} __VA_OPT__(, .root = __VA_ARGS__)))

#define REDUCTION_FIELDS(kind) \
    .collective = kind, .send = send, .receive = receive, .type = type, .op = op
#define ALLGATHER_FIELDS                                                        \
    .collective = CARTNEIGH_ALLGATHERV, .send = send, .send_count = send_count, \
    .send_type = send_type, .receive = receive, .type = type

/* clang-format off */
DEFINE_SLOTS(allreduce,
             (const void *send, void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type,
              ompi_op_t *op),
             (send, receive, count, type, op),
             (REDUCTION_FIELDS(CARTNEIGH_ALLREDUCE), .count = count))
DEFINE_SLOTS(reduce,
             (const void *send, void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type,
              ompi_op_t *op, int root),
             (send, receive, count, type, op, root),
             (REDUCTION_FIELDS(CARTNEIGH_REDUCE), .count = count, .root = root))
DEFINE_SLOTS(reduce_scatter,
             (const void *send, void *receive, cartneigh_count_array_t counts,
              ompi_datatype_t *type, ompi_op_t *op),
             (send, receive, counts, type, op),
             (REDUCTION_FIELDS(CARTNEIGH_REDUCE_SCATTER), .counts = counts))
DEFINE_SLOTS(reduce_scatter_block,
             (const void *send, void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type,
              ompi_op_t *op),
             (send, receive, count, type, op),
             (REDUCTION_FIELDS(CARTNEIGH_REDUCE_SCATTER), .count = count))
DEFINE_SLOTS(bcast,
             (void *buffer, cartneigh_slot_count_t count, ompi_datatype_t *type, int root),
             (buffer, count, type, root),
             (.collective = CARTNEIGH_BCAST, .send = buffer, .receive = buffer, .count = count,
              .type = type, .root = root))
DEFINE_SLOTS(allgather,
             (const void *send, cartneigh_slot_count_t send_count, ompi_datatype_t *send_type,
              void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type),
             (send, send_count, send_type, receive, count, type),
             (ALLGATHER_FIELDS, .count = count))
DEFINE_SLOTS(allgatherv,
             (const void *send, cartneigh_slot_count_t send_count, ompi_datatype_t *send_type,
              void *receive, cartneigh_count_array_t counts,
              cartneigh_count_array_t displacements, ompi_datatype_t *type),
             (send, send_count, send_type, receive, counts, displacements, type),
             (ALLGATHER_FIELDS, .counts = counts, .displacements = displacements))
DEFINE_SLOTS(scan,
             (const void *send, void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type,
              ompi_op_t *op),
             (send, receive, count, type, op),
             (REDUCTION_FIELDS(CARTNEIGH_SCAN), .count = count))
DEFINE_SLOTS(exscan,
             (const void *send, void *receive, cartneigh_slot_count_t count, ompi_datatype_t *type,
              ompi_op_t *op),
             (send, receive, count, type, op),
             (REDUCTION_FIELDS(CARTNEIGH_EXSCAN), .count = count))
DEFINE_SLOTS(barrier, (), (), (.collective = CARTNEIGH_BARRIER))

DEFINE_EXCHANGE_SLOTS(alltoall, ALLTOALL, REGULAR, REGULAR)
DEFINE_EXCHANGE_SLOTS(alltoallv, ALLTOALLV, VECTOR, VECTOR)
DEFINE_EXCHANGE_SLOTS(alltoallw, ALLTOALLW, TYPED_VECTOR, TYPED_VECTOR)
DEFINE_EXCHANGE_SLOTS(gather, GATHER, REGULAR, REGULAR, root)
DEFINE_EXCHANGE_SLOTS(gatherv, GATHERV, REGULAR, VECTOR, root)
DEFINE_EXCHANGE_SLOTS(scatter, SCATTER, REGULAR, REGULAR, root)
DEFINE_EXCHANGE_SLOTS(scatterv, SCATTERV, VECTOR, REGULAR, root)
/* clang-format on */

#define CLAIM_SLOTS(name)           \
    module->coll_##name = name;     \
    module->coll_i##name = i##name; \
    module->coll_##name##_init = name##_init;

void mca_coll_nodeaware_claim_slots(mca_coll_base_module_t *module){
    MCA_COLL_NODEAWARE_OPERATIONS(CLAIM_SLOTS)}

#define REDIRECT_CASE(name)                   \
    case MCA_COLL_NODEAWARE_SLOT_##name:      \
        module->coll_##name = forward_##name; \
        break;
#define REDIRECT_CASES(name) REDIRECT_CASE(name) REDIRECT_CASE(i##name) REDIRECT_CASE(name##_init)

void mca_coll_nodeaware_redirect_slot(mca_coll_base_module_t *module, int slot)
{
    switch (slot) {
        MCA_COLL_NODEAWARE_OPERATIONS(REDIRECT_CASES)
    default:
        break;
    }
}
