"""The rules of the online shortest path game (Abbasi-Yadkori et al., section 4).

A round's graph and losses are `[nodes, actions]` arrays: entry (x, a) is the edge from node x to
entry a of the next layer.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from admdp_gym.compiled import Floats, Ints, inlined, jit, struct
from admdp_gym.core import checks
from admdp_gym.core.rules import Revealed, Rules

Graph = NDArray[np.int8]

MAX_CELLS = 10**6


@inlined
def taken(graph: Graph, node: int, action: int) -> int:
    """The action itself if its edge is usable, and otherwise the fallback: the lowest that is."""
    if graph[node, action]:
        return action
    for other in range(graph.shape[1]):
        if graph[node, other]:
            return other
    return 0


@struct
class Layers(NamedTuple):
    """The layers as compiled code reads them.

    Layer l is the nodes from `first[l]` up to `first[l + 1]`. From node x, in layer `layer[x]`,
    action a < `width[x]` heads for node `above[x] + a`.
    """

    first: Ints
    layer: Ints
    above: Ints
    width: Ints

    @jit
    def distances(self, graph: Graph, losses: Floats, out: Floats) -> float:
        """Fill `out` with each node's distance to the finish, and give the start's.

        It goes backward through the layers, so losses may be negative.
        """
        out[-1] = 0.0
        for x in range(len(out) - 2, -1, -1):
            least = np.inf
            for a in range(self.width[x]):
                if graph[x, a]:
                    least = min(least, losses[x, a] + out[self.above[x] + a])
            out[x] = least
        return float(out[0])

    @jit
    def prune(self, graphs: Graph, alive: Graph) -> int:
        """Keep only the edges that can lead to the finish. Gives a round with no path, or -1."""
        alive[-1] = 1
        for t in range(len(graphs)):
            for x in range(len(alive) - 2, -1, -1):
                alive[x] = 0
                for a in range(self.width[x]):
                    graphs[t, x, a] &= alive[self.above[x] + a]
                    alive[x] |= graphs[t, x, a]
            if not alive[0]:
                return t
        return -1


@dataclass(frozen=True, eq=False, repr=False)
class ShortestPathRules(Rules):
    """The rules of `OnlineShortestPath-v0`. They tell nothing of any round's edges.

    Attributes:
        nodes: The label of each observation, layer by layer.
        layers: The observations in each layer, from the start's to the finish's.
        horizon, reveal_graph, feedback: The game's arguments.

    Examples:
        >>> import gymnasium as gym
        >>> gym.make("OnlineShortestPath-v0", layers=1, width=2).unwrapped.rules.layers
        ((0,), (1, 2), (3,))
    """

    nodes: tuple[Hashable, ...]
    layers: tuple[tuple[int, ...], ...]
    horizon: int
    reveal_graph: str
    feedback: str

    start, episodic = 0, True
    cell_kind = "the edge"

    def __repr__(self) -> str:
        return f"OnlineShortestPath Rules({self.states} nodes, {self.length} steps a round)"

    @property
    def states(self) -> int:
        """The number of nodes. The last is the finish."""
        return len(self.nodes)

    @property
    def length(self) -> int:
        """L, the steps in a round."""
        return len(self.layers) - 1

    @cached_property
    def total_only(self) -> bool:
        """Whether the last step carries the path's total, and the others nothing."""
        return self.feedback == "bandit"

    @property
    def revealed_before(self) -> tuple[Revealed, ...]:
        """The usable edges, which are zeros if they are shown only afterwards."""
        return (Revealed("graph", self.possible.shape, np.int8, self.reveal_graph == "before"),)

    @property
    def revealed_after(self) -> tuple[Revealed, ...]:
        """The usable edges, and with full feedback the losses."""
        shape = self.possible.shape
        full = self.feedback == "full"
        return Revealed("graph", shape, np.int8), Revealed("losses", shape, informative=full)

    @cached_property
    def actions(self) -> int:
        """The width of the widest layer."""
        return max(map(len, self.layers))

    @cached_property
    def possible(self) -> Graph:
        """The graph with every edge from each layer to the next."""
        graph = (np.arange(self.actions) < self.layer_arrays().width[:, None]).astype(np.int8)
        graph.flags.writeable = False
        return graph

    def layer_arrays(self) -> Layers:
        """A copy of the layers for compiled code."""
        sizes = np.array([*map(len, self.layers), 0])
        first, layer = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        return Layers(first, layer, first[layer + 1], sizes[layer + 1])

    def edge_name(self, node: int, action: int) -> str:
        """An edge in the user's own labels."""
        return f"{self.nodes[node]} -> {self.nodes[self.layer_arrays().above[node] + action]}"

    def cell_name(self, cell: int) -> str:
        """The same, for an entry of the flattened losses."""
        return self.edge_name(*divmod(cell, self.actions))


def require_size(nodes: int, width: int) -> None:
    """Refuse a game beyond the limit, before it is built."""
    if nodes * width > MAX_CELLS:
        raise ValueError(
            f"The game has {nodes:,} nodes in layers up to {width:,} wide, and their product may "
            f"be at most {MAX_CELLS:,}. Use a smaller graph."
        )


def make_rules(
    layers: Sequence[Sequence[Hashable]], horizon: int, reveal_graph: str, feedback: str
) -> ShortestPathRules:
    """The rules of a game with these labels in each layer."""
    nodes = tuple(label for layer in layers for label in layer)
    require_size(len(nodes), max(map(len, layers)))
    number = iter(range(len(nodes)))
    return ShortestPathRules(
        nodes,
        tuple(tuple(next(number) for _ in layer) for layer in layers),
        horizon,
        checks.one_of("reveal_graph", reveal_graph, ("before", "after")),
        checks.one_of("feedback", feedback, ("full", "semi_bandit", "bandit")),
    )


def even_layers(layers: int, width: int) -> list[list[str]]:
    """The labels of a start, `layers` layers of `width` nodes, and a finish."""
    layers, width = checks.integer("layers", layers), checks.integer("width", width)
    require_size(layers * width + 2, width)
    return [["start"], *([f"{i + 1}.{j}" for j in range(width)] for i in range(layers)), ["finish"]]
