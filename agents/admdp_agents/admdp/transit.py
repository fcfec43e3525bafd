"""Following a closed walk in phase, and meeting it by a shortest way when off it."""

from typing import NamedTuple

import numpy as np

from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Ints, Scalars, inlined, jit, struct
from admdp_gym.core.streams import Rng
from admdp_gym.networks.rules import Arcs

_NO_WAY = 2**40


class FollowerScalars(Scalars):
    """The walk's length, the position t mod k, and whether `distance` is up to date."""

    k: int = 1
    position: int = 0
    mapped: bool = False


@struct
class Follower(NamedTuple):
    """A player who is on the walk at step t takes its edge number t mod k.

    Attributes:
        distance: [i, u]: the steps from u, at a time ≡ i (mod k), to the walk, or `_NO_WAY`.
    """

    arcs: Arcs
    walk: Ints
    distance: Ints
    scalars: FollowerScalars
    rng: Rng

    @inlined
    def adopt(self, k: int, t: int) -> None:
        """From step t on, follow the first k edges of `walk`."""
        self.scalars.k, self.scalars.position, self.scalars.mapped = k, t % k, False

    @inlined
    def due(self) -> int:
        """The edge that the walk takes at the coming step."""
        return int(self.walk[self.scalars.position])

    @inlined
    def move(self, state: int) -> tuple[int, bool]:
        """The next edge, and whether it is the walk's. Call it once a step."""
        s, edge = self.scalars, self.due()
        s.position = s.position + 1 if s.position + 1 < s.k else 0
        if self.arcs.source[edge] == state:
            return edge, True
        return self.approach(state), False

    @jit
    def approach(self, state: int) -> int:
        """An edge that begins a shortest way to the walk, with ties broken at random."""
        arcs = self.arcs
        if not self.scalars.mapped:
            self.map_distances()
        edge, least, ties = arcs.first[state] + self.rng.integers(arcs.degree(state)), -1, 0
        for e in range(arcs.first[state], arcs.first[state + 1]):
            steps = self.distance[self.scalars.position, arcs.target[e]]
            if steps < _NO_WAY and (ties == 0 or steps <= least):
                ties = ties + 1 if steps == least else 1
                if self.rng.integers(ties) == 0:
                    edge, least = e, steps
        return int(edge)

    @jit
    def map_distances(self) -> None:
        """Go back in time round the walk, and on into another lap until a row stays as it is."""
        first, target, k = self.arcs.first, self.arcs.target, self.scalars.k
        self.distance[:k] = _NO_WAY
        i, rows, changed = 0, 0, True
        while changed or rows < k:
            later, i = self.distance[i], i - 1 if i else k - 1
            row, changed, rows = self.distance[i], False, rows + 1
            on_walk, e = self.arcs.source[self.walk[i]], np.uint32(0)  # unsigned indices are faster
            for u in range(len(row)):
                least, stop = -1 if u == on_walk else _NO_WAY - 1, first[u + 1]
                while e < stop:
                    least, e = min(least, later[np.uint64(target[e])]), np.uint32(e + 1)
                changed |= least + 1 != row[u]
                row[u] = least + 1
        self.scalars.mapped = True


def follower(rules: ADMDPRules, rng: Rng) -> Follower:
    """A follower with room for the longest walk that counts."""
    longest = rules.cycle_lengths[-1]
    return Follower(
        rules.arcs(),
        walk=np.zeros(longest, dtype=np.int64),
        distance=np.zeros((longest, rules.states), dtype=np.int64),
        scalars=FollowerScalars(),
        rng=rng,
    )
