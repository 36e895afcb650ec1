"""MPICH's tests of collectives, topologies and communicators."""

import re

import mpich
import pytest
import suites

QUICK_LINES = """
    coll/allred 4 arg=-count=10
    coll/allred3 10
    coll/allred6 7
    coll/allred_derived 4
    coll/allred_float 10
    coll/allgatherv2 10
    coll/alltoallw_zeros 5
    coll/bcastzerotype 5
    coll/red4 10
    coll/redscat2 5
    coll/red_scat_block 5
    coll/scantst 4
    coll/exscan 10
    coll/uoplong 4
    coll/nonblocking2 5
    coll/p_allred 4
    coll/p_gatherv 5
    coll/p_bcast 4
    coll/neighb_allgatherv 4
    coll/neighb_alltoallw2 3
    coll/p_neighb_alltoallv 4
    coll/ring_neighbor_alltoall 2
    topo/cartshift1 4
    topo/dgraph_unwgt 4
    topo/topodup 4
    comm/comm_idup_iallreduce 6
    comm/cmfree 4
    threads/coll/iallred 2
"""
QUICK = [mpich.parse(line) for line in QUICK_LINES.strip().splitlines()]

# The operation that a program of coll/ calls on intracommunicators, by name prefix.
OPERATIONS_BY_PROGRAM = {
    "allred|iallred": "allreduce",
    "allgather": "allgatherv",
    "alltoall(?![vw])": "alltoall",
    "alltoallv": "alltoallv",
    "alltoallw": "alltoallw",
    "gather(?!v)": "gather",
    "gatherv": "gatherv",
    "scatter(?!v)": "scatter",
    "scatterv": "scatterv",
    "scan": "scan",
    "exscan": "exscan",
    "i?barrier": "barrier",
    "bcast(?!zerotype)": "bcast",
    "redscat(?!.*inter)|red_scat": "reduce_scatter",
    "(ring_)?neighb": suites.NEIGHBOR,
}


def get_expected_operations(run):
    # Every program ends by summing its errors.
    operations = {"reduce"}
    for names, operation in OPERATIONS_BY_PROGRAM.items():
        if re.search(rf"coll/(p_|nb)?({names})", run.program):
            operations.add(operation)
    # nodeaware leaves a single rank to the fallback component.
    return operations if run.ranks > 1 else operations & {suites.NEIGHBOR}


def get_failures(job):
    if re.search(r"Found \d+ errors", job.stdout):
        first, *_ = re.sub(r" Found \d+ errors\n", "", suites.get_output(job)).splitlines() or [""]
        return {"wrong results": first}
    return {} if job.status == 0 and "No Errors" in job.stdout else suites.get_abort_failure(job)


def combine_with_layouts(runs):
    return [(run, layout) for run in runs for layout in suites.get_layouts(run.ranks)]


def pytest_generate_tests(metafunc):
    """Only --full needs MPICH's lists, and with them a download before any test runs."""
    if metafunc.function is test_rest and metafunc.config.getoption("--full"):
        rest = [run for run in mpich.get_all_runs() if run not in QUICK]
        metafunc.parametrize(("run", "layout"), combine_with_layouts(rest), ids=str)


@pytest.fixture(scope="session")
def builder(custom):
    return mpich.Builder(custom)


def check_run(builder, run, layout):
    program = [builder.build(run.program), *run.arguments]
    suites.check_against_stock(
        builder.mpi, layout, program, get_failures, get_expected_operations(run)
    )


@pytest.mark.parametrize(("run", "layout"), combine_with_layouts(QUICK), ids=str)
def test_quick(builder, run, layout):
    check_run(builder, run, layout)


@pytest.mark.full
def test_rest(builder, run, layout):
    check_run(builder, run, layout)
