"""Experiments: what they mean, and how they are checked."""

import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from admdp_agents import AdaptivePlayer, QLearning, make_agent, play
from admdp_bench import load, run
from admdp_bench.runs.experiment import read_experiment, shipped
from admdp_bench.runs.plan import make_plan
from oracles import CONTINUOUS, MIXING, PATHS

TOML = """
title = "Phases matter"
seeds = 2
horizons = [100, 1e3]

[[games]]
label = "phased"
id = "ADMDP-v0"
graph = { name = "complete", states = 4 }
adversary = "phased"

[[agents]]
name = "AdaptivePlayer"

[[agents]]
name = "QLearning"
label = "Q-learning, ε = 0.05"
epsilon = 0.05
"""


def test_a_file_gives_the_rows_that_play_gives(admdp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "phases.toml").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    status, out, err = admdp("run", "phases.toml", "--workers", 1)
    assert (status, "report.html" in out, "12/12" in err) == (0, True, True)
    rows = pd.read_csv("results/phases/results.csv")
    assert (
        ",".join(rows)
        == "game,agent,horizon,seed,t,loss,best_loss,regret,regret_upper,exact,instance"
    )
    pd.testing.assert_frame_equal(rows, load("results/phases"))
    agents = {"AdaptivePlayer": AdaptivePlayer(), "Q-learning, ε = 0.05": QLearning(0.05)}
    games = rows.groupby(["agent", "horizon", "seed"])
    assert len(games) == 8
    for (agent, horizon, seed), curve in games:
        graph = {"name": "complete", "states": 4}
        env = gym.make("ADMDP-v0", graph=graph, adversary="phased", horizon=horizon)
        result = play(agents[agent], env, seed)
        assert curve["t"].tolist() == result.times.tolist()
        assert curve["regret"].tolist() == result.regrets.tolist()


@pytest.mark.slow
@pytest.mark.usefixtures("real_workers")
def test_each_game_gets_the_agents_that_play_it_whatever_the_workers(tmp_path):
    games = [{"id": MIXING}, {"id": CONTINUOUS}, {"id": PATHS}]
    experiment = {"seeds": [7, 3], "horizons": [30], "games": games, "agents": ["OMDP", "MDPE"]}
    for workers in 1, 2:
        run(experiment, tmp_path / str(workers), workers=workers, report=False)
    pd.testing.assert_frame_equal(load(tmp_path / "1"), load(tmp_path / "2"))
    ends = load(tmp_path / "1", final=True)
    assert ends["agent"].tolist() == ["OMDP"] * 4 + ["MDPE"] * 2
    assert ends["exact"].tolist() == [True, True, False, False, True, True]
    for row in ends.itertuples():
        result = play(make_agent(row.agent), gym.make(row.game, horizon=30), row.seed)
        assert (row.regret, row.regret_upper) == (result.regret, result.regret_upper)


def test_a_game_can_leave_an_agent_out(tmp_path):
    games = [{"graph": "two_phases", "label": "a", "without": ["UCycle"]}, {"label": "b"}]
    experiment = {"seeds": 1, "horizons": [30], "games": games, "agents": ["UCycle", "QLearning"]}
    run(experiment, tmp_path, workers=1, report=False)
    played = load(tmp_path, final=True)[["game", "agent"]].to_numpy().tolist()
    assert played == [["a", "QLearning"], ["b", "UCycle"], ["b", "QLearning"]]


@pytest.mark.slow
@pytest.mark.usefixtures("real_workers")
def test_objects_as_agents_graphs_and_losses(tmp_path):
    class Stay:
        def reset(self, rules, seed): ...
        def observe(self, *outcome): ...
        def act(self, obs, info):
            return 0

    game = {"graph": "two_loops", "losses": np.array([[1.0, 0, 0, 0]] * 40)}
    run({"seeds": 1, "games": [game], "agents": [Stay()]}, tmp_path, workers=1, report=False)
    assert load(tmp_path, final=True)[["agent", "regret"]].to_numpy().tolist() == [["Stay", 40]]


@pytest.mark.slow
@pytest.mark.parametrize("name", shipped())
def test_shipped_experiments_pass_their_checks(name):
    manifest = make_plan(*read_experiment(name)).manifest
    assert {job.agent.label for job in manifest.jobs() if job.agent} == {
        agent.label for agent in manifest.agents
    }


@pytest.mark.slow
def test_a_missing_extra_skips_its_agents(admdp, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    (tmp_path / "e.toml").write_text(TOML + '[[agents]]\nname = "SB3Agent"')
    status, _, err = admdp("run", tmp_path / "e.toml", "--out", tmp_path, "--workers", 1)
    assert (status, "Skipped PPO" in err) == (0, True)
    assert "Skipped <b>PPO</b>. This needs the extra sb3" in (tmp_path / "report.html").read_text()
    assert len(load(tmp_path, final=True)) == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "seed = 2", "seed: there is no such key. The keys here are: "),
        ("seeds = 2", "seeds = 0", "seeds: give a count"),
        ("seeds = 2", "seeds = ", "is not valid TOML"),
        ("seeds = 2", "format = 99", "format: "),
        ("[100, 1e3]", "[100, -1]", "horizons[1]: "),
        ("[100, 1e3]", "[100, 100]", "horizons: "),
        ('"ADMDP-v0"', '"ADMDP"', "games[0]: Unknown id 'ADMDP'"),
        ("adversary =", "adversay =", "games[0]: ADMDP-v0 has no parameter 'adversay'"),
        ("states = 4", "states = -4", "games[0]: states must be"),
        ('adversary = "phased"', 'losses = "absent.csv"', "games[0]: There is no file"),
        ('adversary = "phased"', 'agents = ["Q"]', "games[0]: Unknown agent 'Q'"),
        ('adversary = "phased"', 'without = ["Q"]', "games[0]: Unknown agent 'Q'"),
        (
            '{ name = "complete", states = 4 }',
            '"two_phases"',
            "games[0]: AdaptivePlayer: No player",
        ),
        ("epsilon = 0.05", "eps = 0.05", "agents[1]: The agent 'QLearning' has no parameter 'eps'"),
        ('name = "QLearning"', "", "agents[1].name: it is missing"),
        ('"Q-learning, ε = 0.05"', '"AdaptivePlayer"', "agents[1]: The label"),
        ('name = "AdaptivePlayer"', 'name = "OMDP"', "agents[0]: OMDP plays none"),
    ],
)
def test_a_mistake_names_its_key_before_anything_runs(admdp, tmp_path, old, new, message):
    (tmp_path / "e.toml").write_text(TOML.replace(old, new))
    status, _, err = admdp("run", tmp_path / "e.toml", "--out", tmp_path / "out")
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    assert not (tmp_path / "out").exists()
