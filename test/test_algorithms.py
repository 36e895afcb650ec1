"""Each algorithm and route: that it is selected when expected, and reduces messages or bytes."""

from collections import Counter

import graphs
import pytest
import reports
from cases import (
    DENSE_GRAPH_ALGORITHMS,
    EXPENSIVE_MESSAGES,
    HUGE,
    IRREGULAR,
    LARGE,
    MEDIUM,
    MIXED,
    REQUEST_FORMS,
    SMALL,
    TINY,
    VECTOR_OPS,
    get_applicable_algorithms,
    make_case,
    make_case_per_algorithm,
    run,
)
from launch import INTERLEAVED, ONE_HOST, RANK_PER_HOST, UNEVEN, Layout, parametrize_layout


@parametrize_layout(ONE_HOST, UNEVEN, INTERLEAVED, RANK_PER_HOST)
def test_each_algorithm_with_mixed_sizes(custom, layout):
    run(custom, layout, make_case_per_algorithm(layout, sizes=MIXED, hold=2))


@parametrize_layout(UNEVEN)
def test_each_algorithm_in_the_plugin(plugin, layout):
    run(plugin, layout, make_case_per_algorithm(layout, sizes=SMALL + MEDIUM, ops=VECTOR_OPS))


@parametrize_layout(Layout((4, 1, 3, 2)), Layout((2, 5, 3), interleaved=True))
@pytest.mark.parametrize("algorithm", ["node_pairs", "friends"])
def test_random_multigraphs(custom, layout, algorithm):
    cases = [
        make_case(f"degree{degree}", graphs.make_irregular(10, degree, degree), ops=VECTOR_OPS)
        for degree in (2, 4, 8, 16)
    ]
    mca = {"coll_cartneigh_algorithm": algorithm, "coll_cartneigh_friend_threshold": 2}
    job = run(custom, layout, cases, mca=mca)
    reports.assert_algorithm(job, algorithm, "degree16")


@pytest.mark.parametrize(
    ("algorithm", "layout", "graph"),
    [
        ("peer", Layout((1, 1)), graphs.make_from_edges(2, [(0, 1), (1, 0)] * 5)),
        ("stencil", Layout((1,) * 9), graphs.make_halo(9)),
        ("node_pairs", UNEVEN, graphs.make_complete(6)),
        ("node_stencil", Layout((4, 4, 4)), graphs.make_halo(12)),
        ("friends", Layout((1,) * 8), graphs.make_complete(8)),
        ("leader_groups", Layout((5, 3, 4), interleaved=True), graphs.make_halo(12)),
    ],
    ids=["peer", "stencil", "node_pairs", "node_stencil", "friends", "leader_groups"],
)
def test_merging_reduces_internode_messages(custom, algorithm, layout, graph):
    tiny = make_case("tiny", graph, algorithm=algorithm, ops=VECTOR_OPS, sizes=TINY, calls=50)
    job = run(custom, layout, [tiny])
    reports.assert_routes(job, used=["merged"])
    for name, lines in reports.group_by_communicator(job).items():
        traffic = reports.sum_field(lines, "between_nodes")
        assert 0 < traffic["messages"] < traffic["direct_messages"], name


@parametrize_layout(Layout((2, 1, 1, 1, 2, 1, 1, 1, 1), interleaved=True))
def test_dense_graph_is_combined_over_several_hops(custom, layout):
    # Rank 0 would otherwise be a leader. It has no edges, and never calls.
    graph = graphs.make_irregular(layout.ranks, degree=22).isolate_ranks(0)

    def make_dense_case(name, call_count, **options):
        calls = [[call_count if targets else 0] for targets in graph.targets]
        return make_case(name, graph, ops=VECTOR_OPS, calls=calls, **options)

    # Fewer than 64 calls would postpone the next communicator's selection.
    cases = [make_dense_case("default", 64, sizes=TINY)]
    cases += [
        make_dense_case(name, 12, algorithm=name, sizes=MIXED, hold=2)
        for name in DENSE_GRAPH_ALGORITHMS
    ]
    job = run(custom, layout, cases, mca=EXPENSIVE_MESSAGES)
    reports.assert_algorithm(job, "leader_groups", "default")
    reports.assert_routes(job, used=["merged"])


@parametrize_layout(Layout((2, 1, 1, 3, 1, 1, 1), interleaved=True))
def test_dense_graph_algorithms_under_hazards(custom, layout):
    """make_case_per_algorithm() omits these algorithms, as its graphs are too sparse."""
    last = layout.ranks - 1
    # Rank 0, a leader, has no source, and the last rank has no target.
    edges = [(s, t) for s, t in graphs.make_complete(layout.ranks).get_edges() if s < last and t]
    graph = graphs.make_from_edges(layout.ranks, [*edges, (0, 3), (2, 2)]).shuffled()
    hazards = {
        "truncated": {"receive": "truncated", "forms": "blocking", "sizes": MIXED},
        "in_flight": {"scenario": "in_flight", "forms": "nonblocking", "width": 12, "calls": 3},
        "start_orders": {"scenario": "start_orders", "width": 4},
        "freed": {"habit": "free_communicator", "forms": "persistent", "copy": "dup"},
    }
    cases = [
        make_case(f"{algorithm}_{name}", graph, algorithm=algorithm, ops=VECTOR_OPS, **options)
        for algorithm in DENSE_GRAPH_ALGORITHMS
        for name, options in hazards.items()
    ]
    run(custom, layout, cases)


@parametrize_layout(Layout((3, 3)))
def test_allgather_block_is_sent_to_a_node_once(custom, layout):
    options = {"algorithm": "node_pairs", "ops": "allgather", "sizes": (400, 400), "calls": 100}
    job = run(custom, layout, [make_case("once", graphs.make_complete(6), **options)])
    for name, lines in reports.group_by_communicator(job).items():
        traffic = reports.sum_field(lines, "between_nodes")
        assert traffic["direct_bytes"] == 100 * 18 * 400, name
        assert traffic["bytes"] < traffic["direct_bytes"] / 2, name


@parametrize_layout(Layout((3, 3)))
@pytest.mark.parametrize(
    ("forms", "mca"),
    [("blocking", {}), (REQUEST_FORMS, EXPENSIVE_MESSAGES)],
    ids=["blocking", "requests"],
)
def test_default_merges_tiny_blocks_between_nodes(custom, layout, forms, mca):
    options = {"ops": VECTOR_OPS, "forms": forms, "sizes": TINY, "calls": 40}
    job = run(custom, layout, [make_case("tiny", graphs.make_complete(6), **options)], mca=mca)
    for name, lines in reports.group_by_communicator(job).items():
        traffic = reports.sum_field(lines, "between_nodes")
        assert traffic["messages"] < traffic["direct_messages"], name


@parametrize_layout(RANK_PER_HOST)
def test_large_blocks_are_sent_directly(custom, layout):
    cases = make_case_per_algorithm(layout, sizes=LARGE, ops="alltoallv", forms="nonblocking")
    job = run(custom, layout, cases)
    reports.assert_routes(job, used=["direct"], unused=["merged", "shared-memory"])


@parametrize_layout(ONE_HOST)
def test_one_host_uses_shared_memory_and_counts_every_block(either, layout):
    graph = graphs.make_irregular(6, symmetric=True)
    job = run(either, layout, [make_case("counted", graph, sizes=TINY, calls=20)])
    for name, lines in reports.group_by_communicator(job).items():
        assert sorted(line.rank for line in lines) == list(range(6)), name
        for line in lines:
            targets = graph.targets[line.rank]
            self_edge_count = targets.count(line.rank)
            assert line.size == 6
            assert line.calls == Counter(peer=20), line
            assert line.blocks["self"] == 20 * self_edge_count, line
            assert line.blocks["shared-memory"] >= 12 * (len(targets) - self_edge_count), line
            assert line.blocks.total() == 20 * len(targets), line
            assert line.between_nodes.total() == 0, line


@parametrize_layout(Layout((3,)), Layout((2, 1)))
def test_blocks_of_megabytes(custom, layout):
    graph = graphs.make_from_edges(3, [(0, 1), (0, 1), (1, 2), (2, 0), (1, 1)])
    cases = [
        make_case("plain", graph, sizes=TINY + LARGE + HUGE, ops=IRREGULAR, hold=2),
        make_case("regular", graph, sizes=(1 << 20, 1 << 20), ops="alltoall"),
        make_case("derived", graph, sizes=MEDIUM * 2 + HUGE, types="derived", ops="alltoallw"),
    ]
    run(custom, layout, cases)


@parametrize_layout(Layout((2,)), Layout((2, 2)))
def test_every_size_near_a_power_of_two(custom, layout):
    """The size limits of cache lines, slots and messages are powers of two minus a header."""
    sizes = [(max(0, (1 << power) - 72), (1 << power) + 8) for power in range(6, 17)]
    options = {"sizes": sizes, "phase": 40, "calls": 40 * len(sizes), "hold": 1}
    graph = graphs.make_complete(layout.ranks)
    run(custom, layout, [make_case("sweep", graph, forms="blocking", ops=VECTOR_OPS, **options)])


@parametrize_layout(Layout((4,)), Layout((2, 2)), Layout((2, 1, 2), interleaved=True))
def test_hundreds_of_calls_between_tiny_and_large(custom, layout):
    options = {"sizes": [TINY, (20_000, 40_000), TINY, MIXED], "phase": 140, "calls": 480}
    halo, irregular = graphs.make_halo(layout.ranks), graphs.make_irregular(layout.ranks)
    cases = [
        make_case("halo", halo.deduplicated(), ops="alltoallv", forms="nonblocking", **options),
        make_case("irregular", irregular, ops="allgatherv", forms="blocking", **options),
        make_case(
            "request", irregular, ops="alltoallw", forms="persistent", sizes=SMALL, calls=300
        ),
    ]
    run(custom, layout, cases)


@parametrize_layout(Layout((2, 2)))
def test_algorithm_selection_adapts_to_block_sizes(custom, layout):
    options = {"sizes": [LARGE] + [TINY] * 40, "phase": 12, "calls": 400, "forms": "blocking"}
    job = run(
        custom,
        layout,
        [make_case("shrinking", graphs.make_complete(4), ops="alltoallv", **options)],
    )
    reports.assert_routes(job, used=["direct", "merged"])
    traffic = reports.sum_field(reports.get_all_reports(job), "between_nodes")
    assert traffic["messages"] < traffic["direct_messages"]


@parametrize_layout(UNEVEN)
def test_info_key_on_a_persistent_request(custom, layout):
    cases = [
        make_case(name, graphs.make_halo(6), request_algorithm=name.upper(), forms="persistent")
        for name in get_applicable_algorithms(layout)
    ]
    overriding = cases[0] | {"name": "override", "algorithm": "node_pairs"}
    run(custom, layout, [*cases, overriding])
