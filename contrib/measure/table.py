"""Computes ratios over rounds, and formats numbers and Markdown tables."""

import statistics
from collections.abc import Sequence


def compute_median_ratio(
    stock: Sequence[float | None], other: Sequence[float | None]
) -> float | None:
    """Return the median of the per-round ratios stock / other, in which slow drift cancels."""
    ratios = [
        stock_time / other_time
        for stock_time, other_time in zip(stock, other, strict=False)
        if stock_time and other_time
    ]
    return statistics.median(ratios) if ratios else None


def format_number(value: float | None) -> str:
    """Format value with three significant digits, or as an integer from 100 upward."""
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[cell.replace("|", "\\|") for cell in line] for line in [header, *rows]]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(cell.ljust(w) for cell, w in zip(line, widths, strict=True)) + " |")
