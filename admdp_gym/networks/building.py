"""From the arguments of a game on a graph to its rules and its adversary."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.schedules import InTurn
from admdp_gym.adversaries.users import Asked, users_adversary
from admdp_gym.core import checks
from admdp_gym.core.naming import Named, is_named
from admdp_gym.core.scaling import Scale, scaled
from admdp_gym.files.traces import read_losses
from admdp_gym.networks.graphs import make_graph
from admdp_gym.networks.rules import Network
from admdp_gym.networks.traces import columns_for

N = TypeVar("N", bound=Network)


class Reading(NamedTuple):
    """The argument `losses`, and those that say how to read it."""

    losses: Any
    scale: Scale
    hold: int
    columns: Mapping[str, str] | None
    decimal: str | None
    encoding: str | None


def build(
    graph: Any,
    default_graph: Named,
    adversary: Any,
    reading: Reading,
    horizon: int | None,
    instance: int,
    make_rules: Callable[..., N],
    make_named: Callable[[Named, N, int, Any], Adversary],
) -> tuple[Any, N, Adversary]:
    """The networkx graph, the rules and the adversary.

    Args:
        make_rules: Takes the graph, and `horizon` as a keyword.
        make_named: Makes an adversary from its name, the rules, the instance and the graph.
    """
    losses, scale, hold, columns, decimal, encoding = reading
    instance = checks.seed(instance, "instance")
    if losses is None:
        checks.unused("losses", scale=scale, columns=columns, decimal=decimal)
        checks.unused("losses", hold=None if hold == 1 else hold)
        graph = make_graph(default_graph if graph is None else graph, instance, encoding)
        rules = make_rules(graph, horizon=horizon)
        if adversary is None or is_named(adversary):
            spec = "planted" if adversary is None else adversary
            return graph, rules, make_named(spec, rules, instance, graph)
        layout = "a row for each step and a column for each edge"
        asked = Asked(adversary, "losses", rules, [len(rules.edges)], layout)
        return graph, rules, users_adversary(asked)
    checks.exclusive("losses", adversary=adversary)
    hold = checks.integer("hold", hold, 1, checks.MAX_HORIZON)
    trace = read_losses(losses, columns, decimal, encoding)
    if graph is None:
        graph = trace.graph() if trace.edges else default_graph
    graph = make_graph(graph, instance, encoding)
    rules = make_rules(graph, horizon=checks.horizon(horizon, len(trace.table) * hold))

    def place(row: int, edge: int) -> str:
        step = trace.steps[row] if trace.steps else row
        return f"step {step} on the edge {rules.edge_name(edge)}"

    table = scaled(columns_for(trace, rules), scale, place)
    return graph, rules, Adversary(InTurn(table, hold), has_means=False)
