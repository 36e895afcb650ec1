"""cartneigh-bench: every pattern and operation gives verified results, invalid options an error."""

import csv
import itertools

import pytest
from cases import FORMS, OPERATIONS
from launch import ROOT, UNEVEN, Layout, parametrize_layout

SHORT_RUN_OPTIONS = ("--csv", "--time", "0.001", "--batches", "1", "--warmup", "8")
GRAPH_OPERATIONS = (*OPERATIONS, "neighbor_reduce")
GRIDS = ("dims_create", "equal_weights", "mesh_weights")
DATA_MOVEMENTS = (*OPERATIONS, "bcast", "gather", "gatherv", "scatter", "scatterv")
REDUCTIONS = ("allreduce", "reduce", "reduce_scatter", "reduce_scatter_block", "scan", "exscan")
DENSE_OPERATIONS = (*DATA_MOVEMENTS, *REDUCTIONS, "barrier")


def run_bench(mpi, layout, arguments, mca=None, program=None, **options):
    program = program or mpi.prefix / "bin" / "cartneigh-bench"
    return mpi.mpirun(layout, [program, *SHORT_RUN_OPTIONS, *arguments.split()], mca=mca, **options)


def run_with_spy(mpi, spy_name, layout, arguments, *settings):
    source = ROOT / "test" / "faults" / f"{spy_name}.c"
    spy = mpi.compile("mpicc", f"{spy_name}.so", "-shared", "-fPIC", source)
    return run_bench(mpi, layout, arguments, rank_wrapper=["env", f"LD_PRELOAD={spy}", *settings])


def run_with_usage_spy(mpi, arguments, *settings):
    arguments = f"--op allreduce --form nonblocking --size 8000 {arguments}"
    return run_with_spy(mpi, "usage_spy", Layout((2,)), arguments, *settings)


def parse_results(job):
    assert job.status == 0, job.stdout + job.describe()
    rows = csv.DictReader(job.stdout.splitlines())
    return {(row["op"], row["form"], row["size"]): row["result"] for row in rows}


def make_ok_results(operations, forms, sizes):
    return dict.fromkeys(itertools.product(operations, forms, sizes.split(",")), "ok")


@pytest.mark.parametrize(
    ("arguments", "sizes", "operations"),
    [
        ("--pattern stencil --op all", "0,8,400", GRAPH_OPERATIONS),
        ("--pattern star --op all", "8", GRAPH_OPERATIONS),
        ("--pattern star --op all", "4", OPERATIONS),
        ("--op neighbor_reduce --weights --lifetime 2", "8", ("neighbor_reduce",)),
        ("--pattern cart --walls --op all", "8", GRAPH_OPERATIONS),
        ("--pattern random --op all", "8", GRAPH_OPERATIONS),
        ("--pattern random --op all --strided", "8,400", OPERATIONS),
        ("--pattern halo --op all", "4", ("alltoallw",)),
        ("--pattern horizontal --op all", "400", ("alltoallv", "alltoallw")),
        ("--pattern circular --op all", "400", ("alltoallv", "alltoallw")),
        ("--pattern dense --op all", "0,8,40000", DENSE_OPERATIONS),
        ("--pattern dense --op all --strided", "8,4000", DATA_MOVEMENTS),
        ("--pattern two-blocks --op all", "8,90464", ("allgatherv", "reduce_scatter")),
        ("--pattern sparse --peers 2 --op all", "0,400", ("alltoallv", "alltoallw")),
        ("--pattern transpose --op all", "0,56,480,8192", ("alltoallw",)),
        ("--op allreduce,allgather --lifetime 2", "8", ("allreduce", "allgather")),
    ],
    ids=lambda value: value.replace(" ", "") if isinstance(value, str) else "",
)
def test_results_are_verified(custom, arguments, sizes, operations):
    job = run_bench(custom, Layout((4,)), f"{arguments} --size {sizes}")
    assert parse_results(job) == make_ok_results(operations, FORMS, sizes)


@pytest.mark.parametrize(
    ("pattern", "sizes", "operations"),
    [
        ("dense", "0,4000", DENSE_OPERATIONS),
        ("random", "400", GRAPH_OPERATIONS),
        ("halo", "5", ("alltoallw",)),
    ],
    ids=["dense", "random", "halo"],
)
@pytest.mark.parametrize(
    ("usage", "forms"),
    [
        ("--compute 5 --skew 20 --vary-counts 5 --idle-comms 2 --barrier --rotate-root", FORMS),
        (
            "--in-flight 3 --poll 5 --vary-counts 2 --lifetime 3 --rotate-root",
            ("nonblocking", "persistent"),
        ),
    ],
    ids=["all-forms", "requests"],
)
def test_usage_patterns_are_verified(custom, pattern, sizes, operations, usage, forms):
    job = run_bench(custom, Layout((3,)), f"--pattern {pattern} --op all --size {sizes} {usage}")
    assert parse_results(job) == make_ok_results(operations, forms, sizes)


@pytest.mark.parametrize(
    ("pattern", "sizes", "operations"),
    [
        ("cart --walls", "8,40000", ("alltoall", "alltoallv", "alltoallw")),
        ("halo", "5", ("alltoallw",)),
    ],
    ids=["cart", "halo"],
)
def test_point_to_point_results_are_verified(custom, pattern, sizes, operations):
    arguments = f"--pattern {pattern} --op all --size {sizes} --point-to-point"
    arguments += " --allocator mpi --read-output --vary-counts 3"
    job = run_bench(custom, Layout((4,)), arguments)
    assert parse_results(job) == make_ok_results(operations, ["blocking"], sizes)


def test_dimension_order_is_verified_on_new_ranks(custom):
    arguments = "--pattern circular --op alltoallv --size 1000 --spread 0"
    arguments += " --dimension-order --weights --reorder"
    mca = {"topo_cartneigh_reorder": 1, "coll_base_verbose": 40}
    job = run_bench(custom, Layout((4, 4), interleaved=True), arguments, mca)
    assert parse_results(job) == make_ok_results(["alltoallv"], ["blocking"], "1000")
    assert "edge weight between nodes from 8064 to 64" in job.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "counts 1, in_flight 1, comms 1, polls 0"),
        ("--vary-counts 70 --in-flight 5", "counts 70, in_flight 5, comms 1, polls 0"),
        ("--idle-comms 3 --poll 10", "counts 1, in_flight 1, comms 4, polls 1"),
        ("--compute 30 --poll 10", "counts 1, in_flight 1, comms 1, polls 1"),
    ],
)
def test_usage_options_change_the_calls(custom, arguments, expected):
    job = run_with_usage_spy(custom, arguments)
    assert parse_results(job) == make_ok_results(["allreduce"], ["nonblocking"], "8000")
    assert job.stderr.count(f"spy: {expected}\n") == 2, job.stderr


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ("--in-flight 4", "CORRUPT_CALL=3"),
        # The 35th size, which the warm-up does not reach.
        ("--vary-counts 50", "CORRUPT_COUNT=987"),
    ],
)
def test_one_incorrect_call_among_many_is_detected(custom, arguments, fault):
    job = run_with_usage_spy(custom, arguments, fault)
    assert job.status == 1, job.describe()
    assert job.stdout.endswith(",WRONG\n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--pattern sparse --peers 2 --spread 0", "destinations 2, sources 2, subarrays 0"),
        ("--pattern transpose", "destinations 4, sources 4, subarrays 8"),
    ],
    ids=["sparse", "transpose"],
)
def test_exchange_has_its_pattern_and_swapped_blocks_are_detected(custom, arguments, expected):
    arguments += " --op alltoallw --form blocking --size 480"
    job = run_with_spy(custom, "exchange_spy", Layout((4,)), arguments, "SWAP_SOURCES=1")
    assert job.status == 1, job.describe()
    assert job.stdout.endswith(",WRONG\n")
    assert job.stderr.count(f"spy: {expected},") == 4, job.stderr


def test_every_call_has_a_barrier_and_a_new_root(custom):
    arguments = "--op gather --form blocking --barrier --rotate-root"
    job = run_with_spy(custom, "exchange_spy", Layout((3,)), arguments)
    assert parse_results(job) == make_ok_results(["gather"], ["blocking"], "8")
    # The first call has root 0, which is the spy's initial value.
    expected = "gathers without barrier 0, gathers with unchanged root 1\n"
    assert job.stderr.count(expected) == 3, job.stderr


@parametrize_layout(Layout((1,)), UNEVEN)
def test_mesh_is_exchanged_on_every_grid(either, layout):
    job = run_bench(either, layout, "--pattern mesh --op all --size 1,25")
    assert parse_results(job) == make_ok_results(GRIDS, ["blocking"], "1,25")


@pytest.mark.parametrize("pattern", ["cart --walls", "random --density 0.3"])
def test_neighbor_reduction_is_local_while_cartneigh_is_off(custom, pattern):
    arguments = f"--pattern {pattern} --op neighbor_reduce --size 0,400"
    job = run_bench(custom, Layout((4,)), arguments, {"coll": "^cartneigh"})
    assert parse_results(job) == make_ok_results(["neighbor_reduce"], FORMS, "0,400")


def test_library_without_the_extension(plugin):
    sources = (ROOT / "ompi" / "tools" / "cartneigh-bench").glob("*.c")
    program = plugin.compile("mpicc", "plain-bench", "-O0", "-Werror", *sources)
    grids = parse_results(
        run_bench(plugin, Layout((2,)), "--pattern mesh --op all", program=program)
    )
    assert [grids[grid, "blocking", "16"] for grid in GRIDS] == ["ok", "unsupported", "unsupported"]
    job = run_bench(plugin, Layout((2,)), "--op neighbor_reduce", program=program)
    assert parse_results(job) == make_ok_results(["neighbor_reduce"], FORMS, "8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--op sum", "equal_weights, mesh_weights; not 'sum'"),
        ("--op allreduce --size 12", "a multiple of 8 bytes, not 12"),
        ("--op neighbor_reduce --size 8,4", "neighbor_reduce is a multiple of 8 bytes, not 4"),
        ("--op mesh_weights --size 0", "--size of a mesh is from 1 to 8192"),
        ("--pattern mesh --lifetime 1", "--pattern mesh has no"),
        ("--pattern mesh --skew 1", "--pattern mesh has no --compute, --skew"),
        ("--form blocking --poll 5", "--form blocking cannot use --poll"),
        ("--form persistent,blocking --in-flight 2", "--form blocking cannot use --in-flight"),
        ("--in-flight 200 --vary-counts 100", "--in-flight 200 times --vary-counts 100 exceeds"),
        ("--op gather,neighbor_reduce", "--pattern dense cannot use neighbor_reduce"),
        ("--pattern star --op bcast", "--pattern star cannot use bcast"),
        ("--op reduce --strided", "--pattern dense with --strided cannot use reduce"),
        ("--point-to-point --form persistent", "--point-to-point has only the blocking form"),
        ("--dimension-order", "--dimension-order needs --pattern star, horizontal or circular"),
        ("--reorder --keep-comm", "--reorder excludes --keep-comm"),
        ("--pattern halo --strided", "--pattern halo cannot use --strided"),
    ],
)
def test_invalid_options_are_reported(custom, arguments, message):
    job = run_bench(custom, Layout((1,)), arguments)
    assert job.status == 2, job.describe()
    assert message in job.stderr
