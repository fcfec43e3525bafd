"""The least gain that is real, which tells a search when it has proved a lasso best."""

import math
from typing import NamedTuple

from admdp_gym.compiled import Floats, jit


class Precision(NamedTuple):
    """How finely the losses of lassos can differ.

    Attributes:
        unit: 1 or ½ if every loss is a multiple of it, so that no smaller gain is possible; else 0.
        slack: A gain too small to be real.
    """

    unit: float
    slack: float

    def final_bound(self, bound: float, loss: float) -> float:
        """A lower bound, raised to the next loss that is possible; `loss`, if that is proved."""
        bound = max(0.0, bound)
        if bound >= loss - self.slack:
            return loss
        return float(self.unit * math.ceil(bound / self.unit - 1e-3) if self.unit else bound)


def precision(tables: list[Floats], largest: float) -> Precision:
    """That of sums of the tables' numbers, up to `largest`."""
    units = (
        unit for unit in (1.0, 0.5) if all(_whole(table.reshape(-1), 1 / unit) for table in tables)
    )
    unit = next(units, 0.0)
    return Precision(unit, float(unit * (1 - 1e-3) or 1e-13 * largest))


@jit
def _whole(numbers: Floats, factor: float) -> bool:
    broken = 0
    for i in range(len(numbers)):
        broken += numbers[i] * factor != int(numbers[i] * factor)
    return broken == 0
