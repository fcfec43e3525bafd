"""What `admdp run` adds to the games themselves, in wall time."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from admdp_agents import ReductionPlayer, play
from admdp_bench.runs.running import run
from admdp_bench.speed.rates import scaled
from admdp_gym.admdp.env import ADMDPEnv


def run_small_games(games: int, folder: Path) -> None:
    """Games of 100 steps, each with its own comparator, on one worker."""
    run(_experiment(games, 100), folder, workers=1, progress=False, report=False)


def rows(size: float) -> Iterator[list[str]]:
    """The runner's cost for each game, and what a second worker gains."""
    _seconds(_experiment(2, 100), 1)  # compiles
    games = scaled(10_000, size)
    each = 1000 * _seconds(_experiment(games, 100), 1) / games
    name = f"Each of {games:,} small games, with its play and comparator"
    yield [name, f"{each:.1f} ms"]
    added = each - 1000 * _seconds_in_a_loop(games) / games
    yield ["The same, less a plain loop of `play`", f"{added:.1f} ms"]
    experiment = _experiment(scaled(200, size), scaled(10**7, size))
    one, two = (_seconds(experiment, workers) for workers in (1, 2))
    gain = f"{one:.0f} s and {two:.0f} s: {one / two:.2f}×"
    yield ["A run on one worker and on two", gain]


def _experiment(seeds: int, horizon: int) -> dict[str, Any]:
    return {"seeds": seeds, "games": [{"horizon": horizon}], "agents": ["ReductionPlayer"]}


def _seconds_in_a_loop(games: int) -> float:
    agent, env = ReductionPlayer(), ADMDPEnv(horizon=100)
    play(agent, env, 0)  # loads the compiled code
    began = time.perf_counter()
    for seed in range(games):
        play(agent, env, seed)
    return time.perf_counter() - began


def _seconds(experiment: dict[str, Any], workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run(experiment, folder, workers=workers, progress=False, report=False)
        return time.perf_counter() - began
