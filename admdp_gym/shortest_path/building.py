"""From the arguments of `OnlineShortestPath-v0` to its rules and its adversary."""

from typing import Any

from admdp_gym.adversaries.tables import original_of
from admdp_gym.core import checks
from admdp_gym.core.naming import is_named, parameters
from admdp_gym.core.scaling import Scale, scaled
from admdp_gym.shortest_path.adversaries import ADVERSARIES, Instance, parity
from admdp_gym.shortest_path.dags import EdgeList, lay_out, tabulate
from admdp_gym.shortest_path.parity import parity_layers
from admdp_gym.shortest_path.rounds import from_user
from admdp_gym.shortest_path.rules import ShortestPathRules, even_layers, make_rules


def from_adversary(
    adversary: Any, size: dict[str, Any], instance: int, horizon: int | None, view: tuple[str, str]
) -> tuple[ShortestPathRules, Any]:
    """A game against a named adversary or a user's own. `size` holds `layers` and `width`."""
    adversary = "few_graphs" if adversary is None else adversary
    name, settings = ADVERSARIES.split(adversary) if is_named(adversary) else ("", {})
    if name == "parity":
        checks.exclusive("parity, whose bits set the size,", **size)
        labels = parity_layers((parameters(parity) | settings)["bits"])
    else:
        given = {key: value for key, value in size.items() if value is not None}
        labels = even_layers(**{"layers": 4, "width": 3} | given)
    rules = make_rules(labels, checks.horizon(horizon), *view)
    if is_named(adversary):
        return rules, ADVERSARIES.build(adversary, Instance(rules, instance))
    return rules, from_user(adversary, rules)


def from_edges(
    edges: EdgeList, scale: Scale, horizon: int | None, view: tuple[str, str]
) -> tuple[ShortestPathRules, Any]:
    """A game on a user's rounds."""
    played = edges._replace(losses=scaled(edges.losses, scale, edges.place))
    rules = make_rules(lay_out(edges), checks.horizon(horizon, edges.rounds), *view)
    adversary = tabulate(rules, played)
    if scale is not None:
        adversary.original = original_of(adversary, tabulate(rules, edges).losses.tables)  # type: ignore[attr-defined]
    return rules, adversary
