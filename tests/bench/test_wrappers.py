import gymnasium as gym
import pytest

from admdp_agents import QLearning, play
from admdp_bench import load, run

pytestmark = pytest.mark.slow

MINE = """
import gymnasium as gym
class Scaled(gym.RewardWrapper):
    def __init__(self, env, by):
        super().__init__(env)
        self.by = by
    def reward(self, reward):
        return SIGN * self.by * reward
"""
TOML = """
seeds = 1
[[games]]
horizon = 500
delay = 2
wrappers = [{ name = "scaling:Scaled", by = 2 }, "gymnasium.wrappers:RecordEpisodeStatistics"]
[[agents]]
name = "scaling:Anonymous"
"""
ANONYMOUS = """
from admdp_agents import QLearning
class Anonymous:
    def reset(self, rules, seed):
        self.q = QLearning(); self.q.reset(gym.make("ADMDP-v0").unwrapped.rules, 0)
    def act(self, *given): return self.q.act(*given)
    def observe(self, *given): self.q.observe(*given)
"""


def test_wrappers_are_played_and_an_edit_to_one_is_noticed(tmp_path):
    (tmp_path / "e.toml").write_text(TOML)
    for sign in 1, -1:
        (tmp_path / "scaling.py").write_text(MINE.replace("SIGN", str(sign)) + ANONYMOUS)
        run(tmp_path / "e.toml", tmp_path / "out", workers=1, report=False)
        exec(MINE.replace("SIGN", str(sign)) + ANONYMOUS, mine := {})
        env = mine["Scaled"](gym.make("ADMDP-v0", horizon=500, delay=2), 2)
        expected = play(mine["Anonymous"](), env).regret
        assert load(tmp_path / "out", final=True).regret.tolist() == [expected]
    assert expected > play(QLearning(), gym.make("ADMDP-v0", horizon=500)).regret


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ("Clock", "wrappers: .*Write module:Class"),
        ({"name": "admdp_gym:ClockObservation", "period": 2}, "wrappers: .*period"),
        ("builtins:repr", "wrappers: .*gymnasium.Wrapper"),
    ],
)
def test_mistakes(tmp_path, wrapper, message):
    with pytest.raises(ValueError, match=message):
        run({"games": [{"wrappers": [wrapper]}], "agents": ["QLearning"]}, tmp_path / "out")
