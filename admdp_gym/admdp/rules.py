"""The rules of Dekel and Hazan's game: all that a player may know before it starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from admdp_gym.admdp.structure import Structure
from admdp_gym.core import checks
from admdp_gym.networks.rules import Network, directed, make_network

SMALLER = "Set or lower max_cycle_length if the graph has short cycles, or use a smaller graph."


@dataclass(frozen=True, eq=False, repr=False)
class ADMDPRules(Network):
    """The graph, the start and the horizon of `ADMDP-v0`.

    Attributes:
        nodes, labels: Each state's node in the graph, and its name in print.
        shared_labels: The labels that name no single node.
        edges: `[m, 2]`, each edge's source and target state, in order of source.
        start: The first state.
        horizon: T.
        max_cycle_length: The longest cycle that the comparator and the players consider, if any.

    Examples:
        >>> import gymnasium as gym
        >>> rules = gym.make("ADMDP-v0", graph="periodic").unwrapped.rules
        >>> rules.states, rules.cycle_lengths, rules.edge_name(0)
        (9, (3, 6, 9), '0 -> 1')
    """

    start: int
    horizon: int
    max_cycle_length: int | None = None

    def __repr__(self) -> str:
        return f"ADMDP Rules({self.states} states, {len(self.edges)} edges)"

    @cached_property
    def structure(self) -> Structure:
        """Components, period, critical length, and whether learning is possible."""
        return Structure(self.labels, self.edges, self.start)

    @cached_property
    def cycle_lengths(self) -> tuple[int, ...]:
        """The lengths k that count: the multiples of a component's period up to its size."""
        longest = self.max_cycle_length or self.states
        lengths = {
            k
            for part in self.structure.components
            for k in range(part.period, min(len(part.states), longest) + 1, part.period)
        }
        return tuple(sorted(lengths))


def make_rules(
    graph: Any, start: Any = None, horizon: int | None = None, max_cycle_length: int | None = None
) -> ADMDPRules:
    """The rules of a game on a networkx graph. `start` is a node or its label."""
    network = make_network(graph)
    if max_cycle_length is not None:
        max_cycle_length = checks.integer("max_cycle_length", max_cycle_length)
    first = 0 if start is None else network.state(start, "start")
    rules = ADMDPRules(*network.parts(), first, checks.horizon(horizon), max_cycle_length)
    if not rules.degrees.all():
        reached = nx.descendants(directed(graph), rules.nodes[first]) | {rules.nodes[first]}
        for stuck in np.flatnonzero(rules.degrees == 0):
            if rules.nodes[stuck] in reached:
                raise ValueError(
                    f"State {rules.labels[stuck]!r} is a dead end: the start reaches it, and "
                    "it has no edge out. Give it a self-loop or another edge, or remove the edges "
                    "into it; for a graph, admdp_gym.largest_component does that."
                )
    return rules
