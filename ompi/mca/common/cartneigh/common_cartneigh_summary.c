/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/common_cartneigh_summary.h"

#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_dense_counters.h"
#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_neighbor_counters.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_advice.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_report.h"
#include "opal/mca/common/nodemem/common_nodemem_counters.h"
#include "opal/util/minmax.h"

#include <errno.h>
#include <inttypes.h>

static char json_path[OPAL_PATH_MAX]; /**< empty if there is none */
static FILE *json_file;
static bool prints_text;
static uint64_t start_time;
static cartneigh_summary_t
    initial_summary; /**< has the ranks, which the RTE forgets before the end */
static cartneigh_traffic_t initial_traffic; /**< from earlier MPI sessions of this process */

static uint64_t get_exchange_and_neighbor_total(const char *name)
{
    return cartneigh_counter_set_get_total(&cartneigh_neighbor_counters, name)
           + cartneigh_counter_set_get_total(&cartneigh_exchange_counters, name);
}

static uint64_t get_total(const char *name)
{
    return get_exchange_and_neighbor_total(name)
           + cartneigh_counter_set_get_total(&cartneigh_dense_counters, name);
}

static cartneigh_traffic_t get_traffic_since(const cartneigh_traffic_t *initial)
{
    const uint64_t messages = get_exchange_and_neighbor_total("messages");
    const opal_common_nodemem_copy_counters_t copies = opal_common_nodemem_get_copy_counters();

    return (cartneigh_traffic_t) {
        .internode_messages = messages - initial->internode_messages,
        .direct_messages = messages + get_total("messages_saved") - get_total("messages_added")
                           - initial->direct_messages,
        .mapped_bytes = get_total("bytes_mapped") + copies.mapped_bytes - initial->mapped_bytes,
        .unmapped_bytes
        = get_total("bytes_unmapped") + copies.unmapped_bytes - initial->unmapped_bytes,
        .transfers_without_shared_memory
        = get_total("fallbacks_no_shared_memory") - initial->transfers_without_shared_memory};
}

void cartneigh_summary_open(void)
{
    const char *path = cartneigh_settings.summary_file;

    if (NULL == path || '\0' == path[0]) {
        json_path[0] = '\0';
    } else if (cartneigh_process_is_spawned()) {
        snprintf(json_path, sizeof(json_path), "%s.%" PRIu32, path, OPAL_PROC_MY_NAME.jobid);
    } else {
        snprintf(json_path, sizeof(json_path), "%s", path);
    }
}

static void fall_back_to_text(void)
{
    cartneigh_show_help("summary file", json_path, strerror(errno));
    prints_text = true;
}

void cartneigh_summary_start(void)
{
    static bool is_file_created; /* by an earlier MPI session of this process */
    const uint32_t rank
        = opal_min((uint32_t) cartneigh_settings.summary_rank, opal_process_info.num_procs - 1);

    prints_text = cartneigh_settings.summary < 0 ? cartneigh_report_is_enabled(0)
                                                 : cartneigh_settings.summary > 0;
    cartneigh_settings.is_profiled
        = rank == OPAL_PROC_MY_NAME.vpid && (prints_text || '\0' != json_path[0]);
    if (!cartneigh_settings.is_profiled) {
        return;
    }
    /* Now, so that an error shows at once, and a failed job leaves no earlier job's summary. */
    if ('\0' != json_path[0]) {
        json_file = cartneigh_report_open_output(json_path, &is_file_created);
        if (NULL == json_file) {
            fall_back_to_text();
        }
    }
    cartneigh_profile_reset();
    initial_traffic = get_traffic_since(&(cartneigh_traffic_t) {});
    initial_summary = (cartneigh_summary_t) {.rank = rank,
                                             .rank_count = opal_process_info.num_procs,
                                             .job_id = OPAL_PROC_MY_NAME.jobid,
                                             .is_spawned = cartneigh_process_is_spawned()};
    start_time = cartneigh_get_nanoseconds();
}

static void add_remarks(cartneigh_summary_t *summary)
{
    cartneigh_note_list_t *remarks = &summary->remarks;

    if (!cartneigh_is_coll_component_available("nodeaware")) {
        cartneigh_note_list_add(remarks, "no_nodeaware", "",
                                "All but the neighbor collectives, as coll/nodeaware is off.");
    } else if (1 == summary->rank_count) {
        cartneigh_note_list_add(remarks, "single_rank", "",
                                "All but the neighbor collectives on communicators of one rank.");
    }
    if (!cartneigh_is_coll_component_available("cartneigh")) {
        cartneigh_note_list_add(remarks, "no_cartneigh", "",
                                "The neighbor collectives, as coll/cartneigh is off.");
    }
    if ('\0' != summary->profile->preferred_components[0]) {
        cartneigh_note_list_add(remarks, "higher_priority", "",
                                "Any collectives of the components whose priority is above "
                                "nodeaware's: %s.",
                                summary->profile->preferred_components);
    }
    if (summary->profile->intercomm_count > 0) {
        cartneigh_note_list_add(remarks, "intercommunicators", "",
                                "Any collectives on intercommunicators, of which this rank had "
                                "%" PRIu64 ".",
                                summary->profile->intercomm_count);
    }
    if (summary->traffic.transfers_without_shared_memory > 0) {
        cartneigh_note_list_add(remarks, "no_shared_memory", "",
                                "%" PRIu64 " transfers inside the node went to the PML for lack of "
                                "shared memory. coll_base_verbose 20 logs the causes.",
                                summary->traffic.transfers_without_shared_memory);
    }
}

static void write_json(const cartneigh_summary_t *summary)
{
    cartneigh_summary_print_json(summary, json_file);
    const bool has_failed = 0 != ferror(json_file);
    if (0 != fclose(json_file) || has_failed) {
        fall_back_to_text();
    }
    json_file = NULL;
}

static void print_text(FILE *stream, const void *summary)
{
    cartneigh_summary_print_text(summary, stream);
}

void cartneigh_summary_finish(const char *disabled_reason)
{
    if (!cartneigh_settings.is_profiled) {
        return;
    }
    cartneigh_summary_t summary = initial_summary;

    summary.elapsed_nanoseconds = cartneigh_get_nanoseconds() - start_time;
    summary.profile = cartneigh_profile_get_sorted();
    summary.traffic = get_traffic_since(&initial_traffic);
    cartneigh_settings.is_profiled = false;
    if (NULL == disabled_reason) {
        add_remarks(&summary);
        cartneigh_advice_add(&summary);
    } else {
        cartneigh_note_list_add(&summary.remarks, "disabled", "",
                                "All collectives, as cartneigh is disabled (%s).", disabled_reason);
    }
    if (NULL != json_file) {
        write_json(&summary);
    }
    if (prints_text) {
        cartneigh_report_write_remaining_lines();
        cartneigh_report_write(print_text, &summary);
    }
    cartneigh_note_list_fini(&summary.remarks);
    cartneigh_note_list_fini(&summary.advice);
}
