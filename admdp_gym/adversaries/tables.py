"""A table of losses in its own units, beside the scaled one that is played."""

import dataclasses
import math

import numpy as np

from admdp_gym.adversaries.adversary import Adversary, Original
from admdp_gym.adversaries.schedules import InTurn
from admdp_gym.compiled import Floats


def original_of(played: Adversary, table: Floats, same_steps: bool = True) -> Original:
    """The adversary that plays `table` as `played` plays the scaled one.

    Comparators expect losses in [0, 1]. Dividing by a power of two changes neither a best policy
    nor a digit. Nor does a shift, if all policies take the `same_steps` in number; routes do not,
    and their comparators take negative losses.
    """
    assert isinstance(played.losses, InTurn)
    shift = min(0.0, float(table.min())) if same_steps else 0.0
    unit = 2.0 ** math.frexp(float(np.abs(table - shift).max()))[1]
    losses = dataclasses.replace(played.losses, tables=(table - shift) / unit)
    return Original(
        dataclasses.replace(played, losses=losses), unit, shift, float(losses.tables.max())
    )
