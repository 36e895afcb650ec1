"""Progress with uneven call order and timing. A bug here is a hang, which mpirun's timeout ends."""

import graphs
import pytest
import reports
from cases import (
    FORMS,
    LARGE,
    MEDIUM,
    MIXED,
    REQUEST_FORMS,
    SMALL,
    TINY,
    VECTOR_OPS,
    make_case,
    make_case_per_algorithm,
    run,
)
from graphs import make_from_edges
from launch import INTERLEAVED, ONE_HOST, UNEVEN, Layout, parametrize_layout

SIZES = SMALL * 2 + MEDIUM


def make_uneven_call_cases(name, graph, calls):
    """On stock, duplication hangs once ranks have skipped nonblocking or persistent calls."""
    options = {"calls": [[count] for count in calls], "ops": VECTOR_OPS, "sizes": SIZES}
    return [
        make_case(
            f"{name}_blocking", graph, forms="blocking", then=("allreduce", "dup"), **options
        ),
        make_case(f"{name}_requests", graph, forms=REQUEST_FORMS, then="allreduce", **options),
    ]


@pytest.mark.parametrize(
    ("layout", "algorithm"),
    [
        (Layout((9,)), "auto"),
        (Layout((4, 2, 3)), "auto"),
        (Layout((4, 2, 3)), "node_pairs"),
        (Layout((4, 2, 3), interleaved=True), "node_stencil"),
        (Layout((2, 1, 2, 1, 2, 1)), "friends"),
    ],
    ids=str,
)
def test_isolated_ranks_never_call_and_components_call_at_different_rates(
    custom, layout, algorithm
):
    # Ranks 0 and 4 are node leaders. Both connected components have ranks on every host.
    isolated = graphs.make_complete(9).isolate_ranks(0, 4)
    two_components = make_from_edges(
        9, [(s, t) for s, t in graphs.make_complete(9).get_edges() if (s - t) % 2 == 0]
    )
    columns = graphs.make_stencil((3, 3), [(1, 0), (-1, 0)])
    cases = [
        *make_uneven_call_cases(
            "isolated", isolated, [14 if ranks else 0 for ranks in isolated.targets]
        ),
        *make_uneven_call_cases(
            "two_parts",
            two_components,
            [(40, 9)[component] for component in two_components.get_components()],
        ),
        *make_uneven_call_cases(
            "columns", columns, [(14, 0, 5)[component] for component in columns.get_components()]
        ),
    ]
    job = run(custom, layout, cases, mca={"coll_cartneigh_algorithm": algorithm})
    if algorithm in ("node_pairs", "friends"):
        reports.assert_algorithm(job, algorithm, "isolated_requests")


@parametrize_layout(ONE_HOST, UNEVEN)
def test_source_running_ahead_overwrites_nothing(custom, layout):
    chain = make_from_edges(6, [(rank, rank + 1) for rank in range(5)])
    fan_in = make_from_edges(6, [(s, t) for s in range(4) for t in (4, 5)])
    options = {"habit": "lag", "ops": "alltoallv", "calls": 150}
    cases = [
        make_case("chain", chain, sizes=SIZES, **options),
        make_case("funnel", fan_in, sizes=TINY, **options | {"ops": "allgather"}),
    ]
    if layout.spans_hosts:
        cases.append(make_case("gateways", fan_in, algorithm="node_pairs", **options))
    run(custom, layout, cases)


@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_source_running_ahead_takes_bounded_memory(custom, layout):
    """The source sends 120 MB while its target is delayed."""
    options = {"habit": "lag", "ops": "alltoall", "sizes": (3000, 3000), "calls": 10_000}
    graph = make_from_edges(2, [(0, 1)] * 4)
    cases = [
        make_case(form, graph, forms=form, hold=1000, max_growth=16_000, **options)
        for form in FORMS
    ]
    cases.append(cases[-1] | {"name": "request_per_call", "phase": 1})
    run(custom, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize(
    ("call_pattern", "forms"),
    [
        pytest.param("start_in_turn", REQUEST_FORMS, id="start_waits_for_nobody"),
        pytest.param("wait_in_turn", REQUEST_FORMS, id="call_advances_inside_other_waits"),
        pytest.param("other_traffic", FORMS, id="wait_keeps_other_traffic_moving"),
        pytest.param("poll", REQUEST_FORMS, id="testing_alone_completes"),
        pytest.param("leave_mpi", FORMS, id="completion_includes_forwarding"),
    ],
)
def test_progress(custom, layout, call_pattern, forms):
    # Over TCP, Open MPI completes a send whose data still wait for socket buffer space.
    sizes = SMALL if call_pattern == "leave_mpi" and layout.spans_hosts else SIZES * 2 + LARGE
    run(
        custom,
        layout,
        make_case_per_algorithm(
            layout, habit=call_pattern, forms=forms, ops=VECTOR_OPS, sizes=sizes
        ),
    )


@parametrize_layout(ONE_HOST, INTERLEAVED, full=[UNEVEN])
def test_many_calls_in_flight_complete_in_any_order(custom, layout):
    cases = make_case_per_algorithm(layout, scenario="in_flight", width=20, calls=12, sizes=MIXED)
    options = {"scenario": "in_flight", "forms": "nonblocking", "width": 200, "calls": 2}
    run(
        custom,
        layout,
        [*cases, make_case("hundreds", graphs.make_irregular(6), sizes=SIZES, **options)],
    )


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
def test_calls_in_flight_during_idup(either, layout):
    options = {"scenario": "in_flight", "then": "dup", "width": 8, "calls": 14, "sizes": SIZES}
    cases = [
        make_case("irregular", graphs.make_irregular(6), **options),
        make_case("halo", graphs.make_halo(6), **options),
        make_case("blocking", graphs.make_irregular(6), forms="blocking", **options),
    ]
    run(either, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN, full=[INTERLEAVED])
def test_persistent_requests_start_in_different_orders(custom, layout):
    cases = make_case_per_algorithm(layout, scenario="start_orders", width=6, calls=20, sizes=MIXED)
    run(custom, layout, cases)


@parametrize_layout(Layout((4,)), Layout((2, 1, 1)))
def test_threads_on_different_communicators(custom, layout):
    cases = make_case_per_algorithm(
        layout, scenario="threads", width=3, ops=VECTOR_OPS, sizes=SIZES
    )
    # Four ranks are too few for friends at the default threshold.
    run(custom, layout, [c for c in cases if c["name"] != "friends"], mode="threads")


@parametrize_layout(ONE_HOST, UNEVEN)
def test_sessions_without_comm_world(custom, layout):
    cases = [
        make_case("irregular", graphs.make_irregular(6), sizes=SIZES),
        make_case("halo", graphs.make_halo(6), ops=VECTOR_OPS, copy="dup"),
        make_case("cart", graphs.make_cart((6,), (1,)), ops=VECTOR_OPS),
    ]
    run(custom, layout, cases, mode="session")


@parametrize_layout(Layout((5,)), Layout((2, 3)))
def test_spawned_and_merged_communicators(custom, layout):
    cases = [
        make_case("irregular", graphs.make_irregular(5), sizes=SIZES),
        make_case("cart", graphs.make_cart((5,), (1,)), ops=VECTOR_OPS),
    ]
    run(custom, layout, cases, mode="spawn", groups=[(3, {})])
