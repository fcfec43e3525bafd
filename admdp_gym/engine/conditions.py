"""The conditions that every discrete game takes without naming them: delay and corruption."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.corruption import corrupted
from admdp_gym.adversaries.delays import delays_of
from admdp_gym.core.naming import call, imported, is_named
from admdp_gym.engine.drawing import overrides
from admdp_gym.engine.late import queue_slots

if TYPE_CHECKING:
    from admdp_gym.engine.game import Game

_DELAY = inspect.Parameter("delay", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Any)


def with_conditions(init: Callable[..., None]) -> Callable[..., None]:
    """A game's `__init__`, which now takes `delay=`, and `corrupted` as its `adversary`.

    A game that has a parameter `delay` of its own keeps it.
    """
    signature = inspect.signature(init)
    own_delay = "delay" in signature.parameters

    @functools.wraps(init)
    def __init__(game: "Game[Any]", *given: Any, **arguments: Any) -> None:
        delay = None if own_delay else arguments.pop("delay", None)
        corruption = _take_corruption(arguments)
        if corruption is None:
            init(game, *given, **arguments)
        else:
            __init__(game, *given, **arguments)  # the base may be corrupted too
            _corrupt(game, corruption)
        if delay is not None:
            _delay(game, delay)

    if not own_delay:
        listed = sorted([*signature.parameters.values(), _DELAY], key=lambda each: each.kind)
        __init__.__signature__ = signature.replace(parameters=listed)  # type: ignore[attr-defined]
    return __init__


def _take_corruption(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """The settings of a corrupted adversary, whose base takes its place among the arguments."""
    spec = arguments.get("adversary")
    spec = {"name": spec} if isinstance(spec, str) else spec
    if not (isinstance(spec, Mapping) and spec.get("name") == "corrupted"):
        return None
    del arguments["adversary"]
    if isinstance(base := spec.get("base"), np.ndarray | list):
        arguments["losses"] = base
    elif base is not None:
        arguments["adversary"] = (is_named(base) and imported("adversary", base)) or base
    return {key: value for key, value in spec.items() if key not in ("name", "base")}


def _corrupt(game: "Game[Any]", settings: dict[str, Any]) -> None:
    _require_discrete(game, "corrupted")
    if not isinstance(game.adversary, Adversary) or overrides(game, "draw"):
        raise ValueError(f"{type(game).__name__} draws its own losses. Corrupt them in its draw.")
    base, horizon = game.adversary, game.rules.horizon
    game.adversary = call("The adversary 'corrupted'", corrupted, settings, base, horizon)
    game.require_scorable()


def _delay(game: "Game[Any]", spec: Any) -> None:
    _require_discrete(game, "delay")
    if (
        overrides(game, "info")
        and not overrides(game, "make_transition")
        and game.rules.revealed_after
    ):
        raise ValueError(
            f"{type(game).__name__}'s own info would tell the losses early. For a delay, write "
            "make_transition in place of move and info."
        )
    game.delays, told = delays_of(spec, game.rules)
    game.rules = game.rules.delayed(told)
    queue_slots(game.rules)  # refuses now a delay that reset could not hold


def _require_discrete(game: "Game[Any]", condition: str) -> None:
    if not game.rules.discrete:
        raise ValueError(
            f"Only discrete games take {condition}, and not {type(game).__name__}. Drop it."
        )
