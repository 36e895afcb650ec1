"""Running the cases of mpi/exchange, which are part of the program of mpi/dense."""

import dense

PREFIX = "exchange_"
ALGORITHMS = ("peer", "node_pairs", "bruck", "leader_groups")
ALLTOALLS = frozenset({"alltoall", "alltoallv", "alltoallw"})
ROOTED = frozenset({"gather", "gatherv", "scatter", "scatterv"})
OPERATIONS = ALLTOALLS | ROOTED
# The operations that a case calls in each form. The default is OPERATIONS. Of an empty set, the
# form or the seed selects some.
OPERATIONS_BY_CASE = {
    "patterns": {"alltoallv", "alltoallw", "gatherv", "scatterv"},
    "aliased": {"alltoall"},
    "ring": {"alltoallv"},
    "roots": ROOTED,
    "root_eviction": ROOTED,
    "many_targets": {"alltoallv", "alltoallw", "scatter", "scatterv"},
    "long_in_place": ALLTOALLS,
    "roots_in_flight": set(),
    "run_ahead": set(),
}


def launch(mpi, layout, cases, **launch_options):
    """As dense.launch(), for the names of cases without PREFIX."""
    return dense.launch(mpi, layout, [PREFIX + case for case in cases], **launch_options)


def get_total(job, case, field):
    """As dense.get_total(), for CASE or CASE/FORM without PREFIX."""
    return dense.get_total(job, PREFIX + case, field)


def run(mpi, layout, cases, **launch_options):
    """Like launch(), and asserts that nodeaware ran the exchanges of every case in every form."""
    job = launch(mpi, layout, cases, **launch_options)
    for name in dense.get_case_events(job):
        calls = dense.get_total(job, name, "exchanges")
        expected = OPERATIONS_BY_CASE.get(name.removeprefix(PREFIX).split("/")[0], OPERATIONS)
        assert calls and expected <= set(calls), f"{name} has only {calls}\n{job.command}"
    return job
