/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi/mca/common/cartneigh/dense/plan/cartneigh_dense_plan.h"

#include <stdlib.h>

bool cartneigh_dense_plan_instantiate(cartneigh_dense_plan_t *plan,
                                      const cartneigh_dense_template_t *template,
                                      const cartneigh_problem_t *problem)
{
    const cartneigh_chunking_t chunking
        = cartneigh_problem_get_chunking(problem, template->max_chunk_bytes);
    const int work_count = template->program.work_buffers.count;

    plan->chunk_count = chunking.count;
    plan->chunk_stride = cartneigh_collective_has_blocks(problem->collective) ? 0 : chunking.bytes;
    plan->algorithm = template->algorithm;
    plan->body.instructions.count = 0;
    if (!CARTNEIGH_RESERVE(plan->offset_table,
                           work_count
                               + cartneigh_section_layout_get_table_length(&template->layout))
        || NULL == plan->offset_table.data) {
        return false;
    }
    for (int is_last = 1 == chunking.count; is_last <= 1; is_last++) {
        cartneigh_section_offsets_t offsets = {.work = plan->offset_table.data};
        cartneigh_section_layout_compute_offsets(&template->layout, problem, chunking, is_last,
                                                 offsets.work + work_count, &offsets);
        cartneigh_program_t *program = is_last ? &plan->last : &plan->body;
        if (!cartneigh_program_instantiate(program, &template->program, &offsets)) {
            return false;
        }
        if (program->bytes >= CARTNEIGH_MIN_ALIAS_BYTES) {
            cartneigh_program_find_aliases(program, problem, template->read_pattern);
        }
    }
    if (!cartneigh_collective_has_payload(problem->collective)) {
        cartneigh_program_remove_payload(&plan->last);
    }
    return true;
}

bool cartneigh_dense_plan_init(cartneigh_dense_plan_t *plan, const cartneigh_cluster_t *cluster,
                               const cartneigh_problem_t *problem)
{
    cartneigh_dense_template_t template;

    *plan = (cartneigh_dense_plan_t) {};
    const bool ok = cartneigh_dense_template_init(&template, cluster, problem)
                    && cartneigh_dense_plan_instantiate(plan, &template, problem);
    cartneigh_dense_template_fini(&template);
    return ok;
}

void cartneigh_dense_plan_fini(cartneigh_dense_plan_t *plan)
{
    cartneigh_program_fini(&plan->body);
    cartneigh_program_fini(&plan->last);
    free(plan->offset_table.data);
    *plan = (cartneigh_dense_plan_t) {};
}
