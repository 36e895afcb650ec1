"""Träff and Hunold, "Cartesian Collective Communication", 2019: message combining, section 3."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure.cluster import COPY_BYTE_COST, Cluster

type Offset = tuple[int, ...]


@dataclass(frozen=True)
class Box:
    """The neighborhood of section 4.1.1, with its parameters d, n and f, on a periodic grid."""

    dimension_count: int
    width: int
    first: int = -1

    def list_offsets(self) -> list[Offset]:
        coordinates = range(self.first, self.first + self.width)
        return list(itertools.product(coordinates, repeat=self.dimension_count))

    def choose_grid(self, rank_count: int) -> tuple[int, ...]:
        """Return the most even grid, with descending dimensions."""
        return min(_list_grids(rank_count, self.dimension_count, rank_count), key=sum)


def _list_grids(rank_count: int, dimension_count: int, limit: int) -> Iterator[tuple[int, ...]]:
    if dimension_count == 0 and rank_count == 1:
        yield ()
    for size in range(1, min(limit, rank_count) + 1 if dimension_count else 0):
        if rank_count % size == 0:
            for rest in _list_grids(rank_count // size, dimension_count - 1, size):
                yield size, *rest


def build_schedule(offsets: Sequence[Offset], is_allgather: bool) -> dict[int, dict[int, int]]:
    """Return the number of blocks by dimension, in the order of the phases, and by distance."""
    dimensions = list(range(len(offsets[0])))
    if is_allgather:
        dimensions.sort(key=lambda k: len({offset[k] for offset in offsets}))
    schedule: dict[int, dict[int, int]] = {}
    for k in dimensions:
        schedule[k] = {}
        # In an allgather, paths with a common prefix carry one block: the tree of algorithm 2.
        paths = [tuple(offset[j] for j in schedule) for offset in offsets]
        for *_, distance in sorted(set(paths) if is_allgather else paths):
            if distance != 0:
                schedule[k][distance] = schedule[k].get(distance, 0) + 1
    return schedule


def write_trace(cluster: Cluster, box: Box, is_allgather: bool, size: int, trace: Path) -> None:
    """Write listing 5 for blocks of size bytes. MPI packs and unpacks its derived datatypes."""
    grid, nodes = box.choose_grid(cluster.layout.ranks), cluster.node_of_rank
    actions_by_rank: list[list[str]] = [[] for _ in nodes]
    for k, rounds in build_schedule(box.list_offsets(), is_allgather).items():
        stride = math.prod(grid[k + 1 :])
        for rank, actions in enumerate(actions_by_rank):
            coordinate, unpack_time = rank // stride % grid[k], 0.0
            for distance, block_count in rounds.items():
                source = rank + ((coordinate - distance) % grid[k] - coordinate) * stride
                target = rank + ((coordinate + distance) % grid[k] - coordinate) * stride
                # The cost of a message inside a node includes both copies.
                copy_time = block_count * size * COPY_BYTE_COST
                unpack_time += copy_time * (nodes[source] != nodes[rank])
                actions += [
                    f"irecv {source} 0 {block_count * size}",
                    f"compute {copy_time * (nodes[target] != nodes[rank])}",
                    f"isend {target} 0 {block_count * size}",
                ]
            actions += ["waitall", f"compute {unpack_time}"]
    cluster.write_trace(actions_by_rank, trace)
