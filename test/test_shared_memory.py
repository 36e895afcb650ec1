"""Neighbor and dense collectives on hosts with a restricted /dev/shm or separate namespaces."""

import dense
import graphs
import pytest
import reports
from cases import MIXED, make_case, run
from launch import Layout, make_per_host_script, parametrize_layout

ONE_HOST = Layout((4,))
UNEVEN = Layout((3, 1))
# Open MPI's own shared-memory transport fails in all of these configurations.
TCP = {"btl": "self,tcp"}

# The mounts of a test host are private.
DEV_SHM = {
    "64k": "mount -t tmpfs -o size=64k shm /dev/shm",
    "1m": "mount -t tmpfs -o size=1m shm /dev/shm",
    "full": "mount -t tmpfs -o size=1m shm /dev/shm && fallocate -l 1MiB /dev/shm/filler",
    "read_only": "mount -t tmpfs -o ro shm /dev/shm",
    "missing": 'cd "$(mktemp -d)" && for name in null zero random urandom; '
    "do touch $name && mount --bind /dev/$name $name || exit; done && mount --rbind . /dev",
}


def count_shared_memory_transfers(mpi, layout, **mpirun_options):
    """Returns the counts of neighbor blocks and dense messages that went through shared memory."""
    options = {"scenario": "mixture", "calls": 400, "hold": 12, "sizes": MIXED}
    mixture = make_case("mixture", graphs.make_complete(layout.ranks), **options)
    job = run(mpi, layout, [mixture], mca=TCP, **mpirun_options)
    dense.assert_served(job, "mixture")
    blocks = reports.sum_field(reports.get_all_reports(job), "blocks")
    return blocks["shared-memory"], dense.get_total(job, "mixture", "messages")["shared"]


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize("state", DEV_SHM)
def test_shared_memory_is_independent_of_dev_shm(custom, layout, state):
    wrapper = ["sh", "-c", make_per_host_script(layout, DEV_SHM[state]) + ' && exec "$@"', "sh"]
    assert all(count_shared_memory_transfers(custom, layout, wrapper=wrapper))


@parametrize_layout(UNEVEN)
def test_rank_with_its_own_pid_namespace_and_dev_shm(custom, layout):
    """Rank 1 and the other ranks cannot open each other's segments."""
    isolate = """unshare -pf --mount-proc sh -c 'mount -t tmpfs shm /dev/shm && exec "$@"' sh"""
    isolate_rank_1 = f'test "$OMPI_COMM_WORLD_RANK" != 1 || set -- {isolate} "$@"; exec "$@"'
    blocks, messages = count_shared_memory_transfers(
        custom, layout, rank_wrapper=["sh", "-c", isolate_rank_1, "sh"]
    )
    assert blocks, "the other two ranks still share rings"
    assert not messages, "either all ranks of a node have a control block, or none"
