"""Replay the planners' schedules, and the papers' algorithms, on the machines of the papers.

All times are simulated. A baseline's cell is its time divided by that of the selected algorithm.
"""

import argparse
import random
import shlex
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from . import mpi_libraries, simgrid
from .cluster import Cluster
from .layout import Layout
from .papers import jocksch, mirsadeghi, traeff_hunold
from .papers.traeff_hunold import Box
from .system import SetupError, log_progress, parse_positive_int
from .table import format_number, print_markdown

LIBRARY_MODELS = ("ompi", "mpich")
BASELINES = ("direct", "paper", *LIBRARY_MODELS)

type Replayer = Callable[[Cluster, Path], float]


@dataclass(frozen=True)
class Scenario:
    name: str
    layout: Layout
    sizes: tuple[int, ...]
    op: str
    paper: Literal["traeff_hunold", "mirsadeghi", "jocksch"] | None
    box: Box | None = None  # the stencil
    density: float = 0  # of a random graph
    arguments: str = ""  # of cartneigh-plan, for our algorithm only

    @property
    def dense(self) -> bool:
        """Whether the collective has no topology, so that SimGrid has models of it."""
        return self.box is None and self.density == 0


def _create_friends_scenarios() -> list[Scenario]:
    """Return the experiments of Mirsadeghi et al., section VI, that take minutes at most."""
    base = Scenario("", Layout.parse("512x8"), (4,), "allgather", "mirsadeghi")
    base = replace(base, arguments="--algorithm friends")
    moore = replace(base, layout=Layout.parse("1024x8"))
    return [
        *(replace(base, name=f"friends-random-{d}", density=d) for d in (0.05, 0.2)),
        *(
            replace(moore, name=f"friends-moore-{d}-{r}", box=Box(d, 2 * r + 1, -r))
            for d, r in ((2, 1), (2, 2), (2, 4), (3, 1), (3, 2), (4, 1))
        ),
    ]


def _create_scenarios() -> list[Scenario]:
    hydra, titan, xc40 = map(Layout.parse, ("36x32", "1024x16", "160x12"))
    return [
        Scenario("3^3-alltoall", hydra, (4, 40, 400), "alltoall", "traeff_hunold", Box(3, 3)),
        Scenario("5^3-alltoall", hydra, (4,), "alltoall", "traeff_hunold", Box(3, 5)),
        Scenario("3^5-alltoall", hydra, (4,), "alltoall", "traeff_hunold", Box(5, 3)),
        Scenario("5^3-allgather", hydra, (4,), "allgather", "traeff_hunold", Box(3, 5)),
        Scenario("3^3-alltoall", titan, (4,), "alltoall", "traeff_hunold", Box(3, 3)),
        Scenario(
            "random-allgather", Layout.parse("128x32"), (4,), "allgather", "mirsadeghi", None, 0.02
        ),
        *_create_friends_scenarios(),
        Scenario("random-0.4", Layout.parse("32x1"), (4,), "allgather", "mirsadeghi", density=0.4),
        Scenario("allreduce", xc40, (8, 4096, 65536, 1 << 20), "allreduce", "jocksch"),
        Scenario("alltoall", xc40, (8, 32, 128), "alltoall", None),
    ]


SCENARIOS = _create_scenarios()


def _create_plan_arguments(scenario: Scenario, directory: Path) -> list[str]:
    """Return the cartneigh-plan arguments for the call. An edge list is written to directory."""
    arguments = [f"--op={scenario.op}"]
    if box := scenario.box:
        grid = "x".join(map(str, box.choose_grid(scenario.layout.ranks)))
        arguments += ["--stencil=box", f"--grid={grid}", f"--width={box.width}"]
        arguments.append(f"--first={box.first}")
    elif scenario.density:
        generator, ranks = random.Random(1), range(scenario.layout.ranks)
        with (directory / "edges").open("w") as edges:
            for source in ranks:
                targets = [
                    t for t in ranks if t != source and generator.random() < scenario.density
                ]
                edges.writelines(f"{source} {target}\n" for target in targets)
        arguments.append(f"--edges={edges.name}")
    return arguments


def _write_paper_trace(scenario: Scenario, cluster: Cluster, size: int, directory: Path) -> None:
    trace = directory / "paper"
    if scenario.paper == "jocksch":
        # Their library needs nodes of equal size.
        if len(set(cluster.layout.ranks_per_host)) == 1:
            jocksch.write_trace(cluster, size, trace)
    elif scenario.paper == "mirsadeghi":
        mirsadeghi.write_trace(directory / "direct", size, trace)
    elif scenario.box:
        traeff_hunold.write_trace(cluster, scenario.box, scenario.op == "allgather", size, trace)


def simulate_scenario(
    scenario: Scenario,
    cluster: Cluster,
    baselines: Collection[str] = BASELINES,
    replay_trace: Replayer = Cluster.replay_trace,
) -> list[tuple[str, dict[str, float]]]:
    """Return, for each size, the selected algorithm and the microseconds of each variant."""
    results = []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        arguments = _create_plan_arguments(scenario, directory)
        for size in scenario.sizes:
            log_progress(f"{cluster.layout} {scenario.name}, {size} B, {cluster.overhead} ns")
            call = [*arguments, f"--size={size}"]
            ours = [*call, *shlex.split(scenario.arguments)]
            choice = cluster.write_planned_trace(ours, directory / "ours")
            if not scenario.dense:
                cluster.write_planned_trace([*call, "--algorithm=direct"], directory / "direct")
            if "paper" in baselines:
                _write_paper_trace(scenario, cluster, size, directory)
            traces = [directory / name for name in ("ours", *baselines)]
            times = {path.name: replay_trace(cluster, path) for path in traces if path.exists()}
            results.append((choice, times))
    for selector in (name for name in LIBRARY_MODELS if scenario.dense and name in baselines):
        log_progress(f"{cluster.layout} {scenario.name}, SimGrid's {selector}")
        model_times = simgrid.simulate_builtin(cluster, scenario.op, selector, scenario.sizes)
        for (_, times), time in zip(results, model_times, strict=True):
            times[selector] = time
    return results


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mpi_libraries.add_arguments(parser, ["ours"])
    add = parser.add_argument
    names = ", ".join(f"{scenario.layout}/{scenario.name}" for scenario in SCENARIOS)
    add("--case", action="append", metavar="GLOB", help=f"repeatable; there are {names}")
    add("--layout", type=Layout.parse, help="override the layout of each case")
    add("--size", type=parse_positive_int, action="append", help="override the sizes; repeatable")
    add(
        "--overhead",
        type=parse_positive_int,
        action="append",
        metavar="NS",
        help="at each end of a message between nodes; repeatable (default: 250)",
    )
    add("--baseline", choices=BASELINES, action="append", help="repeatable (default: all)")
    add("--simgrid", action="store_true", help="replay all traces in SimGrid, which is slow")
    return parser


def main() -> int:
    options = _create_parser().parse_args()
    planner = mpi_libraries.find_libraries(options)["ours"].get_tool_path("cartneigh-plan")
    scenarios = [
        replace(
            scenario, layout=options.layout or scenario.layout, sizes=options.size or scenario.sizes
        )
        for scenario in SCENARIOS
        if any(
            fnmatchcase(f"{scenario.layout}/{scenario.name}", glob) for glob in options.case or "*"
        )
    ]
    if not scenarios:
        raise SetupError(f"no case matches --case {', '.join(options.case)}; see --help")
    baselines = options.baseline or BASELINES
    replay_trace: Replayer = simgrid.replay_trace if options.simgrid else Cluster.replay_trace
    lines = []
    try:
        for scenario in scenarios:
            for overhead in options.overhead or [250]:
                cluster = Cluster(planner, scenario.layout, overhead)
                results = simulate_scenario(scenario, cluster, baselines, replay_trace)
                for size, (choice, times) in zip(scenario.sizes, results, strict=True):
                    ratios = [times[n] / times["ours"] if n in times else None for n in baselines]
                    case = [str(scenario.layout), scenario.name, str(overhead), str(size), choice]
                    lines.append([*case, format_number(times["ours"]), *map(format_number, ratios)])
    finally:
        header = ["layout", "case", "overhead, ns", "bytes", "choice", "simulated us", *baselines]
        print_markdown(header, lines)
    return 0
