/* A buffer of datatype items between guard bytes. All bytes without data contain POISON. */
#ifndef DENSE_BUFFER_H
#define DENSE_BUFFER_H

#include <mpi.h>
#include <stddef.h>

enum { POISON = 0x5b };

struct buffer {
    char *memory, *origin;
    size_t bytes;
    MPI_Datatype type;
    int item_bytes;
};

/* Takes ownership of `type`. */
void buffer_create(struct buffer *buffer, MPI_Datatype type, int items);
void buffer_destroy(struct buffer *buffer);

void buffer_put(const struct buffer *buffer, int first, int items, const char *packed);

/* Return the items in packed form and overwrite them with POISON. The caller frees the result. */
char *buffer_take(const struct buffer *buffer, int first, int items);

/* Return whether any byte differs from POISON; if so, set *offset and poison the buffer again. */
bool buffer_find_overwrite(const struct buffer *buffer, ptrdiff_t *offset);

#endif
