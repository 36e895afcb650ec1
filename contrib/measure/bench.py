"""Builds cartneigh-bench for an MPI library, launches it and parses its output."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .cases import Case
from .mpi_libraries import MpiLibrary
from .system import (
    CONTRIB,
    ProcessResult,
    SetupError,
    get_memory_bytes,
    log_progress,
)
from .time_slicing import run_time_sliced

SOURCE = CONTRIB.parent / "ompi/tools/cartneigh-bench"
FLAGS = ["-O2"]


class Point(NamedTuple):
    """Identifies one row of the benchmark's output."""

    op: str
    form: str
    size: str


@dataclass(frozen=True)
class Sample:
    result: str  # the "result" column, or the launch's failure if the row is missing
    microseconds: float | None = None


@dataclass(frozen=True)
class LaunchResult:
    samples: dict[Point, Sample]
    failure: str | None = None

    def get_sample(self, point: Point) -> Sample:
        return self.samples.get(point, Sample(self.failure or "failed"))


def build_benchmark(library: MpiLibrary) -> Path | None:
    """Return the path of the cached benchmark for library, or None if compilation fails."""
    flags = [*FLAGS, *library.get_extension_flags()]
    return library.compile_cached("cartneigh-bench", sorted(SOURCE.glob("*.[ch]")), flags)


def _get_default_arguments(case: Case, job_count: int) -> list[str]:
    # Reserve two thirds of the memory for the libraries' internal buffers.
    max_bytes_per_rank = get_memory_bytes() // 3 // max(job_count, 1) // case.layout.ranks
    arguments = ["--max-memory", str(max_bytes_per_rank), "--warmup-limit", "3"]
    if case.layout.oversubscribed:
        # The benchmark cannot detect that test hosts share their cores.
        arguments += ["--clock", "batch", "--time", "1"]
    return arguments


def _read_samples(process_result: ProcessResult) -> dict[Point, Sample]:
    # Skip other lines: libraries also print warnings to stdout.
    rows = list(csv.reader(process_result.stdout.splitlines(), quoting=csv.QUOTE_NONE))
    header = next((row for row in rows if row[:2] == ["pattern", "op"]), None)
    samples = {}
    for row in rows:
        if header and row != header and len(row) == len(header):
            cells = dict(zip(header, row, strict=True))
            if cells["size"].isdecimal():
                time = float(cells["median_us"]) if cells["median_us"] else None
                point = Point(cells["op"], cells["form"], cells["size"])
                samples[point] = Sample(cells["result"], time)
    return samples


def parse_launch_result(library: MpiLibrary, process_result: ProcessResult) -> LaunchResult:
    for line in process_result.stderr.splitlines():
        if line.startswith("cartneigh-bench:") and line.endswith("(see --help)"):
            raise SetupError(line)
        if line.startswith("cartneigh:"):
            log_progress(line)

    samples = _read_samples(process_result)
    has_mismatch = any(sample.result == "WRONG" for sample in samples.values())
    if process_result.status == (1 if has_mismatch else 0):
        return LaunchResult(samples)
    log_progress(f"{library.name}: {process_result.format_error()}")
    return LaunchResult(samples, process_result.failure)


def launch_benchmarks(
    programs: Mapping[MpiLibrary, Path], case: Case, timeout: float
) -> dict[MpiLibrary, LaunchResult]:
    """Run case with each library's program, switching between the jobs after every batch."""
    arguments = ["--csv", *_get_default_arguments(case, len(programs)), *case.arguments]
    commands = {library: [str(path), *arguments] for library, path in programs.items()}
    outcomes = run_time_sliced(commands, case.layout, timeout)
    return {
        library: parse_launch_result(library, process_result)
        for library, process_result in outcomes.items()
    }
