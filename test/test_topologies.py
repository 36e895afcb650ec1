"""Every topology constructor, and the edge cases of each."""

import graphs
import pytest
import reports
from cases import FORMS, MEDIUM, REGULAR, SMALL, TINY, VECTOR_OPS, launch, make_case, run
from graphs import (
    PROC_NULL,
    Graph,
    get_moore_offsets,
    make_cart,
    make_cart_sub,
    make_from_edges,
    make_irregular,
    make_stencil,
)
from launch import ONE_HOST, UNEVEN, Layout, parametrize_layout

SIZES = SMALL + MEDIUM


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
def test_every_constructor(either, layout):
    graph = make_irregular(6)
    cases = [
        make_case("adjacent", graph),
        make_case("weighted", graph.with_options(weight=100_000)),
        make_case("distributed", graph.with_options(create="distributed")),
        make_case("graph", graphs.make_general(make_irregular(6, symmetric=True))),
        make_case("cart", make_cart((6,), (1,))),
        make_case("cart_sub", make_cart_sub((3, 2), (1, 0), (1, 0))),
    ]
    run(either, layout, [options | {"sizes": SIZES} for options in cases])


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize("copy", ["dup", "idup"])
def test_duplicate_outlives_its_original(custom, layout, copy):
    originals = {
        "adjacent": make_irregular(6),
        "stencil": graphs.make_halo(6).with_options(create="distributed"),
        "graph": graphs.make_general(make_irregular(6, symmetric=True)),
        "cart": make_cart((3, 2), (1, 0)),
        "cart_sub": make_cart_sub((2, 3), (0, 1), (0, 1)),
    }
    cases = [
        make_case(name, graph, copy=copy, then="dup", ops=VECTOR_OPS, sizes=TINY)
        for name, graph in originals.items()
    ]
    job = run(custom, layout, cases)
    reports.assert_detected(job, "stencil of", "stencil")
    reports.assert_routes(
        job, "stencil", used=["merged" if layout.spans_hosts else "shared-memory"]
    )


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
def test_graph_on_cartesian_parent_is_a_distributed_graph(either, layout):
    halo = make_stencil((3, 2), get_moore_offsets(2), parent="cart")
    unrelated = make_irregular(6).with_options(**halo.options)
    cases = [
        make_case("adjacent", halo),
        make_case("distributed", halo, create="distributed", ops=VECTOR_OPS),
        make_case("irregular", unrelated, ops=VECTOR_OPS),
        make_case("duplicate", halo, copy="dup", ops=VECTOR_OPS),
        make_case("graph", graphs.make_general(halo), ops=VECTOR_OPS),
    ]
    run(either, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_periodic_dimensions_of_size_one_and_two_pair_opposite_blocks(custom, layout):
    cases = [
        make_case("one", make_cart((1,), (1,))),
        make_case("two", make_cart((2,), (1,))),
        make_case("all_sizes", make_cart((2, 1, 3), (1, 1, 1)), sizes=SIZES),
        make_case("walls", make_cart((1, 2, 3), (0, 1, 0))),
        make_case("sub", make_cart_sub((2, 3, 1), (1, 1, 1), (1, 0, 1))),
    ]
    job = run(custom, layout, cases)
    reports.assert_detected(job, "Cartesian grid ")


@parametrize_layout(ONE_HOST, UNEVEN)
def test_duplicate_edges_match_in_order(custom, layout):
    many = make_from_edges(
        6, [(0, 5)] * 40 + [(5, 0)] * 3 + [(1, 1)] * 4 + graphs.make_ring(6).get_edges() * 2
    )
    symmetric = make_from_edges(6, many.get_edges() + [(t, s) for s, t in many.get_edges()])
    cases = [
        make_case("adjacent", many.shuffled(), sizes=SIZES),
        make_case("distributed", many, create="distributed"),
        make_case("graph", graphs.make_general(symmetric.shuffled())),
    ]
    run(custom, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_null_neighbors_self_edges_and_unequal_degrees(custom, layout):
    graph = make_irregular(6)
    with_nulls = Graph(
        sources=[[PROC_NULL, *ranks[:1], PROC_NULL, *ranks[1:]] for ranks in graph.sources],
        targets=[[*ranks, PROC_NULL] for ranks in graph.targets],
    )
    cases = [
        make_case("nulls", with_nulls, sizes=SIZES),
        make_case("walls", make_cart((6,), (0,))),
        make_case("self", make_from_edges(6, [(rank, rank) for rank in range(6)] * 2), sizes=TINY),
        make_case("scatter", make_from_edges(6, [(2, rank) for rank in range(6)])),
        make_case("gather", make_from_edges(6, [(rank, 3) for rank in range(6)])),
    ]
    job = run(custom, layout, cases)
    reports.assert_routes(job, "self", used=["self"], unused=["shared-memory", "merged", "direct"])


@parametrize_layout(ONE_HOST, UNEVEN)
def test_topologies_without_edges(custom, layout):
    empty = make_from_edges(6, [])
    cases = [
        make_case("adjacent", empty),
        make_case("distributed", empty, create="distributed"),
        make_case("graph", graphs.make_general(empty)),
        make_case("only_nulls", Graph([[PROC_NULL]] * 6, [[PROC_NULL] * 2] * 6)),
        make_case("zero_dimensions", make_cart((), ())),
        make_case("nothing_remains", make_cart_sub((3, 2), (1, 1), (0, 0))),
    ]
    job = launch(custom, layout, cases)
    assert not reports.sum_field(reports.get_all_reports(job), "blocks")


@parametrize_layout(ONE_HOST, UNEVEN)
def test_null_arrays_at_degree_zero(patched, layout):
    graph = make_from_edges(6, [(0, 3), (0, 1), (4, 1), (1, 5)])
    run(patched, layout, [make_case("null", graph, null_arrays=True)])


# Ranks 0 and 4 only send, 1 and 5 only receive, and 2 and 3 do both.
ONE_SIDED = make_from_edges(6, [(0, 1), (0, 2), (4, 3), (4, 5), (2, 3), (3, 2), (3, 1), (2, 5)])


@parametrize_layout(ONE_HOST, UNEVEN)
def test_zero_count_on_the_unused_side(patched, layout):
    cases = [
        make_case("both", ONE_SIDED, zero_counts=("send", "receive"), sizes=TINY + MEDIUM),
        make_case("sinks", ONE_SIDED, zero_counts="send", ops=REGULAR, sizes=TINY),
        make_case("sources", ONE_SIDED, zero_counts="receive", ops=REGULAR, sizes=TINY),
    ]
    run(patched, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_regular_operations_with_a_size_per_rank(patched, layout):
    tree = make_from_edges(6, [(0, 1), (0, 4), (1, 2), (4, 3), (4, 5)])
    options = {"by_source": True, "ops": REGULAR, "sizes": SIZES, "calls": 30}
    run(
        patched,
        layout,
        [make_case("ring", graphs.make_ring(6), **options), make_case("tree", tree, **options)],
    )


@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize("zero_counts", [("send", "receive"), ("send",)], ids="+".join)
def test_unpatched_bindings_drop_zero_count_calls_without_a_hang(plugin, layout, zero_counts):
    """On stock, small sends to a rank whose call was dropped complete, so the others continue."""
    bipartite = make_from_edges(6, [(s, t) for s in (0, 3, 4) for t in (1, 2, 5)])
    graph = bipartite if "receive" in zero_counts else ONE_SIDED
    # Unreceived messages would be matched in a later communicator, so none is freed.
    options = {"zero_counts": zero_counts, "unpatched": True, "keep": True, "ops": "allgather"}
    cases = [make_case(form, graph, forms=form, sizes=TINY, calls=40, **options) for form in FORMS]
    launch(plugin, layout, cases)


def test_unpatched_bindings_without_parameter_checks_drop_alltoall_too(plugin):
    graph = make_from_edges(4, [(s, t) for s in (0, 3) for t in (1, 2)])
    options = {"zero_counts": ("send", "receive"), "ops": "alltoall", "forms": "blocking"}
    cases = [make_case("sinks", graph, sizes=TINY, calls=40, **options)]
    launch(plugin, Layout((2, 2)), cases, mca={"mpi_param_check": 0})


def test_sink_with_null_neighbors_which_breaks_stock(plugin):
    graph = Graph(sources=[[PROC_NULL], [0, PROC_NULL]], targets=[[1, PROC_NULL], []])
    run(plugin, Layout((2,)), [make_case("sink", graph, ops=REGULAR, sizes=TINY)])


@parametrize_layout(ONE_HOST, UNEVEN)
def test_grid_smaller_than_its_parent(custom, layout):
    cases = [
        make_case("cart", make_cart((5,), (1,))),
        make_case("reorder", make_cart((2, 2), (0, 0)), reorder=True, ops=VECTOR_OPS),
        make_case("sub", make_cart_sub((2, 2), (0, 0), (1, 0)), ops=VECTOR_OPS),
        make_case("graph", graphs.make_general(make_irregular(4, symmetric=True)), ops=VECTOR_OPS),
    ]
    run(custom, layout, cases)


@parametrize_layout(Layout((2,)), Layout((2, 1, 2), interleaved=True), ONE_HOST)
def test_ranks_are_reordered_only_where_allowed(custom, layout):
    graph = make_irregular(layout.ranks)
    constructors = {
        "adjacent": graph,
        "cart": make_cart((layout.ranks,), (0,)),
        "graph": graphs.make_general(make_irregular(layout.ranks, symmetric=True)),
        "distributed": graph.with_options(create="distributed"),
        "weighted": graph.with_options(create="distributed", weight=7, copy="dup"),
    }
    cases = [
        make_case(name, topology, reorder=True, ops=VECTOR_OPS)
        for name, topology in constructors.items()
    ]
    run(custom, layout, cases)
