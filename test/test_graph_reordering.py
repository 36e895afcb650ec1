"""Reordering in MPI_Dist_graph_create_adjacent. mpi/mpix/graphs.c checks each graph."""

from typing import NamedTuple

import mpix
from launch import Layout

REORDER = {"topo_cartneigh_reorder": 1}
FOUR_BY_FOUR = Layout((4,) * 4)
HEAVY = 1000


class Result(NamedTuple):
    changed_rank_count: int
    old_cut: int
    new_cut: int


def create_graphs(mpi, layout, requests, mca=None):
    job = mpix.run(mpi, layout, [f"graph:{request}" for request in requests], mca)
    results = [Result(*map(int, line.split()[1:])) for line in job.stdout.splitlines()]
    return dict(zip(requests, results, strict=True))


def test_ranks_do_not_change_without_the_parameter(custom):
    layout = Layout((4, 4), interleaved=True)
    results = create_graphs(custom, layout, ["unweighted:world:1", "chain:world:1"])
    assert [result.changed_rank_count for result in results.values()] == [0, 0]


def test_heavy_edges_move_into_the_hosts(either):
    weighted = ["columns:world:1", "columns:cart:1", "squares:world:1", "clusters:reversed:1"]
    unchanged = ["columns:world:0", "clusters:world:0", "unweighted:world:1"]
    results = create_graphs(either, FOUR_BY_FOUR, [*weighted, *unchanged, "chain:world:1"], REORDER)
    for request in weighted:
        assert results[request].new_cut < HEAVY < results[request].old_cut, request
    # Rows and 2 x 2 squares cut equally many edges of a 4 x 4 torus.
    for request in unchanged:
        assert results[request].changed_rank_count == 0, request
    assert results["chain:world:1"].new_cut < results["chain:world:1"].old_cut / 2


def test_uneven_hosts_cut_less_weight(custom):
    kinds = ["columns", "unweighted", "squares", "clusters", "chain", "halves"]
    requests = [f"{kind}:world:1" for kind in kinds]
    results = create_graphs(custom, Layout((5, 3, 4), interleaved=True), requests, REORDER)
    for request, result in results.items():
        assert result.new_cut < result.old_cut, request


def test_only_stencils_are_reordered_without_treematch(either):
    requests = ["unweighted:world:1", "chain:world:1"]
    mca = REORDER | {"topo": "^treematch"}
    stencil, chain = create_graphs(either, Layout((4, 4), interleaved=True), requests, mca).values()
    assert stencil.new_cut < stencil.old_cut
    assert chain.changed_rank_count == 0
