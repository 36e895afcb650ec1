"""Detecting the stencil of a distributed graph, and running the resulting schedule."""

import random

import graphs
import pytest
import reports
from cases import MEDIUM, SMALL, TINY, VECTOR_OPS, make_case, run
from graphs import get_moore_offsets, get_von_neumann_offsets, make_stencil
from launch import Layout, parametrize_layout

TWELVE_RANK_LAYOUTS = (Layout((12,)), Layout((5, 1, 4, 2)))
UPWIND = [(1, 0), (0, 1), (1, 1), (2, 0)]


def make_stencil_variants(parent):
    """Maps names to (graph on 12 ranks, number of distinct nonzero offsets)."""

    def make_grid(offsets, dims=(4, 3), **options):
        return make_stencil(dims, offsets, parent=parent, **options)

    return {
        "periodic": (make_grid(get_moore_offsets(2)), 8),
        "five_point": (make_grid(get_von_neumann_offsets(2)), 4),
        "line": (make_grid(get_moore_offsets(1, radius=2), dims=(12,)), 4),
        "dropped": (make_grid(get_moore_offsets(2), periods=(0, 0)), 8),
        "null": (
            make_grid(
                get_moore_offsets(2), periods=(0, 0), boundary="null"
            ).with_targets_as_sources(),
            8,
        ),
        "cylinder": (make_grid(get_moore_offsets(2), periods=(1, 0)), 8),
        "shuffled": (make_grid(get_moore_offsets(2)).shuffled(), 8),
        "distributed": (
            make_grid(get_moore_offsets(2), periods=(0, 1)).with_options(create="distributed"),
            8,
        ),
        "duplicates": (make_grid(get_moore_offsets(3), dims=(3, 2, 2)), 11),
        "merged": (make_grid(get_moore_offsets(3), dims=(3, 2, 2)).deduplicated().shuffled(), 11),
        "flat": (make_grid(get_moore_offsets(3), dims=(4, 1, 3)), 8),
        "centre": (make_grid([(0, 0), *get_moore_offsets(2)]), 8),
        "upwind": (make_grid(UPWIND), 4),
        "upwind_walls": (make_grid(UPWIND[:3], periods=(0, 0)), 3),
    }


@pytest.mark.each_value_once
@parametrize_layout(*TWELVE_RANK_LAYOUTS)
@pytest.mark.parametrize("parent", ["plain", "cart"])
def test_stencil_is_detected_and_used(custom, layout, parent):
    expected = make_stencil_variants(parent)
    options = {"algorithm": "stencil", "ops": VECTOR_OPS, "sizes": SMALL * 2 + MEDIUM}
    cases = [make_case(name, graph, **options) for name, (graph, _) in expected.items()]
    job = run(custom, layout, cases)
    for name, (graph, offsets) in expected.items():
        dims = "x".join(str(size) for size in graph.options["dims"] if size > 1)
        grid = dims if parent == "cart" else r"[\dx]+"
        reports.assert_detected(job, f"stencil of {offsets} offsets on a {grid} grid", name)


@parametrize_layout(*TWELVE_RANK_LAYOUTS)
def test_irregular_graph_is_not_a_stencil(custom, layout):
    on_grid = make_stencil((4, 3), [], parent="cart").options
    cases = [
        make_case("plain", graphs.make_irregular(12, seed=1)),
        make_case("symmetric", graphs.make_irregular(12, seed=2, degree=4, symmetric=True)),
        make_case(
            "distributed", graphs.make_irregular(12, seed=3).with_options(create="distributed")
        ),
        make_case("cart", graphs.make_irregular(12, seed=4).with_options(**on_grid)),
    ]
    job = run(custom, layout, [options | {"ops": VECTOR_OPS} for options in cases])
    reports.assert_detected(job, "no stencil")


@parametrize_layout(TWELVE_RANK_LAYOUTS[1])
def test_near_stencil_gives_correct_results(custom, layout):
    """A misdetected stencil may reduce performance, but must not change the results."""
    halo = graphs.make_halo(12)
    edges = halo.get_edges()
    near_stencils = {
        "missing_edge": graphs.make_from_edges(12, edges[:50] + edges[51:]),
        "extra_edge": graphs.make_from_edges(12, [*edges, (5, 11)]),
        "doubled_edge": graphs.make_from_edges(12, [*edges, edges[70]]),
        "hole": halo.isolate_ranks(4),
        "hole_at_root": halo.isolate_ranks(0),
    }
    cases = [make_case(name, graph, ops=VECTOR_OPS) for name, graph in near_stencils.items()]
    run(custom, layout, cases, mca={"coll_cartneigh_algorithm": "stencil"})


@parametrize_layout(Layout((16,)), Layout((5, 4, 4, 3), interleaved=True))
def test_components_of_a_diagonal_stencil_call_at_different_rates(custom, layout):
    """Dimension-order routing would forward through ranks of the other connected component."""
    diagonals = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    cases = []
    for name, periods, other_calls in ("torus", (1, 1), 3), ("mesh", (0, 0), 0):
        graph = make_stencil((4, 4), diagonals, periods)
        calls = [[14 if component == 0 else other_calls] for component in graph.get_components()]
        cases.append(make_case(name, graph, calls=calls, ops=VECTOR_OPS, then="allreduce"))
    run(custom, layout, cases, mca={"coll_cartneigh_algorithm": "stencil"})


@parametrize_layout(
    TWELVE_RANK_LAYOUTS[0], Layout((1,) * 12), Layout((5, 1, 4, 2), interleaved=True)
)
def test_random_stencils(custom, layout):
    rng = random.Random(str(layout))
    cases = []
    for index in range(6):
        dims = rng.choice([(12,), (4, 3), (3, 4), (2, 6), (3, 2, 2), (2, 1, 3, 2)])
        offsets = rng.choices(get_moore_offsets(len(dims), radius=2), k=rng.randint(3, 12))
        periods = [rng.randrange(2) for _ in dims]
        graph = make_stencil(dims, offsets, periods, rng.choice(["dropped", "null"]))
        cases.append(make_case(f"random{index}", graph.shuffled(index), ops=VECTOR_OPS))
    run(custom, layout, cases, mca={"coll_cartneigh_algorithm": "stencil"})


@parametrize_layout(Layout((8, 8, 8, 8)))
def test_27_point_stencil_on_32_ranks(custom, layout):
    graph = make_stencil((4, 4, 2), get_moore_offsets(3), parent="cart")
    options = {"ops": VECTOR_OPS, "forms": "nonblocking", "sizes": TINY}
    cases = [
        make_case(name, graph, algorithm=name, **options) for name in ("stencil", "node_stencil")
    ]
    job = run(custom, layout, [*cases, make_case("default", graph, **options)])
    reports.assert_detected(job, "stencil of 17 offsets on a 4x4x2 grid")


@parametrize_layout(Layout((1,) * 9), Layout((1,) * 10))
def test_stencil_made_by_graph_create(custom, layout):
    graph = graphs.make_general(make_stencil((3, 3), get_moore_offsets(2)))
    job = run(custom, layout, [make_case("graph", graph, ops=VECTOR_OPS, sizes=TINY)])
    reports.assert_detected(job, "stencil of 8 offsets")
    reports.assert_algorithm(job, "stencil")
