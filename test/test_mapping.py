"""Collectives whose buffers the other ranks of the node map, with each provider."""

import re

import cases
import dense
import exchange
import graphs
import mock_smsc
import pytest
from allocators import (
    DENSE,
    EXCHANGE,
    LOWEST_THRESHOLD,
    NEIGHBOR,
    get_mapped_bytes,
    get_unmapped_bytes,
    select_provider,
)
from cases import FORMS, LARGE, REQUEST_FORMS, VECTOR_OPS, make_case
from launch import INTERLEAVED, UNEVEN, Layout

PAIR, TRIO = Layout((2,)), Layout((3,))
SIZES = (0, 64) + (4000, 20_000) * 4
SHORT_RUN = {"ops": VECTOR_OPS, "sizes": SIZES, "calls": 9}
SHORT_CHUNKS = {"coll_nodeaware_chunk": "20k"}


def get_checksums(job):
    return set(re.findall(r"(?m)^bits \w+ (\w+)$", job.stdout))


def run_dense(mpi, layout, case_names, mca=None, **options):
    """Runs dense cases and exchanges, and asserts that each mapped buffers in each form."""
    job = dense.launch(mpi, layout, case_names, mca=LOWEST_THRESHOLD | (mca or {}), **options)
    for name in dense.get_case_events(job):
        family = EXCHANGE if name.startswith(exchange.PREFIX) else DENSE
        assert get_mapped_bytes(job, family, name), f"{name}\n{job.command}"
    return job


def run_neighbor(mpi, layout, selected_cases, **options):
    """Runs neighbor cases, and asserts that each mapped buffers."""
    # A forwarded block is not mapped.
    mca = LOWEST_THRESHOLD | {"coll_cartneigh_algorithm": "peer"}
    job = cases.run(mpi, layout, selected_cases, mca=mca, **options)
    for case in selected_cases:
        assert get_mapped_bytes(job, NEIGHBOR, case["name"]), f"{case['name']}\n{job.command}"
    return job


def make_neighbor_cases(rank_count):
    graph = graphs.make_irregular(rank_count)
    complete = graphs.make_complete(rank_count)
    rows = SHORT_RUN | {"types": "rows", "sizes": SIZES + LARGE, "hold": 1}
    return [
        *(make_case(form, complete, forms=form, sizes=SIZES, calls=9) for form in FORMS),
        make_case("rows", graph, **rows | {"ops": ("allgather", "alltoallv", "alltoallw")}),
        make_case("derived", complete, types="derived", **SHORT_RUN),
        make_case("roomy", complete, receive="roomy", **rows),
        make_case("freed", complete, free_early=True, forms=REQUEST_FORMS, **rows),
        make_case("in_flight", graph, scenario="in_flight", width=12, **SHORT_RUN),
        make_case("start_orders", complete, scenario="start_orders", **SHORT_RUN),
    ]


@pytest.mark.parametrize(
    ("provider", "layout"),
    [("alloc_mem", PAIR), ("heap", TRIO), ("mixed", UNEVEN), ("smsc", PAIR)],
    ids=str,
)
def test_neighbor_collectives(plugin, provider, layout):
    mpi = select_provider(plugin, provider)
    job = run_neighbor(mpi, layout, make_neighbor_cases(layout.ranks))
    assert bool(get_unmapped_bytes(job, NEIGHBOR)) == (provider == "mixed")
    assert bool(mock_smsc.get_totals(job)["maps"]) == (provider == "smsc")


@pytest.mark.parametrize(
    ("provider", "layout", "mca"),
    [
        ("alloc_mem", PAIR, {}),
        ("mixed", PAIR, SHORT_CHUNKS),
        ("smsc", PAIR, {}),
        ("heap", Layout((5,)), {"coll_nodeaware_fan": 2}),
        ("mixed", INTERLEAVED, SHORT_CHUNKS),
        ("alloc_mem", UNEVEN, {"coll_nodeaware_in_node": "ring"}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else str(value),
)
def test_dense_collectives(plugin, provider, layout, mca):
    """The reference job has no mapping."""
    case_names = ["late_readers", "bits/blocking", "in_flight/nonblocking", "start_orders"]
    job = run_dense(select_provider(plugin, provider), layout, case_names, mca)
    assert bool(get_unmapped_bytes(job, DENSE)) == (provider == "mixed")
    assert bool(mock_smsc.get_totals(job)["maps"]) == (provider == "smsc")

    reference = dense.launch(select_provider(plugin, "none"), layout, ["bits/blocking"], mca=mca)
    assert get_unmapped_bytes(reference, DENSE) and not get_mapped_bytes(reference, DENSE)
    assert len(get_checksums(job)) == 1 and get_checksums(job) == get_checksums(reference)


@pytest.mark.parametrize(("provider", "layout"), [("mixed", TRIO), ("alloc_mem", UNEVEN)], ids=str)
def test_exchanges(plugin, provider, layout):
    case_names = ["sizes", "random/nonblocking", "oversized/blocking", "truncated/blocking"]
    case_names = [exchange.PREFIX + name for name in [*case_names, "in_flight/nonblocking"]]
    run_dense(select_provider(plugin, provider), layout, case_names)


@pytest.mark.parametrize("mode", ["threads", "session"])
def test_threads_and_sessions(custom, mode):
    case_names = ["late_readers/nonblocking", "exchange_sizes/blocking"]
    case_names += ["threads/blocking"] if mode == "threads" else []
    run_dense(select_provider(custom, "mixed"), PAIR, case_names, mode=mode)


def test_spawned_ranks(custom):
    selected_case = make_case("merged", graphs.make_complete(4), **SHORT_RUN)
    run_neighbor(select_provider(custom, "alloc_mem"), PAIR, [selected_case], mode="spawn")


def test_bcast_and_allgather_with_invalid_arguments(custom):
    job = dense.run_mismatch(select_provider(custom, "heap"), TRIO, LOWEST_THRESHOLD)
    assert get_mapped_bytes(job, DENSE)


@pytest.mark.parametrize("size", ["64k", "200k"])
def test_full_segment(custom, size):
    case_names = [
        "late_readers/blocking",
        "in_flight/nonblocking",
        "exchange_in_flight/nonblocking",
    ]
    mca = LOWEST_THRESHOLD | {dense.SHARED_MEMORY_PARAMETER: size}
    job = dense.launch(select_provider(custom, "mixed"), PAIR, case_names, mca=mca)
    assert get_mapped_bytes(job, DENSE, "late_readers")


def test_rank_that_cannot_map(custom):
    """A limit on address space leaves rank 1 without an arena, and without its peers' arenas."""
    limit_rank_1 = 'test "$OMPI_COMM_WORLD_RANK" != 1 || ulimit -v 64000000; exec "$@"'
    mpi = select_provider(custom, "alloc_mem")
    options = {"rank_wrapper": ["sh", "-c", limit_rank_1, "sh"]}
    job = run_dense(mpi, TRIO, ["late_readers/blocking", "exchange_sizes/nonblocking"], **options)
    for family in (DENSE, EXCHANGE):
        assert set(get_mapped_bytes(job, family)) == {0, 2}
        assert 1 in get_unmapped_bytes(job, family)


def test_ranks_in_different_pid_namespaces(custom):
    """The ranks have equal PIDs and addresses, so each could take its own arena for the peer's."""
    container = ["setarch", "--addr-no-randomize", "unshare", "--pid", "--fork", "--mount-proc"]
    case_names = ["late_readers/blocking", "exchange_sizes/nonblocking"]
    mca = LOWEST_THRESHOLD | {"btl": "self,tcp"}
    mpi = select_provider(custom, "alloc_mem")
    job = dense.launch(mpi, PAIR, case_names, mca=mca, rank_wrapper=container)
    assert dense.get_total(job, "late_readers", "messages")["shared"]
    assert exchange.get_total(job, "sizes", "exchange_blocks")["shared-memory"]
    assert not get_mapped_bytes(job, DENSE) and not get_mapped_bytes(job, EXCHANGE)


@pytest.mark.parametrize(("mapping_min", "is_mapped"), [(None, True), (0, False), ("1m", False)])
def test_mapping_min(custom, mapping_min, is_mapped):
    mca = {} if mapping_min is None else {"coll_cartneigh_mapping_min": mapping_min}
    case_names = ["long_sums/blocking", "exchange_sizes/blocking"]
    job = dense.launch(select_provider(custom, "alloc_mem"), PAIR, case_names, mca=mca)
    for family in (DENSE, EXCHANGE):
        assert bool(get_mapped_bytes(job, family)) == is_mapped
    assert not get_unmapped_bytes(job, DENSE)
