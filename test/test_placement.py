"""The mapping of ranks to hosts. mpi/mpix/placement.c checks that each grid works."""

import itertools
import math
from dataclasses import dataclass, replace

import mpix
import pytest
from launch import INTERLEAVED, ONE_HOST, Layout

FOUR_BY_EIGHT = Layout((8,) * 4)
REORDER = {"topo_cartneigh_reorder": 1}
FREE = (0, 0, 0)
TORUS = (1, 1, 1)


@dataclass(frozen=True)
class Request:
    call: str
    dims: tuple
    option: object
    periods: tuple = (0, 0, 0)
    weights: tuple = (1, 1, 1)

    def __str__(self):
        lists = [",".join(map(str, values)) for values in (self.dims, self.periods, self.weights)]
        return ":".join([self.call, *lists, str(self.option)])


@dataclass(frozen=True)
class Grid:
    request: Request
    dims: tuple
    ranks: tuple  # the new rank of each original rank, or -1
    hosts: tuple  # the host of each original rank

    @property
    def in_original_order(self):
        size = math.prod(self.dims)
        return replace(self, ranks=tuple(r if r < size else -1 for r in range(len(self.ranks))))

    def count_cut_edges(self, groups=None):
        """Counts the edges between groups in each dimension. groups defaults to self.hosts."""
        group_of = dict(zip(self.ranks, groups or self.hosts, strict=True))
        points = itertools.product(*map(range, self.dims))
        group_by_point = {point: group_of[rank] for rank, point in enumerate(points)}
        counts = [0, 0, 0]
        for point, d in itertools.product(group_by_point, range(3)):
            if self.request.periods[d] or point[d] + 1 < self.dims[d]:
                neighbor = (*point[:d], (point[d] + 1) % self.dims[d], *point[d + 1 :])
                counts[d] += group_by_point[point] != group_by_point[neighbor]
        return counts

    @property
    def cut_edge_count(self):
        return sum(self.count_cut_edges())


def create_grids(mpi, layout, requests, mca=None):
    job = mpix.run(mpi, layout, requests, mca)
    grids = []
    for request, line in zip(requests, job.stdout.splitlines(), strict=True):
        _, dims, *entries = line.split()
        ranks, hosts = zip(*(entry.split("@") for entry in entries), strict=True)
        grids.append(Grid(request, tuple(map(int, dims.split(","))), tuple(map(int, ranks)), hosts))
    return job, grids


def test_by_default_only_the_mpix_calls_reorder(custom):
    requests = [
        Request("cart", (4, 4, 2), 1),
        Request("idle", (4, 4, 2), 1),
        Request("stencil", (4, 4, 2), 0),
        Request("stencil", (4, 4, 2), 1),
        Request("stencil", (4, 4, 2), 1, weights=(100, 1, 1)),
        Request("weighted", FREE, "default"),
        Request("weighted", FREE, "node,core", weights=(1, 0.5, 0.25)),
        Request("weighted", (0, 4, 2), "default"),
        Request("comms", FREE, "h"),
        Request("comms", FREE, "hp"),
    ]
    job, grids = create_grids(custom, FOUR_BY_EIGHT, requests, {"coll_cartneigh_report": 1})
    cart, idle, unchanged, stencil, weighted, equal, mesh, preset, hosts, nested = grids
    for grid in cart, idle, unchanged:
        assert (grid, grid.cut_edge_count) == (grid.in_original_order, 24)
    for grid in cart, idle:
        (line,) = (
            line for line in job.stderr.splitlines() if f'cartneigh: "{grid.request}"' in line
        )
        assert "reordering would cut the edges between nodes from 24 to 16" in line
    for grid in stencil, equal, preset, hosts, nested:
        assert (grid.dims, grid.cut_edge_count) == ((4, 4, 2), 16), grid.request
    assert (mesh.dims, mesh.cut_edge_count) == ((2, 4, 4), 16)
    assert weighted.count_cut_edges()[0] == 0


def test_cart_create_reorders_if_argument_and_parameter_are_set(either):
    requests = [Request("cart", (4, 4, 2), reorder) for reorder in (1, 0)]
    _, (reordered, unchanged) = create_grids(either, FOUR_BY_EIGHT, requests, REORDER)
    assert reordered.cut_edge_count == 16
    assert unchanged == unchanged.in_original_order


def test_levels_decide_the_dimensions(custom):
    requests = [Request("weighted", FREE, levels) for levels in ("default", "node", "core")]
    _, (default, node, core) = create_grids(custom, Layout((3, 3), interleaved=True), requests)
    assert (
        (default.dims, default.cut_edge_count) == (node.dims, node.cut_edge_count) == ((2, 3, 1), 3)
    )
    assert core.dims == (3, 2, 1)


def test_level_communicators_need_not_be_hardware(custom):
    requests = [Request("comms", FREE, "p"), Request("cart", (3, 2, 1), 1)]
    _, (parity, tie) = create_grids(custom, ONE_HOST, requests, REORDER)
    assert (parity.dims, parity.count_cut_edges([0, 1] * 3)) == ((2, 3, 1), [3, 0, 0])
    assert tie == tie.in_original_order


@pytest.mark.parametrize(
    ("layout", "shapes"),
    [
        (Layout((5, 3, 4)), [(3, 4, 1), (2, 2, 3), (2, 6, 1), (3, 3, 1)]),
        (Layout((3, 2, 2)), [(7, 1, 1), (1, 1, 7), (2, 3, 1)]),
        (Layout((4, 4, 4), interleaved=True), [(3, 4, 1), (12, 1, 1), (2, 3, 2), (5, 2, 1)]),
        (INTERLEAVED, [(3, 2, 1), (1, 6, 1), (1, 1, 1)]),
    ],
    ids=["uneven", "prime", "interleaved", "uneven-interleaved"],
)
def test_reordering_never_cuts_more_edges(custom, layout, shapes):
    requests = [
        Request(call, dims, 1, periods)
        for call, dims, periods in itertools.product(("cart", "stencil"), shapes, (FREE, TORUS))
    ]
    requests += [Request("weighted", FREE, "default"), Request("comms", FREE, "h", TORUS)]
    _, grids = create_grids(custom, layout, requests, REORDER)
    for grid in grids:
        old = grid.in_original_order
        assert grid.cut_edge_count <= old.cut_edge_count, grid
        assert [rank < 0 for rank in grid.ranks] == [rank < 0 for rank in old.ranks], grid
    if layout.interleaved:
        assert grids[0].cut_edge_count < grids[0].in_original_order.cut_edge_count
