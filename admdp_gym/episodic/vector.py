"""The entry point of `EpisodicMDP-v0`'s native copies, which stored specs name."""

import functools

from admdp_gym.episodic.env import EpisodicEnv
from admdp_gym.registry import make_vector

make = functools.partial(make_vector, EpisodicEnv)
