"""`admdp play`."""

import contextlib
import json
import warnings
from pathlib import Path
from typing import Any

from admdp_agents import make_agent, play, runs_compiled
from admdp_agents.catalogue import default_agents
from admdp_agents.settings import described
from admdp_bench.runs.entries import located
from admdp_bench.terminal import print_fields, progress_bar
from admdp_gym import Game
from admdp_gym.core.naming import call
from admdp_gym.registry import find_game
from admdp_gym.scoring.results import interval


def play_once(
    game: str, arguments: dict[str, Any], agent_spec: Any, seed: int, measure: Any, as_json: bool
) -> None:
    """Play one game and print its score."""
    name, kind = find_game(game)
    agent = None if agent_spec is None else make_agent(agent_spec)
    env = call(name, kind, located(kind, arguments, Path()))
    agent = _default_agent(env) if agent is None else agent
    with progress_bar("Playing", env.rules.horizon) as progress:
        result = play(agent, env, seed, progress=progress, measure=measure)
    best = result.comparator
    if as_json:
        score = {"loss": result.loss, "best_loss": best.loss, "regret": result.regret}
        print(json.dumps(score | {"regret_upper": result.regret_upper, "exact": best.exact}))
        return
    path = "compiled" if runs_compiled(agent, env) else "step loop"
    inexact = "sampled" if best.stderr else "the search ran out of budget"
    fixed = result.measure == "realised"
    note = " (the player beat every fixed policy)" * (fixed and result.regret_upper < 0)
    note += f" ({result.measure})" * (not fixed) + " (after training)" * result.evaluation
    time = "rounds" if env.episodic else "steps"
    print_fields(
        [
            ("Game", f"{env.rules.summary() or name}, {env.rules.horizon:,} {time}"),
            ("Agent", f"{described(agent).removesuffix('()')}, seed {seed} ({path})"),
            ("Loss", f"{result.loss:,.1f}"),
            (
                "Best loss",
                f"{interval(best.lower_bound, best.loss)} ({'exact' if best.exact else inexact})",
            ),
            ("Regret", interval(result.regret, result.regret_upper) + note),
            *([("Best policy", env.describe(best))] if fixed else []),
            ("Among", best.policy_class),
        ]
    )


def _default_agent(game: Game[Any]) -> Any:
    """The game's own; or where that refuses, the first of its fallbacks that does not."""

    def checked(name: str) -> Any:
        agent = make_agent(name)
        if callable(getattr(agent, "check", None)):
            agent.check(game.rules)
        return agent

    first, *others = default_agents(game)
    try:
        return checked(first)
    except ValueError as refusal:
        for name in others:
            with contextlib.suppress(ValueError):
                agent, reason = checked(name), str(refusal).partition(". ")[0]
                warnings.warn(f"{name} plays in place of {first}. {reason}.", stacklevel=1)
                return agent
        raise
