"""Scoring: a function of a game's adversary, what the player paid, and a measure."""

import weakref
from typing import TYPE_CHECKING, Any

from admdp_gym.core import checks
from admdp_gym.core.naming import is_named
from admdp_gym.scoring.measures import Measure
from admdp_gym.scoring.results import Comparator, Result
from admdp_gym.scoring.scorecard import Paid, Recording
from admdp_gym.scoring.timeline import IMPURE, same_checksum

if TYPE_CHECKING:
    from admdp_gym.engine.game import Game

BUDGET = 8 * 10**9
"""The default work of one search for the best policy. A unit is about one edge looked at."""

_latest: dict[str, Any] = {}
"""The latest comparators, as several agents often play one game in turn."""


def find_measure(game: "Game[Any]", spec: Any) -> Measure:
    """The measure of a name, a dict or an object, if it can score this game."""
    measure = game.known_measures.build(spec) if is_named(spec) else spec
    if not isinstance(measure, Measure):
        raise ValueError(f"measure must be a name, a dict or a Measure, not {spec!r}.")
    measure.require(game)
    return measure


def compare(
    game: "Game[Any]", measure: Measure, seed: int, times: list[int]
) -> tuple[tuple[Comparator, ...], float | None]:
    """The comparator at each of `times`, and the checksum of the losses that they were found on.

    The last point has the whole of `BUDGET`; the others share as much again.
    """
    asked = id(game), measure, seed, times
    if game.pure and _latest.get("asked") == asked and _latest["game"]() is game:
        return _latest["found"], None
    timeline = game.timeline(seed, measure.expected)
    budgets = [BUDGET // len(times)] * (len(times) - 1) + [BUDGET]
    found = tuple(measure.comparators(game, timeline, times, budgets))
    _latest.update(asked=asked, game=weakref.ref(game), found=found)
    return found, timeline.checksum(times[-1])


def score(game: "Game[Any]", paid: Paid, measure: Measure) -> Result:
    """The regret of a player who has paid this."""
    best, checksum = compare(game, measure, paid.seed, paid.times.tolist())
    if not same_checksum(paid.checksum, checksum):
        raise ValueError(IMPURE)
    horizon = game.rules.horizon
    return Result(paid.times, paid.losses, best, paid.seed, 0, measure.name, horizon, paid.visits)


def score_so_far(game: "Game[Any]", measure: Measure, recording: Recording | None = None) -> Result:
    """The regret in the game's current play."""
    return score(game, game.paid(measure.expected, recording), measure)


def best_so_far(
    game: "Game[Any]", measure: Measure, t: int | None, budget: int = BUDGET
) -> Comparator:
    """The comparator for the current game's first `t` steps; by default for those played."""
    t = game.t if t is None else checks.integer("t", t, 0, game.rules.horizon)
    timeline = game.timeline(game.game_seed, measure.expected)
    (best,) = measure.comparators(game, timeline, [t], [checks.integer("budget", budget)])
    played = None if measure.expected or t != game.t else game.paid().checksum
    if not same_checksum(played, timeline.checksum(t)):
        raise ValueError(IMPURE)
    return best
