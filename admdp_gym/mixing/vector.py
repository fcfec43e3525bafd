"""The entry point of `MixingMDP-v0`'s native copies, which stored specs name."""

import functools

from admdp_gym.mixing.env import MixingEnv
from admdp_gym.registry import make_vector

make = functools.partial(make_vector, MixingEnv)
