"""Cases for the C driver in mpi/driver, whose case.c lists the options."""

import re
import tempfile

import graphs
import reports
from launch import SOURCES
from planning import ALGORITHM_CONDITIONS

# Ranges of block sizes in bytes, as min, max, min, max. Repeating a range raises its weight.
TINY = (1, 64)
SMALL = (0, 0, 1, 8, 1, 64, 65, 600)
MEDIUM = (1000, 9000)
LARGE = (70_000, 140_000)
HUGE = (1_000_000, 3_000_000)
MIXED = SMALL * 2 + MEDIUM * 3 + LARGE

# For assertions on the automatic selection in REQUEST_FORMS. There it takes preemptions for
# computation, and stops forwarding unless that saves more time. 1 ms per message ensures that.
EXPENSIVE_MESSAGES = {"coll_cartneigh_network_message_cost": 1_000_000_000}

FORMS = ("blocking", "nonblocking", "persistent")
REQUEST_FORMS = FORMS[1:]
OPERATIONS = ("allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw")
REGULAR = ("allgather", "alltoall")
IRREGULAR = ("allgatherv", "alltoallv", "alltoallw")
# One allgather and one alltoall, for cases that do not test the operation's arguments.
VECTOR_OPS = ("allgatherv", "alltoallv")

ALGORITHMS = tuple(ALGORITHM_CONDITIONS)
DENSE_GRAPH_ALGORITHMS = ("bruck", "leader_groups")

# The modules of mpi/dense and mpi/exchange that run and check a call.
CALL_MODULES = {
    "dense": ("buffer", "call", "check", "elements", "family", "operations", "reductions", "spec"),
    "exchange": ("call", "family", "operations", "side", "spec"),
}


def encode_option(value):
    """Encodes value for the driver: a list as 1,2 and a list of lists as 1,2/3."""
    if not isinstance(value, list | tuple):
        return str(int(value) if isinstance(value, bool) else value)
    nested = any(isinstance(item, list | tuple) for item in value)
    return ("/" if nested else ",").join(map(encode_option, value))


def make_case(name, graph, **options):
    defaults = {"name": name, "sizes": SMALL}
    return defaults | graph.options | options | {"in": graph.sources, "out": graph.targets}


def get_applicable_algorithms(layout):
    """Returns the names of the neighbor algorithms that can run on layout, however sparse."""
    if not layout.spans_hosts:
        return ("peer", "stencil")
    shared_hosts = max(layout.slots) > 1
    return tuple(
        name
        for name, conditions in ALGORITHM_CONDITIONS.items()
        if name not in DENSE_GRAPH_ALGORITHMS and (shared_hosts or "SHARED_NODES" not in conditions)
    )


def make_case_per_algorithm(layout, **options):
    """Returns a case for automatic selection, and one per algorithm on a graph it applies to."""
    dense = (
        graphs.make_complete(layout.ranks).get_edges()
        + graphs.make_irregular(layout.ranks).get_edges()[::3]
    )
    suitable = {
        "stencil": graphs.make_halo(layout.ranks),
        "node_stencil": graphs.make_halo(layout.ranks),
        "friends": graphs.make_from_edges(layout.ranks, dense).shuffled(),
    }
    result = [make_case("default", graphs.make_irregular(layout.ranks), **options)]
    for seed, name in enumerate(get_applicable_algorithms(layout), 1):
        graph = suitable.get(name) or graphs.make_irregular(layout.ranks, seed)
        result.append(make_case(name, graph, algorithm=name, **options))
    return result


def launch(mpi, layout, cases, *, mode="world", mca=None, **mpirun_options):
    """Runs cases in one job and asserts that each passes."""
    shared_sources = [
        SOURCES / directory / f"{name}.c"
        for directory, names in CALL_MODULES.items()
        for name in names
    ]
    sources = [*sorted(SOURCES.glob("driver/*.c")), *shared_sources]
    driver = mpi.compile("mpicc", "driver", "-pthread", *sources)
    with tempfile.NamedTemporaryFile(
        "w", suffix=".cases", dir=mpi.work_directory, delete=False
    ) as file:
        for options in cases:
            print(*(f"{key}={encode_option(value)}" for key, value in options.items()), file=file)
    mca = {"coll_cartneigh_report": 2} | (mca or {})
    job = mpi.mpirun(layout, [driver, file.name, mode], mca=mca, **mpirun_options)

    last_event = {name: event for event, name in re.findall(r"^(\w+) (\S+)$", job.stdout, re.M)}
    outcomes = {options["name"]: last_event.get(options["name"], "not run") for options in cases}
    assert len(outcomes) == len(cases), "two cases have one name"
    unsuccessful = {name: outcome for name, outcome in outcomes.items() if outcome != "passed"}
    succeeded = job.status == 0 and not unsuccessful
    assert succeeded, f"{unsuccessful}\n{job.describe()}"
    return job


def run(mpi, layout, cases, **launch_options):
    """Like launch(), and asserts that cartneigh ran the calls, with any forced algorithm."""
    job = launch(mpi, layout, cases, **launch_options)
    for options in cases:
        name = options["name"]
        lines = [
            line for group in reports.group_by_communicator(job, name).values() for line in group
        ]
        assert reports.sum_field(lines, "calls"), f"cartneigh made no call in {name}\n{job.command}"
        forced = options.get("request_algorithm") or options.get("algorithm")
        if forced:
            reports.assert_algorithm(job, forced.lower(), name)
    return job
