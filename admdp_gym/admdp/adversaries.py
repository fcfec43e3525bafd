"""The adversaries that have names. Each lays its plan on an instance, and a seed adds the noise."""

import math

import numpy as np

from admdp_gym.admdp.lassos import one_lasso, two_lassos
from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.adversaries.schedules import doubling_breaks
from admdp_gym.core import checks
from admdp_gym.core.naming import Catalogue, Named
from admdp_gym.networks.adversaries import Instance, bursts, congestion, drifting, latency, uniform
from admdp_gym.networks.coins import coin_flips
from admdp_gym.networks.losses import MultiScaleWalk, noiseless


def planted(on: Instance, /, gap: float = 0.2, length: int | None = None) -> Adversary:
    """Bernoulli losses of mean ½, and ½ - `gap` on one cycle that a policy can attain."""
    low = 0.5 - checks.number("gap", gap, 0, 0.5)
    lasso = one_lasso(on.rules, on.rng(), length)
    return coin_flips([0], np.array([on.row(0.5, (lasso.cycle, low))]))


def phased(on: Instance, /, gap: float = 0.3, length: int | None = None) -> Adversary:
    """Bernoulli losses of mean ½. One cycle has ½ - `gap` in one phase, and else ½ + `gap`."""
    gap = checks.number("gap", gap, 0, 0.5)
    lasso = one_lasso(on.rules, on.rng(), length)
    means = np.array([on.row(0.5, (lasso.cycle, 0.5 + gap))])
    return coin_flips([0], means, lasso.phased_cycle(), 0.5 - gap)


def phase_trap(on: Instance, /) -> Adversary:
    """The paper's example: leaving v1 costs 1 at even steps, and any other state at odd ones."""
    source, target = on.rules.edges.T
    onward = target[(source == on.rules.start) & (target != on.rules.start)]
    from_v1 = source == (onward[0] if len(onward) else on.rules.start)
    return noiseless([0], np.array([[from_v1, ~from_v1]], dtype=np.float64))


def switching(
    on: Instance, /, gap: float = 0.2, at: float = 1 / 3, length: int | None = None
) -> Adversary:
    """As `planted`, but after the share `at` of the game another cycle is the good one."""
    low = 0.5 - checks.number("gap", gap, 0, 0.5)
    means = [on.row(0.5, (lasso.cycle, low)) for lasso in two_lassos(on.rules, on.rng(), length)]
    return coin_flips([0, on.step(at)], np.array(means))


def sleeper(on: Instance, /, at: float = 0.2, length: int | None = None) -> Adversary:
    """No noise. One cycle costs ½ and all else 1; after the share `at` another cycle costs 0."""
    decoy, asleep = two_lassos(on.rules, on.rng(), length)
    stages = (
        [on.row(1.0, (decoy.cycle, 0.5))],
        [on.row(1.0, (decoy.cycle, 0.5), (asleep.cycle, 0.0))],
    )
    return noiseless([0, on.step(at)], np.array(stages))


def deep_sleeper(on: Instance, /, at: float = 0.05, length: int | None = None) -> Adversary:
    """Means of 1, and 0.8 on one cycle, which improves to 0.4 just as another gets 0."""
    favourite, asleep = (lasso.cycle for lasso in two_lassos(on.rules, on.rng(), length))
    means = on.row(1.0, (favourite, 0.8)), on.row(1.0, (favourite, 0.4), (asleep, 0.0))
    return coin_flips([0, on.step(at)], np.array(means))


def doubling(on: Instance, /, gap: float = 0.3, length: int | None = None) -> Adversary:
    """Means of ½. Two cycles have ½ - `gap` and ½ + `gap` by turns, in stretches that double."""
    gap = checks.number("gap", gap, 0, 0.5)
    cycles = [lasso.cycle for lasso in two_lassos(on.rules, on.rng(), length)]
    turns = [
        on.row(0.5, (bad, 0.5 + gap), (good, 0.5 - gap)) for good, bad in (cycles, cycles[::-1])
    ]
    starts = 0, *doubling_breaks(on.rules.horizon)
    return coin_flips(starts, np.array(turns)[np.arange(len(starts)) % 2])


def two_cycles(
    on: Instance,
    /,
    elsewhere: float = 0.5,
    steady: float = 0.3,
    before: float = 0.5,
    after: float = 0.1,
    at: float = 0.5,
    off_phase: float | None = None,
    noise: bool = True,
    length: int | None = None,
) -> Adversary:
    """One cycle has the mean `steady`, or `off_phase` out of step; another changes at `at`."""
    fixed, changing = two_lassos(on.rules, on.rng(), length)
    elsewhere, steady = checks.number("elsewhere", elsewhere), checks.number("steady", steady)
    off_phase = steady if off_phase is None else checks.number("off_phase", off_phase)
    levels = checks.number("before", before), checks.number("after", after)
    means = np.array(
        [on.row(elsewhere, (changing.cycle, level), (fixed.cycle, off_phase)) for level in levels]
    )
    starts, beat = [0, on.step(at)], fixed.phased_cycle()
    if checks.flag("noise", noise):
        return coin_flips(starts, means, beat, steady)
    rows = np.repeat(means[:, None], len(beat), axis=1)
    rows[:, range(len(beat)), beat] = steady
    return noiseless(starts, rows)


def random_walk(on: Instance, /, gap: float | None = None) -> Adversary:
    """Two cycles follow one multi-scale walk, `gap` (default T^(-1/3)) apart. All else costs 1."""
    horizon = on.rules.horizon
    gap = min(0.5, horizon ** (-1 / 3)) if gap is None else checks.number("gap", gap, 0, 0.5)
    better, worse = two_lassos(on.rules, on.rng())
    base = on.row(1.0, (worse.cycle, 0.5), (better.cycle, 0.5 - gap))
    moving = on.row(0.0, (worse.cycle, 1.0), (better.cycle, 1.0))
    walk = MultiScaleWalk(base, moving, sigma=1 / (9 * math.log2(max(horizon, 2))))
    return Adversary(walk, has_means=False)


ADVERSARIES: Catalogue[Adversary] = Catalogue(
    "adversary",
    planted,
    phased,
    phase_trap,
    switching,
    sleeper,
    two_cycles,
    random_walk,
    uniform,
    drifting,
    congestion,
    deep_sleeper,
    doubling,
    latency,
    bursts,
)

HOME_GRAPHS: dict[str, Named] = {
    "phase_trap": {"name": "complete", "states": 3},
    "random_walk": "two_loops",
}
"""The graphs on which the papers define these two adversaries: their default graphs."""
