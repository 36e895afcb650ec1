"""Building programs that use the MPIX calls, and running the one in mpi/mpix."""

import re
import shlex
import subprocess

import pytest
from launch import SOURCES


def get_flags(mpi):
    """Returns the compiler flags of docs/mpix.md for the plugin. The custom build needs none."""
    package = mpi.prefix / "lib" / "pkgconfig" / "mpix-cartneigh.pc"
    if not package.exists():
        return []
    output = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True)
    return ["-DCARTNEIGH_PLUGIN", *shlex.split(output)]


def compile_c(mpi, name, *sources):
    return mpi.compile("mpicc", name, "-Werror", *sources, *get_flags(mpi), "-lm")


def compile_fortran(mpi, name, source):
    if not re.search(r"Fort use mpi_f08: yes", mpi.ompi_info):
        pytest.skip("Open MPI was built without the Fortran module mpi_f08")
    return mpi.compile("mpifort", name, source, *get_flags(mpi))


def launch(mpi, layout, case_names, mca=None):
    program = compile_c(mpi, "mpix", *sorted((SOURCES / "mpix").glob("*.c")))
    return mpi.mpirun(layout, [program, *case_names], mca=mca)


def run(mpi, layout, case_names, mca=None):
    job = launch(mpi, layout, case_names, mca)
    assert job.status == 0, job.describe()
    return job
