"""Run cartneigh-bench on several MPI libraries, and print times and speed-ups over stock.

By default, runs the project's speed targets. Arguments after -- are passed to the benchmark: alone
they define a custom case; with --targets or --case they are appended to each target's.
"""

import argparse
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from . import bench, mpi_libraries, summary
from .cases import Case, create_custom_cases, select_targets
from .layout import Layout
from .mpi_libraries import MpiLibrary
from .system import SetupError, log_progress, parse_positive_int
from .table import print_markdown


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [OPTIONS] [-- BENCHMARK ARGUMENTS]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    mpi_libraries.add_arguments(parser, list(mpi_libraries.PREFIXES))
    add = parser.add_argument
    add(
        "--contenders",
        metavar="LIST",
        help="for example stock,ours (default: all with a prefix); "
        f"{', '.join(mpi_libraries.VARIANTS)} run only if named here, and "
        f"{', '.join(mpi_libraries.HEAP_VARIANTS)} also if a selected target applies to ours-heap",
    )
    add("--layout", type=Layout.parse, action="append", default=[], help="4x8 or 3+1; repeatable")
    add("--case", action="append", default=[], metavar="GLOB", help="targets by name; repeatable")
    add("--targets", action="store_true", help="run the targets even with arguments after --")
    add("--list", action="store_true", help="show the selected cases and stop")
    add(
        "--rounds",
        type=parse_positive_int,
        default=3,
        help="launches per library and case (default: 3)",
    )
    add("--timeout", type=parse_positive_int, default=300, help="seconds per launch (default: 300)")
    add("--check", action="store_true", help="exit with status 1 if a target is missed")
    add("--csv", action="store_true", help="print CSV instead of Markdown")
    return parser


def _select_cases(options: argparse.Namespace, extra_arguments: Sequence[str]) -> list[Case]:
    if extra_arguments and not (options.targets or options.case):
        return create_custom_cases(options.layout, extra_arguments)
    # Append extra_arguments to the name, because they may change what the target measures.
    return [
        replace(
            case,
            name=shlex.join([case.name, *extra_arguments]),
            arguments=(*case.arguments, *extra_arguments),
        )
        for case in select_targets(options.layout, options.case)
    ]


def _select_libraries(options: argparse.Namespace, cases: Sequence[Case]) -> list[MpiLibrary]:
    available = mpi_libraries.find_libraries(options)
    heap_variants = mpi_libraries.create_heap_variants(available)
    names = list(available)
    if options.contenders:
        names = options.contenders.split(",")
    elif any(case.contender in heap_variants for case in cases):
        names += heap_variants
    available |= heap_variants | mpi_libraries.create_variants(available)
    for name in names:
        if name not in available:
            raise SetupError(f"no contender {name!r}; those with a prefix: {', '.join(available)}")
    return [library for name, library in available.items() if name in names]


def measure_case(
    case: Case, programs: Mapping[MpiLibrary, Path | None], rounds: int, timeout: float
) -> dict[str, list[bench.LaunchResult]]:
    launches: dict[str, list[bench.LaunchResult]] = {library.name: [] for library in programs}
    for round_index in range(rounds):
        log_progress(f"{case.layout} {case.name}: round {round_index + 1} of {rounds}")
        runnable = {}
        for library in mpi_libraries.rotate_order(list(programs), round_index):
            previous, program = launches[library.name], programs[library]
            if program is None:
                previous.append(bench.LaunchResult({}, "no build"))
            elif previous and previous[-1].failure == "timeout":
                previous.append(bench.LaunchResult({}, "timeout"))  # Do not repeat a timeout.
            else:
                runnable[library] = program
        for library, launch in bench.launch_benchmarks(runnable, case, timeout).items():
            launches[library.name].append(launch)
    return launches


def _has_succeeded(launch: bench.LaunchResult) -> bool:
    return not launch.failure and all(s.result != "WRONG" for s in launch.samples.values())


def main() -> int:
    arguments = sys.argv[1:]
    separator_index = arguments.index("--") if "--" in arguments else len(arguments)
    options = _create_parser().parse_args(arguments[:separator_index])
    cases = _select_cases(options, arguments[separator_index + 1 :])
    if options.list:
        print_markdown(
            ["layout", "case", "target", "baseline", "contender", "benchmark arguments"],
            [
                [str(c.layout), c.name, str(c.target or ""), c.baseline]
                + [c.contender, shlex.join(c.arguments)]
                for c in cases
            ],
        )
        return 0

    libraries = _select_libraries(options, cases)
    required_names = {"stock", *(case.contender for case in cases)}
    if options.check and not required_names <= {library.name for library in libraries}:
        raise SetupError(f"--check needs the contenders {', '.join(sorted(required_names))}")
    programs = {library: bench.build_benchmark(library) for library in libraries}
    rows: list[summary.Row] = []
    succeeded = True
    try:
        for case in cases:
            launches = measure_case(case, programs, options.rounds, options.timeout)
            rows += summary.summarize_case(case, launches)
            succeeded = succeeded and all(
                _has_succeeded(launch)
                for name in mpi_libraries.OURS
                for launch in launches.get(name, [])
            )
    finally:
        # Print the completed cases even if the run is interrupted.
        if rows:
            (summary.print_csv if options.csv else summary.print_table)(rows)
    missed = options.check and any(row.met == "NO" for row in rows)
    return 0 if succeeded and not missed else 1
