"""Each of our parsers on mutated inputs, under the sanitizers."""

import re
import shlex

import fuzzing
import pytest
import sanitized
from fuzzing import FUZZ, NUMBERS, PLAN_TOOL, assert_valid_and_invalid
from launch import ROOT, Layout
from planning import PLANNERS

TUNING_FILES = [
    "cartneigh_tuning_version = 1\nnetwork_latency = 5000 # measured\neager_limit = 63k\n",
    "\xef\xbb\xbf# a comment\r\nCARTNEIGH_TUNING_VERSION=1\r\n\r\nsingle_copy_min off\r\n"
    "copy_byte_cost = +80\r\nnetwork_byte_cost 4\r\nnetwork_message_cost = 9",
    "cartneigh_tuning_version = 1\nnetwork_latency = 1.2 us\neager_limit = .5MiB\n"
    "port_contention = 2%\n",
]
EDGE_LISTS = [
    "0 1\n1 2\n2 0 # back\n3 3\n4 5 9",
    'Source,Target,Bytes\r\n"0","5",1k\r\n5;0;8\r\n1,4,0\n',
    '# note\ttarget\tsource\n"a #1"\t1.0e+00\t0\n#N/A\t2\t3.0\n',
]
OFFSETS = ["0,1 1,0 1,1", "-1;1;2;0", "1,0,0 0,-1,0 0,0,1 1,1,1 1,1,1", "1,0,0,0,0,0,0,1"]
PLAN_COMMANDS = [
    "--layout 3x2 --stencil box --dims 2 --width 3 --first -1 --size 8 --format json",
    "--layout 3+1+4 --stencil star --grid 2x4 --walls --reorder --op allgather --format placement",
    "--layout 4x2 --stencil '0,1 1,1' --algorithm node_pairs --set merge_limit=4k --format dot",
    "--layout 5x2 --round-robin --op reduce --order rank --size 4k --rank 1 --network tcp",
    "--layout 2+3+1 --set ports=2 --set chunk=64k --set fan=2 --algorithm long --shared-cores",
    "--layout 3x1 --op bcast --set network_latency=5 --set eager_limit=8k --format simgrid",
    "--layout 7x2 --op alltoallv --stencil star --mode persistent --network tcp",
    "--layout 9x2 --op gather --root 3 --mode nonblocking --algorithm bruck",
]
BENCH_COMMANDS = [
    "--pattern stencil --dims 3 --width 3 --first -1 --walls --op alltoall,allgatherv --size 8,1K",
    "--pattern random --density 0.4 --seed 1 --weights --op all --form blocking,persistent --csv",
    "--op bcast --strided --size 64 --max-memory 4G --late 10 --sleep 5 --delayed odd --keep-comm",
    "--pattern halo --size 16 --lifetime 3 --warmup 2 --warmup-limit 1 --time 0.5 --batches 9",
    "--pattern circular --light 8 --spread 50 --clock calls --form all",
    "--pattern mesh --op dims_create,mesh_weights --size 4",
    "--compute 5 --skew 9 --poll 2 --compute-mode sleep --in-flight 4 --vary-counts 3",
    "--op allreduce --idle-comms 2 --in-flight 2 --form nonblocking",
]


@pytest.fixture
def mpi(plugin):
    return sanitized.build(plugin)


@pytest.fixture
def mutate():
    return fuzzing.Mutator(1)


@pytest.fixture
def tuning(mpi):
    return fuzzing.build(mpi, "tuning", [FUZZ / "tuning.c", *PLANNERS])


@pytest.fixture
def plan(mpi):
    sources = [FUZZ / "plan.c", *PLAN_TOOL]
    return fuzzing.build(mpi, "plan", sources, ["input_read", "job_add_stencil"])


def split_options(commands):
    return [[shlex.split(option) for option in re.split(" (?=--)", line)] for line in commands]


def check_parser(program, inputs):
    outcomes = fuzzing.run(program, inputs)
    assert_valid_and_invalid([outcome.status == 0 for outcome in outcomes])
    return outcomes


def parse_number(text):
    match = re.fullmatch(r"\s*([-+]?)0*(\d{1,10})([kmg]?)\s*", text, re.A | re.I)
    value = match and int(match[1] + match[2]) * 1024 ** " kmg".index(match[3].lower() or " ")
    return str(value) if match and -(2**31) <= value < 2**31 else "no"


def test_numbers(tuning, mutate):
    texts = [
        text.replace("\0", "") for text in mutate.generate_texts([*NUMBERS, " 12 ", "5M"], 5000)
    ]
    batches = (("", texts[first : first + 100]) for first in range(0, len(texts), 100))
    parsed = [word for outcome in fuzzing.run(tuning, batches) for word in outcome.output.split()]
    assert dict(zip(texts, parsed, strict=True)) == {text: parse_number(text) for text in texts}
    assert_valid_and_invalid([word != "no" for word in parsed])


def test_tuning_file(tuning, mutate):
    outcomes = check_parser(
        tuning, ((text, []) for text in mutate.generate_texts(TUNING_FILES, 400))
    )
    written = sorted({outcome.output for outcome in outcomes if outcome.status == 0})
    reparsed = fuzzing.run(tuning, ((text, []) for text in written))
    assert [outcome.output for outcome in reparsed] == written


def test_plan_options(plan, mutate):
    check_parser(
        plan, (("", words) for words in mutate.generate_commands(split_options(PLAN_COMMANDS), 400))
    )


def test_plan_offsets(plan, mutate):
    extra_options = ([], ["--walls"], ["--reorder"], ["--op", "allgather"])
    commands = (
        ["--layout", "3x2", "--stencil", text.replace("\0", ""), *mutate.choice(extra_options)]
        for text in mutate.generate_texts(OFFSETS, 200)
    )
    check_parser(plan, (("", words) for words in commands))


@pytest.mark.parametrize(
    ("option", "examples"),
    [("--edges=-", EDGE_LISTS), ("--tuning=/dev/stdin", TUNING_FILES)],
    ids=["edges", "tuning"],
)
def test_plan_files(plan, mutate, option, examples):
    check_parser(
        plan, ((text, ["--layout", "3x2", option]) for text in mutate.generate_texts(examples, 200))
    )


def test_bench_options(mpi, mutate):
    bench = fuzzing.build(
        mpi, "bench", [FUZZ / "bench.c", ROOT / "ompi/tools/cartneigh-bench/options.c"]
    )
    check_parser(
        bench,
        (("", words) for words in mutate.generate_commands(split_options(BENCH_COMMANDS), 400)),
    )


def run_with_info_values(mpi, key, texts, mca=None):
    """Returns texts as valid MPI_Info_set values, and the job that set key to each of them."""
    values = [text.replace("\0", "")[:255] or " " for text in texts]
    path = mpi.work_directory / key
    path.write_bytes("".join(f"{value}\0" for value in values).encode("latin-1"))
    program = mpi.compile("mpicc", "fuzz-info", FUZZ / "info.c")
    job = mpi.mpirun(Layout((1,)), [program, key, path], mca=mca)
    assert job.status == 0, job.describe()
    return values, job


def test_info_levels(mpi, mutate):
    texts = mutate.generate_texts(["node", "node,socket, NUMA ,core"], 500)
    values, job = run_with_info_values(mpi, "cartneigh_levels", texts)
    name = re.compile(r"([ \t]*(node|socket|numa|core)[ \t]*)?", re.A | re.I)
    valid = [all(map(name.fullmatch, value.split(","))) for value in values]
    expected = ["accepted" if is_valid else "refused" for is_valid in valid]
    assert list(zip(values, job.stdout.split(), strict=True)) == list(
        zip(values, expected, strict=True)
    )
    assert_valid_and_invalid(valid)


def test_info_algorithm(mpi, mutate):
    texts = mutate.generate_texts(["peer", "node_pairs", "3"], 200)
    values, job = run_with_info_values(mpi, "cartneigh_algorithm", texts)
    assert job.stdout.split() == ["accepted"] * len(values)
    assert "An invalid value was supplied for an info key" in job.stderr
