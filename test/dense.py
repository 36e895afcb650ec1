"""Running the cases of mpi/dense and mpi/exchange, and reading the report of coll/nodeaware."""

import re
from collections import Counter
from dataclasses import dataclass

import pytest
from launch import INTERLEAVED, SOURCES, UNEVEN, Layout
from reports import parse_counters, sum_field

SEVEN_RANKS = Layout((7,))
TWO_BY_TWO = Layout((2, 2))
SHARED_HOSTS = (Layout((2,)), Layout((3,)), SEVEN_RANKS, UNEVEN, INTERLEAVED, TWO_BY_TWO)
RANK_PER_HOST = tuple(Layout((1,) * hosts) for hosts in (5, 6, 7))

REPORT = {"coll_cartneigh_report": 2}
SHARED_MEMORY_PARAMETER = "coll_cartneigh_shared_memory"
STOCK_WORKAROUND = {
    # libnbc's chain algorithm overruns its scratch buffer if a type's true lower bound is not 0.
    "coll_libnbc_ireduce_algorithm": "binomial",
    # han's allgather is wrong for some derived types, and han can hang during an MPI_Comm_idup.
    "coll_han_priority": -1,
}

REDUCTIONS = frozenset({"allreduce", "reduce", "reduce_scatter", "scan", "exscan"})
DATA_MOVEMENTS = frozenset({"bcast", "allgatherv"})
ALL_OPERATIONS = REDUCTIONS | DATA_MOVEMENTS
# Each operation, and the report's name for it.
REPORTED_AS = {name: name for name in ALL_OPERATIONS} | {
    "allgather": "allgatherv",
    "reduce_scatter_block": "reduce_scatter",
}
# The operations that a case calls in each form, by report name. The default is ALL_OPERATIONS.
OPERATIONS_BY_CASE = {
    "long_sums": {"allreduce"},
    "roots": {"bcast", "reduce"},
    "run_ahead": {"bcast", "reduce"},
    "opposite_waits": {"bcast", "reduce"},
    "blocks": {"allgatherv", "reduce_scatter"},
    "scans": {"scan", "exscan"},
    "user_ops": REDUCTIONS,
    "bits": REDUCTIONS,
    "descending_reductions": REDUCTIONS,
    "bottom": DATA_MOVEMENTS | {"allreduce"},
    "mixed_types": DATA_MOVEMENTS,
    "descending": DATA_MOVEMENTS,
    "run_ahead_memory": {"bcast", "reduce"},
    "barrier": {"barrier"},
    "barrier_traffic": {"barrier"},
    "barrier_delivery": {"barrier"},
    "sparse_exchange": {"barrier"},
    "many_requests": {"allreduce"},
    "many_live": {"allreduce"},
}

LINE = re.compile(
    r'nodeaware: "(?P<name>[^"]*)" rank \d+ of \d+: (?P<nodes>\d+) nodes?; '
    r"calls: (?P<calls>[^;]*); "
    r"messages: shared-memory (?P<shared>\d+), point-to-point in the node (?P<in_node>\d+), "
    r"between nodes (?P<between>\d+) \(\d+ bytes?\); plans: \d+; algorithms:(?P<algorithms>[^;]*)"
    r"(?:; exchanges: (?P<exchanges>[^;]*); their algorithms: (?P<exchange_algorithms>[^;]*); "
    r"blocks: (?P<exchange_blocks>[^;]*); between nodes: (?P<exchange_messages>\d+) messages?)?"
)


@dataclass
class Report:
    """The report line of one rank for one communicator."""

    name: str
    nodes: int
    calls: Counter
    messages: Counter
    algorithms: Counter
    exchanges: Counter
    exchange_algorithms: Counter
    exchange_blocks: Counter
    exchange_messages: Counter


def parse(line):
    match = LINE.search(line)
    assert match, f"malformed report: {line}"
    return Report(
        name=match["name"],
        nodes=int(match["nodes"]),
        calls=parse_counters(match["calls"]),
        messages=Counter({key: int(match[key]) for key in ("shared", "in_node", "between")}),
        algorithms=parse_counters(match["algorithms"]),
        exchanges=parse_counters(match["exchanges"] or ""),
        exchange_algorithms=parse_counters(match["exchange_algorithms"] or ""),
        exchange_blocks=parse_counters(match["exchange_blocks"] or ""),
        exchange_messages=Counter(between=int(match["exchange_messages"] or 0)),
    )


def get_all_reports(job):
    job.require_cartneigh()
    return [parse(line) for line in job.stderr.splitlines() if 'nodeaware: "' in line]


def get_total(job, prefix, field):
    """Returns the sum of field over the communicators named prefix or prefix/*."""
    matching = [
        report for report in get_all_reports(job) if f"{report.name}/".startswith(f"{prefix}/")
    ]
    assert matching, f"nodeaware reports nothing about {prefix!r} in\n{job.command}"
    return sum_field(matching, field)


def assert_served(job, prefix, operations=ALL_OPERATIONS):
    """Asserts that nodeaware ran each of operations under prefix, and sent messages for them."""
    calls = get_total(job, prefix, "calls")
    assert operations <= set(calls), f"{prefix} has only {calls}\n{job.command}"
    assert get_total(job, prefix, "messages"), f"{prefix} has no messages\n{job.command}"


def get_case_events(job):
    """Maps each CASE/FORM to its last event: started, passed or failed."""
    events = re.findall(r"^(started|passed|failed) (\S+)$", job.stdout, re.M)
    return {name: event for event, name in events}


def launch(mpi, layout, cases, *, mode="world", mca=None, **mpirun_options):
    """Runs the cases, each CASE or CASE/FORM, in one job and checks that all pass."""
    shared_modules = ("allocator", "case", "mapping_counters", "sync", "types", "usage")
    shared_sources = [SOURCES / "driver" / f"{name}.c" for name in shared_modules]
    sources = [
        *sorted([*SOURCES.glob("dense/*.c"), *SOURCES.glob("exchange/*.c")]),
        *shared_sources,
    ]
    program = mpi.compile("mpicc", "dense", "-pthread", *sources)
    mca = REPORT | (STOCK_WORKAROUND if mpi.stock else {}) | (mca or {})
    job = mpi.mpirun(layout, [program, mode, *cases], mca=mca, **mpirun_options)

    unsuccessful = {
        name: event for name, event in get_case_events(job).items() if event != "passed"
    }
    succeeded = job.status == 0 and get_case_events(job) and not unsuccessful
    assert succeeded, f"{unsuccessful}\n{job.describe()}"
    return job


def assert_all_served(job):
    for name in get_case_events(job):
        assert_served(job, name, OPERATIONS_BY_CASE.get(name.split("/")[0], ALL_OPERATIONS))


def run(mpi, layout, cases, **launch_options):
    """Like launch(), and asserts that nodeaware ran the calls of every case in every form."""
    job = launch(mpi, layout, cases, **launch_options)
    assert_all_served(job)
    return job


def run_mismatch(mpi, layout, mca):
    """Runs mpi/mismatch.c, and asserts that nodeaware ran its calls."""
    names = ("mismatch.c", "driver/allocator.c", "driver/case.c", "driver/mapping_counters.c")
    program = mpi.compile("mpicc", "mismatch", *(SOURCES / name for name in names))
    job = mpi.mpirun(layout, [program], mca=REPORT | mca)
    assert job.status == 0, job.describe()
    assert_served(job, "MPI_COMM_WORLD", {"bcast", "allgatherv"})
    return job


def compile_fortran(mpi, source):
    """Returns the program of source, which uses mpi_f08. Skips the test if that is missing."""
    if "Fort use mpi_f08: yes" not in mpi.ompi_info:
        pytest.skip("Open MPI was built without the Fortran module mpi_f08")
    return mpi.compile("mpifort", source.stem, source)


def run_language_program(mpi, program):
    """Runs a Fortran or Python program on two hosts, and asserts that each rank prints "passed"."""
    layout = Layout((3, 1))
    job = mpi.mpirun(layout, program, mca=REPORT)
    assert job.status == 0, job.describe()
    assert job.stdout.count("passed") == layout.ranks
    return job
