"""Calls on the parent of an incomplete MPI_Comm_idup."""

import pytest
from launch import SOURCES, Layout


def run_idup_program(mpi, *arguments):
    program = mpi.compile("mpicc", "idup", "-pthread", SOURCES / "idup.c")
    return mpi.mpirun(Layout((4,)), [program, *arguments])


@pytest.mark.parametrize("second_call", ["idup", "dup", "split", "free"])
@pytest.mark.parametrize("parent_kind", ["intra", "inter"])
def test_call_on_the_parent_of_an_incomplete_idup(patched, parent_kind, second_call):
    job = run_idup_program(patched, parent_kind, second_call)
    assert job.status == 0, job.describe()


def test_threads_overlap_idups_on_separate_parents(patched):
    job = run_idup_program(patched, "intra", "idup", "threads")
    assert job.status == 0, job.describe()
