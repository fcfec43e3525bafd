"""From the arguments of `MixingMDP-v0` to its rules and its adversary."""

from pathlib import Path
from typing import Any, NamedTuple

from admdp_gym.adversaries.schedules import InTurn
from admdp_gym.compiled import Floats
from admdp_gym.core import checks
from admdp_gym.core.naming import is_named
from admdp_gym.files.paths import is_path, read_arrays
from admdp_gym.mixing import models
from admdp_gym.mixing.adversaries import ADVERSARIES, HOME_SIZES, Instance
from admdp_gym.mixing.policies import make_policies
from admdp_gym.mixing.rules import MixingRules


class Layout(NamedTuple):
    """The arguments that every game has, whatever its adversary."""

    states: int | None
    actions: int | None
    horizon: int | None
    start: int
    policies: Any
    reveal: bool

    def rules(
        self, states: int, actions: int, delta: float, steps: int | None = None
    ) -> MixingRules:
        """The rules, with these sizes where none are given."""
        states = checks.integer("states", states if self.states is None else self.states)
        actions = checks.integer("actions", actions if self.actions is None else self.actions)
        if states**2 * actions > models.MAX_KERNEL_CELLS:
            raise ValueError(
                f"A kernel of {states:,} states and {actions:,} actions has more than "
                f"{models.MAX_KERNEL_CELLS:,} numbers. Use fewer."
            )
        horizon, reveal = checks.horizon(self.horizon, steps), checks.flag("reveal", self.reveal)
        start = checks.integer("start", self.start, 0, states - 1)
        policies, words, radius = make_policies(self.policies, states, actions)
        return MixingRules(horizon, delta, policies, words, reveal, states, actions, start, radius)


def from_adversary(
    adversary: Any, contraction: float | None, instance: int, layout: Layout
) -> tuple[MixingRules, Any]:
    """A game against a named adversary or a user's own."""
    adversary = "fixed_gaps" if adversary is None else adversary
    name = ADVERSARIES.split(adversary)[0] if is_named(adversary) else ""
    states, actions, delta = HOME_SIZES.get(name, (5, 3, 0.7))
    delta = checks.number("contraction", delta if contraction is None else contraction)
    rules = layout.rules(states, actions, delta)
    if not is_named(adversary):
        return rules, models.from_user(adversary, rules)
    return rules, ADVERSARIES.build(adversary, Instance(rules, instance))


def from_tables(kernels: Any, losses: Any, layout: Layout) -> tuple[MixingRules, Any]:
    """A game on a user's arrays or files. One `.npz` file can hold both."""
    kernels, losses = _table("kernels", kernels, losses), _table("losses", losses, kernels)
    if losses.ndim != 3 or not losses.size:
        raise ValueError(f"losses has shape {losses.shape}. Give the shape (T, states, actions).")
    steps, states, actions = losses.shape
    one = states, actions, states
    if kernels.shape not in (one, (steps, *one)):
        raise ValueError(
            f"kernels has shape {kernels.shape}, which disagrees with the losses' {losses.shape}. "
            f"Give the shape {(steps, *one)}, or {one} for one fixed kernel."
        )
    if layout.states not in (None, states) or layout.actions not in (None, actions):
        raise ValueError(
            f"The tables have {states} states and {actions} actions, which disagrees with the "
            "arguments states and actions. Leave those out."
        )
    losses = models.checked_losses(losses, 0).copy()
    kernels = models.checked_kernels(kernels.reshape(-1, *one), 0)
    delta, where = models.contraction(kernels[: checks.horizon(layout.horizon, steps)])
    if delta > 1 - 1e-12:
        delta = 1.0
        models.warn_unmixed(where, delta, "below 1")
    return layout.rules(states, actions, delta, steps), models.with_kernels(
        InTurn(kernels), InTurn(losses), has_means=False
    )


def _table(name: str, given: Any, other: Any) -> Floats:
    if given is None and not (is_path(other) and Path(other).suffix.lower() == ".npz"):
        raise ValueError(f"{name} is missing. Give kernels and losses, or one .npz file with both.")
    source = other if given is None else given
    table = read_arrays(source) if is_path(source) else source
    if isinstance(table, dict):
        if name not in table:
            raise ValueError(
                f"{source} holds {', '.join(table)}, and no array {name!r}. "
                "Save it as numpy.savez(file, kernels=..., losses=...)."
            )
        table = table[name]
    return checks.array(name, table)
