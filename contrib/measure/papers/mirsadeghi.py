"""Mirsadeghi et al., "Exploiting Common Neighborhoods to Optimize MPI Neighborhood Collectives"."""

from pathlib import Path

from measure.cluster import COPY_BYTE_COST, build_program, run_filter


def write_trace(direct_trace: Path, size: int, trace: Path) -> None:
    """Write the allgather of blocks of size bytes, on the graph of the sends in direct_trace."""
    command = [build_program("common_neighborhoods"), str(size), str(COPY_BYTE_COST)]
    run_filter(command, direct_trace, trace)
