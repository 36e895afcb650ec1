#include "side.h"

#include <stdlib.h>

#include "../driver/case.h"
#include "../driver/random.h"
#include "../driver/types.h"

enum { ALIGNMENT = 16, EMPTY_TYPE_COUNT = 3 };

static void list_blocks(struct side *side, const struct exchange_spec *spec, int rank,
                        enum direction direction)
{
    const bool is_root = rank == spec->root;
    if (!is_rooted(spec->op)) {
        side->is_in_place = spec->in_place && SEND == direction;
        side->block_count = side->is_in_place ? 0 : spec->comm_size;
    } else if (get_root_direction(spec->op) == direction) {
        side->block_count = is_root ? spec->comm_size : 0;
    } else {
        side->is_in_place = spec->in_place && is_root;
        side->block_count = side->is_in_place ? 0 : 1;
    }
    side->blocks = allocate(side->block_count, sizeof(*side->blocks));
    for (int i = 0; i < side->block_count; ++i) {
        struct block *block = &side->blocks[i];
        block->peer = 1 == side->block_count ? spec->root : i;
        block->units = SEND == direction ? count_block_units(spec, SEND, rank, block->peer)
                                         : count_block_units(spec, RECEIVE, block->peer, rank);
    }
}

static int count_side_units(const struct side *side)
{
    int units = 0;
    for (int i = 0; i < side->block_count; ++i) {
        units += side->blocks[i].units;
    }
    return units;
}

/* Return a type whose element count divides `length`, and in *count its items in `length`. */
static MPI_Datatype create_block_type(const struct exchange_spec *spec, uint64_t *rng, int length,
                                      int *count)
{
    if (TYPES_PLAIN == spec->types || TYPES_ZERO_SIZE == spec->types) {
        *count = length;
        return spec->element;
    }
    const bool is_deep = TYPES_DEEP == spec->types, is_descending = TYPES_DESCENDING == spec->types;
    const int item_length = is_deep ? get_unit_length(spec) : pick_divisor(rng, length);
    *count = length / item_length;
    for (;;) {
        MPI_Datatype type
            = create_random_type(rng, spec->element, item_length, is_deep ? 20 : below(rng, 4));
        if ((get_type_extent(type) < 0) == is_descending) {
            return type;
        }
        type_release(type);
    }
}

/* The blocks share a type, and their displacements are in multiples of its extent. */
static void lay_out_items(struct side *side, const struct exchange_spec *spec, uint64_t *rng,
                          const int *order)
{
    const int total_units = count_side_units(side);
    const bool is_scattered = spec->scattered && !is_regular(spec->op) && side->block_count > 1;
    const bool has_columns = TYPES_COLUMNS == spec->types && total_units > 0;
    const bool is_empty = TYPES_ZERO_SIZE == spec->types && 0 == total_units && below(rng, 2);
    int unit_items = 1;
    MPI_Datatype type
        = has_columns ? create_column_type(spec->element, get_unit_length(spec), total_units)
          : is_empty  ? create_random_type(rng, spec->element, 0, 0)
                      : create_block_type(spec, rng, get_unit_length(spec), &unit_items);
    int next = is_scattered ? -total_units * unit_items / 2 : 0;
    for (int i = 0; i < side->block_count; ++i) {
        struct block *block = &side->blocks[is_scattered ? order[i] : i];
        block->view.type = type_copy(type);
        block->count = is_empty ? EMPTY_TYPE_COUNT : block->units * unit_items;
        block->displacement = next + (is_scattered && !has_columns ? below(rng, 3) : 0);
        block->offset = block->displacement * get_type_extent(type);
        next = block->displacement + block->count;
    }
    type_release(type);
}

/* As in the transposes of an FFT: the blocks of an alltoallw are subarrays of one matrix. */
static void lay_out_subarrays(struct side *side, const struct exchange_spec *spec, const int *order)
{
    const int sizes[] = {get_unit_length(spec), count_side_units(side)};
    int starts[] = {0, 0};
    for (int i = 0; i < side->block_count; ++i) {
        struct block *block = &side->blocks[spec->scattered ? order[i] : i];
        block->view.type = spec->element;
        block->count = block->units > 0;
        if (block->units > 0) {
            MPI_Type_create_subarray(2, sizes, (int[]) {sizes[0], block->units}, starts,
                                     MPI_ORDER_C, spec->element, &block->view.type);
            MPI_Type_commit(&block->view.type);
        }
        starts[1] += block->units;
    }
}

static MPI_Aint align_up(MPI_Aint offset)
{
    return (offset + ALIGNMENT - 1) & -ALIGNMENT;
}

/* Each block of an alltoallw has its own type, and a displacement in bytes. */
static void lay_out_bytes(struct side *side, const struct exchange_spec *spec, uint64_t *rng,
                          const int *order)
{
    MPI_Aint next = spec->scattered ? -count_side_units(side) * get_unit_bytes(spec) / 2 : 0;
    for (int i = 0; i < side->block_count; ++i) {
        struct block *block = &side->blocks[spec->scattered ? order[i] : i];
        if (block->units > 0) {
            block->view.type
                = create_block_type(spec, rng, block->units * get_unit_length(spec), &block->count);
        } else if (TYPES_ZERO_SIZE == spec->types && below(rng, 2)) {
            block->view.type = create_random_type(rng, spec->element, 0, 0);
            block->count = EMPTY_TYPE_COUNT;
        } else {
            block->view.type = spec->element;
        }
        MPI_Aint low, high;
        get_type_span(block->view.type, block->count, &low, &high);
        block->offset = align_up(next - low);
        block->displacement = (int) block->offset;
        next = block->offset + high;
    }
}

static void allocate_storage(struct side *side)
{
    MPI_Aint side_low = 0, side_high = 0;
    for (int i = 0; i < side->block_count; ++i) {
        const struct block *block = &side->blocks[i];
        MPI_Aint low, high;
        get_type_span(block->view.type, block->count, &low, &high);
        side_low = block->offset + low < side_low ? block->offset + low : side_low;
        side_high = block->offset + high > side_high ? block->offset + high : side_high;
    }
    const MPI_Aint base_offset = align_up(-side_low);
    buffer_create(&side->storage, MPI_BYTE, (int) (base_offset + side_high));
    side->base = side->storage.origin + base_offset;
    for (int i = 0; i < side->block_count; ++i) {
        struct block *block = &side->blocks[i];
        block->view.origin = side->base + block->offset;
        MPI_Type_size(block->view.type, &block->view.item_bytes);
    }
}

void side_create(struct side *side, const struct exchange_spec *spec, int rank,
                 enum direction direction)
{
    uint64_t rng = mix(mix(mix(spec->seed, rank), direction), spec->variant);
    *side = (struct side) {};
    list_blocks(side, spec, rank, direction);
    int *order = allocate(side->block_count, sizeof(*order));
    permute(&rng, order, side->block_count);
    if (ALLTOALLW != spec->op) {
        lay_out_items(side, spec, &rng, order);
    } else if (TYPES_COLUMNS == spec->types) {
        lay_out_subarrays(side, spec, order);
    } else {
        lay_out_bytes(side, spec, &rng, order);
    }
    free(order);
    for (int i = 0; spec->overlapped && SEND == direction && i < side->block_count; ++i) {
        side->blocks[i].offset = side->blocks[i].displacement = 0;
    }
    allocate_storage(side);
}

void side_destroy(struct side *side)
{
    for (int i = 0; i < side->block_count; ++i) {
        type_release(side->blocks[i].view.type);
    }
    free(side->blocks);
    buffer_destroy(&side->storage);
}

/* Dereferencing any of the pointers is a segmentation fault. */
static struct exchange_arguments get_invalid_arguments(const struct side *side,
                                                       const struct exchange_spec *spec)
{
    static const int counts[] = {0, -7, 1 << 30};
    void *pointer = spec->seed % 2 ? (void *) alignof(max_align_t) : NULL;
    return (struct exchange_arguments) {
        .buffer = side->is_in_place ? MPI_IN_PLACE : pointer,
        .count = counts[spec->seed % LENGTH(counts)],
        .counts = pointer,
        .displacements = pointer,
        /* libnbc, the fallback on one rank, reads the send type of an in-place call. */
        .type = NULL == pointer || side->is_in_place ? MPI_DATATYPE_NULL : pointer,
#ifndef MPI_ABI /* Open MPI's bindings of the standard ABI convert ignored types too. */
        .types = pointer,
#endif
    };
}

struct exchange_arguments create_side_arguments(const struct side *side,
                                                const struct exchange_spec *spec)
{
    if (0 == side->block_count) {
        return get_invalid_arguments(side, spec);
    }
    const bool is_absolute = TYPES_BOTTOM == spec->types;
    struct exchange_arguments arguments
        = {.buffer = is_absolute ? MPI_BOTTOM : side->base,
           .counts = allocate(side->block_count, sizeof(int)),
           .displacements = allocate(side->block_count, sizeof(int)),
           .types = allocate(side->block_count, sizeof(MPI_Datatype))};
    for (int i = 0; i < side->block_count; ++i) {
        const struct block *block = &side->blocks[i];
        arguments.counts[i] = block->count;
        arguments.displacements[i] = block->displacement;
        arguments.types[i] = is_absolute ? create_absolute_type(block->view.type, side->base)
                                         : type_copy(block->view.type);
    }
    arguments.count = arguments.counts[0];
    arguments.type = arguments.types[0];
    return arguments;
}

void free_side_arguments(const struct side *side, const struct exchange_arguments *arguments)
{
    if (0 == side->block_count) {
        return;
    }
    for (int i = 0; i < side->block_count; ++i) {
        type_release(arguments->types[i]);
    }
    free(arguments->counts);
    free(arguments->displacements);
}
