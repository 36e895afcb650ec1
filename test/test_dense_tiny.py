"""The fast path of blocking dense calls, also on noncontiguous buffers."""

import pytest
from dense import REPORTED_AS
from launch import SOURCES, Layout, parametrize_layout

CALLS = 300


@parametrize_layout(Layout((2,)), Layout((5,)))
@pytest.mark.parametrize("gaps", [False, True])
def test_every_operation_takes_the_fast_path(custom, layout, gaps):
    program = custom.compile("mpicc", "tiny", SOURCES / "tiny.c", SOURCES / "dense/operations.c")
    job = custom.mpirun(layout, [program, CALLS, *["gaps"] * gaps])
    assert job.status == 0, job.describe()
    assert set(job.stdout.splitlines()) == {
        f"{op} {rank} {CALLS}" for op in REPORTED_AS for rank in range(layout.ranks)
    }
