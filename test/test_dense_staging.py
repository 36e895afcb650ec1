"""Dense collectives on non-contiguous buffers that take many chunks."""

import pytest
from dense import REPORT, assert_served, run
from launch import SOURCES, UNEVEN, Layout, parametrize_layout


@pytest.mark.each_value_once
@parametrize_layout(Layout((3,)), UNEVEN)
@pytest.mark.parametrize("chunk", [1000, "16k"])
def test_derived_types_in_chunks(custom, layout, chunk):
    cases = ["derived", "mixed_types/blocking", "bottom/nonblocking", "descending/persistent"]
    run(custom, layout, cases, mca={"coll_nodeaware_chunk": chunk})


@parametrize_layout(Layout((2,)))
def test_strided_blocks_need_no_copy_of_the_whole_buffer(custom, layout):
    program = custom.compile("mpicc", "strided_memory", SOURCES / "strided_memory.c")
    job = custom.mpirun(layout, [program], mca=REPORT)
    assert job.status == 0, job.describe()
    assert_served(job, "MPI_COMM_WORLD", {"allgatherv", "reduce_scatter"})
