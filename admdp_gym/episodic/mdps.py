"""The MDPs that have names, a user's kernel, and a Gymnasium env's table."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import networkx as nx
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from admdp_gym.compiled import Floats
from admdp_gym.core import checks
from admdp_gym.core.naming import Catalogue, is_named
from admdp_gym.core.streams import derive, make_rng, uniforms
from admdp_gym.files.paths import is_path, read_array

MAX_CELLS = 2 * 10**8
"""The most numbers in a kernel: H · S² · A."""

_AXES = "layers", "states", "actions"


class MDP(NamedTuple):
    """A `[H - 1, S, A, S]` kernel, and the `[H, S, A]` losses that come with it, if any do."""

    kernel: Floats
    losses: Floats | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        """(H, S, A)."""
        return len(self.kernel) + 1, self.kernel.shape[1], self.kernel.shape[2]


class Request(NamedTuple):
    """The sizes that a user asked for, with None for the rest, and the instance."""

    sizes: tuple[int | None, int | None, int | None]
    instance: int

    def shape(self, *defaults: int, fixed: str = "") -> tuple[int, int, int]:
        """(H, S, A), within the limit. The axes named in `fixed` must have their defaults."""
        for axis, given, default in zip(_AXES, self.sizes, defaults, strict=True):
            if axis in fixed and given not in (None, default):
                raise ValueError(
                    f"This MDP has {default} {axis}, but {axis} or the shape of losses asks for "
                    f"{given}. Leave {axis} out, and give losses of the MDP's shape."
                )
        layers, states, actions = (a or b for a, b in zip(self.sizes, defaults, strict=True))
        if layers * states**2 * actions > MAX_CELLS:
            raise ValueError(
                f"The MDP is too large: layers × states² × actions is {layers:,} × {states:,}² × "
                f"{actions:,}, and may be at most {MAX_CELLS:,}. Use fewer layers or states."
            )
        return layers, states, actions


def _each_layer(table: Floats, layers: int) -> Floats:
    return np.repeat(table[None], layers, axis=0)


def random(asked: Request, /, concentration: float = 0.3) -> MDP:
    """Each row of the kernel is a Dirichlet draw. By default 5 layers, 5 states and 3 actions."""
    layers, states, actions = asked.shape(5, 5, 3)
    rows = np.empty(((layers - 1) * states * actions, states))
    shapes = np.full(rows.shape, checks.number("concentration", concentration, 1e-3, 1e6))
    make_rng("kernel", asked.instance).dirichlets(shapes, rows)
    return MDP(rows.reshape(layers - 1, states, actions, states))


def lock(asked: Request, /, offset: float = 0.0) -> MDP:
    """A combination lock of 10 layers. `offset=0.5` adds that to each loss before the last layer.

    In the live state 0, one secret action costs 0.02 and stays live with chance 0.95. All else
    leads to the dead state 1 and is free, but for a loss of 1 in the last layer.
    """
    layers, states, actions = asked.shape(10, 2, 3, fixed="states")
    secrets = (uniforms(derive("secrets", asked.instance), layers) * actions).astype(np.int64)
    kernel = np.zeros((layers, states, actions, states))
    losses = np.zeros((layers, states, actions))
    kernel[..., 1] = losses[-1] = 1.0
    kernel[np.arange(layers), 0, secrets] = 0.95, 0.05
    losses[np.arange(layers), 0, secrets] = 0.02
    losses[:-1] += checks.number("offset", offset, 0, 0.98)
    return MDP(kernel[:-1], losses)


def river_swim(asked: Request, /) -> MDP:
    """A chain of 6 states for 20 layers. Action 0 drifts left, and action 1 swims against the flow.

    Resting at the left end costs 0.995, swimming at the right end 0, and all else 1.
    """
    layers, states, actions = asked.shape(20, 6, 2, fixed="actions")
    kernel, losses = np.zeros((states, actions, states)), np.ones((states, actions))
    for s in range(states):
        left, right = max(s - 1, 0), min(s + 1, states - 1)
        back, stay, forth = (0.4, 0.0, 0.6) if s in (0, states - 1) else (0.05, 0.6, 0.35)
        kernel[s, 0, left] = 1.0
        np.add.at(kernel[s, 1], [left, s, right], [back, stay, forth])
    losses[0, 0], losses[-1, 1] = 0.995, 0.0
    return MDP(_each_layer(kernel, layers - 1), _each_layer(losses, layers))


def grid(asked: Request, /, slip: float = 0.1) -> MDP:
    """A grid of S × S cells, from corner to corner. A move goes the other way with chance `slip`.

    The state is the row. Action 0 goes right and action 1 down, but at a wall both go along it.
    Other `layers` than 2S - 1 change the number of columns.
    """
    layers, rows, actions = asked.shape(2 * (asked.sizes[1] or 5) - 1, 5, 2, fixed="actions")
    columns, slip = layers - rows + 1 if layers >= rows else layers, checks.number("slip", slip)
    kernel = np.zeros((layers - 1, rows, actions, rows))
    for layer, row in np.ndindex(layers - 1, rows):
        below = min(row + 1, rows - 1)
        right = row if layer - row < columns - 1 else below
        kernel[layer, row, :, right] += 1 - slip, slip
        kernel[layer, row, :, below] += slip, 1 - slip
    return MDP(kernel)


def gymnasium(asked: Request, /, id: str, arguments: Mapping[str, Any] | None = None) -> MDP:
    """A Gymnasium env with a table `P`, such as FrozenLake-v1, by its id and its `arguments`."""
    try:
        return from_env(gym.make(id, **(arguments or {})), asked)
    except gym.error.Error as error:
        raise ValueError(f"Gymnasium cannot make {id!r}: {error}") from None


MDPS: Catalogue[MDP] = Catalogue("mdp", random, lock, river_swim, grid, gymnasium)


def from_env(env: gym.Env[Any, Any], asked: Request) -> MDP:
    """The env's MDP. Its start trades numbers with state 0, and its terminal states absorb.

    A loss is the expected reward, mapped so that the env's largest reward is 0 and its least is 1.
    """
    name = env.spec.id if env.spec else type(env.unwrapped).__name__
    _require_unwrapped(env, name)
    table, starts = (getattr(env.unwrapped, key, None) for key in ("P", "initial_state_distrib"))
    if table is None or starts is None:
        raise ValueError(
            f"{name} lacks the table P or initial_state_distrib, which Gymnasium's toy-text envs "
            "have. Give it both, or give its kernel."
        )
    if np.count_nonzero(starts) != 1:
        raise ValueError(f"{name} has {np.count_nonzero(starts)} starts. Use an env with one.")
    if asked.sizes[0] is None:
        raise ValueError(f"{name} has no horizon of its own. Give layers, such as layers=20.")
    layers, states, actions = asked.shape(0, len(table), len(table[0]), fixed="states actions")
    number = np.arange(states)
    number[0], number[np.argmax(starts)] = np.argmax(starts), 0
    outcomes = [(s, a, *each) for s, a in np.ndindex(states, actions) for each in table[s][a]]
    outcomes = [outcome for outcome in outcomes if outcome[2] > 0]
    onward = nx.DiGraph((s, after) for s, _, _, after, _, terminated in outcomes if not terminated)
    onward.add_node(start := int(np.argmax(starts)))
    reached = nx.descendants(onward, start) | {start}
    ends = {after for *_, after, _, terminated in outcomes if terminated} - reached
    outcomes = [outcome for outcome in outcomes if outcome[0] not in ends]
    if both := {after for s, *_, after, _, ended in outcomes if ended and s in reached} - ends:
        raise ValueError(
            f"{name} ends on some ways into its state {min(both)} and not on others, so that state "
            "cannot absorb. Give the episode's end a state of its own."
        )
    outcomes += [(s, a, 1.0, s, 0.0, True) for s in ends for a in range(actions)]
    kernel, rewards = np.zeros((states, actions, states)), np.zeros((states, actions))
    for s, a, chance, after, reward, _ in outcomes:
        kernel[number[s], a, number[after]] += chance
        rewards[number[s], a] += chance * reward
    kernel = checks.stochastic(kernel, lambda s, a: f"{name}'s P[{number[s]}][{a}]")
    low, high = (extreme(outcome[4] for outcome in outcomes) for extreme in (min, max))
    losses = np.clip((high - rewards) / (high - low or 1.0), 0, 1)
    return MDP(_each_layer(kernel, layers - 1), _each_layer(losses, layers))


def _require_unwrapped(env: gym.Env[Any, Any], name: str) -> None:
    """Refuse a wrapper that the table knows nothing of. Those of `gym.make` change no step."""
    while isinstance(env, gym.Wrapper):
        if type(env) not in (OrderEnforcing, PassiveEnvChecker, TimeLimit):
            raise ValueError(
                f"{name} is read from its table P, so its wrapper {type(env).__name__} would have "
                "no effect. Remove the wrapper, and make the change in env.unwrapped.P."
            )
        env = env.env


def from_kernel(given: Any, asked: Request) -> MDP:
    """The MDP of an array or a file."""
    kernel = checks.array("kernel", read_array(given, "kernel") if is_path(given) else given)
    if kernel.ndim not in (3, 4) or kernel.shape[-3] != kernel.shape[-1] or 0 in kernel.shape[-3:]:
        raise ValueError(
            f"kernel has the shape {kernel.shape}. Give [H - 1, S, A, S], or one [S, A, S] for "
            "every layer, with the next state last."
        )
    sizes = kernel.shape[-3:-1]
    if kernel.ndim == 3:
        layers, *_ = asked.shape(5, *sizes, fixed="states actions")
        kernel = checks.stochastic(kernel, "The kernel at state {}, action {}".format)
        return MDP(_each_layer(kernel, layers - 1))
    asked.shape(len(kernel) + 1, *sizes, fixed="layers states actions")
    return MDP(checks.stochastic(kernel, "The kernel at layer {}, state {}, action {}".format))


def make_mdp(mdp: Any, kernel: Any, asked: Request) -> MDP:
    """The MDP of the game's arguments."""
    if kernel is not None:
        checks.exclusive("kernel", mdp=mdp)
        return from_kernel(kernel, asked)
    if isinstance(mdp, gym.Env):
        return from_env(mdp, asked)
    if isinstance(mdp, str) and re.search(r"-v\d+$", mdp):
        return gymnasium(asked, mdp)
    if mdp is None or is_named(mdp):
        return MDPS.build("random" if mdp is None else mdp, asked)
    raise ValueError(
        f"mdp must be a name, a dict or a Gymnasium env, not a {type(mdp).__name__}. "
        "Give an array as kernel."
    )


def requested(sizes: tuple[Any, Any, Any], losses: Floats | None, instance: int) -> Request:
    """The checked `layers`, `states` and `actions`. A table of losses fills in those not given."""
    found: Any = [
        None if size is None else checks.integer(axis, size, 1, MAX_CELLS)
        for axis, size in zip(_AXES, sizes, strict=True)
    ]
    if losses is not None:
        for axis, size, actual in zip(_AXES, found, losses.shape[1:], strict=True):
            if size not in (None, actual):
                raise ValueError(
                    f"{axis} is {size}, but losses of shape {losses.shape} have {actual}. "
                    f"Give [episodes, layers, states, actions], or leave {axis} out."
                )
        found = losses.shape[1:]
    return Request(tuple(found), checks.seed(instance, "instance"))
