"""Means, fitted exponents and interquartile means, with 95% intervals.

A mean has Student's interval. The others have the estimate ± t · √(n / (n - 1)) · (bootstrap
standard error), where t is Student's quantile. The bootstrap's own percentiles cover far too
rarely at the five or ten samples that people run.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit
from scipy.stats import trim_mean

from admdp_gym.compiled import Floats

_RESAMPLES = 1000
_BATCH_CELLS = 10**6


class Estimate(NamedTuple):
    """A value, and half the width of its interval: NaN where there is only one sample."""

    value: Any
    margin: Any


def mean(samples: Floats) -> Estimate:
    """The mean over the first axis, which runs over seeds or instances."""
    return Estimate(samples.mean(axis=0), _margin(samples, len(samples)) / math.sqrt(len(samples)))


def exponent(horizons: Floats, regrets: Floats) -> Estimate | None:
    """The a of mean regret ∝ T^a, by least squares in logarithms, from `[sample, horizon]` regrets.

    A sample's games are resampled together, as they share their noise. There is no exponent unless
    every mean is positive in every resample.
    """
    n, rng = len(regrets), np.random.default_rng(0)
    chances = np.full(n, 1 / n)
    means = np.concatenate(
        [rng.multinomial(n, chances, size) @ regrets / n for size in _batches(n)]
    )
    if len(horizons) < 2 or means.min() <= 0:
        return None
    x = np.log(horizons) - np.log(horizons).mean()
    slope = x / (x @ x)
    return Estimate(np.log(regrets.mean(axis=0)) @ slope, _margin(np.log(means) @ slope, n))


class Shares(NamedTuple):
    """One agent's samples in one game. A share is a regret over random play's mean regret.

    Attributes:
        random: Random play's regrets on the same samples.
        floor: The least that a regret is divided by.
    """

    regrets: Floats
    random: Floats
    floor: float

    def of(self, picks: Any) -> Floats:
        """The shares in each row of samples."""
        yardsticks = np.maximum(self.random[picks].mean(axis=1, keepdims=True), self.floor)
        return np.asarray(self.regrets[picks] / yardsticks)


def interquartile_mean(games: Sequence[Shares]) -> Estimate:
    """The mean of the middle half of all shares, as rliable takes it.

    A game with fewer samples has them repeated, so that every game weighs the same. The bootstrap
    resamples within each game. Games with equally many samples are resampled together, as they
    have the same seeds and share their noise.
    """
    sizes, rng = [len(game.regrets) for game in games], np.random.default_rng(0)
    width = min(math.lcm(*sizes), 10 * max(sizes))

    def estimates(picks: dict[int, Any]) -> Floats:
        shares = [
            game.of(picks[n])[:, np.arange(width) * n // width]
            for game, n in zip(games, sizes, strict=True)
        ]
        return np.asarray(trim_mean(np.hstack(shares), 0.25, axis=1))

    resampled = np.concatenate(
        [
            estimates({n: rng.integers(n, size=(size, n)) for n in sorted({*sizes})})
            for size in _batches(width * len(games))
        ]
    )
    (value,) = estimates({n: np.arange(n)[None] for n in sizes})
    return Estimate(value, _margin(resampled, min(sizes)))


def _batches(n: int) -> list[int]:
    return list(map(len, np.array_split(range(_RESAMPLES), 1 + n * _RESAMPLES // _BATCH_CELLS)))


def _margin(values: Floats, n: int) -> Any:
    factor = stdtrit(n - 1, 0.975) * math.sqrt(n / (n - 1)) if n > 1 else math.nan
    return factor * values.std(axis=0)
