"""Buffers on a mock GPU, whose addresses fault when they are read or written as host memory."""

import re

import cases
import dense
import exchange
import graphs
import mpix
import pytest
import reports
import sanitized
from cases import LARGE, MEDIUM, MIXED, SMALL, TINY, VECTOR_OPS, make_case, make_case_per_algorithm
from hazards import select_pml
from launch import UNEVEN, Layout
from sanitized import FAULTS

# Which buffers each rank has on the device. "absent" selects accelerator/null.
ALL_RANKS = pytest.param(Layout((3,)), ["both"] * 3, id="all_ranks")
SOME_RANKS = pytest.param(
    UNEVEN, ["both", "absent", "changing", "send", "receive", "neither"], id="some_ranks"
)
UCX_LAYOUT = Layout((2, 1))
UCX_BUFFERS = ["both", "neither", "changing"]


def assert_device_traffic(job, buffers):
    """Each rank's device was read and written as its entry in buffers requires."""
    lines = re.findall(r"device of rank (\d+): read (\d+), written (\d+)", job.stderr)
    traffic = {int(rank): (int(read), int(written)) for rank, read, written in lines}
    for rank, mode in enumerate(buffers):
        bytes_read, bytes_written = traffic.get(rank, (0, 0))
        assert bytes_read or mode not in ("both", "changing", "send"), (rank, traffic)
        assert bool(bytes_written) == (mode in ("both", "changing", "receive")), (rank, traffic)


@pytest.fixture(scope="module")
def device_environment(plugin):
    object_directory = plugin.work_directory / "device"
    sources = [FAULTS / "accelerator.c", FAULTS / "device_buffers.c"]
    object_files = sanitized.compile_objects(
        object_directory, sources, sanitized.get_internal_flags(plugin)
    )
    library = sanitized.build(plugin).work_directory / "libdevice.so"
    sanitized.run_gcc("-shared", "-o", library, *object_files)
    return sanitized.expose_components(library, ["accelerator_mock"]) | {"LD_PRELOAD": library}


@pytest.fixture
def run_with_accelerator(plugin, device_environment, layout, buffers):
    """Calls a driver's run(), and asserts that the device was read and written."""

    def run_driver(driver, *arguments):
        build = sanitized.build(plugin)
        environment = device_environment | {"DEVICE_BUFFERS": ",".join(buffers)}
        mpi = sanitized.Variant(build, environment)
        groups = [(1, {"accelerator": "null" if mode == "absent" else "mock"}) for mode in buffers]
        job = driver(mpi, layout, *arguments, groups=groups)
        assert_device_traffic(job, buffers)
        return job

    return run_driver


@pytest.mark.parametrize(("layout", "buffers"), [ALL_RANKS, SOME_RANKS])
def test_neighbor_collectives(run_with_accelerator, layout):
    graph = graphs.make_irregular(layout.ranks)
    sizes = SMALL + MEDIUM + LARGE
    selected_cases = [
        *make_case_per_algorithm(
            layout, types="derived", sizes=MIXED, ops=("allgatherv", "alltoallw"), calls=9
        ),
        make_case("plain", graphs.make_halo(layout.ranks), sizes=sizes, hold=12),
        make_case("roomy", graph, receive="roomy", sizes=sizes, ops=VECTOR_OPS, types="derived"),
        # The unpatched point-to-point layer overruns the buffer when it truncates a long message.
        make_case("truncated", graph, receive="truncated", sizes=TINY + SMALL, ops=VECTOR_OPS),
        make_case("overlap", graph, overlap=True, ops="alltoallv"),
    ]
    job = run_with_accelerator(cases.run, selected_cases)
    reports.assert_route_used(job, "" if layout.spans_hosts else "plain", "shared-memory")


@pytest.mark.parametrize(("layout", "buffers"), [ALL_RANKS, SOME_RANKS])
def test_dense_collectives(run_with_accelerator):
    selected_cases = ["smoke", "in_place", "derived", "mixed_types", "user_ops/nonblocking"]
    job = run_with_accelerator(dense.run, [*selected_cases, "blocks/persistent", "large/blocking"])
    assert dense.get_total(job, "smoke", "messages")["shared"], job.command


@pytest.mark.parametrize(("layout", "buffers"), [SOME_RANKS])
def test_exchanges(run_with_accelerator):
    selected_cases = ["smoke", "sizes/persistent", "types/blocking", "random/nonblocking"]
    run_with_accelerator(exchange.run, [*selected_cases, "long_in_place/nonblocking"])


@pytest.mark.parametrize(("layout", "buffers"), [SOME_RANKS])
def test_mpix_collectives(run_with_accelerator):
    def run_mpix_program(mpi, layout, groups):
        program = mpix.compile_c(mpi, "mpix", *sorted(mpix.SOURCES.glob("mpix/*.c")))
        scenarios = ["small_blocks", "padded_type"]
        return mpi.mpirun(layout, [program, *scenarios], mca=dense.REPORT, groups=groups)

    job = run_with_accelerator(run_mpix_program)
    assert job.status == 0, job.describe()
    reports.assert_route_used(job, "small", "shared-memory")


@pytest.fixture
def run_with_ucx_device(plugin, module, memtype_cache):
    """Calls a driver's run() with no accelerator component and a mock UCX GPU module."""
    mca = select_pml(plugin, "ucx") | {"accelerator": "null"}
    soname = f"libuct_{module}.so.0"
    sources = [FAULTS / "ucx_device.c", FAULTS / "device_buffers.c"]
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{soname}", "-lucp", "-lucs"]
    environment = {
        "LD_PRELOAD": plugin.compile("mpicc", soname, *sources, *flags),
        "DEVICE_BUFFERS": ",".join(UCX_BUFFERS),
        "UCX_MEMTYPE_CACHE": memtype_cache,
    }

    def run_driver(driver, selected_cases):
        mpi = sanitized.Variant(plugin, environment)
        job = driver(mpi, UCX_LAYOUT, selected_cases, mode="threads", mca=mca)
        assert_device_traffic(job, UCX_BUFFERS)
        return job

    return run_driver


# Detection uses another system call for CUDA than for the other modules.
@pytest.mark.parametrize(("module", "memtype_cache"), [("cuda", "y"), ("cuda", "n"), ("rocm", "n")])
def test_ucx_device_neighbor_collectives(run_with_ucx_device):
    graph = graphs.make_irregular(UCX_LAYOUT.ranks)
    options = {"ops": VECTOR_OPS, "sizes": MIXED, "calls": 9}
    selected_cases = [
        make_case("complete", graphs.make_complete(UCX_LAYOUT.ranks), **options),
        make_case("merged", graph, algorithm="node_pairs", **options),
        make_case("self_edges", graphs.make_halo(UCX_LAYOUT.ranks), **options),
        make_case("threads", graph, scenario="threads", ops="alltoallv"),
    ]
    job = run_with_ucx_device(cases.run, selected_cases)
    reports.assert_routes(job, "merged/alltoallv", used=["merged"])
    # Rank 1 has host buffers, which must not be classified as device memory.
    ranks = re.findall(r'"complete/\S*" rank (\d+) .*GPU or deep type [1-9]', job.stderr)
    assert "0" in ranks
    assert "1" not in ranks


@pytest.mark.parametrize(("module", "memtype_cache"), [("cuda", "y")])
def test_ucx_device_dense_collectives(run_with_ucx_device):
    selected_cases = ["smoke", "in_place/blocking", "mixed_types/nonblocking", "large/blocking"]
    job = run_with_ucx_device(dense.run, selected_cases)
    assert dense.get_total(job, "smoke", "messages")["shared"], job.command
