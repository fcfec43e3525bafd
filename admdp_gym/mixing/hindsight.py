"""The comparator of `MixingMDP-v0`: the least expected loss in the class, found exactly."""

from collections.abc import Sequence

from admdp_gym.compiled import Floats, jit
from admdp_gym.mixing.rules import MixingRules
from admdp_gym.mixing.tracking import Exact, exact
from admdp_gym.scoring.results import Comparator
from admdp_gym.scoring.timeline import Timeline

_BLOCK_WORK = 10**9


def best_policies(rules: MixingRules, timeline: Timeline, times: Sequence[int]) -> list[Comparator]:
    """The best policy of the class for each prefix of a game."""
    tracker, found = exact(rules), []
    rows = max(1, _BLOCK_WORK // (rules.policies.size * rules.states))
    for blocks in timeline.stretches(times):
        for kernels, losses in blocks:
            for t in range(0, len(losses), rows):  # in pieces, for Ctrl-C to get its turn
                _follow(tracker, kernels[t : t + rows], losses[t : t + rows])
        best = int(tracker.totals.argmin())
        policy = rules.policies[best].copy()
        found.append(Comparator.exactly(tracker.totals[best], policy, rules.policy_class))
    return found


@jit
def _follow(tracker: Exact, kernels: Floats, losses: Floats) -> None:
    for t in range(len(losses)):
        tracker.advance(kernels[t], losses[t])
