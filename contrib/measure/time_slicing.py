"""Time-slices several jobs, so that only one runs at a time.

A machine's speed drifts within seconds. Jobs that alternate per batch see the same drift.
"""

import contextlib
import os
import select
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .layout import Layout
from .mpi_libraries import MpiLibrary
from .system import ProcessResult

SLICE_BATCH = b"b"
POLL_INTERVAL_SECONDS = 0.05


class _Job:
    def __init__(
        self,
        library: MpiLibrary,
        command: Sequence[str],
        layout: Layout,
        timeout: float,
        cleanup: contextlib.ExitStack,
    ) -> None:
        # Not in TMPDIR, which may be private to each test host.
        directory = cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        self._fifos = {}
        for name in "go", "done":
            os.mkfifo(Path(directory, name))
            self._fifos[name] = os.open(Path(directory, name), os.O_RDWR)
            cleanup.callback(os.close, self._fifos[name])
        self._rank_count, self._remaining_seconds = layout.ranks, timeout
        self._process = library.start(layout, [*command, "--turns", directory])
        cleanup.callback(self._process.stop)
        self.process_result: ProcessResult | None = None
        self.next_slice_type = b""

    def wait_until_blocked(self) -> None:
        """Wait until all ranks are blocked on the "go" FIFO, or the job exits or times out."""
        tokens, deadline = b"", time.monotonic() + self._remaining_seconds
        while len(tokens) < self._rank_count:
            if select.select([self._fifos["done"]], [], [], POLL_INTERVAL_SECONDS)[0]:
                tokens += os.read(self._fifos["done"], self._rank_count)
            elif not self._process.is_running() or time.monotonic() > deadline:
                self.process_result = self._process.finish(0)
                break
        self.next_slice_type, self._remaining_seconds = tokens[:1], deadline - time.monotonic()

    def run_time_slice(self) -> None:
        os.write(self._fifos["go"], bytes(self._rank_count))
        self.wait_until_blocked()


def run_time_sliced(
    commands: Mapping[MpiLibrary, Sequence[str]], layout: Layout, timeout: float
) -> dict[MpiLibrary, ProcessResult]:
    """Run commands, which must support --turns. timeout limits each job's active seconds."""
    with contextlib.ExitStack() as cleanup:
        jobs = {c: _Job(c, command, layout, timeout, cleanup) for c, command in commands.items()}
        for job in jobs.values():
            job.wait_until_blocked()
        while running := [job for job in jobs.values() if job.process_result is None]:
            # No job starts the next case until all have finished the current one.
            for job in [job for job in running if job.next_slice_type == SLICE_BATCH] or running:
                job.run_time_slice()
        return {library: job.process_result for library, job in jobs.items() if job.process_result}
