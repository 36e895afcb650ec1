"""A rank that is killed inside a collective."""

import re
import signal

import dense
import pytest
from cases import FORMS
from launch import SOURCES, TIMEOUT, Layout, make_per_host_script, parametrize_layout

LAYOUTS = (Layout((4,)), Layout((2, 2)))
FAMILIES = ("neighbor", "dense")
MPI_ERR_UNKNOWN = 14
ULFM_TIMEOUT = 20
ULFM_ATTEMPT_COUNT = 3


def run_killed_job(mpi, layout, *arguments, **mpirun_options):
    sources = [SOURCES / name for name in ("killed.c", "driver/case.c", "driver/usage.c")]
    program = mpi.compile("mpicc", "killed", *sources)
    return mpi.mpirun(layout, [program, *arguments], mca=dense.REPORT, **mpirun_options)


@pytest.mark.parametrize(
    ("layout", "family", "form"),
    [(LAYOUTS[(i + j) % 2], FAMILIES[i], form) for i in (0, 1) for j, form in enumerate(FORMS)],
    ids=str,
)
def test_job_terminates_and_leaks_no_shared_memory(custom, layout, family, form):
    # Test hosts have a /dev/shm and a /proc of their own.
    list_leaks = make_per_host_script(layout, "find /dev/shm -mindepth 1")
    list_leaks += "; grep -s memfd:nodemem /proc/[0-9]*/maps"
    wrapper = ["sh", "-c", f'"$@"; status=$?; echo remains; {list_leaks}; exit $status', "sh"]
    job = run_killed_job(custom, layout, family, form, wrapper=wrapper)
    # btl/tcp may abort the job first. After a hang, the status would be that of mpirun's timeout.
    assert job.status in (128 + signal.SIGKILL, MPI_ERR_UNKNOWN), job.describe()
    job.require_cartneigh()
    assert int(re.search(r"^segments (\d+)$", job.stdout, re.M)[1]) > 1, job.command
    leaked = job.stdout.partition("remains\n")[2].splitlines()
    assert not [line for line in leaked if "/sm_segment." not in line], (
        "only btl/sm may leave files"
    )


@parametrize_layout(*LAYOUTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_ulfm_job_uses_the_stock_components_and_continues(custom, layout, family):
    if "MCA coll: ftagree" not in custom.ompi_info:
        pytest.skip("this Open MPI was built without fault tolerance")
    options = {"options": ["--with-ft", "ulfm"], "timeout": min(ULFM_TIMEOUT, TIMEOUT)}
    # Open MPI's recovery hangs in rare runs. An attempt is repeated only if it has timed out
    # without having used our components.
    for _ in range(ULFM_ATTEMPT_COUNT):
        job = run_killed_job(custom, layout, family, "blocking", "survive", **options)
        lines = job.stdout.splitlines()
        assert "segments 0" in lines, job.describe()
        assert not re.search("cartneigh: |nodeaware: ", job.stderr)
        if "time limit for job execution" not in job.stderr:
            break
    assert "3 ranks went on" in lines, job.describe()
