"""Coin flips, the losses of the default adversaries, drawn at four to a random word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.sampling import Copies, Sample, Stream, Stretch
from admdp_gym.adversaries.schedules import Formula, Schedule
from admdp_gym.compiled import Floats, Ints, inlined, jit, struct
from admdp_gym.compiled.direct import Direct
from admdp_gym.core import checks
from admdp_gym.core.streams import word

_SIDES = 1 << 15
_COINS = Stream(("coins",), direct=True)


@struct
class Coins(NamedTuple):
    """The means of `CoinFlips`, in units of 2^-15.

    A row of `limits` is repeated for several steps, so that its loop is long enough to vectorise.
    """

    m: int
    starts: Ints
    limits: NDArray[np.uint16]
    beat: Ints
    beat_limit: int

    @inlined
    def stage(self, t: int) -> int:
        """The stage that step t belongs to. There are few."""
        stage = 0
        while self.starts[stage + 1] <= t:
            stage += 1
        return stage

    @inlined
    def value(self, key: int, t: int, edge: int) -> float:
        """One flip's mean."""
        if len(self.beat) and self.beat[t % len(self.beat)] == edge:
            return self.beat_limit / _SIDES
        return float(self.limits[self.stage(t), np.uint64(edge)]) / _SIDES

    @jit
    def flip_each(self, keys: Ints, times: Ints, edges: Ints, out: Floats) -> None:
        """One flip in each of many games. The loops are apart so that the last vectorises."""
        if len(times) == 1:
            t = times[0]
            for i in range(len(out)):
                out[i] = self.value(0, t, edges[i])
            for i in range(len(out)):
                out[i] = _draw(keys[i], t * self.m + edges[i]) < out[i]
        else:
            for i in range(len(out)):
                mean = self.value(0, times[i], edges[i])
                out[i] = _draw(keys[i], times[i] * self.m + edges[i]) < mean

    @jit
    def flip(
        self,
        key: int,
        start: int,
        words: NDArray[np.uint64],
        quarters: NDArray[np.uint16],
        out: NDArray[np.uint8],
    ) -> None:
        """Fill the flat `out` with the flips from step `start` on. `quarters` views `words`."""
        m, t, stop = self.m, start, start + len(out) // self.m
        while t < stop:
            stage = self.stage(t)
            limits = self.limits[stage]
            rows = min(len(limits) // m, stop - t, self.starts[stage + 1] - t)
            first = t * m // 4
            for i in range(rows * m // 4 + 2):
                words[i] = word(key, first + i)
            draws, flips = quarters[t * m % 4 :], out[(t - start) * m :]
            for i in range(rows * m):
                flips[i] = draws[i] >> 1 < limits[i]
            if len(self.beat):
                position = t % len(self.beat)
                for row in range(rows):
                    i = row * m + self.beat[position]
                    flips[i] = draws[i] >> 1 < self.beat_limit
                    position = position + 1 if position + 1 < len(self.beat) else 0
            t += rows


@inlined
def _draw(key: int, number: int) -> float:
    bits = np.int64(word(key, number >> 2) >> np.uint64(16 * (number & 3) + 1)) & (_SIDES - 1)
    return float(bits) / _SIDES


class CoinFlips(Schedule):
    """Flip number `t * m + e` takes the top 15 bits of a quarter of a random word."""

    def __init__(self, coins: Coins) -> None:
        self._coins, self._flip, self._flip_each = (
            coins,
            Direct(Coins.flip),
            Direct(Coins.flip_each),
        )

    def __call__(self, sample: Sample) -> Floats:
        """The sample's losses."""
        if isinstance(sample, Stretch):
            return self.compact(sample).astype(np.float64)
        copies, edges = np.divmod(np.arange(sample.rows * self._coins.m), self._coins.m)
        return self.at(sample.take(copies), edges).reshape(sample.rows, -1)

    def compact(self, stretch: Stretch) -> NDArray[np.uint8]:
        """The same in an eighth of the memory."""
        coins, key = self._coins, _COINS.key(stretch.seed)
        out = np.empty((stretch.rows, coins.m), dtype=np.uint8)
        words = np.empty(coins.limits.shape[1] // 4 + 2, dtype=np.uint64)
        self._flip.call(coins, key, stretch.start, words, words.view(np.uint16), out.reshape(-1))
        return out

    def at(self, copies: Copies, cells: Ints) -> Floats:
        """One loss in each game."""
        out = np.empty(len(cells))
        self._flip_each.call(self._coins, copies.keys(_COINS), copies.times, cells, out)
        return out

    @property
    def means(self) -> Schedule:
        """The means, as rounded."""
        return Formula(self._coins, self._coins.m)


def coin_flips(
    starts: Sequence[int], means: Floats, beat: Sequence[int] = (), beat_mean: float = 0.0
) -> Adversary:
    """Losses of 0 or 1: from step `starts[s]` on, edge e has the mean `means[s, e]`.

    If there is a `beat`, its entry `t mod k` has the mean `beat_mean` at step t instead. Means are
    rounded to multiples of 2^-15.
    """
    m = means.shape[1]
    coins = Coins(
        m,
        np.array([*starts, checks.MAX_HORIZON + 1]),
        np.tile(np.rint(means * _SIDES).astype(np.uint16), max(1, 4096 // m)),
        np.array(beat, dtype=np.int64),
        round(beat_mean * _SIDES),
    )
    return Adversary(CoinFlips(coins), starts[1:])
