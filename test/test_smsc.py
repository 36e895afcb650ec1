"""smsc/nodemem: which single copies it makes through a mapping, and which it passes on."""

import os
from collections import defaultdict

import mock_smsc
import pytest
import sanitized
from launch import SOURCES, Layout

PAIR = Layout((2,))
# Open MPI's UCX components crash in a second session.
OB1 = {"pml": "ob1", "osc": "^ucx"}
MAPPED, PASSED, NO_SINGLE_COPY = "mapped", "passed", "no single copy"


def classify_copies(byte_count, mapped_bytes, unmapped_bytes):
    names = {(byte_count, 0): MAPPED, (0, byte_count): PASSED, (0, 0): NO_SINGLE_COPY}
    counts = (mapped_bytes, unmapped_bytes)
    return names.get(counts, counts)


def run_steps(mpi, layout, *arguments, mca=None, **options):
    """Returns the job, and for each step how the ranks received its messages, in rank order."""
    program = mpi.compile("mpicc", "single_copy", SOURCES / "single_copy.c")
    job = mpi.mpirun(layout, [program, *arguments], mca=OB1 | (mca or {}), **options)
    assert job.status == 0, job.describe()
    job.require_cartneigh()
    steps = defaultdict(list)
    for step, _, *counts in sorted(map(str.split, job.stdout.splitlines())):
        steps[step].append(classify_copies(*map(int, counts)))
    return job, steps


def make_rank_wrapper(rank, command):
    """Returns a rank wrapper that runs the shell command before the program, in one rank."""
    return ["sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" != {rank} ] || {command}; exec "$@"', "sh"]


def test_ranks_with_and_without_the_heap(either):
    wrapper = make_rank_wrapper(1, f"export LD_PRELOAD={either.prefix}/lib/libcartneigh_heap.so")
    _, steps = run_steps(either, Layout((3,)), rank_wrapper=wrapper)
    assert steps["static"] == [PASSED] * 3
    assert steps["malloc"] == [PASSED, PASSED, MAPPED]
    assert steps["alloc_mem"] == [MAPPED] * 3
    # Which of the put and the get are single copies is up to the osc component.
    assert all(copies == MAPPED or copies[0] > 0 == copies[1] for copies in steps["window"])


def test_consecutive_sessions(either):
    _, steps = run_steps(either, PAIR, "sessions")
    assert steps["static"] == [PASSED] * 4
    assert steps["alloc_mem"] == [MAPPED] * 4


def test_spawned_job(plugin):
    _, steps = run_steps(plugin, PAIR, "spawn", mca={"btl": "self,sm,tcp"})
    # btl/sm does not connect different jobs.
    assert steps["both_jobs"] == [NO_SINGLE_COPY, MAPPED] * 2


@pytest.mark.parametrize("selection", ["nodemem", "^nodemem"])
def test_inactive_if_alone_or_excluded(plugin, selection):
    _, steps = run_steps(plugin, PAIR, mca={"smsc": selection})
    assert steps["static"] == steps["alloc_mem"] == [NO_SINGLE_COPY] * 2


def test_ranks_with_and_without_the_component(plugin):
    groups = [(2, {}), (1, {"smsc_nodemem_priority": -1})]
    _, steps = run_steps(plugin, Layout((3,)), groups=groups)
    assert steps["alloc_mem"][1:] == [MAPPED, NO_SINGLE_COPY]


def test_receiver_that_cannot_map(plugin):
    """The mapping layer maps no arena under a limit on address space."""
    _, steps = run_steps(
        plugin, Layout((3,)), rank_wrapper=make_rank_wrapper(1, "ulimit -v 8000000")
    )
    assert steps["alloc_mem"][:2] == [MAPPED, PASSED]


def test_peer_that_the_next_component_cannot_reach(plugin):
    """smsc/cma has no endpoint for a peer in another user namespace."""
    unshare = ["unshare", "--user", "--map-root-user"]
    _, steps = run_steps(plugin, PAIR, rank_wrapper=unshare)
    assert steps["static"] == steps["alloc_mem"] == [NO_SINGLE_COPY] * 2


def test_mapped_copies_need_no_cross_memory_attach(plugin):
    source = sanitized.FAULTS / "no_cma.c"
    library = plugin.compile("mpicc", "no_cma.so", "-shared", "-fPIC", source)
    job, steps = run_steps(plugin, PAIR, rank_wrapper=["env", f"LD_PRELOAD={library}"])
    assert steps["alloc_mem"] == [MAPPED] * 2
    # ob1 copies these twice after the failure.
    assert steps["static"] == [PASSED] * 2
    assert "refused a single copy" in job.stderr


def test_next_component_that_maps(plugin):
    job, steps = run_steps(mock_smsc.add_component(plugin), PAIR)
    # btl/sm then maps messages of up to 32 KiB itself.
    assert all(mapped == 0 < unmapped for mapped, unmapped in steps["static"])
    assert all(mapped > 0 == unmapped for mapped, unmapped in steps["alloc_mem"])
    totals = mock_smsc.get_totals(job)
    assert totals["maps"] > totals["snapshots"] > 0
    assert totals["copies"]


def test_next_component_that_registers(plugin):
    job, steps = run_steps(mock_smsc.add_component(plugin, {"MOCK_SMSC_REGISTRATION": 1}), PAIR)
    assert steps["static"] == [PASSED] * 2
    assert steps["alloc_mem"] == [MAPPED] * 2
    totals = mock_smsc.get_totals(job)
    assert totals["registrations"] > totals["copies"] > totals["maps"] == 0


def test_sender_writes_into_a_mapped_receive_buffer(plugin):
    variables = {"MOCK_SMSC_REGISTRATION": 1, "MOCK_SMSC_PUT_ONLY": 1}
    _, steps = run_steps(mock_smsc.add_component(plugin, variables), PAIR)
    assert steps["alloc_mem"] == [PASSED] * 2
    assert steps["into_alloc_mem"] == [MAPPED] * 2


def test_receive_buffer_in_device_memory(plugin):
    """ob1 attempts a single copy into it, and relies on the failure."""
    library = plugin.work_directory / "smsc_device" / "mca_accelerator_mock.so"
    library.parent.mkdir()
    flags = [*sanitized.get_internal_flags(plugin), *sanitized.get_link_flags(plugin)]
    sanitized.run_gcc("-shared", "-fPIC", "-o", library, sanitized.FAULTS / "accelerator.c", *flags)
    path = f"{library.parent}:{os.environ.get(mock_smsc.PATH_VARIABLE, 'SYSTEM_DEFAULT')}"
    mpi = sanitized.Variant(plugin, {mock_smsc.PATH_VARIABLE: path, "LD_PRELOAD": library})
    _, steps = run_steps(mpi, PAIR, mca={"accelerator": "mock"})
    assert steps["alloc_mem"] == [MAPPED] * 2
    assert steps["device"] == [PASSED] * 2
