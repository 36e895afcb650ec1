"""Narrow blocks of every width, subarrays, indexed types and the pair types with padding."""

import dense
import pytest
import reports
from launch import SOURCES, Layout, parametrize_layout


@parametrize_layout(Layout((2,)), Layout((3,)))
# A short chunk makes the iterator resume inside rows and loops.
@pytest.mark.parametrize("mca", [{}, {"coll_nodeaware_chunk": 1001}], ids=["default", "chunks"])
def test_results_match_the_datatype_engine(custom, layout, mca):
    program = custom.compile("mpicc", "packing", SOURCES / "packing.c")
    job = custom.mpirun(layout, [program], mca=dense.REPORT | mca)
    assert job.status == 0, job.describe()
    dense.assert_served(job, "ring", {"bcast", "allreduce"})
    reports.assert_routes(job, "ring", used=["shared-memory"])
