/* The resource usage of this process, read from /proc. */
#ifndef DRIVER_USAGE_H
#define DRIVER_USAGE_H

struct usage {
    long mappings, descriptors, private_kib;
    long segments; /* mappings of cartneigh's shared memory */
};

struct usage read_usage(void);

#endif
