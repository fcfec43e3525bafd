"""A game from its transition alone, which gives it compiled play and a native vector env.

A shuttle serves a ring of stops. It pays for the stop that it reaches, and a move may fail.
"""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from admdp_agents import QLearning, play, runs_compiled
from admdp_gym import Comparator, DiscreteRules, Game, noise, register_game
from admdp_gym.compiled import inlined, struct

STOPS, WAIT, DRIVE = 5, 0, 1


@struct
class Drive(NamedTuple):
    start: int
    breakdown: float

    @inlined
    def step(self, state, action, now):
        if action == DRIVE and now.luck >= self.breakdown:
            state = (state + 1) % STOPS
        return state, state, False  # the next state, the loss to pay, and whether a round ends


class Shuttle(Game):
    trivial = {"gap": 0.5}

    def __init__(self, horizon=10_000, gap=0.3, instance=0, render_mode=None):
        super().__init__(DiscreteRules(states=STOPS, actions=2, horizon=horizon), render_mode)
        self.means = 0.5 - gap * (np.arange(STOPS) == (2 + instance) % STOPS)

    def make_transition(self):
        return Drive(start=0, breakdown=0.1)

    def draw(self, seed, start, stop):
        return 1.0 * (noise(seed, start, stop, STOPS) < self.means)

    def best_policy(self, totals):
        return Comparator.exactly(totals.min(), totals.argmin(), "waiting at one stop throughout")


register_game("Shuttle-v0", Shuttle)

if __name__ == "__main__":
    env = gym.make("Shuttle-v0", horizon=10**6)
    print(play(QLearning(), env), "compiled:", runs_compiled(QLearning(), env))

    envs = gym.make_vec("Shuttle-v0", 64, horizon=100)
    envs.reset(seed=0)
    for _ in range(100):
        envs.step(envs.action_space.sample())
    print(envs.unwrapped.results[0])
