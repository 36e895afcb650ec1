"""Selection, MCA parameters, info keys and the report."""

import re

import graphs
import pytest
import reports
from cases import (
    ALGORITHMS,
    MEDIUM,
    SMALL,
    TINY,
    VECTOR_OPS,
    get_applicable_algorithms,
    launch,
    make_case,
    run,
)
from launch import ONE_HOST, UNEVEN, Layout, parametrize_layout

PARAMETERS = (
    "priority",
    "report",
    "algorithm",
    "merge_limit",
    "shared_memory",
    "single_copy_min",
    "friend_threshold",
    "cache_bypass",
)
PAIR = Layout((2,))
SHORT_CASE = make_case("quick", graphs.make_complete(2), ops="alltoall", sizes=TINY)


def assert_message(job, *words):
    """Asserts that the job's output, excluding report lines, contains all of words."""
    job.require_cartneigh()
    lines = (job.stdout + job.stderr).splitlines()
    text = "\n".join(line for line in lines if not reports.LINE.search(line))
    assert all(word in text for word in words), f"{words} are not all in\n{text}"


def test_ompi_info_lists_components_and_documented_parameters(either):
    listing = either.ompi_info
    assert "MCA coll: cartneigh" in listing
    assert "MCA topo: cartneigh" in listing
    details = either.run_tool(
        "ompi_info", "--param", "coll", "cartneigh", "--level", "9", "--parsable"
    )
    for name in PARAMETERS:
        assert re.search(rf":coll_cartneigh_{name}:help:\S", details), name


@parametrize_layout(ONE_HOST, UNEVEN)
def test_selected_alone(either, layout):
    cases = [make_case("halo", graphs.make_halo(6), ops=VECTOR_OPS, then=("allreduce", "dup"))]
    job = run(either, layout, cases, mca={"coll": "cartneigh"})
    reports.assert_detected(job, "stencil of")


@pytest.mark.parametrize(
    "mca", [{"coll": "^cartneigh"}, {"coll_cartneigh_report": 0}], ids=["excluded", "report_off"]
)
def test_no_output_if_excluded_or_report_is_off(either, mca):
    job = launch(either, PAIR, [SHORT_CASE], mca=mca)
    job.require_cartneigh()
    assert "cartneigh: " not in job.stderr
    # nodeaware still reports if only the neighbor component is excluded.
    assert ("summary: " in job.stderr) == ("coll" in mca)


def test_lowest_priority_selects_other_components(custom):
    job = launch(custom, PAIR, [SHORT_CASE], mca={"coll_cartneigh_priority": 0})
    assert not reports.sum_field(reports.get_all_reports(job), "calls")


@parametrize_layout(ONE_HOST, UNEVEN)
def test_correct_results_without_the_topo_component(custom, layout):
    cases = [
        make_case("halo", graphs.make_halo(6)),
        make_case("irregular", graphs.make_irregular(6), create="distributed", copy="dup"),
        make_case("cart", graphs.make_cart((2, 1, 3), (1, 1, 0))),
    ]
    cases = [options | {"sizes": SMALL + MEDIUM} for options in cases]
    job = run(custom, layout, cases, mca={"topo": "basic"})
    reports.assert_detected(job, "no stencil", "halo")


def test_report_level_one_is_one_line_per_communicator(custom):
    job = run(custom, PAIR, [SHORT_CASE], mca={"coll_cartneigh_report": 1})
    ranks = [[line.rank for line in lines] for lines in reports.group_by_communicator(job).values()]
    assert ranks == [[0], [0], [0]]


@parametrize_layout(UNEVEN)
@pytest.mark.parametrize("algorithm", get_applicable_algorithms(UNEVEN))
def test_parameter_forces_the_algorithm(custom, layout, algorithm):
    cases = [make_case("halo", graphs.make_halo(6), ops=VECTOR_OPS, sizes=TINY)]
    job = run(custom, layout, cases, mca={"coll_cartneigh_algorithm": algorithm})
    reports.assert_algorithm(job, algorithm)


@parametrize_layout(UNEVEN)
def test_info_key_overrides_the_parameter(custom, layout):
    graph = graphs.make_complete(6)
    cases = [
        make_case("adjacent", graph, algorithm="Node_Pairs", ops=VECTOR_OPS),
        make_case(
            "distributed", graph, algorithm="NODE_PAIRS", ops=VECTOR_OPS, create="distributed"
        ),
    ]
    run(custom, layout, cases, mca={"coll_cartneigh_algorithm": "direct"})


@parametrize_layout(Layout((2, 2)))
@pytest.mark.parametrize(("limit", "merges"), [(100, False), (100_000, True)])
def test_merge_limit_decides_the_route(custom, layout, limit, merges):
    options = {"algorithm": "node_pairs", "sizes": MEDIUM, "ops": VECTOR_OPS}
    cases = [make_case("limit", graphs.make_complete(4), **options)]
    job = run(custom, layout, cases, mca={"coll_cartneigh_merge_limit": limit})
    reports.assert_routes(job, **{"used" if merges else "unused": ["merged"]})


@pytest.mark.parametrize(
    ("name", "value", "valid"),
    [
        ("algorithm", "fastest", ("auto", *ALGORITHMS)),
        ("merge_limit", "-4321", ()),
        ("merge_limit", "plenty", ()),
        ("shared_memory", "-4321", ()),
        ("single_copy_min", "-4321", ()),
        ("friend_threshold", "-4321", ()),
    ],
)
def test_invalid_parameter_is_reported_and_the_default_used(custom, name, value, valid):
    job = run(custom, PAIR, [SHORT_CASE], mca={f"coll_cartneigh_{name}": value})
    assert_message(job, f"coll_cartneigh_{name}", value, *valid)
    reports.assert_routes(job, used=["shared-memory"])


def test_invalid_report_level_is_reported_and_the_default_used(either):
    job = launch(either, PAIR, [SHORT_CASE], mca={"coll_cartneigh_report": 4321})
    assert_message(job, "coll_cartneigh_report", "4321")
    assert not reports.get_all_reports(job)


@pytest.mark.parametrize("option", ["algorithm", "request_algorithm"])
def test_invalid_info_value_is_reported_and_the_default_used(custom, option):
    job = launch(custom, PAIR, [SHORT_CASE | {option: "fastest"}])
    assert_message(job, "cartneigh_algorithm", "fastest", "auto", *ALGORITHMS)
    reports.assert_algorithm(job, "peer")
