"""Runs a program with a library's libmpi and programs/mpi_profiler.c, and summarizes profiles."""

import json
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .layout import Layout
from .mpi_libraries import MpiLibrary
from .system import ProcessResult, SetupError
from .table import compute_median_ratio, format_number

SOURCE = Path(__file__).with_name("programs") / "mpi_profiler.c"
# The functions that cartneigh implements, in all forms, without the MPI_ prefix.
SERVED_FUNCTIONS = re.compile(
    r"i?((all)?(reduce|gather)|alltoall|scatter|bcast|barrier|(ex)?scan|neighbor_).*"
    r"|dist_graph_create.*",
    re.IGNORECASE,
)
COLUMNS = ["stock, s", "ours, s", "ratio", "in MPI", "served share", "served ratio"]


@dataclass(frozen=True)
class Profile:
    seconds: float
    seconds_by_function: Mapping[str, float]  # means over the ranks

    @property
    def mpi_seconds(self) -> float:
        return sum(self.seconds_by_function.values())

    @property
    def served_seconds(self) -> float:
        times = self.seconds_by_function
        return sum(times[name] for name in times if SERVED_FUNCTIONS.fullmatch(name))


def build_profiler(library: MpiLibrary) -> Path:
    """Return the path of the cached profiler for library. Raises SetupError on failure."""
    profiler = library.compile_cached("mpi-profiler", [SOURCE], ["-O2", "-shared", "-fPIC"])
    if profiler is None:
        raise SetupError(f"{library.name}: cannot compile {SOURCE}")
    return profiler


def run_profiled(
    library: MpiLibrary, layout: Layout, command: Sequence[str], timeout: float
) -> tuple[ProcessResult, Profile | None]:
    """Run command, which may start with NAME=VALUE words. The profile is None if it fails.

    Raises SetupError if the program loads a libmpi other than library's.
    """
    libmpi = (library.prefix / "lib/libmpi.so.40").resolve()
    # A program's rpath takes precedence over LD_LIBRARY_PATH, but not over LD_PRELOAD. The Fortran
    # bindings use libmpi's internal symbols, so they must come from the same build.
    bindings = sorted(library.prefix.glob("lib/libmpi_*.so.40"))
    heap = library.rank_environment.get("LD_PRELOAD", "").split()
    paths = [*heap, build_profiler(library), libmpi, *bindings]
    preload = "LD_PRELOAD=" + ":".join(map(str, paths))
    process_result = library.launch(layout, ["env", preload, *command], timeout)
    report = re.search(r'^\{"mpi_profile".*', process_result.stdout, re.MULTILINE)
    if process_result.status != 0 or not report:
        return process_result, None
    loaded = re.findall(r"^mpi_library: (.*)", process_result.stdout, re.MULTILINE)
    if [Path(path).resolve() for path in loaded] != [libmpi]:
        raise SetupError(f"the program loads {', '.join(loaded)}; expected only {libmpi}")
    values = json.loads(report[0])["mpi_profile"]
    times = {name: function["seconds"] for name, function in values["functions"].items()}
    return process_result, Profile(values["seconds"], times)


def format_cells(stock: Sequence[Profile | None], ours: Sequence[Profile | None]) -> list[str]:
    """Return the cells of COLUMNS. Both arguments have one profile per round; ours may be empty."""

    def format_time(profiles: Sequence[Profile | None]) -> str:
        if times := [profile.seconds for profile in profiles if profile]:
            return format_number(statistics.median(times))
        return "failed" if profiles else ""

    def format_share(get_share: Callable[[Profile], float]) -> str:
        shares = [get_share(profile) for profile in stock if profile and profile.mpi_seconds]
        return f"{statistics.median(shares):.0%}" if shares else ""

    def format_ratio(get_seconds: Callable[[Profile], float]) -> str:
        times = ([get_seconds(p) if p else None for p in profiles] for profiles in (stock, ours))
        return format_number(compute_median_ratio(*times))

    return [
        format_time(stock),
        format_time(ours),
        format_ratio(lambda profile: profile.seconds),
        format_share(lambda profile: profile.mpi_seconds / profile.seconds),
        format_share(lambda profile: profile.served_seconds / profile.mpi_seconds),
        format_ratio(lambda profile: profile.served_seconds),
    ]
