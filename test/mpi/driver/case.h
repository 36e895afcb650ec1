/* A case is one line of KEY=VALUE words; case.c lists the keys. One case runs at a time. */
#ifndef DRIVER_CASE_H
#define DRIVER_CASE_H

#include <mpi.h>
#include <stddef.h>

#define LENGTH(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* All processes of the job: MPI_COMM_WORLD, or its equivalent in a session or after a spawn. */
extern MPI_Comm world;

/* Makes line the current case. The line is modified and must outlive the case. */
void case_parse(char *line);

const char *get_option(const char *key);
int get_option_int(const char *key);
bool option_is(const char *key, const char *value);

/* Whether word is in the option's comma-separated list. */
bool option_has(const char *key, const char *word);

/* Reads group `group` of a value such as "1,2/3//4,5" and returns how many numbers it holds. */
int get_option_ints(const char *key, int group, int *numbers, int capacity);
int count_option_groups(const char *key);

/* Record a failure of the current case and return, so that the other ranks do not hang. */
void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Print an error and exit with status 2, when a case cannot continue. */
[[noreturn]] void die(const char *problem, const char *detail);

/* The failures that this rank has recorded for the current case. */
int count_case_failures(void);

/* calloc that never returns NULL. */
void *allocate(size_t count, size_t size);

#endif
