/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_coll.h"

#if OMPI_MAJOR_VERSION >= 6

#    include "ompi/mca/coll/base/coll_base_util.h"
#    include "opal/util/json/opal_json.h"

#    include <stdlib.h>
#    include <string.h>

/** Set `*has_rule` if `value` has a rule that selects an algorithm. @return Whether it is valid. */
typedef bool visitor_t(const opal_json_t *value, bool *has_rule);

static bool visit_member(const opal_json_t *object, const char *key, visitor_t *visit,
                         bool *has_rule)
{
    const opal_json_t *member = NULL;
    const bool is_valid
        = OPAL_SUCCESS == opal_json_get_key(object, key, &member) && visit(member, has_rule);
    opal_json_free(&member);
    return is_valid;
}

static bool visit_elements(const opal_json_t *array, visitor_t *visit, bool *has_rule)
{
    size_t length = 0;
    bool is_valid = OPAL_SUCCESS == opal_json_get_container_size(array, &length);
    for (size_t i = 0; is_valid && i < length; i++) {
        const opal_json_t *element = NULL;
        is_valid
            = OPAL_SUCCESS == opal_json_get_index(array, i, &element) && visit(element, has_rule);
        opal_json_free(&element);
    }
    return is_valid;
}

/** Algorithm 0, "ignore", is tuned's built-in decision. */
static bool visit_algorithm(const opal_json_t *algorithm, bool *has_rule)
{
    int64_t number;
    const char *name;
    size_t length;
    *has_rule |= (OPAL_SUCCESS == opal_json_read_integer(algorithm, &number) && 0 != number)
                 || (OPAL_SUCCESS == opal_json_read_string(algorithm, &name, &length)
                     && 0 != strcmp(name, "ignore") && 0 != strcmp(name, "0"));
    return true;
}

static bool visit_message_rule(const opal_json_t *rule, bool *has_rule)
{
    /* tuned accepts a rule without an algorithm. */
    (void) visit_member(rule, "alg", visit_algorithm, has_rule);
    return true;
}

static bool visit_message_rules(const opal_json_t *rules, bool *has_rule)
{
    return visit_elements(rules, visit_message_rule, has_rule);
}

static bool visit_communicator_rule(const opal_json_t *rule, bool *has_rule)
{
    return visit_member(rule, "rules", visit_message_rules, has_rule);
}

/** @param has_rules  An array, indexed by COLLTYPE_T. */
static bool visit_collectives(const opal_json_t *collectives, bool *has_rules)
{
    size_t count = 0;
    bool is_valid = OPAL_SUCCESS == opal_json_get_container_size(collectives, &count);
    for (size_t i = 0; is_valid && i < count; i++) {
        const opal_json_t *rules = NULL;
        const char *name;
        const int collective
            = OPAL_SUCCESS == opal_json_get_key_by_index(collectives, i, &name, &rules)
                  ? mca_coll_base_name_to_colltype(name)
                  : -1;
        is_valid = collective >= 0
                   && visit_elements(rules, visit_communicator_rule, &has_rules[collective]);
        opal_json_free(&rules);
    }
    return is_valid;
}

bool cartneigh_parse_tuned_json_rules(FILE *file, bool *has_rules)
{
    char *text = NULL;
    size_t capacity = 0;
    const ssize_t length = getdelim(&text, &capacity, '\0', file);
    const opal_json_t *root = NULL;
    const bool is_valid = length > 0 && OPAL_SUCCESS == opal_json_load(text, (size_t) length, &root)
                          && visit_member(root, "collectives", visit_collectives, has_rules);
    opal_json_free(&root);
    free(text);
    rewind(file);
    return is_valid;
}

#else

bool cartneigh_parse_tuned_json_rules(FILE *, bool *)
{
    return false;
}

#endif
