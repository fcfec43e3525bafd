"""The best lasso of a long game, in which few cycles contend: each one's entry is searched."""

import numpy as np

from admdp_gym.admdp.hindsight.cycles import cycles_below, simple_bound
from admdp_gym.admdp.hindsight.entries import EntrySearch
from admdp_gym.admdp.hindsight.precision import precision
from admdp_gym.admdp.hindsight.search import Search
from admdp_gym.admdp.lassos import Lasso
from admdp_gym.admdp.rules import ADMDPRules
from admdp_gym.compiled import Floats

_FIRST_EFFORT = 200
"""The first search of an entry may do the work of this many passes over the first steps' losses."""

_WIDE, _STALLED = 20.0, 0.9
"""A proof's work grows exponentially with the interval. So after an eighth of its budget, a search
ends if the interval is this wide, and keeps this share of its width when the effort doubles."""


class Contenders:
    """One search. A step of entry saves at most 1, so only cycles near the cheapest can win.

    Args:
        head: The first steps' losses, for as long as any entry can last.
        sums: S[k] for each cycle length k.
        known: Any lasso that counts.
        doubt: If given, no entry into its cycle saves more than this beyond its own, and none is
            searched. What an entry saves does not change as the game goes on.

    Attributes:
        work: What the search has used of its budget.
        doubt: After `run`, the same for the lasso that it gave.
    """

    def __init__(
        self,
        rules: ADMDPRules,
        head: Floats,
        sums: dict[int, Floats],
        known: Lasso,
        doubt: float | None = None,
    ) -> None:
        self._rules, self._arcs, self._head, self._sums = rules, rules.arcs(), head, sums
        self._longest = rules.structure.longest_route
        self._lasso, self._loss = known, known.loss(head, sums[len(known.cycle)])
        self._totals: dict[tuple[int, ...], float] = {}  # each cycle's loss, if followed throughout
        self._open: list[EntrySearch] = []  # those that may still give a better lasso
        self._effort, self.work, self.doubt = _FIRST_EFFORT * head.size, 0, doubt
        self._settled = {} if doubt is None else {known.phased_cycle(): self._loss - doubt}

    def run(self, steps: int, budget: int) -> tuple[Lasso, float, float] | None:
        """The best lasso found, its loss and a lower bound; or None, if many cycles contend."""
        if not self._find_contenders(budget // 4):
            return None
        by_shapes = self._try_shapes(steps, budget // 16) if self._open else 0.0
        width = self._loss - self._lowest(by_shapes)
        while width > 0.0 and self.work < budget:
            self._effort *= 2
            self._open = [part for search in self._open for part in search.split()]
            self._search(budget)
            before, width = width, self._loss - self._lowest(by_shapes)
            if 8 * self.work >= budget and width > max(_WIDE, _STALLED * before):
                break
        loss, cycle = max(0.0, self._loss), self._lasso.phased_cycle()
        own = self._settled.get(cycle, self._lowest(by_shapes, cycle))
        self.doubt = loss - self._precision.final_bound(own, loss)
        bound = min([self._lowest(by_shapes), *self._settled.values()])
        return self._lasso, loss, self._precision.final_bound(bound, loss)

    def _lowest(self, by_shapes: float, cycle: tuple[int, ...] | None = None) -> float:
        """A lower bound on what the open searches can still find, or those of one cycle."""
        bounds = (self._bound(search) for search in self._open if cycle in (None, search.cycle))
        return max(by_shapes, min(bounds, default=np.inf))

    def _find_contenders(self, budget: int) -> bool:
        """List ever dearer cycles, until no other can beat the best lasso. Says if that ended."""
        floors = {
            k: simple_bound(self._arcs.source, table) - (self._longest - k)
            for k, table in self._sums.items()
        }
        lowest, margin = min(floors.values()), 2.0 * self._longest
        while self.work < budget:
            below, margin = min(self._loss, lowest + margin), 2 * margin
            if not self._list([k for k in floors if floors[k] < below], below, budget - self.work):
                return False
            self._search(budget)
            if self._loss <= below:
                return True
        return False

    def _list(self, lengths: list[int], below: float, work: int) -> bool:
        """Add the cycles that can give a loss below that. Says if they are few enough."""
        limits = {k: below + (self._longest - k) for k in lengths}
        cycles, spent = cycles_below(self._arcs, self._sums, limits, work)
        self.work += spent
        for cycle in cycles or []:
            if cycle not in self._totals:
                k = len(cycle)
                self._totals[cycle] = self._sums[k][range(k), cycle].sum()
                steps = range(self._longest - k + 1)
                if cycle not in self._settled:
                    self._open.append(EntrySearch(self._arcs, self._rules.start, cycle, steps))
        totals = np.array([self._loss, *self._totals.values()])
        self._precision = precision([self._head, totals], totals.max())
        return cycles is not None

    def _try_shapes(self, steps: int, work: int) -> float:
        """A lower bound from the search by shapes, which sees that a path misses a decoy's edge."""
        lengths = {len(self._lasso.cycle), *(len(search.cycle) for search in self._open)}
        sums = {k: self._sums[k] for k in sorted(lengths)}
        search = Search(self._rules, self._head, sums, self._lasso)
        self._lasso, self._loss, bound = search.run(steps, work)
        self.work += work
        return bound

    def _bound(self, search: EntrySearch) -> float:
        """On the loss of the lassos that it has not found yet."""
        return self._totals[search.cycle] + search.bound

    def _search(self, budget: int) -> None:
        """Give each open search one turn, the lowest first, until the work reaches `budget`."""
        slack = self._precision.slack
        for search in sorted(self._open, key=self._bound):
            if self.work >= budget or self._bound(search) >= self._loss - slack:
                break
            cycle, effort = search.cycle, min(self._effort, (budget - self.work) // 2 + 1)
            goal = self._loss - slack - self._totals[cycle]
            entry, spent = search.run(self._head, goal, slack, effort)
            self.work += spent
            if entry is not None:
                turn = len(entry) % len(cycle)
                self._lasso = Lasso(entry, cycle[turn:] + cycle[:turn])
                self._loss = self._lasso.loss(self._head, self._sums[len(cycle)])
        self._open = [search for search in self._open if self._bound(search) < self._loss - slack]
