"""A simulated cluster: its costs, and the replay of a call's trace on it."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .layout import Layout
from .system import SetupError, get_cache_directory, run_command

TIMEOUT = 3600

# The built-in costs for RDMA, in nanoseconds.
LINK_BYTE_COST = 0.08
LATENCY = 1200
NODE_OVERHEAD = 75  # at each end of a message inside a node
COPY_BYTE_COST = 0.08
NODE_BYTE_COST = 2 * COPY_BYTE_COST

EAGER_BYTES = 16384  # shorter messages do not wait for their receive


def capture_output(command: Sequence[str]) -> str:
    process_result = run_command(command, TIMEOUT)
    if process_result.status != 0 or "Deadlock detected" in process_result.stderr:
        raise SetupError(process_result.format_error())
    return process_result.stdout


def build_program(name: str, flags: Sequence[str] = ("-O2", "-march=native")) -> str:
    """Compile programs/NAME.cpp into the cache, unless it is there, and return its path."""
    source = Path(__file__).with_name("programs") / f"{name}.cpp"
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    program = get_cache_directory() / f"{name}-{digest}"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        capture_output(["c++", "-std=c++23", str(source), "-o", str(program), *flags])
    return str(program)


def run_filter(command: Sequence[str], input_path: Path, output_path: Path) -> None:
    """Run command with standard input and output redirected. A trace may have 500 MB."""
    input_name, output_name = shlex.quote(str(input_path)), shlex.quote(str(output_path))
    capture_output(["sh", "-c", f"exec {shlex.join(command)} <{input_name} >{output_name}"])


@dataclass(frozen=True)
class Cluster:
    planner: str  # the path of cartneigh-plan
    layout: Layout
    overhead: int  # nanoseconds per message between nodes, at each of its ends

    @property
    def node_of_rank(self) -> list[int]:
        hosts = enumerate(self.layout.ranks_per_host)
        return [node for node, rank_count in hosts for _ in range(rank_count)]

    def write_planned_trace(self, arguments: Sequence[str], trace: Path) -> str:
        """Write the trace of cartneigh-plan for arguments, and return its algorithm."""
        costs = {
            "network_message_cost": 2 * self.overhead,
            "network_byte_cost": LINK_BYTE_COST,
            "link_byte_cost": LINK_BYTE_COST,
            "network_latency": LATENCY,
            "node_message_cost": 2 * NODE_OVERHEAD,
            "copy_byte_cost": COPY_BYTE_COST,
        }
        settings = [f"--set={name}={round(1000 * value)}" for name, value in costs.items()]
        command = [self.planner, f"--layout={self.layout}", "--format=simgrid", "--unlimited"]
        run_filter([*command, *settings, *arguments], Path("/dev/null"), trace)
        with trace.open() as file:
            return file.readline().split()[1].rstrip(";")

    def write_trace(self, actions_by_rank: Sequence[Sequence[str]], trace: Path) -> None:
        with trace.open("w") as file:
            print("# trace\n#", *self.node_of_rank, file=file)
            for rank, actions in enumerate(actions_by_rank):
                file.writelines(f"{rank} {action}\n" for action in ["init", *actions, "finalize"])

    def replay_trace(self, trace: Path) -> float:
        """Return the simulated microseconds until the last rank completes trace."""
        costs = self.overhead, NODE_OVERHEAD, LATENCY, LINK_BYTE_COST, NODE_BYTE_COST, EAGER_BYTES
        command = [build_program("event_replay"), str(trace), *map(str, costs)]
        command.append(str(self.layout.ranks))
        return float(capture_output(command)) / 1000
