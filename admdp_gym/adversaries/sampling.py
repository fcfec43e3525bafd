"""Which games and times an adversary is asked about: a stretch of one game, or many copies.

Built-in adversaries write each rule once, against either of the two.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from admdp_gym.compiled import Floats, Ints, jit
from admdp_gym.core.streams import derive, uniform, uniforms


class Stream(NamedTuple):
    """A purpose's random numbers, of which each game has its own.

    Attributes:
        direct: False for the stream that `noise` reads, whose key is derived once more.
    """

    purpose: tuple[str | int, ...]
    direct: bool = False

    def key(self, seed: int) -> int:
        """Its key in one game."""
        key = derive(*self.purpose, seed)
        return key if self.direct else derive("noise", key)


class Stretch(NamedTuple):
    """The times from `start` up to `stop` in the game of `seed`, with a row for each."""

    seed: int
    start: int
    stop: int

    @property
    def times(self) -> Ints:
        """Each row's time."""
        return np.arange(self.start, self.stop)

    @property
    def rows(self) -> int:
        """How many there are."""
        return self.stop - self.start

    def keys(self, stream: Stream) -> Ints:
        """One key for all rows."""
        return np.array([stream.key(self.seed)])

    def noise(self, stream: Stream, *shape: int) -> Floats:
        """`[row, *shape]` uniform numbers."""
        first = self.start * math.prod(shape)
        return uniforms(stream.key(self.seed), self.rows, *shape, first=first)


class Copies:
    """One time in each of many games, with a row for each game.

    Attributes:
        times: Each game's time, or one time for all.
    """

    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds, self.times = list(seeds), np.zeros(1, dtype=np.int64)
        self.rows = len(self.seeds)
        self._keys: dict[Stream, Ints] = {}

    def reseed(self, copy: int, seed: int) -> None:
        """Put another game in one copy's place."""
        self.seeds[copy] = seed
        for stream, keys in self._keys.items():
            keys[copy] = stream.key(seed)

    def keys(self, stream: Stream) -> Ints:
        """Each game's key."""
        if stream not in self._keys:
            self._keys[stream] = np.array([stream.key(seed) for seed in self.seeds])
        return self._keys[stream]

    def noise(self, stream: Stream, *shape: int) -> Floats:
        """The same numbers as `Stretch.noise` gives for each game."""
        out = np.empty((self.rows, math.prod(shape)))
        _fill_rows(self.keys(stream), self.times, out)
        return out.reshape(-1, *shape)

    def noise_at(self, stream: Stream, size: int, cells: Ints) -> Floats:
        """Of the `size` numbers of each row, only the one in its cell."""
        out = np.empty(len(cells))
        _fill_cells(self.keys(stream), self.times * size + cells, out)
        return out

    def take(self, which: Ints) -> "Copies":
        """Some of the games, perhaps repeated."""
        return _Some(self, which)


class _Some(Copies):
    def __init__(self, copies: Copies, which: Ints) -> None:
        self._copies, self._which, self.rows = copies, which, len(which)
        self.times = copies.times if len(copies.times) == 1 else copies.times[which]

    def keys(self, stream: Stream) -> Ints:
        return self._copies.keys(stream)[self._which]


Sample: TypeAlias = Stretch | Copies


def spread(rows: Any, sample: Sample) -> Any:
    """A view with a row for each of the sample's, of one row for all or a row for each."""
    return np.broadcast_to(rows, (sample.rows, *rows.shape[1:]))


@jit
def _fill_rows(keys: Ints, times: Ints, out: Floats) -> None:
    size = out.shape[1]
    for i in range(len(keys)):
        first = times[i if len(times) > 1 else 0] * size
        for j in range(size):
            out[i, j] = uniform(keys[i], first + j)


@jit
def _fill_cells(keys: Ints, indices: Ints, out: Floats) -> None:
    for i in range(len(keys)):
        out[i] = uniform(keys[i], indices[i])
