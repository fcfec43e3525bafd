"""The base of a game whose positions and actions are points of a square or a cube."""

from functools import cached_property
from typing import Any

import numpy as np

from admdp_gym.adversaries.blocks import Block
from admdp_gym.core import checks
from admdp_gym.engine.game import Game, Move, R


def point(name: str, value: Any) -> Any:
    """Two numbers from -1 to 1, in the precision of the spaces."""
    numbers = checks.array(name, value)
    if numbers.shape != (2,) or not (abs(numbers[0]) <= 1 and abs(numbers[1]) <= 1):
        raise ValueError(f"{name} must be two numbers from -1 to 1, not {value!r}.")
    return numbers.astype(np.float32)


class ContinuousGame(Game[R]):
    """Its adversary's moves are models, from which the loss follows.

    Its transition has a `start`, and `steer(position, action, model, key, t)`, which moves the
    position in place and gives the loss.
    """

    @cached_property
    def stepper(self) -> Any:
        """The transition."""
        return self.make_transition()

    def begin(self) -> Any:
        """Go to the start."""
        return np.copy(self.stepper.start)

    def move(self, action: Any, moves: Block) -> Move:
        """Take an action under one step's model."""
        action = point("The action", action)
        loss = self.stepper.steer(self.position, action, moves, self._luck, self.t)
        return Move(self.position.copy(), loss)

    def place(self, position: Any, ended: bool = False) -> None:
        """Put the player at a position."""
        self.position = point("The position", position)
