"""Counters and metrics, with the names and the report of PyTorch/XLA."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ._arguments import integer, string
from ._library import c, check, read_text

__all__ = [
    "clear_all",
    "clear_counters",
    "clear_metrics",
    "counter_names",
    "counter_value",
    "executed_fallback_ops",
    "increment_counter",
    "metric_data",
    "metric_names",
    "metrics_json",
    "metrics_report",
    "short_metrics_report",
]

# Values of lt_report_kind.
_FULL, _SHORT, _JSON = range(3)
_FALLBACK_PREFIXES = ("fallback::", "aten::")


def _snapshot() -> Any:
    import json

    return json.loads(metrics_json())


def counter_names() -> list[str]:
    """The counters that were raised since they were last cleared."""
    return list(_snapshot()["counters"])


def counter_value(name: str) -> int | None:
    """None for a counter that was not raised since it was last cleared."""
    return int(c.lt_counter_value(string(name))) or None


def increment_counter(name: str, amount: int = 1) -> None:
    """Raises a counter of your own, which the reports then show."""
    check(c.lt_counter_add(string(name), integer(amount)))


def metric_names() -> list[str]:
    """The metrics that have samples."""
    return list(_snapshot()["metrics"])


def metric_data(name: str) -> tuple[int, float, tuple[tuple[float, float], ...]] | None:
    """The number of samples, their sum, and the last 1,024 as (Unix time in seconds, value).

    Durations are in nanoseconds. None for a metric with no samples.
    """
    metric = _snapshot()["metrics"].get(name)
    if metric is None:
        return None
    samples = tuple((time / 1e9, value) for time, value in metric["samples"])
    return metric["total_samples"], metric["accumulator"], samples


def executed_fallback_ops() -> list[str]:
    """The counters of the ops that ran on the host because their device could not run them."""
    return [name for name in counter_names() if name.startswith(_FALLBACK_PREFIXES)]


def clear_counters() -> None:
    """Sets every counter to zero."""
    c.lt_counters_clear()


def clear_metrics() -> None:
    """Drops the metrics' samples, the peaks of memory and the profile."""
    c.lt_metrics_clear()


def clear_all() -> None:
    """Clears the counters and the metrics."""
    clear_counters()
    clear_metrics()


def metrics_report() -> str:
    """Every metric and then every counter, as text."""
    return read_text(c.lt_report, _FULL)


def short_metrics_report(
    counter_names: Collection[str] | None = None, metric_names: Collection[str] | None = None
) -> str:
    """The report of the names given. By default: the times, compiles, steps and fallbacks."""
    short = _blocks(read_text(c.lt_report, _SHORT))
    full = _blocks(metrics_report())
    chosen: list[str] = []
    for kind, names in (("Metric: ", metric_names), ("Counter: ", counter_names)):
        if names is None:
            chosen += (block for title, block in short.items() if title.startswith(kind))
        else:
            chosen += (full.get(kind + name, "") for name in names)
    return "".join(chosen)


def _blocks(report: str) -> dict[str, str]:
    """Each line that is not indented, with the text of the block that it starts."""
    blocks: dict[str, str] = {}
    title = ""
    for line in report.splitlines(keepends=True):
        title = title if line[0].isspace() else line.rstrip("\n")
        blocks[title] = blocks.get(title, "") + line
    return blocks


def metrics_json() -> str:
    """The metrics with their samples, the counters, and each device's memory, as JSON."""
    return read_text(c.lt_report, _JSON)
