"""The dense collectives with every kind of argument, on every layout and algorithm."""

import re

import pytest
from cases import FORMS
from dense import (
    RANK_PER_HOST,
    SEVEN_RANKS,
    SHARED_HOSTS,
    SHARED_MEMORY_PARAMETER,
    TWO_BY_TWO,
    assert_all_served,
    get_all_reports,
    get_total,
    launch,
    run,
)
from launch import INTERLEAVED, UNEVEN, Layout, parametrize_layout

ARGUMENTS = ("counts", "roots", "in_place", "blocks", "user_ops", "derived", "bottom")
# For tests of a forced parameter, which affects only how a vector is partitioned and reduced.
SHORT_CASES = (
    "smoke",
    "long_sums",
    "user_ops/blocking",
    "derived/nonblocking",
    "blocks/persistent",
)


@parametrize_layout(*SHARED_HOSTS, *RANK_PER_HOST[:2], full=RANK_PER_HOST[2:])
def test_arguments(custom, layout):
    job = run(custom, layout, ARGUMENTS)
    nodes = {report.nodes for report in get_all_reports(job) if report.name.startswith("counts/")}
    assert nodes == {len(layout.slots)}
    for form in FORMS:
        messages = get_total(job, f"counts/{form}", "messages")
        assert bool(messages["shared"]) == (max(layout.slots) > 1), (form, messages)
        assert bool(messages["between"]) == layout.spans_hosts, (form, messages)


def test_one_rank_uses_the_fallback_component(custom):
    job = launch(custom, Layout((1,)), [*ARGUMENTS, "predefined", "mixed_types", "in_flight"])
    assert not get_all_reports(job)


@parametrize_layout(Layout((2,)), SEVEN_RANKS, INTERLEAVED, RANK_PER_HOST[0])
def test_predefined_ops_and_types(custom, layout):
    run(custom, layout, ["predefined"])


@parametrize_layout(Layout((3,)), UNEVEN)
def test_more_sizes_than_the_plan_cache_holds(custom, layout):
    run(custom, layout, ["many_sizes"])


@parametrize_layout(Layout((2,)), SEVEN_RANKS, INTERLEAVED, TWO_BY_TWO, RANK_PER_HOST[0])
def test_large_vectors(custom, layout):
    run(custom, layout, ["large"])


@parametrize_layout(RANK_PER_HOST[0])
def test_long_blocks_are_forwarded_one_by_one(custom, layout):
    run(custom, layout, ["large/blocking", "large/persistent"], mca={"coll_nodeaware_ports": 1})


@parametrize_layout(Layout((3,)), INTERLEAVED)
def test_types_that_break_stock(custom, layout):
    run(custom, layout, ["mixed_types", "descending", "descending_reductions"])


@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_more_than_2_gib(custom, layout):
    run(custom, layout, ["huge"])


@pytest.mark.parametrize("algorithm", ["short", "medium", "long"])
@pytest.mark.parametrize(
    ("layout", "ports"),
    [(INTERLEAVED, 2), (Layout((2, 1, 2, 1)), 0), (RANK_PER_HOST[1], 1), (RANK_PER_HOST[2], 3)],
    ids=str,
)
def test_algorithms_between_nodes(custom, layout, ports, algorithm):
    mca = {"coll_nodeaware_algorithm": algorithm, "coll_nodeaware_ports": ports}
    job = run(custom, layout, SHORT_CASES, mca=mca)
    nodes = len(layout.slots)
    if algorithm != "medium" or any(nodes % factor == 0 for factor in range(2, nodes)):
        for form in FORMS:
            assert get_total(job, f"long_sums/{form}", "algorithms")[algorithm], job.command


@parametrize_layout(Layout((2, 1, 1)))
def test_partial_reduce_scatter_in_one_group(custom, layout):
    """On 3 nodes no other schedule is `medium`. Only the sums of integers may take it."""
    mca = {"coll_nodeaware_algorithm": "medium", "coll_nodeaware_ports": 1}
    job = run(custom, layout, ["long_sums", "bits"], mca=mca)
    for form in FORMS:
        algorithms = get_total(job, f"long_sums/{form}", "algorithms")
        assert 0 < algorithms["medium"] < algorithms.total(), job.command


def run_on_dedicated_cores(mpi, layout, cases):
    """All ranks plan for dedicated cores if rank 0 does not yield."""
    script = '[ "$PMIX_RANK" != 0 ] || export OMPI_MCA_mpi_yield_when_idle=0; exec "$@"'
    return run(mpi, layout, cases, rank_wrapper=["sh", "-c", script, "sh"])


@parametrize_layout(Layout((2, 3, 2, 2)))
def test_two_ranks_of_each_node_serve_its_ports(custom, layout):
    job = run_on_dedicated_cores(custom, layout, ["barrier/blocking", "long_sums"])
    reports = [report for report in get_all_reports(job) if report.name == "barrier/blocking"]
    # A port rank sends in every barrier. The case's few other calls involve the remaining rank too.
    assert sum(report.messages["between"] >= report.calls["barrier"] for report in reports) == 2 * 4


@parametrize_layout(Layout((2, 1, 2, 1)))
def test_scans_with_recursive_doubling(custom, layout):
    job = run_on_dedicated_cores(custom, layout, ["scans"])
    for form in FORMS:
        # The 4 nodes exchange 3 + 2 messages per call, and a chain would have 3.
        calls = get_total(job, f"scans/{form}", "calls").total() // layout.ranks
        assert get_total(job, f"scans/{form}", "messages")["between"] == 5 * calls


@pytest.mark.each_value_once
@parametrize_layout(SEVEN_RANKS, Layout((4, 3), interleaved=True))
@pytest.mark.parametrize(
    "values",
    [("slices", 0, "1k"), ("ring", 0, "1k"), ("ring", 3, 0), ("slices", 2, "1k"), ("auto", 3, 0)],
    ids=lambda values: "-".join(map(str, values)),
)
def test_intranode_stages(custom, layout, values):
    settings = dict(zip(("in_node", "fan", "chunk"), values, strict=True))
    run(custom, layout, SHORT_CASES, mca={f"coll_nodeaware_{k}": v for k, v in settings.items()})


@pytest.mark.parametrize(
    ("layout", "mca"),
    [
        (SEVEN_RANKS, {}),
        (UNEVEN, {}),
        (INTERLEAVED, {"coll_nodeaware_chunk": "4k", "coll_nodeaware_fan": 2}),
        (RANK_PER_HOST[0], {}),
    ],
    ids=lambda value: ("forced" if value else "default") if isinstance(value, dict) else str(value),
)
def test_results_are_bitwise_identical_across_forms_and_shared_memory_sizes(custom, layout, mca):
    memory_settings = (
        [{}, {SHARED_MEMORY_PARAMETER: 0}, {SHARED_MEMORY_PARAMETER: "64k"}]
        if max(layout.slots) > 1
        else [{}]
    )
    jobs = [launch(custom, layout, ["bits"], mca=mca | memory) for memory in memory_settings]
    for job in jobs:
        assert_all_served(job)
    checksums = [dict(re.findall(r"^bits (\w+) (\w+)$", job.stdout, re.M)) for job in jobs]
    assert checksums == [dict.fromkeys(FORMS, checksums[0]["blocking"])] * len(jobs), (
        memory_settings
    )
