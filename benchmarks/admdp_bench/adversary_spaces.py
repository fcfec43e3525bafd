"""The adversaries among which `stress` searches, for each game."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from admdp_gym.admdp.env import ADMDPEnv
from admdp_gym.core.naming import call
from admdp_gym.registry import find_game
from admdp_gym.routing.env import RoutingEnv

_INSTANCES, _LONGEST = 16, 10
_LEVELS = [level / 20 for level in range(21)] + [0.0, 1.0] * 3
_AT = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9]
_GAPS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5]
_SPANS = [1, 2, 3, 5, 10, 30, 100, 300, 1000, 3000, 10_000]

Family = Mapping[str, list[Any]]
"""The values of each of an adversary's parameters. None leaves it at its default."""

_MEASURED: dict[str, Family] = {
    "latency": {
        "offset": [0.0, 0.1, 0.3],
        "level": [0.0, 0.1, 0.2, 0.4],
        "spread": [0.05, 0.1, 0.2, 0.3],
        "drift": [0.0, 0.3, 1.0],
        "spikes": [0.0, 0.01, 0.1, 0.3],
        "period": _SPANS,
    },
    "bursts": {"length": _SPANS},
}
_CYCLES: dict[str, Family] = {
    "two_cycles": {
        **dict.fromkeys(["elsewhere", "steady", "before", "after"], _LEVELS),
        "at": _AT,
        "off_phase": [None] * len(_LEVELS) + _LEVELS,
        "noise": [False, True],
    },
    "deep_sleeper": {"at": _AT},
    "doubling": {"gap": _GAPS},
}
_ROUTES: dict[str, Family] = {
    "planted": {"gap": _GAPS},
    "switching": {"gap": _GAPS, "at": _AT},
    "sleeper": {"at": _AT},
    "deep_sleeper": {"at": _AT},
    "drifting": {"amplitude": _GAPS, "period": [None, *_SPANS]},
}


class Candidate(NamedTuple):
    """An adversary with its settings, on an instance whose cycles may have a given length."""

    name: str
    settings: dict[str, Any]
    layout: tuple[int, int | None]


class Space:
    """Draws candidates for one game, which has the arguments `given`."""

    def __init__(self, id: str, given: dict[str, Any]) -> None:
        self.id, self._kind = find_game(id)
        self._given = given
        if issubclass(self._kind, ADMDPEnv):
            self._families, self._layouts = _CYCLES | _MEASURED, self._cycle_layouts()
        elif issubclass(self._kind, RoutingEnv):
            self._families = _ROUTES | _MEASURED
            self._layouts = [(instance, None) for instance in range(_INSTANCES)]
            self.game(Candidate("bursts", {}, (0, None)))  # any error here lies in `given`
        else:
            raise ValueError(f"The search has no adversaries for {id}. Use ADMDP-v0 or Routing-v0.")

    def lay(self, rng: np.random.Generator, like: Candidate | None) -> tuple[Candidate, Any]:
        """A candidate that fits the graph, and its game: a random one, or else one `like` that."""
        while True:
            candidate = self._draw(rng) if like is None else self._vary(like, rng)
            with contextlib.suppress(ValueError):
                return candidate, self.game(candidate)

    def _draw(self, rng: np.random.Generator) -> Candidate:
        """A random one. An adversary is drawn the more often, the more parameters it has."""
        name = _any([name for name, keys in self._families.items() for _ in keys], rng)
        settings = {key: _any(values, rng) for key, values in self._families[name].items()}
        return Candidate(name, settings, _any(self._layouts, rng))

    def _vary(self, candidate: Candidate, rng: np.random.Generator) -> Candidate:
        """The same, with one or two of its settings, or its layout, drawn again."""
        family, (name, settings, layout) = self._families[candidate.name], candidate
        for key in _any([*family, None], rng), _any([*family, None], rng):
            if key is None:
                layout = _any(self._layouts, rng)
            else:
                settings = settings | {key: _any(family[key], rng)}
        return Candidate(name, settings, layout)

    def arguments(self, candidate: Candidate) -> dict[str, Any]:
        """Those of the candidate's game."""
        name, settings, (instance, length) = candidate
        settings = {"name": name, **settings, **({} if name in _MEASURED else {"length": length})}
        adversary = {key: value for key, value in settings.items() if value is not None}
        return {"instance": instance, **self._given, "adversary": adversary}

    def game(self, candidate: Candidate) -> Any:
        """The candidate's game. Raises `ValueError` if its plan cannot be laid on the graph."""
        return call(self.id, self._kind, self.arguments(candidate))

    def _cycle_layouts(self) -> list[tuple[int, int | None]]:
        """The instances and cycle lengths that can be laid: a graph may lack two such cycles."""
        usable, errors = [], []
        for instance in range(_INSTANCES):
            # Each instance also tries one length, and a fixed instance all of them.
            for length in None, 1 + instance % _LONGEST:
                try:
                    self.game(Candidate("two_cycles", {}, (instance, length)))
                    usable.append((instance, length))
                except ValueError as error:
                    errors.append(error)
        if not usable:
            raise errors[0]
        return usable


def _any(values: list[Any], rng: np.random.Generator) -> Any:
    return values[rng.integers(len(values))]
