"""Jocksch et al., "An optimisation of allreduce communication in message-passing systems", 2021.

A node's ranks reduce into one shared buffer (section 4), and each serves a port of the cyclic
shifts between nodes. The factors and ports are those with the least estimated time (section 3).
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure.cluster import COPY_BYTE_COST, LATENCY, LINK_BYTE_COST, NODE_OVERHEAD, Cluster

MAX_PORTS = 12


@dataclass(frozen=True)
class Step:
    """One step of the cyclic shift in a group of group_size nodes, which are stride apart."""

    group_size: int
    stride: int
    volumes: dict[int, float]  # by distance in the group, as a fraction of the vector
    reduces: bool


def _list_ports(group_size: int, held_count: int = 1) -> Iterator[tuple[int, ...]]:
    """Yield each sequence of port counts that completes an allgather."""
    if held_count >= group_size:
        yield ()
    for port_count in range(1, min(MAX_PORTS, (group_size - 1) // held_count) + 1):
        for rest in _list_ports(group_size, held_count * (port_count + 1)):
            yield port_count, *rest


def _list_distances(ports: Sequence[int]) -> list[range]:
    """Return the distances of each step. The first is also the number of lines held before it."""
    held_counts = [math.prod(count + 1 for count in ports[:s]) for s in range(len(ports) + 1)]
    return [range(held, end, held) for held, end in itertools.pairwise(held_counts)]


def build_scattered_steps(group_size: int, ports: Sequence[int]) -> list[Step]:
    """Return phases I and III, where ports are those of the allgather (section 2.2)."""
    volumes = [
        {d: min(distances.step, group_size - d) / group_size for d in distances}
        for distances in _list_distances(ports)
    ]
    scatter = [Step(group_size, 1, {-d: v for d, v in step.items()}, True) for step in volumes]
    return [*reversed(scatter), *(Step(group_size, 1, step, False) for step in volumes)]


def build_prefix_steps(group_size: int, ports: Sequence[int], stride: int = 1) -> list[Step]:
    """Return phase II on 1 / stride of the vector, with only the needed lines (section 2.1)."""
    steps: list[Step] = []
    needed_lines = {group_size}  # line n is the sum over n nodes
    for distances in reversed(_list_distances(ports)):
        carried = {
            d: {min(line - d, distances.step) for line in needed_lines if line > d}
            for d in distances
        }
        volumes = {d: len(lines) / stride for d, lines in carried.items()}
        steps.insert(0, Step(group_size, stride, volumes, True))
        needed_lines = {min(line, distances.step) for line in needed_lines}.union(*carried.values())
    return steps


def _estimate_barrier_time(node_size: int) -> float:
    return 2 * NODE_OVERHEAD * math.ceil(math.log2(node_size))


def _select_steps(cluster: Cluster, size: int) -> list[Step]:
    node_count, node_size = cluster.layout.hosts, cluster.layout.ranks_per_host[0]

    def estimate_time(steps: Sequence[Step]) -> float:
        return sum(
            LATENCY
            + 2 * cluster.overhead * math.ceil(len(step.volumes) / node_size)
            + (1 + step.reduces) * _estimate_barrier_time(node_size)
            + sum(step.volumes.values())
            * size
            * (LINK_BYTE_COST + step.reduces * COPY_BYTE_COST / node_size)
            for step in steps
        )

    candidates = []
    for factor in (factor for factor in range(1, node_count + 1) if node_count % factor == 0):
        cofactor = node_count // factor
        outer = [build_scattered_steps(factor, ports) for ports in _list_ports(factor)]
        inner = [build_prefix_steps(cofactor, ports, factor) for ports in _list_ports(cofactor)]
        steps = min(outer, key=estimate_time)
        middle = len(steps) // 2
        candidates.append(steps[:middle] + min(inner, key=estimate_time) + steps[middle:])
    return min(candidates, key=estimate_time)


def _list_actions(rank: int, node_size: int, steps: Sequence[Step], size: int) -> list[str]:
    node, local_rank = divmod(rank, node_size)
    barrier = []  # by dissemination
    for distance in (1 << level for level in range((node_size - 1).bit_length())):
        source, target = (
            rank - local_rank + (local_rank + sign * distance) % node_size for sign in (-1, 1)
        )
        barrier += [f"irecv {source} 0 0", f"isend {target} 0 0", "waitall"]
    copy_time = size * COPY_BYTE_COST * (node_size > 1)
    # A long vector is reduced in one pass with a barrier per rank, a short one in two passes.
    if copy_time > (node_size - 2) * _estimate_barrier_time(node_size):
        actions = [f"compute {copy_time / node_size}", *barrier] * node_size
    else:
        actions = [f"compute {copy_time}", *barrier] * 2
    for step in steps:
        digit = node // step.stride % step.group_size
        for distance, volume in list(step.volumes.items())[local_rank::node_size]:
            for opcode, shift in ("irecv", distance), ("isend", -distance):
                peer_node = node + ((digit + shift) % step.group_size - digit) * step.stride
                peer = peer_node * node_size + local_rank
                actions.append(f"{opcode} {peer} 0 {math.ceil(volume * size)}")
        actions += ["waitall", *barrier]
        if step.reduces:
            reduce_time = sum(step.volumes.values()) * size * COPY_BYTE_COST / node_size
            actions += [f"compute {reduce_time}", *barrier]
    return [*actions, f"compute {copy_time}"]


def write_trace(cluster: Cluster, size: int, trace: Path) -> None:
    """Write an allreduce of size bytes. All nodes must have the same number of ranks."""
    steps, node_size = _select_steps(cluster, size), cluster.layout.ranks_per_host[0]
    ranks = range(cluster.layout.ranks)
    cluster.write_trace([_list_actions(rank, node_size, steps, size) for rank in ranks], trace)
