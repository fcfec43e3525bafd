"""The adversaries that have names. Each lays its plan on a shortest route and on a detour."""

import numpy as np

from admdp_gym.adversaries.adversary import Adversary
from admdp_gym.core import checks
from admdp_gym.core.naming import Catalogue
from admdp_gym.core.streams import derive, uniforms
from admdp_gym.networks.adversaries import Instance, bursts, congestion, drifting, latency, uniform
from admdp_gym.networks.coins import coin_flips
from admdp_gym.networks.losses import noiseless

Route = tuple[int, ...]

_DRAWS = 100
_DRAWN_WORK = 10**8
_EXTRA_HOPS = 2


def _routes(on: Instance, discount: float) -> tuple[Route, Route]:
    """A shortest route, and a detour that is the cheapest when its links cost `discount`, not 1.

    Among random candidates, the detour is one that is two hops longer, or as near to that as can
    be, and then one that shares the fewest links. It is the shortest route itself if no other does.
    """
    rules, m = on.rules, len(on.rules.edges)
    jitter = uniforms(derive("shortest", on.number), m) / (rules.max_hops + 1)
    shortest = rules.cheapest_route(1 + jitter)
    candidates = [shortest]
    for draw in range(max(3, min(_DRAWS, _DRAWN_WORK // (m * rules.max_hops)))):
        weights = uniforms(derive("detour", on.number, draw), m) ** 4 + on.row(0.0, (shortest, 1))
        route = rules.cheapest_route(weights)
        # While a short cut beats the candidate, take that in its place.
        while len(best := rules.cheapest_route(on.row(1.0, (route, discount)))) < len(route):
            route = best
        candidates.append(route)

    def flaws(route: Route) -> tuple[bool, int, int]:
        extra = len(route) - len(shortest)
        return route == shortest, abs(extra - _EXTRA_HOPS), len({*route} & {*shortest})

    return shortest, min(candidates, key=flaws)


def _two_routes(on: Instance, discount: float) -> tuple[Route, Route]:
    shortest, detour = _routes(on, discount)
    if shortest == detour:
        raise ValueError(
            "This adversary needs a second route that can be the cheapest, and found none. Raise "
            "max_hops or gap, choose other ends, or use another adversary."
        )
    return shortest, detour


def planted(on: Instance, /, gap: float = 0.3) -> Adversary:
    """Bernoulli losses of mean ½, and ½ - `gap` on a detour, which is then the best route."""
    low = 0.5 - checks.number("gap", gap, 0, 0.5)
    return coin_flips([0], np.array([on.row(0.5, (_routes(on, 2 * low)[1], low))]))


def switching(on: Instance, /, gap: float = 0.3, at: float = 1 / 3) -> Adversary:
    """As `planted`, but for the share `at` of the game a shortest route is the good one."""
    low = 0.5 - checks.number("gap", gap, 0, 0.5)
    means = [on.row(0.5, (route, low)) for route in _two_routes(on, 2 * low)]
    return coin_flips([0, on.step(at)], np.array(means))


def sleeper(on: Instance, /, at: float = 0.2) -> Adversary:
    """No noise. A shortest route's links cost ½, others 1; after the share `at` a detour's 0."""
    shortest, detour = _two_routes(on, 0.0)
    stages = [on.row(1.0, (shortest, 0.5))], [on.row(1.0, (shortest, 0.5), (detour, 0.0))]
    return noiseless([0, on.step(at)], np.array(stages))


def deep_sleeper(on: Instance, /, at: float = 0.05) -> Adversary:
    """Means of 1, and 0.8 on a shortest route, which improves to 0.4 just as a detour gets 0."""
    shortest, detour = _two_routes(on, 0.0)
    means = on.row(1.0, (shortest, 0.8)), on.row(1.0, (shortest, 0.4), (detour, 0.0))
    return coin_flips([0, on.step(at)], np.array(means))


ADVERSARIES: Catalogue[Adversary] = Catalogue(
    "adversary",
    planted,
    switching,
    sleeper,
    deep_sleeper,
    drifting,
    uniform,
    congestion,
    latency,
    bursts,
)
