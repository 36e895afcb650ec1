/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The `friends` algorithm, for irregular graphs with few ranks per node.
 *
 * S. H. Mirsadeghi, J. L. Träff, P. Balaji and A. Afsahi: Exploiting Common Neighborhoods to
 * Optimize MPI Neighborhood Collectives. HiPC 2017, algorithm 1.
 *
 * Two ranks are *friends* if they have c >= Θ common targets, where Θ is `friend_threshold`. Two
 * friends that pair up are *partners*: they swap bundles, and each delivers to half of the common
 * targets for both, which takes c + 2 messages instead of 2c. A target to which a rank delivers for
 * another is *onloaded* to it. Each round has three stages:
 *
 * 1. listing: every rank tells each of its sources about the others, so that they find their
 *    friends;
 * 2. pairing: friends pair up;
 * 3. notifying: every rank tells its targets which rank will deliver its bundle.
 *
 * Example: ranks 0 and 1 both send to 2, 3, 4 and 5. After the swap, rank 0 delivers to 2 and 3,
 * and rank 1 to 4 and 5: 6 messages instead of 8.
 *
 * The paper combines a message once, which saves less than half of them. Here combining is
 * *cumulative*, as its section VII proposes: an onloaded target stays common with the sources that
 * still send to it alone, and their bundles join the combined message. No bundle has a third hop.
 *
 * Also unlike in the paper, the pairing is Hoepman's distributed weighted matching, which needs one
 * message per friend; a bundle between partners joins their swap message; the swaps of all rounds
 * form one phase; and cartneigh_friends.h bounds the work.
 */

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_friends.h"

#include "ompi/mca/common/cartneigh/neighbor/plan/cartneigh_planner.h"

#include <stdlib.h>

enum { BEGIN, LISTING, PAIRING, NOTIFYING, STAGE_COUNT };
enum { PHASE_SWAP, PHASE_DELIVER };

static_assert(CARTNEIGH_FRIENDS_MAX_ROUNDS * STAGE_COUNT <= CARTNEIGH_PLANNER_MESSAGE_TYPES);

/** The message from a source to a target at the end of a round. */
typedef struct {
    int forwarder; /**< the rank that delivers the bundle, if this round routed it; or -1 */
    int phase;
    int is_onloaded; /**< the source also delivers for others, since this round or an earlier one */
    int is_active;   /**< the edge takes part in the next round */
} route_notice_t;

typedef struct {
    int rank;
    int is_onloaded;
} source_t;

typedef struct {
    int rank;
    route_notice_t notice;
} target_t;

typedef struct {
    source_t source; /**< another source of the target */
    int target_index;
} common_target_t;

typedef struct {
    int rank;
    int first, count; /**< its range of the common targets */
    int weight;       /**< messages that pairing with it would save, plus 2 */
    bool proposal_sent, proposal_received, accepts;
} friend_t;

typedef struct {
    int first_message_type;
    int round, stage;
    int pending_count; /**< messages that this stage still expects */

    /* The active edges to other nodes, sorted by rank. */
    CARTNEIGH_ARRAY(source_t) sources;
    CARTNEIGH_ARRAY(target_t) targets;

    CARTNEIGH_ARRAY(common_target_t) common; /**< those onloaded to at most one of the two */
    CARTNEIGH_ARRAY(friend_t) friends;       /**< sorted by rank */
    int partner;                             /**< this round's, as an index of `friends`; or -1 */
    bool is_decided; /**< otherwise `partner` has yet to answer a proposal */
} state_t;

static int get_message_type(const state_t *state)
{
    return state->first_message_type + state->round * STAGE_COUNT + state->stage;
}

/** @return the active edge to `rank`, or NULL. */
static target_t *find_target(const state_t *state, int rank)
{
    const int index = cartneigh_search_by_key(state->targets.data, state->targets.count,
                                              sizeof(target_t), rank);
    return index < 0 ? NULL : &state->targets.data[index];
}

/** @return the active edges between this rank and `rank` that have no route: 0, 1 or 2. */
static int count_unrouted_edges(const state_t *state, int rank)
{
    const target_t *target = find_target(state, rank);
    const int index = cartneigh_search_by_key(state->sources.data, state->sources.count,
                                              sizeof(source_t), rank);
    return (NULL != target && !target->notice.is_onloaded)
           + (index >= 0 && !state->sources.data[index].is_onloaded);
}

static void list_remote_peers(state_t *state, const cartneigh_adjacency_t *adjacency)
{
    for (int i = 0; i < adjacency->in.bundle_count; i++) {
        if (!adjacency->in.bundles[i].is_local) {
            CARTNEIGH_PUSH(state->sources, (source_t) {.rank = adjacency->in.bundles[i].peer});
        }
    }
    for (int i = 0; i < adjacency->out.bundle_count; i++) {
        if (!adjacency->out.bundles[i].is_local) {
            CARTNEIGH_PUSH(state->targets, (target_t) {.rank = adjacency->out.bundles[i].peer});
        }
    }
}

static void begin_listing(state_t *state, cartneigh_control_queue_t *queue)
{
    enum { WINDOW = CARTNEIGH_FRIENDS_WINDOW };
    const int count = state->sources.count;

    state->stage = LISTING;
    state->pending_count = state->targets.count;
    state->common.count = state->friends.count = 0;
    for (int i = 0; i < count; i++) {
        const int first = i > WINDOW ? i - WINDOW : 0;
        const int end = i + WINDOW < count ? i + WINDOW + 1 : count;
        cartneigh_control_queue_send(queue, state->sources.data[i].rank, get_message_type(state),
                                     &state->sources.data[first],
                                     (size_t) (end - first) * sizeof(source_t));
    }
}

static bool finish_listing(state_t *state, int rank, cartneigh_control_queue_t *queue)
{
    cartneigh_control_message_t message;
    for (; cartneigh_control_queue_receive(queue, get_message_type(state), &message);
         state->pending_count--) {
        const source_t *sources = message.payload;
        const target_t *target = find_target(state, message.peer);
        for (size_t i = 0; i < message.bytes / sizeof(*sources); i++) {
            if (sources[i].rank != rank
                && !(sources[i].is_onloaded && target->notice.is_onloaded)) {
                CARTNEIGH_PUSH(
                    state->common,
                    (common_target_t) {sources[i], (int) (target - state->targets.data)});
            }
        }
        free(message.payload);
    }
    return 0 == state->pending_count;
}

static void begin_pairing(state_t *state, int threshold, cartneigh_control_queue_t *queue)
{
    common_target_t *common = state->common.data;
    const int count = state->common.count;
    queue->allocation_failed |= !CARTNEIGH_SORT(common, count, common_target_t, source.rank);
    for (int first = 0, end = 0; first < count; first = end) {
        const int rank = common[first].source.rank;
        while (end < count && common[end].source.rank == rank) {
            end++;
        }
        if (end - first >= threshold) {
            CARTNEIGH_PUSH(state->friends,
                           (friend_t) {rank, first, end - first,
                                       .weight = end - first + count_unrouted_edges(state, rank)});
        }
    }
    state->stage = PAIRING;
    state->pending_count = state->friends.count;
    state->partner = -1;
    state->is_decided = false;
}

static void send_proposal(state_t *state, friend_t *friend, int accepts,
                          cartneigh_control_queue_t *queue)
{
    if (!friend->proposal_sent) {
        friend->proposal_sent = true;
        cartneigh_control_queue_send(queue, friend->rank, get_message_type(state), &accepts,
                                     sizeof(accepts));
    }
}

static bool has_declined(const friend_t *friend)
{
    return friend->proposal_received && !friend->accepts;
}

/** @return the index of the heaviest friend that has not declined, or -1. */
static int find_best_friend(const state_t *state)
{
    const friend_t *friends = state->friends.data;
    int best = -1;

    /* Ties go to the higher rank, so all ranks order pairs by weight, then by sum of ranks. */
    for (int f = 0; f < state->friends.count; f++) {
        if (!has_declined(&friends[f]) && (best < 0 || friends[f].weight >= friends[best].weight)) {
            best = f;
        }
    }
    return best;
}

/** Propose to the best friend that has not declined. Once it accepts, decline all others. */
static bool finish_pairing(state_t *state, cartneigh_control_queue_t *queue)
{
    friend_t *friends = state->friends.data;
    const int count = state->friends.count;
    cartneigh_control_message_t message;
    for (; cartneigh_control_queue_receive(queue, get_message_type(state), &message);
         state->pending_count--) {
        const int f = cartneigh_search_by_key(friends, count, sizeof(*friends), message.peer);
        friends[f].proposal_received = true;
        friends[f].accepts = *(const int *) message.payload;
        free(message.payload);
    }

    if (!state->is_decided) {
        if (state->partner < 0 || has_declined(&friends[state->partner])) {
            state->partner = find_best_friend(state);
        }
        if (state->partner >= 0) {
            send_proposal(state, &friends[state->partner], true, queue);
        }
        state->is_decided = state->partner < 0 || friends[state->partner].proposal_received;
        for (int f = 0; state->is_decided && f < count; f++) {
            send_proposal(state, &friends[f], false, queue);
        }
    }
    return state->is_decided && 0 == state->pending_count;
}

/** Keep only the edges for the next round that a pairing with another friend could route. */
static void reset_notices(state_t *state)
{
    for (int i = 0; i < state->targets.count; i++) {
        state->targets.data[i].notice.forwarder = -1;
        state->targets.data[i].notice.is_active = false;
    }
    for (int f = 0; state->round + 1 < CARTNEIGH_FRIENDS_MAX_ROUNDS && f < state->friends.count;
         f++) {
        const friend_t *friend = &state->friends.data[f];
        if (f == state->partner) {
            continue;
        }
        target_t *target = find_target(state, friend->rank);
        if (NULL != target && !target->notice.is_onloaded) {
            target->notice.is_active = true;
        }
        for (int i = friend->first; i < friend->first + friend->count; i++) {
            state->targets.data[state->common.data[i].target_index].notice.is_active = true;
        }
    }
}

/** Send this rank's bundle for `target` in the swap with `partner`, which may be that target. */
static void offload_target(target_t *target, int rank, int partner, cartneigh_routes_t *routes)
{
    CARTNEIGH_PUSH(*routes, (cartneigh_hop_t) {rank, target->rank, rank, partner, PHASE_SWAP});
    target->notice = target->rank == partner
                         ? (route_notice_t) {.forwarder = rank, .phase = PHASE_SWAP}
                         : (route_notice_t) {.forwarder = partner, .phase = PHASE_DELIVER};
}

/** Deliver the bundle of `partner` for `target`, in one message with this rank's. */
static void onload_target(target_t *target, int rank, int partner, cartneigh_routes_t *routes)
{
    const int to = target->rank;

    CARTNEIGH_PUSH(*routes, (cartneigh_hop_t) {partner, to, partner, rank, PHASE_SWAP});
    CARTNEIGH_PUSH(*routes, (cartneigh_hop_t) {partner, to, rank, to, PHASE_DELIVER});
    if (!target->notice.is_onloaded) {
        CARTNEIGH_PUSH(*routes, (cartneigh_hop_t) {rank, to, rank, to, PHASE_DELIVER});
        target->notice = (route_notice_t) {rank, PHASE_DELIVER, true, target->notice.is_active};
    }
}

/**
 * Divide the targets that this rank and its partner have in common. An onloaded one stays with its
 * rank, and the lower rank takes the first half of the others. @return false if allocation fails.
 */
static bool divide_targets(const state_t *state, int rank, cartneigh_routes_t *routes)
{
    const friend_t *partner = &state->friends.data[state->partner];
    common_target_t *common = &state->common.data[partner->first];
    int unassigned_count = 0, unassigned_index = 0;

    if (!CARTNEIGH_SORT(common, partner->count, common_target_t, target_index)) {
        return false;
    }
    for (int i = 0; i < partner->count; i++) {
        unassigned_count += !common[i].source.is_onloaded
                            && !state->targets.data[common[i].target_index].notice.is_onloaded;
    }
    for (int i = 0; i < partner->count; i++) {
        target_t *target = &state->targets.data[common[i].target_index];
        bool delivers = target->notice.is_onloaded;
        if (!delivers && !common[i].source.is_onloaded) {
            delivers = (unassigned_index++ < unassigned_count / 2) == (rank < partner->rank);
        }
        (delivers ? onload_target : offload_target)(target, rank, partner->rank, routes);
    }
    target_t *target = find_target(state, partner->rank);
    if (NULL != target && !target->notice.is_onloaded) {
        offload_target(target, rank, partner->rank, routes);
    }
    return true;
}

static void begin_notifying(state_t *state, int rank, cartneigh_control_queue_t *queue,
                            cartneigh_routes_t *routes)
{
    int active_count = 0;

    state->stage = NOTIFYING;
    reset_notices(state);
    queue->allocation_failed |= state->partner >= 0 && !divide_targets(state, rank, routes);
    for (int i = 0; i < state->targets.count; i++) {
        const target_t target = state->targets.data[i];
        cartneigh_control_queue_send(queue, target.rank, get_message_type(state), &target.notice,
                                     sizeof(target.notice));
        if (target.notice.is_active) {
            state->targets.data[active_count++] = target;
        }
    }
    state->targets.count = active_count;
    state->pending_count = state->sources.count;
    state->sources.count = 0;
}

static bool finish_notifying(state_t *state, int rank, cartneigh_control_queue_t *queue,
                             cartneigh_routes_t *routes)
{
    cartneigh_control_message_t message;
    for (; cartneigh_control_queue_receive(queue, get_message_type(state), &message);
         state->pending_count--) {
        const route_notice_t *notice = message.payload;
        if (notice->is_active) {
            CARTNEIGH_PUSH(state->sources, (source_t) {message.peer, notice->is_onloaded});
        }
        if (notice->forwarder >= 0) {
            CARTNEIGH_PUSH(*routes, (cartneigh_hop_t) {message.peer, rank, notice->forwarder, rank,
                                                       notice->phase});
        }
        free(message.payload);
    }
    if (state->pending_count > 0) {
        return false;
    }
    queue->allocation_failed
        |= !CARTNEIGH_SORT(state->sources.data, state->sources.count, source_t, rank);
    return true;
}

static bool advance_planner(void *opaque_state, const cartneigh_planner_input_t *input,
                            cartneigh_control_queue_t *queue, cartneigh_routes_t *routes)
{
    state_t *state = opaque_state;
    const cartneigh_adjacency_t *adjacency = input->adjacency;
    if (BEGIN == state->stage) {
        state->first_message_type = input->first_message_type;
        list_remote_peers(state, adjacency);
        begin_listing(state, queue);
    }
    for (;;) {
        queue->allocation_failed
            |= state->sources.allocation_failed || state->targets.allocation_failed
               || state->common.allocation_failed || state->friends.allocation_failed;
        if (queue->allocation_failed) {
            return false;
        }
        if (LISTING == state->stage && finish_listing(state, adjacency->rank, queue)) {
            begin_pairing(state, input->friend_threshold, queue);
        } else if (PAIRING == state->stage && finish_pairing(state, queue)) {
            begin_notifying(state, adjacency->rank, queue, routes);
        } else if (NOTIFYING != state->stage
                   || !finish_notifying(state, adjacency->rank, queue, routes)) {
            return false;
        } else if (0 == state->sources.count && 0 == state->targets.count) {
            return true;
        } else {
            state->round++;
            begin_listing(state, queue);
        }
    }
}

static void free_state(void *opaque_state)
{
    state_t *state = opaque_state;
    free(state->sources.data);
    free(state->targets.data);
    free(state->common.data);
    free(state->friends.data);
}

const cartneigh_planner_t cartneigh_friends_planner
    = {sizeof(state_t), advance_planner, free_state};
