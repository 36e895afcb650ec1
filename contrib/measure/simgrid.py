"""SimGrid on a simulated cluster: its models of MPI libraries, and its replay of a trace."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from .cluster import (
    EAGER_BYTES,
    LATENCY,
    LINK_BYTE_COST,
    NODE_BYTE_COST,
    NODE_OVERHEAD,
    Cluster,
    build_program,
    capture_output,
)
from .system import SetupError, run_command

# One switch. A flop takes one nanosecond, and an intranode message costs two copies.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="" suffix="" radical="0-{last}" speed="1Gf" core="{cores}"
           bw="{link}Bps" lat="{latency}ns" sharing_policy="SPLITDUPLEX"
           loopback_bw="{loopback}Bps" loopback_lat="0s"/>
</platform>
"""

SETTINGS = [
    "network/model:CM02",  # latency and bandwidth as given, without corrections for TCP
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "surf/precision:1e-9",
    "contexts/stack-size:64",
    "contexts/guard-size:0",
    f"smpi/async-small-thresh:{EAGER_BYTES}",
]


def _build_replayer() -> str:
    flags = run_command(["pkg-config", "--cflags", "--libs", "simgrid"], 60)
    if flags.status != 0:
        raise SetupError("SimGrid is missing: install Debian's libsimgrid-dev")
    return build_program("replay", ["-O1", *flags.stdout.split()])


def _run_replayer(cluster: Cluster, trace: Path, extra_settings: Sequence[str]) -> list[float]:
    overheads = [f"smpi/{name}:0:{cluster.overhead}e-9:0" for name in ("os", "ois", "or")]
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as platform:
        platform.write(
            PLATFORM.format(
                last=cluster.layout.hosts - 1,
                cores=max(cluster.layout.ranks_per_host),
                link=1e9 / LINK_BYTE_COST,
                latency=LATENCY // 2,
                loopback=1e9 / NODE_BYTE_COST,
            )
        )
        platform.flush()
        command = [_build_replayer(), str(trace), platform.name, f"{NODE_OVERHEAD}e-9"]
        command += [f"--cfg={setting}" for setting in [*SETTINGS, *overheads, *extra_settings]]
        output = capture_output([*command, "--log=root.thres:error"])
        return [1e6 * float(seconds) for seconds in output.split()]


def replay_trace(cluster: Cluster, trace: Path) -> float:
    """Like Cluster.replay_trace(), but SimGrid 3.32 needs time quadratic in the message count."""
    # Without this setting SimGrid skips the compute actions.
    return _run_replayer(cluster, trace, ["smpi/simulate-computation:yes"])[0]


def simulate_builtin(
    cluster: Cluster, collective: str, selector: str, sizes: Sequence[int]
) -> list[float]:
    """Return microseconds per size for SimGrid's allreduce or alltoall under selector.

    Their additions and local copies have no cost. Only an allreduce has to discover the nodes.
    """
    opcodes = ["warm_up", "measure"] if collective == "allreduce" else ["measure"]
    calls = [f"{opcode} {collective} {size}" for size in sizes for opcode in opcodes]
    with tempfile.NamedTemporaryFile() as file:
        cluster.write_trace([calls] * cluster.layout.ranks, Path(file.name))
        settings = ["smpi/simulate-computation:no", f"smpi/coll-selector:{selector}"]
        return _run_replayer(cluster, Path(file.name), settings)[:-1]
