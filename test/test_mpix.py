"""The MPIX calls of docs/mpix.md, except for rank placement, and the examples."""

import importlib.util
import sys

import mpix
import pytest
import reports
from launch import INTERLEAVED, ONE_HOST, ROOT, SOURCES, UNEVEN, Layout, parametrize_layout

REPORT = {"coll_cartneigh_report": 2}
EXAMPLES = ROOT / "examples"
EIGHT_RANKS = Layout((8,))
HAZARDS = ["large_blocks", "in_flight", "freed_arguments", "padded_type"]


def test_collectives_use_shared_memory(either):
    job = mpix.run(either, ONE_HOST, ["small_blocks"], REPORT)
    reports.assert_routes(job, "small", used=["shared-memory"], unused=["merged"])
    for shape in "stencil", "stencil_walls", "stencil_dup":
        reports.assert_detected(job, r"stencil of \d+ offsets on a 3x2 grid", f"small/{shape}")


@pytest.mark.parametrize(
    ("algorithm", "prefix", "routes"),
    [
        ("node_pairs", "small", ["shared-memory", "merged"]),
        ("stencil", "small/stencil", ["merged"]),
    ],
)
def test_collectives_are_merged_between_nodes(custom, algorithm, prefix, routes):
    mca = REPORT | {"coll_cartneigh_algorithm": algorithm}
    job = mpix.run(custom, UNEVEN, ["small_blocks"], mca)
    reports.assert_algorithm(job, algorithm, prefix)
    reports.assert_routes(job, prefix, used=routes)


@parametrize_layout(UNEVEN, full=[ONE_HOST])
def test_large_blocks_overlapping_calls_and_freed_arguments(custom, layout):
    mpix.run(custom, layout, HAZARDS)


@parametrize_layout(ONE_HOST, INTERLEAVED)
def test_queries(custom, layout):
    mpix.run(custom, layout, ["queries"])


def test_dims(either):
    mpix.run(either, Layout((1,)), ["dims"])


@pytest.mark.parametrize("case_name", ["local_errors", "creation_errors", "collective_errors"])
def test_errors_are_returned_without_output(either, case_name):
    assert mpix.run(either, ONE_HOST, [case_name]).stderr == ""


def test_creation_errors_between_nodes(custom):
    mpix.run(custom, UNEVEN, ["creation_errors"])


@parametrize_layout(ONE_HOST, UNEVEN)
def test_truncation(custom, layout):
    mpix.run(custom, layout, ["truncation"])


def test_errors_are_fatal_by_default(custom):
    job = mpix.launch(custom, Layout((1,)), ["fatal_error"])
    assert job.status == 11, job.describe()  # MPI_ERR_TOPOLOGY


@pytest.mark.parametrize(
    ("framework", "case_name"), [("coll", "collectives_off"), ("topo", "padded_type")]
)
def test_calls_fail_if_their_component_is_excluded(either, framework, case_name):
    mpix.run(either, ONE_HOST, ["stencils_off", case_name, "dims"], {framework: "^cartneigh"})


def test_every_call_from_fortran(either):
    program = mpix.compile_fortran(either, "mpix-calls", SOURCES / "mpix" / "calls.F90")
    job = either.mpirun(ONE_HOST, [program])
    assert job.status == 0, job.describe()


def build_example_command(mpi, name):
    if name.endswith(".py"):
        if importlib.util.find_spec("mpi4py") is None:
            pytest.skip("mpi4py is not installed")
        return [sys.executable, EXAMPLES / name]
    build = mpix.compile_c if name.endswith(".c") else mpix.compile_fortran
    return [build(mpi, name.replace(".", "-"), EXAMPLES / name)]


@parametrize_layout(Layout((1,)), UNEVEN, EIGHT_RANKS)
@pytest.mark.parametrize("name", ["stencil9.c", "stencil9.F90", "halo.py"])
def test_example(either, layout, name):
    if name.endswith(".F90") and mpix.get_flags(either) and layout != EIGHT_RANKS:
        pytest.skip("Fortran's neighbor alltoallw needs contrib/patches on other rank counts")
    job = either.mpirun(layout, build_example_command(either, name))
    assert job.status == 0, job.stdout + job.describe()
    (line,) = job.stdout.splitlines()
    assert line.endswith(" processes: correct")


@parametrize_layout(Layout((3,)), Layout((2, 1, 2)))
@pytest.mark.parametrize("algorithm", ["peer", "node_pairs"])
def test_short_block_in_a_reduction_is_an_error(custom, layout, algorithm):
    program = mpix.compile_c(custom, "short_blocks", SOURCES / "short_blocks.c")
    job = custom.mpirun(layout, [program], mca=REPORT | {"coll_cartneigh_algorithm": algorithm})
    assert job.status == 0, job.describe()
    reports.assert_routes(job, used=["self", "shared-memory"])
