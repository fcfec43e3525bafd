"""The entry point of `OnlineShortestPath-v0`'s native copies, which stored specs name."""

import functools

from admdp_gym.registry import make_vector
from admdp_gym.shortest_path.env import ShortestPathEnv

make = functools.partial(make_vector, ShortestPathEnv)
