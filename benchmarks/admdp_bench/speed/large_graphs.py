"""Whole scored games on large graphs, beside the same in another checkout."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from admdp_bench.speed.first_run import in_checkout
from admdp_bench.speed.rates import scaled, spread

HEADER = [
    "Large graphs",
    "CPU time",
    "Playing",
    "Widest interval",
    "The other checkout's time",
    "Its playing",
    "Its interval",
    "Times as fast",
]

_GAME = """
import time, gymnasium as gym, admdp_agents
agent = admdp_agents.ScalablePlayer()
small = dict(name="sparse", states={few})
admdp_agents.play(agent, gym.make("ADMDP-v0", graph=small, horizon=20000))
arguments = dict(graph=dict(name="sparse", states={states}), horizon={horizon}, instance={seed})
env, marks = gym.make("ADMDP-v0", **arguments), [time.process_time()]
result = admdp_agents.play(agent, env, {seed}, progress=lambda t: marks.append(time.process_time()))
best = result.comparator
print(time.process_time() - marks[0], marks[-1] - marks[0], best.loss - best.lower_bound)
"""


def rows(repeats: int, size: float, against: Path | None) -> Iterator[list[str]]:
    """`ScalablePlayer` on `planted`. The checkouts take turns, and each turn is an instance."""
    for full in 60, 200:
        states, horizon = scaled(full, min(1, size)), scaled(1e6, size)
        game = {"states": states, "few": min(states, 40), "horizon": horizon}
        row, totals = [f"{states} states, T = {horizon:,}"], []
        checkouts = (None, against)[: 1 + bool(against)]
        turns = [
            [in_checkout(_GAME.format(**game, seed=i), checkout) for checkout in checkouts]
            for i in range(repeats)
        ]
        for games in zip(*turns, strict=True):
            seconds, playing, widths = zip(*games, strict=True)
            row += [
                spread(list(seconds), " s"),
                f"{statistics.median(playing):.2f} s",
                f"{max(widths):.0f}",
            ]
            totals.append(sum(seconds))
        yield [*row, *([f"{totals[1] / totals[0]:.1f}"] if against else ["–"] * 4)]
