"""Dense plans are parametric in the count, and communicators of equal shape share them."""

from collections import defaultdict

from dense import REPORTED_AS
from launch import SOURCES, Layout, parametrize_layout

CALLS = 200
COLD, WARM, DUPLICATE = 0, 2, 3


@parametrize_layout(Layout((3,)), Layout((2, 1)))
def test_varying_counts_need_no_planning(custom, layout):
    sources = [SOURCES / "varying.c", SOURCES / "dense/operations.c"]
    job = custom.mpirun(layout, [custom.compile("mpicc", "varying", *sources), CALLS])
    assert job.status == 0, job.describe()
    plans, allocations = defaultdict(list), defaultdict(list)
    for line in job.stdout.splitlines():
        _, pass_index, plan_count, allocation_count = line.split()
        plans[int(pass_index)].append(int(plan_count))
        allocations[int(pass_index)].append(int(allocation_count))

    assert 0 < max(plans[COLD]) < CALLS / 4, job.stdout
    assert plans[WARM] == plans[DUPLICATE] == [0] * len(REPORTED_AS) * layout.ranks, job.stdout
    # Open MPI's free lists and a plan's arrays may still grow occasionally.
    assert layout.spans_hosts or max(allocations[WARM]) < CALLS / 20, job.stdout
