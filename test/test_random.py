"""Random mixtures of all collectives. CARTNEIGH_SEEDS=FIRST-LAST selects the seeds, one per job."""

import os

import mixture
import pytest
from allocators import DENSE, NEIGHBOR, get_mapped_bytes
from dense import SHARED_MEMORY_PARAMETER

FIRST, _, LAST = os.environ.get("CARTNEIGH_SEEDS", "1-5").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_random_mixture(custom, seed):
    drawn = mixture.draw_mixture(seed)
    job = mixture.run(custom, drawn)
    has_full_segments = drawn.mca.get(SHARED_MEMORY_PARAMETER) in (0, "64k")
    if drawn.provider != "none" and max(drawn.layout.slots) > 1 and not has_full_segments:
        assert any(get_mapped_bytes(job, family) for family in (NEIGHBOR, DENSE)), job.command
