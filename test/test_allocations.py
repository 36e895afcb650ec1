"""An allocation fails on one rank: the results are correct, or its error handler is called.

Each launch fails the first allocation at each call site not yet tested, until one aborts the job.
CARTNEIGH_ALLOCATION_DEPTH=N identifies a site by N stack frames, which yields more sites.
"""

import itertools
import os
import re

import cases
import dense
import exchange
import graphs
import mpix
import pytest
import sanitized
from cases import LARGE, MEDIUM, SMALL, make_case
from launch import Layout

LAYOUT = Layout((2, 1, 1))
FAULT_ENVIRONMENT = {"FAIL_RANK": 0, "FAIL_DEPTH": os.environ.get("CARTNEIGH_ALLOCATION_DEPTH", 1)}


class ErrorHandlerCalled(Exception):
    pass


class FailingAllocationVariant(sanitized.Variant):
    def mpirun(self, layout, program, **options):
        job = super().mpirun(layout, program, leaks=False, **options)
        assert not re.search("^failure in", job.stderr, re.M), job.describe()
        if "handled: no resources" in job.stderr:
            raise ErrorHandlerCalled
        return job


def run_neighbor_collectives(mpi):
    options = {"ops": "alltoallv", "calls": 8, "sizes": SMALL + MEDIUM + LARGE}
    ranks = LAYOUT.ranks
    selected_cases = [
        make_case("cart", graphs.make_cart((ranks,), (1,)), **options),
        make_case("graph", graphs.make_general(graphs.make_complete(ranks)), **options),
        make_case("distributed", graphs.make_ring(ranks), create="distributed", **options),
        *cases.make_case_per_algorithm(LAYOUT, overlap=True, **options | {"ops": cases.VECTOR_OPS}),
    ]
    cases.launch(mpi, LAYOUT, selected_cases, mca={"coll_cartneigh_friend_threshold": 2})


def run_dense_collectives(mpi):
    dense.launch(mpi, LAYOUT, ["smoke", "derived/nonblocking", "user_ops/blocking"])


def run_exchanges(mpi):
    exchange.launch(mpi, LAYOUT, ["steady", "long_in_place/blocking", "roots/nonblocking"])


def run_mpix_calls(mpi):
    case_names = ["stencil:2,2,1:1,1,1:1,1,1:1", "weighted:0,0,0:0,0,0:1,1,1:default"]
    case_names += ["cart:2,2,1:0,0,0:1,1,1:1", "comms:0,0,0:1,1,1:1,1,1:h"]
    mpix.run(mpi, LAYOUT, case_names, {"topo_cartneigh_reorder": 1})


@pytest.fixture(scope="module")
def mpi(plugin):
    built = sanitized.build(plugin)
    handler = built.work_directory / "handler.so"
    source = sanitized.FAULTS / "handler.c"
    sanitized.run_gcc(
        "-shared", "-fPIC", *sanitized.get_internal_flags(plugin), source, "-o", handler
    )
    failed_sites_file = built.work_directory / "failed-sites"
    failed_sites_file.touch()
    return FailingAllocationVariant(
        built, FAULT_ENVIRONMENT | {"LD_PRELOAD": handler, "FAIL_FILE": failed_sites_file}
    )


@pytest.mark.parametrize(
    "workload",
    [
        run_mpix_calls,
        run_dense_collectives,
        run_neighbor_collectives,
        pytest.param(run_exchanges, marks=pytest.mark.full),
    ],
)
def test_failed_allocations(mpi, workload):
    def read_failed_sites():
        return mpi.variables["FAIL_FILE"].read_text().splitlines()

    for error_count in itertools.count():
        previous_count = len(read_failed_sites())
        try:
            workload(mpi)
        except ErrorHandlerCalled:
            assert len(read_failed_sites()) > previous_count, "an error without a failed allocation"
        except AssertionError as error:
            stacks = (mpi.symbolize(site.split()) for site in read_failed_sites()[previous_count:])
            raise AssertionError("\n".join(["after failures at", *stacks])) from error
        else:
            assert error_count > 0
            return
