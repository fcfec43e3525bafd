"""The comparator of `ContinuousMixingMDP-v0`: a Monte Carlo estimate."""

import math
from collections.abc import Sequence

from admdp_gym.compiled import Floats, jit
from admdp_gym.core.streams import make_rng
from admdp_gym.mixing.continuous.rules import ContinuousRules
from admdp_gym.mixing.continuous.tracking import VehicleParticles, vehicle_particles
from admdp_gym.scoring.results import Comparator
from admdp_gym.scoring.timeline import Timeline

RUNS = 32
_ERRORS = 3
"""The lower bound lies this many standard errors below an estimate."""


def best_policies(
    rules: ContinuousRules, timeline: Timeline, times: Sequence[int]
) -> list[Comparator]:
    """The controller with the least mean loss over `RUNS` runs, for each prefix of a game."""
    runs, found = vehicle_particles(rules, RUNS, make_rng("hindsight", timeline.seed)), []
    rows = max(1, 10**8 // runs.x.size)
    words = f"{rules.policy_class}; a Monte Carlo estimate from {RUNS} runs of each"
    for blocks in timeline.stretches(times):
        for models in blocks:
            for t in range(0, len(models), rows):  # in pieces, for Ctrl-C to get its turn
                _follow(runs, models[t : t + rows])
        errors = runs.paid.std(axis=0, ddof=1) / math.sqrt(RUNS)
        best = int(runs.totals.argmin())
        bound = max(0.0, float((runs.totals - _ERRORS * errors).min()))
        loss, policy = float(runs.totals[best]), rules.policies[best].copy()
        found.append(Comparator(loss, policy, False, bound, words, float(errors[best])))
    return found


@jit
def _follow(runs: VehicleParticles, models: Floats) -> None:
    for t in range(len(models)):
        runs.advance(models[t])
