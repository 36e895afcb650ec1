"""Our tags collide neither with each other nor with another component's, in jobs of any length."""

import subprocess

import cases
import dense
import graphs
import hazards
import reports
import sanitized
from hazards import NO_SHARED_MEMORY, OFI_20_BITS, select_pml
from launch import ROOT, SOURCES, Layout, parametrize_layout

PAIR = Layout((2,))


def assert_sent_by_pml(job):
    assert dense.get_total(job, "graph", "messages")["in_node"], job.command
    reports.assert_routes(job, "graph", used=["direct"], unused=["shared-memory"])


def test_ranges_are_disjoint_for_every_tag_width(plugin, tmp_path):
    sources = [SOURCES / "tag_ranges.c", *(ROOT / "ompi").rglob("cartneigh_tags.c")]
    flags = ["-O2", "-I", ROOT, *sanitized.get_internal_flags(plugin)]
    sanitized.run_gcc(
        *flags, *sources, *sanitized.get_link_flags(plugin), "-o", tmp_path / "tag_ranges"
    )
    output = subprocess.run(
        [tmp_path / "tag_ranges"], stdout=subprocess.PIPE, text=True, check=True
    )
    assert output.stdout.split() == ["ob1", "ucx", "cm", "cm", "cm"]


def test_persistent_requests_and_libnbc_under_ucx(plugin):
    mca = select_pml(plugin, "ucx") | NO_SHARED_MEMORY
    assert_sent_by_pml(hazards.run(plugin, PAIR, ["reuse_many_tags", "libnbc_tags"], mca))


# With these tags, stock's MPI_Barrier hangs on three ranks of one host.
@parametrize_layout(Layout((2, 1)))
def test_tags_are_reused_without_the_isolated_ranks(custom, layout):
    mca = select_pml(custom, "cm") | OFI_20_BITS | NO_SHARED_MEMORY
    assert_sent_by_pml(hazards.run(custom, layout, ["reuse_few_tags"], mca))


def test_requests_beyond_the_tags_go_to_the_fallback_component(custom):
    mca = select_pml(custom, "cm") | OFI_20_BITS | NO_SHARED_MEMORY
    job = hazards.run(custom, PAIR, ["exhaust_tags"], mca)
    assert_sent_by_pml(job)
    # Each of the 1,349 pairs has the last request, which falls back, as do some of the others.
    for report in reports.group_by_communicator(job, "graph")["graph"]:
        assert 1000 < report.calls.total() < 1349


def test_one_request_per_call_under_ucx(custom):
    mca = select_pml(custom, "ucx")
    options = {"ops": "alltoall", "forms": "persistent", "sizes": cases.TINY}
    requests = cases.make_case(
        "requests", graphs.make_complete(2), calls=101_000, phase=1, **options
    )
    reports.assert_algorithm(cases.run(custom, PAIR, [requests], mca=mca), "peer")
    dense.run(custom, PAIR, ["many_requests"], mca=mca)
