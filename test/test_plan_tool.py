"""cartneigh-plan: its figures, its formats and its errors."""

import itertools
import random
import re
import subprocess
from collections import Counter

import counters
import pytest
from launch import Layout
from planning import (
    ALGORITHM_CONDITIONS,
    LIBRARY,
    get_error_message,
    get_output,
    get_plan,
    run_tool,
)

NINE_POINT = "--layout 16x1 --stencil box --dims 2"
EDGES = "0 1 100\n1 2 200\n2 0\n"


def test_nine_point_stencil_has_the_papers_figures(either):
    result = get_plan(either, f"{NINE_POINT} --size 100")
    direct, combined = result["algorithms"]["direct"], result["algorithms"]["stencil"]
    assert result["detected"] == "stencil of 8 offsets on a 4x4 grid (periodic, periodic)"
    assert (direct["rounds"], direct["messages"], direct["bytes"]) == (1, 16 * 8, 16 * 8 * 100)
    # V = 12 blocks in C = 4 messages; each block and each message has a length before it.
    assert (combined["rounds"], combined["messages"]) == (2, 16 * 4)
    assert combined["bytes"] == 16 * (12 * (100 + 4) + 4 * 8)


def test_the_choice_changes_at_the_cut_off(custom):
    def get_time_saved(size):
        rows = get_plan(custom, f"{NINE_POINT} --network tcp --size {size}")["algorithms"]
        return rows["direct"]["time_us"] - rows["stencil"]["time_us"]

    small = get_plan(custom, f"{NINE_POINT} --network tcp")
    cutoff = small["algorithms"]["stencil"]["cutoff"]
    assert small["chosen"] == "stencil"
    assert get_time_saved(cutoff * 9 // 10) > 0 > get_time_saved(cutoff * 11 // 10)


@pytest.mark.parametrize("layout", [Layout((3, 3)), Layout((3, 1, 2)), Layout((1,) * 6)], ids=str)
def test_plan_matches_the_counters_of_a_job(custom, layout):
    edges = "".join(f"{a} {b}\n" for a, b in itertools.permutations(range(6), 2))
    machine = f"--layout {layout} --network tcp --shared-cores"
    planned = get_plan(custom, f"{machine} --edges -", edges)
    row = planned["algorithms"][planned["chosen"]]
    job = counters.launch(custom, layout)
    totals = counters.get_totals(job)
    assert totals[f"calls_{planned['chosen']}"] == 6 * counters.NEIGHBOR_CALLS
    assert totals["messages"] == row["messages"] * counters.NEIGHBOR_CALLS
    assert totals["bytes"] == row["bytes"] * counters.NEIGHBOR_CALLS

    planned = get_plan(custom, f"{machine} --op allreduce")
    totals = counters.get_totals(job, "nodeaware")
    assert totals[f"calls_{planned['chosen']}"] == 6 * counters.CALLS
    assert totals["bytes"] == planned["algorithms"][planned["chosen"]]["bytes"] * counters.CALLS


@pytest.mark.parametrize(
    ("job", "direct"),
    [
        ("24x1 --size 4k --shared-cores", False),
        ("24x1 --size 1m --shared-cores", True),
        ("24x1 --size 1m", False),
        ("37x1 --size 1m", False),
    ],
)
def test_allgather_between_single_rank_nodes_stages_nothing(custom, job, direct):
    arguments = f"--layout {job} --network tcp --op allgather --rank 23"
    assert (get_plan(custom, arguments)["algorithms"]["long"]["rounds"] == 1) == direct
    assert "work+" not in get_output(custom, arguments)


def test_long_bcast_between_two_single_rank_nodes_is_one_message(custom):
    result = get_plan(custom, "--layout 2x1 --network tcp --op bcast --size 1m")
    assert result["algorithms"][result["chosen"]]["messages"] == 1


@pytest.mark.parametrize("op", ["reduce", "bcast", "allgather", "reduce_scatter", "scan"])
def test_dense_collectives_reach_every_node(custom, op):
    result = get_plan(custom, f"--layout 5x3 --op {op} --size 64k")
    assert result["algorithms"][result["chosen"]]["bytes"] >= 4 * 65536
    assert result["steps"]


def test_long_allreduce_sends_the_minimum_volume(custom):
    result = get_plan(custom, "--layout 8x4 --size 4m")
    assert result["algorithms"][result["chosen"]]["bytes"] == 2 * 7 * (4 << 20)


@pytest.mark.parametrize(("limit", "sizes"), [(4097, [4096 + 4 + 8]), (4096, [4096, 4 + 8])])
def test_blocks_from_single_copy_min_on_are_sent_separately(custom, limit, sizes):
    """A scheduled message has a length of 8 bytes, and a header of 4 for its bundle."""
    arguments = f"--layout 1x2 --stencil 1 --size 4096 --set single_copy_min={limit}"
    trace = get_output(custom, f"{arguments} --format simgrid")
    assert [int(size) for size in re.findall(r"^0 isend 1 \d+ (\d+)", trace, re.M)] == sizes


def test_help_lists_the_algorithm_table(custom):
    section = get_output(custom, "--help").partition("Neighbor algorithms\n")[2]
    assert [line.split()[0] for line in section.splitlines()] == list(ALGORITHM_CONDITIONS)
    assert "node_pairs" in ALGORITHM_CONDITIONS


def test_help_explains_the_notation_of_steps(custom):
    steps = get_plan(custom, f"{NINE_POINT} --algorithm stencil")["steps"]
    terms = set(re.findall(r"[a-z]+", " ".join(steps))) - {"send", "to", "receive", "from"}
    assert {"phase", "transit", "after"} <= terms
    assert terms <= set(re.findall(r"^  ([a-z]+)", get_output(custom, "--help"), re.M))


@pytest.mark.parametrize(
    "job",
    ["4x4 --size 1M", "16x1 --size 64k", "6x8 --size 256k --network tcp", "5x3 --op reduce"],
)
def test_chosen_dense_algorithm_has_the_minimum_time(custom, job):
    result = get_plan(custom, f"--layout {job}")
    times = {name: row["time_us"] for name, row in result["algorithms"].items()}
    assert len(times) > 1
    assert times[result["chosen"]] == min(times.values())


def test_barrier_sends_empty_messages(custom):
    result = get_plan(custom, "--layout 5x3 --op barrier")
    row = result["algorithms"][result["chosen"]]
    assert row["messages"] >= 2 * 4
    assert row["bytes"] == 0


def test_dense_text_explains_its_notation(custom):
    explanation, program = get_output(custom, "--layout 4x4 --size 1M").split("Rank 0 under")
    terms = set(re.findall(r"\b(slot|peer|await|open|publish|fetch|work|space)", program))
    assert len(terms) > 5
    assert [term for term in terms if term not in explanation] == []
    assert "Negative numbers" in explanation


def test_help_lists_the_dense_algorithms(custom):
    section = get_output(custom, "--help").partition("Dense algorithms\n")[2].partition("\n\n")[0]
    listed = (
        get_plan(custom, "--layout 4x4")["algorithms"]
        | get_plan(custom, "--layout 4x4 --op scan")["algorithms"]
        | get_plan(custom, "--layout 1x4")["algorithms"]
    )
    assert [line.split()[0] for line in section.splitlines()] == list(listed)


@pytest.mark.parametrize("op", ["alltoall", "alltoallv", "alltoallw"])
def test_alltoall_has_one_message_per_pair_of_nodes(custom, op):
    result = get_plan(custom, f"--layout 3+1+4 --round-robin --network tcp --op {op} --size 100")
    peer, merged = result["algorithms"].values()
    block_count = 2 * (3 * 1 + 3 * 4 + 1 * 4)
    assert (peer["messages"], peer["bytes"]) == (block_count, block_count * 100)
    assert (merged["messages"], merged["bytes"]) == (6, block_count * (100 + 4) + 6 * 8)
    assert result["chosen"] == merged["name"] == "node_pairs"
    assert result["initial"] == ("node_pairs" if op == "alltoall" else "peer")


def test_bruck_serves_short_blocks_up_to_its_cut_off(custom):
    arguments = "--layout 27x2 --network tcp --op alltoall"
    result = get_plan(custom, arguments)
    row = result["algorithms"][result["chosen"]]
    assert (row["name"], row["detail"]) == ("bruck", "radix 3")
    assert (row["rounds"], row["messages"]) == (3, 27 * 2 * 3)
    assert get_plan(custom, f"{arguments} --size {2 * row['cutoff']}")["chosen"] != "bruck"
    assert get_plan(custom, f"{arguments} --size 1m")["chosen"] == "peer"

    section = (
        get_output(custom, "--help").partition("Exchange algorithms\n")[2].partition("\n\n")[0]
    )
    assert [line.split()[0] for line in section.splitlines()] == list(result["algorithms"])


@pytest.mark.parametrize("op", ["gather", "gatherv", "scatter", "scatterv"])
def test_gather_and_scatter_form_a_tree_of_nodes(custom, op):
    result = get_plan(custom, f"--layout 64x2 --op {op} --root 37 --rank 37")
    row = result["algorithms"][result["chosen"]]
    assert (result["root"], row["name"], row["rounds"], row["messages"]) == (37, "bruck", 2, 63)
    message = "receive from" if op.startswith("gather") else "send to"
    assert sum(message in step for step in result["steps"]) == 2 * 7 + 1


def test_gather_costs_its_root_as_much_as_a_scatter(custom):
    gather, scatter = (
        get_plan(custom, f"--layout 160x12 --op {op} --mode nonblocking")
        for op in ("gather", "scatter")
    )
    assert gather["chosen"] == scatter["chosen"] == "bruck"
    assert gather["algorithms"]["peer"]["time_us"] == pytest.approx(
        scatter["algorithms"]["peer"]["time_us"]
    )


def test_blocking_gather_forwards_only_blocks_of_the_safe_size(custom):
    def count_messages(arguments):
        result = get_plan(custom, f"--layout 4x4 --network tcp --op gather {arguments}")
        return result["algorithms"]["node_pairs"]["messages"]

    assert count_messages("--size 1k") == count_messages("--size 8k --mode nonblocking") == 3
    assert count_messages("--size 8k") == 3 + 12


def test_empty_blocks_have_no_message_of_their_own(custom):
    edges = "0 1 50\n0 2 100\n3 0\n1 3 0\n"
    arguments = "--layout 2x2 --op alltoallv --edges - --size 7"
    rows = get_plan(custom, arguments, edges)["algorithms"]
    assert (rows["peer"]["messages"], rows["peer"]["bytes"]) == (2, 107)
    assert rows["node_pairs"]["bytes"] == 107 + 8 * 4 + 2 * 8
    trace = get_output(custom, f"{arguments} --algorithm peer --format simgrid", edges)
    assert trace.count("isend") == trace.count("irecv") == 3


def test_idle_rank_prevents_forwarding_unless_the_request_is_persistent(custom):
    def select_algorithm(active_count, mode):
        edges = "".join(f"{a} {b}\n" for a, b in itertools.permutations(range(active_count), 2))
        arguments = f"--layout 4x4 --network tcp --op alltoallw --edges - --mode {mode}"
        result = get_plan(custom, arguments, edges)
        return result["chosen"], result["ranks"]

    assert select_algorithm(16, "blocking") == ("node_pairs", 16)
    assert select_algorithm(15, "blocking") == ("peer", 16)
    assert select_algorithm(15, "persistent") == ("node_pairs", 15)


def test_text_marks_the_choice(custom):
    text = get_output(custom, f"{NINE_POINT} --algorithm peer")
    assert re.findall(r"^\* (\w+) +\d", text, re.M) == ["peer"]
    assert len(re.findall("send to", text)) == 8


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "\ufeffSource,Target,Bytes\r\n0,1,100\r\n\r\n1,2,200\r\n2,0,\r\n",
        '# a comment\n"0";"1";"100"\n\t1\t2\t200 # another\n2 0',
        "bytes,target,source\n100,1,0\n200,2,1\n,0,2\n",
        ',note,Target,Source,Size (bytes)\n0,"a, b",1,0,100\n1,#N/A,2,1,200\n2,no. #3,0,2,\n',
        "label\tsource\ttarget\tweight\nfirst edge\t0\t1\t100\n\t1\t2\t200.0\nx\t2\t0\n",
        "0 1 100 a\n1 2 200 b\n2 0 7 c\n",
        "# bytes source target\n"
        + "".join(
            "{:.18e} {:.18e} {:.18e}\n".format(*row)
            for row in [(100, 0, 1), (200, 1, 2), (7, 2, 0)]
        ),
        f"# edges from source to target\n{EDGES}",
    ],
    ids=["clean", "spreadsheet", "typed", "reversed", "extra", "tabs", "unnamed", "numpy", "prose"],
)
def test_edge_list_accepts_common_formats(custom, text):
    row = get_plan(custom, "--layout 3x1 --edges - --size 7", text)["algorithms"]["direct"]
    assert (row["messages"], row["bytes"]) == (3, 307)


def test_unknown_column_is_not_a_size(custom):
    completed = run_tool(custom, "--layout 2x1 --edges - --format dot", "id,source,target\n9,1,0\n")
    assert re.findall(r"(\d -> \d).*: (\d+) B", completed.stdout) == [("1 -> 0", "8")]
    assert "no column is named bytes" in completed.stderr


def test_unknown_setting_lists_all_names(custom):
    names = get_error_message(custom, "--layout 2x1 --set x=1").partition("one of ")[2].split(", ")
    table = (LIBRARY / "model/cartneigh_cost_params.c").read_text()
    assert names[5:-1] == re.findall(r'= \{"(\w+)",', table)


def get_traced_traffic(trace):
    """Returns the messages and the bytes between nodes in a SimGrid trace."""
    node_of = trace.splitlines()[1].split()[1:]
    sends = re.findall(r"^(\d+) isend (\d+) \d+ (\d+)", trace, re.M)
    sizes = [int(size) for a, b, size in sends if node_of[int(a)] != node_of[int(b)]]
    return len(sizes), sum(sizes)


@pytest.mark.parametrize("layout", ["7x1", "6x3", "1+9+2+1+1+1+1", "3+2+4 --round-robin"])
def test_dense_comparison_counts_what_all_programs_send(custom, layout):
    """The comparison plans only a part of some ranks' programs, and a trace all of them."""
    ops = ["allreduce", "reduce", "bcast", "allgather", "reduce_scatter", "barrier", "scan"]
    variants = ["--size 72", "--size 600008 --network tcp", "--size 8k --order rank"]
    for op, variant in itertools.product(ops, variants):
        arguments = f"--layout {layout} --op {op} {variant}"
        for name, row in get_plan(custom, arguments)["algorithms"].items():
            trace = get_output(custom, f"{arguments} --algorithm {name} --format simgrid")
            assert (row["messages"], row["bytes"]) == get_traced_traffic(trace), (arguments, name)


def test_largest_allgather_delivers_each_block_to_each_other_node(custom):
    result = get_plan(custom, "--layout 2048x32 --op allgather")
    assert result["algorithms"]["long"]["bytes"] == 2047 * 65536 * 8


def test_long_allreduce_on_a_prime_number_of_nodes(custom):
    result = get_plan(custom, "--layout 16381x1 --op allreduce --size 1g")
    assert result["algorithms"]["long"]["bytes"] == 2 * 16380 << 30


def test_largest_scan_doubles_its_distance(custom):
    row = get_plan(custom, "--layout 65536x1 --op scan")["algorithms"]["prefix"]
    assert (row["rounds"], row["messages"]) == (16, 15 * 65536 + 1)


def test_node_pairs_has_the_same_steps_if_planned_once_per_node(custom):
    """The idle fourth node makes the job too large for each rank to run its own planner."""
    edges = "".join(f"{a} {b}\n" for a, b in itertools.permutations(range(8), 2) if (a + 2 * b) % 3)
    for rank in range(8):
        arguments = f"--edges - --algorithm node_pairs --rank {rank}"
        expected = get_plan(custom, f"--layout 3+1+4 {arguments}", edges)
        assert get_plan(custom, f"--layout 3+1+4+1 {arguments}", edges) == expected


def test_hub_does_not_make_planning_quadratic(custom):
    edges = "".join(f"0 {rank}\n{rank} 0\n" for rank in range(1, 32768))
    rows = get_plan(custom, "--layout 1024x32 --edges - --algorithm friends", edges)["algorithms"]
    assert rows["direct"]["messages"] == rows["friends"]["messages"] == 2 * (32768 - 32)
    assert rows["node_pairs"]["messages"] == 2 * 1023


def test_few_distant_offsets_are_detected_on_a_large_grid(custom):
    result = get_plan(custom, "--layout 2x16384 --grid 128x256 --stencil '1,0 0,1 60,120'")
    assert result["detected"].startswith("stencil of 3 offsets on a 128x256 grid")


@pytest.mark.parametrize(
    "arguments",
    [
        "--layout 65536x1 --op allreduce --set ports=65535",
        "--layout 2048x32 --op allgather --format simgrid",
        "--layout 1x65536 --op allgather --format dot",
        "--layout 4x4 --size 1g --set chunk=8 --format simgrid",
        "--layout 1024x1 --stencil star --dims 1 --width 1024 --algorithm friends --format dot",
        "--layout 16384x1 --stencil star --dims 1 --width 129",
    ],
)
def test_plan_beyond_the_budget_is_rejected(custom, arguments):
    assert "too large for one process" in get_error_message(custom, arguments)


def test_pairing_on_a_large_irregular_graph_is_rejected(custom):
    rng = random.Random(1)
    edges = "".join(f"{rank} {rng.randrange(16384)}\n" for rank in list(range(16384)) * 28)
    message = get_error_message(custom, "--layout 16384x1 --edges - --algorithm friends", edges)
    assert "too large for one process" in message


def test_unlimited_lifts_the_budget(custom):
    """The trace would have billions of lines, so only its first is read."""
    arguments = ["--layout=4x4", "--size=1g", "--set=chunk=8", "--format=simgrid", "--unlimited"]
    command = [custom.prefix / "bin/cartneigh-plan", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first_line = process.stdout.readline()
        process.kill()
    assert "the node of each process" in first_line


def render_dot(drawing):
    return subprocess.run(
        ["dot", "-Tplain"], input=drawing, capture_output=True, text=True, timeout=60, check=True
    ).stdout


def test_graphviz_draws_every_message(custom):
    drawn = render_dot(get_output(custom, f"{NINE_POINT} --algorithm stencil --format dot"))
    assert Counter(line.split()[0] for line in drawn.splitlines())["edge"] == 16 * 4


def test_graphviz_draws_the_placement(custom):
    arguments = "--layout 4x4 --stencil star --grid 4x4 --walls --reorder --format placement"
    cells = [line.split() for line in render_dot(get_output(custom, arguments)).splitlines()]
    node_of = {int(words[1]): words[6] for words in cells if words[0] == "node"}
    squares = [{node_of[corner + step] for step in (0, 1, 4, 5)} for corner in (0, 2, 8, 10)]
    assert sorted(map(sorted, squares)) == [["0"], ["1"], ["2"], ["3"]]


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("", None, "--layout is required"),
        ("--layout 4x", None, "--layout needs a whole number"),
        ("--layout 60000x60000", None, "the most is 65536"),
        ("--layout 4x4 --stencil box --grid 3x5", None, "--grid has 15 cells"),
        ("--layout 4x4 --stencil '1,0 1'", None, "same number of coordinates"),
        ("--layout 1024x16 --stencil box --dims 8 --width 9", None, "more than 8388608 edges"),
        ("--layout 4x1 --stencil box --algorithm node_pairs", None, "does not apply"),
        ("--layout 4x4 --op transpose", None, "must be one of allreduce"),
        (
            "--layout 4x4 --stencil box --op gather",
            None,
            "allgather, alltoallv, alltoallw, gatherv",
        ),
        ("--layout 4x4 --stencil box --algorithm bruck", None, "bruck does not apply"),
        ("--layout 4x4 --stencil box --algorithm long", None, "must be one of auto, direct"),
        ("--layout 4x4 --op alltoall --algorithm direct", None, "must be one of auto, peer"),
        ("--layout 4x4 --op alltoall --algorithm bruck", None, "bruck does not apply"),
        ("--layout 4x4 --op alltoall --root 1", None, "--root needs --op gather"),
        ("--layout 4x4 --op gather --root 16", None, "--root must be below"),
        ("--layout 4x4 --op gather --size 0", None, "--size must be positive"),
        ("--layout 4x4 --mode persistent", None, "--mode needs an exchange"),
        ("--layout 1024x16 --op alltoall", None, "more than 8388608 edges"),
        ("--layout 3x1 --op gatherv --edges -", "1 0\n0 2\n", "an edge ends at rank 2"),
        ("--layout 3x1 --op scatterv --edges -", "1 0\n0 2\n", "an edge starts at rank 1"),
        ("--layout 4x4 --size 12", None, "multiple of 8"),
        ("--layout 4x4 --set speed=1", None, 'not "speed"'),
        ("--layout 2x1 --edges /nowhere", None, "/nowhere: No such file"),
        ("--layout 2x1 --edges -", "0 1\n\n1 2\n", "-:3: a rank of this layout"),
        ("--layout 2x1 --edges -", "0,,1\n", "-:1: a cell is empty"),
        ("--layout 2x1 --edges -", "0,1\n#N/A,1\n", "-:2: a rank of this layout"),
        ("--layout 2x1 --edges -", "0 1 #N/A\n", 'to 2147483647, not "#n/a"'),
        ("--layout 2x1 --edges -", "source,target,bytes\n0,1,#REF!\n", "-:2: a size"),
        ("--layout 2x1 --edges -", "source;target;bytes\n0;1;#WERT!\n", "-:2: a size"),
        ("--layout 2x1 --edges -", "0,1,####\n", "-:1: a size"),
        ("--layout 2x1 --edges -", "0 1 2.5e+00\n", "-:1: a size must be a whole number"),
        ("--layout 2x1 --edges -", "0;1;2.000\n", '"2.000" is ambiguous'),
        ("--layout 2x1 --edges -", "source,target,bytes\n0,1,2,000\n", "-:2: this line has 4"),
        ("--layout 2x1 --edges -", "source,target,source\n", "names a column twice"),
        ("--layout 2x1 --edges -", "source,target\n", "- has no edges"),
        ("--layout 2x1 --edges -", "0\n", "-:1: a line needs a source, a target"),
    ],
)
def test_invalid_input_is_reported(custom, arguments, text, message):
    assert message in get_error_message(custom, arguments, text)
