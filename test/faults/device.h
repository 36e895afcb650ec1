/*
 * A mock GPU. A device address is a host address with DEVICE_BIT set. Such addresses are not
 * mapped, so dereferencing one is a segmentation fault.
 */
#ifndef FAULTS_DEVICE_H
#define FAULTS_DEVICE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define DEVICE_BIT ((uintptr_t) 1 << 54)

[[maybe_unused]] static _Atomic size_t device_bytes_read, device_bytes_written;

/* Returns the host address that backs `address`. For a device, adds `byte_count` to `counter`. */
static inline void *get_host_address(const void *address, size_t byte_count,
                                     _Atomic size_t *counter)
{
    *counter += 0 != ((uintptr_t) address & DEVICE_BIT) ? byte_count : 0;
    return (void *) ((uintptr_t) address & ~DEVICE_BIT);
}

static inline void print_device_traffic(void)
{
    fprintf(stderr, "device of rank %s: read %zu, written %zu\n", getenv("OMPI_COMM_WORLD_RANK"),
            (size_t) device_bytes_read, (size_t) device_bytes_written);
}

#endif
