"""UCX and OFI, whose tags, requests and cost model are not those of ob1."""

import re

import cases
import dense
import exchange
import graphs
import mixture
import pytest
import reports
from cases import MIXED, VECTOR_OPS, make_case, make_case_per_algorithm
from hazards import select_pml
from launch import UNEVEN, Layout, parametrize_layout

ONE_HOST = Layout((4,))
PAIR = Layout((2,))


@pytest.fixture(scope="module", params=["ucx", "cm"])
def mca(request, custom):
    return select_pml(custom, request.param) | {"pml_base_verbose": 10}


def can_truncate(mca):
    """After a truncated message, libfabric's tcp provider delivers no more, in MPI_Recv too."""
    return mca["pml"] != "cm"


def assert_pml(job, layout, mca):
    selected = re.findall(r"select: component (\w+) selected", job.stderr)
    assert selected == [mca["pml"]] * layout.ranks, job.command


@parametrize_layout(ONE_HOST, UNEVEN)
def test_neighbor_algorithms(custom, layout, mca):
    options = {"ops": VECTOR_OPS, "sizes": MIXED, "types": "derived"}
    job = cases.run(custom, layout, make_case_per_algorithm(layout, **options), mca=mca)
    assert_pml(job, layout, mca)
    blocks = reports.sum_field(reports.get_all_reports(job), "blocks")
    routes = ("shared-memory", "merged", "direct") if layout.spans_hosts else ("shared-memory",)
    assert all(blocks[route] for route in routes), blocks


@parametrize_layout(PAIR, Layout((2, 1, 1)))
def test_receive_counts_that_do_not_match(custom, layout, mca):
    options = {"ops": ("allgather", "alltoallv"), "sizes": MIXED}
    graph = graphs.make_irregular(layout.ranks, degree=5)
    modes = ("roomy", "truncated") if can_truncate(mca) else ("roomy",)
    selected_cases = [make_case(receive, graph, receive=receive, **options) for receive in modes]
    assert_pml(cases.run(custom, layout, selected_cases, mca=mca), layout, mca)
    if can_truncate(mca):
        assert_pml(dense.run_mismatch(custom, layout, mca), layout, mca)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_dense_collectives(custom, layout, mca):
    selected_cases = ["smoke", "long_sums", "traffic", "start_orders", "large/blocking"]
    job = dense.run(custom, layout, selected_cases, mca=mca)
    assert_pml(job, layout, mca)
    messages = dense.get_total(job, "smoke", "messages")
    assert messages["shared"]
    assert bool(messages["between"]) == layout.spans_hosts


@parametrize_layout(Layout((2, 1, 1)))
def test_exchanges(custom, layout, mca):
    selected_cases = ["steady", "sizes", "oversized", "traffic", "start_orders", "roots_in_flight"]
    selected_cases += ["long_in_place/nonblocking"] + ["truncated"] * can_truncate(mca)
    assert_pml(exchange.run(custom, layout, selected_cases, mca=mca), layout, mca)


@parametrize_layout(Layout((2, 1)))
def test_random_mixture(custom, layout, mca):
    assert_pml(mixture.run(custom, mixture.draw_mixture(0, layout), mca), layout, mca)
