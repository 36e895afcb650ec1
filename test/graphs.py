"""Graphs for the driver, each with the neighbor lists that the standard prescribes for it."""

import itertools
import math
import random
from dataclasses import dataclass, field, replace

PROC_NULL = -1


@dataclass(frozen=True)
class Graph:
    """Neighbor lists by rank in the parent, and the driver's options for creating the topology."""

    sources: list[list[int]]
    targets: list[list[int]]
    options: dict = field(default_factory=dict)

    def with_options(self, **options):
        return replace(self, options=self.options | options)

    def get_edges(self):
        return [(s, t) for s, targets in enumerate(self.targets) for t in targets if t != PROC_NULL]

    def shuffled(self, seed=0):
        """Returns the same edges, with each rank's neighbor lists permuted independently."""
        rng = random.Random(seed)
        sources, targets = (
            [rng.sample(ranks, len(ranks)) for ranks in lists]
            for lists in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)

    def deduplicated(self):
        """Returns the graph without duplicate edges."""
        sources, targets = (
            [list(dict.fromkeys(ranks)) for ranks in lists]
            for lists in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)

    def with_targets_as_sources(self):
        """Returns this symmetric graph with each rank's target list also used as its sources."""
        return replace(self, sources=self.targets)

    def isolate_ranks(self, *isolated):
        """Returns the graph without the edges of the ranks in isolated."""
        sources, targets = (
            [
                [] if rank in isolated else [peer for peer in peers if peer not in isolated]
                for rank, peers in enumerate(lists)
            ]
            for lists in (self.sources, self.targets)
        )
        return replace(self, sources=sources, targets=targets)

    def get_components(self):
        """Returns, for each rank, the lowest rank of its connected component."""
        component = list(range(len(self.targets)))
        for edge in self.get_edges():
            low, high = sorted(component[rank] for rank in edge)
            component = [low if label == high else label for label in component]
        return component


def make_from_edges(ranks, edges):
    edges = list(edges)
    return Graph(
        sources=[[s for s, t in edges if t == rank] for rank in range(ranks)],
        targets=[[t for s, t in edges if s == rank] for rank in range(ranks)],
    )


def make_ring(ranks):
    return make_from_edges(ranks, [(rank, (rank + 1) % ranks) for rank in range(ranks)])


def make_complete(ranks):
    return make_from_edges(ranks, itertools.permutations(range(ranks), 2))


def make_irregular(ranks, seed=0, degree=3, symmetric=False):
    """Returns a connected, directed multigraph with duplicate edges and self edges."""
    rng = random.Random(seed)
    order = rng.sample(range(ranks), ranks)
    edges = [tuple(rng.sample([order[i], rng.choice(order[:i])], 2)) for i in range(1, ranks)]
    count = ranks * degree // (2 if symmetric else 1)
    edges += [(rng.randrange(ranks), rng.randrange(ranks)) for _ in range(count - len(edges) - 2)]
    edges += [edges[0], (order[0], order[0])]
    if symmetric:
        edges += [(t, s) for s, t in edges if s != t]
    return make_from_edges(ranks, edges).shuffled(seed)


def get_moore_offsets(dimensions, radius=1):
    offsets = itertools.product(range(-radius, radius + 1), repeat=dimensions)
    return [offset for offset in offsets if any(offset)]


def get_von_neumann_offsets(dimensions):
    """Returns the offsets in the order of a Cartesian communicator's neighbors."""
    return [
        tuple(step * (d == axis) for d in range(dimensions))
        for axis in range(dimensions)
        for step in (-1, 1)
    ]


def get_coordinates(dims):
    return list(itertools.product(*map(range, dims)))


def make_stencil(dims, offsets, periods=None, boundary="dropped", parent="plain"):
    """Every rank sends to the same offsets.

    Neighbors beyond a non-periodic boundary are omitted if boundary is "dropped", and are
    PROC_NULL if it is "null".
    """
    periods = [1] * len(dims) if periods is None else periods
    rank_at = {point: rank for rank, point in enumerate(get_coordinates(dims))}

    def get_neighbors(point, sign):
        for offset in offsets:
            moved = (x + sign * step for x, step in zip(point, offset, strict=True))
            wrapped = (x % n if p else x for x, n, p in zip(moved, dims, periods, strict=True))
            rank = rank_at.get(tuple(wrapped), PROC_NULL)
            if rank != PROC_NULL or boundary == "null":
                yield rank

    return Graph(
        sources=[list(get_neighbors(point, -1)) for point in rank_at],
        targets=[list(get_neighbors(point, 1)) for point in rank_at],
        options={"dims": dims, "periods": periods, "parent": parent, "ranks": math.prod(dims)},
    )


def make_cart(dims, periods):
    """Returns a grid for MPI_Cart_create on the whole job, which may be larger than the grid."""
    grid = make_stencil(dims, get_von_neumann_offsets(len(dims)), periods, boundary="null")
    return grid.with_targets_as_sources().with_options(create="cart", ranks=0)


def make_cart_sub(dims, periods, remain):
    def select_remaining(values):
        return tuple(itertools.compress(values, remain))

    subgrid = make_cart(select_remaining(dims), select_remaining(periods))
    lists_at = dict(zip(get_coordinates(select_remaining(dims)), subgrid.targets, strict=True))
    lists = [lists_at[select_remaining(point)] for point in get_coordinates(dims)]
    return Graph(lists, lists).with_options(
        create="cart_sub", dims=dims, periods=periods, remain=remain
    )


def make_general(graph):
    """Returns graph, which must be symmetric, for creation with MPI_Graph_create."""
    return graph.with_targets_as_sources().with_options(create="graph")


def make_halo(ranks):
    """Returns a periodic 9-point stencil on the most balanced 2-D grid for the rank count."""
    rows = max(n for n in range(1, math.isqrt(ranks) + 1) if ranks % n == 0)
    return make_stencil((ranks // rows, rows), get_moore_offsets(2))
