"""Bringing a user's losses into [0, 1]. It is never done unasked."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from admdp_gym.compiled import Floats
from admdp_gym.core import checks

Scale: TypeAlias = str | Sequence[float] | None

_CHOICES = "'max', 'rank' or (low, high)"


def scaled(values: Floats, scale: Scale, place: Callable[..., str]) -> Floats:
    """`values` in [0, 1]. `place(*index)` says where a bad one is, in words."""
    largest = float(np.finfo(np.float64).max)
    if (index := checks.first_outside(values, -largest, largest)) is not None:
        raise ValueError(f"The loss at {place(*index)} is {values[index]}. Give a finite number.")
    if scale is None:
        if (index := checks.first_outside(values)) is not None:
            choices = "'rank' or (low, high)" if values.min() < 0 else _CHOICES
            raise ValueError(
                f"The loss at {place(*index)} is {values[index]:g}, outside [0, 1]; the losses run "
                f"from {values.min():g} to {values.max():g}. Set scale to {choices}."
            )
        return values
    if isinstance(scale, str) and scale == "rank":
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        mean_ranks = np.cumsum(counts) - (counts + 1) / 2
        return np.asarray(mean_ranks / max(values.size - 1, 1))[inverse].reshape(values.shape)
    if isinstance(scale, str) and scale == "max":
        if (index := checks.first_outside(values, 0, largest)) is not None:
            raise ValueError(
                f"The loss at {place(*index)} is {values[index]:g}, and scale='max' cannot take "
                "negative ones. Set scale to 'rank' or (low, high)."
            )
        low, high = 0.0, float(values.max()) or 1.0
    else:
        low, high = _range(scale)
    result: Floats = (np.clip(values, low, high) - low) / (high - low)
    return result


def _range(scale: Sequence[object]) -> tuple[float, float]:
    try:
        low, high = (checks.number("scale", end, -1e300, 1e300) for end in scale)
    except (TypeError, ValueError):
        low = high = 0.0
    if not low < high:
        raise ValueError(f"scale must be {_CHOICES} with low < high, not {scale!r}.")
    return low, high
