#include "buffer.h"

#include <stdlib.h>
#include <string.h>

#include "../driver/allocator.h"
#include "../driver/case.h"
#include "../driver/types.h"

enum { GUARD = 80 };

void buffer_create(struct buffer *buffer, MPI_Datatype type, int items)
{
    MPI_Aint low, high;
    get_type_span(type, items, &low, &high);
    /* Keep the origin inside the allocation: Open MPI treats equal buffer addresses as in place. */
    low = low < 0 ? low & ~(MPI_Aint) (alignof(max_align_t) - 1) : 0;
    high = high > 0 ? high : 0;
    buffer->bytes = GUARD + (high - low) + GUARD;
    buffer->memory = memset(allocate_buffer(buffer->bytes), POISON, buffer->bytes);
    buffer->origin = buffer->memory + GUARD - low;
    buffer->type = type;
    MPI_Type_size(type, &buffer->item_bytes);
}

void buffer_destroy(struct buffer *buffer)
{
    type_release(buffer->type);
    free_buffer(buffer->memory);
}

static char *get_item_address(const struct buffer *buffer, int index)
{
    return buffer->origin + index * get_type_extent(buffer->type);
}

void buffer_put(const struct buffer *buffer, int first, int items, const char *packed)
{
    int position = 0;
    MPI_Unpack(packed, items * buffer->item_bytes, &position, get_item_address(buffer, first),
               items, buffer->type, world);
}

char *buffer_take(const struct buffer *buffer, int first, int items)
{
    int position = 0, bytes = items * buffer->item_bytes;
    char *packed = allocate(bytes, 1), *poison = memset(allocate(bytes, 1), POISON, bytes);
    MPI_Pack(get_item_address(buffer, first), items, buffer->type, packed, bytes, &position, world);
    buffer_put(buffer, first, items, poison);
    free(poison);
    return packed;
}

bool buffer_find_overwrite(const struct buffer *buffer, ptrdiff_t *offset)
{
    const char *cursor = buffer->memory;
    if (POISON == *cursor && 0 == memcmp(cursor, cursor + 1, buffer->bytes - 1)) {
        return false;
    }
    while (POISON == *cursor) {
        ++cursor;
    }
    *offset = cursor - buffer->origin;
    memset(buffer->memory, POISON, buffer->bytes);
    return true;
}
