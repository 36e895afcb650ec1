"""Running the C drivers with buffers that other ranks can map, and reading their counters."""

import re
from collections import Counter

import mock_smsc
import sanitized

# Each block above 4 KiB is then read in place, even on shared cores.
LOWEST_THRESHOLD = {"coll_cartneigh_mapping_min": 1}
# The prefixes of the MPI_T variables.
NEIGHBOR, DENSE, EXCHANGE = "coll_cartneigh", "coll_nodeaware", "coll_nodeaware_exchange"


def select_provider(mpi, provider):
    """Returns mpi with the environment in which mpi/driver/allocator.h uses provider.

    That is none, alloc_mem, heap, mixed (all three) or smsc, which needs the plugin.
    """
    heap = {"LD_PRELOAD": mpi.prefix / "lib/libcartneigh_heap.so"}
    if provider == "smsc":
        return mock_smsc.add_component(mpi, {"TEST_ALLOCATOR": "malloc"})
    variables = {
        "none": {"TEST_ALLOCATOR": "malloc"},
        "alloc_mem": {"TEST_ALLOCATOR": "mpi"},
        "heap": {"TEST_ALLOCATOR": "malloc"} | heap,
        "mixed": {"TEST_ALLOCATOR": "mixed"} | heap,
    }
    return sanitized.Variant(mpi, variables[provider])


def get_bytes_by_rank(job, variable, prefix=""):
    """Returns each rank's increment of variable, in the cases named prefix or prefix/*."""
    job.require_cartneigh()
    totals = Counter()
    for name, rank, value in re.findall(rf"(?m)^counter (\S+) (\d+) {variable} (\d+)$", job.stdout):
        if not prefix or f"{name}/".startswith(f"{prefix}/"):
            totals[int(rank)] += int(value)
    return totals


def get_mapped_bytes(job, family, prefix=""):
    """As get_bytes_by_rank(), for the bytes that peers have accessed in place."""
    return get_bytes_by_rank(job, f"{family}_bytes_mapped", prefix)


def get_unmapped_bytes(job, family, prefix=""):
    return get_bytes_by_rank(job, f"{family}_bytes_unmapped", prefix)
