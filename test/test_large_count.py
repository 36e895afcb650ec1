"""The large-count (_c) collectives of Open MPI 6.0, with counts and displacements past 2^31."""

import itertools

import dense
import pytest
import reports
from cases import FORMS
from launch import SOURCES, Layout, parametrize_layout

# A multiple of the segment size of mpi/large_count.c.
LARGE_COUNT = 2**31 + 2**22
DENSE = [*sorted(dense.REPORTED_AS), "strided_bcast"]
EXCHANGES = ["alltoall", "alltoallv", "alltoallw", "gather", "gatherv", "scatter", "scatterv"]
NEIGHBOR = [
    f"neighbor_{name}" for name in ("allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw")
]


def run_cases(mpi, layout, count, cases):
    """Runs the (operation, form) pairs, and asserts that our components served each."""
    if mpi.major_version < 6:
        pytest.skip("the large-count calls need Open MPI 6.0")
    program = mpi.compile("mpicc", "large_count", SOURCES / "large_count.c")
    names = {f"{operation}/{form}": operation for operation, form in cases}
    job = mpi.mpirun(layout, [program, count, *names], mca=dense.REPORT)
    assert job.status == 0, job.describe()
    for name, operation in names.items():
        if operation in NEIGHBOR:
            reports.assert_routes(job, name, used=["self"])
        elif operation in EXCHANGES:
            assert dense.get_total(job, name, "exchanges") == {operation: layout.ranks}
        else:
            dense.assert_served(job, name, {dense.REPORTED_AS.get(operation, "bcast")})


@parametrize_layout(Layout((3, 2)))
@pytest.mark.parametrize("installation", ["plugin", "standard_abi"])
def test_every_call_with_a_small_count(request, installation, layout):
    cases = itertools.product(DENSE + EXCHANGES + NEIGHBOR, FORMS)
    run_cases(request.getfixturevalue(installation), layout, 301, cases)


@parametrize_layout(Layout((2,)), full=[Layout((1, 1))])
@pytest.mark.parametrize(
    "operations", [DENSE, EXCHANGES, NEIGHBOR], ids=["dense", "exchanges", "neighbor"]
)
def test_more_than_int_max_elements(plugin, layout, operations):
    run_cases(plugin, layout, LARGE_COUNT, zip(operations, itertools.cycle(FORMS), strict=False))
