"""Run LAMMPS, PETSc, DOLFINx, mpi4py-fft and Quantum ESPRESSO with and without cartneigh.

Installs the programs, unmodified, from conda-forge and PyPI.
Preloads the libmpi.so.40 of the given prefix instead of theirs. Prints times, the share of MPI time
in calls that cartneigh serves and the speed-up on that share, and checks that the answers agree.
"""

import argparse
import json
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import conda, mpi_libraries, mpi_profile
from .layout import Layout
from .mpi_libraries import MpiLibrary, OpenMpi
from .system import SetupError, log_progress, parse_positive_int, run_command
from .table import print_markdown

INPUTS = Path(__file__).with_name("programs")
# Separate environments, so that no program constrains another's dependencies.
PACKAGES = {
    "lammps": ["openmpi=5.0", "lammps=2025.07.22=cpu*mpi_openmpi*"],
    "petsc": ["openmpi=5.0", "petsc=3.25=real*", "petsc4py", "fenics-dolfinx=0.11", "mpi4py"],
    "mpi4py-fft": ["python=3.15", "pip", "fftw=3.3=nompi*"],
    "espresso": ["openmpi=5.0", "qe=7.5"],
}
PYPI_PACKAGES = {"mpi4py-fft": ["mpi4py-fft==2.0.6"]}
DEFAULT_LAYOUTS = [Layout((2,)), Layout((4,) * 4)]
# Sums may round differently from one library to the next, and a solver amplifies that.
TOLERANCE = 1e-7


def _parse_json_answer(stdout: str) -> list[float]:
    line = re.search(r'^\{"answer".*', stdout, re.MULTILINE)
    return json.loads(line[0])["answer"] if line else []


def _parse_total_energies(stdout: str) -> list[float]:
    """Return the energies that pw.x marks with "!", which it does only after convergence."""
    return [float(text) for text in re.findall(r"^! +total energy += +(\S+)", stdout, re.MULTILINE)]


def _prepare_espresso(prefix: Path) -> list[str]:
    """Generate the pseudopotential if it is missing, and return the variables that locate it."""
    source = INPUTS / "espresso_pseudopotential.in"
    directory = prefix / "silicon"
    pseudopotential = directory / "Si.upf"
    if not pseudopotential.exists() or pseudopotential.stat().st_mtime < source.stat().st_mtime:
        directory.mkdir(exist_ok=True)
        command = ["env", f"--chdir={directory}", f"{prefix}/bin/ld1.x", "-in", str(source)]
        process_result = run_command(command, 300)
        if process_result.status != 0:
            pseudopotential.unlink(missing_ok=True)
            raise SetupError(process_result.format_error())
    return [f"ESPRESSO_PSEUDO={directory}", f"ESPRESSO_TMPDIR={directory}"]


@dataclass(frozen=True)
class Program:
    environment: str  # a key of PACKAGES
    arguments: Sequence[str]  # the first is a file in the environment's bin directory
    component: str  # must print report lines, as evidence that cartneigh ran
    # Takes stdout; returns an empty list if it has no answer.
    parse_answer: Callable[[str], list[float]] = _parse_json_answer
    # Takes the environment's prefix; returns NAME=VALUE words for the command.
    prepare_input: Callable[[Path], list[str]] | None = None

    def prepare_command(self) -> list[str]:
        """Install the environment if it is missing, and return a command for run_profiled()."""
        name = f"real-programs-{self.environment}"
        prefix = conda.install_environment(
            name, PACKAGES[self.environment], PYPI_PACKAGES.get(self.environment, [])
        )
        return [
            *(self.prepare_input(prefix) if self.prepare_input else []),
            f"PATH={prefix}/bin:{os.environ['PATH']}",
            f"XDG_CACHE_HOME={prefix}/compiled-forms",
            "OMP_NUM_THREADS=1",
            "OPENBLAS_NUM_THREADS=1",
            str(prefix / "bin" / self.arguments[0]),
            *self.arguments[1:],
        ]


PETSC = ["python", "-I", f"{INPUTS}/petsc_laplace.py", "-sf_type", "neighbor"]
FFT = ["python", "-I", f"{INPUTS}/fft_schroedinger.py"]
PROGRAMS = {
    "lammps": Program(
        "lammps", ["lmp", "-in", f"{INPUTS}/lammps_liquid.in", "-log", "none"], "nodeaware"
    ),
    "petsc": Program("petsc", PETSC, "cartneigh"),
    "petsc-persistent": Program("petsc", [*PETSC, "-sf_neighbor_persistent"], "cartneigh"),
    "dolfinx": Program("petsc", ["python", "-I", f"{INPUTS}/dolfinx_poisson.py"], "cartneigh"),
    "mpi4py-fft": Program("mpi4py-fft", FFT, "nodeaware"),
    "mpi4py-fft-slab": Program("mpi4py-fft", [*FFT, "--slab"], "nodeaware"),
    "espresso": Program(
        "espresso",
        ["pw.x", "-in", f"{INPUTS}/espresso_silicon.in"],
        "nodeaware",
        _parse_total_energies,
        _prepare_espresso,
    ),
}


@dataclass(frozen=True)
class ProgramResult:
    answer: list[float]
    profile: mpi_profile.Profile
    report_count: int


def _run_program(
    library: MpiLibrary, layout: Layout, program: Program, timeout: float
) -> ProgramResult | None:
    command = program.prepare_command()
    process_result, profile = mpi_profile.run_profiled(library, layout, command, timeout)
    answer = program.parse_answer(process_result.stdout)
    if profile is None or not answer:
        log_progress(f"{library.name}: {process_result.format_error()}")
        return None
    error_lines = process_result.stderr.splitlines()
    report_count = sum(line.startswith(f"{program.component}:") for line in error_lines)
    return ProgramResult(answer, profile, report_count)


def _compare_answers(results: Sequence[ProgramResult | None]) -> str:
    answers = [result.answer for result in results if result]
    if len(answers) < len(results):
        return "FAILED"
    if all(answer == answers[0] for answer in answers):
        return "identical"
    pairs = [pair for answer in answers for pair in zip(answer, answers[0], strict=True)]
    return "close" if all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in pairs) else "DIFFERENT"


def _compare_libraries(
    libraries: Mapping[str, MpiLibrary], layout: Layout, name: str, options: argparse.Namespace
) -> tuple[list[str], bool]:
    """Return the cells of one row, and whether the answers agree and cartneigh was used."""
    program = PROGRAMS[name]
    results: dict[str, list[ProgramResult | None]] = {"stock": [], "ours": []}
    for round_index in range(options.rounds):
        log_progress(f"{layout} {name}: round {round_index + 1} of {options.rounds}")
        for library in mpi_libraries.rotate_order(list(libraries.values()), round_index):
            results[library.name].append(_run_program(library, layout, program, options.timeout))
    profiles = ([run.profile if run else None for run in runs] for runs in results.values())
    cells = [layout.label, name, *mpi_profile.format_cells(*profiles)]
    all_results = [result for runs in results.values() for result in runs]

    reports = ""
    if isinstance(ours := libraries.get("ours"), OpenMpi):
        # Use a separate run, so that the report is not timed.
        reporting = OpenMpi("ours", ours.prefix, {**ours.mca, "coll_cartneigh_report": "1"})
        reporting.rank_environment = ours.rank_environment
        reported = _run_program(reporting, layout, program, options.timeout)
        all_results.append(reported)
        reports = str(reported.report_count) if reported and reported.report_count else "NONE"
    agreement = _compare_answers(all_results)
    return [*cells, reports, agreement], reports != "NONE" and agreement in ("identical", "close")


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    mpi_libraries.add_arguments(parser, ["ours", "stock"])
    add = parser.add_argument
    add("--layout", type=Layout.parse, action="append", help="repeatable (default: 1x2 and 4x4)")
    add("--program", choices=list(PROGRAMS), action="append", help="repeatable (default: all)")
    add(
        "--rounds",
        type=parse_positive_int,
        default=3,
        help="launches per library and row (default: 3)",
    )
    add("--heap", action="store_true", help="preload cartneigh's shared heap in the runs of ours")
    add("--timeout", type=parse_positive_int, default=600, help="seconds per launch (default: 600)")
    return parser


def main() -> int:
    options = _create_parser().parse_args()
    libraries = mpi_libraries.find_libraries(options)
    if options.heap:
        if not (variant := mpi_libraries.create_heap_variants(libraries).get("ours-heap")):
            raise SetupError("--heap: the prefix of ours has no lib/libcartneigh_heap.so")
        libraries["ours"].rank_environment = variant.rank_environment
    rows = [
        _compare_libraries(libraries, layout, name, options)
        for layout in options.layout or DEFAULT_LAYOUTS
        for name in options.program or PROGRAMS
    ]
    header = ["layout", "program", *mpi_profile.COLUMNS, "cartneigh reports", "answers"]
    print_markdown(header, [cells for cells, _ in rows])
    return 0 if all(succeeded for _, succeeded in rows) else 1
