"""Queries the machine's resources and cache directory, and runs commands with a timeout."""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

CONTRIB = Path(__file__).resolve().parent.parent


class SetupError(Exception):
    """An error that prevents measurement. run_tool() prints it and exits with status 2."""


@dataclass(frozen=True)
class ProcessResult:
    command: Sequence[str]
    status: int | None  # None after a timeout
    stdout: str
    stderr: str

    @property
    def failure(self) -> str:
        """The failure type, for a table cell."""
        return "timeout" if self.status is None else "failed"

    def format_error(self) -> str:
        cause = "timed out" if self.status is None else f"exit status {self.status}"
        lines = [line for line in (self.stderr or self.stdout).splitlines() if line.strip("- ")]
        if len(lines) > 12:
            lines[6:-6] = ["..."]
        return "\n    ".join([f"{cause}: {shlex.join(self.command)}", *lines])


def get_cache_directory() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CARTNEIGH_CACHE") or base / "cartneigh").resolve()


def count_cores() -> int:
    """Return the number of cores in the affinity mask, excluding hardware threads like Open MPI."""
    cpus = os.sched_getaffinity(0)
    siblings = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    try:
        return len({Path(siblings.format(cpu)).read_text() for cpu in cpus})
    except OSError:
        return len(cpus)


def get_memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def log_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Process:
    """A running command, without a shell, with env added to its environment."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self.command = command
        # Use files: a pipe would fill and block the process, as it is read only after exit.
        self._output = [tempfile.TemporaryFile("w+", errors="replace") for _ in range(2)]  # noqa: SIM115
        self._process = subprocess.Popen(
            ["env", "--", *command],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=self._output[0],
            stderr=self._output[1],
            start_new_session=True,
        )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        # Give the launcher time to terminate its ranks, which are in separate process groups.
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if self.is_running():
                os.killpg(self._process.pid, signal_number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(10)

    def finish(self, timeout: float) -> ProcessResult:
        try:
            status = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            self.stop()
        texts = []
        for file in self._output:
            with file:
                file.seek(0)
                texts.append(file.read())
        return ProcessResult(self.command, status, *texts)


def run_command(
    command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None
) -> ProcessResult:
    return Process(command, env).finish(timeout)


def parse_positive_int(text: str) -> int:
    """Parse an integer of at least 1. An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def run_tool(main: Callable[[], int]) -> None:
    """Exit with main's status. SIGTERM and SIGHUP raise KeyboardInterrupt, which stops the jobs."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        sys.exit(main())
    except SetupError as error:
        log_progress(f"{Path(sys.argv[0]).name}: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
