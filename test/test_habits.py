"""Usage patterns of applications around collectives, and resource limits that sites set."""

import dense
import pytest
import reports
from launch import SOURCES, Layout, parametrize_layout

TWO_BY_TWO = Layout((2, 2))


def run_usage_pattern(mpi, layout, pattern, mca=None, rank_wrapper=()):
    program = mpi.compile("mpicc", "habits", SOURCES / "usage_patterns.c")
    job = mpi.mpirun(
        layout, [program, pattern], mca=dense.REPORT | (mca or {}), rank_wrapper=rank_wrapper
    )
    assert job.status == 0, job.describe()
    return job


def test_algorithm_selection_with_the_no_any_source_assertion(either):
    job = run_usage_pattern(
        either, TWO_BY_TWO, "no_any_source", {"coll_cartneigh_algorithm": "node_pairs"}
    )
    reports.assert_algorithm(job, "node_pairs")


@pytest.mark.parametrize("mca", [{}, {"coll": "^nodeaware"}], ids=["both", "neighbors_only"])
def test_graph_is_created_while_an_idup_is_in_flight(custom, mca):
    reports.assert_detected(
        run_usage_pattern(custom, TWO_BY_TWO, "graph_beside_idup", mca), "stencil of"
    )


@parametrize_layout(Layout((2,)), TWO_BY_TWO)
def test_nonblocking_reduction_while_an_idup_is_in_flight(custom, layout):
    job = run_usage_pattern(custom, layout, "reduction_beside_idup")
    dense.assert_served(job, "MPI_COMM_WORLD", {"allreduce", "bcast"})


def test_unmatched_edges_are_not_a_stencil(either):
    job = run_usage_pattern(either, TWO_BY_TWO, "unmatched_edges")
    for graph in "general", "adjacent":
        reports.assert_detected(job, "no stencil", graph)


@parametrize_layout(Layout((5,)), Layout((3, 1, 2)))
def test_user_operation_gets_a_short_vector_unsplit(custom, layout):
    dense.assert_served(
        run_usage_pattern(custom, layout, "records"), "MPI_COMM_WORLD", {"allreduce", "reduce"}
    )


def test_file_size_limit_below_the_segment(custom):
    limit_file_size = ["sh", "-c", 'ulimit -f 2000 && exec "$@"', "sh"]
    job = run_usage_pattern(
        custom, Layout((3,)), "no_any_source", {"btl": "self,tcp"}, limit_file_size
    )
    reports.assert_routes(job, used=["shared-memory"])


@parametrize_layout(Layout((3,)), TWO_BY_TWO)
def test_segments_are_anonymous_and_have_mode_0600(custom, layout):
    job = run_usage_pattern(custom, layout, "list_segments")
    reports.assert_routes(job, used=["shared-memory"])
    assert job.stdout.splitlines() == ["mode 600, links 0"] * layout.ranks
