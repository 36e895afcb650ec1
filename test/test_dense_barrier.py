"""Barriers synchronize, and keep point-to-point and one-sided traffic moving."""

import pytest
from cases import FORMS
from dense import RANK_PER_HOST, SEVEN_RANKS, SHARED_MEMORY_PARAMETER, get_total, run
from launch import INTERLEAVED, UNEVEN, Layout, parametrize_layout


@pytest.mark.parametrize(
    ("layout", "shared_memory"),
    [(SEVEN_RANKS, "16m"), (INTERLEAVED, "16m"), (UNEVEN, 0), (RANK_PER_HOST[0], 0)],
    ids=str,
)
def test_no_rank_leaves_before_all_have_entered(custom, layout, shared_memory):
    mca = {SHARED_MEMORY_PARAMETER: shared_memory}
    job = run(custom, layout, ["barrier", "sparse_exchange"], mca=mca)
    for form in FORMS:
        assert bool(get_total(job, f"barrier/{form}", "messages")["shared"]) == bool(shared_memory)


@parametrize_layout(Layout((2,)), Layout((4,)))
def test_other_traffic_makes_progress(custom, layout):
    run(custom, layout, ["barrier_traffic", "barrier_delivery/blocking"])
