"""The user's choice of algorithms, rule files and components takes precedence over our defaults."""

import json
import re

import counters
import dense
import pytest
from launch import SOURCES, UNEVEN, Layout

PAIR = Layout((2,))
THREE_RANKS = Layout((3,))
BLOCKING_SLOTS = {*dense.REPORTED_AS, "barrier"}
TUNED_SLOTS = BLOCKING_SLOTS - {"scan", "exscan"}
ALL_SLOTS = {slot for name in BLOCKING_SLOTS for slot in (name, f"i{name}", f"{name}_init")}
DYNAMIC_RULES = {"coll_tuned_use_dynamic_rules": 1}
TUNED_FILE = "coll_tuned_dynamic_rules_filename"
HAN_FILE = "coll_han_dynamic_rules_filename"

# Collective 2 is allreduce, 7 bcast, 3 alltoall and 13 reduce_scatter_block.
TUNED_RULES = """\
# 17 numbers in a comment are no rules
4 # collectives

2 # allreduce
1
0 2
0 1 0 0 # basic_linear
0x10000 4 0 0

7 1 0 1
0 0 0 0 # bcast only has tuned's built-in decision
3 1 0 1
0 1 0 0
13 2
0 0
2 1
\t0 1 0 0"""

HAN_RULES = """\
3 # collectives
allreduce 1
  global_communicator 1
    1 2
      0 han @simple
      65536 tuned [1024 2048]

bcast 0 # no rules
11 1 # reduce
  2 1 1 1
    0 basic
"""


def launch(mpi, layout, mca, *arguments, **options):
    program = mpi.compile("mpicc", "selection", SOURCES / "selection.c")
    return mpi.mpirun(layout, [program, *arguments], mca=dense.REPORT | mca, **options)


def is_served(report):
    """Other calls do not count: a fallback algorithm may make them, or create communicators."""
    collective = report.name.removeprefix("i").removesuffix("_init")
    return dense.REPORTED_AS.get(collective, collective) in report.calls


def get_forwarded_slots(job):
    """Maps each slot whose call was forwarded to the parameter that the report names."""
    pattern = r'nodeaware: "(\w+)" .*; left to the fallback component: (?:.*, )?\1 1 \((\w+)\)'
    pairs = re.findall(pattern, job.stderr)
    return {slot: parameter for slot, parameter in pairs if slot in ALL_SLOTS}


def get_served_slots(job):
    """The slots whose call nodeaware ran on every rank. No slot may differ between ranks."""
    assert job.status == 0, job.describe()
    reports = [report for report in dense.get_all_reports(job) if report.name in ALL_SLOTS]
    forwarded = get_forwarded_slots(job)
    reports = [report for report in reports if report.name not in forwarded]
    served = {report.name for report in reports if is_served(report)}
    assert not served & {report.name for report in reports if not is_served(report)}, job.command
    return served


def assert_forwarded(job, expected):
    """expected maps each forwarded slot to the parameter that the report must name."""
    assert get_served_slots(job) == ALL_SLOTS - set(expected), job.command
    assert get_forwarded_slots(job) == expected, job.command


def assert_called_from(job, slot, function_pattern):
    """A function that matches was on the stack when the slot's call applied the operation."""
    functions = set(re.findall(rf"^frame {slot} (\w+)$", job.stdout, re.M))
    assert any(re.fullmatch(function_pattern, name) for name in functions), functions


def write_rules(tmp_path, text):
    path = tmp_path / "rules"
    path.write_text(text, newline="")
    return path


@pytest.mark.parametrize(
    ("algorithms", "slot", "function"),
    [
        (
            {
                "allreduce": "basic_linear",
                "allgather": "ring",
                "reduce_scatter": "ring",
                "barrier": 1,
            },
            "reduce_scatter",
            "ompi_coll_base_reduce_scatter_intra_ring",
        ),
        (
            {"reduce": "linear", "bcast": 1, "allgatherv": "ring", "reduce_scatter_block": 1}
            | {"scan": "linear", "exscan": "recursive_doubling"},
            "reduce",
            "ompi_coll_base_reduce_intra_basic_linear",
        ),
    ],
    ids=["first_half", "second_half"],
)
def test_forced_tuned_algorithm_runs(either, algorithms, slot, function):
    mca = {f"coll_tuned_{name}_algorithm": value for name, value in algorithms.items()}
    job = launch(either, THREE_RANKS, DYNAMIC_RULES | mca)
    assert_forwarded(job, {name: f"coll_tuned_{name}_algorithm" for name in algorithms})
    assert_called_from(job, slot, function)


def test_forced_tuned_algorithm_is_forwarded_through_han(custom):
    job = launch(custom, UNEVEN, DYNAMIC_RULES | {"coll_tuned_reduce_algorithm": "linear"})
    assert_forwarded(job, {"reduce": "coll_tuned_reduce_algorithm"})
    assert_called_from(job, "reduce", "ompi_coll_base_reduce_intra_basic_linear")


def test_settings_that_stock_ignores_forward_nothing(custom, tmp_path):
    mca = {
        # Without coll_tuned_use_dynamic_rules.
        "coll_tuned_reduce_algorithm": "linear",
        TUNED_FILE: write_rules(tmp_path, TUNED_RULES),
        # han is not enabled on one node.
        "coll_han_use_simple_bcast": 1,
        "coll_libnbc_iallreduce_algorithm": "ignore",
    }
    assert_forwarded(launch(custom, PAIR, mca), {})


@pytest.mark.parametrize(
    "text",
    [
        TUNED_RULES,
        TUNED_RULES.replace("\n", "\r\n") + "\r\n",
        "rule-file-version-2\n" + TUNED_RULES.replace("0 1 0 0 #", "0 1 0 0 20 #"),
    ],
    ids=["comments", "crlf", "version_2"],
)
def test_tuned_rule_file_affects_only_collectives_with_rules(custom, tmp_path, text):
    job = launch(custom, THREE_RANKS, DYNAMIC_RULES | {TUNED_FILE: write_rules(tmp_path, text)})
    assert_forwarded(job, dict.fromkeys(["allreduce", "reduce_scatter_block"], TUNED_FILE))
    assert_called_from(job, "allreduce", "ompi_coll_base_reduce_intra_basic_linear")


@pytest.mark.parametrize("is_valid", [True, False])
def test_json_rule_file_affects_only_collectives_with_rules(plugin, tmp_path, is_valid):
    if plugin.major_version < 6:
        pytest.skip("tuned reads JSON from Open MPI 6.0 on")
    algorithms = {"allreduce": "basic_linear", "reduce": 1, "bcast": 0, "allgather": "ignore"}
    collectives = {name: [{"rules": [{"alg": value}]}] for name, value in algorithms.items()}
    key = "collectives" if is_valid else "misspelled"
    path = write_rules(tmp_path, json.dumps({"rule_file_version": 3, key: collectives}))
    job = launch(plugin, THREE_RANKS, DYNAMIC_RULES | {TUNED_FILE: path})
    assert_forwarded(job, dict.fromkeys(["allreduce", "reduce"] if is_valid else [], TUNED_FILE))
    if is_valid:
        assert_called_from(job, "allreduce", "ompi_coll_base_reduce_intra_basic_linear")


@pytest.mark.parametrize(
    "text",
    [None, TUNED_RULES[:-4], TUNED_RULES.replace("\t0", "8"), TUNED_RULES.replace("13 2", "99 2")],
    ids=["missing", "truncated", "first_size_not_zero", "unknown_collective"],
)
def test_rule_file_that_tuned_rejects_forwards_nothing(custom, tmp_path, text):
    path = tmp_path / "missing" if text is None else write_rules(tmp_path, text)
    assert_forwarded(launch(custom, PAIR, DYNAMIC_RULES | {TUNED_FILE: path}), {})


def test_han_parameters_select_han(either):
    parameters = {
        "allreduce": ("coll_han_use_allreduce_algorithm", "simple"),
        "reduce": ("coll_han_reduce_dynamic_global_communicator_module", 1),
        "bcast": ("coll_han_use_simple_bcast", 1),
        "allgather": ("coll_han_allgather_up_module", 0),
    }
    # han has no allgatherv for the user's communicators.
    mca = dict(parameters.values()) | {"coll_han_allgatherv_dynamic_intra_node_module": 1}
    job = launch(either, dense.TWO_BY_TWO, mca)
    assert_forwarded(job, {slot: name for slot, (name, _) in parameters.items()})
    assert_called_from(job, "allreduce", "mca_coll_han_allreduce_intra_simple")
    assert_called_from(job, "reduce", "ompi_coll_base_reduce_intra_basic_linear")


def test_han_rule_file_affects_only_collectives_with_rules(custom, tmp_path):
    mca = {"coll_han_use_dynamic_file_rules": 1, HAN_FILE: write_rules(tmp_path, HAN_RULES)}
    job = launch(custom, dense.TWO_BY_TWO, mca)
    assert_forwarded(job, dict.fromkeys(["allreduce", "reduce"], HAN_FILE))
    assert_called_from(job, "allreduce", "mca_coll_han_allreduce_intra_simple")


def test_rule_file_that_han_rejects_forwards_nothing(custom, tmp_path):
    path = write_rules(tmp_path, HAN_RULES.replace("@simple", "@fastest"))
    mca = {"coll_han_use_dynamic_file_rules": 1, HAN_FILE: path, "coll_base_verbose": 1}
    job = launch(custom, dense.TWO_BY_TWO, mca)
    assert "could not fully read dynamic rules file" in job.stderr
    assert_forwarded(job, {})


def test_forced_libnbc_algorithm_affects_nonblocking_and_persistent_forms(either):
    names = ("allreduce", "allgather", "scan", "exscan")
    job = launch(either, THREE_RANKS, {f"coll_libnbc_i{name}_algorithm": 1 for name in names})
    expected = {
        slot: f"coll_libnbc_i{name}_algorithm"
        for name in names
        for slot in (f"i{name}", f"{name}_init")
    }
    assert_forwarded(job, expected)
    assert_called_from(job, "iallreduce", r"NBC_\w+")
    assert_called_from(job, "allreduce_init", r"NBC_\w+")


@pytest.mark.parametrize(
    ("component", "slots"),
    [
        ("xhc", ["allreduce", "barrier", "bcast", "reduce"]),
        ("acoll", ["allgather", "allreduce", "barrier", "bcast", "reduce"]),
    ],
    ids=["xhc", "acoll"],
)
def test_component_enabled_as_in_its_manual_keeps_its_collectives(plugin, component, slots):
    if f"MCA coll: {component} " not in plugin.ompi_info:
        pytest.skip(f"this Open MPI has no coll/{component}")
    parameter = f"coll_{component}_priority"
    job = launch(plugin, THREE_RANKS, {parameter: 40, "coll_acoll_comm_size_thresh": 2})
    assert_forwarded(job, dict.fromkeys(slots, parameter))


@pytest.mark.parametrize("parity", [0, 1])
def test_disabled_collectives_are_forwarded_in_all_forms(custom, parity):
    parameters = {
        name: f"coll_nodeaware_disable_{name}" for name in sorted(BLOCKING_SLOTS)[parity::2]
    }
    job = launch(custom, PAIR, dict.fromkeys(parameters.values(), 1))
    expected = {
        slot: parameter
        for name, parameter in parameters.items()
        for slot in (name, f"i{name}", f"{name}_init")
    }
    assert_forwarded(job, expected)


def test_first_process_decides_for_all_ranks(custom):
    # On two ranks, every tree is the same single message.
    groups = [(1, {"coll_tuned_bcast_algorithm": 1}), (1, {"coll_tuned_reduce_algorithm": 1})]
    job = launch(custom, PAIR, DYNAMIC_RULES, groups=groups)
    assert_forwarded(job, {"bcast": "coll_tuned_bcast_algorithm"})


def test_algorithm_written_through_mpi_t_affects_new_communicators(custom):
    job = launch(custom, THREE_RANKS, DYNAMIC_RULES, "coll_tuned_reduce_algorithm", 1)
    assert_forwarded(job, {"reduce": "coll_tuned_reduce_algorithm"})
    assert_called_from(job, "reduce", "ompi_coll_base_reduce_intra_basic_linear")


def test_forwarded_calls_are_counted(either):
    job = counters.launch(either, PAIR, mca=DYNAMIC_RULES | {"coll_tuned_allreduce_algorithm": 1})
    assert counters.get_totals(job, "nodeaware") == {"fallbacks_user_choice": 2 * counters.CALLS}


@pytest.mark.parametrize(
    ("components", "served", "function"),
    [
        ("cartneigh,tuned", ALL_SLOTS - TUNED_SLOTS, r"ompi_coll_base_allreduce_intra_\w+"),
        ("basic,cartneigh", ALL_SLOTS - BLOCKING_SLOTS, "mca_coll_basic_allreduce_intra"),
        ("cartneigh,libnbc", BLOCKING_SLOTS, None),
        ("tuned,nodeaware", ALL_SLOTS, None),
        ("cartneigh,basic,libnbc", set(), "mca_coll_basic_allreduce_intra"),
    ],
    ids=lambda value: value if isinstance(value, str) and "," in value else "",
)
def test_listed_components_win_over_added_ones(either, components, served, function):
    job = launch(either, PAIR, {"coll": components})
    assert get_served_slots(job) == served
    if function is not None:
        assert_called_from(job, "allreduce", function)


def test_listed_tuned_wins_over_added_han(custom):
    job = launch(custom, dense.TWO_BY_TWO, {"coll": "cartneigh,tuned"})
    assert get_served_slots(job) == ALL_SLOTS - TUNED_SLOTS
    assert_called_from(job, "allreduce", r"ompi_coll_base_allreduce_intra_\w+")
    assert "mca_coll_han" not in job.stdout


@pytest.mark.parametrize("tool", [False, True])
def test_cartneigh_runs_neighbor_calls_with_an_incomplete_list(either, tool):
    job = counters.launch(either, PAIR, tool=tool, mca={"coll": "cartneigh,tuned"})
    assert counters.get_totals(job)["calls_peer"] == 2 * counters.NEIGHBOR_CALLS


@pytest.mark.parametrize("tool", [False, True])
def test_shared_parameters_work_without_the_neighbor_component(either, tmp_path, tool):
    mca = {
        "coll": "^cartneigh",
        "coll_cartneigh_report": 2,
        "coll_cartneigh_report_file": tmp_path / "report",
        "coll_cartneigh_shared_memory": 0,
        "coll_cartneigh_tuning_file": tmp_path / "missing.tuning",
    }
    job = counters.launch(either, PAIR, tool=tool, mca=mca)
    assert counters.get_totals(job) == {}
    assert counters.get_totals(job, "nodeaware")["fallbacks_no_shared_memory"] == 2 * counters.CALLS
    assert 'nodeaware: "counted" rank 1' in (tmp_path / "report.1").read_text()
    assert "missing.tuning" in job.stdout + job.stderr


def test_shared_parameters_are_deregistered_when_nodeaware_is_unloaded_early(either, tmp_path):
    mca = {
        "coll": "^cartneigh",
        "topo": "^cartneigh",
        "coll_nodeaware_priority": -1,
        "coll_cartneigh_report_file": tmp_path / "report",
    }
    assert get_served_slots(launch(either, PAIR, mca)) == set()
    assert list(tmp_path.iterdir()) == []
