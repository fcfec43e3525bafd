"""The comparators of `OnlineShortestPath-v0`: the best fixed policy, and each round's best path."""

from collections.abc import Sequence

import numpy as np

from admdp_gym.compiled import Floats, Ints, jit
from admdp_gym.scoring.results import Comparator
from admdp_gym.scoring.timeline import Timeline
from admdp_gym.shortest_path.rounds import Block
from admdp_gym.shortest_path.rules import Graph, Layers, ShortestPathRules, taken
from admdp_gym.shortest_path.search import best_policy

MAX_CELLS = 5 * 10**7
"""The most numbers in the sums of the distinct graphs, and in the search's own table."""

_WORDS = "all fixed deterministic policies"


def require_comparable(rules: ShortestPathRules) -> None:
    """Refuse a game too wide for the search."""
    if rules.states * rules.actions**3 > 4 * MAX_CELLS:
        raise ValueError(
            f"The game is too wide for the comparator: nodes × width³ may be {4 * MAX_CELLS:,}, "
            f"and it has {rules.states:,} nodes and width {rules.actions:,}. Use narrower layers."
        )


class _Distinct:
    """The distinct graphs so far, each with its summed losses."""

    def __init__(self, rules: ShortestPathRules) -> None:
        self._shape = rules.states, rules.actions
        self._numbers: dict[bytes, int] = {}
        self._sums = np.zeros((0, *self._shape))

    @property
    def full(self) -> bool:
        return len(self._numbers) * self._shape[0] * self._shape[1] > MAX_CELLS

    def add(self, block: Block) -> None:
        keys, known = _keys(block), self._numbers
        numbers = np.array([known.setdefault(key, len(known)) for key in keys])
        if len(known) > len(self._sums):
            self._sums = np.concatenate([self._sums, np.zeros((len(known), *self._shape))])
        _add(numbers, block.losses, self._sums)

    def tables(self) -> tuple[Graph, Floats]:
        graphs = np.frombuffer(bytearray().join(self._numbers), dtype=np.int8)
        return graphs.reshape(-1, *self._shape), self._sums[: len(self._numbers)]


@jit
def _add(numbers: Ints, losses: Floats, sums: Floats) -> None:
    for t in range(len(numbers)):
        for x in range(losses.shape[1]):
            for a in range(losses.shape[2]):
                sums[numbers[t], x, a] += losses[t, x, a]


def best_policies(
    rules: ShortestPathRules, timeline: Timeline, times: Sequence[int], budgets: Sequence[int]
) -> list[Comparator]:
    """The best fixed policy for each prefix of a game.

    Once the distinct graphs fill their memory, the best policy so far is kept and charged for the
    later rounds, whose shortest paths raise the lower bound.
    """
    require_comparable(rules)
    layers, distinct, found = rules.layer_arrays(), _Distinct(rules), []
    policy, loss, bound = np.zeros(rules.states, dtype=np.int64), 0.0, 0.0
    for blocks, budget in zip(timeline.stretches(times), budgets, strict=True):
        for block in blocks:
            if distinct.full:
                loss += _policy_loss(layers, policy, block.graphs, block.losses)
                bound += shortest_paths(rules, block)
                continue
            distinct.add(block)
            if distinct.full:
                policy, loss, bound = best_policy(layers, *distinct.tables(), budgets[-1])
        if not distinct.full:
            policy, loss, bound = best_policy(layers, *distinct.tables(), budget)
        found.append(Comparator(loss, policy.copy(), bound >= loss, min(bound, loss), _WORDS))
    return found


def _keys(block: Block) -> list[bytes]:
    flat = block.graphs.reshape(len(block.graphs), -1)
    return list(flat.view(f"V{flat.shape[1]}").ravel().tolist())


def shortest_paths(rules: ShortestPathRules, block: Block) -> float:
    """The summed loss of each round's best path."""
    return _shortest_paths(rules.layer_arrays(), block.graphs, block.losses, np.empty(rules.states))


@jit
def _shortest_paths(layers: Layers, graphs: Graph, losses: Floats, distances: Floats) -> float:
    total = 0.0
    for t in range(len(graphs)):
        total += layers.distances(graphs[t], losses[t], distances)
    return total


@jit
def _policy_loss(layers: Layers, policy: Ints, graphs: Graph, losses: Floats) -> float:
    total = 0.0
    for t in range(len(graphs)):
        x = 0
        while layers.width[x]:
            action = taken(graphs[t], x, policy[x])
            total += losses[t, x, action]
            x = layers.above[x] + action
    return total
