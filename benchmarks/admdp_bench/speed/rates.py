"""Rates in CPU time. A piece of work and its peer take turns, so that both meet the same load."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

HEADER = ["Work", "Rate a second", "Peer", "Its rate", "Ratio (range)", "Share of limit"]

Work = Callable[[], int]
"""Does some work, and says how many units it was."""


class Runner(NamedTuple):
    """A piece of work, and its name in the table."""

    name: str
    work: Work


class Benchmark(NamedTuple):
    """Our work, its peer, and the part that no design avoids."""

    ours: Runner
    peer: Runner
    limit: Runner


def scaled(count: float, size: float) -> int:
    """An amount of work, at some share of its full size."""
    return max(10, int(count * size))


def rate(work: Work) -> float:
    """Units a CPU second."""
    began = time.process_time()
    units = work()
    return units / max(time.process_time() - began, 1e-9)


def spread(values: list[float], unit: str) -> str:
    """The median and the range."""
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g} to {max(values):.3g})"


def run(benchmark: Benchmark, repeats: int) -> list[str]:
    """A row of the table, with medians. The first turn, which compiles, is not counted."""
    runners = benchmark.ours, benchmark.peer, benchmark.limit
    turns = [[rate(runner.work) for runner in runners] for _ in range(repeats + 1)][1:]
    ratios = [ours / peer for ours, peer, _ in turns]
    share = statistics.median(ours / limit for ours, _, limit in turns)
    ours, peer, _ = (float(f"{statistics.median(each):.3g}") for each in zip(*turns, strict=True))
    return [
        benchmark.ours.name,
        _short(ours),
        benchmark.peer.name,
        _short(peer),
        spread(ratios, "×"),
        f"{float(f'{100 * share:.2g}'):g}% of {benchmark.limit.name}",
    ]


def _short(rate: float) -> str:
    return f"{rate / 1e6:,g} M" if rate >= 1e6 else f"{rate:,g}"
