/* Test messages whose size and content are derived from a key that both ends know. */
#ifndef RACES_CONTENT_H
#define RACES_CONTENT_H

#include "../mpi/driver/random.h"
#include "job.h"

#include <string.h>

/** @return A size from 1 to 2^max_bits, with a uniformly distributed order of magnitude. */
static inline size_t content_size(uint64_t key, int max_bits)
{
    const int scale = below(&key, max_bits + 1);
    return 1 + below(&key, 1 << scale);
}

/** Fill `bytes` at `destination` with the content for `key`. */
static inline void content_write(char *destination, size_t bytes, uint64_t key)
{
    memset(destination, (char) key, bytes);
}

/** Fail the test unless the `bytes` at `source`, at least 1, are the content for `key`. */
static inline void content_check(const char *source, size_t bytes, uint64_t key)
{
    REQUIRE((char) key == source[0] && 0 == memcmp(source, source + 1, bytes - 1));
}

#endif
