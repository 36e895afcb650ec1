"""Alltoall(v,w), gather(v) and scatter(v) with every kind of argument, layout and algorithm."""

import counters
import dense
import pytest
from cases import FORMS
from dense import SHARED_MEMORY_PARAMETER
from exchange import OPERATIONS, get_total, launch, run
from hazards import OFI_20_BITS, select_pml
from launch import INTERLEAVED, SOURCES, UNEVEN, Layout, parametrize_layout

ALGORITHM_PARAMETER = "coll_nodeaware_exchange_algorithm"
SELECTION_ITERATIONS = 45  # as in mpi/exchange/cases.h

ARGUMENTS = ("steady", "sizes", "patterns", "types", "changing", "roots", "random")
MISMATCHES = ("empty", "oversized", "truncated")
PROGRESS = ("in_flight", "roots_in_flight", "start_alone", "start_orders", "traffic", "leave_mpi")
LIFETIMES = ("freed_arguments", "freed_comm", "split", "dup", "inter", "topology", "unfreed")
# For tests of a parameter, which affects only how blocks travel.
WORKLOAD = ("steady", "patterns", "roots", "random/nonblocking", "truncated/blocking")

ONE_AND_TWO_HOSTS = (Layout((3,)), Layout((2, 1)))


def get_used_routes(job, case):
    return set(get_total(job, case, "exchange_blocks"))


@parametrize_layout(Layout((4,)), INTERLEAVED)
def test_arguments(custom, layout):
    job = run(custom, layout, [*ARGUMENTS, *MISMATCHES, "far_offsets", "aliased"])
    expected_routes = {"self", "shared-memory"}
    expected_routes |= {"merged", "direct"} if layout.spans_hosts else set()
    for form in FORMS:
        assert get_used_routes(job, f"sizes/{form}") >= expected_routes, job.command
        messages = get_total(job, f"steady/{form}", "exchange_messages")
        assert bool(messages) == layout.spans_hosts, job.command


@parametrize_layout(Layout((4,)), UNEVEN)
def test_progress_and_lifetimes(custom, layout):
    run(custom, layout, [*PROGRESS, *LIFETIMES])


@parametrize_layout(*ONE_AND_TWO_HOSTS)
def test_blocks_of_several_mib(custom, layout):
    run(custom, layout, ["large", "long_in_place"])


@pytest.mark.full
@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_more_than_2_gib(custom, layout):
    run(custom, layout, ["huge"])


@pytest.mark.parametrize(
    ("algorithm", "layout"),
    [
        ("node_pairs", Layout((2, 1, 3, 1), interleaved=True)),
        pytest.param("bruck", Layout((1,) * 7), marks=pytest.mark.full),
        pytest.param("bruck", Layout((2,) * 10), marks=pytest.mark.full),
        ("bruck", Layout((2, 1, 1, 2, 1, 1, 1, 1, 1), interleaved=True)),
        ("leader_groups", Layout((1, 2, 1, 1, 1, 1, 1), interleaved=True)),
        pytest.param("leader_groups", Layout((5, 3, 4)), marks=pytest.mark.full),
    ],
    ids=str,
)
def test_forwarding_algorithms(custom, layout, algorithm):
    job = run(custom, layout, [*WORKLOAD, "start_orders"], mca={ALGORITHM_PARAMETER: algorithm})
    for form in FORMS:
        assert get_total(job, f"steady/{form}", "exchange_algorithms")[algorithm], job.command
        assert "merged" in get_used_routes(job, f"steady/{form}"), job.command


@parametrize_layout(UNEVEN)
def test_empty_block_costs_no_message_under_peer(custom, layout):
    job = run(custom, layout, [*WORKLOAD, "ring"], mca={ALGORITHM_PARAMETER: "peer"})
    assert set(get_total(job, "steady", "exchange_algorithms")) == {"peer"}, job.command
    for form in FORMS:
        # The ring has one edge out of each host.
        messages = get_total(job, f"ring/{form}", "exchange_messages")
        assert messages["between"] == SELECTION_ITERATIONS * len(layout.slots), job.command
        blocks = get_total(job, f"ring/{form}", "exchange_blocks")
        assert blocks.total() == SELECTION_ITERATIONS * layout.ranks, job.command


@parametrize_layout(Layout((1, 20, 18)))
def test_more_roots_than_the_cache_holds_and_more_targets_than_active_sends(custom, layout):
    selected_cases = ["roots/blocking", "roots_in_flight/nonblocking", "many_targets"]
    selected_cases += ["root_eviction/blocking", "root_eviction/nonblocking"]
    run(custom, layout, selected_cases, mode="threads")


@parametrize_layout(Layout((1, 1)))
def test_source_running_ahead_takes_bounded_memory(custom, layout):
    run(custom, layout, ["run_ahead"])


@parametrize_layout(Layout((2, 1)))
def test_communicator_churn_uses_bounded_resources(custom, layout):
    run(custom, layout, ["churn/nonblocking"])


@parametrize_layout(Layout((2, 1)))
def test_more_persistent_requests_than_tag_sets(custom, layout):
    job = run(custom, layout, ["many_requests"], mca=select_pml(custom, "cm") | OFI_20_BITS)
    # Of the 900 starts on each rank, the fallback component runs those beyond the tag sets.
    assert 450 < get_total(job, "many_requests", "exchanges").total() / layout.ranks < 900


@parametrize_layout(Layout((2, 2)))
def test_threads_on_different_communicators(custom, layout):
    run(custom, layout, ["threads"], mode="threads")


@parametrize_layout(Layout((2, 1)))
def test_session(custom, layout):
    run(custom, layout, ["steady"], mode="session")


@parametrize_layout(Layout((4,)))
def test_several_jobs_use_the_fallback_component(custom, layout):
    job = launch(custom, layout, ["smoke"], mode="spawn", groups=[(2, {})])
    assert not get_total(job, "smoke", "exchanges"), job.command


@parametrize_layout(UNEVEN)
def test_shared_memory_off(custom, layout):
    job = run(custom, layout, WORKLOAD, mca={SHARED_MEMORY_PARAMETER: 0})
    assert "shared-memory" not in get_used_routes(job, "steady"), job.command


@parametrize_layout(UNEVEN)
def test_parameters_that_differ_by_rank(custom, layout):
    """Rank 0's algorithm applies to all."""
    settings = [
        {ALGORITHM_PARAMETER: "node_pairs"},
        {ALGORITHM_PARAMETER: "peer", SHARED_MEMORY_PARAMETER: 0},
        {"coll_nodeaware_disable_gather": 1, SHARED_MEMORY_PARAMETER: 20_000},
        {"coll_cartneigh_merge_limit": 0},
        {"coll_cartneigh_single_copy_min": 1, SHARED_MEMORY_PARAMETER: 4096},
        {"coll_cartneigh_network_latency": 1, SHARED_MEMORY_PARAMETER: 100_000},
    ]
    job = run(custom, layout, [*WORKLOAD, "sizes"], groups=[(1, values) for values in settings])
    assert set(get_total(job, "steady/blocking", "exchange_algorithms")) == {"node_pairs"}


@parametrize_layout(Layout((3,)))
@pytest.mark.parametrize("parity", [0, 1])
def test_disabled_collectives_use_the_fallback_component(custom, layout, parity):
    disabled = set(sorted(OPERATIONS)[parity::2])
    mca = {f"coll_nodeaware_disable_{name}": 1 for name in disabled}
    job = launch(custom, layout, ["smoke"], mca=mca)
    for form in FORMS:
        assert set(get_total(job, f"smoke/{form}", "exchanges")) == OPERATIONS - disabled


@parametrize_layout(Layout((2, 1)))
def test_plugin_without_the_neighbor_component(plugin, layout):
    run(plugin, layout, ["steady", "in_flight", *MISMATCHES], mca={"coll": "^cartneigh"})


def test_performance_variables(custom):
    mca = {ALGORITHM_PARAMETER: "node_pairs"}
    job = counters.launch(custom, Layout((2, 2)), exchanges=True, mca=mca)
    # Over the 4 ranks, for one alltoall and one gather.
    expected = {
        "calls_alltoall": 4,
        "calls_gather": 4,
        "exchange_calls_node_pairs": 4 + 4,
        "exchange_blocks_self": 4 + 1,
        "exchange_blocks_shared_memory": 4 + 1,
        "exchange_blocks_merged": 8 + 2,
        "exchange_messages": 2 + 1,
    }
    totals = counters.get_totals(job, "nodeaware")
    assert {name: totals.get(name, 0) / counters.CALLS for name in expected} == expected


def test_fortran(custom):
    program = dense.compile_fortran(custom, SOURCES / "exchange" / "transposes.F90")
    job = dense.run_language_program(custom, [program])
    for form in FORMS:
        assert set(dense.get_total(job, form, "exchanges")) == {"alltoallw", "gatherv"}
