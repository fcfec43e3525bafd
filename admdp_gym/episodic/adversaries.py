"""The adversaries that have names, and tables of losses."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.schedules import Bernoulli, Blend, InTurn, Stages, flips
from admdp_gym.adversaries.tables import original_of
from admdp_gym.compiled import Floats
from admdp_gym.core import checks
from admdp_gym.core.naming import Catalogue
from admdp_gym.core.scaling import Scale, scaled
from admdp_gym.core.streams import derive, uniforms
from admdp_gym.episodic.rules import EpisodicRules
from admdp_gym.files.paths import is_path, read_array


class EpisodicAdversary(Protocol):
    """Your own adversary for `EpisodicMDP-v0`: a pure function of the seed and the episode.

    It may also have `means`, of the same form, for the measure `pseudo`; and `breaks(rules)`,
    which lists its times of change, for the measure `piecewise`.

    Examples:
        >>> import gymnasium as gym
        >>> from admdp_gym import noise
        >>> class Noise:
        ...     def losses(self, rules, seed, start, stop):
        ...         return noise(seed, start, stop, *rules.shape)
        >>> env = gym.make("EpisodicMDP-v0", adversary=Noise())
    """

    def losses(self, rules: EpisodicRules, seed: int, start: int, stop: int) -> ArrayLike:
        """The `[stop - start, H, S, A]` losses of those episodes, in [0, 1]."""


class Instance(NamedTuple):
    """What an adversary may use for its plan."""

    rules: EpisodicRules
    number: int

    def random_means(self, count: int) -> Floats:
        """Tables of means, uniform on [0.1, 0.9]."""
        return 0.1 + 0.8 * uniforms(derive("means", self.number), count, *self.rules.shape)

    def by_action(self, favourite: float, asleep: float) -> Floats:
        """A table in which actions 0 and 1 have these means everywhere, and the others 1."""
        if self.rules.actions < 2:
            raise ValueError("This adversary needs two actions. Raise actions, or use another.")
        table = np.ones(self.rules.shape)
        table[..., :2] = favourite, asleep
        return table

    def coin_flips(self, tables: Any, breaks: Sequence[int] = ()) -> Adversary:
        """Bernoulli losses, whose means move on to the next table at each break."""
        means = Stages(np.asarray(tables), np.array([0, *breaks]))
        return Adversary(Bernoulli(means, flips(self.number), self.rules.shape), breaks)


def fixed(on: Instance, /) -> Adversary:
    """Bernoulli losses with fixed means, which are uniform on [0.1, 0.9]."""
    return on.coin_flips(on.random_means(1))


def switching(on: Instance, /, stretches: int = 8) -> Adversary:
    """Two tables of means take turns, in stretches that double."""
    stretches = checks.integer("stretches", stretches, 2, 40)
    breaks = [on.rules.horizon * (2**i - 1) // (2**stretches - 1) for i in range(1, stretches)]
    return on.coin_flips(on.random_means(2)[np.arange(stretches) % 2], breaks)


def sleeper(on: Instance, /, at: float = 0.1) -> Adversary:
    """Each state's actions have the means (0.6, 1, 1), and after the share `at` (0.5, 0, 1)."""
    tables = on.by_action(0.6, 1.0), on.by_action(0.5, 0.0)
    return on.coin_flips(tables, [checks.time_after("at", at, on.rules.horizon)])


def deep_sleeper(on: Instance, /, at: float = 0.05) -> Adversary:
    """Means of (0.8, 1, 1), then (0.2, 0, 1): the favourite improves, so none retries the rest."""
    tables = on.by_action(0.8, 1.0), on.by_action(0.2, 0.0)
    return on.coin_flips(tables, [checks.time_after("at", at, on.rules.horizon)])


def drifting(on: Instance, /, period: int | None = None) -> Adversary:
    """The means glide to another table and back, once in `period` episodes (default 2K)."""
    period = 2 * on.rules.horizon if period is None else checks.integer("period", period, 1, 2**62)
    return Adversary(Bernoulli(Blend(on.random_means(2), period), flips(on.number), on.rules.shape))


ADVERSARIES: Catalogue[Adversary] = Catalogue(
    "adversary", fixed, switching, sleeper, deep_sleeper, drifting
)


def from_table(table: Floats, scale: Scale) -> Adversary:
    """The adversary that plays a user's table."""
    place = "episode {}, layer {}, state {}, action {}".format
    played = Adversary(InTurn(scaled(table.copy(), scale, place)), has_means=False)
    played.original = None if scale is None else original_of(played, table)
    return played


def read_table(given: Any) -> Floats:
    """A user's `[K, H, S, A]` losses, from an array or a file."""
    table = checks.array("losses", read_array(given, "losses") if is_path(given) else given)
    if table.ndim != 4 or not table.size:
        raise ValueError(
            f"losses has the shape {table.shape}. Give [episodes, layers, states, actions]."
        )
    return table
