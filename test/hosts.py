"""Test hosts that consecutive launches share, as creating them takes longer than most jobs."""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

TEST_HOSTS = Path(__file__).resolve().parent.parent / "contrib" / "test-hosts"
NO_TEST_HOSTS = 77
# Runs on the head node. Each input line is the path of a script, and each reply an exit status.
SERVER = 'echo 0; while IFS= read -r script; do sh "$script" </dev/null; echo $?; done'


def stop_process(process):
    """Sends SIGTERM to the process group, and SIGKILL if process still runs 10 s later."""
    for signal_number in signal.SIGTERM, signal.SIGKILL:
        if process.poll() is None:
            os.killpg(process.pid, signal_number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)


class SharedHosts:
    """One instance of contrib/test-hosts, which starts on demand."""

    def __init__(self):
        self._process = None
        self._host_count = 0
        self._environment = None

    def run_script(self, host_count, path, timeout):
        """Runs the shell script at path on the head node of at least host_count hosts.

        Returns its exit status, or None after timeout seconds. Unless that is 0, the hosts are
        removed, so that no process or file of a failed job affects the next one.
        """
        environment = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
        status = None
        try:
            if host_count > self._host_count or environment != self._environment:
                self._start(host_count, environment, timeout)
            print(path, file=self._process.stdin, flush=True)
            status = self._read_status(timeout)
        finally:
            if status != 0:
                self.stop()
        return status

    def stop(self):
        """Removes the hosts and kills their processes."""
        if self._process:
            with self._process:
                stop_process(self._process)
        self._process = None
        self._host_count = 0

    def _start(self, host_count, environment, timeout):
        self.stop()
        self._process = subprocess.Popen(
            [TEST_HOSTS, str(host_count), "sh", "-c", SERVER],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._host_count = host_count
        self._environment = environment
        if self._read_status(timeout) is None:
            _, error_message = self._process.communicate(timeout=10)
            assert self._process.returncode == NO_TEST_HOSTS, error_message
            pytest.skip(error_message.strip())

    def _read_status(self, timeout):
        is_ready, _, _ = select.select([self._process.stdout], [], [], timeout)
        line = self._process.stdout.readline() if is_ready else ""
        return int(line) if line else None


shared_hosts = SharedHosts()
