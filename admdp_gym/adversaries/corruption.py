"""`corrupted`: another adversary's losses, turned into their opposites at some times."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.sampling import Copies, Sample, Stream, Stretch, spread
from admdp_gym.adversaries.schedules import Formula, Schedule
from admdp_gym.compiled import Ints, inlined, struct
from admdp_gym.core import checks
from admdp_gym.core.streams import word

_ROUNDS = 6


@struct
class Chosen(NamedTuple):
    """The first so many `times`, or those that a random permutation of all times puts first.

    The permutation is a Feistel network on two halves of `bits` each, repeated until it gives a
    time within the horizon. So it needs no memory.
    """

    times: int
    horizon: int
    bits: int
    shuffled: bool

    @inlined
    def value(self, key: int, t: int, cell: int) -> float:
        """1 if the time is corrupted, and else 0."""
        place, mask = t, (1 << self.bits) - 1
        while self.shuffled and t < self.horizon:
            left, right = place >> self.bits, place & mask
            for i in range(_ROUNDS):
                left, right = (
                    right,
                    left ^ (int(word(key, right * _ROUNDS + i) >> np.uint64(1)) & mask),
                )
            place = left << self.bits | right
            if place < self.horizon:
                break
        return 1.0 * (place < self.times)


@dataclasses.dataclass
class Corrupted(Schedule):
    """1 - ℓ for each of the `base`'s losses ℓ, at the times at which `chosen` is 1."""

    base: Schedule
    chosen: Schedule

    def __call__(self, sample: Sample) -> Any:
        """The sample's tables."""
        return self._flipped(self.base(sample), sample)

    def at(self, copies: Copies, cells: Ints) -> Any:
        """One cell of each copy's table."""
        return self._flipped(self.base.at(copies, cells), copies)

    def compact(self, stretch: Stretch) -> Any:
        """The tables as bytes, if the base's are."""
        return self._flipped(self.base.compact(stretch), stretch)

    @property
    def means(self) -> Schedule:
        """The base's."""
        return self.base.means

    def _flipped(self, tables: Any, sample: Sample) -> Any:
        rows = self.chosen(sample)[:, 0] > 0.0
        if rows.any():
            tables = spread(tables, sample).copy()
            tables[rows] = 1 - tables[rows]
        return tables


def corrupted(adversary: Adversary, horizon: int, /, times: int, where: str = "first") -> Adversary:
    """The adversary with each loss ℓ turned into 1 - ℓ, at exactly that many `times`."""
    count = checks.integer("times", times, 0, horizon)
    shuffled = checks.one_of("where", where, ("first", "random")) == "random"
    chosen = Chosen(count, horizon, (horizon.bit_length() + 1) // 2, shuffled)
    kept: dict[str, Any] = {
        field.name: getattr(adversary, field.name) for field in dataclasses.fields(Adversary)
    }
    losses = Corrupted(adversary.losses, Formula(chosen, 1, Stream(("corruption",))))
    return dataclasses.replace(Adversary(**kept), losses=losses, original=None)
