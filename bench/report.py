"""Turns the results of a run into a Markdown table, geometric means and a chart."""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from engines import PEERS


@dataclass
class Result:
    peers: ClassVar[Collection[str]] = PEERS

    name: str
    group: str
    extents: list[int]
    figures: dict[str, float] = field(default_factory=dict)  # by column; less is better
    errors: dict[str, str] = field(default_factory=dict)
    limit: float | None = None  # the milliseconds that memory or arithmetic alone would take
    limit_cause: str = ""

    def shape(self) -> str:
        return "x".join(map(str, self.extents))

    def best_peer(self) -> str | None:
        peers = [column for column in self.figures if column.split()[0] in self.peers]
        return min(peers, key=self.figures.__getitem__, default=None)

    def has_failed_peer(self) -> bool:
        """Such a row counts in no mean, since that peer might have been the best."""
        return any(column.split()[0] in self.peers for column in self.errors)

    def speedup(self, column: str) -> float | None:
        peer = self.best_peer()
        return (
            self.figures[peer] / self.figures[column] if peer and column in self.figures else None
        )


def number(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


class Table:
    """Prints each row as it arrives. `compared` names the columns to set against the best peer."""

    def __init__(self, columns: list[str], compared: list[str], limits: bool) -> None:
        self.columns, self.compared, self.limits = columns, compared, limits
        titles = ["row", "extents", *columns, *(f"best/{column}" for column in compared)]
        titles += ["limit"] * limits
        self.widths = [24, 18, *(max(7, len(title)) for title in titles[2:])]
        self.print_cells(titles)
        self.print_cells(["-" * width for width in self.widths])

    def print_cells(self, cells: list[str]) -> None:
        padded = (cell.ljust(width) for cell, width in zip(cells, self.widths, strict=True))
        print("|", " | ".join(padded), "|", flush=True)

    def add(self, result: Result) -> None:
        cells = [result.name, result.shape()]
        for column in self.columns:
            absent = "FAILED" if column in result.errors else ""
            cells.append(number(result.figures[column]) if column in result.figures else absent)
        cells += [f"{ratio:.2f}" if (ratio := result.speedup(c)) else "" for c in self.compared]
        if self.limits:
            cells.append(f"{number(result.limit)} ({result.limit_cause})" if result.limit else "")
        self.print_cells(cells)

    def summarize(self, results: Sequence[Result]) -> None:
        print()
        for group in dict.fromkeys(result.group for result in results):
            for column in self.compared:
                members = [r for r in results if r.group == group and not r.has_failed_peer()]
                ratios = {f"{r.name} {r.shape()}": x for r in members if (x := r.speedup(column))}
                if ratios:
                    worst = min(ratios, key=ratios.__getitem__)
                    print(
                        f"- {group}, {column}: geometric mean "
                        f"{statistics.geometric_mean(ratios.values()):.2f}x the best peer over "
                        f"{len(ratios)} rows; lowest {ratios[worst]:.2f}x ({worst})"
                    )
        for result in results:
            for column, message in result.errors.items():
                print(f"- FAILED: {result.name} {result.shape()} on {column}: {message[:400]}")


def draw_chart(results: list[Result], column: str, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    ratios = {
        f"{result.name} ({result.best_peer()})": ratio
        for result in reversed(results)
        if (ratio := result.speedup(column))
    }
    figure = Figure(figsize=(8, 1 + 0.2 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    colors = ["#2a7ab9" if ratio >= 1 else "#d1603d" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colors)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(1, *ratios.values()) / 1.3, max(1, *ratios.values()) * 1.3)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("lazytensor's speed over that of each row's best peer")
    axes.tick_params(axis="y", labelsize=8)
    axes.margins(y=0.01)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
