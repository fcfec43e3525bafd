"""A game's transition, which is all that the drivers know of it."""

from typing import Any, NamedTuple, Protocol

from admdp_gym.adversaries.sampling import Stream
from admdp_gym.compiled import inlined, struct
from admdp_gym.core.streams import uniform

LUCK = Stream(("transitions",), direct=True)
"""The stream that moves the player, in games where moves are random."""


class Now(NamedTuple):
    """What a step may depend on, beside the state and the action.

    Attributes:
        t: The time: the step, or in a game of rounds the round.
        step: The steps already taken in this round, and 0 if there are no rounds.
        luck: A uniform number in [0, 1) for a random move, which follows from the game's seed.
        dynamics: This time's kernel or graph, in a game whose adversary picks those.
    """

    t: int
    step: int
    luck: float
    dynamics: Any


class Transition(Protocol):
    """A discrete game's step, on explicit state: a `struct` with these members.

    The state is an integer, and is what the player observes. `examples/compiled_game.py` has one.

    It may also have `restrict(state, now, mask)`, which sets to 0 the actions that are not worth
    taking. That may read `now.dynamics` only in a game of rounds.
    """

    @property
    def start(self) -> int:
        """The state in which a game, or a round, begins."""

    def step(self, state: int, action: int, now: Now) -> tuple[int, int, bool]:
        """The next state, the cell of the flattened losses to pay, and whether a round ends."""


@struct
class Stepper(NamedTuple):
    """A transition with the checks that every driver needs around it."""

    transition: Any
    states: int
    actions: int
    length: int
    episodic: bool

    @inlined
    def now(self, key: int, t: int, step: int, dynamics: Any) -> Now:
        """The circumstances of a step."""
        return Now(t, step, uniform(key, t * self.length + step), dynamics)

    @inlined
    def advance(self, state: int, action: int, now: Now) -> tuple[int, int, bool]:
        """The next state, the cell to pay, and whether this was the time's last step."""
        if not 0 <= action | 0 < self.actions:  # which compiles only for an integer
            raise ValueError(
                "The action must be an integer from 0 to rules.actions - 1, and the agent's act "
                "gave another. Play with compiled=False to see it."
            )
        after, cell, ends_round = self.transition.step(state, action, now)
        if not (0 <= after < self.states and cell >= 0):
            raise ValueError("The transition's step gave a state or a cell that is out of range.")
        last = ends_round or not self.episodic
        if not last and now.step + 1 >= self.length:
            raise ValueError("A round goes on past rules.length. Raise that, or end the round.")
        return after, cell, last

    @inlined
    def fill_mask(self, state: int, now: Now, mask: Any) -> None:
        """Mark the actions that are worth taking."""
        for action in range(len(mask)):
            mask[action] = 1
        self.transition.restrict(state, now, mask)
