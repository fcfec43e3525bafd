"""The entry point of `ADMDP-v0`'s native copies, which stored specs name."""

import functools

from admdp_gym.admdp.env import ADMDPEnv
from admdp_gym.registry import make_vector

make = functools.partial(make_vector, ADMDPEnv)
