"""Fetching other projects' test suites, and comparing their results with stock Open MPI's."""

import functools
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import dense
import pytest
import reports
from launch import ROOT, Layout

FETCH = ROOT / "contrib" / "fetch-suite"
UNAVAILABLE = 77
CARTNEIGH_MCA = {"coll_cartneigh_report": 1}
STOCK_MCA = {"coll": "^cartneigh,nodeaware", "topo": "^cartneigh"}
NEIGHBOR = "neighbor"


@functools.cache
def fetch(suite):
    """Downloads suite if necessary, and returns the directory of its tests."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    completed = subprocess.run(
        [FETCH, suite], env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False
    )
    if completed.returncode == UNAVAILABLE:
        pytest.skip(completed.stderr.strip(), allow_module_level=True)
    assert completed.returncode == 0, completed.stderr
    return Path(completed.stdout.strip())


def get_layouts(ranks):
    """Returns a single-host layout for the rank count, and a multi-host one if it exceeds 1."""
    half = (ranks + 1) // 2
    spread = (half, ranks - half) if ranks < 5 else (half, 1, ranks - half - 1)
    return [Layout((ranks,)), Layout(spread)] if ranks > 1 else [Layout((1,))]


def get_served_operations(job):
    """Returns the report names of the operations nodeaware ran, and NEIGHBOR if cartneigh ran."""
    lines = dense.get_all_reports(job)
    operations = set(reports.sum_field(lines, "calls") + reports.sum_field(lines, "exchanges"))
    return operations | (
        {NEIGHBOR} if reports.sum_field(reports.get_all_reports(job), "calls") else set()
    )


def get_output(job):
    """Returns stdout and stderr without reports, which may begin inside another rank's line."""
    return re.sub(r'(cartneigh: "|nodeaware: "|summary: ).*\n', "", job.stdout + job.stderr)


def get_abort_failure(job):
    """Returns {failure: cause} for a job that crashed or timed out."""
    cause = re.search(r"(?i)MPI_ERR_.*|signal: .*|time limit.*", get_output(job))
    return {"did not finish": cause[0] if cause else f"exit status {job.status}"}


def check_against_stock(mpi, layout, program, get_failures, operations):
    """Asserts that our components fail no test that stock passes, and that they run operations.

    get_failures(job) maps each failure to a one-line description.
    """
    job = mpi.mpirun(layout, program, mca=CARTNEIGH_MCA)
    if cartneigh_failures := get_failures(job):
        stock_failures = get_failures(mpi.mpirun(layout, program, mca=STOCK_MCA))
        regressions = sorted(cartneigh_failures.keys() - stock_failures.keys())
        assert not regressions, replace(job, stderr=get_output(job)).describe()
        pytest.skip(
            "fails on stock too: "
            + "; ".join(f"{key}: {stock_failures[key]}" for key in cartneigh_failures)
        )
    assert operations <= get_served_operations(job), job.command
