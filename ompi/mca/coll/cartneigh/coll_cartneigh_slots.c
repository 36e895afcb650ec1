/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The 15 slots: five collectives, each blocking, nonblocking and persistent. */

#include "ompi_config.h"

#include "ompi/mca/coll/cartneigh/coll_cartneigh.h"

#include "ompi/info/info.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_coll.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_profile.h"
#include "ompi/runtime/params.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_slot_arguments.h"

#define MAKE_ARGUMENTS(FORM, side) \
    (&(const cartneigh_neighbor_arguments_t) {CARTNEIGH_##FORM##_FIELDS(side)})

static int get_neighborhood_error(const ompi_communicator_t *comm)
{
    return NULL == cartneigh_comm_get_topology(comm) ? MPI_ERR_TOPOLOGY : OMPI_ERR_OUT_OF_RESOURCE;
}

/** @return OMPI_ERR_NOT_SUPPORTED, on all connected ranks, if the fallback must run the call. */
static inline int run_collective(mca_coll_base_module_t *module, ompi_communicator_t *comm,
                                 cartneigh_neighbor_kind_t kind,
                                 const cartneigh_neighbor_arguments_t *send,
                                 const cartneigh_neighbor_arguments_t *receive,
                                 cartneigh_call_mode_t call_mode, ompi_info_t *info,
                                 ompi_request_t **request)
{
    cartneigh_neighborhood_t *neighborhood
        = cartneigh_neighbor_module_get_neighborhood((cartneigh_neighbor_module_t *) module);

    if (OPAL_UNLIKELY(NULL == neighborhood)) {
        return get_neighborhood_error(comm);
    }
    /* Our protocols need both ends of each edge; the fallback's unmatched sends may complete. */
    if (OPAL_UNLIKELY(neighborhood->topo_info->has_unmatched_edges)) {
        cartneigh_statistics_increment(neighborhood->statistics, CARTNEIGH_UNMATCHED_EDGES);
        return OMPI_ERR_NOT_SUPPORTED;
    }
    return CARTNEIGH_BLOCKING == call_mode
               ? cartneigh_neighbor_run_blocking(neighborhood, kind, send, receive)
           : CARTNEIGH_NONBLOCKING == call_mode
               ? cartneigh_neighbor_start_nonblocking(neighborhood, kind, send, receive, request)
               : cartneigh_neighbor_create_persistent(neighborhood, kind, send, receive,
                                                      NULL == info ? NULL : &info->super, request);
}

/** @return Why run_collective() has left a call of `module` to the fallback component. */
static const char *get_fallback_reason(const mca_coll_cartneigh_module_t *module)
{
    return module->super.neighborhood->topo_info->has_unmatched_edges
               ? "only one end lists some edge of the graph"
               : CARTNEIGH_REASON_NO_TAG_SET;
}

/** Add `call`, of the slot whose name lacks "neighbor_", to the profile. @return `result`. */
static int finish_fallback(int result, cartneigh_fallback_call_t call)
{
    if (cartneigh_settings.is_profiled) {
        const bool has_prefix = CARTNEIGH_NONBLOCKING == call.mode;
        char slot[32];

        snprintf(slot, sizeof(slot), "%sneighbor_%s", has_prefix ? "i" : "",
                 call.slot + has_prefix);
        call.slot = slot;
        cartneigh_profile_add_fallback(&call);
    }
    return result;
}

#define EXPAND(...) __VA_ARGS__

/* TRAILING_PARAMETERS and TRAILING_NAMES list the communicator and the parameters after it. */
#define DEFINE_SLOT(name, kind, SEND, RECEIVE, call_mode, info, request, TRAILING_PARAMETERS,      \
                    TRAILING_NAMES)                                                                \
    static int name(const void *CARTNEIGH_##SEND##_PARAMETERS(send),                               \
                    void *CARTNEIGH_##RECEIVE##_PARAMETERS(receive), EXPAND TRAILING_PARAMETERS,   \
                    mca_coll_base_module_t *base)                                                  \
    {                                                                                              \
        const mca_coll_cartneigh_module_t *module = (mca_coll_cartneigh_module_t *) base;          \
        const int rc = run_collective(base, comm, kind, MAKE_ARGUMENTS(SEND, send),                \
                                      MAKE_ARGUMENTS(RECEIVE, receive), call_mode, info, request); \
        if (OPAL_LIKELY(OMPI_ERR_NOT_SUPPORTED != rc) || NULL == module->fallback.name) {          \
            return rc;                                                                             \
        }                                                                                          \
        const cartneigh_fallback_call_t call                                                       \
            = {comm,      module->fallback.name##_module,    #name, get_fallback_reason(module),   \
               call_mode, cartneigh_profile_get_start_time()};                                     \
        return finish_fallback(module->fallback.name(CARTNEIGH_##SEND##_NAMES(send),               \
                                                     CARTNEIGH_##RECEIVE##_NAMES(receive),         \
                                                     EXPAND TRAILING_NAMES,                        \
                                                     module->fallback.name##_module),              \
                               call);                                                              \
    }

#define DEFINE_SLOTS(name, kind, SEND, RECEIVE)                                              \
    DEFINE_SLOT(name, kind, SEND, RECEIVE, CARTNEIGH_BLOCKING, NULL, NULL,                   \
                (ompi_communicator_t * comm), (comm))                                        \
    DEFINE_SLOT(i##name, kind, SEND, RECEIVE, CARTNEIGH_NONBLOCKING, NULL, request,          \
                (ompi_communicator_t * comm, ompi_request_t * *request), (comm, request))    \
    DEFINE_SLOT(name##_init, kind, SEND, RECEIVE, CARTNEIGH_PERSISTENT, info, request,       \
                (ompi_communicator_t * comm, ompi_info_t * info, ompi_request_t * *request), \
                (comm, info, request))

DEFINE_SLOTS(allgather, CARTNEIGH_NEIGHBOR_ALLGATHER, REGULAR, REGULAR)
DEFINE_SLOTS(allgatherv, CARTNEIGH_NEIGHBOR_ALLGATHER, REGULAR, VECTOR)
DEFINE_SLOTS(alltoall, CARTNEIGH_NEIGHBOR_ALLTOALL, REGULAR, REGULAR)
DEFINE_SLOTS(alltoallv, CARTNEIGH_NEIGHBOR_ALLTOALL, VECTOR, VECTOR)
DEFINE_SLOTS(alltoallw, CARTNEIGH_NEIGHBOR_ALLTOALL, TYPED, TYPED)

/*
 * A blocking allgather or alltoall with empty blocks can be skipped, but only on a symmetric graph
 * do empty local blocks imply that the peers' blocks are empty too. Unpatched bindings skip the
 * call on any graph, and a rank without targets may pass a send count of zero. Ranks that forward
 * data for others must not miss a call, so graphs with sinks use the fallback component, which only
 * sends directly.
 */
static inline int run_unless_empty(cartneigh_neighbor_kind_t kind,
                                   const void *CARTNEIGH_REGULAR_PARAMETERS(send),
                                   void *CARTNEIGH_REGULAR_PARAMETERS(receive),
                                   ompi_communicator_t *comm, mca_coll_base_module_t *base)
{
    const mca_coll_cartneigh_module_t *module = (mca_coll_cartneigh_module_t *) base;
    cartneigh_neighborhood_t *neighborhood
        = cartneigh_neighbor_module_get_neighborhood((cartneigh_neighbor_module_t *) base);
    const bool is_allgather = CARTNEIGH_NEIGHBOR_ALLGATHER == kind;
    if (NULL == neighborhood) {
        return get_neighborhood_error(comm);
    }
    /* With parameter checking, the alltoall binding requires equal send and receive sizes. */
    if (CARTNEIGH_BINDINGS_SKIP_EMPTY_CALLS && (is_allgather || !ompi_mpi_param_check)
        && NULL != module->fallback.allgather && neighborhood->has_sinks) {
        cartneigh_statistics_increment(neighborhood->statistics, CARTNEIGH_SKIPPABLE_CALLS);
        mca_coll_base_module_t *fallback
            = is_allgather ? module->fallback.allgather_module : module->fallback.alltoall_module;
        const cartneigh_fallback_call_t call
            = {comm,
               fallback,
               is_allgather ? "allgather" : "alltoall",
               "this Open MPI may skip the call on ranks that only receive",
               CARTNEIGH_BLOCKING,
               cartneigh_profile_get_start_time()};
        return finish_fallback(
            (is_allgather ? module->fallback.allgather
                          : module->fallback.alltoall)(sendbuf, sendcount, sendtype, receivebuf,
                                                       receivecount, receivetype, comm, fallback),
            call);
    }
    if (neighborhood->is_symmetric && (0 == sendcount || 0 == cartneigh_datatype_get_size(sendtype))
        && (0 == receivecount || 0 == cartneigh_datatype_get_size(receivetype))) {
        return OMPI_SUCCESS;
    }
    return (is_allgather ? allgather : alltoall)(sendbuf, sendcount, sendtype, receivebuf,
                                                 receivecount, receivetype, comm, base);
}

#define DEFINE_UNLESS_EMPTY(name, kind)                                                       \
    static int name(const void *CARTNEIGH_REGULAR_PARAMETERS(send),                           \
                    void *CARTNEIGH_REGULAR_PARAMETERS(receive), ompi_communicator_t *comm,   \
                    mca_coll_base_module_t *module)                                           \
    {                                                                                         \
        return run_unless_empty(kind, sendbuf, sendcount, sendtype, receivebuf, receivecount, \
                                receivetype, comm, module);                                   \
    }

DEFINE_UNLESS_EMPTY(allgather_unless_empty, CARTNEIGH_NEIGHBOR_ALLGATHER)
DEFINE_UNLESS_EMPTY(alltoall_unless_empty, CARTNEIGH_NEIGHBOR_ALLTOALL)

#define CLAIM_SLOTS(name, blocking)          \
    module->coll_neighbor_##name = blocking; \
    module->coll_ineighbor_##name = i##name; \
    module->coll_neighbor_##name##_init = name##_init

void mca_coll_cartneigh_claim_slots(mca_coll_base_module_t *module)
{
    CLAIM_SLOTS(allgather, allgather_unless_empty);
    CLAIM_SLOTS(allgatherv, allgatherv);
    CLAIM_SLOTS(alltoall, alltoall_unless_empty);
    CLAIM_SLOTS(alltoallv, alltoallv);
    CLAIM_SLOTS(alltoallw, alltoallw);
}
