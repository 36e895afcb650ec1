"""Locates the MPI libraries to compare, and compiles and launches programs with each."""

import argparse
import copy
import hashlib
import os
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from .layout import Layout
from .system import (
    Process,
    ProcessResult,
    SetupError,
    get_cache_directory,
    log_progress,
    run_command,
)

# Name -> (environment variable with its installation prefix, help text).
PREFIXES = {
    "ours": ("CARTNEIGH_PREFIX", "Open MPI with cartneigh; if unset, that of contrib/demo"),
    "stock": ("CARTNEIGH_STOCK_PREFIX", "unmodified Open MPI; if unset, ours without cartneigh"),
    "ucx": ("CARTNEIGH_UCX_PREFIX", "Open MPI with UCX"),
    "mpich": ("CARTNEIGH_MPICH_PREFIX", "MPICH"),
    "impi": ("CARTNEIGH_IMPI_PREFIX", "Intel MPI"),
}

EXCLUDE_CARTNEIGH = "^cartneigh,nodeaware"
# Needed even in a separate prefix: Open MPI also loads components from $HOME.
WITHOUT_CARTNEIGH = {"coll": EXCLUDE_CARTNEIGH, "mpool": "^nodemem", "smsc": "^nodemem"}

# Name -> (base library, MCA parameters that select its component for dense collectives).
VARIANTS = {
    "han": ("stock", {"coll_han_priority": "100"}),
    "tuned": ("stock", {"coll": f"{EXCLUDE_CARTNEIGH},han", "coll_tuned_priority": "100"}),
    "xhc": ("stock", {"coll_xhc_priority": "100"}),
    "acoll": ("stock", {"coll_acoll_priority": "100"}),
    "ucc": ("ucx", {"coll_ucc_enable": "1", "coll_ucc_priority": "100"}),
}

# Name -> (base library, its file that replaces malloc with a shared heap, variables for the ranks).
HEAP_VARIANTS = {
    "ours-heap": ("ours", "lib/libcartneigh_heap.so", {}),
    "impi-heap": ("impi", "lib/libmpi_shm_heap_proxy.so", {"I_MPI_SHM_HEAP": "1"}),
}

OURS = ("ours", "ours-heap")


class MpiLibrary(ABC):
    def __init__(self, name: str, prefix: Path) -> None:
        self.name = name
        self.prefix = prefix
        self.rank_environment: dict[str, str] = {}  # not for the launcher and its daemons

    def get_tool_path(self, name: str) -> str:
        return str(self.prefix / "bin" / name)

    def compile(self, arguments: Sequence[str]) -> ProcessResult:
        # Use the same compiler for all libraries. DT_RPATH takes precedence over LD_LIBRARY_PATH.
        compiler = os.environ.get("CC", "cc")
        env = {name: compiler for name in ("OMPI_CC", "MPICH_CC", "I_MPI_CC")}
        link = ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", f"{self.prefix}/lib"]
        return run_command(
            [self.get_tool_path("mpicc"), *arguments, *link], 300, {**env, **self.get_environment()}
        )

    def compile_cached(self, name: str, files: Sequence[Path], flags: Sequence[str]) -> Path | None:
        """Return the cached build of files (C sources and headers), or None if that fails."""
        digest = hashlib.sha256(repr((self.prefix, os.environ.get("CC"), flags)).encode())
        for path in sorted([*files, *self.prefix.glob("include/mpi*.h")]):
            digest.update(path.read_bytes())
        output = get_cache_directory() / "bench" / f"{name}-{digest.hexdigest()[:16]}"
        if output.exists():
            return output

        log_progress(f"building {name} for {self.name}")
        output.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = output.with_suffix(f".{os.getpid()}")
        sources = [str(path) for path in files if path.suffix == ".c"]
        process_result = self.compile([*sources, *flags, "-o", str(temporary_path)])
        if process_result.status != 0:
            log_progress(f"{self.name}: {process_result.format_error()}")
            return None
        return temporary_path.replace(output)

    def get_extension_flags(self) -> list[str]:
        """Return the compiler flags for the plugin's MPIX calls, or [] without the plugin."""
        package = self.prefix / "lib/pkgconfig/mpix-cartneigh.pc"
        if not package.exists():
            return []
        process_result = run_command(["pkg-config", "--cflags", "--libs", str(package)], 60)
        if process_result.status != 0:
            raise SetupError(f"pkg-config on {package}: {process_result.format_error()}")
        return shlex.split(process_result.stdout)

    def get_environment(self) -> dict[str, str]:
        return {}

    def get_rank_command(self, program: Sequence[str]) -> list[str]:
        settings = [f"{name}={value}" for name, value in self.rank_environment.items()]
        return ["env", *settings, *program] if settings else list(program)

    @abstractmethod
    def start(self, layout: Layout, program: Sequence[str]) -> Process:
        """Run the program on every rank of the layout."""

    def launch(self, layout: Layout, program: Sequence[str], timeout: float) -> ProcessResult:
        return self.start(layout, program).finish(timeout)


class OpenMpi(MpiLibrary):
    def __init__(self, name: str, prefix: Path, mca: dict[str, str]) -> None:
        super().__init__(name, prefix)
        self.mca = mca

    def get_environment(self) -> dict[str, str]:
        return {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

    def start(self, layout: Layout, program: Sequence[str]) -> Process:
        command = [*layout.command_prefix, self.get_tool_path("mpirun"), "-n", str(layout.ranks)]
        if layout.hosts > 1:
            # A detached daemon starts a session, which Linux schedules as a group. A rank that
            # yields would then keep its core from the ranks of other test hosts.
            command += ["--leave-session-attached", "--host", ",".join(layout.host_slots)]
        elif layout.oversubscribed:
            command += ["--oversubscribe"]
        command += ["--bind-to", "core" if layout.bindable else "none"]
        # For mpi4py, which looks for libmpi when it is imported.
        paths = filter(None, [str(self.prefix / "lib"), os.environ.get("LD_LIBRARY_PATH")])
        command += ["-x", f"LD_LIBRARY_PATH={os.pathsep.join(paths)}"]
        mca = {"mpi_yield_when_idle": str(int(layout.oversubscribed)), **self.mca}
        for name, value in mca.items():
            command += ["--mca", name, value]
        return Process([*command, *self.get_rank_command(program)], self.get_environment())


class Mpich(MpiLibrary):
    def get_launch_environment(self, layout: Layout) -> dict[str, str]:
        if layout.oversubscribed:
            # Its yield parameters make no measurable difference; this makes idle ranks sleep.
            return {
                "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",
                "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "16",
            }
        return {"HYDRA_BINDING": "core"} if layout.bindable else {}

    def start(self, layout: Layout, program: Sequence[str]) -> Process:
        command = [
            *layout.command_prefix,
            self.get_tool_path("mpiexec.hydra"),
            "-n",
            str(layout.ranks),
        ]
        if layout.hosts > 1:
            machine_file = get_cache_directory() / "bench" / f"hosts-{layout}"
            machine_file.write_text("".join(f"{host}\n" for host in layout.host_slots))
            command += ["-machinefile", str(machine_file)]
        return Process(
            [*command, *self.get_rank_command(program)],
            {**self.get_environment(), **self.get_launch_environment(layout)},
        )


class IntelMpi(Mpich):
    def get_environment(self) -> dict[str, str]:
        # Intel's own installer and its Python wheels put libfabric in different directories.
        fabric = self.prefix / "opt/mpi/libfabric/lib"
        return {
            "I_MPI_ROOT": str(self.prefix),
            "LD_LIBRARY_PATH": f"{self.prefix}/lib:{fabric}",
            "FI_PROVIDER_PATH": f"{self.prefix}/lib:{fabric}/prov",
        }

    def get_launch_environment(self, layout: Layout) -> dict[str, str]:
        settings = {"I_MPI_PIN": str(int(layout.bindable))}
        if layout.hosts == 1:
            settings["I_MPI_FABRICS"] = "shm"
        else:
            settings["FI_PROVIDER"] = "tcp"
        if layout.oversubscribed:
            settings["I_MPI_WAIT_MODE"] = "1"
        return settings


def add_arguments(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    group = parser.add_argument_group("libraries")
    for name in names:
        variable, description = PREFIXES[name]
        group.add_argument(
            f"--{name}",
            metavar="PREFIX",
            default=os.environ.get(variable),
            help=f"{description} (default: ${variable})",
        )
    group.add_argument(
        "--mca",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="an MCA parameter for ours only; may be repeated",
    )


def find_libraries(arguments: argparse.Namespace) -> dict[str, MpiLibrary]:
    """Return the libraries that have a prefix, stock first. Raises SetupError for a bad prefix."""
    prefixes = {}
    for name in PREFIXES:
        if prefix_argument := getattr(arguments, name, None):
            prefixes[name] = Path(prefix_argument).resolve()
            if not (prefixes[name] / "bin/mpicc").exists():
                raise SetupError(f"--{name}: there is no bin/mpicc in {prefix_argument}")
    if (get_cache_directory() / "openmpi/bin/mpicc").exists():
        prefixes.setdefault("ours", get_cache_directory() / "openmpi")

    libraries: list[MpiLibrary] = []
    if prefix := prefixes.get("stock", prefixes.get("ours")):
        libraries.append(OpenMpi("stock", prefix, WITHOUT_CARTNEIGH))
    else:
        raise SetupError("no Open MPI: run contrib/demo, or give --ours PREFIX or --stock PREFIX")
    if prefix := prefixes.get("ours"):
        libraries.append(
            OpenMpi("ours", prefix, {"coll": "cartneigh,nodeaware", **dict(arguments.mca)})
        )
    if prefix := prefixes.get("ucx"):
        # Without "any", Open MPI selects UCX only if it finds InfiniBand.
        mca = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
        libraries.append(OpenMpi("ucx", prefix, WITHOUT_CARTNEIGH | mca))
    if prefix := prefixes.get("mpich"):
        libraries.append(Mpich("mpich", prefix))
    if prefix := prefixes.get("impi"):
        libraries.append(IntelMpi("impi", prefix))
    return {library.name: library for library in libraries}


def create_variants(available: Mapping[str, MpiLibrary]) -> dict[str, MpiLibrary]:
    """Return the VARIANTS whose base library is in available."""
    return {
        name: OpenMpi(name, base.prefix, base.mca | mca)
        for name, (base_name, mca) in VARIANTS.items()
        if isinstance(base := available.get(base_name), OpenMpi)
    }


def create_heap_variants(available: Mapping[str, MpiLibrary]) -> dict[str, MpiLibrary]:
    """Return the HEAP_VARIANTS whose base library is in available and has the file to preload."""
    variants = {}
    for name, (base_name, heap_path, environment) in HEAP_VARIANTS.items():
        if (base := available.get(base_name)) and (base.prefix / heap_path).exists():
            variant = variants[name] = copy.copy(base)
            variant.name = name
            variant.rank_environment = {"LD_PRELOAD": str(base.prefix / heap_path), **environment}
    return variants


def rotate_order(mpi_libraries: Sequence[MpiLibrary], round_number: int) -> list[MpiLibrary]:
    """Return the libraries rotated by round_number, so that none always runs first."""
    first = round_number % len(mpi_libraries)
    return [*mpi_libraries[first:], *mpi_libraries[:first]]
