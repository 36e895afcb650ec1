"""Driver queries, and bytes copied between host and device, on the mock GPU."""

import os
from typing import NamedTuple

import dense
import pytest
import sanitized
from launch import SOURCES, Layout, parametrize_layout
from sanitized import FAULTS

NEIGHBOR_OPERATIONS = [
    f"neighbor_{name}"
    for name in (
        "allgather",
        "allgatherv",
        "alltoall",
        "alltoallv",
        "alltoallw",
        "subarrays",
        "bottom",
    )
]
# Stock supports no other reduction on device memory.
REDUCTIONS = ["allreduce", "allreduce_in_place", "reduce", "reduce_scatter_block"]
# Their large calls pass device addresses to the PML, which on the mock copies through the host.
DEVICE_PATH_OPERATIONS = ["bcast", "allgather"]
OPERATIONS = [*NEIGHBOR_OPERATIONS, *REDUCTIONS, *DEVICE_PATH_OPERATIONS]
STOCK = {"coll": "^cartneigh,nodeaware", "topo": "^cartneigh"}
OURS = dense.REPORT | {"coll": "^cuda,accelerator"}
PATH_VARIABLE = "OMPI_MCA_mca_base_component_path"


class Counters(NamedTuple):
    query_count: int
    bytes_to_host: int
    bytes_to_device: int
    bytes_within_device: int


@pytest.fixture(scope="module")
def library(plugin):
    directory = plugin.work_directory / "device_traffic"
    directory.mkdir()
    library = directory / "libmock.so"
    # Stock needs this component for reductions. It uses only the accelerator framework.
    wrapper = "accelerator" if plugin.major_version >= 6 else "cuda"
    wrapper_sources = sorted(plugin.prefix.glob(f"src/openmpi/ompi/mca/coll/{wrapper}/*.c"))
    flags = [*sanitized.get_internal_flags(plugin), *sanitized.get_link_flags(plugin)]
    sources = [FAULTS / "accelerator.c", *wrapper_sources]
    sanitized.run_gcc("-shared", "-fPIC", "-o", library, *sources, *flags)
    sanitized.expose_components(library, ["accelerator_mock", f"coll_{wrapper}"])
    return library


@pytest.fixture(scope="module")
def mpi(plugin, library):
    component_path = f"{library.parent}:{os.environ.get(PATH_VARIABLE, 'SYSTEM_DEFAULT')}"
    return sanitized.Variant(plugin, {PATH_VARIABLE: component_path})


@pytest.fixture(scope="module")
def run(plugin, mpi, library):
    """Runs mpi/device_traffic.c, and maps (operation, kind, size, rank) to its Counters."""
    program = plugin.compile("mpicc", "traffic", SOURCES / "device_traffic.c", library)

    def run_program(layout, mode, operations, mca):
        groups = [(layout.ranks, {"accelerator": "mock"})]
        job = mpi.mpirun(layout, [program, mode, *operations], mca=mca, groups=groups)
        assert job.status == 0, job.describe()
        for prefix in "cartneigh: ", "nodeaware: ":
            assert (prefix in job.stderr) == (mca is not STOCK), job.describe()
        return {
            (*words[:3], int(words[3])): Counters(*map(int, words[4:]))
            for words in map(str.split, job.stdout.splitlines())
        }

    return run_program


@parametrize_layout(Layout((4,)))
def test_one_query_per_buffer(run, layout):
    """Small calls on one host post no PML request, which would add queries of its own."""
    counters = run(layout, "count", OPERATIONS, OURS)
    for operation in OPERATIONS:
        # Each noncontiguous device block needs a convertor, which queries again.
        for kind in ["host"] if operation == "neighbor_subarrays" else ["host", "device"]:
            for rank in range(layout.ranks):
                has_one_buffer = operation in ("allreduce_in_place", "bcast") or (
                    operation == "reduce" and rank > 0
                )
                key = (operation, kind, "small", rank)
                assert counters[key].query_count == (1 if has_one_buffer else 2), key


@parametrize_layout(Layout((2,)), Layout((2, 2)))
def test_no_more_host_device_bytes_than_stock(run, layout):
    stock = run(layout, "count", OPERATIONS, STOCK)
    ours = run(layout, "count", OPERATIONS, OURS)
    assert len(ours) == len(stock) == 3 * len(OPERATIONS) * layout.ranks
    for key, counters in ours.items():
        assert bool(counters.bytes_to_host + counters.bytes_to_device) == ("device" in key), key
        assert counters.bytes_to_device <= stock[key].bytes_to_device, key
        if key[0] not in DEVICE_PATH_OPERATIONS or "small" in key:
            assert counters.bytes_to_host <= stock[key].bytes_to_host, key
    # Which ranks forward depends on the tree, so compare the totals.
    for operation in DEVICE_PATH_OPERATIONS:
        keys = [(operation, "device", "large", rank) for rank in range(layout.ranks)]
        sent_bytes = sum(ours[key].bytes_to_host for key in keys)
        assert sent_bytes <= sum(stock[key].bytes_to_host for key in keys), operation
        # Staging would read each block once, not once per message.
        assert sent_bytes == sum(ours[key].bytes_to_device for key in keys), operation


@parametrize_layout(Layout((5,)), Layout((2, 1, 3)))
def test_device_path_with_mixed_ranks(plugin, mpi, layout):
    sources = [SOURCES / "device_path.c", SOURCES / "dense" / "operations.c"]
    program = plugin.compile("mpicc", "device_path", *sources)
    groups = [(layout.ranks, {"accelerator": "mock"})]
    # The large calls that do not take the device path then have several chunks.
    mca = {"coll_nodeaware_chunk": "16k", "coll": "^accelerator"}
    job = mpi.mpirun(layout, [program], mca=mca, groups=groups)
    assert job.status == 0, job.describe()
    expected_count = job.stdout.split()[0]
    assert int(expected_count) > 0
    assert job.stdout.split() == [expected_count] * 2 * layout.ranks


@parametrize_layout(Layout((3,)), Layout((2, 2)))
def test_memory_changes_kind_between_calls(run, layout):
    """The program checks each result, and faults if device memory is accessed as host memory."""
    run(layout, "change", OPERATIONS, OURS)
