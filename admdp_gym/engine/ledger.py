"""The bookkeeping of one game in play: the block of losses at hand, and the scorecards."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from admdp_gym.adversaries.blocks import Block, dynamics_of, losses_of, rows_of
from admdp_gym.adversaries.sampling import Stretch
from admdp_gym.engine.drawing import drawn, original_of
from admdp_gym.scoring.scorecard import NOWHERE, Recording, Scorecard, losses_on

if TYPE_CHECKING:
    from admdp_gym.engine.game import Game


class Ledger:
    """A driver writes what was paid and where, and `settle` puts that on the scorecards.

    Attributes:
        block: The adversary's moves for the times from `start` up to `stop`.
        losses, dynamics: Its `[time, cell]` losses, and its dynamics, which may have no cells.
        paid, visited: Each of those times' loss and its steps' cells, which a compiled loop fills.
        delays: Each of those times' delay, in a game that has one.
        new_losses, new_cells: The same for the latest times, as the Gymnasium step appends them.
        cards: A scorecard for each kind of recording that was asked for.
    """

    def __init__(self, recordings: Iterable[Recording], checked: bool) -> None:
        self.cards = {each: Scorecard(each, checked) for each in dict.fromkeys(recordings)}
        self.start = self.stop = self._settled = 0
        self.block: Block = None
        self.new_losses: list[float] = []
        self.new_cells: list[int] = []

    def load(self, game: "Game[Any]", rows: int) -> None:
        """Settle, and draw the next block."""
        self.settle(game)
        start, stop = game.t, min(game.t + rows, game.rules.horizon)
        self.block = drawn(game, game.game_seed, start, stop)
        losses, dynamics = losses_of(self.block).reshape(stop - start, -1), dynamics_of(self.block)
        self.losses = np.require(losses, requirements=["C", "W"])
        self.dynamics = (
            np.empty((stop - start, 0)) if dynamics is None else np.ascontiguousarray(dynamics)
        )
        self.start, self.stop, self.paid = start, stop, np.zeros(stop - start)
        self.visited = np.full((stop - start, game.rules.length), NOWHERE)
        stretch = Stretch(game.game_seed, start, stop)
        self.delays = np.zeros(0) if game.delays is None else game.delays(stretch).reshape(-1)

    def settle(self, game: "Game[Any]") -> None:
        """Count the times that have been played since the last call."""
        if self._settled == game.t or self.block is None:
            return
        rows = slice(self._settled - self.start, game.t - self.start)
        paid, visited, block = self.paid[rows], self.visited[rows], rows_of(self.block, rows)
        if count := len(self.new_losses):
            paid[-count:] = np.fromiter(self.new_losses, np.float64, count)
            visited[-count:] = np.fromiter(self.new_cells, np.int64).reshape(count, -1)
        expected = any(each.expected for each in self.cards)
        means = drawn(game, game.game_seed, self._settled, game.t, True) if expected else None
        unscaled = None
        if original := original_of(game):
            table = original.adversary.losses(Stretch(game.game_seed, self._settled, game.t))
            unscaled = losses_on(visited, table, original.worst)
        for card in self.cards.values():
            card.add(paid, visited, block, means, unscaled)
        self._settled, self.new_losses, self.new_cells = game.t, [], []
