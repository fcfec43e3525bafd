"""The rules of `Routing-v0`, and the cheapest route within its hop limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from admdp_gym.compiled import Floats, Ints, jit, struct
from admdp_gym.core import checks
from admdp_gym.core.rules import Revealed
from admdp_gym.networks.rules import Network, directed, make_network

FAR = 10**9
"""The hops between two nodes that no walk joins."""

MAX_HOPS = 100_000
MAX_CELLS = 2 * 10**8
"""The most hops × nodes, which is the size of the table that finds the cheapest route."""


@struct
class Roads(NamedTuple):
    """The network as compiled code reads it.

    Attributes:
        first: The edges out of node u are `first[u]` up to `first[u + 1]`.
        tail, head: Each edge's two ends.
        needs: The fewest hops to the target for a packet that takes this edge first.
        links: The edges that lie on some route.
    """

    first: Ints
    tail: Ints
    head: Ints
    needs: Ints
    links: Ints
    source: int
    target: int
    max_hops: int

    @jit
    def least(self, weights: Floats, costs: Floats) -> int:
        """Fill `costs[h, u]`, the least weight from u to the target in at most h hops.

        Gives the fewest hops that attain the source's least. This is Bellman and Ford's method,
        so weights may be negative.
        """
        costs[0] = np.inf
        costs[0, self.target] = 0.0
        fewest = 0
        for hops in range(1, len(costs)):
            before, now, changed = costs[hops - 1], costs[hops], False
            for u in range(len(now)):
                now[u] = before[u]
            for e in self.links:
                cost = weights[e] + before[self.head[e]]
                if cost < now[self.tail[e]]:
                    now[self.tail[e]], changed = cost, True
            if now[self.source] < before[self.source]:
                fewest = hops
            if not changed:
                break
        return fewest

    @jit
    def cheapest(self, weights: Floats, costs: Floats, route: Ints) -> int:
        """Fill `route` with the cheapest one, and give its length. Ties go to fewer hops."""
        hops, node, length = self.least(weights, costs), self.source, 0
        while node != self.target:
            hops, least = hops - 1, np.inf
            for e in range(self.first[node], self.first[node + 1]):
                cost = weights[e] + costs[hops, self.head[e]]
                if cost < least:
                    least, route[length] = cost, e
            node, length = self.head[route[length]], length + 1
        return length


@dataclass(frozen=True, eq=False, repr=False)
class RoutingRules(Network):
    """The network, the two ends and the hop limit of `Routing-v0`.

    Attributes:
        nodes, labels: Each observation's node in the graph, and its name in print.
        shared_labels: The labels that name no single node.
        edges: `[m, 2]`, each edge's tail and head, in order of tail.
        source, target: The observations at which a round begins and ends.
        max_hops: The most links in a route.
        hops_from_source, hops_to_target: Each node's fewest hops, or `10**9` if there is no way.
        horizon, feedback: The game's arguments.

    Examples:
        >>> import gymnasium as gym
        >>> rules = gym.make("Routing-v0", graph="grid", source=0, target=2).unwrapped.rules
        >>> rules.max_hops, rules.route_name(rules.cheapest_route(np.ones(len(rules.edges))))
        (6, '0 -> 1 -> 2')
    """

    source: int
    target: int
    max_hops: int
    hops_from_source: Ints
    hops_to_target: Ints
    horizon: int
    feedback: str

    episodic, countdown = True, "hops_left"

    def __repr__(self) -> str:
        return f"Routing Rules({self.summary()})"

    @property
    def length(self) -> int:
        """The most steps in a round."""
        return self.max_hops

    @property
    def total_only(self) -> bool:
        """Whether the last step carries the route's total, and the others nothing."""
        return self.feedback == "bandit"

    @property
    def revealed_after(self) -> tuple[Revealed, ...]:
        """With full feedback, every edge's loss."""
        return (Revealed("losses", (len(self.edges),)),) if self.feedback == "full" else ()

    @cached_property
    def links(self) -> Ints:
        """The edges that lie on some route of at most `max_hops`."""
        tail, head = self.edges.T
        hops = self.hops_from_source[tail] + 1 + self.hops_to_target[head]
        links = np.flatnonzero((hops <= self.max_hops) & (tail != self.target))
        links.flags.writeable = False
        return links

    def summary(self) -> str:
        """The network's size, and the two ends."""
        ends = f"from {self.labels[self.source]} to {self.labels[self.target]}"
        size = f"{self.states} nodes, {len(self.edges)} links"
        return f"{size}, {ends} in at most {self.max_hops} hops"

    def roads(self) -> Roads:
        """A copy of the network for compiled code."""
        tail, head, first, *_ = self.arcs()
        needs = self.hops_to_target[head] + 1
        return Roads(
            first, tail, head, needs, self.links.copy(), self.source, self.target, self.max_hops
        )

    def cost_table(self) -> Floats:
        """Room for `Roads.least`."""
        return np.empty((self.max_hops + 1, self.states))

    def cheapest_route(self, weights: Floats) -> tuple[int, ...]:
        """The edges of the cheapest route within the hop limit, for a weight on each edge."""
        weights, route = checks.array("weights", weights), np.zeros(self.max_hops, dtype=np.int64)
        if weights.shape != (len(self.edges),) or not np.isfinite(weights).all():
            raise ValueError(f"Give a finite weight for each of the {len(self.edges)} edges.")
        return tuple(route[: self.roads().cheapest(weights, self.cost_table(), route)].tolist())


def make_rules(
    graph: Any, source: Any, target: Any, max_hops: int | None, feedback: str, horizon: int | None
) -> RoutingRules:
    """The rules of a game on a networkx graph. An end that is not given lies far from the other."""
    network, graph = make_network(graph), directed(graph)
    source, target = _ends(network, graph, source, target)
    to_target = _hops(network, graph.reverse(copy=False), target)
    ends, fewest = f"{network.labels[source]!r} to {network.labels[target]!r}", to_target[source]
    if fewest == FAR:
        raise ValueError(
            f"No route leads from {ends}. Choose other ends, or add links. If an edge list's links "
            "run both ways, give graph={'name': 'file', 'path': ..., 'directed': False}."
        )
    if max_hops is None:
        max_hops = min(2 * int(fewest) + 2, network.states - 1)
    max_hops = checks.integer("max_hops", max_hops, 1, MAX_HOPS)
    if max_hops < fewest:
        raise ValueError(
            f"The shortest route from {ends} has {fewest} links, and max_hops is {max_hops}. "
            f"Raise it to {fewest} or more."
        )
    if max_hops * network.states > MAX_CELLS:
        raise ValueError(
            f"{max_hops:,} hops × {network.states:,} nodes pass the limit of {MAX_CELLS:,}. "
            "Lower max_hops, or use a part of the network."
        )
    # A packet stops at the target, so what lies only beyond it is out of reach.
    stop = network.nodes[target]
    before_target = nx.subgraph_view(graph, filter_edge=lambda tail, *_: tail != stop)
    return RoutingRules(
        *network.parts(),
        source,
        target,
        max_hops,
        _hops(network, before_target, source),
        to_target,
        checks.horizon(horizon),
        checks.one_of("feedback", feedback, ("semi_bandit", "bandit", "full")),
    )


def _ends(network: Network, graph: Any, source: Any, target: Any) -> tuple[int, int]:
    def farthest(view: Any, state: int) -> int:
        hops = _hops(network, view, state)
        if hops[hops < FAR].max() == 0:
            raise ValueError(
                f"No route joins {network.labels[state]!r} to another node in that direction. "
                "Choose another source or target, or add links."
            )
        return int(np.where(hops < FAR, hops, -1).argmax())

    source = None if source is None else network.state(source, "source")
    target = None if target is None else network.state(target, "target")
    if source is None and target is None:
        leaving = network.edges[network.edges[:, 0] != network.edges[:, 1], 0]
        target = farthest(graph, int(leaving[0]) if len(leaving) else 0)
    source = farthest(graph.reverse(copy=False), target) if source is None else source
    target = farthest(graph, source) if target is None else target
    if source == target:
        raise ValueError(
            f"The source and the target are both {network.labels[source]!r}. Choose two nodes."
        )
    return source, target


def _hops(network: Network, graph: Any, state: int) -> Ints:
    found = nx.single_source_shortest_path_length(graph, network.nodes[state])
    return np.array([found.get(node, FAR) for node in network.nodes], dtype=np.int64)
