"""Running the cases of mpi/hazards."""

import pytest
from launch import SOURCES

REPORT = {"coll_cartneigh_report": 2}
NO_SHARED_MEMORY = {"coll_cartneigh_shared_memory": 0}

# By default, Open MPI selects UCX or OFI only where it finds RDMA hardware.
PMLS = {
    "ob1": {"pml": "ob1"},
    "ucx": {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"},
    "cm": {"pml": "cm", "mtl": "ofi", "mtl_ofi_provider_include": "tcp;ofi_rxm", "btl": "self"},
}
OFI_20_BITS = {"mtl_ofi_tag_mode": "ofi_tag_2"}
COMPONENTS = {"ob1": "pml: ob1", "ucx": "pml: ucx", "cm": "mtl: ofi"}


def select_pml(mpi, name):
    """Returns the MCA parameters that force the PML name. Skips the test if it was not built."""
    if f"MCA {COMPONENTS[name]}" not in mpi.ompi_info:
        pytest.skip(f"this Open MPI has no {COMPONENTS[name]}; it needs libucx-dev, libfabric-dev")
    return PMLS[name]


def run(mpi, layout, cases, mca=None, **mpirun_options):
    """Runs the cases in one job, with the report on, and checks that all pass."""
    program = mpi.compile("mpicc", "hazards", "-pthread", *sorted(SOURCES.glob("hazards/*.c")))
    job = mpi.mpirun(layout, [program, *cases], mca=REPORT | (mca or {}), **mpirun_options)
    assert job.status == 0, job.describe()
    assert job.stdout.split("\n")[:-1] == [f"passed {case}" for case in cases], job.describe()
    return job
