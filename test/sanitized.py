"""The plugin under AddressSanitizer and UndefinedBehaviorSanitizer, built against an Open MPI."""

import functools
import itertools
import re
import subprocess

from launch import ROOT, Installation, map_on_all_cores

FAULTS = ROOT / "test" / "faults"
EXTENSION = ROOT / "ompi" / "mpiext" / "cartneigh"
COMPONENTS = ("coll_cartneigh", "coll_nodeaware", "mpool_nodemem", "smsc_nodemem", "topo_cartneigh")
LIBRARY = "libcartneigh_sanitized.so"
# MPI_BOTTOM, and types that hold absolute addresses, make pointers wrap around by design.
SANITIZERS = (
    "-fsanitize=address,undefined",
    "-fno-sanitize=pointer-overflow",
    "-fno-sanitize-recover=all",
)
ALLOCATORS = ("malloc", "calloc", "realloc", "strdup", "mmap")


def run_gcc(*arguments):
    completed = subprocess.run(["gcc", *arguments], capture_output=True, text=True, check=False)
    assert completed.returncode == 0, completed.stderr


def compile_objects(directory, sources, flags):
    """Compiles the sources that have no object file in directory yet, on all cores."""

    def compile_source(source):
        path = directory / "-".join(source.relative_to(ROOT).with_suffix(".o").parts)
        if not path.exists():
            run_gcc(
                "-c",
                "-Og",
                "-g1",
                "-fPIC",
                "-Werror=implicit",
                *flags,
                "-I",
                ROOT,
                source,
                "-o",
                path,
            )
        return path

    directory.mkdir(exist_ok=True)
    return map_on_all_cores(compile_source, sources)


@functools.cache
def get_internal_flags(plugin):
    """Returns the compiler flags for code that includes the unpatched Open MPI's own headers."""
    include = plugin.prefix / "include"
    directories = (include, include / "openmpi", plugin.prefix / "src" / "openmpi")
    # Its inline functions need its machine options.
    built_with = re.search(
        "option:build:cflags:(.*)", plugin.run_tool("ompi_info", "--parsable", "-c")
    )
    machine_flags = [flag for flag in built_with[1].split() if flag.startswith("-m")]
    return [
        "-fno-strict-aliasing",
        *machine_flags,
        *(f"-isystem{directory}" for directory in directories),
    ]


def get_link_flags(mpi):
    libraries = ["-lmpi", *(["-lopen_mpi"] if mpi.major_version >= 6 else []), "-lopen-pal", "-lm"]
    return [f"-L{mpi.prefix}/lib", f"-Wl,-rpath,{mpi.prefix}/lib", *libraries]


def get_wrap_flags(*functions):
    return [f"-Wl,--wrap={name}" for name in functions]


def expose_components(library, names):
    """Returns the environment that makes Open MPI load the components in names from library."""
    for name in names:
        (library.parent / f"mca_{name}.so").symlink_to(library)
    return {"OMPI_MCA_mca_base_component_path": f"{library.parent}:SYSTEM_DEFAULT"}


def prepend_environment(variables, program):
    return ["env", *(f"{name}={value}" for name, value in variables.items()), *program]


class Variant:
    """An installation whose ranks have additional environment variables."""

    def __init__(self, mpi, variables):
        self.mpi = mpi
        self.variables = variables

    def __getattr__(self, name):
        return getattr(self.mpi, name)

    def mpirun(self, layout, program, **options):
        return self.mpi.mpirun(layout, prepend_environment(self.variables, program), **options)


class Sanitized(Installation):
    """Runs programs on the sanitized plugin, and fails on any sanitizer report."""

    def __init__(self, plugin):
        super().__init__(plugin.prefix, plugin.work_directory / "sanitized", stock=False)
        self.work_directory.mkdir(exist_ok=True)
        self.library = self.work_directory / LIBRARY
        self.logs = (self.work_directory / f"log{number}" for number in itertools.count())
        trees = (ROOT / "opal", ROOT / "ompi" / "mca", EXTENSION)
        sources = [path for tree in trees for path in sorted(tree.rglob("*.c"))]
        # The heap is a library of its own.
        sources = [path for path in sources if path.parent.name != "preload"]
        compiled = self.compile_objects(
            [*sources, FAULTS / "allocations.c", FAULTS / "new_sites.c"]
        )
        flags = ["-shared", *SANITIZERS, *get_wrap_flags(*ALLOCATORS), *get_link_flags(plugin)]
        run_gcc("-o", self.library, *compiled, *flags)
        self.variables = expose_components(self.library, COMPONENTS)

    def compile_objects(self, sources):
        flags = [*SANITIZERS, "-fno-omit-frame-pointer", *get_internal_flags(self)]
        flags += ["-DCARTNEIGH_PLUGIN", f'-DCARTNEIGH_HELP_DIR="{ROOT}/ompi/mca/common/cartneigh"']
        return compile_objects(self.work_directory / "objects", sources, flags)

    def compile(self, compiler, name, *arguments):
        """Links the library, which thus stays loaded until its leaks have been listed."""
        other_arguments = [word for word in arguments if word != "-lmpix_cartneigh"]
        headers = ["-DCARTNEIGH_PLUGIN", f"-I{EXTENSION}/plugin", f"-I{EXTENSION}/c"]
        libraries = ["-Wl,--no-as-needed", "-lasan", self.library]
        return super().compile(compiler, name, "-Og", "-g1", *headers, *libraries, *other_arguments)

    def symbolize(self, offsets):
        """Returns the function and source line of each of offsets into the library."""
        command = ["addr2line", "--pretty-print", "--functions", "--exe", self.library, *offsets]
        return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)

    def find_leaks(self, log):
        """Returns the stack traces of the leaks in log that have a frame in the library."""
        pattern = rf"{LIBRARY}\+(0x\w+)"
        stacks = (re.findall(pattern, part) for part in log.split("\n\n") if " leak of " in part)
        return {tuple(stack) for stack in stacks if stack}

    def mpirun(self, layout, program, *, leaks=True, **options):
        directory = next(self.logs)
        directory.mkdir()
        # Open MPI has leaks of its own, so they must not set the status. Memory reachable only
        # from a global is a leak too, as the plugin is unloaded.
        sanitizer_options = {
            "ASAN_OPTIONS": f"log_path={directory}/rank:abort_on_error=1:disable_coredump=1"
            f":exitcode=0:detect_leaks={leaks:d}:symbolize=0:verify_asan_link_order=0",
            "LSAN_OPTIONS": "use_globals=0",
            "UBSAN_OPTIONS": "abort_on_error=1",
            "OMPI_MCA_mca_base_verbose": "stderr,level:40",
            # These would replace the sanitizer's signal handlers.
            "OMPI_MCA_opal_signal": "",
            "UCX_HANDLE_ERRORS": "none",
            # These would patch munmap with a jump that is longer than the sanitizer's munmap.
            "OMPI_MCA_memory": "^patcher",
            "UCX_MEM_EVENTS": "no",
        }
        # Log files are named by PID, and ranks on different test hosts have equal PIDs.
        add_host_name = 'ASAN_OPTIONS=$ASAN_OPTIONS:log_suffix=.$(uname -n) exec "$@"'
        program = ["sh", "-c", add_host_name, "sh", *program]
        job = super().mpirun(
            layout, prepend_environment(self.variables | sanitizer_options, program), **options
        )
        loaded = set(re.findall(r'"(?:cartneigh|nodeaware|nodemem)" at path (\S+)', job.stderr))
        job.stderr = re.sub(r"(?m)^\[\S+:\d+\] [^*].*\n", "", job.stderr)
        logs = [path.read_text() for path in directory.iterdir()]
        for log in logs:
            stack = re.findall(rf"{LIBRARY}\+(0x\w+)", log)
            assert "ERROR: AddressSanitizer" not in log, (
                f"{log}{self.symbolize(stack)}{job.command}"
            )
            leak_stacks = self.find_leaks(log)
            assert not leak_stacks, "\n".join(
                ["leaks:", *map(self.symbolize, leak_stacks), job.command]
            )
        assert "runtime error" not in job.stderr + "".join(logs), "".join(logs) + job.describe()
        expected_paths = {f"{self.work_directory}/mca_{name}" for name in COMPONENTS}
        assert loaded and loaded <= expected_paths, job.describe()
        if leaks and job.status == 0:
            assert sum("detected memory leaks" in log for log in logs) == layout.ranks, logs
        return job


@functools.cache
def build(plugin):
    return Sanitized(plugin)
