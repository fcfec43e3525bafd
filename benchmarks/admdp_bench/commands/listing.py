"""`admdp list`."""

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from admdp_agents import AGENTS
from admdp_agents.admdp.bandits import BANDITS
from admdp_agents.mixing.experts import EXPERTS
from admdp_bench.runs.experiment import read_experiment, shipped
from admdp_gym import GAMES
from admdp_gym.core.naming import parameters
from admdp_gym.registry import find_game


def list_names(games: Sequence[str]) -> None:
    """Print everything that has a name, with its parameters. `games` are a user's, to add."""
    kinds = dict(map(find_game, [*GAMES, *games]))
    sections: dict[str, Mapping[str, Callable[..., Any]]] = {"Games": kinds}
    for name, kind in kinds.items():
        for argument, catalogue in {**kind.catalogues, "measure": kind.known_measures}.items():
            sections[f"{name}, {argument}"] = catalogue
    sections |= {"Agents": AGENTS, "ReductionPlayer, bandit": BANDITS, "OMDP, experts": EXPERTS}
    for title, factories in sections.items():
        print(f"{title}:")
        for name, factory in factories.items():
            settings = ", ".join(
                key if default is inspect.Parameter.empty else f"{key}={default!r}"
                for key, default in parameters(factory).items()
            )
            _print_entry(f"{name}({settings})", (inspect.getdoc(factory) or "").split("\n\n")[0])
        print()
    print("Experiments:")
    for name in shipped():
        _print_entry(name, read_experiment(name)[0].title)


def _print_entry(name: str, summary: str) -> None:
    print(textwrap.fill(name, 100, initial_indent="  ", subsequent_indent="    "))
    print(textwrap.fill(summary, 100, initial_indent=" " * 6, subsequent_indent=" " * 6))
