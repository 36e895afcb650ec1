"""Neighbor algorithm selection in running jobs. test/plan/selection.c tests its decisions."""

import re
from collections import Counter

import graphs
import pytest
import reports
from cases import EXPENSIVE_MESSAGES, LARGE, REQUEST_FORMS, TINY, make_case, run
from launch import Layout

TWO_BY_TWO = Layout((2, 2))
TWO_BY_FOUR = Layout((4, 4))
CONSTANT = {"sizes": (8, 8), "ops": "alltoall"}


def get_calls(job, name):
    """Returns the calls by algorithm of the only communicator under name, equal on all ranks."""
    (lines,) = reports.group_by_communicator(job, name).values()
    assert all(line.calls == lines[0].calls for line in lines), lines
    return lines[0].calls


def get_line(job, name):
    return re.search(f'cartneigh: "{name}/.*', job.stderr)[0]


@pytest.mark.parametrize("form", REQUEST_FORMS)
def test_computing_forwarders_are_avoided(custom, form):
    case = make_case("late", graphs.make_complete(4), forms=form, habit="compute", **CONSTANT)
    job = run(custom, TWO_BY_TWO, [case | {"calls": 24}])
    assert get_calls(job, "late") == Counter(stencil=6, peer=18)
    assert "the stall behind forwarders chose peer" in get_line(job, "late")


def test_alternatives_are_measured(custom):
    graph = graphs.make_complete(4)
    cases = [
        make_case(form, graph, forms=form, calls=3000, hold=3000, **CONSTANT)
        for form in ("blocking", "persistent")
    ]
    job = run(custom, TWO_BY_TWO, cases)
    for case in cases:
        assert get_calls(job, case["name"]).total() == 3000
        assert re.search(
            r"measurement chose .*measured per call: \w+ [\d.]+ us, \w+ [\d.]+ us",
            get_line(job, case["name"]),
        )


def test_communicator_is_freed_at_every_step_of_a_round(custom):
    """A stray message would reach the next communicator, which has the same context ID."""
    options = {"habit": "free_communicator", "forms": "nonblocking", **CONSTANT}
    graph = graphs.make_complete(8)
    cases = [make_case(f"calls{count}", graph, calls=count, **options) for count in range(20, 32)]
    job = run(custom, TWO_BY_FOUR, cases)
    for case in cases:
        assert "chose" in get_line(job, case["name"])


def test_algorithm_follows_alternating_sizes(custom):
    options = {"sizes": [TINY, LARGE] * 2, "phase": 36, "calls": 144, "ops": "alltoall"}
    case = make_case("phases", graphs.make_complete(4), forms="blocking", **options)
    calls = get_calls(run(custom, TWO_BY_TWO, [case]), "phases")
    assert calls["node_pairs"] + calls["node_stencil"] > 50
    assert calls["peer"] + calls["direct"] > 50


def test_short_lived_graphs_postpone_planning(custom):
    lifetimes = {"first": 8, "second": 8, "long": 70, "last": 8}
    cases = [
        make_case(name, graphs.make_complete(8), forms="blocking", calls=count, **CONSTANT)
        for name, count in lifetimes.items()
    ]
    job = run(custom, TWO_BY_FOUR, cases)
    merged_calls = {name: get_calls(job, name)["node_pairs"] for name in lifetimes}
    assert merged_calls == {"first": 2, "second": 0, "long": 6, "last": 2}


def test_single_candidate_and_forced_algorithm_need_no_round(custom):
    options = {"forms": "blocking", "calls": 100, **CONSTANT}
    cases = [
        make_case("ring", graphs.make_ring(4), **options),
        make_case("forced", graphs.make_complete(4), algorithm="direct", **options),
    ]
    job = run(custom, Layout((1,) * 4), cases, mca={"coll_base_verbose": 40})
    assert get_calls(job, "ring") == Counter(peer=100)
    assert get_calls(job, "forced") == Counter(direct=100)
    assert "neighbor calls with tag set" in job.stderr
    assert not re.search(r"neighbor call \d+ with tag set", job.stderr)


def test_later_requests_select_without_a_barrier(custom):
    """The tree has two levels, so a round that is spread over calls takes four."""
    options = {"forms": "persistent", "phase": 20, "calls": 40, **CONSTANT}
    case = make_case("requests", graphs.make_complete(8), **options)
    job = run(custom, TWO_BY_FOUR, [case], mca=EXPENSIVE_MESSAGES)
    assert get_calls(job, "requests")["node_pairs"] == (20 - 6) + (20 - 6 - 4)


def test_grown_bundles_bypass_the_forwarders_before_the_next_round(custom):
    options = {"sizes": [(8, 8), (12_000, 12_000)], "phase": 9, "calls": 12, "ops": "alltoall"}
    case = make_case("grown", graphs.make_complete(4), forms="blocking", **options)
    job = run(custom, TWO_BY_TWO, [case])
    assert get_calls(job, "grown")["node_pairs"] == 6
    assert "; 6 blocks were too large to merge" in get_line(job, "grown")
