"""Legal programs that depend on progress, unsplit vectors, or bounded resource usage."""

import dense
import hazards
import pytest
import reports
from hazards import NO_SHARED_MEMORY, PMLS, select_pml
from launch import INTERLEAVED, SOURCES, Layout, parametrize_layout

PAIR = Layout((2,))
TWO_HOSTS = Layout((1, 1))
THREE_RANK_LAYOUTS = (Layout((3,)), Layout((2, 1)))
parametrize_pml = pytest.mark.parametrize("pml", PMLS)


def assert_shared_memory_used(job):
    assert dense.get_total(job, "ring", "messages")["shared"], job.command
    assert reports.sum_field(reports.get_all_reports(job), "blocks")["shared-memory"], job.command


@parametrize_pml
def test_collectives_and_point_to_point_progress_each_other(either, pml):
    job = hazards.run(either, PAIR, ["late_rank", "blocking_send"], select_pml(either, pml))
    assert_shared_memory_used(job)


@pytest.mark.each_value_once
@parametrize_layout(Layout((3,)), Layout((7,)), INTERLEAVED)
def test_user_operations_and_narrow_sums(either, layout):
    job = hazards.run(either, layout, ["whole_record", "first_operand_written", "narrow_sums"])
    dense.assert_served(job, "MPI_COMM_WORLD", {"allreduce", "reduce", "reduce_scatter"})


@parametrize_layout(*THREE_RANK_LAYOUTS)
def test_creating_communicators(either, layout):
    job = hazards.run(
        either,
        layout,
        ["idup_beside_allreduce", "several_idups", "graph_attributes", "graph_hints"],
    )
    dense.assert_served(job, "MPI_COMM_WORLD", {"allreduce"})


def test_progress_while_open_mpi_waits_in_pmix(patched):
    job = hazards.run(patched, THREE_RANK_LAYOUTS[0], ["ibcast_during_create_from_group"])
    dense.assert_served(job, "MPI_COMM_WORLD", {"bcast"})


def test_idup_where_another_component_wraps_our_slot(patched):
    cases = ["idup_beside_allreduce", "several_idups"]
    job = hazards.run(patched, THREE_RANK_LAYOUTS[0], cases, {"pml_monitoring_enable": 1})
    dense.assert_served(job, "MPI_COMM_WORLD", {"allreduce"})


@parametrize_layout(*THREE_RANK_LAYOUTS)
def test_graph_with_an_unmatched_edge(either, layout):
    job = hazards.run(either, layout, ["unmatched_edge"])
    assert job.stderr.count("450 calls went to the fallback component") == layout.ranks


@pytest.mark.parametrize("cache_bypass", ["auto", "always"])
def test_thread_with_a_small_stack(either, cache_bypass):
    mca = {"coll_cartneigh_cache_bypass": cache_bypass}
    assert_shared_memory_used(hazards.run(either, PAIR, ["small_stack"], mca))


def test_large_scratch_buffer_is_released(custom):
    job = hazards.run(custom, PAIR, ["work_space_released"])
    dense.assert_served(job, "MPI_COMM_WORLD", {"reduce_scatter"})


@pytest.mark.parametrize(("layout", "mca"), [(PAIR, {}), (PAIR, NO_SHARED_MEMORY), (TWO_HOSTS, {})])
def test_truncated_block_stays_inside_its_buffer(either, layout, mca):
    job = hazards.run(either, layout, ["truncation"], mca)
    reports.assert_routes(job, "graph", used=["direct"])


@pytest.mark.parametrize(
    ("collective", "layout"), [("neighbor", TWO_HOSTS), ("allgather", TWO_HOSTS)]
)
def test_failed_call_leaves_no_receive_posted(either, collective, layout):
    program = either.compile("mpicc", "failed_call", SOURCES / "failed_call.c")
    job = either.mpirun(layout, [program, collective])
    assert job.status == 0, job.describe()
    assert int(job.stdout.split()[0]) > 0, job.command
