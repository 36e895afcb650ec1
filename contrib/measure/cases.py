"""Selects the cases to measure: rows of targets.csv, or custom benchmark arguments."""

import csv
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .layout import Layout
from .system import SetupError

DEFAULT_LAYOUT = Layout((2,))


@dataclass(frozen=True)
class Case:
    layout: Layout
    name: str
    arguments: tuple[str, ...]
    target: float | None = None  # minimum speed-up of cartneigh over the baseline
    baseline: str = "stock"  # or "best": the fastest other library that is measured
    contender: str = "ours"  # the configuration of cartneigh to which the target applies


def read_targets() -> list[Case]:
    with Path(__file__).with_name("targets.csv").open(newline="") as file:
        return [
            Case(
                Layout.parse(row["layout"]),
                row["name"],
                tuple(shlex.split(row["arguments"])),
                float(row["target"]),
                row["baseline"],
                row["contender"],
            )
            for row in csv.DictReader(file)
        ]


def select_targets(layouts: Sequence[Layout], names: Sequence[str]) -> list[Case]:
    """Return the targets that match layouts and the globs in names. An empty list matches all.

    Raises SetupError if a layout or a glob matches no target.
    """
    cases = [case for case in read_targets() if not layouts or case.layout in layouts]
    for layout in layouts:
        if all(case.layout != layout for case in cases):
            raise SetupError(f"no target has layout {layout}; see --list, or give a case after --")
    for name in names:
        if not any(fnmatchcase(case.name, name) for case in cases):
            raise SetupError(f"no selected target is named {name!r}; see --list")
    return [case for case in cases if not names or any(fnmatchcase(case.name, n) for n in names)]


def create_custom_cases(layouts: Sequence[Layout], arguments: Sequence[str]) -> list[Case]:
    return [
        Case(layout, shlex.join(arguments), tuple(arguments))
        for layout in layouts or [DEFAULT_LAYOUT]
    ]
