"""The dense collectives from Fortran and mpi4py, and in the plugin build."""

import importlib.util
import sys

import pytest
from cases import FORMS
from dense import assert_served, compile_fortran, run, run_language_program
from launch import SOURCES, UNEVEN


def check_program(mpi, program):
    job = run_language_program(mpi, program)
    for form in FORMS:
        assert_served(job, form, {"allreduce", "bcast", "allgatherv"})


def test_fortran(custom):
    check_program(custom, [compile_fortran(custom, SOURCES / "dense" / "sums.F90")])


def test_mpi4py(custom):
    if importlib.util.find_spec("mpi4py") is None:
        pytest.skip("mpi4py is not installed")
    check_program(custom, [sys.executable, "-m", "mpi4py", SOURCES / "dense" / "sums.py"])


def test_plugin(plugin):
    run(plugin, UNEVEN, ["smoke", "user_ops", "in_flight/blocking", "unfreed"])
