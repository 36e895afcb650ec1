#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#

dist_ompidata_DATA = help-common-cartneigh.txt

planners = \
        util/cartneigh_array.c \
        util/cartneigh_array.h \
        util/cartneigh_export.h \
        util/cartneigh_line_reader.c \
        util/cartneigh_line_reader.h \
        model/cartneigh_cost_params.c \
        model/cartneigh_cost_params.h \
        model/cartneigh_node_map.c \
        model/cartneigh_node_map.h \
        model/cartneigh_quantity.c \
        model/cartneigh_quantity.h \
        model/cartneigh_tuning_file.c \
        model/cartneigh_tuning_file.h \
        graph/cartneigh_adjacency.c \
        graph/cartneigh_adjacency.h \
        graph/cartneigh_grid.h \
        graph/cartneigh_grid_inference.c \
        graph/cartneigh_grid_inference.h \
        graph/cartneigh_stencil.c \
        graph/cartneigh_stencil.h \
        graph/cartneigh_stencil_detect.c \
        graph/cartneigh_stencil_detect.h \
        graph/cartneigh_weighted_graph.h \
        graph/cartneigh_weighted_stencil.h \
        mapping/cartneigh_bisection.c \
        mapping/cartneigh_bisection.h \
        mapping/cartneigh_dims_create.c \
        mapping/cartneigh_dims_create.h \
        mapping/cartneigh_graph_mapping.c \
        mapping/cartneigh_graph_mapping.h \
        mapping/cartneigh_hw_coords.c \
        mapping/cartneigh_hw_coords.h \
        mapping/cartneigh_nested_blocks.c \
        mapping/cartneigh_nested_blocks.h \
        mapping/cartneigh_rank_mapping.c \
        mapping/cartneigh_rank_mapping.h \
        neighbor/plan/cartneigh_algorithm_select.c \
        neighbor/plan/cartneigh_algorithm_select.h \
        neighbor/plan/cartneigh_algorithm_table.c \
        neighbor/plan/cartneigh_algorithm_table.h \
        neighbor/plan/cartneigh_bruck_routes.c \
        neighbor/plan/cartneigh_bruck_routes.h \
        neighbor/plan/cartneigh_call_times.c \
        neighbor/plan/cartneigh_call_times.h \
        neighbor/plan/cartneigh_connected_component.c \
        neighbor/plan/cartneigh_connected_component.h \
        neighbor/plan/cartneigh_control_queue.c \
        neighbor/plan/cartneigh_control_queue.h \
        neighbor/plan/cartneigh_cost_model.c \
        neighbor/plan/cartneigh_cost_model.h \
        neighbor/plan/cartneigh_exchange_graph.c \
        neighbor/plan/cartneigh_exchange_graph.h \
        neighbor/plan/cartneigh_friends.c \
        neighbor/plan/cartneigh_friends.h \
        neighbor/plan/cartneigh_measured_select.c \
        neighbor/plan/cartneigh_measured_select.h \
        neighbor/plan/cartneigh_node_pairs.c \
        neighbor/plan/cartneigh_node_pairs.h \
        neighbor/plan/cartneigh_planner.h \
        neighbor/plan/cartneigh_planner_task.c \
        neighbor/plan/cartneigh_planner_task.h \
        neighbor/plan/cartneigh_route_discovery.c \
        neighbor/plan/cartneigh_route_discovery.h \
        neighbor/plan/cartneigh_schedule.c \
        neighbor/plan/cartneigh_schedule.h \
        neighbor/plan/cartneigh_schedule_builder.c \
        neighbor/plan/cartneigh_schedule_builder.h \
        neighbor/plan/cartneigh_schedule_setup.c \
        neighbor/plan/cartneigh_schedule_setup.h \
        neighbor/plan/cartneigh_selection_timing.c \
        neighbor/plan/cartneigh_selection_timing.h \
        neighbor/plan/cartneigh_send_order.c \
        neighbor/plan/cartneigh_send_order.h \
        neighbor/plan/cartneigh_send_protocol.c \
        neighbor/plan/cartneigh_send_protocol.h \
        neighbor/plan/cartneigh_stencil_routes.c \
        neighbor/plan/cartneigh_stencil_routes.h \
        neighbor/plan/cartneigh_unrouted.c \
        neighbor/plan/cartneigh_wire_format.h \
        dense/plan/cartneigh_aliasing.c \
        dense/plan/cartneigh_aliasing.h \
        dense/plan/cartneigh_binary_tree.c \
        dense/plan/cartneigh_binary_tree.h \
        dense/plan/cartneigh_collective.c \
        dense/plan/cartneigh_collective.h \
        dense/plan/cartneigh_cyclic_shift.c \
        dense/plan/cartneigh_cyclic_shift.h \
        dense/plan/cartneigh_decision.c \
        dense/plan/cartneigh_decision.h \
        dense/plan/cartneigh_dense_algorithm.c \
        dense/plan/cartneigh_dense_algorithm.h \
        dense/plan/cartneigh_dense_plan.c \
        dense/plan/cartneigh_dense_plan.h \
        dense/plan/cartneigh_dense_template.c \
        dense/plan/cartneigh_dense_template.h \
        dense/plan/cartneigh_dense_tuning.h \
        dense/plan/cartneigh_hierarchy.c \
        dense/plan/cartneigh_hierarchy.h \
        dense/plan/cartneigh_internode.c \
        dense/plan/cartneigh_internode.h \
        dense/plan/cartneigh_interval_map.c \
        dense/plan/cartneigh_interval_map.h \
        dense/plan/cartneigh_intranode.c \
        dense/plan/cartneigh_intranode.h \
        dense/plan/cartneigh_intranode_p2p.c \
        dense/plan/cartneigh_intranode_p2p.h \
        dense/plan/cartneigh_node_order.c \
        dense/plan/cartneigh_node_order.h \
        dense/plan/cartneigh_partition.c \
        dense/plan/cartneigh_partition.h \
        dense/plan/cartneigh_port_ranks.c \
        dense/plan/cartneigh_port_ranks.h \
        dense/plan/cartneigh_problem.h \
        dense/plan/cartneigh_program.c \
        dense/plan/cartneigh_program.h \
        dense/plan/cartneigh_program_builder.c \
        dense/plan/cartneigh_program_builder.h \
        dense/plan/cartneigh_program_template.c \
        dense/plan/cartneigh_program_template.h \
        dense/plan/cartneigh_radix_select.c \
        dense/plan/cartneigh_radix_select.h \
        dense/plan/cartneigh_scan.c \
        dense/plan/cartneigh_scan.h \
        dense/plan/cartneigh_section_layout.c \
        dense/plan/cartneigh_section_layout.h

sources = \
        common_cartneigh.c \
        common_cartneigh.h \
        common_cartneigh_framework.c \
        common_cartneigh_params.c \
        common_cartneigh_summary.c \
        common_cartneigh_summary.h \
        dense/exec/cartneigh_allgather.c \
        dense/exec/cartneigh_allgather.h \
        dense/exec/cartneigh_bcast.c \
        dense/exec/cartneigh_bcast.h \
        dense/exec/cartneigh_chunk.h \
        dense/exec/cartneigh_comm_creation.c \
        dense/exec/cartneigh_comm_creation.h \
        dense/exec/cartneigh_dense_call.c \
        dense/exec/cartneigh_dense_call.h \
        dense/exec/cartneigh_dense_coll.c \
        dense/exec/cartneigh_dense_coll.h \
        dense/exec/cartneigh_dense_comm.c \
        dense/exec/cartneigh_dense_comm.h \
        dense/exec/cartneigh_dense_context.c \
        dense/exec/cartneigh_dense_context.h \
        dense/exec/cartneigh_dense_counters.c \
        dense/exec/cartneigh_dense_counters.h \
        dense/exec/cartneigh_dense_statistics.c \
        dense/exec/cartneigh_dense_statistics.h \
        dense/exec/cartneigh_device_path.c \
        dense/exec/cartneigh_device_path.h \
        dense/exec/cartneigh_interpreter.c \
        dense/exec/cartneigh_interpreter.h \
        dense/exec/cartneigh_phases.c \
        dense/exec/cartneigh_phases.h \
        dense/exec/cartneigh_pipeline.c \
        dense/exec/cartneigh_pipeline.h \
        dense/exec/cartneigh_plan_cache.c \
        dense/exec/cartneigh_plan_cache.h \
        dense/exec/cartneigh_publication_alias.c \
        dense/exec/cartneigh_publication_alias.h \
        dense/exec/cartneigh_shm_bootstrap.c \
        dense/exec/cartneigh_shm_bootstrap.h \
        dense/exec/cartneigh_shm_control.c \
        dense/exec/cartneigh_shm_control.h \
        dense/exec/cartneigh_shm_slab.c \
        dense/exec/cartneigh_shm_slab.h \
        dense/exec/cartneigh_spares.h \
        dense/exec/cartneigh_staging.c \
        dense/exec/cartneigh_staging.h \
        dense/exec/cartneigh_template_cache.c \
        dense/exec/cartneigh_template_cache.h \
        dense/exec/cartneigh_user_op.c \
        dense/exec/cartneigh_user_op.h \
        neighbor/exec/cartneigh_bundle_pack.c \
        neighbor/exec/cartneigh_bundle_pack.h \
        neighbor/exec/cartneigh_call_cache.c \
        neighbor/exec/cartneigh_call_cache.h \
        neighbor/exec/cartneigh_channel.c \
        neighbor/exec/cartneigh_channel.h \
        neighbor/exec/cartneigh_control_transport.c \
        neighbor/exec/cartneigh_control_transport.h \
        neighbor/exec/cartneigh_direct_transfer.c \
        neighbor/exec/cartneigh_direct_transfer.h \
        neighbor/exec/cartneigh_exchange_coll.c \
        neighbor/exec/cartneigh_exchange_coll.h \
        neighbor/exec/cartneigh_exchange_comm.c \
        neighbor/exec/cartneigh_exchange_comm.h \
        neighbor/exec/cartneigh_in_place.c \
        neighbor/exec/cartneigh_in_place.h \
        neighbor/exec/cartneigh_link_format.h \
        neighbor/exec/cartneigh_link_reader.c \
        neighbor/exec/cartneigh_link_reader.h \
        neighbor/exec/cartneigh_link_table.c \
        neighbor/exec/cartneigh_link_table.h \
        neighbor/exec/cartneigh_link_writer.c \
        neighbor/exec/cartneigh_link_writer.h \
        neighbor/exec/cartneigh_long_message.c \
        neighbor/exec/cartneigh_long_message.h \
        neighbor/exec/cartneigh_neighbor_call.c \
        neighbor/exec/cartneigh_neighbor_call.h \
        neighbor/exec/cartneigh_neighbor_coll.c \
        neighbor/exec/cartneigh_neighbor_coll.h \
        neighbor/exec/cartneigh_neighbor_context.c \
        neighbor/exec/cartneigh_neighbor_context.h \
        neighbor/exec/cartneigh_neighbor_counters.c \
        neighbor/exec/cartneigh_neighbor_counters.h \
        neighbor/exec/cartneigh_neighbor_executor.c \
        neighbor/exec/cartneigh_neighbor_executor.h \
        neighbor/exec/cartneigh_neighbor_module.c \
        neighbor/exec/cartneigh_neighbor_module.h \
        neighbor/exec/cartneigh_neighbor_reduce.c \
        neighbor/exec/cartneigh_neighbor_reduce.h \
        neighbor/exec/cartneigh_neighbor_report.c \
        neighbor/exec/cartneigh_neighbor_report.h \
        neighbor/exec/cartneigh_neighbor_statistics.c \
        neighbor/exec/cartneigh_neighbor_statistics.h \
        neighbor/exec/cartneigh_neighbor_tags.h \
        neighbor/exec/cartneigh_neighborhood.c \
        neighbor/exec/cartneigh_neighborhood.h \
        neighbor/exec/cartneigh_ring.c \
        neighbor/exec/cartneigh_ring.h \
        neighbor/exec/cartneigh_schedule_binding.c \
        neighbor/exec/cartneigh_schedule_binding.h \
        neighbor/exec/cartneigh_selection_round.c \
        neighbor/exec/cartneigh_selection_round.h \
        neighbor/exec/cartneigh_slot_arguments.h \
        neighbor/exec/cartneigh_step_message.h \
        neighbor/exec/cartneigh_stream.c \
        neighbor/exec/cartneigh_stream.h \
        neighbor/exec/cartneigh_user_buffer.c \
        neighbor/exec/cartneigh_user_buffer.h \
        runtime/cartneigh_advice.c \
        runtime/cartneigh_advice.h \
        runtime/cartneigh_buffer_pool.c \
        runtime/cartneigh_buffer_pool.h \
        runtime/cartneigh_call_queue.c \
        runtime/cartneigh_call_queue.h \
        runtime/cartneigh_compat.h \
        runtime/cartneigh_compat_abi.h \
        runtime/cartneigh_compat_coll.c \
        runtime/cartneigh_compat_coll.h \
        runtime/cartneigh_compat_count.h \
        runtime/cartneigh_compat_datatype.h \
        runtime/cartneigh_compat_help.c \
        runtime/cartneigh_compat_help.h \
        runtime/cartneigh_compat_request.h \
        runtime/cartneigh_datatype_iterator.c \
        runtime/cartneigh_datatype_iterator.h \
        runtime/cartneigh_device_memory.c \
        runtime/cartneigh_device_memory.h \
        runtime/cartneigh_host_copy.c \
        runtime/cartneigh_host_copy.h \
        runtime/cartneigh_job_map.c \
        runtime/cartneigh_job_map.h \
        runtime/cartneigh_log.c \
        runtime/cartneigh_log.h \
        runtime/cartneigh_modex.c \
        runtime/cartneigh_modex.h \
        runtime/cartneigh_nontemporal_copy.c \
        runtime/cartneigh_nontemporal_copy.h \
        runtime/cartneigh_opaque_region.c \
        runtime/cartneigh_opaque_region.h \
        runtime/cartneigh_p2p.c \
        runtime/cartneigh_p2p.h \
        runtime/cartneigh_pair_reduction.c \
        runtime/cartneigh_pair_reduction.h \
        runtime/cartneigh_params.c \
        runtime/cartneigh_params.h \
        runtime/cartneigh_pml.c \
        runtime/cartneigh_pml.h \
        runtime/cartneigh_proc_locality.c \
        runtime/cartneigh_proc_locality.h \
        runtime/cartneigh_profile.c \
        runtime/cartneigh_profile.h \
        runtime/cartneigh_progress.c \
        runtime/cartneigh_progress.h \
        runtime/cartneigh_reducer.c \
        runtime/cartneigh_reducer.h \
        runtime/cartneigh_region.c \
        runtime/cartneigh_region.h \
        runtime/cartneigh_report.c \
        runtime/cartneigh_report.h \
        runtime/cartneigh_row_runs.c \
        runtime/cartneigh_row_runs.h \
        runtime/cartneigh_statistics.c \
        runtime/cartneigh_statistics.h \
        runtime/cartneigh_summary.c \
        runtime/cartneigh_summary.h \
        runtime/cartneigh_tags.c \
        runtime/cartneigh_tags.h \
        topo/cartneigh_graph_reorder.c \
        topo/cartneigh_graph_reorder.h \
        topo/cartneigh_reorder.c \
        topo/cartneigh_reorder.h \
        topo/cartneigh_topo_info.c \
        topo/cartneigh_topo_info.h \
        topo/cartneigh_treematch.c \
        topo/cartneigh_treematch.h

# The tools link this too.
noinst_LTLIBRARIES = libcartneigh_plan.la
libcartneigh_plan_la_SOURCES = $(planners)
libcartneigh_plan_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libcartneigh_plan_la_LIBADD = -lm

libmca_common_cartneigh_la_SOURCES = $(sources)
libmca_common_cartneigh_la_LIBADD = libcartneigh_plan.la
libmca_common_cartneigh_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden

# TreeMatch's symbols are hidden. If topo/treematch is no DSO, they are in libmpi with this library.
if MCA_BUILD_ompi_topo_treematch_DSO
libmca_common_cartneigh_la_LIBADD += $(topo_treematch_LIBS)
endif

if MCA_BUILD_ompi_common_cartneigh_DSO
lib_LTLIBRARIES = libmca_common_cartneigh.la
libmca_common_cartneigh_la_LDFLAGS = -version-info 0:0:0
libmca_common_cartneigh_la_LIBADD += $(top_builddir)/ompi/lib@OMPI_LIBMPI_NAME@.la
if MCA_BUILD_opal_common_nodemem_DSO
libmca_common_cartneigh_la_LIBADD += \
        $(top_builddir)/opal/mca/common/nodemem/lib@OPAL_LIB_NAME@mca_common_nodemem.la
endif
else
noinst_LTLIBRARIES += libmca_common_cartneigh.la
endif
