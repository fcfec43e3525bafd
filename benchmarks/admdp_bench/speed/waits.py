"""How long a user waits: for an import, a command, a stop, and a late round."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import gymnasium as gym

from admdp_agents import MDPE
from admdp_bench.speed.rates import scaled, spread
from admdp_gym.engine.game import game_of
from admdp_gym.engine.loop import play_compiled

_IMPORT = """
import time, gymnasium, networkx, numba, numpy
began = time.perf_counter()
import admdp_gym
print(time.perf_counter() - began)
"""
_LONG_GAME = """
import signal, gymnasium as gym
from admdp_agents import AdaptivePlayer, play
signal.signal(signal.SIGINT, signal.default_int_handler)
play(AdaptivePlayer(), gym.make("ADMDP-v0", horizon=100))
print(flush=True)
play(AdaptivePlayer(), gym.make("ADMDP-v0", horizon=10**9))
"""


def rows(repeats: int, size: float) -> Iterator[list[str]]:
    """Wall times, but for the last row. The first turn, which fills the caches, is not counted."""

    def row(name: str, seconds: Callable[[], float]) -> list[str]:
        turns = [seconds() for _ in range(repeats + 1)][1:]
        return [name, spread(turns, " s")]

    yield row("`import admdp_gym`, after its dependencies", _importing)
    yield row("`admdp --help`", lambda: _command("--help"))
    yield row("`admdp play`", lambda: _command("play"))
    if os.name == "posix":  # elsewhere a child cannot be sent Ctrl-C
        yield row("Ctrl-C in a game of 10⁹ steps, until the process ends", lambda: _stop(size))
    ratios = [_late_rounds(scaled(1000, size)) for _ in range(repeats + 1)][1:]
    yield [
        "MDPE's CPU time for round 10⁵, over that for round 10³",
        spread(ratios, "×"),
    ]


def _importing() -> float:
    return float(subprocess.check_output([sys.executable, "-c", _IMPORT]))


def _command(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "admdp_bench", *words], check=True, capture_output=True)
    return time.perf_counter() - began


def _stop(delay: float) -> float:
    command = [sys.executable, "-c", _LONG_GAME]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as game:
        assert game.stdout is not None
        game.stdout.readline()
        time.sleep(delay)
        began = time.perf_counter()
        game.send_signal(signal.SIGINT)
        game.wait()
        return time.perf_counter() - began


def _late_rounds(early: int) -> float:
    """The time a round in the stretches of compiled play that follow round `early` and 100× it."""
    game, agent = game_of(gym.make("OnlineShortestPath-v0", horizon=200 * early)), MDPE()
    agent.reset(game.rules, seed=0)
    game.reset(seed=0)
    marks = [(0, time.process_time())]
    play_compiled(game, agent.state, lambda t: marks.append((t, time.process_time())))

    def each_round(start: int) -> float:
        (t0, began), (t1, ended) = (
            next(mark for mark in marks if mark[0] >= t) for t in (start, start * 19 // 10 + 16)
        )
        return (ended - began) / (t1 - t0)

    return each_round(100 * early) / each_round(early)
