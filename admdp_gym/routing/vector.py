"""The entry point of `Routing-v0`'s native copies, which stored specs name."""

import functools

from admdp_gym.registry import make_vector
from admdp_gym.routing.env import RoutingEnv

make = functools.partial(make_vector, RoutingEnv)
