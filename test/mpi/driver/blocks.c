#include "blocks.h"

#include <stdlib.h>
#include <string.h>

#include "case.h"
#include "random.h"
#include "types.h"

enum { MAX_RANGES = 64 };

/* The parameters that determine block sizes; identical on all ranks. */
struct size_params {
    MPI_Datatype element;
    int element_size;
    int granularity; /* divides all lengths, so that derived types can have several elements */
    int range_count, bounds[2 * MAX_RANGES];
};

static void init_size_params(struct size_params *size_params,
                             const struct shared_params *shared_params)
{
    static const int granularities[] = {1, 6, 12, 24};
    uint64_t rng = shared_params->seed;
    size_params->element = pick_element_type(&rng, option_is("types", "derived"));
    MPI_Type_size(size_params->element, &size_params->element_size);
    size_params->granularity = option_is("types", "plain")  ? 1
                               : option_is("types", "rows") ? 2 * ROW_LENGTH
                               : option_is("types", "deep")
                                   ? 256
                                   : granularities[below(&rng, LENGTH(granularities))];
    size_params->range_count
        = get_option_ints("sizes", shared_params->phase % count_option_groups("sizes"),
                          size_params->bounds, 2 * MAX_RANGES)
          / 2;
}

static int pick_length(const struct size_params *size_params, uint64_t rng)
{
    const int *range = &size_params->bounds[2 * below(&rng, size_params->range_count)];
    int bytes = range[0] + below(&rng, range[1] - range[0] + 1);
    int unit = size_params->element_size * size_params->granularity;
    return (bytes + unit - 1) / unit * size_params->granularity;
}

static void init_block_content(struct block *block, const struct size_params *size_params,
                               const struct shared_params *shared_params, int source, int target,
                               int edge_id)
{
    enum op op = shared_params->op;
    uint64_t by_source = mix(shared_params->seed, source);
    uint64_t by_edge = mix(mix(by_source, target), edge_id);
    bool overlap = !is_gather(op) && !is_regular(op) && get_option_int("overlap");
    uint64_t length_seed = ALLGATHERV == op ? by_source : by_edge;
    if (is_regular(op)) {
        length_seed = get_option_int("by_source") ? by_source : mix(shared_params->seed, -1);
    }
    block->stream = is_gather(op) || overlap ? by_source : by_edge;
    block->capacity = block->sent = pick_length(size_params, length_seed);
    block->skipped = overlap ? below(&by_edge, 3) * (block->sent / 2) : 0;
}

/* Make the capacity differ from the sent length, often enough to cross a protocol threshold. */
static void perturb_capacity(struct block *block, const struct size_params *size_params,
                             const struct shared_params *shared_params, uint64_t rng)
{
    int other_length = pick_length(size_params, mix(rng, 2)),
        granularity = size_params->granularity;
    if (option_is("receive", "roomy")) {
        /* A regular call with count 0 is skipped, which must happen on all ranks or none. */
        block->capacity += other_length + (is_regular(shared_params->op) ? granularity : 0);
    } else if (shared_params->truncated && block->sent > granularity && 0 == below(&rng, 3)) {
        block->capacity = other_length > 0 && other_length < block->sent
                              ? other_length
                              : block->sent - granularity;
    }
}

static int gcd(int a, int b)
{
    return 0 == b ? a : gcd(b, a % b);
}

static int pick_type_depth(uint64_t *rng)
{
    return option_is("types", "plain") ? 0 : option_is("types", "deep") ? 20 : below(rng, 5);
}

/* How many elements to put into a type that must divide `elements`. */
static int pick_type_length(uint64_t *rng, int elements)
{
    if (option_is("types", "plain") || 0 == elements) {
        return 1;
    }
    if (option_is("types", "rows")) {
        return ROW_LENGTH * pick_divisor(rng, elements / ROW_LENGTH);
    }
    return option_is("types", "deep") ? gcd(elements, 256) : pick_divisor(rng, elements);
}

static MPI_Datatype create_block_type(uint64_t *rng, MPI_Datatype element, int n, int depth)
{
    return (option_is("types", "rows") ? create_row_type : create_random_type)(rng, element, n,
                                                                               depth);
}

/* For alltoallw: a type per block, at any byte, in any order. */
static void assign_byte_offsets(struct block_list *block_list, MPI_Datatype element, uint64_t *rng)
{
    int order[MAX_DEGREE];
    permute(rng, order, block_list->length);
    MPI_Aint next = -block_list->element_size * below(rng, 100), low, high;
    for (int i = 0; i < block_list->length; ++i) {
        struct block *block = &block_list->blocks[order[i]];
        int depth = pick_type_depth(rng), n = pick_type_length(rng, block->capacity);
        block->count = block->capacity / n;
        if (0 == block->capacity && depth > 1) {
            /* A block may also be empty through its type. */
            n = 0;
            block->count = 2;
        }
        block->type = create_block_type(rng, element, n, depth);
        get_type_span(block->type, block->count, &low, &high);
        block->offset = next - low;
        next += high - low + block_list->element_size * below(rng, 3);
    }
}

/* For the other operations: one type, displacements in extents. */
static void assign_displacements(struct block_list *block_list, MPI_Datatype element, bool regular,
                                 uint64_t *rng)
{
    int common = 0, order[MAX_DEGREE];
    for (int i = 0; i < block_list->length; ++i) {
        common = gcd(block_list->blocks[i].capacity, common);
    }
    int n = pick_type_length(rng, common);
    permute(rng, order, block_list->length);
    int first = regular ? 0 : -below(rng, 3), next = first;
    bool spaced = !regular && 0 != below(rng, 3);
    for (int i = 0; i < block_list->length; ++i) {
        struct block *block = &block_list->blocks[spaced ? order[i] : i];
        block->count = block->capacity / n;
        block->displacement = next;
        next += block->count + (spaced ? below(rng, 2) : 0);
    }
    MPI_Datatype type = option_is("types", "derived") && next > first && 0 == below(rng, 8)
                            ? create_column_type(element, n, next - first)
                            : create_block_type(rng, element, n, pick_type_depth(rng));
    for (int i = 0; i < block_list->length; ++i) {
        block_list->blocks[i].type = 0 == i ? type : type_copy(type);
        block_list->blocks[i].offset = block_list->blocks[i].displacement * get_type_extent(type);
    }
}

/* The buffer holds one stream, and each block is a range of it. */
static void assign_overlapping_offsets(struct block_list *block_list, MPI_Datatype element)
{
    for (int i = 0; i < block_list->length; ++i) {
        struct block *block = &block_list->blocks[i];
        block->type = element;
        block->count = block->capacity;
        block->displacement = block->skipped;
        block->offset = (MPI_Aint) block->skipped * block_list->element_size;
    }
}

static void find_bounds(struct block_list *block_list)
{
    for (int i = 0; i < block_list->length; ++i) {
        const struct block *block = &block_list->blocks[i];
        MPI_Aint low, high;
        get_type_span(block->type, block->count, &low, &high);
        block_list->low
            = block->offset + low < block_list->low ? block->offset + low : block_list->low;
        block_list->high
            = block->offset + high > block_list->high ? block->offset + high : block_list->high;
    }
}

void block_list_create(struct block_list *block_list, bool sending, const struct graph *graph,
                       const struct shared_params *shared_params, uint64_t *rng)
{
    enum op op = shared_params->op;
    const struct neighbors *neighbors = sending ? &graph->out : &graph->in;
    struct size_params size_params;
    init_size_params(&size_params, shared_params);
    bool single = sending && is_gather(op);
    *block_list = (struct block_list) {
        .degree = neighbors->degree,
        .length = single || 0 == neighbors->degree ? 1 : neighbors->degree,
        .element_size = size_params.element_size,
        .zeroed = 0 == neighbors->degree && option_has("zero_counts", sending ? "send" : "receive"),
    };
    block_list->blocks = allocate(block_list->length, sizeof(struct block));

    for (int i = 0; i < block_list->length; ++i) {
        struct block *block = &block_list->blocks[i];
        block->peer = i < block_list->degree ? neighbors->ranks[i] : MPI_PROC_NULL;
        init_block_content(block, &size_params, shared_params, sending ? graph->rank : block->peer,
                           sending ? block->peer : graph->rank, neighbors->edge_ids[i]);
        if (!sending) {
            perturb_capacity(block, &size_params, shared_params, mix(*rng, is_regular(op) ? 0 : i));
        }
        if (block_list->zeroed) {
            block->capacity = block->sent = 0;
        }
    }

    if (sending && !single && !is_regular(op) && get_option_int("overlap")) {
        assign_overlapping_offsets(block_list, size_params.element);
    } else if (ALLTOALLW == op) {
        assign_byte_offsets(block_list, size_params.element, rng);
    } else {
        assign_displacements(block_list, size_params.element, single || is_regular(op), rng);
    }
    find_bounds(block_list);
}

void block_list_free(struct block_list *block_list)
{
    for (int i = 0; i < block_list->length; ++i) {
        type_release(block_list->blocks[i].type);
    }
    free(block_list->blocks);
}

void block_write(const struct block_list *block_list, const struct block *block, int iteration,
                 int guard, char *buffer)
{
    if (0 == block->capacity) {
        return;
    }
    size_t skipped = (size_t) block->skipped * block_list->element_size;
    size_t capacity = (size_t) block->capacity * block_list->element_size;
    size_t sent = block->sent < block->capacity ? (size_t) block->sent * block_list->element_size
                                                : capacity;
    uint64_t *words = allocate((skipped + capacity) / 8 + 1, sizeof(uint64_t));
    uint64_t word = mix(block->stream, iteration), step = mix(word, 1) | 1;
    for (size_t i = 0; i <= (skipped + sent) / 8; ++i, word += step) {
        words[i] = word ^ (word >> 32);
    }
    char *packed = (char *) words + skipped;
    memset(packed + sent, guard, capacity - sent);
    /* Open MPI packs without a header, so its datatype engine can compute each byte's address. */
    int position = 0;
    MPI_Unpack(packed, (int) capacity, &position, buffer + block->offset, block->count, block->type,
               world);
    free(words);
}
