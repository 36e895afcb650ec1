"""The links that all neighbor calls between two processes share; see mpi/links.c."""

import counters
import pytest
from hazards import select_pml
from launch import SOURCES, Layout
from sanitized import FAULTS

PAIR = Layout((2,))
EDGE_COUNT = 2
# Larger than a link's data buffer, and below coll_cartneigh_single_copy_min.
LONG_BLOCK = 400_000


@pytest.fixture
def run_scenario(custom, tmp_path):
    program = custom.compile("mpicc", "links", SOURCES / "links.c")

    def run_scenario(scenario, block_bytes, layout=PAIR, **options):
        job = custom.mpirun(layout, [program, tmp_path, scenario, block_bytes], **options)
        assert job.status == 0, job.describe()
        job.require_cartneigh()
        return job

    return run_scenario


@pytest.mark.parametrize(
    ("block_bytes", "is_pulled"), [(4, False), (1000, False), (10_000, True), (LONG_BLOCK, True)]
)
def test_target_completes_all_calls_while_the_source_is_outside_mpi(
    run_scenario, block_bytes, is_pulled
):
    totals = counters.get_totals(run_scenario("absent_source", block_bytes))
    assert ("bytes_pulled" in totals) == is_pulled
    assert set(totals) - {"bytes_pulled", "bytes_unexpected"} == {"blocks_shared_memory"}


def test_source_that_polls_rarely_lets_the_target_pull(run_scenario):
    assert counters.get_totals(run_scenario("slow_source", LONG_BLOCK))["bytes_pulled"] > LONG_BLOCK


def test_no_pull_across_pid_namespaces(custom, run_scenario):
    """The ranks have equal PIDs and addresses, so a pull would succeed and read the wrong data."""
    container = ["setarch", "--addr-no-randomize", "unshare", "--pid", "--fork", "--mount-proc"]
    mca = select_pml(custom, "ucx") | {"btl": "self,tcp"}
    job = run_scenario(
        "slow_source", LONG_BLOCK, mca=mca, rank_wrapper=["env", "UCX_TLS=tcp,self", *container]
    )
    totals = counters.get_totals(job)
    assert totals["blocks_shared_memory"] and "bytes_pulled" not in totals


def test_denied_pull_continues_with_chunks(custom, run_scenario):
    no_cma_library = custom.compile("mpicc", "no_cma.so", "-shared", "-fPIC", FAULTS / "no_cma.c")
    job = run_scenario(
        "slow_source", LONG_BLOCK, rank_wrapper=["env", f"LD_PRELOAD={no_cma_library}"]
    )
    assert "refused a single copy" in job.stderr
    assert counters.get_totals(job) == {"blocks_shared_memory": 4 * EDGE_COUNT}


@pytest.mark.parametrize("block_bytes", [4, 500])
def test_source_runs_hundreds_of_calls_ahead(run_scenario, block_bytes):
    totals = counters.get_totals(run_scenario("absent_target", block_bytes))
    assert totals == {"blocks_shared_memory": 500 * EDGE_COUNT}


@pytest.mark.parametrize("block_bytes", [1500, 3_000_000])
def test_unexpected_records_take_bounded_memory(run_scenario, block_bytes):
    mca = {"coll_cartneigh_single_copy_min": "1g"}
    totals = counters.get_totals(run_scenario("busy_target", block_bytes, mca=mca))
    assert totals["bytes_unexpected"] > 500_000


def test_new_queues_use_shared_memory_at_once_and_keep_none(run_scenario):
    job = run_scenario("many_graphs", 5000, mca={"coll_cartneigh_shared_memory": "1m"})
    assert counters.get_totals(job)["blocks_shared_memory"] == 1000 * 3 * EDGE_COUNT


def test_idle_data_buffer_returns_to_a_full_segment(run_scenario):
    """The segment has space for one buffer of 256 KiB, and for no second one of any size."""
    mca = {"coll_cartneigh_shared_memory": 278_000, "coll": "^nodeaware"}
    job = run_scenario("changing_targets", 100_000, Layout((3,)), mca=mca)
    assert counters.get_totals(job) == {"blocks_shared_memory": 6 * EDGE_COUNT}


def test_message_for_a_freed_communicator_is_discarded(run_scenario):
    assert counters.get_totals(run_scenario("omitted_call", 4))["bytes_unexpected"] > 0
