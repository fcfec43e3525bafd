"""One pass over the losses, which keeps all that the loss of any fixed policy depends on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Floats, Ints, jit
from admdp_gym.scoring.timeline import Timeline

_TABLE_CELLS = 1 << 14
_SHORTEST_LOOP = 1024
_CARRY_STEPS = 1 << 22

_LAPS, _MOST_GATHERED = 64, 1 << 23
"""Coin flips are gathered until they fill the largest table so many times, up to so many bytes."""


def common_moduli(lengths: Sequence[int], limit: int) -> list[int]:
    """A few numbers, at most `limit` where possible, such that every length divides one."""
    moduli: list[int] = []
    for k in sorted(lengths, reverse=True):
        fits = [(math.lcm(k, old) // old, i) for i, old in enumerate(moduli)]
        fits = [(grow, i) for grow, i in fits if grow == 1 or grow * moduli[i] <= limit]
        if fits:
            grow, i = min(fits)
            moduli[i] *= grow
        else:
            moduli.append(k)
    return moduli


class Sums:
    """S[k, i, e]: the loss of edge e, summed over the steps t ≡ i (mod k) read so far.

    A table of sums modulo M serves every k that divides M, so a few tables serve all lengths.
    Recent steps are summed apart and carried over at fixed times. That bounds the rounding error
    of long games, and makes the sums the same however the steps are split.

    Attributes:
        head: The losses of the first `kept` steps, and zeros for those not read yet.
    """

    def __init__(self, rules: ADMDPRules, timeline: Timeline, kept: int = 0) -> None:
        self._rules, self._timeline = rules, timeline
        m = len(rules.edges)
        moduli = common_moduli(rules.cycle_lengths, _TABLE_CELLS // m)
        self._moduli = [size * math.ceil(_SHORTEST_LOOP / (size * m)) for size in moduli]
        self._bounds = m * np.cumsum([0, *self._moduli])
        self._carried = np.zeros(self._bounds[-1])
        self._recent: NDArray[Any] | None = None
        self._t, self._sums = 0, {k: np.empty((k, m)) for k in rules.cycle_lengths}
        self.head = np.zeros((kept, m))

    def upto(self, stop: int) -> dict[int, Floats]:
        """Read on to step `stop`. Gives each length k's `[k, m]` sums, until the next call."""
        m = len(self._rules.edges)
        while self._t < stop:
            carry = (self._t // _CARRY_STEPS + 1) * _CARRY_STEPS
            for block in self._blocks(min(stop, carry)):
                if self._recent is None:  # bytes are counted in integers, which add faster
                    kind = np.uint32 if block.dtype == np.uint8 else np.float64
                    self._recent = np.zeros(len(self._carried), dtype=kind)
                room = (
                    np.empty(max(self._moduli) * m, np.uint8) if block.dtype == np.uint8 else None
                )
                _fold(block.reshape(-1), self._t * m, self._bounds, self._recent, room)
                self.head[self._t : self._t + len(block)] = block[
                    : max(0, len(self.head) - self._t)
                ]
                self._t += len(block)
            if self._t == carry and self._recent is not None:
                self._carried += self._recent
                self._recent = None
        cells = self._carried if self._recent is None else self._recent
        if self._recent is not None and self._t > _CARRY_STEPS:
            cells = self._carried + self._recent
        tables = np.split(cells, self._bounds[1:-1])
        for k, sums in self._sums.items():
            table = next(t for t in tables if len(t) % (k * m) == 0)
            _gather(table, sums.reshape(-1))
        return self._sums

    def _blocks(self, stop: int) -> Iterator[NDArray[Any]]:
        """The losses up to `stop`. Bytes come in long blocks, so a table is fetched seldom."""
        wanted = min(_LAPS * max(self._moduli), _MOST_GATHERED // len(self._rules.edges))
        gathered, rows = [], 0
        for block in self._timeline.blocks(self._t, stop):
            if block.dtype != np.uint8:
                yield block
                continue
            gathered.append(block.copy())
            if (rows := rows + len(block)) >= wanted:
                yield np.concatenate(gathered)
                gathered, rows = [], 0
        if gathered:
            yield np.concatenate(gathered)


@jit
def _fold(
    numbers: NDArray[Any], first: int, bounds: Ints, cells: NDArray[Any], room: NDArray[Any] | None
) -> None:
    """Add number `first + i` of the game to its cell in each flat table.

    With `room`, the numbers are bytes of 0 or 1. Up to 252 laps of a table are then first summed
    there as bytes, four laps at a time, which fills the processor's vectors.
    """
    for j in range(len(bounds) - 1):
        table = cells[bounds[j] : bounds[j + 1]]
        size, done, at = len(table), 0, first % len(table)
        while done < len(numbers):
            laps = min(252, (len(numbers) - done) // size // 4 * 4)
            if room is not None and at == 0 and laps:
                room[:size] = 0
                for lap in range(done, done + laps * size, 4 * size):
                    a, b = numbers[lap:], numbers[lap + size :]
                    c, d = numbers[lap + 2 * size :], numbers[lap + 3 * size :]
                    for i in range(size):
                        room[i] += a[i] + b[i] + c[i] + d[i]
                _add(room[:size], table)
                done += laps * size
            else:
                _add(numbers[done : done + size - at], table[at:])
                done, at = done + size - at, 0


@jit
def _gather(table: NDArray[Any], sums: Floats) -> None:
    """Fill the flat sums of a length from a table whose modulus it divides."""
    sums[:] = 0.0
    for lap in range(0, len(table), len(sums)):
        _add(table[lap : lap + len(sums)], sums)


@jit
def _add(numbers: NDArray[Any], cells: NDArray[Any]) -> None:
    for i in range(len(numbers)):
        cells[i] += numbers[i]
