"""Compiling MPI programs and running them on one host or on several test hosts."""

import contextlib
import functools
import hashlib
import itertools
import os
import re
import shlex
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from hosts import NO_TEST_HOSTS, TEST_HOSTS, shared_hosts, stop_process

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "test" / "mpi"
# Probing libfabric's providers takes a second per launch. Tests of OFI select it explicitly.
DEFAULT_MCA = {"mpi_yield_when_idle": 1, "btl": "^ofi", "mtl": "^ofi"}
# In Open MPI 6.0 han allocates megabytes per communicator, which MALLOC_PERTURB_ would touch.
DEFAULT_MCA |= {"coll_han_use_persist_buffers": 0}
TIMEOUT = int(os.environ.get("CARTNEIGH_TEST_TIMEOUT", "120"))
# For a launcher that ignores its own timeout.
KILL_TIMEOUT = TIMEOUT + 15


@dataclass(frozen=True)
class Layout:
    """How many ranks run on each host."""

    slots: tuple[int, ...]
    interleaved: bool = False

    @property
    def ranks(self):
        return sum(self.slots)

    @property
    def spans_hosts(self):
        return len(self.slots) > 1

    def __str__(self):
        if len(set(self.slots)) == 1:
            name = f"{len(self.slots)}x{self.slots[0]}"
        else:
            name = "+".join(map(str, self.slots))
        return name + ("-interleaved" if self.interleaved else "")

    def get_mpirun_options(self, directory):
        if not self.spans_hosts:
            return ["--oversubscribe"]
        if not self.interleaved:
            hosts = ",".join(f"h{number}:{slots}" for number, slots in enumerate(self.slots, 1))
            return ["--host", hosts]
        # mpirun's own round robin fails on uneven hosts.
        positions = sorted(
            (slot, n) for n, slots in enumerate(self.slots, 1) for slot in range(slots)
        )
        path = directory / f"{self}.hosts"
        path.write_text("".join(f"h{number}\n" for _, number in positions))
        return ["--hostfile", path, "--map-by", "seq"]


ONE_HOST = Layout((6,))
UNEVEN = Layout((3, 1, 2))
INTERLEAVED = Layout((3, 1, 2), interleaved=True)
RANK_PER_HOST = Layout((1,) * 6)


def parametrize_layout(*layouts, full=()):
    """Runs a test once per layout. Those in full run only with --full."""
    full_only = [pytest.param(layout, marks=pytest.mark.full) for layout in full]
    return pytest.mark.parametrize("layout", [*layouts, *full_only], ids=str)


def make_per_host_script(layout, script):
    """Returns shell code for a wrapper of mpirun that runs script on each host of layout."""
    hosts = range(1, len(layout.slots) + 1)
    if layout.spans_hosts:
        return " && ".join(f'"$TEST_HOSTS_AGENT" h{n} {shlex.quote(script)}' for n in hosts)
    return f"({script})"


@dataclass
class Job:
    """A finished launch."""

    command: str
    status: int
    stdout: str
    stderr: str
    stock: bool

    def require_cartneigh(self):
        if self.stock:
            pytest.skip("the results are right; the other checks need cartneigh")

    def describe(self):
        """Returns the exit status, the command and the start of stderr without report lines."""
        reports = ("cartneigh: ", "nodeaware: ", "summary: ")
        problems = [line for line in self.stderr.splitlines() if not line.startswith(reports)]
        return "\n".join([f"exit status {self.status} of", self.command, *problems[:60]])


def map_on_all_cores(function, items):
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return list(pool.map(function, items))


def run_script(path):
    """Returns the exit status of the shell script at path, or None after KILL_TIMEOUT seconds."""
    process = subprocess.Popen(["sh", path], stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(KILL_TIMEOUT)
    finally:
        stop_process(process)


class Installation:
    """An Open MPI prefix, with a scratch directory for programs and their output.

    c_compiler is the wrapper that compile() runs in place of mpicc.
    """

    def __init__(self, prefix, directory, stock, c_compiler="mpicc"):
        self.c_compiler = c_compiler
        self.prefix = prefix
        self.work_directory = directory
        self.stock = stock
        self._launches = itertools.count()
        self.environment = {
            "LD_LIBRARY_PATH": os.pathsep.join(
                filter(None, [str(prefix / "lib"), os.environ.get("LD_LIBRARY_PATH")])
            ),
            # A library that libfabric links would otherwise install signal handlers.
            "IPATH_NO_BACKTRACE": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

    def run_tool(self, name, *arguments):
        """Runs the program name from the prefix's bin directory and returns its stdout."""
        completed = subprocess.run(
            [self.prefix / "bin" / name, *arguments],
            cwd=self.work_directory,
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        assert completed.returncode == 0, completed.stdout + completed.stderr
        return completed.stdout

    @functools.cached_property
    def ompi_info(self):
        """The output of ompi_info without arguments."""
        return self.run_tool("ompi_info")

    @functools.cached_property
    def major_version(self):
        return int(re.search(r"Open MPI: (\d+)\.", self.ompi_info)[1])

    def compile(self, compiler, name, *arguments):
        """Builds a program, once, and returns its path."""
        compiler = self.c_compiler if compiler == "mpicc" else compiler
        program = self.work_directory / name
        if not program.exists():
            words = ["-O2", "-g", "-Wall", "-Wextra", *map(str, arguments)]
            sources = [word for word in words if word.endswith(".c")]
            flags = [word for word in words if word not in sources]
            objects = map_on_all_cores(
                lambda source: self._compile_object(compiler, source, flags), sources
            )
            object_by_source = dict(zip(sources, objects, strict=True))
            link_words = [object_by_source.get(word, word) for word in words]
            self.run_tool(compiler, *link_words, "-o", program)
        return program

    def _compile_object(self, compiler, source, flags):
        """Programs with equal flags share the object files of their common sources."""
        key = hashlib.sha256(shlex.join([source, *flags]).encode()).hexdigest()[:12]
        path = self.work_directory / f"{Path(source).stem}-{key}.o"
        if not path.exists():
            self.run_tool(compiler, "-c", *flags, source, "-o", path)
        return path

    def mpirun(
        self,
        layout,
        program,
        *,
        mca=None,
        groups=None,
        options=(),
        wrapper=(),
        rank_wrapper=(),
        timeout=TIMEOUT,
    ):
        """Runs program, a list of words, in a new directory.

        groups splits the ranks into (count, MCA values) for settings that differ by rank.
        options are additional command-line options of mpirun.
        wrapper is a command that mpirun runs under, on a test host.
        rank_wrapper is a command that each rank runs under.
        timeout is in seconds, and at most TIMEOUT.
        """
        words = [*wrapper, self.prefix / "bin" / "mpirun", "--timeout", timeout, *options]
        # A detached daemon starts a session, which Linux schedules as a group. sched_yield() would
        # then not pass the core to a rank on another test host.
        words += ["--leave-session-attached"] if layout.spans_hosts else []
        words += ["--bind-to", "none", *layout.get_mpirun_options(self.work_directory)]
        for name, value in (DEFAULT_MCA | (mca or {})).items():
            words += ["--mca", name, value]
        for index, (count, values) in enumerate(groups or [(layout.ranks, {})]):
            words += [":"] if index > 0 else []
            # glibc overwrites freed memory, which exposes a use after free.
            words += ["-n", count, "-x", "LD_LIBRARY_PATH", "-x", "MALLOC_PERTURB_=165"]
            for name, value in values.items():
                words += ["-x", f"OMPI_MCA_{name}={value}"]
            # mpirun loses characters when it forwards much output at once.
            words += ["sh", "-c", 'exec "$@" >>stdout 2>>stderr', "sh", *rank_wrapper, *program]
        if not layout.spans_hosts and not wrapper:
            return self.run_job(words)
        # A wrapper may change a host's mounts or settings.
        is_isolated = bool(wrapper or rank_wrapper)
        return self.run_job(words, host_count=len(layout.slots), is_isolated=is_isolated)

    def run_job(self, words, *, host_count=0, is_isolated=False):
        """Runs a command in a new directory, on the head node of host_count test hosts if any.

        If is_isolated, no other job uses these hosts.
        """
        directory = self.work_directory / f"launch{next(self._launches)}"
        directory.mkdir()
        assignments = [f"{name}={value}" for name, value in self.environment.items()]
        hosts = [TEST_HOSTS, host_count] if host_count else []

        def format_command(launcher):
            arguments = map(str, [*assignments, *launcher, *words])
            return f"cd {shlex.quote(str(directory))} && exec env {shlex.join(arguments)}"

        uses_shared_hosts = host_count > 0 and not is_isolated
        script = directory / "command"
        script.write_text(
            format_command([] if uses_shared_hosts else hosts) + " >>stdout 2>>stderr"
        )
        if uses_shared_hosts:
            status = shared_hosts.run_script(host_count, script, KILL_TIMEOUT)
        else:
            status = run_script(script)
        job = Job(
            command=f"({format_command(hosts)})",
            status=-signal.SIGTERM if status is None else status,
            stdout=(directory / "stdout").read_text(errors="replace"),
            stderr=(directory / "stderr").read_text(errors="replace"),
            stock=self.stock,
        )
        if job.status == NO_TEST_HOSTS and hosts:
            pytest.skip(job.stderr.strip())
        return job
