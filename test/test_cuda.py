"""Buffers on a real NVIDIA GPU, which all ranks share. test_devices.py uses a mock GPU."""

import ctypes
import shutil
import subprocess

import dense
import pytest
import reports
from cases import FORMS, OPERATIONS
from hazards import select_pml
from launch import SOURCES, UNEVEN, Layout
from sanitized import Variant

MIXED_BUFFERS = ["both", "neither", "changing", "send", "receive", "both"]
# Which buffers each rank has on the device.
JOBS = {
    "pair": (Layout((2,)), ["both"] * 2),
    "all_ranks": (Layout((4,)), ["both"] * 4),
    "send": (Layout((3,)), ["send"] * 3),
    "receive": (Layout((3,)), ["receive"] * 3),
    "some_ranks": (Layout((6,)), MIXED_BUFFERS),
    "all_ranks_on_hosts": (UNEVEN, ["both"] * 6),
    "some_ranks_on_hosts": (UNEVEN, MIXED_BUFFERS),
}


@pytest.fixture(scope="module")
def program(custom):
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        pytest.skip("needs an NVIDIA GPU: there is no libcuda.so.1")
    if status != 0:
        pytest.skip(f"needs an NVIDIA GPU: cuInit returned error {status}")
    sources = [SOURCES / "cuda.c", SOURCES / "dense" / "operations.c"]
    return custom.compile("mpicc", "cuda", *sources, "-ldl")


def assert_all_calls_handled(job, layout):
    assert job.status == 0, job.describe()
    for form in FORMS:
        for name, reported_name in dense.REPORTED_AS.items():
            dense.assert_served(job, f"dense/{name}/{form}", {reported_name})
        for name in OPERATIONS:
            (lines,) = reports.group_by_communicator(job, f"neighbor/{name}/{form}").values()
            assert sum(bool(line.calls) for line in lines) == layout.ranks, job.command
    if layout.spans_hosts:
        assert dense.get_total(job, "dense", "messages")["between"], job.command


@pytest.mark.parametrize("mode", ["wrapped", "bare"])
@pytest.mark.parametrize(("layout", "buffers"), JOBS.values(), ids=JOBS)
def test_collectives(custom, program, layout, buffers, mode):
    """By default coll/cuda wraps three blocking reductions, and passes host copies on."""
    if "mca:accelerator:cuda:" not in custom.run_tool("ompi_info", "--parsable"):
        pytest.skip("needs an Open MPI that is configured --with-cuda")
    mca = dense.REPORT | ({"coll": "^cuda"} if mode == "bare" else {})
    job = custom.mpirun(layout, [program, mode, *buffers], mca=mca)
    assert_all_calls_handled(job, layout)


@pytest.mark.parametrize(
    "variables",
    [{}, {"UCX_MEMTYPE_CACHE": "n"}, {"ALLOCATE_BEFORE_INIT": 1}],
    ids=["default", "no_memtype_cache", "allocated_before_init"],
)
@pytest.mark.parametrize("job_name", ["pair", "some_ranks", "some_ranks_on_hosts"])
def test_collectives_without_accelerator_component(custom, program, job_name, variables):
    """Only UCX recognizes the device memory."""
    if not shutil.which("ucx_info") or "cuda_copy" not in subprocess.getoutput("ucx_info -d"):
        pytest.skip("needs a UCX with CUDA support, and its ucx_info on PATH")
    layout, buffers = JOBS[job_name]
    mca = dense.REPORT | select_pml(custom, "ucx") | {"accelerator": "null", "coll": "^cuda"}
    job = Variant(custom, variables).mpirun(layout, [program, "ucx", *buffers], mca=mca)
    assert_all_calls_handled(job, layout)
