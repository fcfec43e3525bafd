"""`EpisodicMDP-v0`: the setting of Zimin and Neu (2013), and of Jin et al. (2020)."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.blocks import BLOCK
from admdp_gym.adversaries.schedules import InTurn
from admdp_gym.adversaries.users import Asked, has_method, users_adversary
from admdp_gym.compiled import Floats, inlined, struct
from admdp_gym.core import checks
from admdp_gym.core.naming import is_named
from admdp_gym.core.scaling import Scale
from admdp_gym.core.streams import pick
from admdp_gym.engine.drawing import latest
from admdp_gym.engine.rounds import RoundGame
from admdp_gym.engine.transition import Now
from admdp_gym.episodic import hindsight
from admdp_gym.episodic.adversaries import ADVERSARIES, Instance, from_table, read_table
from admdp_gym.episodic.mdps import MDPS, make_mdp, requested
from admdp_gym.episodic.rules import EpisodicRules
from admdp_gym.rendering.scenes import Scene, columns_of
from admdp_gym.rendering.viewer import METADATA
from admdp_gym.scoring.measures import Dynamic, Piecewise, Pseudo, Realised, measures
from admdp_gym.scoring.results import Comparator

_SHADED = 20


@struct
class Descent(NamedTuple):
    """The transition. State s of layer h is h · S + s."""

    start: int
    kernel: Floats

    @inlined
    def step(self, state: int, action: int, now: Now) -> tuple[int, int, bool]:
        """Pay for the state and the action, and draw the next layer's state."""
        layer, (last_layer, width, actions, _) = now.step, self.kernel.shape
        after = (layer + 1) * width
        if layer < last_layer:
            after += pick(self.kernel[layer, state - layer * width, action], now.luck)
        return after, state * actions + action, layer == last_layer


class EpisodicEnv(RoundGame[EpisodicRules]):
    """A finite-horizon MDP with a fixed kernel and adversarial losses: `EpisodicMDP-v0`.

    An episode is H steps from state 0. An oblivious adversary has set a loss in [0, 1] for every
    layer, state and action in every episode. A game is `horizon` episodes.

    ## Action space
    `Discrete(A)`.

    ## Observation space
    `Discrete(H · S + 1)`. State s of layer h is `h · S + s`, and `H · S` follows the last step.

    ## Rewards
    Minus the loss. With aggregate feedback, 0 until the last step, which carries the total.

    ## Episode end
    An episode terminates after H steps. `reset()` starts the next, and `reset(seed=s)` a game. An
    abandoned episode costs 1 for each step not taken.

    ## Information
    `info["action_mask"]` allows all actions. With full feedback, `info["losses"]` is the episode's
    `[H, S, A]` table at its end, and zeros before.

    ## Versions
    v0: the first. Its kernels and losses for a seed never change.

    Args:
        mdp: A name or a dict, by default `random`; or a Gymnasium env with a table `P`, or its id.
        layers, states, actions: H, S and A. By default 5, 5 and 3, or the MDP's own.
        kernel: In place of `mdp`: `[H - 1, S, A, S]`, or one `[S, A, S]` for every layer, or a
            NumPy file of either.
        adversary: A name, a dict or an `EpisodicAdversary`. By default the MDP's own losses if it
            has any, and else `fixed`.
        losses: In place of an adversary: `[K, H, S, A]`, or a NumPy file of that.
        scale: `"max"`, `"rank"` or `(low, high)`, which brings `losses` into [0, 1].
        feedback: `"bandit"`, `"full"` or `"aggregate"`.
        known: Whether `rules.kernel` holds the kernel.
        horizon: K; by default 10,000, or all of `losses`.
        instance: Fixes the random MDP and the adversary's plan.
        render_mode: `"rgb_array"`, `"human"` or `"ansi"`.
        delay: How late the losses are told: a number, a dict or an object. See "Late and
            corrupted feedback" in the manual.

    Attributes:
        kernel: The true kernel, for analysis. An agent is given only the rules.

    Raises:
        ValueError: For an argument or a file that makes no game.

    Examples:
        >>> import gymnasium as gym
        >>> env = gym.make("EpisodicMDP-v0", mdp="lock", layers=2)
        >>> _ = env.reset(seed=0)
        >>> [env.step(0)[2] for _ in range(2)]
        [False, True]
    """

    metadata = METADATA
    known_measures = measures(Realised, Pseudo, Piecewise, Dynamic)
    catalogues = {"mdp": MDPS, "adversary": ADVERSARIES}
    file_arguments = "kernel", "losses"
    # Action 1 is free, and action 0 costs 1 or ½.
    trivial = {"layers": 2, "states": 2, "actions": 2, "adversary": {"name": "sleeper", "at": 0}}

    def __init__(
        self,
        mdp: Any = None,
        *,
        layers: int | None = None,
        states: int | None = None,
        actions: int | None = None,
        kernel: Any = None,
        adversary: Any = None,
        losses: Any = None,
        scale: Scale = None,
        feedback: str = "bandit",
        known: bool = True,
        horizon: int | None = None,
        instance: int = 0,
        render_mode: str | None = None,
    ) -> None:
        if losses is None:
            checks.unused("losses", scale=scale)
        else:
            checks.exclusive("losses", adversary=adversary)
            losses = read_table(losses)
        asked = requested((layers, states, actions), losses, instance)
        model = make_mdp(mdp, kernel, asked)
        rules = EpisodicRules(
            model.shape,
            model.kernel.copy() if checks.flag("known", known) else None,
            checks.horizon(horizon, None if losses is None else len(losses)),
            checks.one_of("feedback", feedback, ("bandit", "full", "aggregate")),
        )
        if losses is not None:
            self.adversary = from_table(losses, scale)
        elif adversary is None and model.losses is not None:
            self.adversary = Adversary(InTurn(model.losses[None]))
        elif adversary is None or is_named(adversary):
            spec = "fixed" if adversary is None else adversary
            self.adversary = ADVERSARIES.build(spec, Instance(rules, asked.instance))
        elif has_method(adversary, "kernels"):
            raise ValueError(
                "EpisodicMDP-v0 has one fixed kernel, so the adversary's kernels would have no "
                "effect. Remove that method and give kernel=, or use MixingMDP-v0."
            )
        else:
            layout = "[episodes, H, S, A]"
            self.adversary = users_adversary(Asked(adversary, "losses", rules, rules.shape, layout))
        super().__init__(rules, render_mode)
        self.kernel, self.block_rows = model.kernel, max(1, BLOCK // math.prod(rules.shape))

    def make_transition(self) -> Descent:
        """The way down the layers."""
        return Descent(0, np.ascontiguousarray(self.kernel))

    def best_policy(self, totals: Floats) -> Comparator:
        """The least expected loss. Its `policy` is `[H, S]`, and holds an action for each state."""
        (loss,), (policy,) = hindsight.best_policies(self.kernel, totals[None])
        return Comparator.exactly(loss, policy, "all policies, by their expected loss")

    def least_loss(self, block: Floats) -> float:
        """The summed expected loss of each episode's best policy."""
        return float(hindsight.best_policies(self.kernel, block)[0].sum())

    def policy_cells(self, best: Comparator) -> Sequence[int]:
        """The best policy's pair in each state that it can reach."""
        reached, cells = np.zeros(1, dtype=np.int64), []
        for layer, actions in enumerate(best.policy):
            pairs = layer, reached, actions[reached]
            cells += np.ravel_multi_index(pairs, self.rules.shape).tolist()
            if layer < len(self.kernel):
                reached = np.flatnonzero(self.kernel[pairs].sum(axis=0))
        return cells

    def describe(self, best: Comparator) -> str:
        """Each layer's actions."""
        return "actions by layer " + np.array2string(best.policy, threshold=200).replace("\n", "")

    def scene(self) -> Scene:
        """The layers, with each action's arrow to its likeliest next state."""
        layers, width, actions = self.rules.shape
        likeliest = np.concatenate([self.kernel.argmax(axis=3), np.zeros((1, width, actions), int)])
        heads = (likeliest + width * np.arange(1, layers + 1)[:, None, None]).ravel()
        tails = np.arange(layers * width).repeat(actions)
        in_play = (tails == 0) | (tails >= width)
        # Layer 0 shows only the start, so the later places move up.
        shown = np.maximum(np.arange(self.rules.states) - (width - 1), 0)
        trail = shown[[*(cell // actions for cell in self.round_cells), self.position]].tolist()
        return Scene(
            columns_of([1, *[width] * (layers - 1), 1]),
            ["start", *(f"{h}.{s}" for h in range(1, layers) for s in range(width)), "end"],
            shown[np.column_stack([tails, heads])[in_play]],
            latest(self, _SHADED).mean(axis=0).ravel()[in_play],
            f"Each action's mean loss in the last {_SHADED} episodes",
            trail[-1],
            trail=trail,
        )
