"""Lassos: the route of a fixed policy, a simple path from the start into a simple cycle."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Floats, Ints
from admdp_gym.core import checks
from admdp_gym.core.streams import Rng

_DRAWS = 200
_DRAWN_STEPS = 100_000
_SEARCH_STEPS = 2_000_000


class Lasso(NamedTuple):
    """The edges taken once, and then those taken for ever."""

    entry: tuple[int, ...]
    cycle: tuple[int, ...]

    def phased_cycle(self) -> tuple[int, ...]:
        """The cycle, turned so that its entry `t mod k` is the edge taken at step t."""
        k = len(self.cycle)
        return tuple(self.cycle[(i - len(self.entry)) % k] for i in range(k))

    def edges(self, start: int, stop: int) -> Ints:
        """Its edge at each of those steps."""
        t, p = np.arange(start, stop), len(self.entry)
        return np.array(self.entry + self.cycle)[np.where(t < p, t, p + (t - p) % len(self.cycle))]

    def loss(self, head: Floats, sums: Floats) -> float:
        """Its loss in a game with these first steps, and these sums for each t mod k."""
        steps, laps = np.arange(len(self.entry)), np.array(self.phased_cycle())
        entry, on_cycle = head[steps, list(self.entry)], head[steps, laps[steps % len(laps)]]
        return float(sums[np.arange(len(laps)), laps].sum() + entry.sum() - on_cycle.sum())


def _simple_graph(rules: ADMDPRules) -> Any:
    """The states and their edges, of which the last stands for any that are parallel."""
    return nx.DiGraph((u, w, {"edge": edge}) for edge, (u, w) in enumerate(rules.edges.tolist()))


def _edges_along(graph: Any, states: list[int]) -> tuple[int, ...]:
    return tuple(graph[u][w]["edge"] for u, w in nx.utils.pairwise(states))


def nearest_lasso(rules: ADMDPRules) -> Lasso:
    """A lasso with the shortest entry among those whose cycle is short enough."""
    graph = _simple_graph(rules)
    longest = rules.max_cycle_length or rules.states
    recurrent = {state for part in rules.structure.components for state in part.states}
    for layer in nx.bfs_layers(graph, rules.start):
        for state in filter(recurrent.__contains__, layer):
            near = nx.single_source_shortest_path_length(graph, state, longest - 1)
            if ends := [u for u in graph.predecessors(state) if u in near]:
                entry = nx.shortest_path(graph, rules.start, state)
                cycle = [*nx.shortest_path(graph, state, min(ends, key=near.__getitem__)), state]
                return Lasso(_edges_along(graph, entry), _edges_along(graph, cycle))
    raise ValueError(
        f"The start reaches no cycle of at most {longest} edges. Raise max_cycle_length."
    )


def random_lassos(rules: ADMDPRules, rng: Rng) -> Iterator[Lasso]:
    """The routes of some uniformly random policies whose cycles are short enough; at least one."""
    arcs = rules.arcs()
    steps = found = 0
    for _ in range(_DRAWS):
        state = rules.start
        route: list[int] = []
        visited: dict[int, int] = {}
        while state not in visited:
            visited[state] = len(route)
            route.append(int(arcs.first[state]) + rng.integers(int(rules.degrees[state])))
            state = int(arcs.target[route[-1]])
        lasso = Lasso(tuple(route[: visited[state]]), tuple(route[visited[state] :]))
        if len(lasso.cycle) <= (rules.max_cycle_length or rules.states):
            found += 1
            yield lasso
        steps += len(route)
        if steps > _DRAWN_STEPS:
            break
    if not found:
        yield nearest_lasso(rules)


def lassos_of_length(rules: ADMDPRules, rng: Rng, length: int) -> Iterator[Lasso]:
    """Some random cycles of that many edges, each with a shortest entry; at least one."""
    length = checks.integer(
        "length", length, 1, min(rules.max_cycle_length or rules.states, rules.states)
    )
    graph, found, steps = _simple_graph(rules), 0, 0
    depth = nx.single_source_shortest_path_length(graph, rules.start)
    anchors = [state for part in rules.structure.components for state in part.states]
    while found < _DRAWS and steps < _SEARCH_STEPS:
        anchor = anchors[rng.integers(len(anchors))]
        home = nx.single_source_shortest_path_length(graph.reverse(copy=False), anchor, length - 1)
        # A random walk that repeats no state, and can always still get home in time.
        for _ in range(20):
            cycle = [anchor]
            while len(cycle) <= length:
                left, steps = length - len(cycle), steps + 10 + len(graph[cycle[-1]])
                options = [w for w in graph[cycle[-1]] if home.get(w, length) <= left]
                if not (options := [w for w in options if not left or w not in cycle]):
                    break
                cycle.append(options[rng.integers(len(options))])
            else:
                nearest = min(range(length), key=lambda i: depth[cycle[i]])
                entry = nx.shortest_path(graph, rules.start, cycle[nearest])
                cycle, found = cycle[nearest:-1] + cycle[: nearest + 1], found + 1
                yield Lasso(_edges_along(graph, entry), _edges_along(graph, cycle))
                break
        steps += len(home)
    if not found:
        raise ValueError(
            f"A random search found no cycle of exactly {length} edges that the start reaches. "
            "Choose another length, or leave it out."
        )


def one_lasso(rules: ADMDPRules, rng: Rng, length: int | None = None) -> Lasso:
    """A random lasso. Unless `length` is 1, its cycle is a self-loop only if no other turns up."""
    if length is not None:
        return next(lassos_of_length(rules, rng, length))
    for lasso in random_lassos(rules, rng):
        if len(lasso.cycle) > 1:
            break
    return lasso


def two_lassos(rules: ADMDPRules, rng: Rng, length: int | None = None) -> tuple[Lasso, Lasso]:
    """Two random lassos with different cycles, as far apart as can be found.

    The cycles share as few edges as possible, and then as few states.
    """
    seen: list[tuple[Lasso, set[int], set[int]]] = []
    pairs = []
    drawn = random_lassos(rules, rng) if length is None else lassos_of_length(rules, rng, length)
    for lasso in drawn:
        edges, states = set(lasso.cycle), set(rules.edges[list(lasso.cycle), 0].tolist())
        if any(edges == other for _, other, _ in seen):
            continue
        for earlier, its_edges, its_states in seen:
            if not states & its_states:
                return earlier, lasso
            shared = len(edges & its_edges), len(states & its_states)
            pairs.append((shared, earlier, lasso))
        seen.append((lasso, edges, states))
    if not pairs:
        raise ValueError(
            "This adversary needs two different cycles, and a random search found only one. "
            "Use a graph with more cycles, another length, a larger max_cycle_length, or another "
            "adversary."
        )
    return min(pairs, key=lambda pair: pair[0])[1:]
