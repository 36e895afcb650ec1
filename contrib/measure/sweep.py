"""Compare every collective and form with stock over sizes, usage patterns and layouts.

Each cell first gets a short screening run. Cells below the minimum ratio are measured again, for
longer and in several rounds, and that result replaces the first. The slowest cells are listed.
"""

import argparse
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from . import bench, mpi_libraries, summary
from .cases import Case
from .compare import measure_case
from .layout import Layout
from .mpi_libraries import MpiLibrary
from .system import SetupError, get_cache_directory, parse_positive_int, run_command
from .table import format_number, print_markdown

PROGRAMS = Path(__file__).with_name("programs")
MIN_RATIO = 0.95  # never slower than stock
LAYOUTS = "1x2 1x27 3x9 8x4 24x1 5+1+3+2"
# Per interface: the sizes, and the patterns.
SWEEPS = {
    "c": (
        "0,8,1K,32K,1M,8M,64M",
        [
            "dense",
            "dense --strided",
            "dense --op bcast,reduce,gather,gatherv,scatter,scatterv --rotate-root",
            "sparse",
            "transpose",
            "star",
            "stencil --strided",
        ],
    ),
    "fortran": ("8,1024,131072", ["dense", "cart"]),
    "mpi4py": ("8,1024,131072", ["dense", "cart"]),
}
# The usage patterns of real programs: options of cartneigh-bench, and their sizes.
USAGE_PATTERNS = {
    "--compute 500": "8,256K",
    "--compute 200 --skew 4000": "8,16K",
    "--poll 200": "8,256K",
    "--in-flight 32": "8,16K",
    "--in-flight 32 --poll 200": "8,1K",
    "--vary-counts 100": "1K,64K",
    "--idle-comms 32": "8,64K",
    "--barrier": "8,16K",
}
SUITES = ("tight-loop", "usage")
# Graph pattern -> its operations under --quick. The usage suite runs on the same patterns.
QUICK_OPS = {"dense": "allreduce,bcast", "stencil": "alltoallv"}
QUICK_LAYOUTS = "1x2 2x2"
QUICK_SIZES = "8,32K"
SCREENING_OPTIONS = ("--batches", "3", "--warmup-limit", "0.1")
RETEST_OPTIONS = ("--time", "0.15", "--batches", "5", "--warmup-limit", "0.5")

Programs = Mapping[MpiLibrary, Path | None]


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mpi_libraries.add_arguments(parser, ["ours", "stock"])
    add = parser.add_argument
    add("--layout", type=Layout.parse, action="append", help=f"repeatable (default: {LAYOUTS})")
    add("--interface", choices=SWEEPS, default="c", help="(default: c)")
    add(
        "--suite",
        choices=SUITES,
        help="only back-to-back calls, or only the usage patterns (default: both, from C)",
    )
    add(
        "--quick",
        action="store_true",
        help=f"only three nonblocking collectives at two sizes, by default on {QUICK_LAYOUTS}",
    )
    add("--size", metavar="LIST", help="override the default sizes")
    add(
        "--memory",
        type=parse_positive_int,
        default=1024,
        help="MiB in all ranks' buffers (default: 1024)",
    )
    add(
        "--time",
        default="0.06",
        metavar="SECONDS",
        help="per cell of the first run (default: 0.06)",
    )
    add("--rounds", type=parse_positive_int, help="of the second run (default: 3; 1 if --quick)")
    add("--csv", action="store_true", help="print every cell, as CSV")
    return parser


def _build_program(library: MpiLibrary, interface: str) -> Path | None:
    if interface == "c":
        return bench.build_benchmark(library)
    if interface == "mpi4py":
        return PROGRAMS / "interfaces.py"
    program = get_cache_directory() / "bench" / f"interfaces-{library.name}"
    program.parent.mkdir(parents=True, exist_ok=True)
    sources = PROGRAMS / "interfaces.F90", bench.SOURCE / "time_slice.c"
    command = [
        library.get_tool_path("mpifort"),
        "-O2",
        "-ffree-line-length-none",
        *map(str, sources),
    ]
    process_result = run_command([*command, "-o", str(program)], 300)
    if process_result.status != 0:
        raise SetupError(process_result.format_error())
    return program


def _get_sizes_by_case_name(options: argparse.Namespace) -> dict[str, str]:
    """Return the selected cases. A name is a value of --pattern, followed by further options."""
    if options.interface != "c" and (options.quick or options.suite == "usage"):
        raise SetupError(f"--quick and --suite usage need --interface c, not {options.interface}")
    sizes_by_name: dict[str, str] = {}
    if options.suite != "usage":
        sizes, patterns = (
            (QUICK_SIZES, [*QUICK_OPS]) if options.quick else SWEEPS[options.interface]
        )
        sizes_by_name |= dict.fromkeys(patterns, sizes)
    if options.suite != "tight-loop" and options.interface == "c":
        for usage, sizes in USAGE_PATTERNS.items():
            sizes_by_name |= {f"{pattern} {usage}": sizes for pattern in QUICK_OPS}
    return sizes_by_name


def _create_case(layout: Layout, name: str, sizes: str, options: argparse.Namespace) -> Case:
    pattern, *arguments = name.split()
    if layout.oversubscribed and {"--compute", "--poll"} & set(arguments):
        # A rank that spins would take the core from ranks that communicate.
        arguments += ["--compute-mode", "sleep"]
    if options.quick:
        arguments += ["--op", QUICK_OPS[pattern], "--form", "nonblocking"]
    elif "--op" not in arguments:
        arguments += ["--op", "all"]
    arguments += ["--max-memory", str((options.memory << 20) // layout.ranks)]
    arguments += [*SCREENING_OPTIONS, "--time", options.time, "--size", options.size or sizes]
    return Case(layout, name, ("--pattern", pattern, *arguments), MIN_RATIO)


def _measure_rows(case: Case, programs: Programs, rounds: int) -> list[summary.Row]:
    rows = summary.summarize_case(case, measure_case(case, programs, rounds, 900))
    return [row for row in rows if row.met]


def _sweep_case(
    case: Case, programs: Programs, rounds: int, can_select_cells: bool
) -> list[summary.Row]:
    """Screen case and retest slow cells; without can_select_cells, run all cells in all rounds."""
    rows = _measure_rows(case, programs, 1 if can_select_cells else rounds)
    below_target: dict[tuple[str, str], list[bench.Point]] = {}
    for row in rows:
        if can_select_cells and row.met == "NO" and row.by_library["ours"].result == "ok":
            below_target.setdefault((row.point.op, row.point.form), []).append(row.point)
    retested: dict[bench.Point, summary.Row] = {}
    for (op, form), points in below_target.items():
        cells = ("--op", op, "--form", form, "--size", ",".join(point.size for point in points))
        retest_case = replace(case, arguments=(*case.arguments, *cells, *RETEST_OPTIONS))
        retested |= {row.point: row for row in _measure_rows(retest_case, programs, rounds)}
    return [retested.get(row.point, row) for row in rows]


def _print_overview(layouts: Mapping[Layout, Sequence[summary.Row]]) -> None:
    lines = []
    for layout, rows in layouts.items():
        ratios = [row.by_library["ours"].ratio or 0 for row in rows]
        below_target = sum(row.met == "NO" for row in rows)
        formatted = map(format_number, (statistics.median(ratios), min(ratios)))
        lines.append([layout.label, str(len(rows)), *formatted, str(below_target)])
    print_markdown(["layout", "cells", "median", "worst", f"below {MIN_RATIO}"], lines)
    if missed := [row for rows in layouts.values() for row in rows if row.met == "NO"]:
        print()
        summary.print_table(missed)


def main() -> int:
    options = _create_parser().parse_args()
    sizes_by_name = _get_sizes_by_case_name(options)
    available = mpi_libraries.find_libraries(options)
    if "ours" not in available:
        raise SetupError("no cartneigh: run contrib/demo, or give --ours PREFIX")
    programs = {
        library: _build_program(library, options.interface) for library in available.values()
    }
    rounds = options.rounds or (1 if options.quick else 3)
    default_layouts = QUICK_LAYOUTS if options.quick else LAYOUTS
    layouts: dict[Layout, list[summary.Row]] = {}
    for layout in options.layout or map(Layout.parse, default_layouts.split()):
        for name, sizes in sizes_by_name.items():
            case = _create_case(layout, name, sizes, options)
            case_rows = _sweep_case(case, programs, rounds, options.interface == "c")
            layouts.setdefault(layout, []).extend(case_rows)
    rows = [row for layout_rows in layouts.values() for row in layout_rows]
    if options.csv:
        summary.print_csv(rows)
    else:
        _print_overview(layouts)
    return int(any(row.by_library["ours"].result != "ok" for row in rows))
