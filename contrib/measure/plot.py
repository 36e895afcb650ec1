"""Measure or simulate, and draw the speed-ups into an SVG file.

size:  against the size, measured beside stock Open MPI
scale: against the number of nodes, simulated
"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from . import bench, mpi_libraries, summary
from .cases import Case
from .cluster import Cluster
from .compare import measure_case
from .layout import Layout
from .mpi_libraries import MpiLibrary
from .simulate import SCENARIOS, simulate_scenario
from .system import CONTRIB, parse_positive_int

Curves = dict[str, dict[int, float]]  # by label: the speed-up at each x

SWEEPS = {
    "27-point alltoall, blocking": "--op alltoall --size 8,64,512,4K,32K,256K",
    "allreduce, blocking": "--op allreduce --size 8,64,512,4K,32K,256K,2M",
}
LAYOUTS = ["1x2", "1x32", "4x8", "32x1"]
SCALES = [("3^3-alltoall", 4, [2, 4, 16, 64, 256]), ("allreduce", 65536, [2, 4, 8, 16, 32])]
BASELINES = {
    "direct": "direct sending",
    "paper": "the paper's algorithm",
    "ompi": "SimGrid's Open MPI",
    "mpich": "SimGrid's MPICH",
}


def _measure_size_curves(libraries: Mapping[str, MpiLibrary], rounds: int) -> dict[str, Curves]:
    programs = {library: bench.build_benchmark(library) for library in libraries.values()}
    panels: dict[str, Curves] = {title: {} for title in SWEEPS}
    for title, arguments in SWEEPS.items():
        for layout in map(Layout.parse, LAYOUTS):
            bench_arguments = (*arguments.split(), "--form", "blocking", "--time", "0.1")
            case = Case(layout, title, bench_arguments)
            rows = summary.summarize_case(case, measure_case(case, programs, rounds, 300))
            ratios = {row.point.size: row.by_library["ours"].ratio for row in rows}
            panels[title][layout.label] = {int(x): y for x, y in ratios.items() if y}
    return panels


def _simulate_scale_curves(planner: str) -> dict[str, Curves]:
    panels: dict[str, Curves] = {}
    for name, size, node_counts in SCALES:
        scenario = next(scenario for scenario in SCENARIOS if scenario.name == name)
        curves = panels[f"{name}, {size} B, 16 ranks per node"] = {}
        for nodes in node_counts:
            layout = Layout((16,) * nodes)
            scaled = replace(scenario, layout=layout, sizes=(size,))
            [(_, times)] = simulate_scenario(scaled, Cluster(planner, layout, 250))
            for baseline in (baseline for baseline in BASELINES if baseline in times):
                curve = curves.setdefault(f"over {BASELINES[baseline]}", {})
                curve[nodes] = times[baseline] / times["ours"]
    return panels


def draw_plot(panels: Mapping[str, Curves], x_label: str, y_label: str, path: Path) -> None:
    figure = Figure(figsize=(5 * len(panels), 3.6), layout="constrained")
    for panel_number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(
            1, len(panels), panel_number, title=title, xlabel=x_label, ylabel=y_label
        )
        for label, points in curves.items():
            axes.loglog(list(points), list(points.values()), "o-", base=2, label=label)
        axes.axhline(1, color="gray", linewidth=1)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cartneigh"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mpi_libraries.add_arguments(parser, ["ours", "stock"])
    parser.add_argument("plot", choices=["size", "scale"])
    parser.add_argument("--output", type=Path, help="(default: docs/plots/PLOT.svg)")
    parser.add_argument(
        "--rounds", type=parse_positive_int, default=3, help="for size (default: 3)"
    )
    options = parser.parse_args()
    libraries = mpi_libraries.find_libraries(options)
    path = options.output or CONTRIB.parent / f"docs/plots/{options.plot}.svg"
    if options.plot == "size":
        draw_plot(
            _measure_size_curves(libraries, options.rounds),
            "bytes",
            "measured speed-up over stock",
            path,
        )
    else:
        draw_plot(
            _simulate_scale_curves(libraries["ours"].get_tool_path("cartneigh-plan")),
            "nodes",
            "simulated speed-up",
            path,
        )
    print(f"Wrote {path}")
    return 0
