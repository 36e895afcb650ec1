"""Writing shared memory with non-temporal stores."""

import platform

import counters
import dense
import graphs
import pytest
import reports
from cases import LARGE, MEDIUM, make_case, run
from launch import UNEVEN, Layout, parametrize_layout

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only on x86-64")

PAIR = Layout((2,))
MODE = "coll_cartneigh_cache_bypass"


def count_bytes(mpi, size, mode):
    """Returns the bytes that neighbor calls have written, and those that they and bcasts bypass."""
    job = counters.launch(mpi, PAIR, size=size, mca={MODE: mode})
    neighbor, dense_totals = (counters.get_totals(job, name) for name in ("cartneigh", "nodeaware"))
    # A receiver pulls from a sender that has lost its core.
    written = PAIR.ranks * counters.NEIGHBOR_CALLS * size - neighbor.get("bytes_pulled", 0)
    return written, neighbor.get("bytes_bypassed", 0), dense_totals.get("bytes_bypassed", 0)


@pytest.mark.parametrize("size", [5001, 50_001], ids=["one_cell", "chunks"])
def test_long_messages_follow_the_parameter(either, size):
    written, neighbor, broadcast = count_bytes(either, size, "always")
    assert neighbor >= written > 0
    assert broadcast == counters.CALLS * size
    assert count_bytes(either, size, "never")[1:] == (0, 0)


def test_short_messages_stay_in_the_caches(custom):
    assert count_bytes(custom, 2000, "always")[1:] == (0, 0)


def test_auto_mode_samples_both_store_types(custom):
    """Regular and non-temporal stores both stay in use, whichever is faster on this machine."""
    written, bypassed, _ = count_bytes(custom, 400_000, "auto")
    assert 0 < bypassed < written


@parametrize_layout(PAIR, UNEVEN)
def test_results(custom, layout):
    options = {"scenario": "mixture", "calls": 400, "hold": 12, "sizes": MEDIUM * 2 + LARGE}
    mixture = make_case("mixture", graphs.make_complete(layout.ranks), **options)
    job = run(custom, layout, [mixture], mca={MODE: "always"})
    assert reports.sum_field(reports.get_all_reports(job), "blocks")["shared-memory"]
    dense.run(custom, layout, ["counts", "long_sums", "blocks"], mca={MODE: "always"})
