"""Counts, datatypes and buffers. Every case also checks the bytes around the blocks."""

import itertools

import graphs
import pytest
from cases import (
    HUGE,
    IRREGULAR,
    LARGE,
    MEDIUM,
    MIXED,
    REQUEST_FORMS,
    SMALL,
    TINY,
    VECTOR_OPS,
    launch,
    make_case,
    make_case_per_algorithm,
    run,
)
from launch import INTERLEAVED, ONE_HOST, UNEVEN, Layout, parametrize_layout

SIZES = SMALL + MEDIUM


@parametrize_layout(ONE_HOST, UNEVEN)
def test_derived_types_that_differ_between_sender_and_receiver(custom, layout):
    run(custom, layout, make_case_per_algorithm(layout, types="derived", sizes=MIXED, hold=2))


@pytest.mark.each_value_once
@parametrize_layout(Layout((2,)), Layout((2, 1)))
def test_thousands_of_random_types(either, layout):
    """Negative bounds and extents, gaps, interleaved blocks and MPI_BOTTOM are all covered."""
    graph = graphs.make_irregular(layout.ranks)
    options = {"types": "derived", "hold": 1, "phase": 6}
    cases = [
        make_case("small", graph, sizes=SIZES, calls=120, **options),
        make_case("large", graph, sizes=LARGE, calls=12, **options),
        make_case(
            "deep", graph, sizes=TINY + MEDIUM * 2 + LARGE, calls=18, **options | {"types": "deep"}
        ),
    ]
    run(either, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_counts_types_and_buffers_change_on_some_ranks_only(custom, layout):
    options = {"hold": 10, "calls": 40, "forms": ("blocking", "nonblocking"), "sizes": SIZES}
    cases = [
        make_case("plain", graphs.make_irregular(6), **options),
        make_case("derived", graphs.make_halo(6), types="derived", **options),
        make_case(
            "counts",
            graphs.make_irregular(6),
            **options | {"hold": 1, "sizes": (8, 8) * 20 + MEDIUM},
        ),
    ]
    run(custom, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
def test_types_and_count_arrays_freed_before_the_request(custom, layout):
    options = {"free_early": True, "types": "derived", "forms": REQUEST_FORMS, "ops": IRREGULAR}
    regular = make_case(
        "regular", graphs.make_irregular(6), **options | {"ops": ("allgather", "alltoall")}
    )
    run(custom, layout, [*make_case_per_algorithm(layout, sizes=MIXED, **options), regular])


@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize("form", REQUEST_FORMS)
def test_communicator_freed_before_the_request(custom, layout, form):
    options = {"habit": "free_communicator", "forms": form, "sizes": SIZES}
    # The last call coincides with a different step of the deferred schedule setup in each case.
    cases = [
        make_case(f"calls{n}", graphs.make_halo(6), calls=n, ops="alltoallv", **options)
        for n in range(1, 9)
    ]
    # The report of a communicator that is freed early need not count its later calls.
    launch(custom, layout, cases + make_case_per_algorithm(layout, **options))


@parametrize_layout(ONE_HOST, UNEVEN)
def test_overlapping_send_blocks(custom, layout):
    options = {"overlap": True, "ops": ("alltoallv", "alltoallw"), "sizes": SIZES + LARGE}
    run(custom, layout, make_case_per_algorithm(layout, **options))


@pytest.mark.each_value_once
@parametrize_layout(ONE_HOST, UNEVEN)
def test_all_blocks_empty_in_some_calls(either, layout):
    options = {"sizes": [(0, 0), TINY], "phase": 3, "calls": 24}
    cases = [
        make_case("irregular", graphs.make_irregular(6), **options),
        make_case("cart", graphs.make_cart((6,), (1,)), types="derived", **options),
    ]
    run(either, layout, cases)


@parametrize_layout(ONE_HOST, UNEVEN)
@pytest.mark.parametrize("types", ["plain", "derived"])
def test_receive_count_above_what_is_sent(patched, layout, types):
    operations = IRREGULAR if types == "derived" else ("allgather", "alltoall", "alltoallv")
    options = {"receive": "roomy", "types": types, "ops": operations, "sizes": SIZES + LARGE}
    run(patched, layout, make_case_per_algorithm(layout, **options))


@pytest.mark.parametrize(
    ("size_name", "layout"),
    [
        *itertools.product(("small", "large"), (ONE_HOST, UNEVEN)),
        ("small", INTERLEAVED),
        # The next test also truncates large blocks of derived types.
        pytest.param("large", INTERLEAVED, marks=pytest.mark.full),
    ],
    ids=str,
)
def test_truncation_is_reported_and_later_calls_are_correct(custom, layout, size_name):
    sizes = TINY + (LARGE if size_name == "large" else MEDIUM)
    options = {"receive": "truncated", "sizes": sizes, "calls": 14}
    derived = layout.interleaved
    options |= (
        {"types": "derived", "ops": "alltoallw"} if derived else {"ops": ("allgather", "alltoallv")}
    )
    run(
        custom,
        layout,
        make_case_per_algorithm(layout, forms=("blocking", "nonblocking"), **options),
    )


@parametrize_layout(ONE_HOST, UNEVEN)
def test_truncation_in_every_operation_and_form(patched, layout):
    options = {"receive": "truncated", "sizes": TINY + MEDIUM + LARGE, "types": "derived"}
    run(patched, layout, [make_case("truncated", graphs.make_irregular(6), **options)])


@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_truncation_of_rendezvous_blocks(custom, layout):
    options = {"receive": "truncated", "sizes": HUGE, "ops": VECTOR_OPS, "calls": 8}
    run(custom, layout, [make_case("truncated", graphs.make_complete(2), **options)])


@parametrize_layout(Layout((2,)), Layout((1, 1)))
def test_block_and_offset_past_two_gibibytes(custom, layout):
    run(
        custom,
        layout,
        [make_case("huge", graphs.make_from_edges(2, [(0, 1)] * 2), scenario="huge")],
    )
