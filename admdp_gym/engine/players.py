"""Where each of many copies stands, and what it has paid. These are the vector env's loops."""

from typing import Any, NamedTuple

import numpy as np

from admdp_gym.compiled import Bools, Floats, Ints, jit, struct
from admdp_gym.engine.feedback import observed_loss
from admdp_gym.engine.late import Queue
from admdp_gym.engine.transition import Stepper
from admdp_gym.scoring.scorecard import checkpoints, kahan


@struct
class Players(NamedTuple):
    """Each array has an entry for each copy.

    Attributes:
        steps, cells: The steps of its round so far, and the cell of the latest.
        ended: Whether that step was its time's last.
        resting: Whether it is reset in place of taking a step.
    """

    times: Ints
    states: Ints
    steps: Ints
    cells: Ints
    ended: Bools
    resting: Bools

    @jit
    def move(self, stepper: Stepper, actions: Ints, keys: Ints, dynamics: Any, which: Ints) -> None:
        """Take each copy's action."""
        for i in range(len(actions)):
            if not self.resting[i]:
                row = which[i if len(which) > 1 else 0]
                now = stepper.now(keys[i], self.times[i], self.steps[i], dynamics[row])
                moved = stepper.advance(self.states[i], actions[i], now)
                self.states[i], self.cells[i], self.ended[i] = moved
                if stepper.episodic:
                    self.steps[i] += 1

    @jit
    def restrict(
        self, stepper: Stepper, keys: Ints, dynamics: Any, which: Ints, masks: Any
    ) -> None:
        """Fill in each copy's mask."""
        flat = masks.flat
        for i in range(masks.size):
            flat[i] = 1
        for i in range(len(masks)):
            t = self.times[i] - (stepper.episodic and self.ended[i])
            row = which[i if len(which) > 1 else 0]
            now = stepper.now(keys[i], t, self.steps[i], dynamics[row])
            stepper.transition.restrict(self.states[i], now, masks[i])

    @jit
    def hold_back(self, queue: Queue, law: Any, keys: Ints, rewards: Floats) -> None:
        """After a step has been counted, send its rewards on their way, and give those due."""
        for i in range(len(rewards)):
            if not self.resting[i]:
                t, step = self.times[i] - self.ended[i], max(0, self.steps[i] - 1)
                delay = law.value(keys[i], t, 0) if self.ended[i] else 0.0
                rewards[i] = 0.0 - queue.note(i, t, step, 0.0 - rewards[i], self.ended[i], delay)


@struct
class Tallies(NamedTuple):
    """Each copy's loss, summed exactly as one game's `Tally` sums it.

    Attributes:
        rounds: Each copy's loss in its current round.
        high, low: Kahan's two parts of its total.
        due, passed: The time of its next point of the curve, and how many it has passed.
        curves: `[point, copy]`, the totals at the `points`.
    """

    rounds: Floats
    high: Floats
    low: Floats
    due: Ints
    passed: Ints
    points: Ints
    curves: Floats

    @jit
    def pay(self, players: Players, total_only: bool, losses: Floats) -> int:
        """Count a step's losses, and turn them into rewards. Gives the count of times ended."""
        count = 0
        for i in range(len(losses)):
            loss = 0.0 if players.resting[i] else losses[i]
            total, last = self.rounds[i] + loss, players.ended[i]
            losses[i] = 0.0 - observed_loss(total_only, last, loss, total)
            high, low = kahan(self.high[i], self.low[i], total)
            self.rounds[i] = 0.0 if last else total
            self.high[i] = high if last else self.high[i]
            self.low[i] = low if last else self.low[i]
            players.times[i] += last
            count += last
        return count

    @jit
    def note_points(self, times: Ints) -> bool:
        """Note the totals of the copies that are at a point. Says whether one is at its last."""
        any_due = finished = False
        for i in range(len(times)):
            any_due |= times[i] == self.due[i]
        for i in range(len(times) if any_due else 0):
            if times[i] == self.due[i]:
                self.curves[self.passed[i], i] = self.high[i]
                self.passed[i] += 1
                finished |= self.passed[i] == len(self.points)
                self.due[i] = (
                    self.points[self.passed[i]] if self.passed[i] < len(self.points) else -1
                )
        return finished

    def restart(self, copies: Any) -> None:
        """Begin these copies' next games."""
        self.high[copies] = self.low[copies] = self.passed[copies] = 0
        self.due[copies] = self.points[0]

    def curve(self, copies: Ints, t: int) -> tuple[Ints, Floats]:
        """The points before time t and that one, with these copies' `[copy, point]` losses."""
        passed = int((self.points < t).sum())
        losses = np.vstack([self.curves[:passed, copies], self.high[copies]]).T
        return np.append(self.points[:passed], t), losses


def make_players(count: int, horizon: int) -> tuple[Players, Tallies]:
    """Copies that have not started."""
    points, numbers = np.array(checkpoints(horizon)), np.zeros((6, count), dtype=np.int64)
    players = Players(*numbers[:4], *np.zeros((2, count), dtype=np.bool_))
    tallies = Tallies(*np.zeros((3, count)), *numbers[4:], points, np.zeros((len(points), count)))  # type: ignore[call-arg]
    return players, tallies
