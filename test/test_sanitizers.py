"""Our code under AddressSanitizer and UBSan. Each launch also checks for leaks at finalize."""

import allocators
import cases
import dense
import exchange
import graphs
import mpix
import pytest
import reports
import sanitized
from cases import (
    LARGE,
    MEDIUM,
    MIXED,
    REQUEST_FORMS,
    SMALL,
    TINY,
    VECTOR_OPS,
    make_case,
    make_case_per_algorithm,
)
from launch import INTERLEAVED, UNEVEN, Layout, parametrize_layout

SIZES = SMALL + MEDIUM


@pytest.fixture
def mpi(plugin):
    return sanitized.build(plugin)


@parametrize_layout(Layout((3,)), UNEVEN)
def test_neighbor_collectives(mpi, layout):
    ranks = layout.ranks
    graph = graphs.make_irregular(ranks)
    short_run = {"ops": VECTOR_OPS, "sizes": SIZES, "calls": 9}
    selected_cases = [
        *make_case_per_algorithm(
            layout, types="derived", sizes=MIXED, ops=("allgatherv", "alltoallw"), calls=9
        ),
        make_case("halo", graphs.make_halo(ranks), sizes=SIZES + LARGE, calls=9),
        make_case("cart", graphs.make_cart((ranks,), (0,)), copy="idup", **short_run),
        make_case(
            "graph",
            graphs.make_general(graphs.make_irregular(ranks, symmetric=True)),
            copy="dup",
            **short_run,
        ),
        make_case(
            "distributed", graphs.make_complete(ranks), create="distributed", weight=2, **short_run
        ),
        make_case("deep", graph, types="deep", **short_run),
        make_case("deep_roomy", graph, types="deep", receive="roomy", **short_run),
        make_case("roomy", graph, receive="roomy", **short_run | {"sizes": SIZES + LARGE}),
        # The unpatched point-to-point layer overruns the buffer when it truncates a long message.
        make_case(
            "truncated", graph, receive="truncated", **short_run | {"sizes": TINY + (65, 600)}
        ),
        make_case("overlap", graph, overlap=True, **short_run | {"ops": "alltoallw"}),
        make_case(
            "freed", graph, free_early=True, types="derived", forms=REQUEST_FORMS, **short_run
        ),
        make_case("in_flight", graph, scenario="in_flight", width=12, then="dup", **short_run),
        make_case("votes", graph, ops="alltoall", forms="blocking", calls=45),
        make_case("unfreed", graph, keep=True, **short_run),
    ]
    cases.run(mpi, layout, selected_cases)


@parametrize_layout(Layout((2, 1)))
def test_communicators_freed_with_active_requests_and_threads(mpi, layout):
    options = {"ops": VECTOR_OPS, "sizes": SIZES}
    selected_cases = [
        make_case(
            "freed", graphs.make_halo(3), habit="free_communicator", forms=REQUEST_FORMS, **options
        ),
        make_case("threads", graphs.make_irregular(3), scenario="threads", **options),
    ]
    job = cases.launch(mpi, layout, selected_cases, mode="threads")
    reports.assert_routes(job, "threads", used=["shared-memory"])


@pytest.mark.parametrize(
    ("layout", "selected_cases"),
    [
        (Layout((2,)), ["predefined/blocking", "many_sizes/nonblocking", "large/persistent"]),
        (Layout((3,)), ["counts", "in_place", "derived", "bottom", "descending_reductions"]),
        (Layout((2, 1)), ["freed_arguments", "freed_comm", "unfreed", "in_flight", "mixed_types"]),
        (INTERLEAVED, ["smoke", "long_sums", "user_ops/blocking", "blocks/persistent"]),
    ],
    ids=lambda value: str(value) if isinstance(value, Layout) else value[0],
)
def test_dense_collectives(mpi, layout, selected_cases):
    dense.run(mpi, layout, selected_cases)


@pytest.mark.parametrize(
    ("layout", "selected_cases"),
    [
        (Layout((3,)), ["random", "empty", "freed_arguments", "long_in_place/persistent"]),
        (Layout((2, 1, 1)), ["steady", "patterns", "truncated", "freed_comm", "unfreed"]),
    ],
    ids=lambda value: str(value) if isinstance(value, Layout) else value[0],
)
def test_exchanges(mpi, layout, selected_cases):
    exchange.run(mpi, layout, selected_cases)


@pytest.mark.parametrize(
    ("provider", "layout"), [("mixed", Layout((2,))), ("heap", Layout((3, 1)))], ids=str
)
def test_mapped_buffers(mpi, provider, layout):
    case_names = ["late_readers/nonblocking", "exchange_random/nonblocking"]
    mpi = allocators.select_provider(mpi, provider)
    job = dense.launch(mpi, layout, case_names, mca=allocators.LOWEST_THRESHOLD)
    assert allocators.get_mapped_bytes(job, allocators.DENSE)
    assert allocators.get_mapped_bytes(job, allocators.EXCHANGE)


def test_mapped_rows(mpi):
    options = {"types": "rows", "sizes": MEDIUM + LARGE, "ops": "alltoallw", "hold": 1}
    selected_case = make_case("rows", graphs.make_complete(2), **options)
    mpi = allocators.select_provider(mpi, "mixed")
    job = cases.run(mpi, Layout((2,)), [selected_case], mca=allocators.LOWEST_THRESHOLD)
    assert allocators.get_mapped_bytes(job, allocators.NEIGHBOR)


@parametrize_layout(UNEVEN)
def test_mpix_calls(mpi, layout):
    case_names = ["small_blocks", "in_flight", "freed_arguments", "padded_type", "queries"]
    case_names += ["local_errors", "creation_errors", "collective_errors"]
    case_names += ["cart:3,2,1:0,0,0:1,1,1:1", "stencil:2,3,1:1,1,1:1,1,1:1"]
    case_names += ["weighted:0,0,0:0,0,0:1,1,1:node,core", "comms:0,0,0:1,1,1:1,1,1:hp"]
    case_names += ["graph:columns:cart:1"]
    job = mpix.run(mpi, layout, case_names, dense.REPORT | {"topo_cartneigh_reorder": 1})
    reports.assert_route_used(job, "small", "shared-memory")
