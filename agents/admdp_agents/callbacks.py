"""Regret in Stable-Baselines3's logs (extra `sb3`)."""

from typing import TYPE_CHECKING

import numpy as np

from admdp_gym.core import checks, extras
from admdp_gym.scoring.results import Result

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback
else:
    BaseCallback = extras.require("stable_baselines3.common.callbacks", "sb3").BaseCallback


class RegretCallback(BaseCallback):
    """Logs regret every `every` timesteps and at the end. Each env must be in a `RecordRegret`.

    `regret/current/...` is the mean over the envs' unfinished games, and `regret/finished/...` that
    over their latest finished ones.

    Args:
        every: The timesteps between two entries.

    Raises:
        ValueError: When training starts, if an env lacks `RecordRegret`.

    Examples:
        >>> callback = RegretCallback(every=1000)  # for model.learn(..., callback=callback)
    """

    def __init__(self, every: int = 10_000) -> None:
        super().__init__()
        self._every, self._logged = checks.integer("every", every), 0

    def _on_training_start(self) -> None:
        self._logged = self.num_timesteps
        if not self.training_env.has_attr("results"):
            raise ValueError(
                "RegretCallback needs RecordRegret around each env: "
                "make_vec_env(..., wrapper_class=admdp_gym.RecordRegret)."
            )

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._logged + self._every:
            self._on_training_end()
        return True

    def _on_training_end(self) -> None:
        finished = [results[-1] for results in self.training_env.get_attr("results") if results]
        self._record("current", self.training_env.env_method("current"))
        self._record("finished", finished)
        self.logger.dump(self.num_timesteps)
        self._logged = self.num_timesteps

    def _record(self, name: str, results: list[Result]) -> None:
        rows = [(r.regret, r.regret_upper, r.times[-1], r.game_index) for r in results]
        keys = "regret", "regret_upper", "t", "game_index"
        for key, column in zip(keys, zip(*rows, strict=True), strict=False):
            self.logger.record(f"regret/{name}/{key}", float(np.mean(column)))
