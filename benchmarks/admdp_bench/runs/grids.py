"""Grids: one entry of an experiment for each combination of some settings."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from admdp_gym.core import checks
from admdp_gym.engine.specs import plain

MAX_COMBINATIONS = 1000
_NOT_SETTINGS = {"name", "id", "label", "measure", "seed", "horizon", "instance"}


def flattened(table: Mapping[str, Any], leaf: str = "") -> Iterator[tuple[str, Any]]:
    """A table's entries, with `a.b` for one that is nested. A table with the key `leaf` is one."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and leaf not in value:
            yield from ((f"{key}.{inner}", item) for inner, item in flattened(value, leaf))
        else:
            yield str(key), value


def combinations(grid: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """Each combination of a grid's values, with the last key changing fastest."""
    axes = dict(flattened(grid or {}))
    for key, values in axes.items():
        if key in _NOT_SETTINGS:
            other = f"Use {key}s" if key in ("seed", "horizon", "instance") else "Add entries"
            raise ValueError(f"grid.{key}: a grid cannot vary this. {other} instead.")
        if not isinstance(values, list | tuple | range) or not len(values):
            raise ValueError(f"grid.{key}: give a list of values, not {checks.shown(values)}.")
    if (count := math.prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise ValueError(
            f"grid: it has {checks.shown(count)} combinations; the limit is {MAX_COMBINATIONS:,}. "
            "Give fewer values, or search them with admdp tune."
        )
    for key, values in axes.items():
        if len(set(map(spelt, values))) < len(values):
            raise ValueError(f"grid.{key}: a value is repeated. Keep one.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def with_values(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with these in their place. `adversary.gap` sets a named thing's parameter."""
    merged = dict(settings)
    for key, value in values.items():
        outer, _, inner = key.partition(".")
        if inner:
            given = merged.get(outer, {})
            value = with_values(
                given if isinstance(given, Mapping) else {"name": given}, {inner: value}
            )
        merged[outer] = value
    return merged


def as_cell(value: Any) -> bool | int | float | str:
    """A value as a table holds it: a number or a truth value as it is, and all else as text."""
    value = value.item() if hasattr(value, "item") and not getattr(value, "ndim", 0) else value
    if isinstance(value, bool | int | float | str):
        return value
    return json.dumps(plain(value, brief=True), ensure_ascii=False)


def spelt(value: Any) -> str:
    """A value as TOML spells it, but text without its quotes."""
    cell = as_cell(value)
    return cell if isinstance(cell, str) else json.dumps(cell)


def labelled(label: str, values: Mapping[str, Any]) -> str:
    """The label of one combination."""
    return ", ".join([label, *(f"{key}={spelt(value)}" for key, value in values.items())])
