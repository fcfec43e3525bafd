"""Routing by the models of `OnlineShortestPath-v0`'s agents, which guess each edge's loss."""

from typing import Any, NamedTuple

import numpy as np

from admdp_agents.routing.router import router
from admdp_gym.compiled import Floats, Ints, inlined, jit, struct
from admdp_gym.routing.rules import Roads, RoutingRules
from admdp_gym.shortest_path.rules import Graph, Layers


@struct
class Guessing(NamedTuple):
    """Takes the cheapest route under a model's guess, which may be negative.

    The model knows only the links that lie on some route, and sees them as the edges out of one
    node: `layers`, `graph` and `first` describe that node, and `guesses` is its row.

    Attributes:
        number: Each edge's number among those links.
    """

    model: Any
    layers: Layers
    graph: Graph
    first: Ints
    guesses: Floats
    roads: Roads
    number: Ints
    numbers: Ints
    weights: Floats
    costs: Floats

    @jit
    def choose(self, route: Ints) -> int:
        """Fill `route`, and give its length."""
        self.model.guess(self.layers, self.graph, self.first, self.guesses)
        for i in range(len(self.roads.links)):
            self.weights[self.roads.links[i]] = self.guesses[0, i]
        return self.roads.cheapest(self.weights, self.costs, route)

    @inlined
    def chance(self, link: int) -> float:
        """It needs none."""
        return 1.0

    @inlined
    def recall(self, link: int, chance: float) -> None:
        """It needs none."""

    @jit
    def update(self, route: Ints, losses: Floats) -> None:
        """Let the model learn."""
        for step in range(len(route)):
            self.numbers[step] = self.number[route[step]]
        self.model.learn(self.numbers[: len(route)], losses)


def guessing_router(rules: RoutingRules, model: Any) -> Any:
    """The state of an agent with this model, before its first round."""
    links, zero = len(rules.links), np.zeros(1, dtype=np.int64)
    chooser = Guessing(
        model,
        Layers(zero, zero, zero, width=zero + links),
        graph=np.ones((1, links), dtype=np.int8),
        first=zero,
        guesses=np.zeros((1, links)),
        roads=rules.roads(),
        number=np.searchsorted(rules.links, np.arange(len(rules.edges))),
        numbers=np.zeros(rules.max_hops, dtype=np.int64),
        weights=np.full(len(rules.edges), np.inf),
        costs=rules.cost_table(),
    )
    return router(rules, chooser)
