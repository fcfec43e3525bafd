"""Each model's two plans: a cautious one to follow, and an optimistic one to explore with."""

import math
from typing import NamedTuple

import numpy as np

from admdp_agents.admdp.scalable.constants import Constants
from admdp_agents.admdp.scalable.models import RECENT, Models, models
from admdp_agents.admdp.scalable.policy_iteration import PolicyIteration, policy_iteration
from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Ints, Scalars, inlined, jit, struct

_ROUNDS = 5


class PlanScalars(Scalars):
    """The discount, and the variance and z of the latest plan."""

    discount: float = 0.9
    variance: float = 1.0
    z: float = 0.0


@struct
class Plans(NamedTuple):
    """Policies hold an edge for each model, phase and state, and start the next search.

    Attributes:
        route: Room for the cells along a cautious plan.
    """

    models: Models
    planner: PolicyIteration
    cautious: Ints
    optimistic: Ints
    route: Ints
    scalars: PlanScalars

    @inlined
    def cautious_edge(self, i: int, state: int) -> int:
        """The next edge of a model's cautious plan."""
        return int(self.cautious[self.models.row(i, 0), state])

    @inlined
    def optimistic_edge(self, i: int, state: int) -> int:
        """The next edge of the latest plan, whose value here is brought up to date."""
        k, phase = self.models.clocks[i], self.models.phases[i]
        edge, value = self.planner.greedy(k, self.scalars.discount, phase, state)
        self.planner.values[phase * self.cautious.shape[1] + state] = value
        return edge

    @inlined
    def price(self, i: int, row: int, edge: int) -> None:
        """Give one cell of the latest plan its cost."""
        cell = (row - self.models.rows[i]) * self.models.cells.shape[1] + edge
        self.planner.costs[cell] = self.models.bound(
            i, row, edge, self.scalars.variance, self.scalars.z
        )

    @jit
    def solve(self, i: int, z: float, policies: Ints) -> None:
        """Plan on each cell's mean plus z deviations."""
        s, known, m = self.scalars, self.models, self.models.cells.shape[1]
        s.variance, s.z, first = known.variance(i), z, known.rows[i]
        for row in range(first, first + known.clocks[i]):
            for edge in range(m):
                self.price(i, row, edge)
        self.planner.solve(known.clocks[i], s.discount, policies[first:].reshape(-1), _ROUNDS)

    @jit
    def explore(self, i: int) -> None:
        """Make a model's optimistic plan the latest."""
        c = self.models.constants
        self.solve(i, -math.sqrt(c.recent_optimism if i == RECENT else c.optimism), self.optimistic)

    @jit
    def promise(self, i: int, state: int) -> float:
        """Renew a model's cautious plan, and give the mean cost of the cycle that it leads to."""
        self.solve(i, math.sqrt(self.models.constants.caution), self.cautious)
        first, stop = self.trace(i, state)
        total = 0.0
        for cell in self.route[first:stop]:
            total += self.planner.costs[cell]
        return total / (stop - first)

    @jit
    def forget_cycle(self, i: int, state: int) -> None:
        """Empty a model's cells along the cycle of its cautious plan."""
        first, stop = self.trace(i, state)
        for cell in self.route[first:stop]:
            phase, edge = divmod(cell, self.models.cells.shape[1])
            self.models.cells[self.models.rows[i] + phase, edge] = 0.0

    @jit
    def trace(self, i: int, state: int) -> tuple[int, int]:
        """Fill `route` from here on. Gives where its cycle begins and ends."""
        k, phase, n = self.models.clocks[i], self.models.phases[i], self.cautious.shape[1]
        met_at, steps = self.planner.marks, 0
        met_at[: k * n] = -1
        while met_at[phase * n + state] < 0:
            met_at[phase * n + state] = steps
            edge = self.cautious[self.models.rows[i] + phase, state]
            self.route[steps] = phase * self.models.cells.shape[1] + edge
            phase, state, steps = (phase + 1) % k, self.planner.arcs.target[edge], steps + 1
        return met_at[phase * n + state], steps


def plans(rules: ADMDPRules, constants: Constants) -> Plans:
    """At first, every plan takes each state's first edge."""
    known, arcs = models(rules, constants), rules.arcs()
    first = np.tile(np.minimum(arcs.first[:-1], len(rules.edges) - 1), (len(known.cells), 1))
    longest = int(known.clocks.max())
    route = np.zeros(longest * rules.states, dtype=np.int64)
    return Plans(known, policy_iteration(arcs, longest), first, first.copy(), route, PlanScalars())
