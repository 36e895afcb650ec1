"""Programs that are built for the standard ABI of MPI 5 get our collectives."""

import re

import cases
import counters
import dense
import exchange
import graphs
from launch import UNEVEN, Layout, parametrize_layout


def test_components_do_not_load_libmpi(standard_abi):
    """Its MPI_ functions have the same names, but take other handles."""
    job = counters.launch(standard_abi, Layout((2,)), rank_wrapper=["env", "LD_DEBUG=files"])
    assert counters.get_totals(job)["calls_peer"] == 2 * counters.NEIGHBOR_CALLS
    assert set(re.findall(r"file=(libmpi(?:_abi)?)\.so", job.stderr)) == {"libmpi_abi"}


@parametrize_layout(UNEVEN)
def test_dense_collectives(standard_abi, layout):
    dense.run(standard_abi, layout, ["smoke", "in_place", "user_ops", "derived", "in_flight"])


@parametrize_layout(UNEVEN)
def test_exchanges(standard_abi, layout):
    """The bindings convert an alltoallw's datatypes to an array that the request frees."""
    exchange.run(standard_abi, layout, ["steady", "types", "in_flight", "freed_arguments"])


@parametrize_layout(UNEVEN)
def test_neighbor_collectives(standard_abi, layout):
    derived = cases.make_case("derived", graphs.make_irregular(layout.ranks), types="derived")
    cases.run(standard_abi, layout, [*cases.make_case_per_algorithm(layout), derived])
