"""The base of the games in which an episode is one round."""

import warnings
from collections.abc import Sequence
from typing import Any

from admdp_gym.adversaries.blocks import Block, rows_of
from admdp_gym.compiled import interpreted
from admdp_gym.core.rules import Info
from admdp_gym.engine.feedback import observed_loss
from admdp_gym.engine.game import Game, R, check_options
from admdp_gym.scoring.scorecard import ABANDONED, NOWHERE
from admdp_gym.scoring.timeline import Timeline

_REPLAYS = 3
_observed_loss = interpreted(observed_loss)


def count_replays(before: int, replayed: bool) -> int:
    """The games in a row that were reseeded after one round. At a few, the user is warned, once."""
    if before == _REPLAYS:
        return before
    if replayed and before + 1 == _REPLAYS:
        warnings.warn(
            "Every reset(seed=...) starts a new game, so only round 0 is ever played. "
            "Seed the first reset, and call reset() without a seed for the later rounds.",
            stacklevel=3,
        )
    return before + 1 if replayed else 0


class RoundGame(Game[R]):
    """A game of `rules.horizon` rounds, each of which is one episode.

    Its rules say that it is `episodic`, and give a round's `length`. `begin` starts a round, and
    `move` says when it ends. A round that is abandoned costs 1 for each step that it had left.

    Attributes:
        round_cells: The cells that the current round has paid.

    Examples:
        >>> import gymnasium as gym
        >>> game = gym.make("OnlineShortestPath-v0").unwrapped
        >>> _ = game.reset(seed=0), game.step(0), game.reset()
        >>> game.t
        1
    """

    steps, under_way, _replays = 0, False, 0

    def least_loss(self, block: Block) -> float:
        """For the measure `dynamic`: the sum over a block of each round's least loss."""
        raise NotImplementedError(f"{type(self).__name__} needs the method least_loss(block).")

    def least_losses(self, timeline: Timeline, times: Sequence[int]) -> list[float]:
        """The summed loss of each round's best policy, for each prefix."""
        found = [0.0]
        for blocks in timeline.stretches(times):
            found.append(found[-1] + sum(map(self.least_loss, blocks)))
        return found[1:]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """With a seed, start a game. Without one, start the next round, or the next game."""
        if seed is None and self._seed is not None:
            if options:
                check_options(self, options)
            self.abandon_round()
            if not self.over:
                return self._first_view()
        else:
            one_round = self.t == 1 < self.rules.horizon and not self.under_way
            self._replays = count_replays(self._replays, one_round)
        self._length, self._total_only = self.rules.length, self.rules.total_only
        return super().reset(seed=seed, options=options)

    def _pay_in_round(self, loss: float, cell: int, last: bool) -> float:
        if not last and self.steps + 1 >= self._length:
            raise ValueError(
                f"A round of {type(self).__name__} goes on past rules.length, {self._length}. "
                "Raise that, or let move give Move(..., ends_round=True) at the round's last step."
            )
        self._round_loss += loss
        self.round_cells.append(cell)
        self.steps += 1
        if last:
            self._end_round(NOWHERE)
            self._shown = self._after
        return 0.0 - _observed_loss(self._total_only, last, loss, self._round_loss)

    def abandon_round(self) -> None:
        """End a round that has had a step, at a cost of 1 for each step that it had left."""
        if self.under_way and self.steps:
            self._round_loss += self._length - self.steps
            if self.queue is not None:
                self.queue.abandon(0, self.t, self.steps, self.ledger.delays[self._row])
            self._end_round(ABANDONED)

    @property
    def moves(self) -> Block:
        """The adversary's moves in the current round, or in the latest."""
        return rows_of(self.ledger.block, self._row)

    def _first_view(self) -> tuple[Any, Info]:
        if self.t >= self.ledger.stop:
            self.load(self.block_rows)
        self._row = self.t - self.ledger.start
        self.steps, self.under_way, self._round_loss = 0, True, 0.0
        self.round_cells: list[int] = []
        return super()._first_view()

    def _end_round(self, rest: int) -> None:
        self.ledger.new_losses.append(self._round_loss)
        self.ledger.new_cells += self.round_cells + [rest] * (self._length - self.steps)
        self.under_way = False
        self.t += 1


def ends_play(game: Game[Any], terminated: bool, truncated: bool) -> bool:
    """Whether a step with these flags is the last. A wrapper may end a game, but cut no round."""
    if not isinstance(game, RoundGame):
        return game.over or truncated or terminated
    if (terminated or truncated) and game.under_way:
        raise ValueError(
            f"A wrapper ended round {game.t} after {game.steps} steps, and a round may take "
            f"{game.rules.length}. Drop max_episode_steps, or raise it to {game.rules.length}; "
            "to play fewer rounds, lower horizon."
        )
    return game.over
