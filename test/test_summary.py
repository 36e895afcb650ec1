"""The summary at the end of a job, as text and as JSON."""

import json
import re
import shlex
from pathlib import Path

from launch import SOURCES, Layout

PAIR = Layout((2,))
ALTERNATING = Layout((2, 2), interleaved=True)
FILE_PARAMETER = "coll_cartneigh_summary_file"


def launch(mpi, layout, scenarios, **options):
    program = mpi.compile("mpicc", "summary", SOURCES / "summary.c", "-pthread")
    job = mpi.mpirun(layout, [program, *scenarios.split()], **options)
    assert job.status == 0, job.describe()
    job.require_cartneigh()
    return job


def read_summaries(path):
    return [json.loads(text) for text in re.findall(r"(?ms)^\{.*?^\}", path.read_text())]


def get_summary(mpi, layout, scenarios, path, mca=None, **options):
    """Returns the job and its JSON summary."""
    job = launch(mpi, layout, scenarios, mca={FILE_PARAMETER: path} | (mca or {}), **options)
    return job, json.loads(path.read_text())


def index_by(key, items):
    return {item[key]: item for item in items}


def get_settings(summary):
    return {advice["id"]: advice["setting"] for advice in summary["advice"]}


def test_calls_and_fallbacks_with_the_report_on_rank_0_only(either, tmp_path):
    job, summary = get_summary(
        either,
        PAIR,
        "dense unfreed threads timed unmatched",
        tmp_path / "summary.json",
        {"coll_nodeaware_disable_reduce_scatter": 1},
        groups=[(1, {"coll_cartneigh_report": 1}), (1, {})],
    )
    rows = index_by("name", summary["collectives"])
    expected = {
        "scan": (10, 8, 4096, "node"),
        "allgatherv": (1, 24, 24, "node"),
        "reduce_scatter_block": (1, 40, 40, "node"),
        "alltoallv": (1, 56, 56, "peer"),
        "iallreduce": (1, 32, 32, "node"),
        "igather": (1, 48, 48, "peer"),
        "neighbor_alltoall": (1, 8, 8, "peer"),
        "neighbor_alltoallw": (1, 12, 12, "peer"),
        "neighbor_alltoallv_init": (4, 24, 24, "peer"),
        "allgather_init": (4, 16, 16, "node"),
        "exscan": (600, 4, 4, "node"),
    }
    for name, values in expected.items():
        row = rows[name]
        (algorithm,) = row["algorithms"]
        assert (row["calls"], row["min_bytes"], row["max_bytes"], algorithm["name"]) == values, name
        assert 0 < row["time_ns"] == algorithm["time_ns"]
    # The slack is for the two clocks' rates.
    assert rows["scatter"]["time_ns"] <= 1.1 * int(re.search(r"scatter_ns (\d+)", job.stdout)[1])

    fallbacks = {row["name"]: (row["calls"], row["reason"]) for row in summary["fallbacks"]}
    assert fallbacks == {
        "reduce_scatter": (3, "coll_nodeaware_disable_reduce_scatter is set"),
        "neighbor_alltoall": (1, "only one end lists some edge of the graph"),
    }
    assert "reduce_scatter" not in rows
    assert (summary["counted_rank"], summary["ranks"]) == (0, 2)
    assert summary["remarks"] == summary["advice"] == []

    assert job.stderr.count("summary: cartneigh on rank 0 of 2") == 1
    assert "Only this rank's calls are counted" in job.stderr
    assert re.search(r"summary: +scan +10 .* 8 B to 4 KiB +node 10\n", job.stderr)
    assert re.search(r"summary: +reduce_scatter +3 .* to tuned, as coll_nodeaware_", job.stderr)
    assert job.stderr.endswith("summary: Settings that would help: none found\n")


def test_advice_to_reorder_and_to_add_shared_memory_ends_once_followed(custom, tmp_path):
    path = tmp_path / "summary.json"
    job, summary = get_summary(
        custom, ALTERNATING, "ring", path, {"coll_cartneigh_shared_memory": 0}
    )
    assert job.stderr == ""
    settings = get_settings(summary)
    assert settings == {
        "reorder": "--mca topo_cartneigh_reorder 1",
        "shared_memory": "--mca coll_cartneigh_shared_memory 16m",
    }
    assert "of the 4 grid from 4 to 2." in summary["advice"][0]["text"]

    options = shlex.split(" ".join(settings.values()))
    _, summary = get_summary(custom, ALTERNATING, "ring", path, options=options)
    assert summary["advice"] == summary["remarks"] == []


def test_advice_to_preload_the_heap_ends_once_followed(either, tmp_path):
    path = tmp_path / "summary.json"
    report = {"coll_cartneigh_report": 1}
    job, summary = get_summary(either, PAIR, "large_allocated", path, report)
    (advice,) = summary["advice"]
    assert advice["id"] == "shared_heap"
    heap = Path(advice["setting"].removeprefix("-x LD_PRELOAD="))
    assert heap.is_absolute()
    assert heap.samefile(either.prefix / "lib/libcartneigh_heap.so")
    assert f"summary:     {advice['setting']}\n" in job.stderr
    unmapped_bytes = summary["traffic"]["unmapped_bytes"]
    assert f"inside the node: 0 bytes mapped, {unmapped_bytes} not mappable\n" in job.stderr

    options = shlex.split(advice["setting"])
    _, summary = get_summary(either, PAIR, "large_allocated", path, options=options)
    assert summary["advice"] == []
    assert summary["traffic"]["mapped_bytes"] > summary["traffic"]["unmapped_bytes"] == 0


def test_heap_advice_for_point_to_point_messages_and_static_arrays(custom, tmp_path):
    path = tmp_path / "summary.json"
    _, summary = get_summary(custom, PAIR, "large_messages", path)
    assert summary["collectives"] == []
    options = shlex.split(get_settings(summary)["shared_heap"])
    _, summary = get_summary(custom, PAIR, "large_messages large_static", path, options=options)
    assert get_settings(summary) == {"allocation": ""}
    assert summary["traffic"]["mapped_bytes"] == 16 << 20


def test_full_segment_on_a_chosen_rank_whose_file_cannot_be_written(custom, tmp_path):
    mca = {
        FILE_PARAMETER: tmp_path / "missing" / "summary.json",
        "coll_cartneigh_summary_rank": 1,
        "coll_cartneigh_shared_memory": "128k",
    }
    job = launch(custom, PAIR, "large_static", mca=mca)
    assert re.search(r"missing/summary.json\s+Cause +: No such file", job.stdout + job.stderr)
    assert re.findall(r"summary: cartneigh on rank (\d+)", job.stderr) == ["1"]
    assert "than its limit of 128 KiB.\nsummary:     --mca coll_cartneigh_shared_m" in job.stderr
    assert 'nodeaware: "' not in job.stderr


def test_component_with_a_higher_priority_is_named(plugin, tmp_path):
    # monitoring has a higher priority too, but passes each call on.
    mca = {"coll_tuned_priority": 100, "pml": "ob1", "pml_monitoring_enable": 1}
    _, summary = get_summary(plugin, PAIR, "dense", tmp_path / "summary.json", mca)
    assert "allgatherv" not in index_by("name", summary["collectives"])
    (remark,) = summary["remarks"]
    assert remark["id"] == "higher_priority"
    assert remark["text"].endswith("nodeaware's: tuned.")


def test_spawned_job_has_its_own_summary(custom, tmp_path):
    path = tmp_path / "summary.json"
    _, parent = get_summary(custom, Layout((1,)), "spawn", path)
    (child_path,) = tmp_path.glob("summary.json.*")
    child = json.loads(child_path.read_text())
    assert (parent["spawned"], child["spawned"]) == (False, True)
    assert child_path.suffix == f".{child['job']}"
    for summary in parent, child:
        assert "several jobs" in index_by("name", summary["fallbacks"])["scan"]["reason"]
        assert "intercommunicators" in index_by("id", summary["remarks"])


def test_each_initialization_by_a_session_has_a_summary(either, tmp_path):
    path = tmp_path / "summary.json"
    path.write_text("{\nan earlier job's\n}\n")
    # pml/ucx of Open MPI 5.0.7 crashes in a second initialization.
    launch(either, PAIR, "sessions", mca={FILE_PARAMETER: path, "coll": "^cartneigh", "pml": "ob1"})
    summaries = read_summaries(path)
    assert [index_by("name", s["collectives"])["scan"]["calls"] for s in summaries] == [1, 2]
    assert [remark["id"] for remark in summaries[0]["remarks"]] == ["no_cartneigh"]
