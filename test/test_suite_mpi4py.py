"""mpi4py's test suite, one job for each of its modules."""

import re
import sys

import pytest
import suites
from dense import ALL_OPERATIONS
from launch import parametrize_layout

LAYOUTS = suites.get_layouts(3)
QUICK = (
    "cco_obj",
    "cco_buf",
    "cco_nb_buf",
    "cco_pr_buf",
    "cco_ngh_buf",
    "cco_pr_ngh_buf",
    "comm_topo",
)

# Hangs if a host has ranks of only one group, so the rest of the module would not run.
HANGS_ON_STOCK = "test_comm_inter.*.testSplitTypeShared"

FAILURE = re.compile(r"(?ms)(?:FAIL|ERROR): (\w+ \(\S+\)).*?^([\w.]*(?:Error|Exception)[^\n]*)")
OPERATIONS_BY_MODULE = {
    "cco_(nb_|pr_)?buf": ALL_OPERATIONS | {"alltoall", "gather", "scatter"},
    "cco_(nb_|pr_)?vec": {"allgatherv", "alltoallv", "alltoallw", "gatherv", "scatterv"},
    "cco_obj": {"allgatherv", "bcast", "alltoall", "alltoallv", "gatherv", "scatterv"},
    "cco_(pr_)?ngh_.*": {suites.NEIGHBOR},
}


def get_failures(job):
    """Maps each test that failed on any rank to its error message."""
    if job.status == 0:
        return {}
    return dict(FAILURE.findall(suites.get_output(job))) or suites.get_abort_failure(job)


def pytest_generate_tests(metafunc):
    """Only --full needs the list of modules, and with it a download before any test runs."""
    if metafunc.function is test_rest and metafunc.config.getoption("--full"):
        modules = {
            path.stem.removeprefix("test_") for path in suites.fetch("mpi4py").glob("test_*")
        }
        metafunc.parametrize("module", sorted(modules - set(QUICK)))


def check_module(mpi, layout, module):
    pytest.importorskip("mpi4py")
    main = suites.fetch("mpi4py") / "main.py"
    program = [sys.executable, main, "--no-builddir", f"test_{module}"]
    program += ["-x", HANGS_ON_STOCK] if layout.spans_hosts else []
    called = [
        operations
        for names, operations in OPERATIONS_BY_MODULE.items()
        if re.fullmatch(names, module)
    ]
    suites.check_against_stock(mpi, layout, program, get_failures, set().union(*called))


@pytest.mark.each_value_once
@parametrize_layout(*LAYOUTS)
@pytest.mark.parametrize("module", QUICK)
def test_quick(custom, layout, module):
    check_module(custom, layout, module)


@pytest.mark.full
@parametrize_layout(*LAYOUTS)
def test_rest(custom, layout, module):
    check_module(custom, layout, module)
