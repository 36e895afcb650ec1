/*
 * Simulates the processes of a node with threads, so that ThreadSanitizer sees both ends of the
 * shared-memory protocols. Each thread loads its own copy of the library, and so has its own
 * segment and locks.
 */
#ifndef RACES_JOB_H
#define RACES_JOB_H

#include <stddef.h>

enum { RANKS = 3, MAX_MESSAGE_BYTES = 64 };

/**
 * Send a copy of `message`, of at most MAX_MESSAGE_BYTES, from rank `source` to rank `destination`.
 * Does not block. Besides the code under test, only these messages synchronize the ranks.
 */
void job_send(int source, int destination, const void *message, size_t bytes);

/** Wait for the next message from `source` to `destination`, and copy its `bytes` to `message`. */
void job_receive(int source, int destination, void *message, size_t bytes);

/** If `condition` is false, print it with its location and exit with status 1. */
#define REQUIRE(condition) ((condition) ? (void) 0 : job_fail(#condition, __FILE__, __LINE__))
[[noreturn]] void job_fail(const char *condition, const char *file, int line);

/*
 * One rank's part of a test, defined in the library. Returns the number of messages that it read
 * from shared memory.
 */
typedef long scenario_t(int rank);
scenario_t channels, boards;

#endif
