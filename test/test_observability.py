"""MPI_T performance variables, and the report's file."""

import re

import counters
import pytest
import reports
from counters import CALLS, NEIGHBOR_CALLS
from launch import ROOT, Layout

PAIR = Layout((2,))
TWO_BY_TWO = Layout((2, 2))
NODE_PAIRS = {"coll_cartneigh_algorithm": "node_pairs"}


@pytest.mark.parametrize("tool", [False, True])
def test_intranode_counters(either, tool):
    job = counters.launch(either, PAIR, tool=tool)
    calls = 2 * NEIGHBOR_CALLS
    assert counters.get_totals(job) == {"calls_peer": calls, "blocks_shared_memory": calls}
    names = ("calls_allreduce", "calls_node", "calls_tiny", "messages_shared_memory")
    assert counters.get_totals(job, "nodeaware") == dict.fromkeys(names, 2 * CALLS)


def test_messages_and_bytes_saved_between_nodes(custom):
    job = counters.launch(custom, TWO_BY_TWO, mca=NODE_PAIRS)
    totals = counters.get_totals(job)
    assert totals["calls_node_pairs"] == 4 * NEIGHBOR_CALLS
    assert totals["blocks_merged"] == 8 * NEIGHBOR_CALLS
    assert totals["messages"] == 2 * NEIGHBOR_CALLS
    assert totals["messages_saved"] == 6 * NEIGHBOR_CALLS
    assert totals["bytes"] + totals["bytes_saved"] - totals["bytes_added"] == 8 * 8 * NEIGHBOR_CALLS
    dense = counters.get_totals(job, "nodeaware")
    assert (dense["messages"], dense["bytes"]) == (2 * CALLS, 2 * 8 * CALLS)


@pytest.mark.parametrize(
    ("layout", "mca", "reason", "blocks"),
    [
        (PAIR, {"coll_cartneigh_shared_memory": 0}, "no_shared_memory", 2),
        (PAIR, {"coll_cartneigh_single_copy_min": 1000}, "single_copy", 2),
        (TWO_BY_TWO, NODE_PAIRS | {"coll_cartneigh_merge_limit": 100}, "merge_limit", 8),
    ],
    ids=["no_shared_memory", "single_copy", "merge_limit"],
)
def test_fallbacks_by_reason(custom, layout, mca, reason, blocks):
    totals = counters.get_totals(counters.launch(custom, layout, size=2000, mca=mca))
    fallbacks = {name: value for name, value in totals.items() if name.startswith("fallbacks_")}
    assert fallbacks == {f"fallbacks_{reason}": blocks * NEIGHBOR_CALLS}


def test_every_variable_is_in_the_manual(custom):
    manual = (ROOT / "docs/observing.md").read_text()
    job = counters.launch(custom, PAIR)
    names = set(re.findall(r" coll_[a-z]+_(?:exchange_)?+(?!calls_)(\w+) ", job.stdout))
    assert names
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(("level", "files"), [(0, ["report.0"]), (2, ["report.0", "report.1"])])
def test_report_goes_to_a_file_per_rank(either, tmp_path, level, files):
    (tmp_path / "report.0").write_text("an earlier job's\n")
    mca = {"coll_cartneigh_report_file": tmp_path / "report", "coll_cartneigh_report": level}
    job = counters.launch(either, PAIR, mca=mca)
    assert job.stderr == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == files
    for rank, name in enumerate(files):
        text, _, summary = (tmp_path / name).read_text().partition("summary: ")
        assert bool(summary) == (rank == 0)
        lines = sorted(text.splitlines())
        assert [line.split(":")[0] for line in lines] == ["cartneigh", "nodeaware", "nodeaware"]
        assert (reports.parse(lines[0]).name, reports.parse(lines[0]).rank) == ("counted", rank)


def test_report_file_without_the_neighbor_component(custom, tmp_path):
    mca = {"coll_cartneigh_report_file": tmp_path / "report", "coll_cartneigh_priority": -1}
    counters.launch(custom, PAIR, mca=mca)
    assert 'nodeaware: "counted"' in (tmp_path / "report.0").read_text()


@pytest.mark.parametrize(
    ("size", "mca", "is_single_copy"),
    [
        (4 << 20, {"mpi_yield_when_idle": 0}, True),
        (1 << 20, {"mpi_yield_when_idle": 0}, False),
        (1 << 20, {"mpi_yield_when_idle": 1}, True),
        (4 << 20, {"btl": "self,tcp"}, False),
        (4 << 20, {"smsc": "^cma,knem,xpmem"}, False),
    ],
)
def test_largest_blocks_use_single_copy_by_default(custom, size, mca, is_single_copy):
    totals = counters.get_totals(counters.launch(custom, PAIR, size=size, mca=mca))
    assert (
        totals["fallbacks_single_copy" if is_single_copy else "blocks_shared_memory"]
        == 2 * NEIGHBOR_CALLS
    )


def test_report_is_printed_if_its_file_cannot_be_written(custom, tmp_path):
    path = tmp_path / "missing" / "report"
    job = counters.launch(custom, PAIR, mca={"coll_cartneigh_report_file": path})
    assert f"{path}.0" in job.stdout + job.stderr
    assert "No such file or directory" in job.stdout + job.stderr
    assert [report.name for report in reports.get_all_reports(job)] == ["counted"]
