#include "call.h"

#include <stdlib.h>
#include <string.h>

#include "../driver/case.h"
#include "../driver/random.h"

static void free_type_arrays(struct exchange *exchange)
{
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        if (exchange->sides[direction].block_count > 0) {
            free(exchange->arguments[direction].types);
        }
    }
}

static void free_arguments(struct exchange *exchange)
{
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        free_side_arguments(&exchange->sides[direction], &exchange->arguments[direction]);
    }
    exchange->owns_arguments = false;
}

static void record_result(struct exchange *exchange, int result)
{
    if (MPI_SUCCESS != result) {
        MPI_Error_class(result, &exchange->error_class);
    }
}

static void invoke_exchange(struct exchange *exchange)
{
    const struct exchange_spec *spec = &exchange->spec;
    if (!exchange->owns_arguments) {
        free_type_arrays(exchange);
        for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
            exchange->arguments[direction]
                = create_side_arguments(&exchange->sides[direction], spec);
        }
        if (spec->aliased) {
            exchange->arguments[SEND] = exchange->arguments[RECEIVE];
        }
        exchange->owns_arguments = true;
    }
    record_result(exchange, exchange_invoke(spec->op, spec->form, exchange->arguments, spec->root,
                                            exchange->comm, &exchange->request));
    if (spec->free_early) {
        free_arguments(exchange);
    }
}

struct exchange *exchange_create(const struct exchange_spec *spec, MPI_Comm comm)
{
    struct exchange *exchange = allocate(1, sizeof(*exchange));
    *exchange = (struct exchange) {.spec = *spec, .comm = comm, .request = MPI_REQUEST_NULL};
    MPI_Comm_rank(comm, &exchange->rank);
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        side_create(&exchange->sides[direction], spec, exchange->rank, direction);
    }
    if (PERSISTENT == spec->form) {
        invoke_exchange(exchange);
    }
    return exchange;
}

void exchange_free(struct exchange *exchange)
{
    if (MPI_REQUEST_NULL != exchange->request) {
        MPI_Request_free(&exchange->request);
    }
    if (exchange->owns_arguments) {
        free_arguments(exchange);
    }
    free_type_arrays(exchange);
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        side_destroy(&exchange->sides[direction]);
    }
    free(exchange);
}

void exchange_fail(const struct exchange *exchange, const char *problem, long value)
{
    const struct exchange_spec *spec = &exchange->spec;
    fail("%s %s%s, block_bytes %d, pattern %d, types %d, mismatch %d, root %d, iteration %d, "
         "rank %d of %d: %s %ld",
         form_names[spec->form], exchange_names[spec->op], spec->in_place ? " in place" : "",
         spec->block_bytes, spec->pattern, spec->types, spec->mismatch, spec->root,
         exchange->iteration, exchange->rank, spec->comm_size, problem, value);
}

/* Return `byte_count` bytes of the block from `source` to `target`. The caller frees them. */
static char *generate_content(const struct exchange *exchange, int source, int target,
                              size_t byte_count)
{
    const uint64_t key = mix(mix(mix(exchange->spec.seed, exchange->iteration), source),
                             exchange->spec.overlapped ? 0 : target);
    const size_t word_count = byte_count / sizeof(uint64_t) + 1;
    uint64_t *words = allocate(word_count, sizeof(*words));
    for (size_t i = 0; i < word_count; ++i) {
        const uint64_t product = (key + i) * 0x9e3779b97f4a7c15u;
        words[i] = product ^ (product >> 32);
    }
    return (char *) words;
}

static size_t get_block_bytes(const struct block *block)
{
    return (size_t) block->count * block->view.item_bytes;
}

void exchange_start(struct exchange *exchange)
{
    const bool is_in_place = exchange->sides[SEND].is_in_place;
    const struct side *input = &exchange->sides[is_in_place ? RECEIVE : SEND];
    ++exchange->iteration;
    exchange->error_class = MPI_SUCCESS;
    for (int i = 0; i < input->block_count; ++i) {
        const struct block *block = &input->blocks[i];
        if (!is_in_place || !is_rooted(exchange->spec.op) || block->peer == exchange->rank) {
            char *content
                = generate_content(exchange, exchange->rank, block->peer, get_block_bytes(block));
            buffer_put(&block->view, 0, block->count, content);
            free(content);
        }
    }
    if (PERSISTENT == exchange->spec.form) {
        MPI_Start(&exchange->request);
    } else {
        invoke_exchange(exchange);
    }
}

/*
 * Check that `block` has what `source` sent to `target`, followed by POISON, and poison it. Return
 * false if it was truncated, which leaves its content undefined.
 */
static bool take_block(const struct exchange *exchange, const struct block *block, int source,
                       int target, const char *problem)
{
    const size_t capacity = get_block_bytes(block);
    const size_t sent_bytes = (size_t) count_block_units(&exchange->spec, SEND, source, target)
                              * get_unit_bytes(&exchange->spec);
    char *actual = buffer_take(&block->view, 0, block->count);
    if (sent_bytes <= capacity) {
        char *expected = generate_content(exchange, source, target, capacity);
        memset(expected + sent_bytes, POISON, capacity - sent_bytes);
        if (0 != memcmp(actual, expected, capacity)) {
            exchange_fail(exchange, problem, block->peer);
        }
        free(expected);
    }
    free(actual);
    return sent_bytes <= capacity;
}

static void check_send_blocks(const struct exchange *exchange)
{
    const struct side *side = &exchange->sides[SEND];
    const struct block *longest = side->blocks;
    for (int i = 0; i < side->block_count; ++i) {
        longest = side->blocks[i].units > longest->units ? &side->blocks[i] : longest;
    }
    for (int i = 0; i < side->block_count; ++i) {
        const struct block *block = &side->blocks[i];
        if (!exchange->spec.overlapped || block == longest) {
            take_block(exchange, block, exchange->rank, block->peer,
                       "the call changed the send block for rank");
        }
    }
}

void exchange_finish(struct exchange *exchange)
{
    const struct side *side = &exchange->sides[RECEIVE];
    int expected_class = MPI_SUCCESS;
    record_result(exchange, MPI_Wait(&exchange->request, MPI_STATUS_IGNORE));
    for (int i = 0; i < side->block_count; ++i) {
        if (!take_block(exchange, &side->blocks[i], side->blocks[i].peer, exchange->rank,
                        "incorrect block from rank")) {
            expected_class = MPI_ERR_TRUNCATE;
        }
    }
    if (exchange->error_class != expected_class) {
        exchange_fail(exchange, "unexpected error class", exchange->error_class);
    }
    check_send_blocks(exchange);
    for (enum direction direction = 0; direction < DIRECTIONS; ++direction) {
        ptrdiff_t offset;
        if (buffer_find_overwrite(&exchange->sides[direction].storage, &offset)) {
            exchange_fail(exchange,
                          SEND == direction
                              ? "a gap or guard of the send buffer changed at byte"
                              : "a gap or guard of the receive buffer changed at byte",
                          offset);
        }
    }
}
