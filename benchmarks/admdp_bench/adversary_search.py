"""The search for the adversary of two cycles on which an agent does worst.

A third of the trials are random, and the rest vary the leaders. As one game is noisy, a trial plays
several seeds before it may lead. The winner's regret is measured on seeds that played no part.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from admdp_agents import make_agent, play
from admdp_bench.reports.statistics import mean
from admdp_gym import Result
from admdp_gym.admdp.adversaries import ADVERSARIES
from admdp_gym.admdp.env import ADMDPEnv
from admdp_gym.core import checks
from admdp_gym.core.naming import call, parameters
from admdp_gym.engine.specs import plain

_LEADERS, _TRIAL_SEEDS, _INSTANCES = 6, 3, 16
_SEARCH_SEEDS = 10**9
"""The search's seeds start here, above those that confirm its find."""

_LEVELS = [level / 20 for level in range(21)] + [0.0, 1.0] * 3
_CHOICES: dict[str, list[Any]] = {
    **dict.fromkeys(["elsewhere", "steady", "before", "after"], _LEVELS),
    "at": [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9],
    "off_phase": [None] * len(_LEVELS) + _LEVELS,
    "noise": [False, True],
    "gap": [0.05, 0.1, 0.2, 0.3, 0.4, 0.5],
    "name": ["two_cycles"] * 6 + ["deep_sleeper", "doubling"],
}
_LONGEST = 10


class Weakness(NamedTuple):
    """The worst game found for an agent.

    Attributes:
        agent: As it was given.
        game: The arguments of `ADMDP-v0`.
        regret, margin: The mean of `regrets`, and half the width of its 95% interval.
        regrets: For the seeds 0, 1, ..., which the search did not use.
        exact: Whether every comparator was exact. If not, the regrets are lower bounds.

    Examples:
        >>> found = stress("RandomAgent", horizon=100, trials=3, seeds=2)
        >>> found.experiment()["games"] == [found.game]
        True
    """

    agent: Any
    game: dict[str, Any]
    regret: float
    margin: float
    regrets: list[float]
    exact: bool

    def experiment(self) -> dict[str, Any]:
        """The experiment that plays those games again, as `run` takes it."""
        agent = self.agent if isinstance(self.agent, dict) else {"name": self.agent}
        return {"seeds": len(self.regrets), "games": [self.game], "agents": [agent]}

    def toml(self) -> str:
        """That experiment as a file. It needs an agent and a graph that were given by name."""
        least = "" if self.exact else "at least "
        return (
            f"# Mean regret on these seeds: {least}{self.regret:,.0f} ± {self.margin:,.0f}, or "
            f"{self.regret / self.game['horizon']:.3f} a step.\n"
            + tomlkit.dumps(plain(self.experiment()))
        )


def stress(
    agent: Any,
    *,
    horizon: int = 100_000,
    trials: int = 400,
    seeds: int = 20,
    seed: int = 0,
    progress: Callable[[int], None] = lambda done: None,
    **game: Any,
) -> Weakness:
    """Search for the oblivious adversary on which an agent's regret is largest.

    Args:
        agent: An agent, a name or a dict.
        horizon: T.
        trials: The adversaries to try.
        seeds: The fresh seeds on which to confirm the worst.
        seed: Fixes the search.
        progress: Called with the number of trials and confirming seeds done.
        game: Other arguments of `ADMDP-v0`, such as `graph`. An `instance` is kept fixed.

    Returns:
        The worst game found, with its regret on seeds that the search did not use.

    Raises:
        ValueError: If the graph has no two cycles, or the agent cannot play on it.

    Examples:
        >>> stress("RandomAgent", horizon=100, trials=3, seeds=2).regret > 0
        True
    """
    trials, seeds = checks.integer("trials", trials, 1, 10**6), checks.integer("seeds", seeds, 2)
    if taken := {"adversary", "losses"} & set(game):
        raise ValueError(f"The search chooses the losses. Drop {min(taken)}.")
    given = {key: value for key, value in game.items() if value is not None}
    given["horizon"] = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
    player, choices = make_agent(agent), _CHOICES | {"layout": _layouts(given)}

    def arguments(candidate: dict[str, Any]) -> dict[str, Any]:
        instance, length = candidate["layout"]
        values, keys = candidate | {"length": length}, parameters(ADVERSARIES[candidate["name"]])
        settings = {key: values[key] for key in ("name", *keys) if values[key] is not None}
        return {"instance": instance, **given, "adversary": settings}

    def result(candidate: dict[str, Any], seed: int) -> Result:
        return play(player, call("ADMDP-v0", ADMDPEnv, arguments(candidate)), seed, points=1)

    rng, leaders = np.random.default_rng(checks.seed(seed)), _Leaders()
    for trial in range(trials):
        candidate = {key: values[rng.integers(len(values))] for key, values in choices.items()}
        if 3 * trial > trials:  # a leader, with one or two of its settings drawn again
            varied = rng.choice(list(choices), 2).tolist()
            candidate = leaders.pick(rng) | {key: candidate[key] for key in varied}
        trial_seeds = range(
            _SEARCH_SEEDS + trial * _TRIAL_SEEDS, _SEARCH_SEEDS + (trial + 1) * _TRIAL_SEEDS
        )
        leaders.offer(
            candidate,
            arguments(candidate),
            (result(candidate, each).regret for each in trial_seeds),
        )
        progress(trial + 1)
    worst, confirmed = leaders.ranked[0][1], []
    for each in range(seeds):
        confirmed.append(result(worst, each))
        progress(trials + each + 1)
    regrets = [each.regret for each in confirmed]
    value, margin = map(float, mean(np.array(regrets)))
    exact = all(each.comparator.exact for each in confirmed)
    return Weakness(agent, arguments(worst), value, margin, regrets, exact)


class _Leaders:
    """The few candidates with the largest mean regrets so far, in order."""

    def __init__(self) -> None:
        self.ranked: list[tuple[float, dict[str, Any], Any]] = []

    def offer(self, candidate: dict[str, Any], game: Any, regrets: Iterator[float]) -> None:
        """Play its seeds for as long as its mean would earn it a place."""
        if any(game == other for *_, other in self.ranked):
            return
        bar = self.ranked[-1][0] if len(self.ranked) == _LEADERS else -math.inf
        for trial_seeds, total in enumerate(itertools.accumulate(regrets), start=1):
            if total / trial_seeds <= bar:
                return
        self.ranked.append((total / trial_seeds, candidate, game))
        self.ranked = sorted(self.ranked, key=lambda leader: -leader[0])[:_LEADERS]

    def pick(self, rng: np.random.Generator) -> dict[str, Any]:
        """The worse of two at random."""
        return self.ranked[int(rng.integers(len(self.ranked), size=2).min())][1]


def _layouts(game: dict[str, Any]) -> list[tuple[int, int | None]]:
    """The instances and cycle lengths that can be laid: a graph may lack two such cycles."""
    usable, errors = [], []
    for instance in range(_INSTANCES):
        # Each instance also tries one length, and a fixed instance all of them.
        for length in None, 1 + instance % _LONGEST:
            adversary = {"name": "two_cycles", "length": length}
            try:
                call("ADMDP-v0", ADMDPEnv, {"instance": instance, **game, "adversary": adversary})
                usable.append((instance, length))
            except ValueError as error:
                errors.append(error)
    if not usable:
        raise errors[0]
    return usable
