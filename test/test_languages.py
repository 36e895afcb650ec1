"""The Fortran bindings and mpi4py, in all three forms."""

import importlib.util
import re
import sys

import pytest
import reports
from cases import FORMS
from launch import SOURCES, Layout, parametrize_layout

LAYOUTS = (Layout((4,)), Layout((3, 1)))


def check_program(mpi, layout, program):
    job = mpi.mpirun(layout, program, mca={"coll_cartneigh_report": 2})
    assert job.status == 0, job.describe()
    assert job.stdout.count("passed") == layout.ranks
    for form in FORMS:
        reports.assert_routes(job, form, used=["shared-memory" if layout.ranks > 1 else "self"])


# On one rank, each has more neighbors than there are ranks.
@parametrize_layout(*LAYOUTS, Layout((1,)))
@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_fortran(custom, layout, module):
    if not re.search(rf"Fort use {module}: yes", custom.ompi_info):
        pytest.skip(f"Open MPI was built without the Fortran module {module}")
    source = SOURCES / "ring.F90"
    check_program(
        custom, layout, [custom.compile("mpifort", module, f"-DUSE_{module.upper()}", source)]
    )


@parametrize_layout(*LAYOUTS)
def test_mpi4py(either, layout):
    if importlib.util.find_spec("mpi4py") is None:
        pytest.skip("mpi4py is not installed")
    check_program(either, layout, [sys.executable, "-m", "mpi4py", SOURCES / "ring.py"])
