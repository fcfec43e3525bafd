"""The base of each game's rules: all that a player may know before the game starts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Info: TypeAlias = dict[str, Any]


class Revealed(NamedTuple):
    """An array that `info` reveals to the player.

    Attributes:
        key: Its key in `info`. The engine shows the losses under `"losses"`, and the dynamics
            under any other.
        shape, dtype: Its form, which never changes. While it is hidden, it holds zeros.
        informative: False if, in this game, it is still hidden at that moment.
    """

    key: str
    shape: tuple[int, ...]
    dtype: Any = np.float64
    informative: bool = True


class Delay(NamedTuple):
    """What a player knows beforehand about a game's `delay`.

    Attributes:
        most: No losses that arrive are later than this.
        mean: The mean delay. For a user's own, it is that of the first 1,000 times of seed 0.
    """

    most: int
    mean: float


class Arrival(NamedTuple):
    """The feedback on one time, in a game with a `delay`.

    Attributes:
        time: The round, or else the step, that was played.
        losses: Minus the reward that each of its steps would have had with no delay.
        table: With full feedback, all of that time's losses. Otherwise it is empty.
        dynamics: Its kernel or graph, where the game reveals that. Otherwise it is empty.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("ADMDP-v0", graph="two_loops", losses=[[0.5] * 4] * 9, delay=1)
        >>> _ = env.reset(seed=0), env.step(0), env.step(0)
        >>> [(each.time, each.losses.tolist()) for each in env.unwrapped.arrivals()]
        [(0, [0.5])]
    """

    time: int
    losses: NDArray[np.float64]
    table: NDArray[np.float64]
    dynamics: Any


class Rules:
    """What a game tells a player beforehand. A subclass is a frozen dataclass.

    Agents and wrappers know a game by these members, which a subclass overrides where they do not
    fit. Its arrays are made read-only, also in its copies.

    Attributes:
        horizon: T, in steps; or in rounds, if the game is episodic.
        discrete: Whether observations and actions are integers from 0.
        states, actions: If so, how many of each there are.
        episodic: Whether an episode is one round, and not the whole game.
        length: The most steps in a round, and 1 if there are no rounds.
        total_only: Whether a round's rewards are 0 until the last, which carries their total.
        revealed_before: What `info` shows at the start of a round, for `observe_graph`.
        revealed_after: What it shows after a round, or else after a step, for `observe_model`.
        cycle_lengths: The periods in which the best play may repeat itself, for clocks.
        countdown: The key under which `info` counts the steps that a round has left, if it does.
        feedback_delay: None, or the `Delay` of a game that tells its losses late. All that is
            `revealed_after` a time then comes in its `Arrival`, and not in `info`.

    Examples:
        >>> import gymnasium as gym
        >>> rules = gym.make("OnlineShortestPath-v0").unwrapped.rules
        >>> rules.episodic, rules.length, [each.key for each in rules.revealed_after]
        (True, 5, ['graph', 'losses'])
    """

    if TYPE_CHECKING:  # read-only, so that a subclass may have a field or a property of each name

        @property
        def horizon(self) -> int: ...  # noqa: D102
        @property
        def states(self) -> int: ...  # noqa: D102
        @property
        def actions(self) -> int: ...  # noqa: D102
        @property
        def discrete(self) -> bool: ...  # noqa: D102
        @property
        def episodic(self) -> bool: ...  # noqa: D102
        @property
        def length(self) -> int: ...  # noqa: D102
        @property
        def total_only(self) -> bool: ...  # noqa: D102
        @property
        def revealed_before(self) -> Sequence[Revealed]: ...  # noqa: D102
        @property
        def revealed_after(self) -> Sequence[Revealed]: ...  # noqa: D102
        @property
        def cycle_lengths(self) -> Sequence[int]: ...  # noqa: D102

    else:
        discrete, episodic, length, total_only = True, False, 1, False
        revealed_before = revealed_after = cycle_lengths = ()

    cell_kind: ClassVar[str] = "the cell"
    countdown: ClassVar[str] = ""
    feedback_delay: Delay | None = None

    def delayed(self, delay: Delay) -> Self:
        """The same rules, with that `feedback_delay`."""
        rules = object.__new__(type(self))
        vars(rules).update(vars(self), feedback_delay=delay)
        return rules

    def __post_init__(self) -> None:
        for value in self.__reduce__()[1]:
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __reduce__(self) -> tuple[Any, tuple[Any, ...], Any]:
        values = tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]
        return type(self), values, self.feedback_delay and {"feedback_delay": self.feedback_delay}

    def summary(self) -> str:
        """The game's size, in a few words."""
        return f"{self.states:,} states, {self.actions:,} actions" if self.discrete else ""

    def cell_name(self, cell: int) -> str:
        """What an entry of a step's flattened losses stands for, such as an edge, in words."""
        return str(cell)


@dataclass(frozen=True)
class DiscreteRules(Rules):
    """The rules of a discrete game that tells a player its size, and nothing else.

    Args:
        states: The number of observations.
        actions: The number of actions.
        horizon: T.
    """

    states: int
    actions: int
    horizon: int
