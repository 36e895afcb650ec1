"""Many communicators, limited shared memory, and ranks whose settings differ."""

import graphs
import pytest
import reports
from cases import HUGE, MEDIUM, MIXED, SMALL, TINY, VECTOR_OPS, launch, make_case, run
from launch import ONE_HOST, UNEVEN, Layout, parametrize_layout
from sanitized import FAULTS

NO_REPORT = {"coll_cartneigh_report": 0}
SHARED_MEMORY_PARAMETER = "coll_cartneigh_shared_memory"


def make_workload(**options):
    options = {"ops": VECTOR_OPS, "sizes": MIXED} | options
    return [
        make_case("irregular", graphs.make_irregular(6, degree=5), **options),
        make_case("halo", graphs.make_halo(6), **options),
        make_case("in_flight", graphs.make_complete(6), scenario="in_flight", width=8, **options),
    ]


@parametrize_layout(Layout((3,)), Layout((2, 1)))
def test_communicator_churn_uses_bounded_resources(custom, layout):
    options = {"scenario": "churn", "width": 1, "sizes": SMALL + MEDIUM}
    graph = graphs.make_complete(3)
    cases = [
        make_case("warm_up", graph, repeat=50, calls=8, **options),
        make_case("brief", graph, repeat=2000, calls=1, max_growth=2000, **options),
        make_case("planned", graph, repeat=400, calls=8, max_growth=2000, **options),
    ]
    launch(custom, layout, cases, mca=NO_REPORT)


@parametrize_layout(Layout((3,)), Layout((2, 1)))
def test_thousand_live_communicators(custom, layout):
    options = {"scenario": "churn", "width": 1000, "calls": 8, "max_growth": 100_000}
    launch(custom, layout, [make_case("live", graphs.make_complete(3), **options)], mca=NO_REPORT)


@parametrize_layout(Layout((2,)))
def test_hundred_thousand_communicators_of_which_thousands_live(custom, layout):
    options = {"scenario": "churn", "calls": 1, "sizes": TINY}
    graph = graphs.make_complete(2)
    cases = [
        make_case("brief", graph, width=1, repeat=96_000, max_growth=2000, **options),
        make_case("live", graph, width=4000, max_growth=400_000, **options),
    ]
    # With all of its components, Open MPI 6.0.0rc4 leaks 416 bytes per communicator.
    launch(custom, layout, cases, mca=NO_REPORT | {"coll": "cartneigh,nodeaware,basic,libnbc"})


@parametrize_layout(Layout((2,)))
def test_freed_communicators_release_their_shared_memory(custom, layout):
    graph = graphs.make_complete(2)
    churn = make_case("churn", graph, scenario="churn", width=2, repeat=300, calls=8, sizes=MEDIUM)
    cases = [churn, make_case("after", graph, sizes=TINY)]
    job = run(custom, layout, cases, mca={SHARED_MEMORY_PARAMETER: 2 << 20})
    reports.assert_routes(job, "after", used=["shared-memory"])


@parametrize_layout(Layout((2,)))
def test_live_communicators_keep_no_copy_of_a_long_message(custom, layout):
    """A block that is shorter than its receive count is staged: here 60 MB in total."""
    options = {"ops": "alltoallv", "forms": "blocking", "receive": "roomy", "calls": 8}
    options |= {"scenario": "churn", "width": 20, "keep": True, "sizes": (3_000_000, 3_000_000)}
    cases = [make_case("live", graphs.make_complete(2), max_growth=15_000, **options)]
    # glibc then unmaps the driver's own buffers when they are freed.
    rank_wrapper = ["env", "MALLOC_MMAP_THRESHOLD_=100000"]
    job = launch(
        custom,
        layout,
        cases,
        mca={"coll_cartneigh_single_copy_min": "1g"},
        rank_wrapper=rank_wrapper,
    )
    reports.assert_routes(job, used=["shared-memory"])


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
def test_finalize_with_communicators_unfreed(either, layout):
    run(either, layout, make_workload(keep=True, sizes=SMALL))


@parametrize_layout(ONE_HOST, UNEVEN)
def test_shared_memory_off(custom, layout):
    job = run(custom, layout, make_workload(), mca={SHARED_MEMORY_PARAMETER: 0})
    reports.assert_routes(job, unused=["shared-memory"])


@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize(
    "sizes", [(4096, 4096, 4096), (100_000, 100_000, 100_000), (0, 16 << 20, 20_000)], ids=str
)
def test_shared_memory_tiny_or_missing_on_some_ranks(custom, layout, sizes):
    groups = [(1, {SHARED_MEMORY_PARAMETER: size}) for size in sizes * 2]
    run(
        custom,
        layout,
        make_workload(),
        groups=groups,
        mca={"coll_cartneigh_algorithm": "node_pairs"},
    )


@parametrize_layout(Layout((3,)))
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param([{"smsc": "^cma,knem,xpmem"}] * 3, id="forbidden"),
        pytest.param([{"coll_cartneigh_single_copy_min": 1}] * 3, id="always"),
        pytest.param([{"coll_cartneigh_single_copy_min": 1 << 30}] * 3, id="never"),
        pytest.param(
            [{"coll_cartneigh_single_copy_min": size} for size in (1, 5000, 1 << 30)],
            id="differing",
        ),
    ],
)
def test_single_copy(custom, layout, settings):
    graph = graphs.make_complete(3)
    cases = [
        make_case("plain", graph, sizes=MIXED + (300_000, 600_000), hold=1),
        make_case("derived", graph, sizes=MIXED, types="derived", ops="alltoallw", receive="roomy"),
    ]
    run(custom, layout, cases, groups=[(1, values) for values in settings])


@parametrize_layout(Layout((3,)))
def test_single_copy_denied_by_the_kernel(custom, layout):
    no_cma_library = custom.compile("mpicc", "no_cma.so", "-shared", "-fPIC", FAULTS / "no_cma.c")
    cases = [make_case("huge", graphs.make_complete(3), sizes=HUGE, ops=VECTOR_OPS, calls=6)]
    job = run(custom, layout, cases, rank_wrapper=["env", f"LD_PRELOAD={no_cma_library}"])
    if "refused a single copy" not in job.stderr:
        pytest.skip("Open MPI does not use CMA here")


@parametrize_layout(UNEVEN, ONE_HOST)
@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ("algorithm", ("node_pairs", "direct", "stencil", "friends", "auto", "node_stencil")),
        ("merge_limit", (0, 16, 1000, 4096, 100_000, 1 << 20)),
        ("friend_threshold", (1, 2, 3, 1, 100, 2)),
    ],
    ids=["algorithm", "merge_limit", "friend_threshold"],
)
def test_ranks_with_different_settings_agree(custom, layout, parameter, values):
    common = {"coll_cartneigh_algorithm": "friends"} if parameter == "friend_threshold" else {}
    groups = [(1, common | {f"coll_cartneigh_{parameter}": value}) for value in values]
    run(custom, layout, make_workload(), groups=groups)
