"""A stored result is always that of the code which its name stands for now."""

import functools
import importlib
import subprocess
import sys
import types

import numpy as np
import pytest

from admdp_bench import load, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_workers")]

MINE = """
from typing import NamedTuple
import numpy as np
from admdp_agents import CompiledAgent
from admdp_gym.compiled import jit, struct
from settings import ACTION, chosen

class Plain:
    def reset(self, rules, seed): ...
    def observe(self, *outcome): ...

class Imported(Plain):
    def act(self, obs, info):
        return ACTION

class Late(Plain):
    def act(self, obs, info):
        from helpers import late
        return late.ACTION

@struct
class State(NamedTuple):
    @jit
    def act(self, state, mask):
        return chosen()

class Compiled(CompiledAgent):
    def init_state(self, rules, rng):
        return State()

class Adversary:
    def losses(self, rules, seed, start, stop):
        return np.tile([1 - ACTION / 2, 0, 1, 0], (stop - start, 1))
"""
SETTINGS = "from admdp_gym.compiled import jit\nACTION = %d\n@jit\ndef chosen():\n    return ACTION"
TOML = """
seeds = 1
agents = [{ name = "mine:Imported" }, { name = "mine:Late" }, { name = "mine:Compiled" }]
[[games]]
graph = "two_loops"
losses = [[1, 0, 1, 0]]
hold = 10
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "e.toml").write_text(TOML)

    def edit(action):
        (tmp_path / "settings.py").write_text(SETTINGS % action)
        (tmp_path / "helpers" / "late.py").write_text(f"ACTION = {action}")

    edit(0)
    return edit


def losses(experiment, out):
    assert not run(experiment, out, workers=1, report=False, progress=False).failures
    return load(out, final=True)["loss"].tolist()


def test_an_edited_helper_is_played_again_in_the_same_process_and_after_a_restart(
    project, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("mine")  # as a notebook has
    out = tmp_path / "out"
    assert losses(tmp_path / "e.toml", out) == [10, 10, 10]
    project(1)
    assert losses(tmp_path / "e.toml", out) == [0, 0, 0]
    stored = set(out.glob("games/*/*"))
    code = "from admdp_bench import run; run('e.toml', 'out', report=False)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert set(out.glob("games/*/*")) == stored  # a new process finds the same fingerprints


def test_an_adversarys_helper_counts_too(project, tmp_path):
    (tmp_path / "e.toml").write_text(
        'seeds = 1\nagents = [{ name = "RandomAgent" }]\n'
        'games = [{ graph = "two_loops", adversary = "mine:Adversary", horizon = 30 }]'
    )
    before = losses(tmp_path / "e.toml", tmp_path / "out")
    project(1)
    assert losses(tmp_path / "e.toml", tmp_path / "out") < before


def test_an_object_keeps_its_loaded_code_and_is_stored_under_that(project, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    mine, game = importlib.import_module("mine"), {"graph": "two_loops", "losses": [[1, 0, 1, 0]]}

    def played():
        return losses({"seeds": 1, "games": [game], "agents": [mine.Imported()]}, tmp_path / "out")

    assert played() == [1]
    (tmp_path / "mine.py").write_text(MINE.replace("return ACTION", "return 1 + ACTION"))
    with pytest.warns(UserWarning, match="mine.py has been edited.*Reload"):
        assert played() == [1]
    importlib.reload(mine)
    assert played() == [0]


class Fixed:
    """Always takes the action that its `source` gives."""

    def __init__(self, source):
        self.source = source

    def reset(self, rules, seed):
        self.action = self.source() if callable(self.source) else self.source["action"]

    def act(self, obs, info):
        return self.action

    def observe(self, *outcome): ...


class Settings(dict):
    __getattr__ = dict.get

    def __reduce__(self):
        return Settings, (dict(self),)


def with_agents(*agents):
    game = {"graph": "two_loops", "losses": [[1, 0, 1, 0]]}
    tables = [{"name": agent, "label": str(i)} for i, agent in enumerate(agents)]
    return {"seeds": 1, "games": [game], "agents": tables}


def wrapped(action):
    return functools.update_wrapper(functools.partial(abs, action), abs)


def test_settings_that_differ_anywhere_get_results_of_their_own(tmp_path):
    kinds = Settings, lambda **values: types.MappingProxyType(values), wrapped
    agents = [Fixed(kind(action=action)) for kind in kinds for action in (0, 1)]
    assert losses(with_agents(*agents), tmp_path) == [1, 0] * 3


def test_a_file_that_an_agent_reads_counts_whether_or_not_it_is_named(tmp_path):
    folder = str(tmp_path)
    experiment = with_agents(Fixed(lambda: int(np.load(f"{folder}/weights" + ".npy"))))
    for action in 0, 1, 0:
        np.save(tmp_path / "weights.npy", action)
        assert losses(experiment, tmp_path / "out") == [1 - action]


def test_an_adversary_that_differs_between_processes_is_a_failure(tmp_path):
    class Lazy:
        def losses(self, rules, seed, start, stop):
            import os

            import admdp_gym

            return admdp_gym.noise(os.getpid(), start, stop, len(rules.edges))

    experiment = {
        "seeds": 1,
        "games": [{"adversary": Lazy(), "horizon": 50}],
        "agents": ["QLearning"],
    }
    run(experiment, tmp_path, workers=1, report=False)
    experiment["agents"].append("RandomAgent")
    (failure,) = run(experiment, tmp_path, workers=1, report=False).failures
    assert (failure.agent, "changed between" in failure.cause) == ("RandomAgent", True)
    assert load(tmp_path, final=True)["agent"].tolist() == ["QLearning"]


def test_a_module_that_holds_an_open_file_gets_one_message(admdp, project, tmp_path):
    log = f"LOG = open({str(tmp_path / 'log')!r}, 'w')\nLOG.close()\n"
    (tmp_path / "mine.py").write_text(log + MINE.replace("return ACTION", "return LOG.tell()"))
    status, _, err = admdp("run", tmp_path / "e.toml", "--out", tmp_path / "out")
    assert (status, err.count("\n"), "an open file" in err) == (2, 1, True)
