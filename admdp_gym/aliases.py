"""A name that stored data still uses: Minari keeps a wrapper's module with each data set."""

import sys

from admdp_gym.wrappers import observations

sys.modules["admdp_gym.observations"] = observations
