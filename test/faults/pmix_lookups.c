/*
 * Preloaded, this fails or falsifies PMIx_Get(). LOOKUP_FAULTS has rules RANK:KEY:ACTION, separated
 * by spaces. The first rule that matches the calling rank (or "*") and the key applies.
 *
 *     fail        lookups about other ranks fail
 *     fail_twice  the first two lookups about other ranks fail
 *     own_value   lookups return the caller's own value, as Slurm before 25.05 does for PMIX_NODEID
 *     two_sockets lookups return a locality string that has even and odd ranks on different sockets
 *     a number    lookups return it as a uint32_t
 *
 * Each injected fault is logged to stderr.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_CAPACITY = 64 };

static bool find_action(const char *own_rank, const char *key, char action[FIELD_CAPACITY])
{
    char rule_rank[FIELD_CAPACITY], rule_key[FIELD_CAPACITY];
    int length;
    for (const char *rules = getenv("LOOKUP_FAULTS");
         NULL != rules
         && 3 == sscanf(rules, " %63[^:]:%63[^:]:%63s%n", rule_rank, rule_key, action, &length);
         rules += length) {
        if (0 == strcmp(rule_key, key)
            && (0 == strcmp(rule_rank, "*") || 0 == strcmp(rule_rank, own_rank))) {
            return true;
        }
    }
    return false;
}

static pmix_status_t create_value(pmix_value_t **value, const void *data, pmix_data_type_t type)
{
    *value = calloc(1, sizeof(**value));
    return NULL == *value ? PMIX_ERR_NOMEM : PMIx_Value_load(*value, data, type);
}

pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                       size_t ninfo, pmix_value_t **val)
{
    static int failure_count;
    typeof(PMIx_Get) *real_get = (typeof(PMIx_Get) *) dlsym(RTLD_NEXT, "PMIx_Get");
    const char *own_rank = getenv("PMIX_RANK");
    char action[FIELD_CAPACITY];
    if (NULL == proc || NULL == key || NULL == own_rank || !find_action(own_rank, key, action)) {
        return real_get(proc, key, info, ninfo, val);
    }
    pmix_proc_t own_proc = *proc;
    own_proc.rank = (pmix_rank_t) strtoul(own_rank, NULL, 10);
    const bool is_transient = 0 == strcmp(action, "fail_twice");
    const bool is_failure = is_transient || 0 == strcmp(action, "fail");
    if (is_failure && (proc->rank == own_proc.rank || (is_transient && ++failure_count > 2))) {
        return real_get(proc, key, info, ninfo, val);
    }
    fprintf(stderr, "injected %s:%s\n", key, action);
    if (is_failure) {
        *val = NULL;
        return PMIX_ERR_NOT_FOUND;
    }
    if (0 == strcmp(action, "own_value")) {
        return real_get(&own_proc, key, info, ninfo, val);
    }
    if (0 == strcmp(action, "two_sockets")) {
        return create_value(val, 0 == proc->rank % 2 ? "SK0:NM0" : "SK1:NM1", PMIX_STRING);
    }
    return create_value(val, &(uint32_t) {(uint32_t) strtoul(action, NULL, 10)}, PMIX_UINT32);
}
