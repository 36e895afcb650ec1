"""Each allocation of the planners fails in turn: the plan is the same, or the failure is reported.

cartneigh-plan runs them for all ranks in one process, which is far cheaper than a launch each.
"""

import fuzzing
import pytest
import sanitized
from sanitized import ALLOCATORS, FAULTS

JOBS = {
    "stencil": "--layout 2+2 --stencil box --grid 2x2 --reorder --algorithm node_stencil",
    "node_pairs": "--layout 2+1 --stencil 1;2 --algorithm node_pairs",
    "friends": "--layout 4x1 --stencil 1;2;3 --set friend_threshold=2 --algorithm friends",
    "bruck": "--layout 7x1 --stencil 1;2;3;4;5 --algorithm bruck",
    "alltoall": "--layout 4x1 --op alltoall --network tcp --algorithm bruck",
    "allreduce": "--layout 2+1+1 --size 4k --order any --algorithm short",
    "reduce": "--layout 3+1 --op reduce --order rank --round-robin --size 4k",
    "scan": "--layout 3+1+2+2 --op scan",
    "reduce_scatter": "--layout 3+1+1 --op reduce_scatter --size 64k --set fan=2",
}


@pytest.mark.parametrize("job", JOBS)
def test_each_allocation_fails(plugin, job):
    sources = [FAULTS / "allocations.c", FAULTS / "nth.c", *fuzzing.PLAN_TOOL]
    program = fuzzing.build(
        sanitized.build(plugin), "plan-with-failing-allocations", sources, ALLOCATORS
    )
    arguments = [*JOBS[job].split(), "--format", "dot"]
    (expected,) = fuzzing.run(program, [("0", arguments)])
    numbers = range(1, int(expected.errors) + 1)
    outcomes = fuzzing.run(program, ((str(nth), arguments) for nth in numbers), error_status=1)
    for outcome in outcomes:
        assert "out of memory" in outcome.errors or outcome.output == expected.output, outcome
    assert sum(outcome.status for outcome in outcomes) > 20
