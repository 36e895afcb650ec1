"""Reduces the launches of each case to medians and ratios, checks targets, and prints them."""

import csv
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .bench import LaunchResult, Point
from .cases import Case
from .mpi_libraries import OURS
from .table import compute_median_ratio, format_number, print_markdown


@dataclass(frozen=True)
class Statistics:
    """The result of one library at one point, over all rounds."""

    result: str  # "ok", or the first other result of a round
    microseconds: float | None
    ratio: float | None

    def __str__(self) -> str:
        ratio = f"({format_number(self.ratio)}x)" if self.ratio else ""
        parts = [
            format_number(self.microseconds),
            ratio,
            "" if self.result == "ok" else self.result,
        ]
        return " ".join(part for part in parts if part)


@dataclass(frozen=True)
class Row:
    case: Case
    point: Point
    by_library: dict[str, Statistics]

    def _get_baseline_ratio(self) -> float:
        """Return the speed-up of the case's baseline over stock."""
        if self.case.baseline == "stock":
            return 1
        others = (score for name, score in self.by_library.items() if name not in OURS)
        return max([1, *(score.ratio for score in others if score.ratio and score.result == "ok")])

    @property
    def met(self) -> str:
        """Whether cartneigh meets the target: "yes", "NO", or "" if no target applies."""
        ours = self.by_library.get(self.case.contender)
        if ours is None or self.case.target is None or ours.result == "too-large":
            return ""
        stock = self.by_library.get("stock")
        if ours.result == "ok" and stock is not None and stock.result == "too-large":
            return ""
        min_ratio = self.case.target * self._get_baseline_ratio()
        reached = ours.result == "ok" and (ours.ratio or 0) >= min_ratio
        return "yes" if reached else "NO"

    @property
    def target(self) -> str:
        return "" if self.case.target is None else f"{self.case.target:g}"


def summarize_case(case: Case, launches: Mapping[str, Sequence[LaunchResult]]) -> list[Row]:
    """Return one row per point. launches maps each library name to its rounds, in order."""
    all_launches = [launch for rounds in launches.values() for launch in rounds]
    points = dict.fromkeys(point for launch in all_launches for point in launch.samples)
    rows = []
    for point in points or [Point("", "", "")]:
        stock = [launch.get_sample(point).microseconds for launch in launches.get("stock", [])]
        by_library = {}
        for name, rounds in launches.items():
            samples = [launch.get_sample(point) for launch in rounds]
            times = [sample.microseconds for sample in samples]
            measured = [time for time in times if time is not None]
            by_library[name] = Statistics(
                next((sample.result for sample in samples if sample.result != "ok"), "ok"),
                statistics.median(measured) if measured else None,
                None if name == "stock" else compute_median_ratio(stock, times),
            )
        rows.append(Row(case, point, by_library))
    return rows


def print_table(rows: Sequence[Row]) -> None:
    names = [f"{name}, us" for name in rows[0].by_library]
    print_markdown(
        ["layout", "case", *Point._fields, *names, "target", "met"],
        [
            [row.case.layout.label, row.case.name, *row.point]
            + [str(score) for score in row.by_library.values()]
            + [row.target, row.met]
            for row in rows
        ],
    )


def print_csv(rows: Sequence[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        ["layout", "oversubscribed", "case", *Point._fields]
        + ["contender", "median_us", "ratio", "result", "target", "met"]
    )
    for row in rows:
        layout = row.case.layout
        for name, score in row.by_library.items():
            writer.writerow(
                [layout, int(layout.oversubscribed), row.case.name, *row.point]
                + [
                    name,
                    format_number(score.microseconds),
                    format_number(score.ratio),
                    score.result,
                ]
                + ([row.target, row.met] if name == row.case.contender else ["", ""])
            )
