"""One pass over the losses, which keeps all that the loss of any fixed policy depends on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Floats, Ints, jit
from admdp_gym.scoring.timeline import Timeline

_TABLE_CELLS = 1 << 14
_SHORTEST_LOOP = 1024
_CARRY_STEPS = 1 << 22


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
        self._t = 0
        self.head = np.zeros((kept, m))

    def upto(self, stop: int) -> dict[int, Floats]:
        """Read on to step `stop`, and give the `[k, m]` sums for each length k."""
        m = len(self._rules.edges)
        while self._t < stop:
            carry = (self._t // _CARRY_STEPS + 1) * _CARRY_STEPS
            for block in self._timeline.blocks(self._t, min(stop, carry)):
                if self._recent is None:  # bytes are counted in integers, which add faster
                    kind = np.uint32 if block.dtype == np.uint8 else np.float64
                    self._recent = np.zeros(len(self._carried), dtype=kind)
                _fold(block.reshape(-1), self._t * m, self._bounds, self._recent)
                self.head[self._t : self._t + len(block)] = block[
                    : max(0, len(self.head) - self._t)
                ]
                self._t += len(block)
            if self._t == carry and self._recent is not None:
                self._carried += self._recent
                self._recent = None
        cells = self._carried if self._recent is None else self._carried + self._recent
        tables = np.split(cells, self._bounds[1:-1])
        return {
            k: next(t for t in tables if len(t) % (k * m) == 0).reshape(-1, k, m).sum(axis=0)
            for k in self._rules.cycle_lengths
        }


@jit
def _fold(numbers: NDArray[Any], first: int, bounds: Ints, cells: NDArray[Any]) -> None:
    """Add number `first + i` of the game to its cell in each flat table."""
    for j in range(len(bounds) - 1):
        table = cells[bounds[j] : bounds[j + 1]]
        done, at = 0, first % len(table)
        while done < len(numbers):
            part, into = numbers[done : done + len(table) - at], table[at:]
            for i in range(len(part)):
                into[i] += part[i]
            done, at = done + len(part), 0
