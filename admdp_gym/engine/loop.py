"""The second driver: compiled play, of an agent's state or of a list of actions."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from admdp_gym.compiled import Floats, Ints, inlined, jit, struct
from admdp_gym.compiled.direct import Direct
from admdp_gym.engine.feedback import Telling, telling
from admdp_gym.engine.game import Game
from admdp_gym.engine.rounds import RoundGame
from admdp_gym.engine.transition import LUCK, Stepper

Progress: TypeAlias = Callable[[int], None]


@struct
class Sheet(NamedTuple):
    """A ledger's block as the loop reads and fills it.

    Attributes:
        floats, coins: The `[time, cell]` losses are in one of these, and the other is empty. So an
            agent is compiled once for both.
    """

    start: int
    floats: Floats
    coins: Any
    dynamics: Any
    paid: Floats
    visited: Ints
    delays: Floats

    @inlined
    def at(self, row: int, cell: int) -> float:
        """One loss."""
        if cell >= max(self.floats.shape[1], self.coins.shape[1]):
            raise ValueError("The transition's step gave a cell that the losses do not have.")
        place = np.uint64(row), np.uint64(cell)
        return float(self.floats[place] if len(self.floats) else self.coins[place])


@jit
def _play(
    agent: Any,
    stepper: Stepper,
    feedback: Telling,
    sheet: Sheet,
    mask: Any,
    key: int,
    state: int,
    start: int,
    stop: int,
) -> int:
    """Play the times from `start` up to `stop`. Gives the last state."""
    for t in range(start, stop):
        row, step, total, last = t - sheet.start, 0, 0.0, False
        if stepper.episodic:
            state = stepper.transition.start
        dynamics = sheet.dynamics[row]
        feedback.begin(agent, dynamics)
        while not last:
            now = stepper.now(key, t, step, dynamics)
            stepper.fill_mask(state, now, mask)
            state, cell, last = stepper.advance(state, agent.act(state, mask), now)
            loss = sheet.at(row, cell)
            total += loss
            sheet.visited[row, step] = cell
            told = feedback.report(sheet, t, step, loss, total, last)
            agent.observe(told, last and stepper.episodic)
            step += 1
        sheet.paid[row] = total
        feedback.end(agent, dynamics, sheet, t)
    return state


@jit
def _steer(
    agent: Any,
    transition: Any,
    feedback: Telling,
    sheet: Sheet,
    given: Any,
    key: int,
    position: Any,
    start: int,
    stop: int,
) -> Any:
    """The same in a continuous game, where the agent fills in its action."""
    seen, action = given[0], given[1]
    for t in range(start, stop):
        row, seen[0], seen[1] = t - sheet.start, position[0], position[1]
        agent.act(seen, action)
        if not (abs(action[0]) <= 1 and abs(action[1]) <= 1):
            raise ValueError("The action must be two numbers from -1 to 1.")
        loss = sheet.paid[row] = transition.steer(position, action, sheet.floats[row], key, t)
        agent.observe(loss, False)
        feedback.end(agent, sheet.floats[row], sheet, t)
    return position


class CompiledPlay:
    """Plays a game that has just been reset, and that `follows_transition`."""

    def __init__(self, game: Game[Any], agent: Any) -> None:
        rules = game.rules
        self._game, self._feedback, self._key = (
            game,
            telling(rules, agent, game.queue),
            LUCK.key(game.game_seed),
        )
        self._loop: Any = _play if rules.discrete else _steer
        self._given = np.ones(rules.actions, np.int8) if rules.discrete else np.zeros((2, 2), "f4")
        self._sheet: Any = None
        self._form: Any = None  # that of the dynamics, for which `_direct` was made
        if isinstance(game, RoundGame):
            game.under_way = False  # the loop begins its own rounds

    def advance(self, agent: Any, stop: int) -> None:
        """Play on to the time `stop`."""
        game, ledger = self._game, self._game.ledger
        while game.t < stop:
            if self._sheet is None or game.t == ledger.stop:
                rows = min(stop - game.t, 4 * game.block_rows)
                game.load(max(rows, game.block_rows))
                self._sheet = self._loaded()
                if self._form != (form := (self._sheet.dynamics.dtype, self._sheet.dynamics.ndim)):
                    self._form, self._direct = form, Direct(self._loop)
            end = min(stop, ledger.stop)
            fixed = game.stepper, self._feedback, self._sheet, self._given, self._key
            game.position = self._direct.call(agent, *fixed, game.position, game.t, end)
            game.t = end

    def _loaded(self) -> Sheet:
        ledger = self._game.ledger
        floats, coins = np.empty((0, 0)), np.empty((0, 0), dtype=np.uint8)
        if ledger.losses.dtype == np.uint8:
            coins = np.asarray(ledger.losses, dtype=np.uint8)
        else:
            floats = np.asarray(ledger.losses, dtype=np.float64)
        rest = ledger.dynamics, ledger.paid, ledger.visited, ledger.delays
        return Sheet(ledger.start, floats, coins, *rest)


def play_compiled(
    game: Game[Any], agent: Any, progress: Progress, stops: Sequence[int] = ()
) -> None:
    """Let an agent's state play the whole game.

    `progress` is called at each of the `stops`, and often enough for Ctrl-C to get its turn.
    """
    play, rows = CompiledPlay(game, agent), 16
    for stop in (*stops, game.rules.horizon):
        while game.t < stop:
            began = time.perf_counter()
            play.advance(agent, min(game.t + rows, stop))
            quick = time.perf_counter() - began < 0.1
            rows = min(2 * rows, 4 * game.block_rows) if quick else (rows + 1) // 2
            progress(game.t)


@struct
class Script(NamedTuple):
    """An agent's state that takes given actions, and notes what follows each."""

    actions: Ints
    states: Ints
    rewards: Floats
    taken: Ints

    @inlined
    def act(self, state: int, mask: Any) -> int:
        """The next action."""
        self.states[self.taken[0] - 1] = state  # the last entry is written again at the end
        return int(self.actions[self.taken[0]])

    @inlined
    def observe(self, loss: float, terminal: bool) -> None:
        """Note the reward."""
        self.rewards[self.taken[0]] = 0.0 - loss
        self.taken[0] += 1


class PlanPlay(CompiledPlay):
    """Plays lists of actions, in a discrete game without rounds."""

    def __init__(self, game: Game[Any]) -> None:
        self._taken = np.zeros(1, dtype=np.int64)
        super().__init__(game, Script(self._taken, self._taken, np.zeros(0), self._taken))

    def follow(self, actions: Ints) -> tuple[Ints, Floats]:
        """Take actions that end by the horizon. Gives the observations and the rewards."""
        game, count, self._taken[0] = self._game, len(actions), 0
        script = Script(actions, np.empty(count, dtype=np.int64), np.empty(count), self._taken)
        self.advance(script, game.t + count)
        script.states[-1] = game.position
        game.place(game.position, ended=True)
        return script.states, script.rewards
