/*
 * The memory of the buffers under test. The variable TEST_ALLOCATOR selects it:
 *
 *     malloc   malloc(), which a preloaded heap may serve
 *     mpi      MPI_Alloc_mem()
 *     mixed    one of these or mmap(), at random for each rank and buffer
 *
 * With the variable, even a short buffer is padded to a size that the arena accepts.
 */
#ifndef DRIVER_ALLOCATOR_H
#define DRIVER_ALLOCATOR_H

#include <stddef.h>

/* Return whether TEST_ALLOCATOR is set. */
bool has_selected_allocator(void);

/* Return uninitialized memory; never NULL. Thread-safe. */
void *allocate_buffer(size_t bytes);
void free_buffer(void *buffer);

#endif
