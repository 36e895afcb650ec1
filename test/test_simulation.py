"""contrib/simulate, on machines so small that the times can be derived analytically."""

import subprocess

import pytest
from launch import ROOT
from measure.cluster import Cluster
from measure.layout import Layout
from measure.papers import jocksch, mirsadeghi, traeff_hunold

SIMULATE = ROOT / "contrib/simulate"
LATENCY = 1.2


def simulate(mpi, arguments):
    command = [SIMULATE, "--ours", mpi.prefix, *arguments.split()]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert completed.returncode == 0, completed.stderr
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")] for line in completed.stdout.splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_stencil_time_includes_send_and_receive_overhead(custom):
    rows = simulate(
        custom, "--case 36x32/3^3-* --layout 27x1 --size 4 --overhead 2000 --overhead 8000"
    )
    for row, overhead in zip(rows, (2, 8), strict=True):
        simulated_us = float(row["simulated us"])
        # Three rounds of two messages, whose latency overlaps the second send; or 26 at once.
        assert row["choice"] == "stencil"
        assert simulated_us == pytest.approx(3 * 4 * overhead, abs=3 * LATENCY)
        assert simulated_us * float(row["direct"]) == pytest.approx(2 * 26 * overhead, rel=0.02)


def test_allreduce_time_is_that_of_links_and_copies(custom):
    [row] = simulate(custom, "--case */allreduce --layout 6x4 --size 1048576")
    transfer_us = 2 * 5 / 6 * 1048576 * 80e-6
    copy_us = 3 * 1048576 * 80e-6  # into shared memory, the reduction, and out of it
    assert max(transfer_us, copy_us) < float(row["simulated us"]) < transfer_us + 1.1 * copy_us
    for baseline in "paper", "ompi", "mpich":
        assert float(row[baseline]) * float(row["simulated us"]) > transfer_us


def test_alltoall_is_bandwidth_bound_like_the_libraries_models(custom):
    [row] = simulate(custom, "--case */alltoall --layout 6x4 --size 4096")
    transfer_us = 4 * 20 * 4096 * 80e-6
    assert transfer_us < float(row["simulated us"]) < 2 * transfer_us
    for model in "ompi", "mpich":
        assert transfer_us < float(row[model]) * float(row["simulated us"]) < 3 * transfer_us


def test_replay_agrees_with_simgrid(custom):
    arguments = "--case 36x32/3^3-* --case */allreduce --layout 4x4 --size 400 --size 262144"
    own, reference = (
        simulate(custom, f"{arguments} --baseline paper {option}") for option in ("", "--simgrid")
    )
    assert len(own) == 4
    for own_row, reference_row in zip(own, reference, strict=True):
        for column in "simulated us", "paper":
            assert float(own_row[column]) == pytest.approx(float(reference_row[column]), rel=0.1)


@pytest.mark.parametrize(
    ("dimension_count", "width", "round_count", "allgather_volume", "alltoall_volume"),
    [(2, 3, 4, 8, 12), (3, 4, 9, 63, 144), (4, 5, 16, 624, 2000), (5, 5, 20, 3124, 12500)],
)
def test_traeff_hunold_schedule_has_the_volumes_of_their_table_1(
    dimension_count, width, round_count, allgather_volume, alltoall_volume
):
    offsets = traeff_hunold.Box(dimension_count, width).list_offsets()
    for is_allgather, volume in (True, allgather_volume), (False, alltoall_volume):
        phases = traeff_hunold.build_schedule(offsets, is_allgather).values()
        assert sum(len(rounds) for rounds in phases) == round_count
        assert sum(sum(rounds.values()) for rounds in phases) == volume


def test_traeff_hunold_allgather_takes_the_smaller_tree_of_their_figure_2():
    offsets = [(-2, 1, 1), (-1, 1, 1), (1, 1, 1), (2, 1, 1)]
    phases = traeff_hunold.build_schedule(offsets, is_allgather=True).values()
    assert sum(sum(rounds.values()) for rounds in phases) == 6


def test_jocksch_steps_have_the_volumes_of_their_table_1():
    prefix, scattered = jocksch.build_prefix_steps, jocksch.build_scattered_steps
    for steps, step_count, volume in [
        (prefix(39, [1] * 6), 6, 8),
        (prefix(3, [1] * 2) + prefix(13, [1] * 4), 6, 7),
        (scattered(39, [1] * 6), 12, 76 / 39),
    ]:
        assert len(steps) == step_count
        assert sum(sum(step.volumes.values()) for step in steps) == pytest.approx(volume)


@pytest.mark.parametrize(
    ("common_count", "expected_sends"),
    [
        (3, {(source, target, 4) for source in (0, 1) for target in (2, 3, 4)}),
        (4, {(0, 1, 4), (1, 0, 4), (0, 2, 8), (0, 3, 8), (1, 4, 8), (1, 5, 8)}),
    ],
)
def test_mirsadeghi_friends_divide_four_common_targets(tmp_path, common_count, expected_sends):
    sends = [f"isend {target} 0 4" for target in range(2, 2 + common_count)]
    cluster = Cluster("", Layout.parse("2x3"), 250)
    cluster.write_trace([sends, sends, [], [], [], []], tmp_path / "direct")
    mirsadeghi.write_trace(tmp_path / "direct", 4, tmp_path / "paper")
    lines = [line.split() for line in (tmp_path / "paper").read_text().splitlines()]
    actual_sends = [(int(f[0]), int(f[2]), int(f[4])) for f in lines if f[1] == "isend"]
    assert sorted(actual_sends) == sorted(expected_sends)
    assert cluster.replay_trace(tmp_path / "paper") > LATENCY
