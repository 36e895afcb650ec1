"""Slurm, launchers whose PMIx values are wrong or missing, and a container per rank."""

import re
import signal

import cases
import counters
import dense
import graphs
import pytest
import reports
from launch import INTERLEAVED, SOURCES, Layout, make_per_host_script, parametrize_layout
from sanitized import FAULTS
from slurm import SlurmInstallation

TWO_BY_TWO = Layout((2, 2))
ONE_HOST = Layout((4,))
LOG_FALLBACKS = {"coll_base_verbose": 20}

# PMIx keys.
HOSTNAME, NODEID, LOCAL_SIZE, LOCALITY = (
    "pmix.hname",
    "pmix.nodeid",
    "pmix.local.size",
    "pmix.locstr",
)
MODEX_KEYS = ("cartneigh.node_map", "cartneigh.process", "cartneigh.nodeaware_settings")

# Commands that each rank runs under.
USER_NAMESPACE = ["unshare", "--user", "--map-root-user"]
PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]
CONTAINERS = {
    "user": USER_NAMESPACE,
    "pid": PID_NAMESPACE,
    "user_and_pid": PID_NAMESPACE + USER_NAMESPACE,
    "pid_without_procfs": PID_NAMESPACE[:-1],
}
# The kernel denies CMA between the ranks of these tests.
NO_CMA = {"smsc": "^cma"}
TCP = {"btl": "self,tcp"}


def run_mixture(mpi, layout, **options):
    """Runs random neighbor and dense calls, and checks their results."""
    parameters = {"scenario": "mixture", "calls": 400, "hold": 12, "sizes": cases.MIXED}
    mixture = cases.make_case("mixture", graphs.make_complete(layout.ranks), **parameters)
    return cases.run(mpi, layout, [mixture], **options)


def get_node_counts(job):
    return {
        report.nodes for report in dense.get_all_reports(job) if report.name.startswith("mixture")
    }


def count_shared_memory_transfers(job):
    """Returns the neighbor blocks and the dense messages that went through shared memory."""
    blocks = reports.sum_field(reports.get_all_reports(job), "blocks")
    return blocks["shared-memory"], dense.get_total(job, "mixture", "messages")["shared"]


def assert_nodes_share_memory(job, layout):
    dense.assert_served(job, "mixture")
    assert get_node_counts(job) == {len(layout.slots)}, job.command
    assert all(count_shared_memory_transfers(job)), job.command
    # A peer on another node that is misclassified as local has an inaccessible segment.
    # It counts in nearly all of the 292 calls; a local peer that lags, only until it maps the link.
    counts = [int(count) for count in re.findall(r"no shared memory (\d+)", job.stderr)]
    assert max(counts, default=0) < 100, job.command


def preload_library(mpi, name):
    """Returns the command that a rank runs under to preload faults/NAME.c."""
    library = mpi.compile("mpicc", f"{name}.so", "-shared", "-fPIC", FAULTS / f"{name}.c")
    return ["env", f"LD_PRELOAD={library}"]


def inject_faults(mpi, *rules):
    """Returns the command that a rank runs under; faults/pmix_lookups.c defines the rules."""
    return [*preload_library(mpi, "pmix_lookups"), f"LOOKUP_FAULTS={' '.join(rules)}"]


def list_files_after_job(layout, directory="/dev/shm"):
    """Returns a wrapper of mpirun that prints the named segments that remain on any host."""
    script = make_per_host_script(
        layout, f"find {directory} -name 'nodemem.*' -printf 'leaked %p\\n'"
    )
    return ["sh", "-c", f'"$@"; status=$?; {script} && echo listed; exit $status', "sh"]


def assert_named_files_removed(job):
    assert "nodemem: creating a named file" in job.stderr, job.command
    assert "listed" in job.stdout.splitlines(), job.describe()
    assert "leaked" not in job.stdout, job.stdout


@pytest.mark.each_value_once
@parametrize_layout(Layout((2, 2, 2)), Layout((3, 3), interleaved=True))
def test_srun(either, layout):
    assert_nodes_share_memory(run_mixture(SlurmInstallation(either), layout), layout)


@pytest.mark.parametrize(
    "rules",
    [
        pytest.param([f"*:{NODEID}:own_value"], id="own_node_id_for_all_ranks"),
        pytest.param([f"1:{NODEID}:fail", f"1:{HOSTNAME}:fail"], id="both_fail_on_rank_1"),
        pytest.param([f"0:{HOSTNAME}:fail"], id="host_names_fail_on_rank_0"),
        pytest.param([f"0:{HOSTNAME}:own_value"], id="equal_host_names"),
    ],
)
def test_nodes_are_found_despite_launcher_faults(custom, rules):
    job = run_mixture(custom, INTERLEAVED, rank_wrapper=inject_faults(custom, *rules))
    assert_nodes_share_memory(job, INTERLEAVED)


def test_dense_calls_without_host_names_and_node_ids(custom):
    rank_wrapper = inject_faults(custom, f"0:{HOSTNAME}:fail", f"0:{NODEID}:fail")
    # The reductions go to Open MPI's own components.
    mca = LOG_FALLBACKS | dense.STOCK_WORKAROUND
    job = dense.launch(custom, TWO_BY_TWO, ["smoke"], rank_wrapper=rank_wrapper, mca=mca)
    assert {report.nodes for report in dense.get_all_reports(job)} == {TWO_BY_TWO.ranks}
    dense.assert_served(job, "smoke", dense.DATA_MOVEMENTS)
    assert "the nodes are unknown" in job.stderr


def test_neighbor_calls_without_host_names_and_with_equal_node_ids(custom):
    rank_wrapper = inject_faults(custom, f"0:{HOSTNAME}:fail", f"0:{NODEID}:own_value")
    complete = cases.make_case(
        "complete", graphs.make_complete(TWO_BY_TWO.ranks), ops=cases.VECTOR_OPS
    )
    job = cases.run(custom, TWO_BY_TWO, [complete], rank_wrapper=rank_wrapper, mca=LOG_FALLBACKS)
    reports.assert_routes(job, unused=["shared-memory"])
    assert "the nodes are unknown" in job.stderr


def test_locality_lookup_fails_on_one_rank(custom):
    """8 ranks on 2 sockets reduce over a tree, which must be identical on all ranks."""
    layout = Layout((8,))
    # The first rule does not apply to a rank's own locality.
    rank_wrapper = inject_faults(custom, f"3:{LOCALITY}:fail", f"*:{LOCALITY}:two_sockets")
    job = run_mixture(custom, layout, rank_wrapper=rank_wrapper)
    assert f"injected {LOCALITY}:fail" in job.stderr
    assert_nodes_share_memory(job, layout)


@pytest.mark.parametrize("key", MODEX_KEYS)
def test_transient_modex_failure_is_retried(custom, key):
    job = run_mixture(custom, TWO_BY_TWO, rank_wrapper=inject_faults(custom, f"3:{key}:fail_twice"))
    assert job.stderr.count(f"injected {key}") == 2
    assert_nodes_share_memory(job, TWO_BY_TWO)


@pytest.mark.parametrize("key", MODEX_KEYS)
def test_permanent_modex_failure_aborts_the_job(custom, key):
    program = custom.compile("mpicc", "counters", SOURCES / "counters.c")
    job = custom.mpirun(
        ONE_HOST, [program, 5, 8], rank_wrapper=inject_faults(custom, f"3:{key}:fail")
    )
    job.require_cartneigh()
    assert job.status == 1, job.describe()
    assert re.search(rf"Key +: {key}\n.*\n +Calling rank +: 3\n", job.stderr), job.describe()


@pytest.mark.parametrize("collect_data", [0, 1])
def test_asynchronous_modex(custom, collect_data):
    mca = {"pmix_base_async_modex": 1, "pmix_base_collect_data": collect_data}
    assert_nodes_share_memory(run_mixture(custom, TWO_BY_TWO, mca=mca), TWO_BY_TWO)


@pytest.mark.parametrize(
    ("excluded", "component", "counter"),
    [
        ("nodeaware", "cartneigh", "blocks_shared_memory"),
        ("cartneigh", "nodeaware", "messages"),
    ],
)
def test_either_component_publishes_the_node_map(either, excluded, component, counter):
    job = counters.launch(either, TWO_BY_TWO, mca={"coll": f"^{excluded}"})
    assert counter in counters.get_totals(job, component)
    assert "fallbacks_unknown_nodes" not in counters.get_totals(job, component)


def test_equal_pids_on_two_hosts_reported_as_one_node(custom):
    """The peer's PID and descriptor name the rank's own segment, which it must not map."""
    layout = Layout((1, 1))
    # Real hosts also have equal namespace IDs.
    faults = inject_faults(custom, f"*:{LOCAL_SIZE}:2", "*:cartneigh.process:own_value")
    set_next_pid = 'echo 999 >/proc/sys/kernel/ns_last_pid; "$@"; exit'
    rank_wrapper = ["sh", "-c", set_next_pid, "sh", *faults]
    job = run_mixture(custom, layout, rank_wrapper=rank_wrapper, mca=LOG_FALLBACKS | TCP)
    assert get_node_counts(job) == {1}
    assert count_shared_memory_transfers(job) == (0, 0)
    paths = re.findall(r"nodemem: the token check failed for /proc/(\d+)/fd", job.stderr)
    assert len(paths) == 2 and len(set(paths)) == 1, job.describe()


@pytest.mark.parametrize(
    ("layout", "container"),
    [((ONE_HOST, TWO_BY_TWO)[index % 2], name) for index, name in enumerate(CONTAINERS)],
    ids=str,
)
def test_container_per_rank(custom, layout, container):
    options = {"rank_wrapper": CONTAINERS[container], "wrapper": list_files_after_job(layout)}
    # btl/sm crashes if two ranks of a node have the same PID.
    mca = LOG_FALLBACKS | NO_CMA | (TCP if "pid" in container else {})
    job = run_mixture(custom, layout, mca=mca, **options)
    assert_nodes_share_memory(job, layout)
    assert_named_files_removed(job)


def test_ranks_that_are_not_dumpable(custom):
    # CAP_SYS_PTRACE would override the flag.
    rank_wrapper = [
        "setpriv",
        "--bounding-set=-sys_ptrace",
        *preload_library(custom, "not_dumpable"),
    ]
    options = {"rank_wrapper": rank_wrapper, "wrapper": list_files_after_job(ONE_HOST)}
    job = run_mixture(custom, ONE_HOST, mca=LOG_FALLBACKS | NO_CMA, **options)
    assert_nodes_share_memory(job, ONE_HOST)
    assert_named_files_removed(job)


def test_containers_use_the_backing_directory_of_btl_sm(custom, tmp_path):
    mount_private_shm = 'mount -t tmpfs shm /dev/shm && exec "$@"'
    rank_wrapper = [*USER_NAMESPACE, "--mount", "sh", "-c", mount_private_shm, "sh"]
    mca = LOG_FALLBACKS | NO_CMA | {"btl_sm_backing_directory": tmp_path}
    wrapper = list_files_after_job(ONE_HOST, tmp_path)
    job = run_mixture(custom, ONE_HOST, mca=mca, rank_wrapper=rank_wrapper, wrapper=wrapper)
    assert_nodes_share_memory(job, ONE_HOST)
    assert_named_files_removed(job)


@pytest.mark.parametrize(
    ("mount_options", "failed_operation"),
    [("size=256k", "reserving pages"), ("nr_inodes=1", "open"), ("ro", None)],
)
def test_containers_with_a_full_or_read_only_dev_shm(custom, mount_options, failed_operation):
    script = f'mount -t tmpfs -o {mount_options} shm /dev/shm && exec "$@"'
    mca = LOG_FALLBACKS | NO_CMA | TCP
    wrapper = ["sh", "-c", script, "sh"]
    job = run_mixture(custom, ONE_HOST, mca=mca, rank_wrapper=USER_NAMESPACE, wrapper=wrapper)
    if failed_operation:
        assert re.search(rf"nodemem: {failed_operation} failed for /dev/shm.*No space", job.stderr)
    else:
        # The files are in the job's session directory.
        assert_nodes_share_memory(job, ONE_HOST)


@pytest.mark.parametrize("family", ["neighbor", "dense"])
def test_killed_job_in_containers_leaves_no_file(custom, family):
    """After dense calls the last peer to attach has removed a file; otherwise the launcher does."""
    sources = [SOURCES / name for name in ("killed.c", "driver/case.c", "driver/usage.c")]
    program = custom.compile("mpicc", "killed", *sources)
    mca = LOG_FALLBACKS | NO_CMA | ({"coll": "^nodeaware"} if family == "neighbor" else {})
    options = {"rank_wrapper": USER_NAMESPACE, "wrapper": list_files_after_job(ONE_HOST)}
    job = custom.mpirun(ONE_HOST, [program, family, "blocking"], mca=mca, **options)
    assert job.status == 128 + signal.SIGKILL, job.describe()
    job.require_cartneigh()
    assert_named_files_removed(job)
