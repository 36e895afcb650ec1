"""Run cartneigh-tune on test hosts, and compare the selected algorithm with each forced one.

A cell is the minimum time in microseconds over the launches with that algorithm forced. The last
column is the time of the selected algorithm divided by that of the fastest.
"""

import argparse
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import bench, mpi_libraries
from .cases import Case
from .compare import measure_case
from .layout import Layout
from .mpi_libraries import MpiLibrary, OpenMpi
from .system import SetupError, parse_positive_int
from .table import format_number, print_markdown

NEIGHBOR, DENSE = "coll_cartneigh_algorithm", "coll_nodeaware_algorithm"
BLOCKS = "--size 8,128,1K,4K,16K"
# Name -> (MCA parameter that forces an algorithm, applicable algorithms, benchmark arguments).
CASES = {
    "27pt": (
        NEIGHBOR,
        "direct peer stencil node_pairs node_stencil friends bruck leader_groups",
        f"--op alltoall {BLOCKS}",
    ),
    "random": (
        NEIGHBOR,
        "direct peer node_pairs friends bruck leader_groups",
        f"--pattern random --op allgather --density 0.4 {BLOCKS}",
    ),
    "allreduce": (
        DENSE,
        "short medium long tree",
        "--op allreduce --size 8,512,4K,16K,64K,256K",
    ),
}
TOLERANCE = 1.15


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mpi_libraries.add_arguments(parser, ["ours"])
    add = parser.add_argument
    add("--layout", type=Layout.parse, default=Layout((2,) * 8), help="(default: 8x2)")
    add("--rate", help="limit the links to this rate, for example 200mbit")
    add("--case", choices=CASES, action="append", help="repeatable (default: all)")
    add("--tuning", type=Path, help="use this tuning file instead of running cartneigh-tune")
    add("--no-tuning", action="store_true", help="use the built-in costs")
    add("--rounds", type=parse_positive_int, default=5, help="launches per algorithm (default: 5)")
    add("--time", default="0.1", help="seconds per size (default: 0.1)")
    add("--check", action="store_true", help="exit with status 1 if a choice is over 15%% slower")
    return parser


def _run_program(ours: MpiLibrary, layout: Layout, program: Sequence[str], timeout: float) -> str:
    """Run program and return its stderr. Raises SetupError if it fails."""
    process_result = ours.launch(layout, program, timeout)
    if process_result.status != 0:
        raise SetupError(process_result.format_error())
    return process_result.stderr


def _read_selected_algorithms(ours: OpenMpi, program: Path | None, case: Case) -> list[str]:
    """Return the selected algorithm for each size, parsed from coll_cartneigh_report."""
    reporting = OpenMpi("auto", ours.prefix, ours.mca | {"coll_cartneigh_report": "1"})
    report = _run_program(reporting, case.layout, [str(program), *case.arguments], 300)
    lines = (line for line in report.splitlines() if "MPI_COMM_WORLD" not in line)
    report_prefix = "algorithms:" if case.name == "allreduce" else "chose"
    return re.findall(rf"{report_prefix} (\w+)", "\n".join(lines))


def _get_min_time(launches: Sequence[bench.LaunchResult], point: bench.Point) -> float:
    samples = [launch.get_sample(point) for launch in launches]
    if failures := [sample.result for sample in samples if sample.result != "ok"]:
        raise SetupError(f"{point.op} at {point.size} B: {failures[0]}")
    return min(sample.microseconds for sample in samples if sample.microseconds is not None)


def _compare_algorithms(name: str, ours: OpenMpi, options: argparse.Namespace) -> float:
    """Print the table for CASES[name] and return its largest selected/fastest ratio."""
    parameter, forced, arguments = CASES[name]
    algorithms = forced.split()
    bench_arguments = (*shlex.split(arguments), "--form", "blocking", "--time", options.time)
    case = Case(options.layout, name, bench_arguments)
    program = bench.build_benchmark(ours)
    programs: dict[MpiLibrary, Path | None] = {
        OpenMpi(a, ours.prefix, ours.mca | {parameter: a}): program for a in algorithms
    }
    lines, max_ratio = [], 0.0
    launches = measure_case(case, programs, options.rounds, 300)
    if failure := next(
        filter(None, (launch.failure for rounds in launches.values() for launch in rounds)), None
    ):
        raise SetupError(f"{name}: a launch ended with {failure}")
    points = launches[algorithms[0]][0].samples
    for point, choice in zip(points, _read_selected_algorithms(ours, program, case), strict=True):
        times = [_get_min_time(launches[algorithm], point) for algorithm in algorithms]
        ratio = times[algorithms.index(choice)] / min(times)
        max_ratio = max(max_ratio, ratio)
        lines.append([point.size, *map(format_number, times), choice, f"{ratio:.2f}"])
    print(f"\n{name} on {options.layout.label}, links at {options.rate or 'full speed'}\n")
    print_markdown(["bytes", *algorithms, "choice", "choice / best"], lines)
    return max_ratio


def main() -> int:
    options = _create_parser().parse_args()
    ours = mpi_libraries.find_libraries(options)["ours"]
    assert isinstance(ours, OpenMpi)
    if options.layout.hosts == 1:
        raise SetupError("--layout must have at least 2 hosts for algorithm selection")
    os.environ["TEST_HOSTS_RATE"] = options.rate or ""
    # Not in TMPDIR, which may be private to each test host.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        path = options.tuning or Path(directory, "tuning")
        if not options.tuning and not options.no_tuning:
            _run_program(
                ours, options.layout, [ours.get_tool_path("cartneigh-tune"), str(path)], 150
            )
        if not options.no_tuning:
            ours.mca["coll_cartneigh_tuning_file"] = str(path.resolve())
        max_ratio = max(_compare_algorithms(name, ours, options) for name in options.case or CASES)
    return int(options.check and max_ratio > TOLERANCE)
