"""The few cycles that the best lasso can end in, in a game long enough to tell cycles apart."""

import numpy as np

from admdp_gym.admdp.hindsight.shapes import extend
from admdp_gym.compiled import Bools, Floats, Ints, jit
from admdp_gym.networks.rules import Arcs

MAX_CYCLES = 64
"""With more contenders than this, a search of each one's entries is not worth its while."""


def simple_bound(source: Ints, sums: Floats) -> float:
    """A cycle of k edges leaves k states, so it costs at least the k cheapest ways out of one.

    The other bounds let a long cycle go round and round a short cheap one. This one does not.
    """
    ways_out = np.full(source[-1] + 1, np.inf)
    _cheapest_ways_out(source, sums, ways_out)
    return float(np.sort(ways_out)[: len(sums)].sum())


@jit
def _cheapest_ways_out(source: Ints, sums: Floats, out: Floats) -> None:
    for e in range(len(source)):
        least = out[source[e]]
        for phase in range(len(sums)):
            least = min(least, sums[phase, e])
        out[source[e]] = least


def cycles_below(
    arcs: Arcs, sums: dict[int, Floats], limits: dict[int, float], budget: int
) -> tuple[list[tuple[int, ...]] | None, int]:
    """The simple cycles, in each phase, that cost less than their length's limit; and the work.

    Entry i of a cycle is its edge at the steps t ≡ i (mod k). Gives None for the cycles if they
    are more than `MAX_CYCLES`, or take more than `budget` to find.
    """
    n, work = len(arcs.first) - 1, 0
    cycles: list[tuple[int, ...]] = []
    if n * sum(limits) * (len(arcs.source) + n) > budget:
        return None, 0
    for k, limit in limits.items():
        found = np.zeros((MAX_CYCLES + 1 - len(cycles), k), dtype=np.int64)
        room = np.empty((k + 1, n)), np.zeros(k + 1), np.zeros(k, np.int64), np.zeros(n, np.bool_)
        count, spent = _list_cycles(arcs, sums[k], limit, budget - work, found, *room)
        cycles, work = [*cycles, *map(tuple, found[:count].tolist())], work + spent
        if len(cycles) > MAX_CYCLES or work >= budget:
            return None, work
    return cycles, work


@jit
def _list_cycles(
    arcs: Arcs,
    sums: Floats,
    limit: float,
    budget: int,
    found: Ints,
    home: Floats,
    paid: Floats,
    route: Ints,
    visited: Bools,
) -> tuple[int, int]:
    """Search from each anchor, the state of phase 0, under `home`: the cheapest ways back to it."""
    k, count, work = len(sums), 0, 0
    for anchor in range(len(visited)):
        for u in range(len(visited)):
            home[k, u] = 0.0 if u == anchor else np.inf
        for i in range(k - 1, 0, -1):
            extend(arcs.target, arcs.source, home[i + 1], sums[i], home[i])
            home[i, anchor] = np.inf
        work += k * (len(arcs.source) + len(visited))
        i, u, route[0] = 0, anchor, arcs.first[anchor] - 1
        while i >= 0:
            if work >= budget or count == len(found):
                return count, work
            e = route[i] = route[i] + 1
            work += 10
            if e == arcs.first[u + 1]:
                visited[u], i = False, i - 1
                u = arcs.source[route[i]] if i >= 0 else anchor
                continue
            w, loss = arcs.target[e], paid[i] + sums[i, e]
            if visited[w] or loss + home[i + 1, w] >= limit:
                continue
            if i + 1 == k:
                for j in range(k):
                    found[count, j] = route[j]
                count += 1
            else:
                i, u = i + 1, w
                visited[u], paid[i], route[i] = True, loss, arcs.first[u] - 1
    return count, work
