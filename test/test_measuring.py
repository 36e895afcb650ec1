"""contrib/compare, contrib/sweep and the profiler of real-programs. No timing is asserted."""

import csv
import subprocess

import pytest
from cases import FORMS
from launch import DEFAULT_MCA, ROOT, TIMEOUT
from measure import bench, cases, mpi_profile, summary
from measure.layout import Layout
from measure.mpi_libraries import OpenMpi


def get_rows(mpi, tool, arguments):
    command = [ROOT / "contrib" / tool, "--ours", mpi.prefix, "--csv", *arguments.split()]
    completed = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert completed.returncode == 0, completed.stderr
    return list(csv.DictReader(completed.stdout.splitlines()))


def test_every_contender_is_timed_at_every_point(custom):
    rows = get_rows(custom, "compare", "--contenders stock,ours,tuned --rounds 2 -- --time 0.01")
    cells = {(row["contender"], row["form"]) for row in rows if float(row["median_us"]) > 0}
    assert cells == {(name, form) for name in ("stock", "ours", "tuned") for form in FORMS}


@pytest.mark.parametrize("interface", ["fortran", "mpi4py"])
def test_sweep_has_every_collective_in_every_form(custom, interface):
    arguments = f"--layout 1x2 --interface {interface} --size 8 --rounds 1 --time 0.003"
    rows = get_rows(custom, "sweep", arguments)
    cartneigh_rows = [row for row in rows if row["contender"] == "ours" and float(row["ratio"]) > 0]
    cells = {(row["case"], row["op"], row["form"]) for row in cartneigh_rows}
    assert len(cells) == (17 + 5) * len(FORMS)


def test_quick_sweep_has_every_usage_pattern(custom, monkeypatch):
    for name in "btl", "mtl":
        monkeypatch.setenv(f"OMPI_MCA_{name}", DEFAULT_MCA[name])
    rows = get_rows(custom, "sweep", "--layout 1x2 --suite usage --quick --size 8")
    cases = [row["case"].split() for row in rows if row["contender"] == "ours" and row["ratio"]]
    options = ["--compute", "--skew", "--poll", "--in-flight", "--vary-counts", "--idle-comms"]
    options += ["--barrier"]
    assert all(len(case) > 1 for case in cases)
    assert {(case[0], word) for case in cases for word in case if word.startswith("--")} == {
        (pattern, option) for pattern in ("dense", "stencil") for option in options
    }


def run_profiled(mpi, command):
    library = OpenMpi("ours", mpi.prefix, {name: str(v) for name, v in DEFAULT_MCA.items()})
    process_result, profile = mpi_profile.run_profiled(library, Layout((2,)), command, TIMEOUT)
    assert profile, process_result.format_error()
    return profile


def test_profiler_attributes_requests_to_the_functions_that_created_them(custom):
    operations = ["bcast", "alltoallw", "gatherv", "scatter"]
    arguments = ["--op", ",".join(operations), "--in-flight", "2", "--poll", "5", "--time", "0.001"]
    program = str(custom.prefix / "bin" / "cartneigh-bench")
    profile = run_profiled(custom, [program, *arguments])
    times = profile.seconds_by_function
    served = ["Allreduce", "Barrier"]
    served += [name for op in operations for name in (f"I{op}", f"{op.capitalize()}_init")]
    assert set(times) == {*served, "Comm_dup", "Comm_free"}
    assert profile.served_seconds == pytest.approx(sum(times[name] for name in served))


def test_profiler_measures_fortran_programs(custom):
    program = custom.compile("mpifort", "mpi", "-DUSE_MPI", ROOT / "test" / "mpi" / "ring.F90")
    times = run_profiled(custom, [str(program)]).seconds_by_function
    assert {"Neighbor_alltoallw", "Ineighbor_alltoallw", "Neighbor_alltoallw_init"} <= set(times)


@pytest.mark.parametrize(
    ("baseline", "mpich_ratio", "expected"),
    [("stock", 2, "yes"), ("best", 2, "NO"), ("best", 1.2, "yes"), ("best", 0.5, "yes")],
)
def test_target_applies_to_its_baseline(baseline, mpich_ratio, expected):
    case = cases.Case(cases.DEFAULT_LAYOUT, "barrier", (), 1.5, baseline)
    point = bench.Point("barrier", "blocking", "8")
    times = {"stock": 6, "ours": 3, "mpich": 6 / mpich_ratio}
    launches = {
        name: [bench.LaunchResult({point: bench.Sample("ok", time)})]
        for name, time in times.items()
    }
    assert [row.met for row in summary.summarize_case(case, launches)] == [expected]


def test_shares_are_those_of_stock():
    stock = mpi_profile.Profile(10, {"Irecv": 5, "Comm_dup": 1, "Ineighbor_alltoallv": 2})
    ours = mpi_profile.Profile(8, {"Irecv": 4, "Comm_dup": 1, "Ineighbor_alltoallv": 0.5})
    cells = mpi_profile.format_cells([stock, stock], [ours, None])
    assert cells == ["10.0", "8.00", "1.25", "80%", "25%", "4.00"]
