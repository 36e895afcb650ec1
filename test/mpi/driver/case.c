#include "case.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *key;
    const char *default_value;
} keys[] = {
    {"name", "case"},
    {"scenario", "exchange"}, /* see scenarios.h */
    {"seed", "1"},

    /* The communicator */
    {"ranks", "0"},         /* size of the parent; 0 is the whole job */
    {"parent", "plain"},    /* or cart, made from dims and periods */
    {"create", "adjacent"}, /* or distributed, graph, cart, cart_sub */
    {"in", ""},             /* a group of sources per parent rank; -1 is MPI_PROC_NULL */
    {"out", ""},            /* likewise the destinations */
    {"dims", ""},
    {"periods", ""},
    {"remain", ""}, /* the dimensions that cart_sub keeps */
    {"reorder", "0"},
    {"weight", "0"},           /* of every edge; 0 is unweighted */
    {"copy", "none"},          /* or dup, idup: use a duplicate and free the original */
    {"algorithm", ""},         /* info value at creation */
    {"request_algorithm", ""}, /* info value at persistent init */
    {"keep", "0"},             /* never free it */

    /* The calls */
    {"ops", "allgather,allgatherv,alltoall,alltoallv,alltoallw"},
    {"forms", "blocking,nonblocking,persistent"},
    {"calls", "12"},     /* one number, or a group per rank */
    {"hold", "3"},       /* calls before the counts change */
    {"habit", "none"},   /* see call_patterns.c */
    {"then", ""},        /* allreduce, dup: what to do with the communicator afterwards */
    {"max_growth", "0"}, /* KiB of private memory that the case may add; 0 is unchecked */
    {"width", "3"},      /* calls in flight, threads, or live communicators */
    {"repeat", "1"},     /* generations of communicators in a churn */
    {"threads", "1"},    /* of a mixture */
    {"delay", "0"},      /* maximum delay before a call of a mixture, in microseconds */

    /* The blocks */
    {"sizes", "0,64"},    /* a group per phase, of low,high byte ranges that blocks draw from */
    {"phase", "1000000"}, /* calls per phase */
    {"by_source", "0"},   /* allgather and alltoall sizes differ by rank; needs in-degree <= 1 */
    {"types", "plain"},   /* or derived, deep, rows */
    {"overlap", "0"},     /* the send blocks of a rank share memory; needs plain types */
    {"one_array", "0"},   /* alltoallw always passes one pointer as both buffers */
    {"receive", "exact"}, /* or roomy, truncated */
    {"null_arrays", "0"}, /* pass NULL arrays on a side without neighbors */
    {"zero_counts", ""},  /* send, receive: pass count 0 on that side if it has no neighbors */
    {"unpatched", "0"},   /* the bindings may drop or reject a call with such a count */
    {"free_early", "0"},  /* free types and overwrite count arrays as soon as the call returns */
};

MPI_Comm world = MPI_COMM_NULL;

static const char *values[LENGTH(keys)];
static atomic_int failures;

static int find_key(const char *key)
{
    for (int i = 0; i < LENGTH(keys); ++i) {
        if (0 == strcmp(keys[i].key, key)) {
            return i;
        }
    }
    die("unknown key", key);
}

void case_parse(char *line)
{
    failures = 0;
    memset(values, 0, sizeof(values));
    for (char *word = strtok(line, " \n"); NULL != word; word = strtok(NULL, " \n")) {
        char *equals = strchr(word, '=');
        if (NULL == equals) {
            die("expected KEY=VALUE", word);
        }
        *equals = '\0';
        values[find_key(word)] = equals + 1;
    }
}

const char *get_option(const char *key)
{
    int i = find_key(key);
    return NULL != values[i] ? values[i] : keys[i].default_value;
}

int get_option_int(const char *key)
{
    return atoi(get_option(key));
}

bool option_is(const char *key, const char *value)
{
    return 0 == strcmp(get_option(key), value);
}

bool option_has(const char *key, const char *word)
{
    for (const char *cursor = get_option(key); '\0' != *cursor; cursor += ',' == *cursor) {
        size_t length = strcspn(cursor, ",");
        if (length == strlen(word) && 0 == strncmp(cursor, word, length)) {
            return true;
        }
        cursor += length;
    }
    return false;
}

int count_option_groups(const char *key)
{
    int groups = 1;
    for (const char *cursor = get_option(key); '\0' != *cursor; ++cursor) {
        groups += '/' == *cursor;
    }
    return groups;
}

int get_option_ints(const char *key, int group, int *numbers, int capacity)
{
    const char *cursor = get_option(key);
    for (; group > 0 && '\0' != *cursor; ++cursor) {
        group -= '/' == *cursor;
    }
    int count = 0;
    while ('\0' != *cursor && '/' != *cursor) {
        char *end;
        long number = strtol(cursor, &end, 10);
        if (end == cursor || count == capacity) {
            die("malformed or too long list", key);
        }
        numbers[count++] = (int) number;
        cursor = end + (',' == *end);
    }
    return count;
}

void fail(const char *format, ...)
{
    if (++failures > 2) {
        return;
    }
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fprintf(stderr, "failure in %s: %s\n", get_option("name"), message);
}

void die(const char *problem, const char *detail)
{
    fprintf(stderr, "driver: %s: %s\n", problem, detail);
    exit(2);
}

int count_case_failures(void)
{
    return failures;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (NULL == memory) {
        die("out of memory", get_option("name"));
    }
    return memory;
}
